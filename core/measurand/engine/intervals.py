"""The third stage: a measure's values on subsets of the units, and its Student's t interval."""

import math
from collections.abc import Sequence

import numpy as np
lazy from scipy.special import stdtrit

from measurand.arrays import Floats
from measurand.engine.replicates import (
    ReplicateScores,
    check_subclass_support,
    raise_first_error,
    score_replicates,
)
from measurand.engine.state import Evaluation
from measurand.errors import InputError, Message, WayOut
from measurand.spec.input import Input
from measurand.spec.options import Option, Seed
from measurand.spec.results import Interval, Result
from measurand.spec.subsets import Jackknife, Subsets


def check_confidence(confidence: float) -> None:
    if not 0 < Option("confidence", float, 0.95).validate_value(confidence) < 1:
        raise InputError(f"{confidence=} must lie between 0 and 1, such as 0.95.")


def check_interval_protocol(data: Input) -> None:
    if not type(data).defines("take"):
        raise data.lacking("take", "An interval or test")
    if not hasattr(data, "n_units"):
        raise data.lacking("n_units", "An interval or test")


def draw_subsets(data: Input, seed: Seed, confidence: float) -> Subsets:
    """Return the subsets for an interval, or raise `InputError` before any work is done."""
    check_confidence(confidence)
    check_interval_protocol(data)
    subsets = data.subsets(np.random.default_rng([seed.entropy, 4]))
    if len(subsets) < 3:
        raise InputError(
            "An interval or test needs at least three runs, or three complementary pairs of runs, "
            "and ten to be reliable."
        )
    return subsets


def compute_replicates(evaluations: Sequence[Evaluation]) -> None:
    """Compute the value on each subset: by the scorer's jackknife, or else on shared subsets."""
    if not evaluations or (subsets := evaluations[0].subsets) is None:
        return
    pending = []
    for evaluation in (e for e in evaluations if not e.error):
        with evaluation.capture_error(is_interval=True):
            _check_interval_support(evaluation)
            if isinstance(subsets, Jackknife):
                finalize = evaluation.finalize_scores
                evaluation.replicates = evaluation.scorer.jackknife(subsets, finalize)
            if evaluation.replicates is None:
                pending.append(evaluation)
    scores = ReplicateScores([(evaluation.request, range(len(subsets))) for evaluation in pending])
    data = evaluations[0].data
    entropy = evaluations[0].seed.entropy
    score_replicates(scores, data, subsets.take, entropy, "Resampling")
    for evaluation, outcomes in zip(pending, scores.list_by_job(), strict=True):
        with evaluation.capture_error(is_interval=True):
            finalized = map(evaluation.finalize_scores, raise_first_error(outcomes))
            evaluation.replicates = np.array([values.mean() for values in finalized])


def _check_interval_support(evaluation: Evaluation) -> None:
    spec = evaluation.request.spec
    if not spec.interval:
        raise InputError(
            f"{spec.name} does not support confidence intervals (interval=False): coverage is "
            "below the nominal level."
        )
    check_subclass_support(spec, evaluation.data, "take")


def get_replicates(evaluation: Evaluation) -> tuple[Subsets, Floats]:
    """Return the subsets of an evaluation that has finished this stage, and its values on them."""
    assert evaluation.subsets is not None
    assert evaluation.replicates is not None
    return evaluation.subsets, evaluation.replicates


def build_interval(evaluation: Evaluation, result: Result, confidence: float) -> Interval:
    subsets, replicates = get_replicates(evaluation)
    variance = subsets.variance(replicates, result.value)
    error = math.sqrt(variance + compute_extra_variance(evaluation, result, variance))
    bounds = evaluation.request.spec.bounds_on(evaluation.data, result.correction)
    low, high = compute_t_interval(result.value, error, subsets.freedom, confidence, bounds)
    return Interval(result.value, low, high, confidence, error, result)


@np.errstate(divide="ignore", invalid="ignore")
def compute_extra_variance(evaluation: Evaluation, result: Result, variance: float) -> float:
    """Return the variance that the subsets miss: Monte Carlo error, rare events and drift."""
    if math.isnan(variance):
        return 0.0
    scorer, finalize = evaluation.scorer, evaluation.finalize_scores
    _, replicates = get_replicates(evaluation)
    unseen = scorer.unseen_variance(result.value, variance, finalize)
    drift = scorer.drift_variance(result.value, variance + unseen, replicates, finalize)
    return result.mc_error**2 + unseen + drift


def compute_t_interval(
    centre: float,
    standard_error: float,
    degrees_of_freedom: float,
    confidence: float,
    bounds: tuple[float, float],
) -> tuple[float, float]:
    margin = stdtrit(degrees_of_freedom, (1 + confidence) / 2) * standard_error
    # An imputed value may lie outside the bounds; the interval still contains it.
    lowest, highest = min(bounds[0], centre), max(bounds[1], centre)
    low, high = np.clip([centre - margin, centre + margin], lowest, highest)
    return float(low), float(high)


def explain_undefined_interval(evaluation: Evaluation, result: Result) -> Message | None:
    """Return the reason if the result has a value but its interval is NaN."""
    subsets, replicates = get_replicates(evaluation)
    is_all_zero = not (replicates.any() or result.value)
    if is_all_zero and math.isnan(compute_extra_variance(evaluation, result, 0.0)):
        return Message(
            f"The interval of {result.measure} is undefined: the value is 0 on every subset of the "
            "input, and without a finite upper bound nothing shows how large a change could be."
        )
    is_undefined = np.isnan(replicates)
    if math.isnan(result.value) or not is_undefined.any():
        return None
    included = subsets.positions(int(is_undefined.argmax()))
    excluded = np.setdiff1d(np.arange(evaluation.data.n_units), included)
    subset = f"without run {excluded[0]}" if len(excluded) == 1 else "on a part of the input"
    reason = f"The interval of {result.measure} is undefined, as the measure is {subset}."
    if "impute" not in evaluation.request.options:
        return Message(reason)
    return Message(reason, " ", WayOut("impute"), " a value to use instead.")
