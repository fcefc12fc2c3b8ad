"""The nearest neighbours in a table so small that building an index costs more than all pairs."""

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand.compute import lean_kernel, subroutine
from measurand_complexity.array_tools import to_readonly
from measurand_complexity.geometry._search.knn_search import NeighbourLists
from measurand_complexity.geometry._search.layout import Metric
from measurand_complexity.geometry._search.simd_sums import compute_pair_sum
from measurand_complexity.geometry._search.space import Space, get_space
from measurand_complexity.geometry._search.tie_groups import get_tie_window

_MAX_ROWS = 160
_MAX_COLUMNS = 32


def search_small_table(data: ms.Dataset, k: int) -> NeighbourLists | None:
    """Return each row's k nearest rows. None leaves larger tables, and any ties, to the index."""
    row_count = data.n_rows
    if row_count > _MAX_ROWS or k + 2 > row_count or data.groups is not None:
        return None
    space = get_space(data)
    if type(space) is not Space or space.points.shape[1] > _MAX_COLUMNS:
        return None
    # The list has one more entry, which shows whether the k-th has a tie.
    sums = np.full((row_count, k + 1), np.inf)
    rows = np.empty((row_count, k + 1), np.int64)
    metric = Metric(space.n_numeric, space.is_euclidean)
    if _compare_all_pairs(to_readonly(space.points), metric, get_tie_window(space), sums, rows):
        return NeighbourLists(rows[:, :k], space.to_distances(sums[:, :k]))
    return None


@lean_kernel
def _compare_all_pairs(
    points: Floats, metric: Metric, window: float, sums: Floats, rows: Ints
) -> bool:
    """Fill each row's sorted list. Return whether no list has sums within the relative window."""
    last = sums.shape[1] - 1
    for i in range(len(points)):
        for j in range(i):
            total = compute_pair_sum(points, i, points, j, metric)
            if total < sums[i, last]:
                _insert_sorted(sums, rows, i, total, j)
            if total < sums[j, last]:
                _insert_sorted(sums, rows, j, total, i)
    for i in range(len(points)):
        for slot in range(last):
            if sums[i, slot + 1] <= sums[i, slot] * (1 + window):
                return False
    return True


@subroutine
def _insert_sorted(sums: Floats, rows: Ints, i: int, total: float, row: int) -> None:
    slot = sums.shape[1] - 1
    while slot and total < sums[i, slot - 1]:
        sums[i, slot] = sums[i, slot - 1]
        rows[i, slot] = rows[i, slot - 1]
        slot -= 1
    sums[i, slot] = total
    rows[i, slot] = row
