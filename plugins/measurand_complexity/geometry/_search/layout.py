"""The memory layout of rows for the search kernels.

Rows are stored in tiles of 64 with bounding boxes, which gives the pruning of a k-d tree in few
dimensions and a vectorized scan in many.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from measurand.arrays import Bools, Floats, Ints
from measurand.compute import in_threads
from measurand_complexity.array_tools import split_for_cache, to_readonly
from measurand_complexity.geometry._search.simd import BATCH_SIZE, STRIP_SIZE, TILE_SIZE

#: The number of query points that are compared with a tile while it is in the CPU cache.
BLOCK_SIZE = 64
#: A sentinel that exceeds every sum of quantized codes.
MAX_CODE_SUM = 2**31 - 1
#: The group of a query point that excludes no row.
NO_GROUP = -1
_CACHE_LINE_BYTES = 64
_SPLIT_SAMPLE_SIZE = 16


class Metric(NamedTuple):
    #: The numeric coordinates precede the categorical ones.
    n_numeric: int
    squared: bool
    #: The quantization step, or 0 without quantization.
    step: float = 0.0
    #: An upper bound on the quantization error of a distance, in steps.
    max_error: float = 0.0
    #: If quantization is exact, the factor from a code sum to a float64 sum. Otherwise 0.
    exact_unit: float = 0.0
    #: The number of leading words that hold the codes of categories, and half the code sum of one
    #: pair of different levels.
    n_category_words: int = 0
    half_mismatch: int = 0


class Points(NamedTuple):
    """Query points: the rows ``indices`` of ``values``."""

    values: Floats
    #: Points x words of quantized codes, in the layout of `compute_code_sums`.
    codes: Ints
    #: Whether a point was quantized without clipping, so that its codes give upper bounds on its
    #: distances as well as lower bounds.
    is_unclipped: Bools
    indices: Ints
    #: Whether all codes represent their values without rounding.
    is_exact: bool
    #: The group of each of ``values``. A query never matches a row of its point's group.
    groups: Ints

    def clear_groups(self, rows: Any = slice(None)) -> Points:
        """Return the same points, of which ``rows`` of ``values`` exclude no row."""
        groups = self.groups.copy()
        groups[rows] = NO_GROUP
        return self._replace(groups=to_readonly(groups))

    def assign_groups(self, groups: Ints | None) -> Points:
        """Return all points with ``groups``, or with a group each if that is None.

        A group is numbered by its first position, so that most tiles span a narrow range of groups.
        """
        positions = np.empty_like(self.indices)
        positions[self.indices] = np.arange(len(positions))
        if groups is not None:
            first_positions = np.full(groups.max() + 1, len(positions))
            np.minimum.at(first_positions, groups, positions)
            positions = first_positions[groups]
        return self._replace(groups=to_readonly(positions))

    def take(self, part: Any) -> Points:
        return self._replace(indices=to_readonly(self.indices[part]))


class Tiles(NamedTuple):
    """Rows in column-major tiles. A row's *position* is its offset in the sequence of tiles."""

    rows: Floats
    #: The row at each position. The last row is repeated to pad its tile.
    row_indices: Ints
    #: Tiles x coordinates x TILE_SIZE, and tiles x strips x words x STRIP_SIZE.
    values: Floats
    codes: Ints
    #: For each tile, the bitmasks of the positions that are not padding, and of the unclipped ones.
    is_valid: Ints
    is_unclipped: Ints
    #: The tree of bounding boxes, nodes x 2 x coordinates: the lower and upper corners. Node i has
    #: the children 2i and 2i + 1, and the second half of the nodes are the leaves, one per tile.
    boxes: Floats
    #: Tiles x TILE_SIZE groups, and the lowest and the highest group of each tile.
    groups: Ints
    group_ranges: Ints

    @classmethod
    def from_points(cls, points: Points) -> Tiles:
        rows, row_codes, is_unclipped, indices = points[:4]
        row_indices = np.append(indices, np.full(-len(indices) % TILE_SIZE, indices[-1]))
        tile_rows = row_indices.reshape(-1, TILE_SIZE)
        width = rows.shape[1]
        values = allocate_aligned((len(tile_rows), width, TILE_SIZE), np.float64)
        strip_rows = tile_rows.reshape(len(tile_rows), -1, STRIP_SIZE)
        codes = allocate_aligned((*strip_rows.shape[:2], row_codes.shape[1], STRIP_SIZE), np.int32)
        leaf_count = 1 << (len(tile_rows) - 1).bit_length()
        boxes = np.empty((2 * leaf_count, 2, width))
        boxes[leaf_count + len(tile_rows) :] = [[np.inf], [-np.inf]]

        def fill_chunk(start: int, stop: int) -> None:
            for part in split_for_cache(start, stop, width * TILE_SIZE):
                gathered = rows.take(tile_rows[part].T, axis=0)
                values[part] = gathered.transpose(1, 2, 0)
                codes[part] = row_codes.take(strip_rows[part], axis=0).swapaxes(2, 3)
                corners = boxes[leaf_count:][part]
                corners[:, 0] = gathered.min(axis=0)
                corners[:, 1] = gathered.max(axis=0)

        in_threads(fill_chunk, len(tile_rows), item_ns=width * TILE_SIZE, label="Building tiles")
        while leaf_count := leaf_count // 2:
            level = boxes[leaf_count : 2 * leaf_count]
            children = boxes[2 * leaf_count : 4 * leaf_count]
            np.minimum(children[::2, 0], children[1::2, 0], out=level[:, 0])
            np.maximum(children[::2, 1], children[1::2, 1], out=level[:, 1])
        is_valid = np.arange(len(row_indices)) < len(indices)
        words = (_pack_words(flags) for flags in (is_valid, is_valid & is_unclipped[row_indices]))
        groups = points.groups[tile_rows]
        group_ranges = np.column_stack([groups.min(axis=1), groups.max(axis=1)])
        fields = rows, row_indices, values, codes, *words, boxes, groups, group_ranges
        return cls(*map(to_readonly, fields))


class Workspace(NamedTuple):
    """One thread's scratch buffers for a block of query points."""

    #: A bounding box for each point, followed by that of the whole block.
    boxes: Floats
    codes: Ints
    #: The stack of unvisited nodes, and a lower bound on the sum to each.
    nodes: Ints
    lower_bounds: Floats
    sums: Floats
    code_sums: Ints
    code_limits: Ints

    @classmethod
    def from_points(cls, points: Points) -> Workspace:
        return cls(
            np.empty((min(BLOCK_SIZE, len(points.indices)) + 1, 2, points.values.shape[1])),
            np.empty((BLOCK_SIZE, points.codes.shape[1]), np.int32),
            np.empty(64, np.int64),
            np.empty(64),
            allocate_aligned((1, TILE_SIZE), np.float64),
            allocate_aligned((BATCH_SIZE, TILE_SIZE), np.int32),
            np.empty(2 * BLOCK_SIZE, np.int32),
        )


def allocate_match_buffers(capacity: int) -> tuple[Ints, Ints, Ints]:
    """Allocate the output arrays of `find_within_radius`: points, tiles and bitmasks."""
    return np.empty(capacity, np.int64), np.empty(capacity, np.int64), np.empty(capacity, np.uint64)


def compute_spatial_order(points: Floats) -> Ints:
    """Order points like the leaves of a k-d tree, so that the nodes of `Tiles` have tight boxes."""
    order = np.arange(len(points))
    size = TILE_SIZE << ((len(points) - 1) // TILE_SIZE).bit_length()
    while size > TILE_SIZE:

        def split_nodes(start: int, stop: int, size: int = size) -> None:
            for part in split_for_cache(start, stop, size + _SPLIT_SAMPLE_SIZE * points.shape[1]):
                rows = order[part.start * size : part.stop * size]
                full_node_rows = len(rows) - len(rows) % size
                if full_node_rows:
                    _sort_by_widest_axis(points, rows[:full_node_rows].reshape(-1, size))
                if len(rows) - full_node_rows > size // 2:
                    _sort_by_widest_axis(points, rows[None, full_node_rows:])

        in_threads(split_nodes, -(-len(order) // size), item_ns=8 * size, label="Ordering rows")
        size //= 2
    return order


def _sort_by_widest_axis(points: Floats, nodes: Ints) -> None:
    sample = points.take(nodes[:, :: nodes.shape[1] // _SPLIT_SAMPLE_SIZE].T, axis=0)
    widest_axis = sample.var(axis=0).argmax(axis=1)[:, None]
    values = points.ravel().take(nodes * points.shape[1] + widest_axis)
    values -= values[:, :1].copy()
    # With the row index in the low bits all values are distinct, so the order does not depend on
    # the CPU's sorting algorithm.
    row_bits = (1 << len(points).bit_length()) - 1
    bits = values.view(np.int64)
    bits &= ~row_bits
    bits |= nodes
    bits ^= (bits >> 63) & np.iinfo(np.int64).max & ~row_bits  # negative floats sort in reverse
    bits.sort(axis=1)
    np.bitwise_and(bits, row_bits, out=nodes)


def allocate_aligned(shape: tuple[int, ...], dtype: Any) -> Any:
    """Allocate an array aligned to a cache line, so that no SIMD vector spans two lines."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.empty(size + _CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, buffer, -buffer.ctypes.data % _CACHE_LINE_BYTES)


def _pack_words(flags: Bools) -> Ints:
    return np.packbits(flags, bitorder="little").view(np.uint64)
