"""A linear support vector machine for each pair of classes: hinge loss, C = 1, a free intercept.

Features are standardised within the pair. The measures need only the rows' margins, so the weights
are not stored.

Few rows are solved by coordinate descent on their Gram matrix (``svm_dual.py``), and others by an
interior-point method (``svm_primal.py``). Both are tested against libsvm. Small pairs with equal
numbers of rows are fitted in batches.
"""

from collections.abc import Iterator
from itertools import batched
from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand.compute import lean_kernel, with_progress
from measurand_complexity.array_tools import to_readonly
from measurand_complexity.geometry import Blend
from measurand_complexity.numerics.class_statistics import (
    Moments,
    compute_class_moments,
    get_max_pair_size,
    is_nonconstant,
    list_class_pairs,
    map_class_pairs,
    split_by_class,
    split_dense_features,
)
from measurand_complexity.numerics.linear_algebra import (
    compute_eigenpairs,
    compute_gram,
    limit_blas_resources,
    subtract_means,
)
from measurand_complexity.numerics.sparse_design import SparseDesign, find_sparse_categories
from measurand_complexity.numerics.svm_dual import solve_by_coordinate_descent
from measurand_complexity.numerics.svm_primal import (
    BOUNDARY_TOLERANCE,
    Design,
    DesignWithLevels,
    solve_by_interior_point,
)
from measurand_complexity.numerics.svm_separation import Floats32, prove_separation

# Above this total, margins are not cached, and a measure that needs them refits the SVMs.
_MAX_CACHED_MARGINS = 2**24
# Pairs with more rows per feature use the interior-point method.
_MAX_DUAL_ROWS_PER_FEATURE = 2
# Fewer pairs of one size would not amortize the overhead of a batch.
_MIN_BATCHED_PAIRS = 4
# The limits on rows x max(rows, features), for a pair that is batched and for a batch.
_MAX_BATCHED_PAIR_CELLS = 2**13
_MAX_BATCH_CELLS = 2**17


class Margins(NamedTuple):
    """The decision values of a class's rows, signed so that a correct prediction is positive."""

    total: Floats
    #: The contribution of the categorical features, if there are any.
    categorical: Floats | None

    def select_rows(self, index: int | np.integer | slice | None) -> Margins:
        return Margins(
            self.total[index], None if self.categorical is None else self.categorical[index]
        )

    def interpolate_margins(self, blend: Blend) -> Floats:
        """Return the margins of interpolated points, which are linear in the features."""
        if self.categorical is None:
            return blend.of(self.total[:, None])[:, 0]
        parts = np.column_stack([self.total - self.categorical, self.categorical])
        return blend.of(parts, np.array([False, True])).sum(axis=1)


class PairFits(NamedTuple):
    """By pair of classes: the mean of max(0, −margin), the error rate and any cached margins."""

    error_distances: Floats
    error_rates: Floats
    margins: list[tuple[Margins, Margins] | None]


def compute_zero_one_loss(margins: Floats) -> Floats:
    """A row on the boundary counts as half an error."""
    return np.where(abs(margins) <= BOUNDARY_TOLERANCE, 0.5, margins < 0)


@ms.intermediate
def fit_class_pairs(data: ms.ClassificationData) -> PairFits:
    first_classes, second_classes = list_class_pairs(data)
    pair_count = len(first_classes)
    fits = PairFits(np.zeros(pair_count), np.zeros(pair_count), [None] * pair_count)
    should_cache = (len(data.classes) - 1) * data.n_rows <= _MAX_CACHED_MARGINS
    batches = list(_split_into_batches(data))
    is_batched = np.zeros(pair_count, bool)
    for batch in batches:
        is_batched[batch] = True

    def store_fits(pairs: Ints, margins: Margins) -> None:
        """Summarize ``margins``, which are pairs x rows."""
        has_errors = margins.total.min(axis=1) <= BOUNDARY_TOLERANCE
        fits.error_distances[pairs] = np.maximum(0, -margins.total).mean(axis=1)
        fits.error_rates[pairs] = compute_zero_one_loss(margins.total).mean(axis=1)
        for index in np.flatnonzero(should_cache & (has_errors | bool(data.levels))):
            pair = pairs[index]
            fits.margins[pair] = _split_margins(data, pair, margins.select_rows(index))

    def fit_unbatched_pair(a: int, b: int) -> None:
        pair = a * (2 * len(data.classes) - a - 3) // 2 + b - 1  # the index in `list_class_pairs`
        if not (is_batched[pair] or _is_proved_separable(data, a, b)):
            store_fits(np.array([pair]), _fit_pair(data, a, b).select_rows(np.newaxis))

    compute_class_moments(data)  # fill the cache, or each thread would compute them
    with limit_blas_resources(data, matrix_size := _get_max_matrix_size(data)):
        map_class_pairs(data, fit_unbatched_pair, cell_ns=20 + matrix_size / 4)
        for batch in with_progress(batches, len(batches), "Separating classes"):
            store_fits(batch, _fit_batch(data, first_classes[batch], second_classes[batch]))
    return fits


def get_pair_margins(data: ms.ClassificationData, pair: int) -> tuple[Margins, Margins]:
    if cached_margins := fit_class_pairs(data).margins[pair]:
        return cached_margins
    first_classes, second_classes = list_class_pairs(data)
    with limit_blas_resources(data, _get_max_matrix_size(data)):
        return _split_margins(
            data, pair, _fit_pair(data, first_classes[pair], second_classes[pair])
        )


def _split_margins(
    data: ms.ClassificationData, pair: int, margins: Margins
) -> tuple[Margins, Margins]:
    n_first = data.class_sizes[list_class_pairs(data)[0][pair]]
    return margins.select_rows(slice(n_first)), margins.select_rows(slice(n_first, None))


def _split_into_batches(data: ms.ClassificationData) -> Iterator[Ints]:
    """Yield the indices of the small pairs that suit the dual solver, grouped by row count."""
    if find_sparse_categories(data):
        return
    first_classes, second_classes = list_class_pairs(data)
    sizes = data.class_sizes[first_classes] + data.class_sizes[second_classes]
    n_features = len(data.feature_names)
    for size in np.flatnonzero(np.bincount(sizes) >= _MIN_BATCHED_PAIRS).tolist():
        cells = size * max(size, n_features)
        if cells > _MAX_BATCHED_PAIR_CELLS or size > _MAX_DUAL_ROWS_PER_FEATURE * n_features:
            return
        pairs = np.flatnonzero(sizes == size)
        yield from map(np.array, batched(pairs, _MAX_BATCH_CELLS // cells, strict=False))


def _fit_batch(data: ms.ClassificationData, first_classes: Ints, second_classes: Ints) -> Margins:
    """Return the margins of pairs with equal numbers of rows, as pairs x rows."""
    classes = np.column_stack([first_classes, second_classes])
    rows = np.concatenate([data.class_rows[label] for label in classes.flat])
    rows = rows.reshape(len(classes), -1)
    signs = np.where(data.y[rows] == first_classes[:, None], 1.0, -1.0)
    origins, scales = _compute_scaling(
        _stack_moments(data, first_classes), _stack_moments(data, second_classes)
    )
    x = data.raw[rows]
    x -= origins[:, None]
    x *= scales[:, None]
    duals, intercepts, is_solved = solve_by_coordinate_descent(x @ x.mT, signs)
    weights = np.vecmat(signs * duals, x)
    for index in np.flatnonzero(~is_solved):
        design_matrix = np.ones((x.shape[2] + 1, x.shape[1]))
        design_matrix[:-1] = x[index].T
        weights[index], intercepts[index] = _solve_primal(design_matrix, signs[index])
    return Margins(
        signs * (np.matvec(x, weights) + intercepts[:, None]),
        signs * np.matvec(x, weights * data.is_categorical) if data.levels else None,
    )


def _stack_moments(data: ms.ClassificationData, labels: Ints) -> Moments:
    """Return moments in which each field has a row for each of ``labels``."""
    moments = compute_class_moments(data)
    fields = zip(*(moments[label] for label in labels), strict=True)
    return Moments._make(np.reshape(field, (len(labels), -1)) for field in fields)


def _get_max_matrix_size(data: ms.ClassificationData) -> int:
    """Return the size of the largest square matrix in a fit."""
    categories = find_sparse_categories(data)
    return min(
        get_max_pair_size(data), categories.n_kept if categories else len(data.feature_names)
    )


def _is_proved_separable(data: ms.ClassificationData, a: int, b: int) -> bool:
    """Try a proof that is far cheaper than a fit. With categories, `l3` needs the exact margins."""
    sizes = data.class_sizes[[a, b]]
    if data.levels or sizes.sum() > 2 * (n_features := len(data.feature_names)):
        return False
    moments = compute_class_moments(data)
    scales = _compute_scaling(moments[a], moments[b])[1]
    difference = moments[a].subtract_mean(moments[b]) * scales
    rows = np.empty((sizes.sum(), n_features), np.float32)
    parts = rows[: sizes[0]], rows[sizes[0] :]
    for label, part, share in zip((a, b), parts, sizes[::-1] * (1, -1) / len(rows), strict=True):
        deviations, norms = _normalize_class(data, label)
        np.multiply(deviations, (norms * scales).astype(np.float32), out=part)
        part += (share * difference).astype(np.float32)
    return prove_separation(rows, np.repeat([1.0, -1.0], sizes))


@ms.intermediate
def _normalize_class(data: ms.ClassificationData, label: int) -> tuple[Floats32, Floats]:
    """Return a class's deviations as rows x features of unit norm, and the original norms."""
    norms = np.sqrt(compute_class_moments(data)[label].squares)
    deviations = subtract_means(split_by_class(data)[label])
    deviations /= np.where(norms, norms, 1)[:, None]
    return deviations.T.astype(np.float32, order="C"), norms


def _fit_pair(data: ms.ClassificationData, a: int, b: int) -> Margins:
    """Return the margins of the rows of class ``a``, followed by those of ``b``."""
    moments = compute_class_moments(data)
    origin, scales = _compute_scaling(moments[a], moments[b])
    signs = np.repeat([1.0, -1.0], data.class_sizes[[a, b]])
    categories = find_sparse_categories(data)
    if categories and categories.n_kept < len(signs):
        is_dense = categories.is_dense
        blocks = split_dense_features(data)
        x = _build_design_matrix(blocks[a], blocks[b], origin[is_dense], scales[is_dense])
        sparse = SparseDesign(x, categories, np.append(data.class_rows[a], data.class_rows[b]))
        level_scales = scales[categories.features]
        solution = solve_by_interior_point(DesignWithLevels(x, signs, sparse, level_scales))
        weights = solution[: len(x) - 1]
        intercept = solution[len(x) - 1]
        level_terms = sparse.compute_level_terms(solution[len(x) :] * level_scales)
    else:
        is_dense = np.ones(len(origin), bool)
        level_terms = np.zeros(len(signs))
        blocks = split_by_class(data)
        x = _build_design_matrix(blocks[a], blocks[b], origin, scales)
        weights, intercept = _solve_svm(x, signs)
    total = signs * (weights @ x[:-1] + intercept + level_terms)
    categorical = None
    if data.levels:
        categorical = signs * ((weights * data.is_categorical[is_dense]) @ x[:-1] + level_terms)
    return Margins(total, categorical)


def _solve_svm(design_matrix: Floats, signs: Floats) -> tuple[Floats, float]:
    """Return the weights and the intercept."""
    x = design_matrix[:-1]
    if len(signs) > _MAX_DUAL_ROWS_PER_FEATURE * len(x):
        return _solve_primal(design_matrix, signs)
    gram = compute_gram(x.T)
    duals, intercepts, is_solved = solve_by_coordinate_descent(gram[None], signs[None])
    if is_solved[0]:
        return x @ (signs * duals[0]), intercepts[0]
    return _solve_primal(design_matrix, signs, gram)


def _solve_primal(
    design_matrix: Floats, signs: Floats, gram: Floats | None = None
) -> tuple[Floats, float]:
    """Solve by the interior-point method. ``gram`` is that of the rows, if it is known."""
    x = design_matrix[:-1]
    if len(signs) < len(x):
        # The weights lie in the span of the rows, which has fewer dimensions.
        values, vectors = compute_eigenpairs(compute_gram(x.T) if gram is None else gram)
        reduced_design = np.vstack([(vectors * np.sqrt(values)).T, design_matrix[-1]])
        solution = solve_by_interior_point(Design(reduced_design, signs))
        return x @ (vectors @ (solution[:-1] / np.sqrt(values))), solution[-1]
    solution = solve_by_interior_point(Design(design_matrix, signs))
    return solution[:-1], solution[-1]


def _compute_scaling(first: Moments, second: Moments) -> tuple[Floats, Floats]:
    """Return the pair's mean, and 1 / its standard deviation, or 0 for a constant feature."""
    size = first.size + second.size
    difference = second.subtract_mean(first)
    fraction = second.size / size
    mean = first.origin + (first.shift + fraction * difference)
    spread = np.sqrt(
        (first.squares + second.squares) / size + fraction * (1 - fraction) * difference**2
    )
    return mean, 1 / np.where(is_nonconstant(spread, mean), spread, np.inf)


def _build_design_matrix(first: Floats, second: Floats, origin: Floats, scales: Floats) -> Floats:
    """Return features x rows for both classes, with a last feature of ones for the intercept."""
    x = np.empty((len(first) + 1, first.shape[1] + second.shape[1]))
    _standardize_block(to_readonly(first), origin, scales, x, 0)
    _standardize_block(to_readonly(second), origin, scales, x, first.shape[1])
    x[-1] = 1
    return x


@lean_kernel
def _standardize_block(
    block: Floats, origin: Floats, scales: Floats, x: Floats, start: int
) -> None:
    for f in range(len(block)):
        centre = origin[f]
        scale = scales[f]
        standardised = x[f, start:]
        for row in range(block.shape[1]):
            standardised[row] = (block[f, row] - centre) * scale
