"""Identical rows, and a neighbour search in which rows at distance 0 count as one."""

from typing import Any, NamedTuple

import numpy as np
lazy from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components

import measurand as ms
from measurand.arrays import Ints, number_by_first_row
from measurand_complexity.geometry._search.index_factory import get_index
from measurand_complexity.geometry._search.knn_search import NeighbourLists
from measurand_complexity.geometry._search.space import Space, SparseSpace, get_space
from measurand_complexity.geometry.nearest_neighbours import (
    DEFAULT_K,
    find_nearest_rows,
    query_index,
)


class DistinctRows(NamedTuple):
    """One representative of each set of rows at distance 0, by ascending row key."""

    #: The row index of each representative.
    rows: Ints
    #: For each row of the dataset, the index of its representative in `rows`.
    inverse: Ints


def copy_feature_rows(data: ms.Dataset) -> Any:
    """Return the unscaled features as rows x columns, dense or CSR, without negative zeros."""
    if not data.is_sparse:
        return np.add(data.columns.T, 0.0, order="C")
    values = data.stored.T.tocsr(copy=True)
    values.eliminate_zeros()
    return values


def find_identical_rows(data: ms.Dataset) -> Ints:
    """Return for each row the index of the first row with the same unscaled features."""
    values = copy_feature_rows(data)
    space = (SparseSpace if data.is_sparse else Space)(values, values.shape[1], False)
    return space.find_duplicates(values)


def label_components(node_count: int, first: Ints, second: Ints) -> Ints:
    """Return each node's connected component, given the edges from ``first`` to ``second``."""
    graph = sparse.coo_array((np.ones(len(first), bool), (first, second)), (node_count,) * 2)
    return connected_components(graph, directed=False)[1].astype(np.int64)


def find_distinct_rows(data: ms.Dataset, identical_rows: Ints) -> DistinctRows:
    """Merge each row with its entry in ``identical_rows``, and with the rows at distance 0."""
    nearest = find_nearest_rows(data)
    is_zero = nearest.distances == 0
    rows = np.arange(data.n_rows)
    # The search may list a large block of equal coordinates as several disconnected partitions.
    space = get_space(data)
    components = label_components(
        data.n_rows,
        np.concatenate([rows, rows, is_zero.nonzero()[0]]),
        np.concatenate(
            [identical_rows, space.find_duplicates(space.points), nearest.rows[is_zero]]
        ),
    )
    order = data.row_keys.argsort()
    inverse = np.empty_like(order)
    inverse[order] = numbers = number_by_first_row(components[order])
    return DistinctRows(order[np.unique(numbers, return_index=True)[1]], inverse)


def find_distinct_neighbours(data: ms.Dataset, distinct: DistinctRows) -> NeighbourLists:
    """Return the neighbours of all representatives, as indices into ``distinct.rows``.

    Only the lists of the shared search that hold two rows at distance 0 are queried again.
    """
    nearest = find_nearest_rows(data)
    k = min(DEFAULT_K, len(distinct.rows) - 1)
    neighbours = distinct.inverse[nearest.rows[distinct.rows, :k]]
    distances = nearest.distances[distinct.rows, :k]
    listed = np.sort(np.column_stack([np.arange(len(neighbours)), neighbours]))
    if len(indices := np.flatnonzero((np.diff(listed) == 0).any(axis=1))):
        neighbours[indices], distances[indices] = query_distinct_rows(data, distinct, indices, k)
    return NeighbourLists(neighbours, distances)


def query_distinct_rows(
    data: ms.Dataset, distinct: DistinctRows, indices: Ints, k: int
) -> NeighbourLists:
    """Return the k nearest other representatives of ``distinct.rows[indices]``."""
    index = get_index(data)
    if len(distinct.rows) < data.n_rows:
        index = index.build_subindex(index.rows[np.isin(index.rows, distinct.rows)])
    nearest = query_index(data, index, k, distinct.rows[indices])
    return NeighbourLists(distinct.inverse[nearest.rows], nearest.distances)
