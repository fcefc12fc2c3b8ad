"""All pairs of rows within a radius, from which the graph of any labelling follows."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from measurand.arrays import Ints
from measurand.compute import with_progress
from measurand_complexity.geometry._search import list_kernels
from measurand_complexity.geometry._search.adjacency import ListAdjacency
from measurand_complexity.geometry._search.index import Index

# The number of rows that are searched at once. Their codes stay in the CPU cache.
_CHUNK_SIZE = 2048


class ClosePairs(NamedTuple):
    rows: Ints
    #: The two positions in `rows` of each pair.
    earlier: Ints
    later: Ints

    @classmethod
    def from_index(cls, index: Index, radius: float) -> ClosePairs:
        """Find each pair once, by searching each chunk of rows from its own and all later rows."""
        parts = []
        starts = range(0, len(index.rows), _CHUNK_SIZE)
        for start in with_progress(starts, len(starts), "Finding close pairs"):
            rows = index.rows[start:]
            bits = index.build_subindex(rows[:_CHUNK_SIZE]).query_radius_bitsets(
                index.prepare_rows(rows), np.full(len(rows), radius)
            )
            pairs = np.empty((2, np.bitwise_count(bits).sum()), np.uint32)
            pair_count = list_kernels.list_pairs(bits, start, pairs)
            parts.append(pairs[:, :pair_count])
        return cls(index.rows, *np.concatenate(parts, axis=1))

    def split_by_class(self, y: Ints) -> Iterator[ListAdjacency]:
        """Yield for each label in ``y`` the subgraph of the pairs whose rows both have it."""
        labels = y[self.rows].astype(np.int64)
        order = labels.argsort(kind="stable")
        class_starts = np.append(0, np.bincount(labels).cumsum())
        degrees = np.zeros(len(labels), np.int64)
        list_kernels.count_class_neighbours(self.earlier, self.later, labels, degrees)
        starts = np.append(0, degrees[order].cumsum())
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        nodes = ranks - class_starts[labels]
        neighbours = np.empty(starts[-1], np.uint32)
        list_kernels.list_class_neighbours(
            self.earlier, self.later, labels, nodes, starts[ranks], neighbours
        )
        for first, last in pairwise(class_starts):
            yield ListAdjacency(
                self.rows[order[first:last]],
                starts[first : last + 1] - starts[first],
                neighbours[starts[first] : starts[last]],
            )
