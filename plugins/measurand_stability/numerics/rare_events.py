"""Events too rare to appear in the sample, whose variance the jackknife therefore misses.

Near 1, the value depends on the few runs that swap two adjacent features. Near 0, it depends on
the few pairs that share a feature. An interval adds the variance of some more such events.
"""

from collections.abc import Iterable

import numpy as np
lazy from scipy.sparse import csr_array

import measurand as ms

Swaps = Iterable[tuple[int, int]]


def list_adjacent_swaps(rankings: ms.Rankings, run: int, k: int | None, is_ordinal: bool) -> Swaps:
    """Return index pairs to swap: at the run's end, and if ``is_ordinal`` at the top and at k."""
    length = rankings.sizes[run]
    last = length - (length == rankings.n_features)
    indices = {length, *((1, k or 1) if is_ordinal else ())}
    return [(index - 1, index) for index in sorted(indices) if index <= last]


def build_swapped_copies(rankings: ms.Rankings, run: int, swaps: Swaps) -> ms.Rankings:
    """Return three copies of a run, the last with ``swaps``. An index past the end is unlisted."""
    start, stop = rankings.packed.indptr[run : run + 2]
    length = stop - start
    order = np.arange(min(length + 1, rankings.n_features or length + 1))
    for first, second in swaps:
        second = min(second, len(order) - 1)
        order[[first, second]] = order[[second, first]]
    lists = [np.arange(length), np.arange(length), order[:length]]
    if rankings.values is None:
        return ms.Rankings.from_lists(lists, rankings.n_features)
    run_weights = rankings.values[start:stop]
    features = np.concatenate(lists)
    weights = np.tile(abs(run_weights), 3) * np.append(np.sign(run_weights), 1)[features]
    csr_arrays = weights, features, length * np.arange(4)
    return ms.Rankings(csr_array(csr_arrays, (3, rankings.n_features)), order="magnitude")
