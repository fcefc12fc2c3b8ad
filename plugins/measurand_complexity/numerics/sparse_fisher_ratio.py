"""The directional Fisher ratio δᵀW⁻¹δ of two classes, on a table with large categories."""

import numpy as np

import measurand as ms
from measurand.arrays import Ints
from measurand_complexity.numerics.class_statistics import split_dense_features
from measurand_complexity.numerics.linear_algebra import (
    MIN_SAFE_EIGENVALUE,
    build_solver,
    is_well_conditioned,
    subtract_means,
)
from measurand_complexity.numerics.sparse_design import SparseCategories, SparseDesign

# One-hot features are often exactly dependent, as with nested categories. δ has no component along
# such a dependency, so this relative ridge selects the pseudo-inverse.
_LEVEL_RIDGE = 1e-11


def compute_fisher_ratio(
    data: ms.ClassificationData, first: int, second: int, used: Ints, categories: SparseCategories
) -> float | None:
    """Return the ratio on ``categories`` and the dense ``used`` features, or None if W is singular.

    The scatter within classes is the Gram matrix of the rows after eliminating the intercept and a
    class indicator. The largest category's levels sum to the intercept, so they replace it.
    """
    blocks = split_dense_features(data)
    dense = np.flatnonzero(np.isin(np.flatnonzero(categories.is_dense), used))
    sizes = data.class_sizes[[first, second]]
    features = subtract_means(np.hstack([blocks[first][dense], blocks[second][dense]]))
    indicator = np.repeat([0.0, 1.0], sizes)
    x = np.vstack([features, indicator, np.ones(len(indicator))])
    design = SparseDesign(x, categories, np.append(data.class_rows[first], data.class_rows[second]))
    # Weights of 0 and 1 keep the counts of levels exact.
    a, b = design.compute_gram_blocks(1 - indicator), design.compute_gram_blocks(indicator)
    weight_a, weight_b = sizes / (sizes - 1).clip(1) / sizes.sum()
    gram = a._replace(
        kept=weight_a * a.kept + weight_b * b.kept, cross=weight_a * a.cross + weight_b * b.cross
    )
    delta = design.sum_weighted_rows(np.repeat((1, -1) / sizes, sizes))
    delta[len(dense)] = 0  # the indicator is no feature
    kept_delta, level_delta = np.split(delta, [design.n_kept])
    inverse_totals = 1 / np.where(gram.level_totals, gram.level_totals, np.inf)
    squares = gram.kept.diagonal()
    scales = 1 / np.sqrt(np.where(squares, squares, np.inf))
    scales[len(x) - 1] = 0
    within = gram.compute_schur_complement(inverse_totals) * np.outer(scales, scales)
    is_checked = np.arange(len(within)) < len(x) - 1
    within.flat[:: len(within) + 1] += np.where(is_checked, 0, _LEVEL_RIDGE)
    if not is_well_conditioned(within - np.diag(MIN_SAFE_EIGENVALUE * is_checked), 0):
        return None
    residual = scales * (kept_delta - (level_delta * inverse_totals) @ gram.cross)
    direction = build_solver(within)(residual)
    ridge_bias = _LEVEL_RIDGE * (direction[~is_checked] ** 2).sum()
    return float(level_delta**2 @ inverse_totals + residual @ direction + ridge_bias)
