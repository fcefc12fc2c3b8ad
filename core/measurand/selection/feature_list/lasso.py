"""Score each feature by the size of its lasso coefficients over the halves.

A signal shrinks the residual, so that noise enters a path at other penalties than on a permuted
target. Penalty and coefficients are therefore both relative to the residual norm. Then the score of
a false feature has about the same distribution with and without a signal.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from measurand.arrays import Floats, Ints
from measurand.inputs.selections.selections import Selections
from measurand.selection.calibration import NullScores
from measurand.selection.feature_list.lasso_path import LassoFit, fit_lassos
from measurand.selection.feature_list.linear_problem import LinearProblem, Singles, map_items
from measurand.selection.feature_list.scores import FeatureScores
from measurand.selection.feature_list.wild_bootstrap import flip_features
from measurand.selection.rounds import Round

# The number of noise features whose correlation exceeds the penalty is the least of these three.
# Power grows with it, but slowly, and the time grows quickly.
_NOISE_SIZE = 60
_NOISE_SIZE_PER_DEGREE = 0.6
_NOISE_SIZE_PER_FEATURE = 0.2
# A path ends early at the lesser of these sizes, which can only lower the scores of noise.
_MAX_SIZE = 500
_MAX_SIZE_PER_DEGREE = 0.75
#: Each half shrinks each column by a random fraction up to this. That exceeds the rounding error,
#: so that chance decides between identical columns, and not their order.
_JITTER = 1e-4
_PATH_NS = 300_000


class _Run(NamedTuple):
    """The selection of one half in one round."""

    features: Ints
    scores: Floats


def score_lasso(problem: LinearProblem, observed: Round, n_jobs: int | None) -> FeatureScores:
    means, by_round = _score_rounds(problem, n_jobs)
    selections = [Selections([run.features for run in runs], means.shape[1]) for runs in by_round]
    halves = observed.metadata.attach_to(selections[0])
    permuted_runs = tuple(halves._copy_with(packed=each.packed) for each in selections[1:])
    halves = halves._copy_with(permuted_runs=permuted_runs)
    statistic = (
        "absolute relaxed lasso coefficient"
        if problem.target_width == 1
        else "Euclidean norm of its relaxed lasso coefficients for the classes"
    )
    description = f"the mean over the halves of the {statistic}, in standard errors"
    return FeatureScores(means[0], [NullScores(means[1:])], halves, observed.metadata, description)


def score_flipped_lasso(problem: LinearProblem, signs: Singles, n_jobs: int | None) -> Floats:
    """Return rounds x features: the scores of the wild bootstrap with each row of ``signs``."""
    return np.vstack([_score_rounds(flip_features(problem, row), n_jobs)[0] for row in signs])


def _score_rounds(
    problem: LinearProblem, n_jobs: int | None
) -> tuple[Floats, list[tuple[_Run, ...]]]:
    """Return rounds x features of means over the halves, and the runs of each round."""
    half_ns = problem.features.size + _PATH_NS * problem.round_count * problem.target_width
    by_half = map_items(
        partial(_score_half, problem, problem.gather_targets()),
        len(problem.halves),
        half_ns,
        n_jobs,
    )
    by_round = list(zip(*by_half, strict=True))
    means = np.zeros((problem.round_count, problem.features.shape[1]))
    for totals, runs in zip(means, by_round, strict=True):
        for run in runs:
            totals[run.features] += run.scores / len(runs)
    return means, by_round


def _score_half(problem: LinearProblem, targets: Singles, index: int) -> list[_Run]:
    """Return a run for each round."""
    half = problem.halves[index]
    residuals, factors = half.compute_residuals(problem.features)
    rng = np.random.default_rng([index, *half.rows[:16]])
    residuals *= factors * (1 - _JITTER * rng.random(len(factors), np.float32))
    degrees = len(half.rows) - half.basis.shape[1]
    fits = fit_lassos(
        residuals.T,
        half.standardize_columns(targets).T,
        _choose_penalty_ratio(int(np.count_nonzero(factors)), degrees),
        min(_MAX_SIZE, int(_MAX_SIZE_PER_DEGREE * degrees)),
    )
    width = problem.target_width
    return [_score_fits(fits[i : i + width], degrees) for i in range(0, len(fits), width)]


def _choose_penalty_ratio(feature_count: int, degrees: int) -> float:
    """Return a quantile of the absolute correlation of Gaussian noise with a residual."""
    noise_size = min(_NOISE_SIZE, _NOISE_SIZE_PER_DEGREE * degrees)
    probability = min(_NOISE_SIZE_PER_FEATURE, noise_size / max(feature_count, 1))
    return float(np.sqrt(special.betainccinv(0.5, (degrees - 1) / 2, probability)))


def _score_fits(fits: list[LassoFit], degrees: int) -> _Run:
    """Combine the fits of one round: one for each class indicator, or only one."""
    statistics = [_compute_statistics(fit, degrees) for fit in fits]
    if len(fits) == 1:
        return _Run(fits[0].features, abs(statistics[0]))
    features, inverse = np.unique(np.hstack([fit.features for fit in fits]), return_inverse=True)
    return _Run(features, np.sqrt(np.bincount(inverse, np.hstack(statistics) ** 2)))


def _compute_statistics(fit: LassoFit, degrees: int) -> Floats:
    """Return the coefficients of the relaxed lasso (Meinshausen 2007), in standard errors.

    The standard error is that of the debiased lasso for uncorrelated features. One that allows for
    correlation would hide a group of similar features that are all associated with the target.
    """
    standard_error = fit.residual_norm * np.sqrt(degrees) / (degrees - len(fit.features))
    statistics: Floats = (fit.coefficients + fit.least_squares_coefficients) / (2 * standard_error)
    return statistics
