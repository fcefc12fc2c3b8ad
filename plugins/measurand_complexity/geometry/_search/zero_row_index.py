"""The queries of `Index` in a `ZeroRowSpace`.

The zero rows share one axis there. That gives correct distances from any other point, so only
queries from a zero row need a correction.
"""

from collections.abc import Callable
from typing import Self

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.compute import in_threads
from measurand_complexity.geometry._search.deduplicating_index import DeduplicatingIndex
from measurand_complexity.geometry._search.index import RadiusMatches
from measurand_complexity.geometry._search.knn_search import NeighbourLists
from measurand_complexity.geometry._search.layout import Points
from measurand_complexity.geometry._search.space import ORTHOGONAL_DISTANCE, Space, is_zero_row
from measurand_complexity.ties import TIE_TOLERANCE


class ZeroRowIndex(DeduplicatingIndex):
    @classmethod
    def from_space(
        cls, space: Space, groups: Ints | None = None, is_quantized: bool | None = None
    ) -> Self:
        index = super().from_space(space, groups, is_quantized)
        if index._duplicate_blocks is not None:  # zero rows are not duplicates of each other
            index._duplicate_blocks[is_zero_row(space.points)] = -1
        return index

    def query_nearest(
        self, points: Points, k: int, keys: Ints | None = None, labels: Ints | None = None
    ) -> NeighbourLists:
        result = super().query_nearest(points, k, keys, labels)
        slots = np.flatnonzero(is_zero_row(points.values)[points.indices])
        self._list_by_rank(result, slots, points.indices[slots], keys, labels)
        return result

    def query_all_neighbours(self, k: int, keys: Ints) -> NeighbourLists:
        result = super().query_all_neighbours(k, keys)
        zero_rows = is_zero_row(self.space.points).nonzero()[0]
        self._list_by_rank(result, zero_rows, zero_rows, keys, None)
        return result

    def query_radius[T](
        self, points: Points, radii: Floats, callback: Callable[[RadiusMatches], T]
    ) -> list[T]:
        is_isolated = is_zero_row(points.values)[points.indices] & (radii < ORTHOGONAL_DISTANCE)
        return super().query_radius(points, np.where(is_isolated, -1.0, radii), callback)

    def query_farthest(self, points: Points, min_distance: float = 0.0) -> Floats:
        row_groups = self._all_points.groups[self.rows]
        has_other = (np.ptp(row_groups) > 0) | (points.groups[points.indices] != row_groups[0])
        zero_row_distances = ORTHOGONAL_DISTANCE * (
            has_other & (min_distance * (1 - TIE_TOLERANCE) < ORTHOGONAL_DISTANCE)
        )
        is_zero = is_zero_row(points.values)[points.indices]
        return np.where(is_zero, zero_row_distances, super().query_farthest(points, min_distance))

    def _list_by_rank(
        self,
        result: NeighbourLists,
        slots: Ints,
        zero_rows: Ints,
        keys: Ints | None,
        labels: Ints | None,
    ) -> None:
        """Write the neighbours of zero rows. All other rows tie, so their keys give the order."""
        k = result.rows.shape[1]
        row_keys = self.rows if keys is None else keys[self.rows]
        groups = self._all_points.groups
        row_groups = groups[self.rows]
        row_labels = None if labels is None else labels[self.rows]

        def fill_chunk(start: int, stop: int) -> None:
            for slot, row in zip(slots[start:stop], zero_rows[start:stop], strict=True):
                ranks = row_keys * (1 if keys is None else keys[row])
                is_candidate = row_groups != groups[row]
                if labels is not None:
                    is_candidate &= row_labels != labels[row]
                candidates = np.flatnonzero(is_candidate)
                if len(candidates) > k:
                    candidates = candidates[ranks[candidates].argpartition(k)[:k]]
                neighbours = self.rows[candidates[ranks[candidates].argsort()]]
                result.rows[slot, : len(neighbours)] = neighbours
                result.distances[slot, : len(neighbours)] = ORTHOGONAL_DISTANCE

        in_threads(
            fill_chunk,
            len(zero_rows),
            item_ns=10_000 + 8 * len(self.rows),
            label="Finding neighbours",
        )
