"""Find cells, such as a sentinel 999999, that compress the min-max scale of their column.

Sort a column's distances from its median in descending order. The first i cells are extreme if the
i-th distance is at least ten times the next, and the tail below that gap cannot explain it. In a
Pareto tail, i·log(dᵢ/dᵢ₊₁) is exponential with mean ξ, which Hill's estimator gives from the next k
distances. The ratio of both has an F(2, 2k) distribution. Lighter tails make the test conservative.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from measurand.arrays import Floats, Ints
from measurand.inputs.datasets import storage
from measurand.spec.input import intermediate, shared_with_draws

_MIN_GAP_RATIO = 10
_MAX_ROW_FRACTION = 0.4
# More distinct values beyond a gap than both limits are a second mode of the distribution.
_MAX_DISTINCT_COUNT = 3
_MAX_DISTINCT_FRACTION = 0.01
_MIN_TAIL_SIZE = 5
_MAX_TAIL_SIZE = 100
# Lower limits on ξ and k for a tail of few distinct values.
_MIN_TAIL_INDEX = 0.2
_MIN_FREEDOM = 10
# The level of the test for all columns together.
_SIGNIFICANCE_LEVEL = 0.005
#: Beyond a gap, 999, 9999 and so on are codes whatever the tail.
_SENTINELS = 10.0 ** np.arange(3, 16) - 1
_BLOCK_CELLS = 2**17
_MAX_NAMED_COLUMNS = 3


class ExtremeCells(NamedTuple):
    """The extreme cells of one column, or of a numeric target. Values are in the caller's units."""

    #: The index in `column_names`, or None for the target.
    column: int | None
    #: The row indices, from the most extreme value to the least.
    rows: Ints
    values: Floats
    #: The minimum and maximum of the other cells.
    low: float
    high: float


@shared_with_draws
def find_extreme_features(data: Any) -> tuple[ExtremeCells, ...]:
    if data.is_sparse or data.metric == "cosine":
        return ()
    block_size = max(1, _BLOCK_CELLS // data.n_rows)
    return tuple(
        cells._replace(column=start + index)
        for start in range(0, len(data.stored), block_size)
        for index, cells in _search_columns(data.stored[start : start + block_size], data)
        if start + index not in data.levels
    )


def find_extreme_targets(data: Any) -> tuple[ExtremeCells, ...]:
    if data.y.dtype.kind != "f":
        return ()
    return tuple(cells for _, cells in _search_columns(data.unscaled_y[None], data))


@intermediate
def describe_extreme_cells(data: Any) -> dict[str, str]:
    """Return a note that names the cells of each defect that ``data`` has."""
    by_defect: dict[str, list[str]] = {}
    for cells in data.extreme_cells:
        is_target = cells.column is None
        column = "the target" if is_target else f"column {data.column_names[cells.column]!r}"
        count = f" (1 of {len(cells.rows):,} such cells)" if len(cells.rows) > 1 else ""
        by_defect.setdefault("extreme targets" if is_target else "extreme features", []).append(
            f"{column} has {cells.values[0]:.10g} in row {data.row_names[cells.rows[0]]}{count}, "
            f"and otherwise spans {cells.low:.4g} to {cells.high:.4g}"
        )
    for descriptions in by_defect.values():
        if (omitted_count := len(descriptions) - _MAX_NAMED_COLUMNS) > 0:
            descriptions[_MAX_NAMED_COLUMNS:] = [f"likewise {omitted_count:,} more column(s)"]
    return {
        defect: f"The measures marked as distorted depend on {defect}: {'; '.join(descriptions)}."
        for defect, descriptions in by_defect.items()
    }


def _search_columns(columns: Floats, data: Any) -> list[tuple[int, ExtremeCells]]:
    """Return the index and the extreme cells of each row of ``columns`` that has some."""
    row_count = columns.shape[1]
    max_count = max(1, int(_MAX_ROW_FRACTION * row_count))
    ordered = np.sort(columns, axis=1)
    medians = ordered[:, (row_count - 1) // 2] / 2 + ordered[:, row_count // 2] / 2
    largest = np.maximum(ordered[:, -1] - medians, medians - ordered[:, 0])
    inner = np.maximum(ordered[:, -1 - max_count] - medians, medians - ordered[:, max_count])
    if not len(candidates := np.flatnonzero(largest >= _MIN_GAP_RATIO * inner)):
        return []
    distances = np.sort(abs(ordered[candidates] - medians[candidates, None]), axis=1)[:, ::-1]
    below = distances[:, 1 : max_count + 1]
    is_gap = (distances[:, :max_count] >= _MIN_GAP_RATIO * below) & (below > 0)
    level = _SIGNIFICANCE_LEVEL / (len(data.column_names) - len(data.levels) + 1)
    results = []
    for candidate in np.flatnonzero(is_gap.any(axis=1)):
        index = int(candidates[candidate])
        for count in np.flatnonzero(is_gap[candidate])[::-1] + 1:
            cells = _collect_cells(columns[index], medians[index], int(count))
            if (
                np.isin(abs(cells.values), _SENTINELS).all()
                or _compute_gap_p_value(distances[candidate], int(count)) < level
            ):
                results.append((index, cells))
                break
    return results


def _compute_gap_p_value(distances: Floats, count: int) -> float:
    """Test the gap after the first ``count`` of the descending ``distances``."""
    distinct_count = len(np.unique(distances[:count]))
    others = distances[count : np.count_nonzero(distances)]
    if len(others) <= max(count, _MIN_TAIL_SIZE) or distinct_count > max(
        _MAX_DISTINCT_COUNT, _MAX_DISTINCT_FRACTION * len(distances)
    ):
        return 1.0
    tail_size = min(max(len(others) // 2, _MIN_TAIL_SIZE), _MAX_TAIL_SIZE)
    # The smallest distance is the resolution of a discrete column, and negligible in another.
    resolution = others[-1]
    log_tail = np.log(others[: tail_size + 1] + resolution)
    tail_index = max(np.mean(log_tail[:-1] - log_tail[-1]), _MIN_TAIL_INDEX)
    # Duplicate rows repeat every value, so only repeats beyond those of the tail are evidence.
    repeats = np.unique(others[:tail_size], return_counts=True)[1]
    position = max(distinct_count, count / repeats[-_MIN_TAIL_SIZE:].max())
    freedom = min(tail_size, max(len(repeats), _MIN_FREEDOM))
    spacing = position * (math.log(distances[count - 1] + resolution) - log_tail[0])
    p_value = (1 + spacing / (freedom * tail_index)) ** -freedom
    # A weighted Bonferroni correction for the gap's position: Σ 1 / (i (i + 1)) = 1.
    return float(p_value * position * (position + 1))


def _collect_cells(column: Floats, median: float, count: int) -> ExtremeCells:
    order = np.argsort(-abs(column - median), kind="stable")
    rows, others = order[:count].copy(), column[order[count:]]
    return ExtremeCells(None, rows, column[rows], float(others.min()), float(others.max()))


@shared_with_draws
def clip_extreme_features(data: Any) -> Any:
    """Return a copy of ``data`` whose extreme feature cells are clipped, with a new scale."""
    columns = data.stored.copy()
    dissimilarity = data.dissimilarity
    has_points = dissimilarity is not None and dissimilarity.metric is not None
    points = dissimilarity.points.copy() if has_points else None
    for cells in find_extreme_features(data):
        original = data.stored[cells.column]
        columns[cells.column] = original.clip(cells.low, cells.high)
        if points is not None:  # its columns are in another order; `fit` replaces scaled ones
            points.T[(original == points.T).all(axis=1)] = columns[cells.column]
    clipped = data._copy_fields(
        stored=columns, ends=storage.compute_extremes(columns), scaled_as_in_whole=None
    )
    if points is None:
        return clipped
    return clipped._copy_fields(
        dissimilarity=evolve(dissimilarity, points=points, matrix=None).fit(clipped)
    )
