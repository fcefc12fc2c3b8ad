"""Spearman's correlation of each feature with the target, on any subset of the rows.

Each column is sorted once, to number its distinct values as *levels*. The ranks within any subset
then follow from counting the levels, in linear time. Sparse categories need only the
count and the sum of the target's ranks in each of their levels.
"""

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand.compute import in_threads, kernel
from measurand_complexity.array_tools import split_for_cache, to_readonly
from measurand_complexity.numerics.sparse_design import find_sparse_categories, get_dense_features

# A correlation that is exactly the threshold, such as 0.9 on five rows, must not exceed it.
CORRELATION_TOLERANCE = 1e-12
# Covers the rounding error of a bound on the squared correlation.
_BOUND_TOLERANCE = 1e-6


@ms.intermediate
def encode_levels(data: ms.RegressionData) -> tuple[Ints, Ints]:
    """Return the levels of the dense features, as features x rows, and those of the target."""
    return _encode_feature_levels(data), _encode_columns(data.y[None])[0]


@ms.shared_with_draws
def _encode_feature_levels(data: ms.RegressionData) -> Ints:
    return _encode_columns(get_dense_features(data))


@ms.intermediate
def compute_correlations(data: ms.RegressionData) -> Floats:
    """Return each feature's |ρ| with the target."""
    return correlate_subset(data, np.arange(data.n_rows), np.arange(len(data.feature_names)))


def correlate_subset(data: ms.RegressionData, rows: Ints, features: Ints) -> Floats:
    """Return |ρ| of some features with the target, on some rows."""
    x_levels, y_levels = encode_levels(data)
    y_levels = y_levels[rows]
    y_ranks = np.empty(data.n_rows)
    y_squares = _compute_centred_ranks(np.bincount(y_levels).astype(np.int32), len(rows), y_ranks)
    y_ranks = y_ranks[y_levels]
    if not (categories := find_sparse_categories(data)):
        return _correlate_features(x_levels, features, rows, y_ranks, y_squares)
    level_count = len(categories.features)
    counts = np.zeros(level_count)
    rank_sums = np.zeros(level_count)
    for row_levels in categories.levels.take(rows, axis=0).T.astype(np.intp, order="C"):
        counts += np.bincount(row_levels, minlength=level_count)
        rank_sums += np.bincount(row_levels, y_ranks, level_count)
    # The ranks of a one-hot feature take two values, half the number of rows apart.
    half = len(rows) / 2
    squares = half / 2 * counts * (len(rows) - counts) * y_squares
    by_level = np.minimum(abs(half * rank_sums) / np.sqrt(np.where(squares, squares, np.inf)), 1)
    is_dense = categories.is_dense[features]
    indices = categories.indices[features]
    abs_correlations = np.empty(len(features))
    abs_correlations[~is_dense] = by_level[indices[~is_dense]]
    abs_correlations[is_dense] = _correlate_features(
        x_levels, indices[is_dense], rows, y_ranks, y_squares
    )
    return abs_correlations


def _correlate_features(
    x_levels: Ints, features: Ints, rows: Ints, y_ranks: Floats, y_squares: float
) -> Floats:
    n_rows = x_levels.shape[1]
    abs_correlations = np.empty(len(features))

    def correlate_chunk(start: int, stop: int) -> None:
        workspace = np.empty(n_rows, np.int32), np.empty(n_rows)
        chunk = slice(start, stop)
        _fill_correlations(
            x_levels, features[chunk], rows, y_ranks, y_squares, workspace, abs_correlations[chunk]
        )

    in_threads(correlate_chunk, len(features), item_ns=n_rows + len(rows), label="Correlating")
    return abs_correlations


def _encode_columns(columns: Floats) -> Ints:
    n = columns.shape[1]
    codes = np.empty(columns.shape, np.int32)

    def encode_chunk(start: int, stop: int) -> None:
        for chunk in split_for_cache(start, stop, n):
            block = to_readonly(columns[chunk])
            _assign_levels(block, block.argsort(axis=1), codes[chunk])

    in_threads(encode_chunk, len(columns), item_ns=12 * n, label="Ranking")
    return codes


@kernel
def _assign_levels(columns: Floats, orders: Ints, codes: Ints) -> None:
    for j in range(len(columns)):
        level = 0
        previous = columns[j, orders[j, 0]]
        for row in orders[j]:
            level += columns[j, row] != previous
            codes[j, row] = level
            previous = columns[j, row]


@kernel
def _compute_centred_ranks(counts: Ints, n_rows: int, ranks: Floats) -> float:
    """Fill ``ranks`` with each level's centred average rank. Return the rows' sum of squares."""
    n_below = 0
    tie_correction = 0.0
    for level in range(len(counts)):
        count = counts[level]
        ranks[level] = 0.5 * (2 * n_below + count - n_rows)
        n_below += count
        if count > 1:
            if count == n_rows:
                return 0.0
            tie_correction += float(count) ** 3 - count
    return (float(n_rows) ** 3 - n_rows - tie_correction) / 12


@kernel
def _compute_abs_correlation(product: float, x_squares: float, y_squares: float) -> float:
    return min(abs(product) / np.sqrt(x_squares * y_squares), 1.0) if x_squares * y_squares else 0.0


@kernel
def _fill_correlations(
    x_levels: Ints,
    features: Ints,
    rows: Ints,
    y_ranks: Floats,
    y_squares: float,
    workspace: tuple[Ints, Floats],
    abs_correlations: Floats,
) -> None:
    counts, ranks = workspace
    for index in range(len(features)):
        row_levels = x_levels[features[index]]
        product = 0.0
        counts.fill(0)
        for row in rows:
            counts[np.uint32(row_levels[np.uint64(row)])] += 1
        x_squares = _compute_centred_ranks(counts, len(rows), ranks)
        for i in range(len(rows)):
            product += ranks[np.uint32(row_levels[np.uint64(rows[i])])] * y_ranks[i]
        abs_correlations[index] = _compute_abs_correlation(product, x_squares, y_squares)


def bound_min_removals(data: ms.RegressionData, threshold: float) -> Ints:
    """Return for each feature a lower bound on the rows to remove for |ρ| to exceed ``threshold``.

    A level with k of m rows has ρ² ≤ m·k(m − k) / 4S, where S is the sum of squares of the target's
    centred ranks. S is least on the m rows with the most ties. A dense feature's bound is 0.
    """
    bounds = np.zeros(len(data.feature_names), np.int64)
    if not (categories := find_sparse_categories(data)):
        return bounds
    tie_sizes = np.sort(np.bincount(encode_levels(data)[1]))[::-1]
    m = np.arange(1.0, data.n_rows + 1)
    n_tied = m - (tie_sizes.cumsum() - tie_sizes).repeat(tie_sizes)
    min_squares = np.cumsum(m * (m - 1) - n_tied * (n_tied - 1)) / 4
    min_product = 4 * min_squares / m * threshold**2 * (1 - _BOUND_TOLERANCE)
    # The least k for which k(m − k) reaches that, on m or more rows.
    discriminant = m * m - 4 * min_product
    min_counts = np.where(
        discriminant < 0, np.inf, 2 * min_product / (m + abs(discriminant) ** 0.5)
    )
    min_counts = np.minimum.accumulate(min_counts[::-1])
    counts = np.bincount(categories.levels.ravel(), minlength=len(categories.features))
    bounds[categories.features] = np.searchsorted(-min_counts, -counts)
    return bounds


def count_min_removals(
    x_levels: Ints, y_levels: Ints, orders: Ints, threshold: float, limit: int, bisect: bool
) -> int:
    """Return the fewest rows to remove, in a feature's order, for |ρ| to exceed ``threshold``.

    ``x_levels`` and ``orders`` have a row for each feature. The result is at most ``limit``.
    """
    n = len(y_levels)
    workspace = np.empty((2, n), np.int32), np.empty((2, n), np.int32), np.empty((2, n))
    return _search_features(
        x_levels, y_levels, orders, threshold + CORRELATION_TOLERANCE, limit, bisect, workspace
    )


@kernel
def _search_features(
    x_levels: Ints,
    y_levels: Ints,
    orders: Ints,
    threshold: float,
    limit: int,
    bisect: bool,
    workspace: tuple[Ints, Ints, Floats],
) -> int:
    ordered_levels, counts, ranks = workspace
    for j in range(len(orders)):
        counts.fill(0)
        for i in range(len(y_levels)):
            row = np.uint64(orders[j, i])
            ordered_levels[0, i] = x_levels[j, row]
            ordered_levels[1, i] = y_levels[row]
            counts[0, np.uint32(x_levels[j, i])] += 1
            counts[1, np.uint32(y_levels[i])] += 1
        if bisect:
            limit = min(limit, _bisect_removals(ordered_levels, counts, ranks, threshold))
        else:
            limit = _scan_removals(ordered_levels, counts, ranks, threshold, limit)
    return limit


@kernel
def _compute_rank_sums(
    ordered_levels: Ints, counts: Ints, ranks: Floats, n_removed: int
) -> tuple[float, float, float]:
    """Return the sums of products and of squares of the centred ranks of the remaining rows."""
    n = ordered_levels.shape[1]
    product = 0.0
    x_squares = _compute_centred_ranks(counts[0], n - n_removed, ranks[0])
    y_squares = _compute_centred_ranks(counts[1], n - n_removed, ranks[1])
    for i in range(np.uint64(n_removed), np.uint64(n)):
        product += (
            ranks[0, np.uint32(ordered_levels[0, i])] * ranks[1, np.uint32(ordered_levels[1, i])]
        )
    return product, x_squares, y_squares


@kernel
def _scan_removals(
    ordered_levels: Ints, counts: Ints, ranks: Floats, threshold: float, limit: int
) -> int:
    """Remove rows one by one, and re-rank only when an upper bound on |ρ| reaches ``threshold``.

    Removing one of m rows, whose value t rows share, lowers that side's sum of squares by exactly
    (m(m − 1) − t(t − 1))/4. The sum of products is a sum over the pairs and triples of rows, in
    which those tied on either side add nothing and no other adds more than it does to a sum of
    squares. So it changes by at most the smaller of the two decreases.
    """
    n = ordered_levels.shape[1]
    product = np.inf
    x_squares = 1.0
    y_squares = 1.0
    for n_removed in range(limit):
        if product * product >= threshold * threshold * x_squares * y_squares:
            product, x_squares, y_squares = _compute_rank_sums(
                ordered_levels, counts, ranks, n_removed
            )
            if _compute_abs_correlation(product, x_squares, y_squares) > threshold:
                return n_removed
            if not x_squares * y_squares:
                break
        x, y = np.uint32(ordered_levels[0, n_removed]), np.uint32(ordered_levels[1, n_removed])
        m = float(n - n_removed)
        x_tied = float(counts[0, x])
        y_tied = float(counts[1, y])
        x_decrease = (m * (m - 1) - x_tied * (x_tied - 1)) / 4
        y_decrease = (m * (m - 1) - y_tied * (y_tied - 1)) / 4
        product = abs(product) + min(x_decrease, y_decrease)
        x_squares = x_squares - x_decrease
        y_squares = y_squares - y_decrease
        counts[0, x] -= 1
        counts[1, y] -= 1
    return limit


@kernel
def _bisect_removals(ordered_levels: Ints, counts: Ints, ranks: Floats, threshold: float) -> int:
    low = -1
    high = ordered_levels.shape[1]
    n_removed = low + 1
    while True:
        product, x_squares, y_squares = _compute_rank_sums(ordered_levels, counts, ranks, n_removed)
        if _compute_abs_correlation(product, x_squares, y_squares) > threshold:
            high = n_removed
        else:
            low = n_removed
        if high - low == 1:
            return high
        middle = (low + high) // 2
        for i in range(min(n_removed, middle), max(n_removed, middle)):
            for axis in range(2):
                counts[axis, ordered_levels[axis, i]] += 1 if middle < n_removed else -1
        n_removed = middle
