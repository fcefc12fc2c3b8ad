"""Sort the features of two runs by each run in turn, and count the inversions between the orders.

Each order breaks its ties by the other run, so only discordant pairs of features are inversions.
Features that neither run lists are omitted, and the caller counts them in closed form.
"""

from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Ints
from measurand.compute import count_bits, kernel
from measurand_stability.numerics.ranking_entries import compute_rank_offsets, get_layout

#: The approximate time per feature and pair of runs, in nanoseconds.
FEATURE_NS = 15


class Orders(NamedTuple):
    """Each run's entries from the highest to the lowest."""

    indptr: Ints
    columns: Ints
    #: The number of entries of its run that are higher than each entry.
    above: Ints
    #: The number of entries in each run that are higher than its unlisted features.
    n_positive: Ints


@ms.intermediate
def build_orders(rankings: ms.Rankings, signed: bool) -> Orders:
    layout = get_layout(rankings)
    columns = layout.columns
    above = rankings.ties.above
    n_positive = rankings.sizes
    if signed:
        rank_offsets = compute_rank_offsets(rankings, signed)
        above, columns = above.copy(), columns.copy()
        for start, stop in zip(layout.indptr, layout.indptr[1:], strict=False):
            order = start + np.argsort(-rank_offsets[start:stop])
            columns[start:stop] = layout.columns[order]
            above[start:stop] = np.searchsorted(-rank_offsets[order], -rank_offsets[order])
        n_positive = np.bincount(rankings.runs[rank_offsets > 0], minlength=rankings.n_runs)
    return Orders(layout.indptr, columns.astype(np.uint32), above.astype(np.uint32), n_positive)


class MergedOrder(NamedTuple):
    """The features that either run lists, in the order of run A, with scratch arrays."""

    #: Where the feature's tie starts in A's order, and in B's.
    tie_a: Ints
    tie_b: Ints
    #: The stop index of the tie that starts at each index.
    stop_a: Ints
    stop_b: Ints
    #: The feature's index in B's order.
    index_b: Ints
    #: The number of features that are ahead of it in both orders.
    n_ahead: Ints
    #: For each column, 1 + its entry in A, or 0.
    entry_in_a: Ints
    is_shared: Ints
    bits: Ints
    tree: Ints

    @classmethod
    def from_rankings(cls, rankings: ms.Rankings) -> MergedOrder:
        width = get_layout(rankings).width
        n = min(width, 2 * rankings.sizes.max()) + 1
        tie_a, tie_b, stop_a, stop_b, index_b, n_ahead, is_shared = np.zeros((7, n), np.uint32)
        entry_in_a = np.zeros(width, np.uint32)
        n_words = n // 64 + 1
        bits = np.zeros(n_words, np.uint64)
        tree = np.zeros(2 * n_words, np.uint32)
        return cls(
            tie_a, tie_b, stop_a, stop_b, index_b, n_ahead, entry_in_a, is_shared, bits, tree
        )


@kernel
def merge_orders(orders: Orders, a: int, b: int, out: MergedOrder) -> tuple[int, int]:
    """Fill ``out``. Return how many features it holds, and how many of them change sign."""
    indptr, columns, above, n_positive = orders
    tie_a, tie_b, stop_a, stop_b, index_b, n_ahead, entry_in_a, is_shared, bits, tree = out
    columns_a, above_a = columns[indptr[a] : indptr[a + 1]], above[indptr[a] : indptr[a + 1]]
    columns_b, above_b = columns[indptr[b] : indptr[b + 1]], above[indptr[b] : indptr[b + 1]]
    zero_a, zero_b = n_positive[a], n_positive[b]
    for entry in range(len(columns_a)):
        entry_in_a[columns_a[entry]] = entry + 1
    is_shared[: len(columns_a) + 1] = 0
    n = len(columns_a)
    for column in columns_b:
        is_shared[entry_in_a[column]] = 1
        n += entry_in_a[column] == 0
    only_a, only_b = n - len(columns_b), n - len(columns_a)

    def get_tie_start_in_a(entry: int) -> int:
        return above_a[entry] + (only_b if entry >= zero_a else 0)

    def append_to_tie(start_a: int, start_b: int) -> None:
        index = stop_a[np.uint32(start_a)]
        stop_a[np.uint32(start_a)] = index + 1
        tie_a[index] = start_a
        tie_b[index] = start_b

    # Counting sort: append the features, in B's order, to A's ties.
    for index in range(n):
        stop_a[index] = stop_b[index] = index
    n_flipped = 0
    for entry in range(len(columns_b) + 1):
        if entry == zero_b and only_a:
            for other in range(len(columns_a)):
                if not is_shared[other + 1]:
                    append_to_tie(get_tie_start_in_a(other), zero_b)
        if entry < len(columns_b):
            other = int(entry_in_a[columns_b[entry]]) - 1
            n_flipped += (other >= 0) & ((other < zero_a) != (entry < zero_b))
            start_b = above_b[entry] + (only_a if entry >= zero_b else 0)
            append_to_tie(zero_a if other < 0 else get_tie_start_in_a(other), start_b)
    for index in range(n):
        index_b[index] = stop_b[tie_b[index]]
        stop_b[tie_b[index]] += 1
    for column in columns_a:
        entry_in_a[column] = 0
    _count_smaller_predecessors(index_b[:n], n_ahead, bits, tree)
    return n, n_flipped


@kernel
def _count_smaller_predecessors(indices: Ints, n_ahead: Ints, bits: Ints, tree: Ints) -> None:
    """Count each element's smaller predecessors, with a bitset under a binary tree of counts."""
    one = np.uint64(1)
    n_words = len(indices) // 64 + 1
    depth = 0
    while 1 << depth < n_words:
        depth += 1
    bits[:n_words] = 0
    tree[: 1 << depth] = 0
    for position in range(len(indices)):
        word = indices[position] >> np.uint64(6)
        bit = one << (indices[position] & np.uint64(63))
        count = np.uint64(count_bits(bits[word] & (bit - one)))
        bits[word] |= bit
        node = word + np.uint64(1 << depth)
        for _ in range(depth):  # a node counts the indices in its left subtree
            is_right, node = node & one, node >> one
            count += tree[node] * is_right
            tree[node] += one - is_right
        n_ahead[position] = count
