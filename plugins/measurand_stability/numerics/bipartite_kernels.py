"""Kernels that reduce each pair's graph G. Features are bit indices: see `build_bitsets`."""

from typing import NamedTuple

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.compute import count_bits, kernel
from measurand_stability.numerics.similarity_bitsets import Bits, SimilarityBitsets

#: Flags for what to compute in addition to the counts. One pass finds at most one matching.
GREEDY = 1
MAXIMUM = 2
WEIGHTS = 4
_ZERO = np.uint64(0)
_ONE = np.uint64(1)


class Totals(NamedTuple):
    """An entry for each pair. `GraphSummary` documents the fields."""

    shared: Floats
    count_a: Floats
    count_b: Floats
    mean_a: Floats
    mean_b: Floats
    to_a: Floats
    to_b: Floats
    matched: Floats


class Workspace(NamedTuple):
    """One thread's scratch space. The bits and sums are 0 again after each pair."""

    in_a: Bits
    in_b: Bits
    #: The features of both sides that have an edge and no mate yet.
    unmatched: Bits
    #: The matched features of B that a search may still visit.
    unvisited: Bits
    #: The features of A that have an edge.
    roots: Ints
    queue: Ints
    mate: Ints
    predecessor: Ints
    #: For each feature of B, the number of its edges and their summed similarity.
    degree: Floats
    weight: Floats

    @staticmethod
    def allocate_arrays(n_features: int) -> Workspace:
        bits = np.zeros((4, n_features // 64 + 1), np.uint64)
        return Workspace(*bits, *np.empty((4, n_features), np.int64), *np.zeros((2, n_features)))


@kernel
def _get_bit_mask(bit_index: int) -> np.uint64:
    return _ONE << np.uint64(bit_index & 63)


@kernel
def _mask_trailing_zeros(bits: np.uint64) -> np.uint64:
    """Return ones in all positions below the lowest one."""
    return ~bits & (bits - _ONE)


@kernel
def reduce_graphs(
    indptr: Ints,
    bit_indices: Ints,
    first: Ints,
    second: Ints,
    start: int,
    stop: int,
    flags: int,
    bitsets: SimilarityBitsets,
    workspace: Workspace,
    totals: Totals,
) -> None:
    """Fill in the totals of the pairs from ``start`` to ``stop``."""
    in_a = workspace.in_a
    in_b = workspace.in_b
    unmatched = workspace.unmatched
    for pair in range(start, stop):
        a = range(indptr[first[pair]], indptr[first[pair] + 1])
        b = range(indptr[second[pair]], indptr[second[pair] + 1])
        for i in a:
            in_a[bit_indices[i] >> 6] |= _get_bit_mask(bit_indices[i])
        for j in b:
            in_b[bit_indices[j] >> 6] |= _get_bit_mask(bit_indices[j])

        shared = count_a = count_b = n_edges = 0
        mean_a = mean_b = to_a = to_b = 0.0
        for i in a:
            x = bit_indices[i]
            only_in_a = not in_b[x >> 6] & _get_bit_mask(x)
            shared += not only_in_a
            degree = 0
            weight = 0.0
            for block in range(bitsets.first_block[x], bitsets.first_block[x + 1]):
                word, bits = bitsets.word[block], bitsets.bits[block]
                similar_in_b = bits & in_b[word]
                if not similar_in_b:
                    continue
                only_in_b = similar_in_b & ~in_a[word]
                edges = only_in_b if only_in_a else _ZERO
                degree += count_bits(edges)
                count_b += count_bits(edges & ~unmatched[word])
                unmatched[word] |= edges
                if not flags & WEIGHTS:
                    continue
                first_value = bitsets.first_value[block]
                while edges:
                    below = _mask_trailing_zeros(edges)
                    edges &= edges - _ONE
                    y = np.uint64(64 * word + count_bits(below))  # unsigned indices are quicker
                    value = bitsets.values[np.uint64(first_value + count_bits(bits & below))]
                    weight += value
                    workspace.weight[y] += value
                    workspace.degree[y] += 1
                # Similarities between a side and the shared features, which are no edges of G.
                non_edges = similar_in_b & in_a[word] if only_in_a else only_in_b
                while non_edges:
                    value = bitsets.values[
                        first_value + count_bits(bits & _mask_trailing_zeros(non_edges))
                    ]
                    non_edges &= non_edges - _ONE
                    to_a += value * only_in_a
                    to_b += value * (not only_in_a)
            if degree:
                unmatched[x >> 6] |= _get_bit_mask(x)
                workspace.roots[count_a] = x
                count_a += 1
                n_edges += degree
                mean_a += weight / degree
                to_a, to_b = to_a + weight, to_b + weight

        if max(count_a, count_b) == n_edges:
            # One side has maximum degree 1, so G is a forest of stars, each of which matches once.
            totals.matched[pair] = min(count_a, count_b)
        elif flags & GREEDY:
            totals.matched[pair] = _match_greedily(bitsets, workspace, count_a)
        elif flags & MAXIMUM:
            totals.matched[pair] = _find_maximum_matching(bitsets, workspace, count_a)

        for i in a:
            word = bit_indices[i] >> 6
            in_a[word] = unmatched[word] = 0
        for j in b:
            y = bit_indices[j]
            in_b[y >> 6] = unmatched[y >> 6] = workspace.unvisited[y >> 6] = 0
            if n_edges and workspace.degree[y]:
                mean_b += workspace.weight[y] / workspace.degree[y]
                workspace.weight[y] = workspace.degree[y] = 0
        totals.shared[pair] = shared
        totals.count_a[pair] = count_a
        totals.count_b[pair] = count_b
        totals.mean_a[pair] = mean_a
        totals.mean_b[pair] = mean_b
        totals.to_a[pair] = to_a
        totals.to_b[pair] = to_b


@kernel
def _match_greedily(bitsets: SimilarityBitsets, workspace: Workspace, n_roots: int) -> int:
    """Match edges by descending similarity, then by (lower, higher) feature index.

    A locally dominant edge, which is the best at both its endpoints, is always matched. Following
    each feature's best edge leads to such an edge, so no sort is needed.
    """
    size = 0
    chain = workspace.queue
    unmatched = workspace.unmatched
    for root in workspace.roots[:n_roots]:
        chain[0] = root
        length = 1 if unmatched[root >> 6] & _get_bit_mask(root) else 0
        while length:
            x = chain[length - 1]
            other_side = workspace.in_b if length % 2 else workspace.in_a
            best = -1
            best_value = -1.0
            for block in range(bitsets.first_block[x], bitsets.first_block[x + 1]):
                word, bits = bitsets.word[block], bitsets.bits[block]
                edges = bits & unmatched[word] & other_side[word]
                first_value = bitsets.first_value[block]
                while edges:  # in ascending order, so the lower index wins a tie
                    below = _mask_trailing_zeros(edges)
                    edges &= edges - _ONE
                    value = bitsets.values[np.uint64(first_value + count_bits(bits & below))]
                    if value > best_value:
                        best = 64 * word + count_bits(below)
                        best_value = value
            if best < 0:
                length -= 1
            elif length > 1 and best == chain[length - 2]:
                unmatched[x >> 6] &= ~_get_bit_mask(x)
                unmatched[best >> 6] &= ~_get_bit_mask(best)
                size = size + 1
                length = length - 2
            else:
                chain[length] = best
                length = length + 1
    return size


@kernel
def _find_maximum_matching(bitsets: SimilarityBitsets, workspace: Workspace, n_roots: int) -> int:
    """Grow a matching by a breadth-first search for an augmenting path from each feature of A."""
    queue = workspace.queue
    mate = workspace.mate
    unmatched = workspace.unmatched
    unvisited = workspace.unvisited
    size = 0
    for root in workspace.roots[:n_roots]:
        queue[0] = root
        mate[root] = -1
        head = 0
        tail = 1
        end = -1
        while head < tail:
            x = queue[head]
            head = head + 1
            first = bitsets.first_block[x]
            last = bitsets.first_block[x + 1]
            for block in range(first, last):
                word = bitsets.word[block]
                path_ends = bitsets.bits[block] & unmatched[word] & workspace.in_b[word]
                if path_ends:
                    end = 64 * word + count_bits(_mask_trailing_zeros(path_ends))
                    workspace.predecessor[end] = x
                    break
            if end >= 0:
                break
            for block in range(first, last):
                word = bitsets.word[block]
                successors = bitsets.bits[block] & unvisited[word]
                unvisited[word] &= ~successors
                while successors:
                    y = 64 * word + count_bits(_mask_trailing_zeros(successors))
                    successors &= successors - _ONE
                    workspace.predecessor[y] = x
                    queue[tail] = mate[y]
                    tail += 1
        if end < 0:
            continue  # no later augmenting path can use the vertices of a failed search
        size += 1
        unmatched[end >> 6] &= ~_get_bit_mask(end)
        unvisited[end >> 6] |= _get_bit_mask(end)
        for i in range(1, tail):
            y = mate[queue[i]]
            unvisited[y >> 6] |= _get_bit_mask(y)
        while end >= 0:
            x = workspace.predecessor[end]
            previous_mate = mate[x]
            mate[x] = end
            mate[end] = x
            end = previous_mate
    return size
