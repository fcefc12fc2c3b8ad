"""Group the exact and near duplicates of a dataset, and test whether chance explains them."""

from typing import NamedTuple

import numpy as np
lazy from scipy.special import gammainc

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand_complexity.geometry import NeighbourLists
from measurand_complexity.geometry.distinct_rows import (
    DistinctRows,
    copy_feature_rows,
    find_distinct_neighbours,
    find_distinct_rows,
    find_identical_rows,
    label_components,
)
from measurand_complexity.numerics.chance_collisions import estimate_lattice_collisions, find_key
from measurand_complexity.numerics.column_agreement import (
    compute_column_ratios,
    estimate_agreement,
)
from measurand_complexity.numerics.near_duplicates import (
    MIN_DISTINCT_ROWS,
    Candidates,
    compute_p_values,
    estimate_dimension,
    find_candidates,
)
from measurand_complexity.ties import find_first_duplicates

#: The local false discovery rate up to which sets of near duplicates are accepted.
MAX_LOCAL_FDR = 0.5
#: A set is always accepted if independent rows form at most this many that are as close.
MAX_CHANCE_COUNT = 0.03
# Chance seldom reaches this gain in `_select_discoveries`.
_MIN_GAIN = 1.0
#: Numeric targets conflict beyond this fraction of the interquartile range of distinct targets.
CONFLICT_FRACTION = 0.25
_MIN_CONSTANT_FRACTION = 0.9
_UNDERESTIMATED_FRACTION = 0.05


class Duplicates(NamedTuple):
    #: Each row's group. The numbers are consecutive, and do not depend on the row order.
    groups: Ints
    #: Whether another row has the same features.
    is_exact: Bools
    #: For each group, how many groups as close as it independent rows would form.
    chance_counts: Floats


@ms.intermediate
def group_duplicates(data: ms.Dataset) -> Duplicates:
    """Return the groups of exact and near duplicates, regardless of ``data.groups``."""
    has_metric = data.metric is not None
    identical_rows = find_identical_rows(data) if has_metric else np.arange(data.n_rows)
    searched = _clip_informative_columns(data, identical_rows)
    if searched.groups is not None:
        searched = searched.with_groups(np.arange(data.n_rows))
    distinct = find_distinct_rows(searched, identical_rows)
    if not has_metric:
        identical_rows = distinct.inverse
    is_exact = np.bincount(identical_rows)[identical_rows] > 1
    if len(distinct.rows) < MIN_DISTINCT_ROWS:
        return Duplicates(distinct.inverse, is_exact, np.full(len(distinct.rows), np.inf))
    groups, chance_counts = _group_distinct_rows(
        searched, distinct, np.unique(distinct.inverse[is_exact])
    )
    return Duplicates(groups[distinct.inverse], is_exact, chance_counts)


def _clip_informative_columns(data: ms.Dataset, identical_rows: Ints) -> ms.Dataset:
    """Clip extreme cells, unless their columns are nearly constant and separate no two rows.

    Clipping would then only stretch the noise of a few copies to the column's whole range.
    """
    if (clipped := data.clip_extreme_cells()) is data:
        return data
    is_changed = (clipped.columns != data.columns).any(axis=1)
    changed = data.columns[is_changed]
    constant_fractions = (changed == np.median(changed, axis=1, keepdims=True)).mean(axis=1)
    if is_changed.all() or constant_fractions.min() < _MIN_CONSTANT_FRACTION:
        return clipped
    remaining = np.ascontiguousarray(copy_feature_rows(data)[:, ~is_changed])
    return data if np.array_equal(find_first_duplicates(remaining), identical_rows) else clipped


def _group_distinct_rows(
    data: ms.Dataset, distinct: DistinctRows, repeated: Ints
) -> tuple[Ints, Floats]:
    """Return each distinct row's group, and `Duplicates.chance_counts`.

    ``repeated`` holds the indices of the distinct rows that have exact duplicates.
    """
    nearest = find_distinct_neighbours(data, distinct)
    count = len(distinct.rows)
    candidates = find_candidates(data, distinct, nearest)
    leaders = np.append(candidates.leaders, repeated)
    if not len(leaders):
        return np.arange(count), np.full(count, np.inf)
    if data.metric is None:
        # Without features, the smallest positive distance stands for their resolution.
        first_distances = nearest.distances[:, 0]
        ratios = np.append(candidates.ratios, first_distances.min() / first_distances[repeated])
        p_values = compute_p_values(ratios, estimate_dimension(nearest))
        min_chance_count = 0.0
    else:
        p_values, min_chance_count = _compute_feature_p_values(
            data, distinct, nearest, candidates, repeated
        )
    chance_counts = p_values * count / 2
    is_accepted = np.ones(len(leaders), bool)
    is_accepted[: len(candidates.ratios)] = _select_discoveries(
        chance_counts[: len(candidates.ratios)]
    )
    is_edge = is_accepted[candidates.set_indices]
    groups = label_components(
        count, candidates.members[is_edge], leaders[candidates.set_indices[is_edge]]
    )
    group_chance_counts = np.full(groups.max() + 1, np.inf)
    np.minimum.at(group_chance_counts, groups[leaders[is_accepted]], chance_counts[is_accepted])
    return groups, group_chance_counts.clip(min_chance_count)


def _compute_feature_p_values(
    data: ms.Dataset,
    distinct: DistinctRows,
    nearest: NeighbourLists,
    candidates: Candidates,
    repeated: Ints,
) -> tuple[Floats, float]:
    """Return the p-values of ``candidates`` and then ``repeated``, and the least chance count."""
    values = copy_feature_rows(data)[distinct.rows]
    is_category = np.isin(np.arange(values.shape[1]), list(data.levels))
    collision_count = 0.0
    if not data.is_sparse:
        if len(repeated):
            collision_count = estimate_lattice_collisions(values, nearest.rows)
        if (key := find_key(values, nearest.rows)) is not None:
            collision_count = max(collision_count, key.collision_count)
            values, is_category = values[:, key.columns], is_category[key.columns]
    leaders = np.append(candidates.leaders, repeated)
    partners = np.append(candidates.partners, repeated)
    agreement = estimate_agreement(values, nearest.rows, leaders, partners)
    ratios = np.append(candidates.ratios, np.zeros(len(repeated)))
    column_ratios = compute_column_ratios(
        values, candidates.leaders, candidates.partners, candidates.outsiders, is_category
    )
    column_ratios = np.append(column_ratios, np.zeros(len(repeated))).clip(ratios)
    # Rows that differ in few columns are near in only that many dimensions; 0⁰ is 1.
    p_values = np.maximum(
        compute_p_values(ratios, estimate_dimension(nearest)),
        agreement.expected_counts.clip(max=2) * column_ratios**agreement.difference_counts,
    )
    exact_p_values = p_values[len(candidates.ratios) :]
    # Dependent discrete columns make a few groups look less probable than they are: their
    # common patterns, and a fraction of the exact duplicates that chance explains.
    explained_count = exact_p_values.clip(max=1).sum()
    pair_counts = np.array([collision_count, max(collision_count, agreement.identical_pair_count)])
    exact_p_values.clip(*(2 * pair_counts / len(distinct.rows)), out=exact_p_values)
    return p_values, agreement.pattern_count + _UNDERESTIMATED_FRACTION * explained_count


def _select_discoveries(chance_counts: Floats) -> Bools:
    """Accept the r closest sets, for the r that maximizes `MAX_LOCAL_FDR`·r − chance count.

    Unlike under Benjamini-Hochberg, many clear sets do not admit a doubtful one after them.
    """
    sorted_counts = np.sort(chance_counts)
    gains = MAX_LOCAL_FDR * np.arange(1, len(sorted_counts) + 1) - sorted_counts
    threshold = sorted_counts[gains.argmax()] if gains.max(initial=0) >= _MIN_GAIN else 0.0
    return np.asarray(chance_counts <= max(threshold, MAX_CHANCE_COUNT))


def compute_excess_p_value(chance_counts: Floats, min_excess: float) -> float:
    """Return the p-value for there being over ``min_excess`` times the groups that chance gives.

    It is the smallest Poisson tail probability of the r closest groups, over all r.
    """
    expected_counts = min_excess * np.sort(chance_counts[np.isfinite(chance_counts)])
    return float(gammainc(np.arange(1, len(expected_counts) + 1), expected_counts).min(initial=1))


def mark_label_conflicts(data: ms.Dataset, groups: Ints) -> Bools:
    """Mark each group that has several classes, or numeric targets that are far apart."""
    y = data.y.astype(float)
    lowest, highest = np.full(groups.max() + 1, np.inf), np.full(groups.max() + 1, -np.inf)
    np.minimum.at(lowest, groups, y)
    np.maximum.at(highest, groups, y)
    tolerance = 0.0
    if isinstance(data, ms.RegressionData):
        tolerance = CONFLICT_FRACTION * np.ptp(np.quantile(np.unique(y), [0.25, 0.75]))
    return highest - lowest > tolerance
