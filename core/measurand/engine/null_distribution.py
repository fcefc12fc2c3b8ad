"""The second stage: what a measure scores under the input's null model.

That gives the correction for chance, its p-value, and whether a value is informative. A scorer may
compute the expectation faster than by drawing whole inputs.
"""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from measurand.arrays import Floats, Ints
from measurand.engine.chance_levels import ChanceLevelEstimator
from measurand.engine.replicates import (
    ReplicateScores,
    check_subclass_support,
    draw_null_replicate,
    raise_first_error,
    score_replicates,
)
from measurand.engine.request import check_direction
from measurand.engine.state import Evaluation
from measurand.spec.chance import Expectation, compute_empirical_p_value

#: The total draws after each round that judges whether a value is informative.
_INFORMATIVE_DRAW_COUNTS = 1, 4, 19


def apply_scorer_expectation(evaluation: Evaluation) -> None:
    """Finish the stage if no shared draws are needed, as for a closed form or an enumeration."""
    request, scorer = evaluation.request, evaluation.scorer
    if request.correction:
        check_direction(request.spec, evaluation.data)
        if not request.null_draw:
            check_subclass_support(request.spec, evaluation.data, "at_random")
        scorer.check_scores_within_best()
        rng = np.random.default_rng(evaluation.seed.entropy)
        expectation = request.correction.expect(scorer, request.options["n_draws"], rng)
        if expectation is None:
            return
        evaluation.scale = scorer.build_scale(expectation)
    _update_informativeness(evaluation)


def sample_null_distributions(
    evaluations: Sequence[Evaluation], chance: ChanceLevelEstimator | None = None
) -> None:
    """Run the permutation test of each unfinished measure, on the same draws of each null model.

    A correction takes ``n_draws``. Otherwise the test is sequential, with early stopping after each
    of `_INFORMATIVE_DRAW_COUNTS`. With ``chance``, the other measures are scored on the same draws
    if their chance levels need them, so that no intermediate is computed twice.
    """
    while pending := [e for e in evaluations if e.is_informative is None and not e.error]:
        draw = pending[0].request.null_draw
        pending = [e for e in pending if e.request.null_draw is draw]
        data = pending[0].data
        entropy = pending[0].seed.entropy
        jobs = [(evaluation.request, _get_next_draws(evaluation)) for evaluation in pending]
        if chance and draw is None:
            others = [e.request for e in evaluations if e not in pending and not e.error]
            jobs += chance.list_jobs(others, max(indices.stop for _, indices in jobs))
        scores = ReplicateScores(jobs)
        is_complete = False
        try:
            score_replicates(
                scores, data, partial(draw_null_replicate, entropy, draw=draw), entropy, "Drawing"
            )
            is_complete = True
        finally:
            for evaluation, draws in zip(pending, scores.list_by_job(), strict=False):
                # After Ctrl-C, two draws still give an estimate with its error.
                if is_complete or len(draws) > 1:
                    with evaluation.capture_error():
                        _add_draws(evaluation, draws)
        if chance and draw is None:
            chance.record_scores(scores)


def _needs_estimate(evaluation: Evaluation) -> bool:
    return evaluation.request.correction is not None and evaluation.scale is None


def _get_next_draws(evaluation: Evaluation) -> range:
    """Return the indices of the draws that the evaluation needs next."""
    start = len(evaluation.null_scores)
    if _needs_estimate(evaluation):
        return range(start, evaluation.request.options["n_draws"] or evaluation.data.default_draws)
    return range(start, next(count for count in _INFORMATIVE_DRAW_COUNTS if count > start))


def _add_draws(evaluation: Evaluation, draws: list[Floats | BaseException]) -> None:
    if not _needs_estimate(evaluation) and any(isinstance(d, BaseException) for d in draws):
        evaluation.is_informative = True  # a draw without a value is no evidence against it
        return
    strata = evaluation.scorer.stratum_of
    stratum_sizes = np.bincount(strata)
    means = [np.bincount(strata, scores) / stratum_sizes for scores in raise_first_error(draws)]
    evaluation.null_scores += means
    if _needs_estimate(evaluation):
        evaluation.scale = evaluation.scorer.build_scale(
            _estimate_expectation(evaluation, stratum_sizes)
        )
    _update_informativeness(evaluation)


def _estimate_expectation(evaluation: Evaluation, stratum_sizes: Ints) -> Expectation:
    """Return the mean and the p-value over the draws on which the measure is defined."""
    scorer, draws = evaluation.scorer, np.array(evaluation.null_scores)
    defined_counts = (~np.isnan(draws)).sum(axis=0)
    mean = np.nansum(draws, axis=0) / defined_counts
    variance = np.nansum((draws - mean) ** 2, axis=0) / (defined_counts - 1) / defined_counts
    observed = np.bincount(scorer.stratum_of, scorer.scores) / stratum_sizes
    weights = np.where(np.isnan(observed), 0, stratum_sizes / stratum_sizes.sum())
    null_values = np.where(weights > 0, draws, 0) @ weights
    observed_value = float(np.nan_to_num(observed) @ weights) if weights.any() else math.nan
    p_value = compute_empirical_p_value(null_values, observed_value, scorer.spec.sign)
    return Expectation(mean, variance, len(draws), p_value, draws)


def _update_informativeness(evaluation: Evaluation) -> None:
    if not evaluation.needs_informativeness:
        evaluation.is_informative = True
        return
    null_values = np.array([scores.mean() for scores in evaluation.null_scores])
    evaluation.is_informative = evaluation.scorer.is_informative(null_values)
    if evaluation.is_informative is None and len(null_values) >= _INFORMATIVE_DRAW_COUNTS[-1]:
        evaluation.is_informative = True
