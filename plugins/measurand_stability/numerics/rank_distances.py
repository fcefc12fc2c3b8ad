"""Sums of δ = |x − x'|, or of δ = |x − x'|/(x + x') where it is relative, for each pair of runs."""

from itertools import pairwise

import numpy as np
lazy from scipy.sparse import csr_array
lazy from scipy.spatial.distance import pdist

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand.compute import in_threads, kernel
from measurand_stability.numerics.ranking_entries import (
    Layout,
    map_run_pairs,
    require_n_features,
    select_entries,
)

# With this step, the sum of exponentials is within 1e-13 of 1/x.
_STEP = 0.28
_LOG_ERROR = -31
_HISTOGRAMS_PER_BATCH = 32


def compute_rank_distances(
    rankings: ms.Rankings, k: int | None, relative: bool
) -> tuple[Floats, Floats]:
    """Return Σ_f δ(r_f, r'_f) and its null expectation, (1/p) Σ_f Σ_g δ(r_f, r'_g)."""
    p = require_n_features(rankings)
    cap = min(k or p, p) + 1
    is_under_cap = rankings.ranks < cap
    layout = select_entries(rankings, is_under_cap)
    ranks = rankings.ranks[is_under_cap]
    unlisted = np.minimum(rankings.unlisted_ranks, cap)
    return compute_distances(layout, ranks, unlisted, p, relative), _compute_expected_distances(
        layout, ranks, unlisted, p, relative
    )


def compute_distances(
    layout: Layout, values: Floats, unlisted: Floats, p: int, relative: bool
) -> Floats:
    """Return Σ_f δ(x_f, x'_f). ``unlisted`` is each run's value for features without an entry."""

    def score_pairs(first: Ints, second: Ints) -> Floats:
        return _compute_sparse_distances(layout, values, unlisted, p, relative, first, second)

    if not layout.is_dense:
        return map_run_pairs(len(unlisted), score_pairs, 5 * layout.sizes.mean() + 20)
    metric = "canberra" if relative else "cityblock"
    in_table = pdist(layout.to_dense(values, unlisted), metric)
    return in_table + (p - layout.width) * pdist(unlisted[:, None], metric)


@kernel
def _compute_sparse_distances(
    layout: Layout,
    values: Floats,
    unlisted: Floats,
    p: int,
    relative: bool,
    first: Ints,
    second: Ints,
) -> Floats:
    def compute_delta(x: float, y: float) -> float:
        return abs(x - y) / (x + y) if relative else abs(x - y)

    indptr, columns, width = layout
    sums = np.empty(len(first))
    unmatched = np.full(width, -1, np.int32)
    for pair in range(len(first)):
        a, b = first[pair], second[pair]
        total = 0.0
        n_listed = indptr[b + 1] - indptr[b]
        for entry in range(indptr[a], indptr[a + 1]):
            unmatched[columns[entry]] = entry - indptr[a]
        for entry in range(indptr[b], indptr[b + 1]):
            other = unmatched[columns[entry]]
            unmatched[columns[entry]] = -1
            total += compute_delta(
                unlisted[a] if other < 0 else values[indptr[a] + other], values[entry]
            )
        for entry in range(indptr[a], indptr[a + 1]):
            if unmatched[columns[entry]] >= 0:
                unmatched[columns[entry]] = -1
                total += compute_delta(values[entry], unlisted[b])
                n_listed += 1
        sums[pair] = total + (p - n_listed) * compute_delta(unlisted[a], unlisted[b])
    return sums


def _compute_expected_distances(
    layout: Layout, ranks: Floats, unlisted: Floats, p: int, relative: bool
) -> Floats:
    """Work on the distinct histograms of ranks. Runs of one length without ties share theirs."""
    histogram_ids: dict[bytes, int] = {}
    ranks_by_run = (
        np.append(ranks[i:j], r)
        for (i, j), r in zip(pairwise(layout.indptr), unlisted, strict=True)
    )
    histogram_indices = np.array(
        [
            histogram_ids.setdefault(run_ranks.tobytes(), len(histogram_ids))
            for run_ranks in ranks_by_run
        ]
    )
    distinct = [np.frombuffer(run_ranks) for run_ranks in histogram_ids]
    lengths = np.array([len(run_ranks) for run_ranks in distinct])
    levels, level_of = np.unique(np.concatenate(distinct), return_inverse=True)
    counts = np.ones(len(level_of))
    counts[lengths.cumsum() - 1] = p - (lengths - 1)
    histograms = csr_array((counts, (np.repeat(np.arange(len(histogram_ids)), lengths), level_of)))
    rates, weights = (
        _approximate_reciprocal(2 * levels[-1]) if relative else (np.zeros(1), np.ones(1))
    )

    def sum_chunk(start: int, stop: int) -> Floats:
        parts = []
        for first in range(start, stop, _HISTOGRAMS_PER_BATCH):
            batch = histograms[first : min(first + _HISTOGRAMS_PER_BATCH, stop)].T.toarray("C")
            parts.append(histograms @ _sum_distances_to_lower_levels(batch, levels, rates, weights))
        return np.hstack(parts)

    histogram_ns = len(levels) * (len(rates) + 5)
    parts = in_threads(
        sum_chunk,
        len(histogram_ids),
        item_ns=histogram_ns,
        label="Computing expected distances",
        multiple=_HISTOGRAMS_PER_BATCH,
    )
    sums = np.hstack(parts)
    first, second = np.triu_indices(len(unlisted), 1)
    return (sums + sums.T)[histogram_indices[first], histogram_indices[second]] / p


def _approximate_reciprocal(largest: float) -> tuple[Floats, Floats]:
    """Return rates t and weights v with 1/x = Σ v exp(−tx), for x from 2 to ``largest``.

    This is the trapezoid rule for ∫ exp(−tx) dt, over log t. It splits 1/(r + r') into products of
    a term in r and a term in r', which running sums can handle.
    """
    rates = np.exp(np.arange(_LOG_ERROR - np.log(largest), np.log(-_LOG_ERROR), _STEP))
    return rates, _STEP * rates


@kernel
def _sum_distances_to_lower_levels(
    counts: Floats, levels: Floats, rates: Floats, weights: Floats
) -> Floats:
    """Return Σ count(x) (y − x) Σ v exp(−t(x + y)) over x < y, for each level y and histogram."""
    n_levels, n_histograms = counts.shape
    sums = np.zeros((n_levels, n_histograms))
    mass, moment = np.zeros((len(rates), n_histograms)), np.zeros((len(rates), n_histograms))
    for level in range(n_levels):
        gap = levels[level] - levels[max(level - 1, 0)]
        for term in range(len(rates)):
            decay = np.exp(-rates[term] * levels[level])
            weight = weights[term] * decay
            for histogram in range(n_histograms):
                moment[term, histogram] += mass[term, histogram] * gap
                sums[level, histogram] += weight * moment[term, histogram]
                mass[term, histogram] += counts[level, histogram] * decay
    return sums
