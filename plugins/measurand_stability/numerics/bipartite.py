"""The graph G that the adjusted measures share.

For a pair of sets A and B, G joins each feature that only A holds to the similar features that
only B holds. It is never stored: a feature's edges are its bitset, masked by the other side.
"""

import numpy as np
from attrs import frozen

import measurand as ms
from measurand.arrays import Floats
from measurand.compute import in_threads
from measurand_stability.numerics.bipartite_kernels import (
    GREEDY,
    MAXIMUM,
    WEIGHTS,
    Totals,
    Workspace,
    reduce_graphs,
)
from measurand_stability.numerics.similarity_bitsets import build_bitsets

__all__ = ["GREEDY", "MAXIMUM", "GraphSummary", "summarize_graphs"]

# Up to this mean number of similar features, weights cost less than a second pass over the sets.
_MAX_DEGREE_FOR_EAGER_WEIGHTS = 8


@frozen
class GraphSummary:
    """Statistics of each pair's graph G. Weights visit every edge, so they are computed lazily."""

    _pairs: ms.Pairs
    shared: Floats
    #: The number of features on A's side, and on B's, that have an edge.
    count_a: Floats
    count_b: Floats
    #: The size of the requested matching.
    matched: Floats

    @property
    def mean_a(self) -> Floats:
        """Like ``count_a``, with each feature weighted by the mean similarity of its edges."""
        return _get_totals(self._pairs, WEIGHTS).mean_a

    @property
    def mean_b(self) -> Floats:
        return _get_totals(self._pairs, WEIGHTS).mean_b

    @property
    def to_a(self) -> Floats:
        """The summed similarity of all of B to A's side."""
        return _get_totals(self._pairs, WEIGHTS).to_a

    @property
    def to_b(self) -> Floats:
        return _get_totals(self._pairs, WEIGHTS).to_b


def summarize_graphs(pairs: ms.Pairs, matching: int = 0) -> GraphSummary:
    """Reduce each pair's graph. ``matching`` is `GREEDY` or `MAXIMUM`, if one is needed."""
    totals = _get_totals(pairs, matching)
    return GraphSummary(pairs, totals.shared, totals.count_a, totals.count_b, totals.matched)


def _get_totals(pairs: ms.Pairs, flags: int) -> Totals:
    """Return the totals, from the cache if an earlier pass included all of ``flags``."""
    cache = _get_totals_cache(pairs)
    for cached_flags, totals in list(cache.items()):
        if cached_flags & flags == flags:
            return totals
    if pairs.similarity.degrees.mean() <= _MAX_DEGREE_FOR_EAGER_WEIGHTS:
        flags |= WEIGHTS
    cache[flags] = _compute_totals(pairs, flags)
    return cache[flags]


@ms.intermediate
def _get_totals_cache(pairs: ms.Pairs) -> dict[int, Totals]:
    return {}


def _compute_totals(pairs: ms.Pairs, flags: int) -> Totals:
    bitsets = build_bitsets(pairs.similarity)
    n_pairs = len(pairs.first)
    totals = Totals(*np.zeros((len(Totals._fields), n_pairs)))
    indptr = pairs.sets.indptr
    bit_indices = bitsets.bit_index_of[pairs.sets.indices]

    def reduce_chunk(start: int, stop: int) -> None:
        workspace = Workspace.allocate_arrays(pairs.n_features)
        reduce_graphs(
            indptr,
            bit_indices,
            pairs.first,
            pairs.second,
            start,
            stop,
            flags,
            bitsets,
            workspace,
            totals,
        )

    size = pairs.size_a.mean()
    degree = pairs.similarity.degrees.mean()
    n_edges = size * degree * pairs.size_b.mean() / pairs.n_features
    pair_ns = 50 + size * (8 + degree / 32) + (2 * n_edges if flags else 0)
    in_threads(reduce_chunk, n_pairs, item_ns=pair_ns, label="Scoring pairs")
    for column in totals:
        column.flags.writeable = False
    return totals
