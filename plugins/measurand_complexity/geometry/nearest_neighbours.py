"""Each row's k nearest neighbours, its nearest of the same class, and its nearest of another.

One k-nearest-neighbour search over all classes answers the other queries for most rows, and only
the remaining rows are queried again. Given ``rows``, a function queries only those.
"""

from typing import Final, NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand_complexity.geometry._search.index import Index
from measurand_complexity.geometry._search.index_factory import get_class_indexes, get_index
from measurand_complexity.geometry._search.knn_search import NeighbourLists
from measurand_complexity.geometry._search.limits import check_search_limits
from measurand_complexity.geometry._search.small_table import search_small_table
from measurand_complexity.geometry.eligible_rows import clip_k
from measurand_complexity.geometry.tied_neighbours import (
    Ties,
    compute_nearest_errors,
    compute_prediction_errors,
)

DEFAULT_K = 8
#: Row indices, or a slice of the rows.
Rows = Ints | slice
ALL: Final = slice(None)
# The cost of building an index without one class, in pairs of rows: per row, and fixed.
_INDEX_COST_PER_ROW = 300
_INDEX_FIXED_COST = 2**20


class Neighbours(NamedTuple):
    """Each row's nearest neighbours by ascending distance. Ties are broken by row content."""

    #: Rows x k.
    rows: Ints
    distances: Floats
    #: The error of predicting the target by the nearest row, averaged over all that tie: 0 or 1
    #: for a class, and the squared difference for a number.
    errors: Floats


class Nearest(NamedTuple):
    """One row for each row, and its distance: -1 and infinity where there is none."""

    rows: Ints
    distances: Floats


def neighbours(data: ms.Dataset, k: int = DEFAULT_K, rows: Rows = ALL) -> Neighbours:
    """Return the k nearest rows outside each row's group, after `clip_k`. Duplicates count."""
    check_k(k)
    nearest = find_nearest_rows(data, k, rows)
    return Neighbours(
        *nearest, _get_all_errors(data) if rows is ALL else _compute_errors(data, rows)
    )


def find_nearest_rows(data: ms.Dataset, k: int = DEFAULT_K, rows: Rows = ALL) -> NeighbourLists:
    """Return the k nearest other rows of each row, from the cache if it holds at least k."""
    key = None if rows is ALL else validate_rows(data, rows).tobytes()
    cache = _get_neighbour_cache(data)
    query_k = clip_k(data, max(k, DEFAULT_K))
    if (result := cache.get(key)) is None or result.rows.shape[1] < min(k, query_k):
        if rows is ALL:
            result = search_small_table(data, query_k if k > 2 else 2) or _query_all_rows(
                data, query_k
            )
        else:
            check_search_limits(data, len(validate_rows(data, rows)), query_k)
            result = query_index(data, get_index(data), query_k, rows)
            for stale_key in cache.keys() - {None}:  # cache only the latest subset
                cache.pop(stale_key, None)
        result.rows.flags.writeable = result.distances.flags.writeable = False
        cache[key] = result
    return NeighbourLists(result.rows[:, :k], result.distances[:, :k])


def _query_all_rows(data: ms.Dataset, k: int) -> NeighbourLists:
    check_search_limits(data, k=k)
    return get_index(data).query_all_neighbours(k, get_tie_keys(data))


def has_cached_neighbours(data: ms.Dataset) -> bool:
    """Return whether the nearest neighbours of all rows are cached."""
    return None in _get_neighbour_cache(data)


def query_index(data: ms.Dataset, index: Index, k: int, rows: Rows) -> NeighbourLists:
    """Return for each of ``rows`` its k nearest other rows in ``index``."""
    indices, order = get_search_order(data, rows)
    result = index.query_nearest(index.prepare_rows(indices[order]), k, get_tie_keys(data))
    result.rows[order], result.distances[order] = result.rows.copy(), result.distances.copy()
    return result


def ties_at(data: ms.Dataset, k: int, rows: Rows = ALL) -> Ties:
    """Return the rows that tie with each row's k-th nearest, and those strictly nearer.

    k is limited by `clip_k`.
    """
    check_k(k)
    result = find_nearest_rows(data, max(k + 1, DEFAULT_K), rows)
    index = get_index(data)
    points = index.prepare_rows(validate_rows(data, rows))
    return Ties.from_neighbours(index, points, result, clip_k(data, k), are_rows=True)


def enemies(data: ms.ClassificationData, rows: Rows = ALL) -> Nearest:
    """Return each row's nearest row of another class."""
    return _get_all_enemies(data) if rows is ALL else _find_enemies(data, rows)


def friends(data: ms.ClassificationData, rows: Rows = ALL) -> Nearest:
    """Return each row's nearest other row of the same class."""
    return _get_all_friends(data) if rows is ALL else _find_friends(data, rows)


def _compute_errors(data: ms.Dataset, rows: Rows = ALL) -> Floats:
    nearest = find_nearest_rows(data, 2, rows)
    if (nearest.distances[:, 0] < nearest.distances[:, -1]).all():  # only ties need the index
        return compute_prediction_errors(data, data.y[nearest.rows[:, 0]], data.y[rows])
    nearest = find_nearest_rows(data, rows=rows)
    indices, order = get_search_order(data, rows)
    points = get_index(data).prepare_rows(indices[order])
    return compute_nearest_errors(data, points, nearest, data.y[rows], are_rows=True, slots=order)


def _find_enemies(data: ms.ClassificationData, rows: Rows = ALL) -> Nearest:
    nearest = find_nearest_rows(data, rows=rows)
    index = get_index(data)
    y = data.y
    result = select_first_match(nearest, y[nearest.rows] != y[rows, None])
    indices, order = get_search_order(data, rows)
    remaining = order[result.rows[order] < 0]

    def query_enemies(candidate_index: Index, slots: Ints) -> None:
        _store_nearest(
            result,
            slots,
            candidate_index.query_nearest(
                candidate_index.prepare_rows(indices[slots]), 1, get_tie_keys(data), y
            ),
        )

    # A query from the interior of a large class would visit most of that class before any enemy.
    n_pairs = np.bincount(y[indices[remaining]], minlength=len(data.classes)) * data.class_sizes
    for label in np.flatnonzero(n_pairs > _INDEX_FIXED_COST + _INDEX_COST_PER_ROW * data.n_rows):
        is_in_class = y[indices[remaining]] == label
        query_enemies(_get_index_without_class(data, int(label)), remaining[is_in_class])
        remaining = remaining[~is_in_class]
    if len(remaining):
        query_enemies(index, remaining)
    return result


def _get_index_without_class(data: ms.ClassificationData, label: int) -> Index:
    if len(data.classes) == 2:
        return get_class_indexes(data)[1 - label]
    index = get_index(data)
    return index.build_subindex(index.rows[data.y[index.rows] != label])


def _find_friends(data: ms.ClassificationData, rows: Rows = ALL) -> Nearest:
    nearest = find_nearest_rows(data, rows=rows)
    result = select_first_match(nearest, data.y[nearest.rows] == data.y[rows, None])
    for index, slots, remaining in group_queries_by_class(data, rows, result.rows < 0):
        _store_nearest(
            result, slots, index.query_nearest(index.prepare_rows(remaining), 1, get_tie_keys(data))
        )
    return result


_get_all_errors = ms.intermediate(lambda data: _compute_errors(data))
_get_all_enemies = ms.intermediate(lambda data: _find_enemies(data))
_get_all_friends = ms.intermediate(lambda data: _find_friends(data))


def group_queries_by_class(
    data: ms.ClassificationData, rows: Rows, mask: Bools
) -> list[tuple[Index, Ints, Ints]]:
    """Split the rows in ``mask`` by class, as (class index, offsets in ``rows``, row indices)."""
    if not mask.any():
        return []
    indices, order = get_search_order(data, rows)
    slots = order[mask[order]]
    labels = data.y[indices[slots]]
    parts = np.split(slots[labels.argsort(kind="stable")], np.bincount(labels).cumsum()[:-1])
    indexes = get_class_indexes(data)
    return [(indexes[label], part, indices[part]) for label, part in enumerate(parts) if len(part)]


def get_search_order(data: ms.Dataset, rows: Rows) -> tuple[Ints, Ints]:
    """Return the row indices, and the permutation that puts them in spatial order."""
    indices = validate_rows(data, rows)
    index = get_index(data)
    return indices, index.rows if rows is ALL else index.get_search_order(indices)


@ms.shared_with_draws
def get_tie_keys(data: ms.Dataset) -> Ints:
    """Return the tie-breaking keys. They are pseudorandom, so permuted targets can share them."""
    return data.row_keys


def check_k(k: int) -> None:
    if k < 1:
        raise ms.InputError(f"{k=} must be at least 1.")


def validate_rows(data: ms.Dataset, rows: Rows) -> Ints:
    """Return ``rows`` as an array. NumPy indexing checks the bounds; the kernels do not."""
    return np.arange(data.n_rows)[rows].ravel()


@ms.shared_with_draws
def _get_neighbour_cache(data: ms.Dataset) -> dict[bytes | None, NeighbourLists]:
    return {}


def select_first_match(nearest: NeighbourLists, mask: Bools) -> Nearest:
    """Return each row's first neighbour for which ``mask`` is true."""
    mask = mask & (nearest.rows >= 0)
    first = np.arange(len(mask)), mask.argmax(axis=1)
    return Nearest(
        np.where(mask[first], nearest.rows[first], -1),
        np.where(mask[first], nearest.distances[first], np.inf),
    )


def _store_nearest(result: Nearest, slots: Ints, query_result: NeighbourLists) -> None:
    result.rows[slots] = query_result.rows[:, 0]
    result.distances[slots] = query_result.distances[:, 0]
