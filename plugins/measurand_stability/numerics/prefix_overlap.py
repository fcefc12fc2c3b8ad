"""The overlap of two runs' top d features, averaged over all tie-breaks."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand.compute import kernel
from measurand_stability.numerics.ranking_entries import (
    Layout,
    map_run_pairs,
    require_n_features,
    select_entries,
)

_BATCH_CELLS = 2**16


class TopEntries(NamedTuple):
    """The entries that can be among the best k of their run."""

    layout: Layout
    entries: Ints
    #: c(k), each entry's probability of being among them.
    probabilities: Floats


def select_top(rankings: ms.Rankings, k: int) -> TopEntries:
    above, size = rankings.ties
    k = min(k, len(rankings.runs))
    entries = np.flatnonzero(is_candidate := above < k)
    probabilities = np.minimum((k - above[entries]) / size[entries], 1)
    return TopEntries(select_entries(rankings, is_candidate), entries, probabilities)


def get_top_sizes(rankings: ms.Rankings, k: int) -> Floats:
    """Return n = min(k, L) for each run."""
    return np.minimum(rankings.sizes, float(k))


def compute_mean_top_sizes(rankings: ms.Rankings, k: int) -> Floats:
    """Return the geometric mean √(nn'), as runs x runs."""
    return np.sqrt(np.outer(get_top_sizes(rankings, k), get_top_sizes(rankings, k)))


class PrefixOverlaps(NamedTuple):
    """Arrays that broadcast to pairs x depths."""

    d: Floats
    #: How many features each run of the pair lists, up to the last depth.
    size_a: Floats
    size_b: Floats
    #: X_d, the number of features among the best d of both.
    shared: Floats
    #: The probability that both have the same feature at rank d.
    same: Floats


Formula = Callable[[PrefixOverlaps], Floats]


def evaluate_formula(rankings: ms.Rankings, depth: int, formula: Formula) -> Floats:
    """Evaluate ``formula`` for each pair, down to ``depth`` or the end of the longest run."""
    d, sizes = _get_depths_and_sizes(rankings, depth)
    layout, entries, _ = select_top(rankings, len(d))
    above, size = rankings.ties.above[entries], rankings.ties.size[entries]

    def score_pairs(first: Ints, second: Ints) -> Floats:
        scores = np.empty(len(first))
        entry_in_a = np.full(layout.width, -1)
        for batch in _split_batches(len(first), len(d)):
            a, b = first[batch], second[batch]
            shared, same = _compute_overlaps(layout, above, size, a, b, len(d), entry_in_a)
            scores[batch] = formula(PrefixOverlaps(d, sizes[a, None], sizes[b, None], shared, same))
        return scores

    return map_run_pairs(rankings.n_runs, score_pairs, 20 * len(d) + 5 * layout.sizes.mean())


def compute_formula_expectation(rankings: ms.Rankings, depth: int, formula: Formula) -> Floats:
    """Return runs x runs: the mean of a linear formula when the features are shuffled."""
    d, sizes = _get_depths_and_sizes(rankings, depth)
    distinct, size_indices = np.unique(sizes, return_inverse=True)
    first, second = np.triu_indices(len(distinct))
    means = np.empty((len(distinct), len(distinct)))
    p = require_n_features(rankings)
    for batch in _split_batches(len(first), len(d)):
        i, j = first[batch], second[batch]
        a, b = distinct[i, None], distinct[j, None]
        shared = np.minimum(d, a) * np.minimum(d, b) / p
        same = (d <= np.minimum(a, b)) / p
        means[i, j] = means[j, i] = formula(PrefixOverlaps(d, a, b, shared, same))
    return means[np.ix_(size_indices, size_indices)]


def _get_depths_and_sizes(rankings: ms.Rankings, depth: int) -> tuple[Floats, Floats]:
    sizes = get_top_sizes(rankings, depth)
    return np.arange(1.0, max(sizes.max(), 1) + 1), sizes


def _split_batches(n_pairs: int, depth: int) -> list[slice]:
    step = _BATCH_CELLS // depth + 1
    return [slice(start, start + step) for start in range(0, n_pairs, step)]


@kernel
def _compute_overlaps(
    layout: Layout, above: Ints, size: Ints, first: Ints, second: Ints, depth: int, entry_in_a: Ints
) -> tuple[Floats, Floats]:
    """At each depth, a feature is inside a run's prefix, tied at its boundary, or outside."""
    indptr, columns, _ = layout
    shared, same = np.empty((len(first), depth)), np.empty((len(first), depth))
    # Difference arrays over depth: the shared features tied in both runs, A only, B only or none.
    changes = np.zeros((4, depth + 1), np.int64)

    def add_depth_range(state: int, start: int, stop: int) -> None:
        if start < stop:
            changes[state, min(start, depth)] += 1
            changes[state, min(stop, depth)] -= 1

    for pair in range(len(first)):
        a, b = first[pair], second[pair]
        for i in range(indptr[a], indptr[a + 1]):
            entry_in_a[columns[i]] = i
        for j in range(indptr[b], indptr[b + 1]):
            i = entry_in_a[columns[j]]
            if indptr[a] <= i < indptr[a + 1]:
                stop_a, stop_b = above[i] + size[i], above[j] + size[j]
                add_depth_range(0, max(above[i], above[j]), min(stop_a, stop_b))
                add_depth_range(1, max(above[i], stop_b), stop_a)
                add_depth_range(2, max(above[j], stop_a), stop_b)
                add_depth_range(3, max(stop_a, stop_b), depth)
        in_both = in_a = in_b = n_certain = 0
        for d in range(depth):
            in_both, in_a = in_both + changes[0, d], in_a + changes[1, d]
            in_b, n_certain = in_b + changes[2, d], n_certain + changes[3, d]
            shared[pair, d] = n_certain
            same[pair, d] = 0
            i, j = indptr[a] + d, indptr[b] + d
            probability_a = (d + 1 - above[i]) / size[i] if in_both or in_a else 0.0
            probability_b = (d + 1 - above[j]) / size[j] if in_both or in_b else 0.0
            shared[pair, d] += (
                probability_a * in_a
                + probability_b * in_b
                + probability_a * probability_b * in_both
            )
            if in_both:
                same[pair, d] = in_both / size[i] / size[j]
        changes[:] = 0
    return shared, same
