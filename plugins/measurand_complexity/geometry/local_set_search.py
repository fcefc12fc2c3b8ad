"""Local sets. A row's local set contains the row and all rows strictly nearer than its enemy.

Most sets are contained in the k-nearest-neighbour lists. Only larger ones need a radius query.
"""

from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand_complexity.geometry._search.index import Index, RadiusMatches
from measurand_complexity.geometry._search.index_factory import get_class_indexes, get_index
from measurand_complexity.geometry._search.limits import check_all_pairs_limits
from measurand_complexity.geometry.nearest_neighbours import (
    ALL,
    Rows,
    enemies,
    find_nearest_rows,
    group_queries_by_class,
    validate_rows,
)
from measurand_complexity.ties import TIE_TOLERANCE, add_tie_tolerance

_MAX_SINGLE_INDEX_ROWS = 512
# The cost of building an index without one class, in enumerated pairs of rows.
_INDEX_COST_PER_ROW = 64


class LocalSets(NamedTuple):
    """Set i holds ``classmates[j]`` if bit j % 64 of ``bits[i, j // 64]`` is set."""

    classmates: Ints
    bits: Ints


def get_local_set_indexes(data: ms.ClassificationData) -> tuple[Index, ...]:
    """Return indexes that each contain their rows' local sets: one per class, or one if small."""
    return (get_index(data),) if data.n_rows <= _MAX_SINGLE_INDEX_ROWS else get_class_indexes(data)


def count_nearer(data: ms.ClassificationData, rows: Rows = ALL) -> Ints:
    """Count the other rows that are strictly nearer to each row than its enemy."""
    return _get_all_nearer_counts(data) if rows is ALL else _count_nearer(data, rows)


def _count_nearer(data: ms.ClassificationData, rows: Rows = ALL) -> Ints:
    if data.n_rows <= _MAX_SINGLE_INDEX_ROWS:  # one query is faster than one per class
        index = get_index(data)
        radii = enemies(data, rows).distances
        return index.count_nearer(index.prepare_rows(validate_rows(data, rows)), radii)
    is_inside, radii = _mark_local_neighbours(data, rows)
    counts = is_inside.sum(axis=1)
    for index, slots, remaining in group_queries_by_class(data, rows, is_inside[:, -1]):
        counts[slots] = index.count_nearer(index.prepare_rows(remaining), radii[slots])
    return counts


_get_all_nearer_counts = ms.intermediate(lambda data: _count_nearer(data))


@ms.intermediate
def count_holders(data: ms.ClassificationData) -> Ints:
    """Count for each row the other rows whose local set contains it."""
    is_inside, radii = _mark_local_neighbours(data, ALL)
    members = find_nearest_rows(data).rows[is_inside & ~is_inside[:, -1:]]
    counts = np.bincount(members, minlength=data.n_rows)
    for index, _, remaining in group_queries_by_class(data, ALL, is_inside[:, -1]):
        counts[index.rows] += index.count_covering_points(
            index.prepare_rows(remaining), radii[remaining]
        )
    return counts


def local_sets(data: ms.ClassificationData, rows: Ints) -> LocalSets:
    """Return the local sets of ``rows``, all of one class, as bitsets over that class."""
    check_all_pairs_limits(data)
    rows = validate_rows(data, rows)
    if len(labels := np.unique(data.y[rows])) != 1:
        raise ms.InputError(f"rows must belong to one class, but they belong to {len(labels)}.")
    index = get_class_indexes(data)[labels[0]]
    bits = index.query_radius_bitsets(index.prepare_rows(rows), enemies(data).distances[rows])
    row_positions = np.empty(data.n_rows, np.int64)
    row_positions[index.rows] = np.arange(len(index.rows))
    word, bit = np.divmod(row_positions[rows], 64)
    bits[np.arange(len(rows)), word] |= np.uint64(1) << bit.astype(np.uint64)
    return LocalSets(index.rows, bits)


@ms.intermediate
def count_as_enemy(data: ms.ClassificationData) -> Floats:
    """Count for each row the rows whose enemy it is. Each of t tied enemies gets 1/t."""
    check_all_pairs_limits(data)
    neighbours = find_nearest_rows(data)
    radii = enemies(data).distances
    is_enemy = neighbours.distances == radii[:, None]
    is_enemy &= data.y[neighbours.rows] != data.y[:, None]
    is_unresolved = (neighbours.distances[:, -1] <= add_tie_tolerance(radii)) & (radii < np.inf)
    is_enemy[is_unresolved] = False
    weights = is_enemy / is_enemy.sum(axis=1, keepdims=True).clip(1)
    counts = np.bincount(neighbours.rows.ravel(), weights.ravel(), data.n_rows).astype(float)
    return counts + _query_enemy_counts(data, is_unresolved) if is_unresolved.any() else counts


def _query_enemy_counts(data: ms.ClassificationData, is_unresolved: Bools) -> Floats:
    """Count by radius query. Equivalent rows of a class share one query, weighted by count."""
    index = get_index(data)
    radii = enemies(data).distances
    duplicate_ids = index.find_equivalent_rows() * len(data.classes) + data.y
    _, first_indices, inverse = np.unique(duplicate_ids, return_index=True, return_inverse=True)
    representatives = first_indices[inverse]
    duplicate_counts = np.bincount(representatives)
    unresolved_counts = np.bincount(representatives, is_unresolved, data.n_rows)
    distinct = index.rows[representatives[index.rows] == index.rows]
    counts = np.zeros(data.n_rows)
    labels = np.unique(data.y[is_unresolved])
    # Excluding a class avoids enumerating its local sets, but needs an index per large class.
    large_labels = labels[data.class_sizes[labels] ** 2 > _INDEX_COST_PER_ROW * data.n_rows]
    for group in [*large_labels[:, None], np.setdiff1d(labels, large_labels)]:
        query_rows = distinct[np.isin(data.y[distinct], group) & (unresolved_counts[distinct] > 0)]
        if not len(query_rows):
            continue
        candidate_index = index.build_subindex(
            distinct[data.y[distinct] != group[0]] if len(group) == 1 else distinct
        )

        def distribute_weights(
            matches: RadiusMatches,
            query_rows: Ints = query_rows,
            candidate_index: Index = candidate_index,
        ) -> tuple[Ints, np.ndarray]:
            point_indices, positions = matches.to_pairs()
            sources = query_rows[matches.part][point_indices]
            rows = candidate_index.rows[positions]
            is_enemy = data.y[sources] != data.y[rows]
            n_tied = np.bincount(point_indices, duplicate_counts[rows] * is_enemy)
            rows, slots = np.unique(rows, return_inverse=True)
            return rows, np.bincount(
                slots, is_enemy * unresolved_counts[sources] / n_tied[point_indices]
            )

        for rows, weights in candidate_index.query_radius(
            candidate_index.prepare_rows(query_rows),
            add_tie_tolerance(radii[query_rows]),
            distribute_weights,
        ):
            counts[rows] += weights
    return counts[representatives]


def _mark_local_neighbours(data: ms.ClassificationData, rows: Rows) -> tuple[Bools, Floats]:
    """Return which of each row's nearest neighbours are in its local set, and the set's radius."""
    check_all_pairs_limits(data, len(validate_rows(data, rows)))
    radii = enemies(data, rows).distances
    return find_nearest_rows(data, rows=rows).distances < radii[:, None] * (
        1 - TIE_TOLERANCE
    ), radii
