"""An index that stores the sums of all pairs, for a table too small for pruning.

It needs none of the traversal kernels, which take seconds to compile.
"""

from typing import Self

import numpy as np
from attrs import field, frozen

from measurand.arrays import Floats, Ints
from measurand.compute import in_threads, lean_kernel
from measurand_complexity.array_tools import to_readonly
from measurand_complexity.geometry._search.block_index import BlockFiller, BlockIndex, wrap_points
from measurand_complexity.geometry._search.layout import Metric, Points, Tiles
from measurand_complexity.geometry._search.simd import TILE_SIZE
from measurand_complexity.geometry._search.simd_sums import add_tile_terms
from measurand_complexity.geometry._search.space import Space

_STORED_PAIR_NS = 3
# So many coordinates of a tile stay in the CPU cache while a batch of points is compared to them.
# It must be a multiple of 4, for `add_tile_terms`.
_BLOCK_WIDTH = 64
_POINT_BATCH_SIZE = 16


@frozen(eq=False, repr=False)
class MatrixIndex(BlockIndex):
    #: `Tiles.values` of all rows of the dataset, and the sums between those rows.
    _tile_values: Floats = field(kw_only=True)
    _sums: Floats = field(kw_only=True)

    @classmethod
    def from_space(cls, space: Space, groups: Ints | None = None) -> Self:
        points = wrap_points(space.points).assign_groups(groups)
        tiles = Tiles.from_points(points)
        sums = _compute_sums(space, space.points, tiles.values)
        return cls(
            space, points.indices, groups, points, tiles, tile_values=tiles.values, sums=sums
        )

    def _prepare_blocks(self, points: Points) -> tuple[BlockFiller, float]:
        are_rows = points.values is self.space.points

        def fill_block(part: slice, sums: Floats) -> None:
            indices = points.indices[part]
            if are_rows:
                all_sums = self._sums.take(indices, axis=0)
            else:
                all_sums = _compute_sums(self.space, points.values[indices], self._tile_values)
            all_sums.take(self.rows, axis=1, out=sums, mode="clip")

        point_ns = _STORED_PAIR_NS * len(self.rows)
        return fill_block, point_ns + (0 if are_rows else _estimate_point_ns(self._tile_values))


def _compute_sums(space: Space, points: Floats, tile_values: Floats) -> Floats:
    """Return the sums from each of ``points`` to each position of the tiles."""
    points = to_readonly(points)
    metric = Metric(space.n_numeric, space.is_euclidean)
    sums = np.zeros((len(points), len(tile_values), TILE_SIZE))

    def fill_chunk(start: int, stop: int) -> None:
        _fill_sums(points[start:stop], tile_values, metric, sums[start:stop])

    point_ns = _estimate_point_ns(tile_values)
    in_threads(
        fill_chunk,
        len(points),
        item_ns=point_ns,
        label="Computing distances",
        multiple=_POINT_BATCH_SIZE,
    )
    return sums.reshape(len(points), -1)


def _estimate_point_ns(tile_values: Floats) -> float:
    return tile_values.size / 8


@lean_kernel
def _fill_sums(points: Floats, tile_values: Floats, metric: Metric, sums: Floats) -> None:
    for tile in range(len(tile_values)):
        for start in range(0, points.shape[1], _BLOCK_WIDTH):
            stop = start + _BLOCK_WIDTH
            for i in range(len(points)):
                add_tile_terms(points, i, tile_values, tile, metric, sums[i, tile], start, stop)
