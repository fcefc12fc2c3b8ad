"""A dense index that searches only a subset of each large block of duplicate rows."""

from typing import Self

import numpy as np
from attrs import evolve, frozen

from measurand.arrays import Bools, Floats, Ints
from measurand_complexity.geometry._search import duplicates
from measurand_complexity.geometry._search.dense_index import DenseIndex
from measurand_complexity.geometry._search.knn_search import (
    NeighbourLists,
)
from measurand_complexity.geometry._search.layout import (
    Points,
)
from measurand_complexity.geometry._search.space import Space


@frozen(eq=False, repr=False)
class DeduplicatingIndex(DenseIndex):
    #: For each row of the dataset, its duplicate block or -1. None if there is no block.
    _duplicate_blocks: Ints | None = None

    @classmethod
    def from_space(
        cls, space: Space, groups: Ints | None = None, is_quantized: bool | None = None
    ) -> Self:
        index = super().from_space(space, groups, is_quantized)
        return evolve(index, duplicate_blocks=duplicates.find_duplicate_blocks(space.points))

    def select_representatives(self, rows: Ints, keys: Ints, labels: Ints) -> Ints:
        if self._duplicate_blocks is None or not len(rows):
            return rows
        blocks = self._get_query_blocks(rows)
        return rows[duplicates.mark_representatives(blocks, keys[rows], labels[rows])]

    def query_all_neighbours(self, k: int, keys: Ints) -> NeighbourLists:
        if self._duplicate_blocks is None:
            return super().query_all_neighbours(k, keys)
        result = NeighbourLists.empty(len(self.rows), k)
        index = self._select_candidates(k, keys, None)
        limits = index._search_symmetric(keys, result)
        limits[self._assign_duplicate_neighbours(keys, result)] = np.nan
        index._fill_pending(self.rows, keys, result, limits)
        return result

    def _select_candidates(self, k: int, keys: Ints | None, labels: Ints | None) -> Self:
        """Return an index without the duplicate rows that a k-nearest query does not need."""
        if self._duplicate_blocks is None:
            return self
        rows = self.rows
        keys = rows if keys is None else keys[rows]
        labels = np.zeros_like(rows) if labels is None else labels[rows]
        groups = None if self.groups is None else self.groups[rows]
        blocks = self._duplicate_blocks[rows]
        is_kept = duplicates.mark_required_rows(blocks, keys, labels, groups, k)
        return self if is_kept.all() else self.build_subindex(rows[is_kept])

    def _assign_duplicate_neighbours(self, keys: Ints, result: NeighbourLists) -> Ints:
        """Assign neighbours within each block of duplicate rows. Return the rows that have k."""
        assert self._duplicate_blocks is not None
        k = result.rows.shape[1]
        rows, partitions = duplicates.partition_blocks(self._duplicate_blocks, keys, k)
        if not len(rows):
            return rows
        groups = None if self.groups is None else self.groups[rows]
        space = Space(partitions[:, None].astype(float), 1, False)
        index = DenseIndex.from_space(space, groups, is_quantized=False)
        points = index.prepare_rows(index.rows)
        nearest = NeighbourLists.empty(len(rows), k)
        index._fill_nearest(points, keys[rows], None, nearest, points.indices, np.zeros(len(rows)))
        is_resolved = nearest.rows[:, -1] >= 0
        resolved = rows[is_resolved]
        result.rows[resolved] = rows[nearest.rows[is_resolved]]
        result.distances[resolved] = 0.0
        return resolved

    def _get_query_blocks(self, rows: Ints) -> Ints:
        """Return for each of ``rows`` an ID of its duplicate block and group, or -1."""
        assert self._duplicate_blocks is not None
        groups = None if self.groups is None else self.groups[rows]
        return duplicates.split_by_group(self._duplicate_blocks[rows], groups)

    def _deduplicate_queries(
        self, points: Points, radii: Floats
    ) -> tuple[Points, Floats, Ints, Bools]:
        """Keep one query per duplicate block, group and radius.

        Without groups the rows of a block share a query, which therefore excludes none of them.
        Return the points, the radii, the inverse, and which of ``points`` then match themselves.
        """
        if self._duplicate_blocks is None or points.values is not self._all_points.values:
            return super()._deduplicate_queries(points, radii)
        matches_itself = np.zeros(len(radii), bool)
        blocks = self._get_query_blocks(points.indices)
        representatives, inverse = duplicates.deduplicate_queries(blocks, radii)
        if self.groups is None:
            points = points.clear_groups(self._duplicate_blocks >= 0)
            is_indexed = np.isin(points.indices, self.rows, kind="table")
            matches_itself = (blocks >= 0) & (radii > 0) & is_indexed
        return points.take(representatives), radii[representatives], inverse, matches_itself
