"""The numba kernels of the dense searches.

A block of query points traverses a tree of bounding boxes down to the tiles of 64 rows that cannot
be pruned. If the rows are quantized, their codes filter each tile to a bitmask of candidates, which
are then refined in float64.

Kernels compare *sums* (reduced distances): a distance before its final square root or division.
Their arguments are described in ``layout.py``.
"""

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.compute import lean_kernel
from measurand_complexity.geometry._search.layout import (
    BLOCK_SIZE,
    MAX_CODE_SUM,
    Metric,
    Points,
    Tiles,
    Workspace,
    allocate_match_buffers,
)
from measurand_complexity.geometry._search.simd import (
    BATCH_SIZE,
    TILE_SIZE,
    find_lowest_bit,
    mask_less_equal,
    mask_not_equal,
    mask_products_less,
)
from measurand_complexity.geometry._search.simd_sums import compute_code_sums, compute_pair_sum
from measurand_complexity.geometry._search.traversal import (
    EMPTY_MASK,
    ONE,
    compute_box_lower_bound,
    find_next_tile,
    init_block,
    insert_neighbour,
    mask_other_groups,
    quantize_limit,
    refine_candidates,
)

# In higher dimensions, a tile's bounding box seldom prunes it for a single query point.
_MAX_POINT_PRUNING_WIDTH = 16


@lean_kernel
def find_nearest(
    points: Points,
    tiles: Tiles,
    metric: Metric,
    point_tags: tuple[Ints, Ints],
    row_tags: tuple[Ints, Ints],
    window: float,
    budget: float,
    result: tuple[Floats, Ints, Floats],
    workspace: Workspace,
) -> int:
    """Find each point's k nearest rows of another group and label. Tags are (labels, keys).

    The lists in ``result`` must be initialized with the largest sum of interest. No further block
    is started once the number of point-tile visits exceeds ``budget``. Return the number of points
    completed.
    """
    labels, keys = point_tags
    row_labels, row_keys = row_tags
    sums, positions, spreads = result
    values = points.values
    indices = points.indices
    boxes = tiles.boxes
    last = sums.shape[1] - 1
    block_boxes, codes, nodes, lower_bounds, exact_sums, code_sums, code_limits = workspace
    for start in range(0, len(indices), BLOCK_SIZE):
        if budget < 0:
            return start
        stop = min(start + BLOCK_SIZE, len(indices))
        depth = 1
        max_limit = np.inf
        init_block(points, start, stop, workspace)
        for i in range(start, stop):
            code_limits[i - start] = quantize_limit(
                sums[i, last] * (1 + window), metric.max_error, metric
            )
        while True:
            tile, depth = find_next_tile(
                boxes, block_boxes, metric, nodes, lower_bounds, depth, max_limit
            )
            if tile < 0:
                break
            max_limit = 0.0
            leaf = len(boxes) // 2 + tile
            budget -= stop - start
            for offset in range(stop - start):
                i = start + offset
                batch_row = offset % BATCH_SIZE
                mask = tiles.is_valid[tile]
                limit = sums[i, last] * (1 + window)
                if metric.step > 0:
                    if batch_row == 0:
                        compute_code_sums(codes, offset, tiles.codes, tile, metric, code_sums)
                    mask &= mask_less_equal(code_sums, batch_row, code_limits[offset])
                elif (
                    values.shape[1] <= _MAX_POINT_PRUNING_WIDTH
                    and compute_box_lower_bound(boxes, leaf, block_boxes, offset, metric) > limit
                ):
                    mask = EMPTY_MASK
                if mask:
                    mask &= mask_not_equal(row_labels, tile, labels[i]) & mask_other_groups(
                        tiles.groups, tiles.group_ranges, tile, points.groups[indices[i]]
                    )
                if mask:
                    if (limit == 0 or metric.exact_unit) and positions[i, last] >= 0:
                        # A row known to be no nearer than the k-th must have a lower rank.
                        last_rank = keys[i] * row_keys[positions[i, last]]
                        nearer = EMPTY_MASK
                        if limit:
                            nearer = mask_less_equal(
                                code_sums, batch_row, int(sums[i, last] / metric.exact_unit) - 1
                            )
                        mask &= nearer | mask_products_less(row_keys, tile, keys[i], last_rank)
                    budget -= 2 * (metric.step > 0)  # the filter pruned nothing here
                    mask = refine_candidates(
                        values,
                        indices[i],
                        tiles,
                        tile,
                        mask,
                        limit,
                        metric,
                        code_sums,
                        batch_row,
                        exact_sums,
                    )
                while mask:
                    j = find_lowest_bit(mask)
                    mask &= mask - ONE
                    position = tile * TILE_SIZE + j
                    insert_neighbour(
                        sums,
                        positions,
                        spreads,
                        i,
                        exact_sums[0, j],
                        position,
                        keys[i],
                        row_keys,
                        window,
                    )
                    limit = sums[i, last] * (1 + window)
                    if mask:
                        mask &= mask_less_equal(exact_sums, 0, limit)
                    if not mask and metric.step > 0:
                        code_limits[offset] = quantize_limit(limit, metric.max_error, metric)
                max_limit = max(max_limit, limit)
    return len(indices)


@lean_kernel
def find_within_radius(
    points: Points,
    tiles: Tiles,
    metric: Metric,
    limits: Floats,
    grow_limits: bool,
    result: tuple[Ints, Ints, Ints],
    workspace: Workspace,
) -> tuple[int, int]:
    """Radius query: write (point, tile, bitmask) entries for the rows with a sum <= the limit.

    Stop before ``result`` can overflow, and return the numbers of completed points and of entries.
    With ``grow_limits``, write no entries, but raise each limit to the sum of the farthest row.
    """
    values, _, is_unclipped, indices = points[:4]
    block_boxes, codes, nodes, lower_bounds, exact_sums, code_sums, code_limits = workspace
    match_points, match_tiles, match_masks = result
    match_count = 0
    for start in range(0, len(indices), BLOCK_SIZE):
        stop = min(start + BLOCK_SIZE, len(indices))
        depth = 1
        max_limit = -1.0
        max_new_matches = (stop - start) * len(tiles.is_valid)
        if not grow_limits and match_count + max_new_matches > len(match_masks):
            return start, match_count
        init_block(points, start, stop, workspace)
        for offset in range(stop - start):
            limit = limits[start + offset]
            max_limit = np.inf if grow_limits else max(max_limit, limit)
            code_limits[offset] = (
                MAX_CODE_SUM
                if grow_limits
                else quantize_limit(abs(limit), metric.max_error, metric)
            )
            code_limits[BLOCK_SIZE + offset] = (
                quantize_limit(max(limit, 0.0), -metric.max_error, metric) - 1
            )
        while True:
            tile, depth = find_next_tile(
                tiles.boxes, block_boxes, metric, nodes, lower_bounds, depth, max_limit
            )
            if tile < 0:
                break
            if not tiles.is_valid[tile]:
                continue
            for offset in range(stop - start):
                i = start + offset
                batch_row = offset % BATCH_SIZE
                uncertain = tiles.is_valid[tile]
                inside = EMPTY_MASK
                if metric.step > 0:
                    if batch_row == 0:
                        compute_code_sums(codes, offset, tiles.codes, tile, metric, code_sums)
                    if is_unclipped[indices[i]]:
                        inside = mask_less_equal(
                            code_sums, batch_row, code_limits[BLOCK_SIZE + offset]
                        )
                        inside &= tiles.is_unclipped[tile]
                    uncertain &= (
                        mask_less_equal(code_sums, batch_row, code_limits[offset]) & ~inside
                    )
                if inside | uncertain:
                    eligible = mask_other_groups(
                        tiles.groups, tiles.group_ranges, tile, points.groups[indices[i]]
                    )
                    inside &= eligible
                    uncertain &= eligible
                if uncertain:
                    inside |= refine_candidates(
                        values,
                        indices[i],
                        tiles,
                        tile,
                        uncertain,
                        limits[i],
                        metric,
                        code_sums,
                        batch_row,
                        exact_sums,
                    )
                if grow_limits:
                    outside = uncertain & ~inside
                    while outside:
                        limits[i] = max(limits[i], exact_sums[0, find_lowest_bit(outside)])
                        outside &= outside - ONE
                        code_limits[BLOCK_SIZE + offset] = (
                            quantize_limit(limits[i], -metric.max_error, metric) - 1
                        )
                elif inside:
                    match_points[match_count] = i
                    match_tiles[match_count] = tile
                    match_masks[match_count] = inside
                    match_count += 1
    return len(indices), match_count


def find_farthest(points: Points, tiles: Tiles, metric: Metric, sums: Floats) -> None:
    """Raise each point's sum to that of its farthest row, where that is larger."""
    find_within_radius(
        points, tiles, metric, sums, True, allocate_match_buffers(0), Workspace.from_points(points)
    )


@lean_kernel
def accumulate_bit_counts(tiles: Ints, masks: Ints, weights: Ints, counts: Ints) -> None:
    """Add up the weighted bits of the output of `find_within_radius`, by tile and offset."""
    for i in range(len(masks)):
        tile = tiles[i]
        mask = masks[i]
        weight = weights[i]
        for j in range(TILE_SIZE):
            counts[tile, j] += weight if mask >> np.uint64(j) & ONE else 0


@lean_kernel
def list_by_rank(
    matches: tuple[Ints, Ints, Ints],
    point_tags: tuple[Ints, Ints],
    row_tags: tuple[Ints, Ints],
    result: tuple[Floats, Ints, Floats],
) -> None:
    """Of the matches of `find_within_radius`, keep the lowest-ranked of another label."""
    points, tiles, masks = matches
    labels, keys = point_tags
    row_labels, row_keys = row_tags
    sums, positions, spreads = result
    for entry in range(len(masks)):
        i = points[entry]
        mask = masks[entry]
        while mask:
            position = tiles[entry] * TILE_SIZE + find_lowest_bit(mask)
            mask &= mask - ONE
            if row_labels[position] != labels[i]:
                insert_neighbour(sums, positions, spreads, i, 0.0, position, keys[i], row_keys, 0.0)


@lean_kernel
def compute_pair_sums(
    points: Floats, first: Ints, rows: Floats, second: Ints, metric: Metric, sums: Floats
) -> None:
    for i in range(len(sums)):
        sums[i] = compute_pair_sum(points, first[i], rows, second[i], metric)
