"""Least squares with an intercept on a table with large categories, from level counts and sums."""

import numpy as np

import measurand as ms
from measurand.arrays import Bools, Floats
from measurand_complexity.numerics.linear_algebra import (
    build_solver,
    is_well_conditioned,
    subtract_means,
)
from measurand_complexity.numerics.sparse_design import (
    SparseCategories,
    SparseDesign,
    get_dense_features,
)


class SparseLeastSquares:
    """The normal equations on the features that ``is_used`` marks and on the largest category.

    The largest category's levels are eliminated. They sum to the intercept, so they replace it.
    """

    def __init__(self, data: ms.Dataset, categories: SparseCategories, is_used: Bools) -> None:
        self._x = np.vstack([subtract_means(get_dense_features(data)), np.ones(data.n_rows)])
        self._design = SparseDesign(self._x, categories, np.arange(data.n_rows))
        self._gram = gram = self._design.compute_gram_blocks(np.ones(data.n_rows))
        kept_levels = categories.features[: -categories.n_eliminated]
        is_active = np.concatenate([is_used[categories.is_dense], [False], is_used[kept_levels]])
        self._scales = 1 / np.sqrt(np.where(is_active, gram.kept.diagonal(), np.inf))
        reduced = gram.compute_schur_complement(1 / gram.level_totals)
        reduced *= np.outer(self._scales, self._scales)
        reduced.flat[:: len(reduced) + 1] += ~is_active
        #: The rank excluding the intercept. It and the residuals are valid only if `is_full_rank`.
        self.rank = int(is_active.sum()) + categories.n_eliminated - 1
        self.is_full_rank = is_well_conditioned(reduced)
        self._solve_reduced = build_solver(reduced)

    def compute_residuals(self, y: Floats) -> Floats:
        """Fit twice, as the second fit removes the rounding error of the normal equations."""
        return self._subtract_fit(self._subtract_fit(subtract_means(y)))

    def _subtract_fit(self, y: Floats) -> Floats:
        gram, scales, n_dense = self._gram, self._scales, len(self._x)
        kept_sums, level_sums = np.split(self._design.sum_weighted_rows(y), [len(scales)])
        target = kept_sums - (level_sums / gram.level_totals) @ gram.cross
        kept = scales * self._solve_reduced(scales * target)
        weights = np.append(kept, (level_sums - gram.cross @ kept) / gram.level_totals)
        return y - weights[:n_dense] @ self._x - self._design.compute_level_terms(weights[n_dense:])
