"""Least squares with an intercept, and the order of the rows along the target."""

from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand.compute import serial_blas
from measurand_complexity.numerics.linear_algebra import (
    compute_eigenpairs,
    compute_gram,
    compute_orthonormal_basis,
    find_large_category,
    limit_blas_resources,
    list_categories,
    subtract_means,
    sum_by_level,
    sum_squares,
)
from measurand_complexity.numerics.sparse_design import find_sparse_categories, take_features
from measurand_complexity.numerics.sparse_least_squares import SparseLeastSquares
from measurand_complexity.ties import argsort_with_ties

# Normal equations give residuals to ten digits while the condition number is below this.
_MAX_CONDITION_NUMBER = 1e6
# With unit-norm features, a linear combination of smaller norm is rounding error.
_RANK_TOLERANCE = 1e-12
_VALUE_BITS = 36
# Keeps simple fractions of the largest value away from the edges of the quantisation bins.
_QUANTIZATION_OFFSET = 0.382
_MIN_VALUE_SCALE = 1e-280


class _ColumnSpace(NamedTuple):
    """The factorisation of the features, which is independent of the target."""

    #: The rank of the features, excluding the intercept.
    rank: int
    #: An orthonormal basis, if the normal equations are ill-conditioned.
    basis: Floats | None = None
    #: A root R of the inverse of the features' Gram matrix, RRᵀ, for the normal equations.
    inverse_root: Floats | None = None
    #: The normal equations of a table with sparse categories, if they are well-conditioned.
    sparse: SparseLeastSquares | None = None


@ms.intermediate
def compute_residuals(data: ms.RegressionData) -> Floats:
    """Return the residuals of the fit on all features."""
    space = _compute_column_space(data)
    if space.rank >= data.n_rows - 1:
        return np.zeros(data.n_rows)
    with serial_blas:
        if space.sparse:
            return space.sparse.compute_residuals(data.y)
        y = _subtract_level_means(data, subtract_means(data.y)[None])[0]
        if space.basis is not None:
            return y - space.basis @ (y @ space.basis)
        x = _build_design_matrix(data)
        root = space.inverse_root
        assert root is not None
        return y - root @ (x @ y @ root) @ x


def get_feature_rank(data: ms.RegressionData) -> int:
    """Return the rank of the features, excluding the intercept."""
    return _compute_column_space(data).rank


@ms.shared_with_draws
def _compute_column_space(data: ms.RegressionData) -> _ColumnSpace:
    n = data.n_rows
    if (categories := find_sparse_categories(data)) and len(data.feature_names) < n:
        with limit_blas_resources(data, categories.n_kept):
            sparse = SparseLeastSquares(data, categories, _mark_non_reference_features(data))
        if sparse.is_full_rank:
            return _ColumnSpace(sparse.rank, sparse=sparse)
    category = find_large_category(data)
    category_rank = category.n_levels - 1 if category else 0
    with limit_blas_resources(data, min(n, len(data.feature_names) - category_rank)):
        d = len(x := _build_design_matrix(data))
        if not d:
            return _ColumnSpace(category_rank, basis=x.T)
        values, vectors = compute_eigenpairs(compute_gram(x if d < n else x.T))
        is_full_rank = len(values) == min(d, n - 1 - category_rank)
        if is_full_rank and values[-1] <= _MAX_CONDITION_NUMBER * values[0]:
            root = vectors / np.sqrt(values) if d < n else None
            return _ColumnSpace(category_rank + len(values), inverse_root=root)
        # Near collinearity amplifies rounding, so the sums must not depend on the row order.
        order = data.row_keys.argsort()
        basis = compute_orthonormal_basis(
            _build_design_matrix(data.take(order)).T, _RANK_TOLERANCE
        )[order.argsort()]
    return _ColumnSpace(category_rank + basis.shape[1], basis=basis)


def _mark_non_reference_features(data: ms.RegressionData) -> Bools:
    """Mark all features but the first level of each category, which the other levels imply."""
    is_used = np.ones(len(data.feature_names), bool)
    is_used[[category.features.start for category in list_categories(data)]] = False
    return is_used


def _build_design_matrix(data: ms.RegressionData) -> Floats:
    """Return unit-norm features x rows, residualised on the large category if there is one."""
    is_used = _mark_non_reference_features(data)
    if largest_category := find_large_category(data):
        is_used[largest_category.features] = False
    x = subtract_means(take_features(data, np.flatnonzero(is_used)) if data.levels else data.raw.T)
    x /= np.sqrt(sum_squares(x))[:, None]
    if not largest_category:
        return x
    x = _subtract_level_means(data, x)
    return x[sum_squares(x) > _RANK_TOLERANCE**2]


def _subtract_level_means(data: ms.RegressionData, columns: Floats) -> Floats:
    """Subtract the mean of each level of a large category, which is the fit on it alone."""
    if not (category := find_large_category(data)):
        return columns
    sums = sum_by_level(columns, category.levels, category.n_levels)
    means = sums / np.bincount(category.levels)
    return columns - means[:, category.levels]


def compute_univariate_errors(features: Floats, y: Floats) -> Floats:
    """Return the absolute residuals of a fit on each feature by itself, as features x rows."""
    x, y = subtract_means(features), subtract_means(y)
    squares = sum_squares(x)
    x *= (np.einsum("ji,i->j", x, y) / np.where(squares, squares, 1))[:, None]
    x -= y
    return np.abs(x, out=x)


@ms.intermediate
def find_adjacent_rows(data: ms.RegressionData) -> tuple[Ints, Ints]:
    """Return the n − 1 pairs of rows that are adjacent in y."""
    is_tied = not np.diff(np.sort(data.y)).all()
    order = argsort_with_ties(data.y, data.row_keys) if is_tied else data.y.argsort()
    return order[:-1], order[1:]


def sort_by_descending_value(values: Floats, ranks: Ints) -> Ints:
    """Return ``ranks`` in order of descending value. Values equal to 11 digits are sorted by rank.

    Each row of the non-negative ``values`` is sorted, and overwritten. Sorting integers with the
    value in their high bits and the rank in their low bits is much quicker than a sort on two keys.
    """
    rank_bits = int(ranks.max() + 1).bit_length()
    n_steps = 2.0 ** min(_VALUE_BITS, 62 - rank_bits)
    largest = values.max(axis=1, keepdims=True).clip(_MIN_VALUE_SCALE)
    values *= -n_steps / largest
    values -= _QUANTIZATION_OFFSET
    packed = values.astype(np.int64)
    packed <<= rank_bits
    packed |= ranks
    packed.sort(axis=1)
    rank_mask: int = 2**rank_bits - 1
    return packed & rank_mask
