"""Kernels of graphs as lists of edges or neighbours: triangles, products and union-find."""

import numpy as np

from measurand.arrays import Bools, Floats, Ints
from measurand.compute import lean_kernel
from measurand_complexity.geometry._search.simd import (
    TILE_SIZE,
    find_lowest_bit,
)
from measurand_complexity.geometry._search.traversal import EMPTY_MASK, ONE


@lean_kernel
def set_neighbour_bits(starts: Ints, neighbours: Ints, bits: Ints) -> None:
    """Set in each row of ``bits`` the bits of one CSR adjacency list."""
    for i in range(len(bits)):
        for edge in range(starts[i], starts[i + 1]):
            bits[i, neighbours[edge] // TILE_SIZE] |= ONE << np.uint64(neighbours[edge] % TILE_SIZE)


@lean_kernel
def list_pairs(bits: Ints, offset: int, pairs: Ints) -> int:
    """Write ``offset`` + (column, row) of each set bit below the diagonal. Return their number."""
    count = 0
    for i in range(len(bits)):
        for tile in range(bits.shape[1]):
            word = bits[i, tile]
            while word:
                j = tile * TILE_SIZE + find_lowest_bit(word)
                word &= word - ONE
                pairs[0, count] = offset + j
                pairs[1, count] = offset + i
                count += j < i
    return count


@lean_kernel
def count_class_neighbours(first: Ints, second: Ints, labels: Ints, degrees: Ints) -> None:
    """Count at both endpoints the pairs whose labels are equal."""
    for pair in range(len(first)):
        is_edge = labels[first[pair]] == labels[second[pair]]
        degrees[first[pair]] += is_edge
        degrees[second[pair]] += is_edge


@lean_kernel
def list_class_neighbours(
    first: Ints, second: Ints, labels: Ints, nodes: Ints, cursors: Ints, neighbours: Ints
) -> None:
    """For each pair of equal labels, write each endpoint's node at the cursor of the other."""
    for pair in range(len(first)):
        a, b = first[pair], second[pair]
        if labels[a] == labels[b]:
            neighbours[cursors[a]] = nodes[b]
            neighbours[cursors[b]] = nodes[a]
            cursors[a] += 1
            cursors[b] += 1


@lean_kernel
def list_neighbours(bits: Ints, neighbours: Ints) -> None:
    """Write the indices of the set bits to ``neighbours``, row by row."""
    count = 0
    for i in range(len(bits)):
        for tile in range(bits.shape[1]):
            word = bits[i, tile]
            while word:
                neighbours[count] = tile * TILE_SIZE + find_lowest_bit(word)
                word &= word - ONE
                count += 1


@lean_kernel
def orient_edges(starts: Ints, neighbours: Ints, ranks: Ints, ends: Ints, successors: Ints) -> None:
    """Keep each node's neighbours of higher rank. ``successors`` needs one extra entry."""
    count = 0
    for i in range(len(ranks)):
        for edge in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            successors[count] = neighbours[edge]
            count += ranks[neighbours[edge]] > ranks[i]
        ends[i + 1] = count


@lean_kernel
def count_list_triangles(
    ends: Ints,
    successors: Ints,
    start: int,
    stop: int,
    is_successor: Bools,
    common: Ints,
    counts: Ints,
) -> None:
    """Count at all three vertices the triangles whose lowest-ranked vertex is in [start, stop)."""
    for i in range(start, stop):
        node_successors = successors[ends[i] : ends[i + 1]]
        for j in node_successors:
            is_successor[j] = True
        for j in node_successors:
            common_count = EMPTY_MASK
            # Branchless, because the membership tests are unpredictable.
            for edge in range(np.uint64(ends[j]), np.uint64(ends[j + 1])):
                k = common[common_count] = successors[edge]
                common_count += np.uint64(is_successor[k])
            for slot in range(common_count):
                counts[common[slot]] += 1
            counts[i] += np.int64(common_count)
            counts[j] += np.int64(common_count)
        for j in node_successors:
            is_successor[j] = False


@lean_kernel
def multiply_lists(starts: Ints, neighbours: Ints, vector: Floats, product: Floats) -> None:
    """Sum ``vector`` over each node's neighbours, given as CSR adjacency lists."""
    for i in range(len(product)):
        total = 0.0
        for edge in range(np.uint64(starts[i]), np.uint64(starts[i + 1])):
            total += vector[neighbours[edge]]
        product[i] = total


@lean_kernel
def union_components(component: Ints, first: Ints, second: Ints, is_new: Bools) -> None:
    """Union-find: merge components along edges, and mark the edges that close no cycle.

    The root of a component is its lowest row.
    """
    for edge in range(len(first)):
        a, b = first[edge], second[edge]
        while a != component[a] or b != component[b]:
            component[a], component[b] = component[component[a]], component[component[b]]
            a, b = component[a], component[b]
        is_new[edge] = a != b
        component[a] = component[b] = a if a < b else b
    for row in range(len(component)):
        component[row] = component[component[row]]
