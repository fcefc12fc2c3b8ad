from collections.abc import Callable
from functools import cache, cached_property, partial

import numpy as np

import measurand as ms
from measurand.arrays import Floats, Ints
from measurand_complexity.classification import ORRIOLS_PUIG, OVERLAP
from measurand_complexity.numerics import linear_algebra
from measurand_complexity.numerics.class_pair_scorer import ClassPairScorer
from measurand_complexity.numerics.class_statistics import (
    Moments,
    average_pair_values,
    compute_class_moments,
    compute_moments,
    get_max_pair_size,
    is_nonconstant,
    map_class_pairs,
    split_by_class,
)
from measurand_complexity.numerics.class_subspaces import EXTRA_FEATURES, ClassSubspaces
from measurand_complexity.numerics.linear_algebra import compute_gram, is_well_conditioned
from measurand_complexity.numerics.sparse_design import find_sparse_categories
from measurand_complexity.numerics.sparse_fisher_ratio import compute_fisher_ratio

# The bounds of the cutoff below which a singular value is rounding error.
_MIN_CUTOFF = 1e-12
_MAX_CUTOFF = 1e-6
# With this many classes, a basis for each class saves time.
_MIN_CLASSES_FOR_SUBSPACES = 6
# Products of larger bases would delay Ctrl-C.
_MAX_SUBSPACE_SIZE = 2_000


@ms.measure(like=OVERLAP, source=ORRIOLS_PUIG, scorer=ClassPairScorer)
def f1v(data: ms.ClassificationData) -> ms.Score:
    """Directional Fisher discriminant ratio.

    The mean over pairs of classes of 1 / (1 + F). F is the largest (vᵀδ)² / (vᵀ W v), where v is
    any direction, δ is the difference of the two means and W is the size-weighted mean of the two
    covariances. It is 0 for a pair that some direction separates with no spread.

    High: No linear combination of the features separates the class means.
    Caution: Many features lower it even on noise, down to 0 with more columns than rows.
    """
    matrix_size = min(get_max_pair_size(data), len(data.feature_names))
    with linear_algebra.limit_blas_resources(data, matrix_size):
        classes = [
            _ClassScatter(partial(_get_class_block, data, label), moments)
            for label, moments in enumerate(compute_class_moments(data))
        ]

        @cache
        def sort_class(label: int) -> _ClassScatter:
            order = data.row_keys[data.class_rows[label]].argsort()
            block = _get_class_block(data, label).take(order, axis=1)
            return _ClassScatter(lambda: block, compute_moments(block))

        subspaces = None
        if len(classes) >= _MIN_CLASSES_FOR_SUBSPACES and matrix_size <= _MAX_SUBSPACE_SIZE:
            subspaces = ClassSubspaces(data)
        score_pair = partial(_score_pair, data, classes, sort_class, subspaces)
        values = map_class_pairs(data, score_pair, cell_ns=1 + matrix_size / 40)
    return average_pair_values(values)


def _get_class_block(data: ms.ClassificationData, label: int) -> Floats:
    return split_by_class(data)[label]


class _ClassScatter:
    """A class, with a root R for which RRᵀ is its size times its sample covariance."""

    def __init__(self, get_block: Callable[[], Floats], moments: Moments) -> None:
        self._get_block = get_block  # lazy, as most pairs need no one-hot encoding of a category
        self.moments = moments
        self.size = moments.size
        self._correction = self.size / max(self.size - 1, 1)
        self.squares = moments.squares * self._correction
        self._scatter: Floats | None = None

    def compute_root(self, features: Ints | slice = slice(None)) -> Floats:
        # This centres the rows in size − 1 columns, so that R can have full rank.
        root = self._get_block()[features, 1:] - self.moments.origin[features, None]
        root -= self.moments.shift[features, None] / (1 + self.size**-0.5)
        root *= self._correction**0.5
        return root

    def compute_scatter(self, features: Ints) -> Floats:
        if len(self.squares) > 2 * self.size:  # a cache would take far more memory than the rows
            return compute_gram(self.compute_root(features))
        if self._scatter is None:
            self._scatter = compute_gram(self.compute_root())
        if len(features) == len(self.squares):
            return self._scatter
        return self._scatter.take(features, axis=0).take(features, axis=1)

    def compute_compact_root(self, features: Ints) -> Floats:
        is_narrow = self.size <= 2 * len(self.squares)
        return self.compute_root(features) if is_narrow else self._triangular_root[features]

    @cached_property
    def _triangular_root(self) -> Floats:
        return linear_algebra.compute_triangular_factor(self.compute_root().T).T


def _score_pair(
    data: ms.ClassificationData,
    classes: list[_ClassScatter],
    sort_class: Callable[[int], _ClassScatter],
    subspaces: ClassSubspaces | None,
    first: int,
    second: int,
) -> float:
    """Return 1 / (1 + F), on columns that are standardised within the pair."""
    a, b = classes[first], classes[second]
    size = a.size + b.size
    difference, spread = _compare_moments(a, b)
    used = _drop_reference_levels(data, np.flatnonzero(is_nonconstant(spread, a.moments.origin)))
    if not len(used):
        return 1.0

    def is_independent(features: Ints) -> bool:
        return is_well_conditioned(
            compute_gram(_stack_roots(a, b, _ClassScatter.compute_root, features))
        )

    if len(used) < size - 1 and (categories := find_sparse_categories(data)):
        with linear_algebra.limit_blas_resources(data, min(size, categories.n_kept)):
            ratio = compute_fisher_ratio(data, first, second, used, categories)
        if ratio is not None:
            return 1 / (1 + ratio)
    elif len(used) < size - 1:
        within = a.compute_scatter(used) + b.compute_scatter(used)
        scale = 1 / (spread[used] * size**0.5)
        within *= scale
        within *= scale[:, None]
        if is_well_conditioned(within):
            delta = difference[used] / spread[used]
            return float(1 / (1 + delta @ linear_algebra.build_solver(within)(delta)))
    elif subspaces and subspaces.is_difference_independent(first, second):
        return 0.0
    else:
        subset = used[: size + EXTRA_FEATURES]
        if is_independent(subset) or (len(subset) < len(used) and is_independent(used)):
            return 0.0  # δ is independent of the rows' deviations
    # Near collinearity amplifies rounding, so the sums must not depend on the row order.
    a, b = sort_class(first), sort_class(second)
    _, spread = _compare_moments(a, b)
    rounding_error = data.precision[used] * (1 + abs(a.moments.origin[used]) / spread[used])
    cutoff = np.clip(8 * rounding_error.max(), _MIN_CUTOFF, _MAX_CUTOFF)
    return _minimize_residual(_stack_roots(a, b, _ClassScatter.compute_compact_root, used), cutoff)


def _compare_moments(a: _ClassScatter, b: _ClassScatter) -> tuple[Floats, Floats]:
    """Return δ, and each feature's scale within the pair."""
    difference = a.moments.subtract_mean(b.moments)
    return difference, np.sqrt((a.squares + b.squares) / (a.size + b.size) + difference**2)


def _stack_roots(
    a: _ClassScatter,
    b: _ClassScatter,
    get_root: Callable[[_ClassScatter, Ints], Floats],
    features: Ints,
) -> Floats:
    """Return both classes' roots and δ, standardised, as the rows of one matrix."""
    difference, spread = _compare_moments(a, b)
    scale = (a.size + b.size) ** 0.5
    roots = get_root(a, features), get_root(b, features)
    columns = np.hstack([*roots, difference[features, None] * scale])
    columns *= 1 / (spread[features, None] * scale)
    return columns.T


def _minimize_residual(rows: Floats, cutoff: float) -> float:
    """Minimise vᵀWv + (1 − vᵀδ)², which gives 1 / (1 + F) at any rank. The last row is δ."""
    target = np.append(np.zeros(len(rows) - 1), 1)
    residual = linear_algebra.compute_squared_residual(rows, target, cutoff)
    return residual if residual > np.finfo(float).eps else 0.0


def _drop_reference_levels(data: ms.ClassificationData, features: Ints) -> Ints:
    """Drop one level of each category, because the others imply it."""
    if not data.levels:
        return features
    spans = [category.features for category in linear_algebra.list_categories(data)]
    starts, stops = np.searchsorted(features, [[s.start for s in spans], [s.stop for s in spans]])
    return np.delete(features, starts[starts < stops])
