"""Interruptible linear algebra, through the smaller of a matrix's two Gram matrices."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand.compute import in_threads, lean_kernel, serial_blas, with_progress
from measurand_complexity.numerics.subprocess_calls import (
    MIN_SUBPROCESS_OPERATIONS,
    run_interruptibly,
)

#: The memory limit for the square matrices of one fit.
MAX_BYTES = 16e9
# The approximate number of square matrices in memory at once.
_MATRICES_PER_FIT = 5
MAX_MATRIX_CELLS = MAX_BYTES / (8 * _MATRICES_PER_FIT)
_MAX_SERIAL_SIZE = 1_000
# Tridiagonalisation synchronises its threads for every column, which stalls on a busy machine.
_MAX_SERIAL_EIGENVALUES = 1_500
_BLOCK_SIZE = 2_048
# An eigenvalue below this fraction of the largest is rounding error.
_ZERO_EIGENVALUE_RATIO = 1e-13
#: Solving with an eigenvalue this small still leaves about nine digits.
MIN_SAFE_EIGENVALUE = 1e-7
# Relative to the trace. It far exceeds the squared singular values that a cutoff of 1e-6 discards.
_RELATIVE_RIDGE = 1e-9
_MAX_RIDGE_STEPS = 12
# A residual is final when it is orthogonal to the columns to within this fraction of the cutoff.
_CUTOFF_FRACTION = 0.01
# The fewest levels for which special-casing a category saves time.
_MIN_LARGE_CATEGORY_LEVELS = 32


def limit_blas_resources(data: ms.Dataset, size: int | None = None) -> AbstractContextManager[None]:
    """Check that size x size matrices fit in `MAX_BYTES`, and run BLAS serially for small ones.

    ``size`` defaults to the smaller of the numbers of rows and features.
    """
    size = min(data.n_rows, len(data.feature_names)) if size is None else size
    if (required_bytes := 8 * _MATRICES_PER_FIT * size**2) > MAX_BYTES:
        raise ms.InputError(
            f"A linear fit to {size:,} or more of both rows and features would take about "
            f"{required_bytes / 1e9:,.1f} GB; the limit is {MAX_BYTES / 1e9:g} GB, which is "
            "reached at 20,000. Use fewer rows or fewer features."
        )
    return serial_blas if size <= _MAX_SERIAL_SIZE else nullcontext()


class Category(NamedTuple):
    """A categorical column. Its one-hot features are orthogonal, which fast paths exploit."""

    #: Its features among those of ``data.raw``, and each row's level.
    features: slice
    levels: Ints

    @property
    def n_levels(self) -> int:
        return int(self.features.stop - self.features.start)


@ms.shared_with_draws
def list_categories(data: ms.Dataset) -> list[Category]:
    result = []
    n_added_features = 0
    for j in sorted(data.levels):
        start = j + n_added_features
        n_levels = len(data.levels[j])
        result.append(Category(slice(start, start + n_levels), data.columns[j].astype(np.int64)))
        n_added_features += n_levels - 1
    return result


def find_large_category(data: ms.Dataset) -> Category | None:
    """Return the category with the most levels, if it has enough for the fast paths."""
    largest = max(list_categories(data), key=lambda category: category.n_levels, default=None)
    return largest if largest and largest.n_levels >= _MIN_LARGE_CATEGORY_LEVELS else None


def sum_by_level(columns: Floats, levels: Ints, n_levels: int) -> Floats:
    """Turn features x rows into features x levels."""
    sums = [np.bincount(levels, column, n_levels) for column in columns]
    return np.reshape(sums, (len(columns), n_levels))


def compute_gram(matrix: Floats) -> Floats:
    """Return ``matrix @ matrix.T``."""
    height, width = matrix.shape
    if height > _MAX_SERIAL_SIZE // 4 and height**2 * width > MIN_SUBPROCESS_OPERATIONS:
        return _compute_gram_in_blocks(matrix)
    if height > _MAX_SERIAL_SIZE // 4 or width < _MAX_SERIAL_SIZE:
        return matrix @ matrix.T

    def multiply_chunk(start: int, stop: int) -> Floats:
        return matrix[:, start:stop] @ matrix[:, start:stop].T

    partial_products = in_threads(
        multiply_chunk, width, item_ns=height**2 / 40, label="Multiplying"
    )
    return sum(partial_products[1:], partial_products[0])


def _compute_gram_in_blocks(matrix: Floats) -> Floats:
    row_blocks, column_blocks = (
        [slice(i, i + _BLOCK_SIZE) for i in range(0, n, _BLOCK_SIZE)] for n in matrix.shape
    )
    steps = [
        (a, b, part)
        for i, a in enumerate(row_blocks)
        for b in row_blocks[: i + 1]
        for part in column_blocks
    ]
    product = np.zeros((len(matrix), len(matrix)))
    for a, b, part in with_progress(steps, len(steps), "Multiplying"):
        product[a, b] += matrix[a, part] @ matrix[b, part].T
        if a != b and part == column_blocks[-1]:
            product[b, a] = product[a, b].T
    return product


def mirror_lower_triangle(matrix: Floats) -> Floats:
    return np.where(np.tri(len(matrix), dtype=bool), matrix, matrix.T)


def compute_eigenvalues(symmetric: Floats) -> Floats:
    with serial_blas if len(symmetric) <= _MAX_SERIAL_EIGENVALUES else nullcontext():
        return run_interruptibly(np.linalg.eigvalsh, symmetric, operations=4 * len(symmetric) ** 3)


def compute_eigenpairs(symmetric: Floats) -> tuple[Floats, Floats]:
    """Return the eigenvalues that are not zero, and their eigenvectors as columns."""
    values, vectors = run_interruptibly(
        np.linalg.eigh, symmetric, operations=8 * len(symmetric) ** 3
    )
    is_nonzero = values > _ZERO_EIGENVALUE_RATIO * values.max(initial=0)
    return values[is_nonzero], vectors[:, is_nonzero]


def compute_squared_residual(matrix: Floats, target: Floats, cutoff: float) -> float:
    """Return min ‖Ax − target‖² for a unit ``target``, ignoring singular values under ``cutoff``.

    The cutoff is relative. Unless A is tall, iterated ridge regression is tried first. It needs no
    SVD, and converges if no singular value lies between the cutoff and the ridge's square root.
    """
    if len(matrix) <= min(2 * matrix.shape[1], MAX_MATRIX_CELLS**0.5):
        gram = compute_gram(matrix)
        tolerance = (_CUTOFF_FRACTION * cutoff) ** 2 * gram.diagonal().max()
        gram.flat[:: len(gram) + 1] += _RELATIVE_RIDGE * gram.trace()
        solve = build_solver(gram)
        residual = target.copy()
        for _ in range(_MAX_RIDGE_STEPS):
            gradient = residual @ matrix
            squared_norm = float(residual @ residual)
            if squared_norm < np.finfo(float).eps or gradient @ gradient < tolerance * squared_norm:
                return squared_norm
            # Applying the step twice keeps the solver's rounding error within the columns' span.
            residual -= matrix @ (solve(solve(matrix @ gradient)) @ matrix)
    operations = 16 * matrix.size * min(matrix.shape)
    solution = run_interruptibly(np.linalg.lstsq, matrix, target, cutoff, operations=operations)[0]
    return float(sum_squares(matrix @ solution - target))


def compute_orthonormal_basis(matrix: Floats, cutoff: float) -> Floats:
    """Return an orthonormal basis of the columns of ``matrix``, whose norms are at most 1."""
    operations = 24 * matrix.size * min(matrix.shape)
    vectors, values, _ = run_interruptibly(np.linalg.svd, matrix, False, operations=operations)
    return vectors[:, values > cutoff * max(1, values[0])]


def compute_triangular_factor(matrix: Floats) -> Floats:
    """Return the R of a QR decomposition, for which RᵀR is ``matrix.T @ matrix``."""
    operations = 8 * matrix.size * min(matrix.shape)
    return np.asarray(run_interruptibly(np.linalg.qr, matrix, "r", operations=operations))


def build_solver(positive_definite: Floats) -> Callable[[Floats], Floats]:
    """Factorise a positive definite A, or a stack of them, and return the solver of Ax = b."""
    try:
        return partial(_solve_cholesky, _compute_cholesky(positive_definite))
    except np.linalg.LinAlgError:  # rounding has made it indefinite
        return partial(_solve_by_elimination, positive_definite)


def _solve_by_elimination(matrix: Floats, target: Floats) -> Floats:
    operations = matrix.size * matrix.shape[-1]
    solution = run_interruptibly(np.linalg.solve, matrix, target[..., None], operations=operations)
    return solution[..., 0]


def is_well_conditioned(symmetric: Floats, min_eigenvalue: float = MIN_SAFE_EIGENVALUE) -> bool:
    """Return whether all eigenvalues are safely above 0, for a matrix of standardised columns."""
    shifted = symmetric.copy()
    shifted.flat[:: len(shifted) + 1] -= min_eigenvalue * max(1, symmetric.diagonal().max())
    try:
        _compute_cholesky(shifted)
    except np.linalg.LinAlgError:
        return False
    return True


def _compute_cholesky(positive_definite: Floats) -> Floats:
    # The transpose is the same matrix in Fortran order, which LAPACK expects.
    operations = positive_definite.size * positive_definite.shape[-1] / 2
    return run_interruptibly(np.linalg.cholesky, positive_definite.mT, operations=operations)


def _solve_cholesky(lower: Floats, target: Floats) -> Floats:
    solution = target.copy()
    if lower.ndim == 2:
        _solve_triangular_systems(lower[None], solution[None])
    else:
        _solve_triangular_systems(lower, solution)
    return solution


@lean_kernel
def _solve_triangular_systems(lower: Floats, x: Floats) -> None:
    for k in range(len(x)):
        for i in range(x.shape[1]):
            remainder = x[k, i]
            for j in range(i):
                remainder -= lower[k, i, j] * x[k, j]
            x[k, i] = remainder / lower[k, i, i]
        for i in range(x.shape[1] - 1, -1, -1):
            solved = x[k, i] = x[k, i] / lower[k, i, i]
            for j in range(i):
                x[k, j] -= lower[k, i, j] * solved


def subtract_means(columns: Floats) -> Floats:
    """Subtract each row's mean. A constant row becomes exactly 0."""
    shifted = columns - columns[..., :1]
    shifted -= shifted.mean(axis=-1, keepdims=True)
    return shifted


def sum_squares(columns: Floats) -> Floats:
    return np.einsum("...i,...i->...", columns, columns)
