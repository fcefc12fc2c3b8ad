"""A second null model for the built-in selectors, which allows for unequal variances.

Permutations assume that a feature has one distribution whatever the target. If it is more variable
in a small class, it correlates with the target by chance more often than they show. The wild
bootstrap instead multiplies each row, or group of rows, by a random sign, which keeps each row's
variance (Wu 1986). It needs symmetric noise, so it supplements the permutations.
"""

import numpy as np

from measurand.arrays import number_by_first_row
from measurand.compute import serial_blas
from measurand.inputs.design import Design
from measurand.selection.feature_list.linear_problem import Half, LinearProblem, Singles
from measurand.selection.feature_list.univariate import compute_mean_correlations
from measurand.selection.rounds import iter_permutations

# The two null models are compared on as many rounds as this many products allow, within the range.
_COMPARISON_PRODUCTS = 5e8
_COMPARISON_ROUNDS = 99, 999
#: With fewer features than this, the threshold is the quantile that one in so many exceeds.
_MIN_TAIL_RATIO = 20
_MIN_STANDARD_ERRORS = 2
#: A squared norm below this is that of a constant, up to rounding.
_MIN_SQUARED_NORM = 1e-4


def is_heteroscedastic(problem: LinearProblem, design: Design, entropy: int) -> bool:
    """Return whether the wild bootstrap gives more extreme correlations than permutations do.

    They are compared on all rows, which costs a fraction of scoring the halves, and at the
    threshold that one feature per permutation reaches.
    """
    width = problem.target_width
    round_products = (problem.features.size + problem.target.size * (width > 1)) * width
    count = int(np.clip(_COMPARISON_PRODUCTS / round_products, *_COMPARISON_ROUNDS))
    all_rows = Half(np.arange(len(problem.features)), problem.basis.astype(np.float32))
    problem = problem._replace(halves=[all_rows])

    sources = np.column_stack(list(iter_permutations(problem.target, design, count, entropy)))
    permuted = compute_mean_correlations(problem._replace(sources=sources), None)[0]
    flipped = correlate_flipped_features(problem, draw_signs(problem, design, count, entropy), None)
    rank = min(count, permuted.size // _MIN_TAIL_RATIO)
    threshold = np.partition(permuted.ravel(), -rank)[-rank]
    excess = (flipped >= threshold).sum(axis=1) - (permuted >= threshold).sum(axis=1)
    return bool(excess.mean() > _MIN_STANDARD_ERRORS * excess.std() / np.sqrt(count))


def draw_signs(problem: LinearProblem, design: Design, count: int, entropy: int) -> Singles:
    """Return ``count`` x rows of random signs, which are equal within a group."""
    units = np.arange(len(problem.features))
    if design.groups is not None:
        units = number_by_first_row(design.groups)
    rng = np.random.default_rng([entropy, 3])
    return rng.choice(np.array([-1, 1], np.float32), (count, units.max() + 1))[:, units]


def flip_features(problem: LinearProblem, signs: Singles) -> LinearProblem:
    """Return one round of the wild bootstrap. The halves adjust its features again."""
    return problem._replace(
        features=signs[:, None] * problem.features, sources=problem.sources[:, :1]
    )


def correlate_flipped_features(
    problem: LinearProblem, signs: Singles, n_jobs: int | None
) -> Singles:
    """Return rounds x features: about the univariate scores of `flip_features`, at far less cost.

    The signs multiply the target instead, so that all rounds share the features. That gives the
    same products, and a factor replaces the norm of the centred target by that of the feature.
    """
    target = problem.target
    sources = np.broadcast_to(np.arange(len(target))[:, None], signs.shape[::-1])
    flipped = problem._replace(sources=sources, signs=np.ascontiguousarray(signs.T))
    scores = compute_mean_correlations(flipped, n_jobs)[0]
    squared_norms = _compute_squared_norms(signs, problem.features)
    squared_norms[squared_norms < _MIN_SQUARED_NORM] = np.inf
    scores /= np.sqrt(squared_norms, out=squared_norms)
    scores *= np.sqrt(_compute_squared_norms(signs, target).mean(axis=1, keepdims=True).clip(0))
    return scores


def _compute_squared_norms(signs: Singles, unit_columns: Singles) -> Singles:
    """Return rounds x columns: the squared norm of each column times the signs, once centred."""
    with serial_blas:
        sums = signs @ unit_columns
    return np.asarray(1 - sums**2 / np.float32(len(unit_columns)))
