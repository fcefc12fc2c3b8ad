"""Prove for pairs of classes in a wide table that some direction separates them with no spread.

That holds if δ, the difference of their means, is independent of the rows' deviations from those
means. It does not depend on the features' scales, so one basis of a class serves all its pairs.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

import measurand as ms
from measurand_complexity.numerics.class_statistics import (
    compute_class_moments,
    get_max_pair_size,
    is_nonconstant,
    split_by_class,
)
from measurand_complexity.numerics.linear_algebra import (
    compute_eigenpairs,
    compute_gram,
    is_well_conditioned,
    subtract_means,
)

#: This many more features than rows nearly always suffice to show linear independence.
EXTRA_FEATURES = 16
# Below this ratio of eigenvalues, a basis from a Gram matrix is not accurately orthonormal.
_MIN_EIGENVALUE_RATIO = 1e-7
# The least eigenvalue that proves unit vectors independent, far above float32 rounding error.
# The eigenvalues that a basis omits then contribute under 1e-8 to the inverse Fisher ratio.
_MIN_EIGENVALUE = 5e-5


class _Subspace(NamedTuple):
    #: Orthonormal rows that span a class's deviations from its mean.
    basis: np.ndarray
    max_variance: float


class ClassSubspaces:
    """The subspaces of the classes, on enough standardised features for the largest pair."""

    def __init__(self, data: ms.ClassificationData) -> None:
        self._data = data
        self._moments = moments = compute_class_moments(data)
        squares = sum(m.squares + m.size * m.subtract_mean(moments[0]) ** 2 for m in moments)
        spread = np.sqrt(squares / data.n_rows)
        nonconstant = np.flatnonzero(is_nonconstant(spread, moments[0].origin))
        self._features = nonconstant[: get_max_pair_size(data) + EXTRA_FEATURES]
        self._scales = 1 / spread[self._features]
        self._get_subspace = cache(self._compute_subspace)

    def is_difference_independent(self, first: int, second: int) -> bool:
        """Return True if that is proved. False is inconclusive."""
        if not ((a := self._get_subspace(first)) and (b := self._get_subspace(second))):
            return False
        a, b = (a, b) if len(a.basis) >= len(b.basis) else (b, a)
        delta = self._moments[first].subtract_mean(self._moments[second])[self._features]
        delta *= self._scales
        max_variance = max(a.max_variance, b.max_variance)
        delta /= max(1, float(delta @ delta), max_variance) ** 0.5
        rows = np.vstack([b.basis, delta], dtype=np.float32)
        gram = np.identity(len(rows), np.float32)
        gram[-1] = gram[:, -1] = rows @ rows[-1]
        # This is the Gram matrix of the rows' components orthogonal to the first subspace.
        return is_well_conditioned(gram - compute_gram(rows @ a.basis.T), _MIN_EIGENVALUE)

    def _compute_subspace(self, label: int) -> _Subspace | None:
        block = split_by_class(self._data)[label]
        deviations = subtract_means(block[self._features]).T * self._scales
        values, vectors = compute_eigenpairs(compute_gram(deviations))
        max_value = values.max(initial=0)
        if (values < _MIN_EIGENVALUE_RATIO * max_value).any():
            return None
        basis = (vectors / np.sqrt(values)).T @ deviations
        return _Subspace(basis.astype(np.float32), max_value / len(deviations))
