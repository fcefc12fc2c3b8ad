"""The minimum spanning tree of the rows, by Borůvka's algorithm.

In each round, every component takes its shortest outgoing edge. The k-nearest-neighbour lists
nearly always contain that edge, so the tree costs little beyond the search that other measures need
anyway.
"""

from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand_complexity.geometry._search import list_kernels
from measurand_complexity.geometry._search.index_factory import get_index
from measurand_complexity.geometry._search.knn_search import NeighbourLists
from measurand_complexity.geometry._search.limits import check_all_pairs_limits
from measurand_complexity.geometry.nearest_neighbours import find_nearest_rows, select_first_match
from measurand_complexity.ties import TIE_TOLERANCE


class Tree(NamedTuple):
    """The n − 1 edges, each from row ``first[i]`` to row ``second[i]``."""

    first: Ints
    second: Ints
    lengths: Floats


@ms.shared_with_draws
def spanning_tree(data: ms.Dataset) -> Tree:
    """Return the minimum spanning tree of the edges between groups. Row content breaks ties."""
    check_all_pairs_limits(data)
    neighbours = NeighbourLists(*map(np.copy, find_nearest_rows(data)))
    keys = data.row_keys
    index = get_index(data)
    k = neighbours.rows.shape[1]
    component = np.arange(data.n_rows)
    edges = []
    # A row needs no query once a duplicate in its component has been queried.
    is_skipped = np.zeros(data.n_rows, bool)
    while component.any():
        outgoing = select_first_match(neighbours, component[neighbours.rows] != component[:, None])
        shortest = _compute_component_minima(component, outgoing.distances) * (1 + TIE_TOLERANCE)
        # A row with no outgoing edge left in its list may have a shorter one than its component's
        # best.
        is_exhausted = (outgoing.rows < 0) & (neighbours.distances[:, -1] <= shortest) & ~is_skipped
        is_resolved = np.bincount(component, is_exhausted, len(component))[component] == 0
        if not is_resolved.any():
            # Queries are deferred until no component is resolved. The costliest component can then
            # be skipped.
            costs = np.bincount(component, is_exhausted)[component]
            costliest = np.flatnonzero(costs == costs.max())
            is_exhausted &= component != component[costliest[keys[costliest].argmin()]]
            query_rows = index.select_representatives(
                index.rows[is_exhausted[index.rows]], keys, component
            )
            is_skipped |= is_exhausted
            is_skipped[query_rows] = False
            result = index.query_nearest(index.prepare_rows(query_rows), k, keys, component)
            neighbours.rows[query_rows], neighbours.distances[query_rows] = result
            continue
        first = np.flatnonzero(is_resolved & (outgoing.distances <= shortest))
        ranks = keys[first] * keys[outgoing.rows[first]]
        is_selected = ranks == _compute_component_minima(component[first], ranks)
        # Ties are not transitive, so selected edges can form a cycle. The keys determine which edge
        # is dropped.
        first = first[is_selected][np.lexsort((keys[first[is_selected]], ranks[is_selected]))]
        second = outgoing.rows[first]
        is_new = np.empty(len(first), bool)
        list_kernels.union_components(component, first, second, is_new)
        edges.append((first[is_new], second[is_new], outgoing.distances[first[is_new]]))
    return Tree(*map(np.concatenate, zip(*edges, strict=True)))


def _compute_component_minima(components: Ints, values: np.ndarray) -> np.ndarray:
    """Return for each value the minimum of its component."""
    minima = np.full(components.max() + 1, values.max())
    np.minimum.at(minima, components, values)
    return minima[components]
