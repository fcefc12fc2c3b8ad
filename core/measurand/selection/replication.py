"""Replication: the agreement between runs on disjoint halves of the rows."""

import math
import pickle
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve
lazy from scipy.spatial.distance import squareform

from measurand.arrays import Floats, Ints
from measurand.engine.intervals import check_confidence
from measurand.engine.pipeline import compute_result, run_evaluation
from measurand.engine.replicates import check_subclass_support
from measurand.engine.request import CorrectionMethod, Measure, Request, merge_options
from measurand.engine.state import Evaluation
from measurand.errors import InputError, Message, UndefinedMeasureWarning
from measurand.inputs.runs.base import COMPLEMENTARY_HALVES, Runs
from measurand.registry import Registry, get_default_registry
from measurand.selection.consensus import suggest_pairing
from measurand.selection.replication_interval import build_interval, estimate_dataset_error
from measurand.spec.chance import compute_empirical_p_value
from measurand.spec.options import Seed
from measurand.spec.results import Detail, Interval, Result
from measurand.spec.scorer import get_span

MIN_PAIRS = 3
#: The variance between datasets is estimated from all runs of at most this many pairs.
_MAX_CROSSED_PAIRS = 25


def replication(
    measure: Measure,
    runs: Runs,
    confidence: float = 0.95,
    *,
    correction: CorrectionMethod = None,
    n_draws: int | None = None,
    impute: float | None = None,
    rng: Any = 0,
    registry: Registry | None = None,
    **options: Any,
) -> Interval:
    """Return the mean of a measure between complementary halves, with its interval.

    Runs that share rows agree even on noise. The halves of a pair share none, so this estimates the
    agreement between two independent studies of half the size.

    Parameters
    ----------
    measure : str or MeasureSpec
        A measure of selections or rankings. Further keywords are its options.
    runs : Selections or Rankings
        Drawn with ``resampling="halves"``, or declared with ``in_pairs``.
    confidence : float
        The level of the interval, which is for the mean agreement of new studies of that size.

    Returns
    -------
    Interval
        With ``value``, ``low`` and ``high``. ``result.per("split")`` has each pair's value.
        If the runs have ``permuted_runs``, ``p_value`` tests the value against theirs.
        The limits are NaN, with a warning, if all pairs repeat one split, as with two groups.

    Examples
    --------
    >>> import measurand as ms
    >>> runs = ms.Selections([[0, 1], [0, 1], [0, 1], [2, 3], [0], [0, 2]], 10).in_pairs()
    >>> ms.replication("jaccard", runs).value
    0.5
    """
    if not isinstance(runs, Runs):
        hint = " Pass its attribute selections." * hasattr(runs, "selections")
        raise InputError(
            f"Replication takes Selections or Rankings, not {type(runs).__name__}.{hint}"
        )
    check_confidence(confidence)
    options = merge_options(options, correction, n_draws, impute)
    request = Request.build(measure, runs.family, options, registry or get_default_registry())
    interval = compute_replication(request, runs, confidence, Seed.from_rng(rng))
    if math.isnan(interval.low):
        state = "is undefined" if math.isnan(interval.value) else "has no interval"
        message = f"The replication of {request.spec.name} {state}. {interval.result.reason}"
        warnings.warn(message, UndefinedMeasureWarning, stacklevel=2)
    return interval


def compute_replication(request: Request, runs: Runs, confidence: float, seed: Seed) -> Interval:
    request.check_input(runs)
    pairs = runs.complementary_pairs()
    _require_pairs(runs, len(pairs))
    check_subclass_support(request.spec, runs, "take")
    results = _evaluate_pairs(request, runs, seed)
    values = np.array([result.value for result in results])
    lows, highs = zip(
        *(request.spec.bounds_on(runs.take(pair), results[0].correction) for pair in pairs),
        strict=True,
    )
    bounds = min(lows), max(highs)
    result = _average_results(results, pairs.tolist())
    if runs.permuted_runs and result.best:
        null_values = compute_null_replications(request, runs.permuted_runs, seed)
        sign = 1 if result.best == "high" else -1
        # Halves that select nothing have no value, and do not agree better than the observed ones.
        null_values[np.isnan(null_values)] = result.value - sign * (1 + abs(result.value))
        result = evolve(result, p_value=compute_empirical_p_value(null_values, result.value, sign))
    distinct_indices = _find_distinct_splits(runs, pairs)
    if len(distinct_indices) == 1 or math.isnan(result.value):
        reason = (
            f"All {len(pairs)} pairs of runs repeat one split of the rows, so the variance cannot "
            "be estimated. Use more groups."
        )
        return _omit_interval(result, confidence, reason)

    scores = _score_all_pairs(
        request, runs.take(pairs[distinct_indices[:_MAX_CROSSED_PAIRS]].ravel()), seed
    )
    if not (span := get_span(bounds, np.nanmax(abs(scores)))):
        return _omit_interval(result, confidence, "Every pair scores 0, and no bound is declared.")
    # All pairs may score the same by chance, so allow for one pair that differs by one feature.
    resolution = span / _estimate_list_length(runs, request)
    sample_variance = values[distinct_indices].var(ddof=1)
    split_variance = (sample_variance + resolution**2) / len(distinct_indices) + result.mc_error**2
    unit_count = (runs.drawing and runs.drawing.unit_count) or math.inf
    degrees_of_freedom = min(len(distinct_indices), unit_count) - 1
    self_score = compute_result(request, runs.take(pairs[0, [0, 0]]), seed).value
    dataset_error = estimate_dataset_error(scores, values[distinct_indices], self_score)
    return build_interval(
        result, dataset_error, split_variance, degrees_of_freedom, confidence, bounds
    )


def _require_pairs(runs: Runs, pair_count: int) -> None:
    cause = (
        f"Replication needs at least {MIN_PAIRS} pairs of runs on complementary halves, but these "
        f"runs have {pair_count}."
    )
    if pair_count < MIN_PAIRS and runs.drawing == COMPLEMENTARY_HALVES:
        raise InputError(
            f"{cause} Make at least {2 * MIN_PAIRS} runs (n_resamples), two for each split."
        )
    if not pair_count:
        scheme_text = f" They were made on {runs.drawing.words}." if runs.drawing else ""
        raise InputError(f"{cause}{scheme_text} ", suggest_pairing(runs))


def compute_null_replications(request: Request, permuted: Sequence[Runs], seed: Seed) -> Floats:
    """Return the replication on each permutation of the target."""
    return np.array(
        [
            np.mean([result.value for result in _evaluate_pairs(request, runs, seed)])
            for runs in permuted
        ]
    )


def _evaluate_pairs(request: Request, runs: Runs, seed: Seed) -> list[Result]:
    """Evaluate the measure on each complementary pair of runs separately."""
    return [compute_result(request, runs.take(pair), seed) for pair in runs.complementary_pairs()]


def _omit_interval(result: Result, confidence: float, reason: str) -> Interval:
    result = evolve(result, reason=result.reason or reason)
    return Interval(result.value, math.nan, math.nan, confidence, math.nan, result)


def _find_distinct_splits(runs: Runs, pairs: Ints) -> Ints:
    """Return the index of the first pair that was made on each distinct split of the rows."""
    if runs.drawing and runs.drawing.sample_ids is not None:
        splits = np.sort(runs.drawing.sample_ids[pairs], axis=1)
        return np.sort(np.unique(splits, axis=0, return_index=True)[1])
    # The train rows of imported runs are unknown. Unless the runs are so stable that two halves
    # agree exactly, a duplicate pair of runs is assumed to come from a duplicate split.
    contents = [frozenset(_serialize_run(runs, run) for run in pair) for pair in pairs]
    if any(len(content) == 1 for content in contents):
        return np.arange(len(pairs))
    return np.array([contents.index(content) for content in dict.fromkeys(contents)])


def _serialize_run(runs: Runs, index: int) -> bytes:
    state = runs.take(np.array([index, index])).__getstate__()
    shared_state = runs.__getstate__()
    return pickle.dumps(
        [value for name, value in state.items() if value is not shared_state.get(name)]
    )


@np.errstate(divide="ignore", invalid="ignore")
def _score_all_pairs(request: Request, runs: Runs, seed: Seed) -> Floats:
    """Return the symmetric matrix of the measure's value for each pair of runs."""
    if request.spec.pairwise:
        scores = compute_result(request, runs, seed).details["pair"].values
        return (scores + scores.T) / 2 if scores.ndim == 2 else np.asarray(squareform(scores))
    # Correcting each of the pairs would cost far more than the value, so one correction serves all.
    evaluation = Evaluation(request, runs.take(np.arange(2)), seed)
    run_evaluation(evaluation)
    pairs = np.column_stack(np.triu_indices(runs.n_runs, 1))
    raw = [request.build_scorer(runs.take(pair), seed.entropy).scores for pair in pairs]
    return np.asarray(squareform([evaluation.finalize_scores(scores)[0] for scores in raw]))


def _estimate_list_length(runs: Runs, request: Request) -> float:
    """Return approximately how many features of a run determine the value."""
    mean_size = float(np.mean(getattr(runs, "sizes", runs.n_features or 1)))
    return max(min(mean_size, request.options.get("k") or math.inf), 1)


def _average_results(results: list[Result], pairs: list[list[int]]) -> Result:
    def average_field(name: str) -> Any:
        values = [getattr(result, name) for result in results]
        return None if None in values else float(np.mean(values))

    values = np.array([result.value for result in results])
    reason = None
    if len(undefined := np.flatnonzero(np.isnan(values))):
        first, second = pairs[undefined[0]]
        reason = Message(
            f"{len(undefined)} of {len(pairs)} pairs of halves have no value. For runs {first} and "
            f"{second}, taken alone: ",
            results[undefined[0]].reason or "",
        )
    # All pairs use the same null draws, so their Monte Carlo errors do not average out.
    means = {name: average_field(name) for name in ("value", "raw", "expected", "mc_error")}
    details = {"split": Detail(values, None)}
    return evolve(results[0], **means, reason=reason, p_value=None, details=details)
