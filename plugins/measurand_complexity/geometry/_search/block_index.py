"""The queries of `Index` by exhaustive search, from blocks of sums that a subclass computes."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from attrs import evolve

from measurand.arrays import Bools, Floats, Ints
from measurand.compute import in_threads
from measurand_complexity.array_tools import to_readonly
from measurand_complexity.geometry._search import sparse_kernels
from measurand_complexity.geometry._search.index import Index, RadiusMatches
from measurand_complexity.geometry._search.knn_search import NeighbourLists
from measurand_complexity.geometry._search.layout import NO_GROUP, Points, Tiles
from measurand_complexity.geometry._search.simd import TILE_SIZE
from measurand_complexity.geometry._search.space import Space
from measurand_complexity.geometry._search.tie_groups import (
    allocate_lists,
    get_query_labels_and_keys,
    get_row_labels_and_keys,
    mark_ambiguous,
)
from measurand_complexity.ties import TIE_TOLERANCE

#: Writes the sums from a slice of the query points to all indexed rows.
type BlockFiller = Callable[[slice, Floats], None]

# The number of query points per block, and the bounds on the number of sums that a block holds.
_BLOCK_SIZE = 32
_MIN_BLOCK_SUMS = 2**16
_MAX_BLOCK_SUMS = 2**19


class BlockIndex(Index):
    """An index that prunes nothing. Its tiles hold no coordinates, and only map rows to bits."""

    @classmethod
    def from_space(cls, space: Space, groups: Ints | None = None) -> Self:
        points = wrap_points(space.points).assign_groups(groups)
        return cls(space, points.indices, groups, points, _build_position_tiles(points))

    def build_subindex(self, rows: Ints) -> Self:
        points = self.prepare_rows(rows)
        return evolve(self, rows=points.indices, tiles=_build_position_tiles(points))

    def prepare_points(self, values: Floats) -> Points:
        return wrap_points(values)

    def _search_nearest(
        self,
        points: Points,
        keys: Ints | None,
        labels: Ints | None,
        result: NeighbourLists,
        slots: Ints,
        limits: Floats | None,
        window: float,
    ) -> Bools:
        point_labels, point_keys = get_query_labels_and_keys(points.indices, keys, labels)
        row_tags = get_row_labels_and_keys(self.rows, keys, labels)
        nearest_sums, positions, spreads = allocate_lists(len(slots), result.rows.shape[1])

        def search_chunk(part: slice, sums: Floats) -> None:
            point_tags = point_labels[part], point_keys[part]
            lists = nearest_sums[part], positions[part], spreads[part]
            sparse_kernels.list_nearest(sums, point_tags, row_tags, window, lists)

        self._map_sums(points, search_chunk, "Finding neighbours")
        result.rows[slots] = np.where(positions < 0, -1, self.rows[positions])
        result.distances[slots] = self.space.to_distances(nearest_sums)
        return mark_ambiguous(spreads, window)

    def query_radius[T](
        self, points: Points, radii: Floats, callback: Callable[[RadiusMatches], T]
    ) -> list[T]:
        limits = np.where(radii >= 0, self.space.to_sums(radii), -1.0)

        def search_chunk(part: slice, sums: Floats) -> T:
            is_inside = np.zeros((len(sums), -(-len(self.rows) // TILE_SIZE) * TILE_SIZE), bool)
            np.less_equal(sums, limits[part, None], out=is_inside[:, : len(self.rows)])
            words = np.packbits(is_inside, axis=1, bitorder="little").view(np.uint64)
            point_indices, tiles = np.divmod(np.flatnonzero(words), words.shape[1])
            return callback(RadiusMatches(part, point_indices, tiles, words[point_indices, tiles]))

        return self._map_sums(points, search_chunk, "Querying radii")

    def query_farthest(self, points: Points, min_distance: float = 0.0) -> Floats:
        parts = self._map_sums(
            points,
            lambda _, sums: np.fmax.reduce(sums, axis=1, initial=0.0),
            "Finding farthest rows",
        )
        distances = self.space.to_distances(np.concatenate([np.empty(0), *parts]))
        return np.where(distances > min_distance * (1 - TIE_TOLERANCE), distances, 0.0)

    def _prepare_blocks(self, points: Points) -> tuple[BlockFiller, float]:
        """Return the function that computes a block, and its nanoseconds per query point."""
        raise NotImplementedError

    def _map_sums[T](
        self, points: Points, callback: Callable[[slice, Floats], T], label: str
    ) -> list[T]:
        """Call ``callback`` with the sums from each block of query points to all rows.

        The sums to the rows of a point's own group are NaN, which is within no limit.
        """
        n_rows = len(self.rows)
        fill_block, point_ns = self._prepare_blocks(points)
        step = max(1, min(max(_BLOCK_SIZE * n_rows, _MIN_BLOCK_SUMS), _MAX_BLOCK_SUMS) // n_rows)
        row_groups = self._all_points.groups[self.rows]
        by_group = row_groups.argsort()
        group_starts, group_stops = (
            row_groups[by_group].searchsorted(points.groups[points.indices], side)
            for side in ("left", "right")
        )

        def search_chunk(start: int, stop: int) -> list[T]:
            buffer = np.empty((min(step, stop - start), n_rows))
            results = []
            for first in range(start, stop, step):
                part = slice(first, min(first + step, stop))
                sums = buffer[: part.stop - part.start]
                fill_block(part, sums)
                point_indices, entries = _expand_ranges(group_starts[part], group_stops[part])
                sums[point_indices, by_group[entries]] = np.nan
                results.append(callback(part, sums))
            return results

        chunks = in_threads(search_chunk, len(points.indices), item_ns=point_ns, label=label)
        return [result for chunk in chunks for result in chunk]


def _expand_ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Return all pairs (i, j) with ``starts[i] <= j < stops[i]``."""
    lengths = stops - starts
    indices = np.arange(len(starts)).repeat(lengths)
    return indices, np.arange(len(indices)) + (stops - lengths.cumsum())[indices]


def wrap_points(values: Any) -> Points:
    n_points = values.shape[0]
    empty_codes = np.empty((n_points, 0), np.int32), np.zeros(n_points, bool)
    groups = to_readonly(np.full(n_points, NO_GROUP))
    return Points(values, *empty_codes, to_readonly(np.arange(n_points)), False, groups)


def _build_position_tiles(points: Points) -> Tiles:
    return Tiles.from_points(points._replace(values=np.zeros((points.values.shape[0], 1))))
