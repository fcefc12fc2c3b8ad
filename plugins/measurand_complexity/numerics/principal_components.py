"""The intrinsic dimension of a dataset, by principal component analysis."""

import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_complexity.numerics.linear_algebra import (
    compute_eigenvalues,
    compute_gram,
    compute_triangular_factor,
    limit_blas_resources,
    mirror_lower_triangle,
    subtract_means,
)
from measurand_complexity.numerics.sparse_design import (
    SparseCategories,
    SparseDesign,
    find_sparse_categories,
    get_dense_features,
)

# An exact ratio of 95%, as with 19 of 20 equal components, can round to just below 0.95.
_EXPLAINED_VARIANCE_RATIO = 0.95 - 1e-12


@ms.shared_with_draws
def count_components(data: ms.Dataset) -> int:
    """Count the principal components of the unscaled columns that explain 95% of the variance."""
    categories = find_sparse_categories(data)
    if categories and 2 * categories.n_kept <= data.n_rows:
        variances = _compute_sparse_eigenvalues(data, categories)
    else:
        with limit_blas_resources(data):
            x = subtract_means(data.raw.T)
            variances = compute_eigenvalues(compute_gram(x if len(x) < data.n_rows else x.T))
    explained = np.sort(variances)[::-1].cumsum()
    return int(np.argmax(explained >= _EXPLAINED_VARIANCE_RATIO * explained[-1])) + 1


def _compute_sparse_eigenvalues(data: ms.Dataset, categories: SparseCategories) -> Floats:
    """Return the eigenvalues of the scatter matrix, most of which are counts of levels.

    The largest category's block of the Gram matrix is diag(counts). Levels of equal count can be
    rotated among themselves so that only a few are coupled to other features.
    """
    ones = np.ones(data.n_rows)
    x = np.vstack([subtract_means(get_dense_features(data)), ones])
    with limit_blas_resources(data, categories.n_kept):
        gram = SparseDesign(x, categories, np.arange(data.n_rows)).compute_gram_blocks(ones)
        counts, repeats = np.unique(gram.level_totals, return_counts=True)
        groups = [compute_triangular_factor(gram.cross[gram.level_totals == c]) for c in counts]
    n_coupled = np.array([len(group) for group in groups])
    coupled = np.vstack(groups)
    with limit_blas_resources(data, len(gram.kept) + len(coupled)):
        kept = mirror_lower_triangle(gram.kept)
        scatter = np.block([[kept, coupled.T], [coupled, np.diag(counts.repeat(n_coupled))]])
        sums = scatter[len(x) - 1]  # the products with the feature of ones
        scatter -= np.outer(sums, sums / data.n_rows)
        return np.append(compute_eigenvalues(scatter), counts.repeat(repeats - n_coupled))
