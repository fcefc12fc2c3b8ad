"""Find many tight clusters of rows, such as the repeated measurements of undeclared subjects."""

import math
from collections.abc import Iterator
from itertools import compress

import numpy as np
lazy from scipy import sparse
lazy from scipy.sparse.csgraph import connected_components

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand_complexity import geometry
from measurand_complexity.geometry.distinct_rows import find_distinct_neighbours, find_distinct_rows
from measurand_complexity.numerics.folds import has_low_cardinality
from measurand_complexity.ties import find_first_duplicates

_MIN_CLUSTERS = 10
# With fewer, the clusters may be the classes themselves.
_MIN_CLUSTERS_PER_CLASS = 3
_MAX_CLUSTER_FRACTION = 0.25
# Clusters are tight if the log distance from a typical row to another cluster exceeds that to its
# nearest row by `_MIN_GAP_RATIO` spacings. In few dimensions, the spacing is large and independent
# rows form clusters too, so the ratio grows by `_MIN_GAP_SLOPE` times the spacing.
_MIN_GAP_RATIO = 2
_MIN_GAP_SLOPE = 8
_PROBE_COUNT = 64
# With more strata per row, most rows are alone in theirs.
_MAX_STRATUM_FRACTION = 0.5


def find_tight_clusters(data: ms.Dataset) -> Ints | None:
    """Return each row's cluster in the coarsest suitable graph of nearest neighbours, if any.

    Repeated values are no evidence of subjects: exact duplicates count as one row, and the clusters
    must also be tight without the low-cardinality columns that divide the rows into strata.
    """
    min_count = max(_MIN_CLUSTERS, _MIN_CLUSTERS_PER_CLASS * len(getattr(data, "classes", ())))
    if data.n_rows < 2 * min_count or has_low_cardinality(data):
        return None
    distinct = find_distinct_rows(data, np.arange(data.n_rows))
    if (count := len(distinct.rows)) < 2 * min_count:
        return None
    nearest = find_distinct_neighbours(data, distinct)
    candidates = [
        clusters
        for clusters in (_find_components(nearest.rows, e) for e in _iter_edge_masks(nearest.rows))
        if clusters.max() + 1 >= min_count
        and np.bincount(clusters).max() <= _MAX_CLUSTER_FRACTION * count
    ]
    candidates.sort(key=np.max)
    logarithms = np.log(nearest.distances.clip(np.finfo(float).tiny))
    # Among independent rows, j·log(d[j + 1] / d[j]) has the same distribution for every j.
    spacing = np.min(np.median(np.diff(logarithms), axis=0) * np.arange(1, logarithms.shape[1]))
    min_ratio = np.exp(spacing * (_MIN_GAP_RATIO + _MIN_GAP_SLOPE * spacing))
    for view in _iter_column_views(data):
        if not candidates:
            break
        fractions = _compute_isolated_fractions(view, distinct.rows, candidates, min_ratio)
        candidates = list(compress(candidates, fractions > 0.5))
    return candidates[0][distinct.inverse] if candidates else None


def _iter_column_views(data: ms.Dataset) -> Iterator[ms.Dataset]:
    """Yield ``data``, then its other columns if the low-cardinality ones form strata."""
    yield data
    if data.features is None or data.is_sparse:
        return
    level_counts = 1 + np.count_nonzero(np.diff(np.sort(data.columns)), axis=1)
    is_coarse = level_counts <= math.isqrt(data.n_rows)
    if is_coarse.any() and not is_coarse.all():
        strata = find_first_duplicates(np.ascontiguousarray(data.columns[is_coarse].T))
        if len(np.unique(strata)) <= _MAX_STRATUM_FRACTION * data.n_rows:
            yield ms.RegressionData(data.columns[~is_coarse].T, np.arange(data.n_rows))


def _compute_isolated_fractions(
    data: ms.Dataset, rows: Ints, candidates: list[Ints], min_ratio: float
) -> Floats:
    """Return for each clustering of ``rows`` the fraction of them that no other cluster is near.

    Near means within ``min_ratio`` times the nearest distance. ``rows`` is in pseudorandom order.
    """
    is_isolated = []
    for index, row in enumerate(rows[:_PROBE_COUNT]):
        distances = geometry.distances(data, row, rows)
        is_near = distances <= min_ratio * np.delete(distances, index).min()
        is_isolated.append([(c[is_near] == c[index]).all() for c in candidates])
    return np.mean(is_isolated, axis=0)


def _iter_edge_masks(neighbours: Ints) -> Iterator[Bools]:
    """For each k, yield the edges to the k nearest rows, then only the mutual and the shortest."""
    ranks = np.arange(neighbours.shape[1])
    is_reverse = neighbours[neighbours] == np.arange(len(neighbours))[:, None, None]
    reverse_ranks = np.where(is_reverse, ranks, len(ranks)).min(axis=2)
    for k in 1, 2, 3, 4, 6, 8:
        yield np.broadcast_to(ranks < k, neighbours.shape)
        yield (np.maximum(ranks, reverse_ranks) < k) | (ranks == 0)


def _find_components(neighbours: Ints, is_edge: Bools) -> Ints:
    starts = np.append(0, is_edge.sum(axis=1).cumsum())
    shape = (len(neighbours),) * 2
    graph = sparse.csr_array((np.ones(starts[-1], bool), neighbours[is_edge], starts), shape)
    return connected_components(graph, directed=False)[1]
