"""The findings on whether the features carry signal, and on rows that depend on each other."""

import math
from typing import Any, NamedTuple

import numpy as np

import measurand as ms
from measurand.arrays import Ints, is_constant_within
from measurand_complexity.findings.formatting import MODEL_NAMES, abbreviate_names, join_phrases
from measurand_complexity.numerics.clusters import find_tight_clusters
from measurand_complexity.numerics.column_scores import score_columns
from measurand_complexity.numerics.folds import FoldScheme, get_fold_scheme
from measurand_complexity.numerics.predictions import Model
from measurand_complexity.numerics.signal_test import (
    assess_signal,
    get_statistic_type,
    score_batches,
    score_model,
)

#: The threshold for the p-value, after Bonferroni correction for the number of models.
SIGNIFICANCE_LEVEL = 0.01
#: Up to this p-value, the text does not say that no signal was found.
_MAX_INCONCLUSIVE_P_VALUE = 0.05
# The approximations are inaccurate in the far tail.
_MIN_P_VALUE = 1e-4
# If holding out clusters removes the first fraction of the score's excess over chance, that is
# reported. From the second on, the signal must also be significant without them.
_MIN_REPORTED_LOSS = 0.1
_MIN_RETESTED_LOSS = 0.25
_MIN_SUBSAMPLE_SIZE, _MAX_SUBSAMPLE_SIZE = 500, 4_000
_MIN_SUBSAMPLE_STEP = 4
#: A null model that scores this much above chance shows a trend that all groups share.
_MIN_TREND_EXCESS = 0.2
_TEST_SETS: dict[FoldScheme, str] = {
    "random": "held-out rows",
    "blocks": "held-out blocks of rows",
    "groups": "held-out groups",
    "time": "later rows",
}
_VARIANCE_METHODS: dict[FoldScheme, str] = {
    "random": "twice the variance of shuffled targets",
    "blocks": "twice the variance between contiguous segments of rows",
    "groups": "twice the variance of targets permuted by group",
    "time": "the variance of targets permuted with their autocorrelation intact",
}


class Signal(NamedTuple):
    findings: list[ms.Finding]
    #: The best model and its score, if signal is claimed.
    model: Model | None
    score: float


class _ClusterCheck(NamedTuple):
    cluster_count: int
    score: float
    has_signal: bool


def find_signal(data: ms.Dataset, models: list[Model]) -> Signal:
    """Return the finding "signal", then "dependence" if rows are dependent but undeclared."""
    best, is_found = _select_best_model(data, models)
    score = assess_signal(data, best).score
    check = _hold_out_clusters(data, models, score) if is_found else None
    is_found &= check is None or check.has_signal
    figures = _build_figures(data, models) | {"found": is_found}
    text = _describe_signal(data, best, _compute_p_values(data, models)[best], is_found, check)
    if is_found and len(data.column_names) > 1:
        figures["strongest_column"] = name = str(
            data.column_names[int(score_columns(data).argmax())]
        )
        text += f" The strongest single column is “{abbreviate_names([name])[name]}”."
    if data.batches is not None:
        figures["batch_alone"] = batch_score = score_batches(data, data.batches)
        text += f" The batch alone predicts the target with {_format_score(data, batch_score)}."
        if is_constant_within(data.y, data.batches):
            text = (
                "No signal can be claimed: the batch determines the target, so the two cannot be "
                "separated. That needs batches in which the target varies."
            )
    findings = [ms.Finding("signal", text, figures)]
    if check or get_fold_scheme(data) == "blocks":
        findings.append(_build_dependence_finding(data, score, check))
    return Signal(findings, best if is_found else None, score)


def _compute_p_values(data: ms.Dataset, models: list[Model]) -> dict[Model, float]:
    return {model: min(len(models) * assess_signal(data, model).p_value, 1.0) for model in models}


def _select_best_model(data: ms.Dataset, models: list[Model]) -> tuple[Model, bool]:
    """Return the best of the significant models, or else of all, and whether it is significant."""
    p_values = _compute_p_values(data, models)
    significant = [model for model in models if p_values[model] < SIGNIFICANCE_LEVEL]
    best = max(significant or models, key=lambda model: assess_signal(data, model).score)
    return best, bool(significant)


def _hold_out_clusters(data: ms.Dataset, models: list[Model], score: float) -> _ClusterCheck | None:
    """Return the test with tight clusters as groups, if there are any and the score drops."""
    is_declared = data.groups is not None or data.time is not None
    if is_declared or (clusters := find_tight_clusters(data)) is None:
        return None
    grouped = data.with_groups(clusters)
    excess = score - get_statistic_type(data).chance_value
    if _score_subsample(grouped, score) > score - _MIN_REPORTED_LOSS * excess:
        return None
    grouped_score = -math.inf
    for model in models:  # the quickest is first, and often settles the question
        grouped_score = max(grouped_score, score_model(grouped, model))
        if score - grouped_score < _MIN_REPORTED_LOSS * excess:
            return None
    is_retested = score - grouped_score >= _MIN_RETESTED_LOSS * excess
    has_signal = not is_retested or _select_best_model(grouped, models)[1]
    return _ClusterCheck(grouped.n_groups, grouped_score, has_signal)


def _score_subsample(data: ms.Dataset, full_score: float) -> float:
    """Return a cheap lower bound on the linear model's score, as fewer rows only lower it."""
    step = max(data.n_rows // _MAX_SUBSAMPLE_SIZE, _MIN_SUBSAMPLE_STEP)
    rows = data.row_keys.argsort()[::step]
    # With few rows or a weak signal, the sampling error would exceed the loss that is tested for.
    is_strong = 2 * full_score > 1 + get_statistic_type(data).chance_value
    if not (is_strong and len(rows) >= _MIN_SUBSAMPLE_SIZE and np.ptp(data.y[rows])):
        return -math.inf
    return score_model(data.take(rows), "linear")


def _format_score(data: ms.Dataset, score: float) -> str:
    name = get_statistic_type(data).name
    return f"{'an' if name.isupper() else 'a'} {name} of {score:z.2f}"


def _describe_signal(
    data: ms.Dataset, model: Model, p_value: float, is_found: bool, check: _ClusterCheck | None
) -> str:
    statistic = get_statistic_type(data)
    scheme = get_fold_scheme(data)
    test_set = _TEST_SETS[scheme] + " of other groups" * (
        scheme == "time" and data.groups is not None
    )
    score = (
        f"{'within batches, ' * (data.batches is not None)}the {statistic.name} of "
        f"{MODEL_NAMES[model]} on {test_set} is {assess_signal(data, model).score:z.2f}"
    )
    chance = f"{statistic.chance_value:g}"
    if is_found:
        return f"The features carry signal: {score}, against {chance} by chance."
    if data.time is not None and _follows_time(data, data.time, model):
        return (
            f"No signal can be claimed: {score}, but the target follows the time, so a trend of "
            "the features would do as well."
        ) + " To compare before and after a treatment, omit time." * (data.groups is not None)
    if check:
        return (
            f"No signal is claimed: {score}, but only {check.score:z.2f} with clusters of similar "
            f"rows held out, against {chance} by chance. If rows share a subject, give groups."
        )
    if p_value < _MAX_INCONCLUSIVE_P_VALUE:
        return (
            f"The test of signal is inconclusive: {score}, against {chance} by chance, but "
            f"p = {p_value:.2g} is above the level of {SIGNIFICANCE_LEVEL:g}."
        ) + " Dependence between rows lowers the effective sample size." * (scheme != "random")
    return (
        f"No signal was found: {score}, which is not clearly above the {chance} of chance. More "
        f"{'rows' if data.groups is None else 'groups'} or another model might still find one."
    )


def _follows_time(data: ms.Dataset, time: Ints, model: Model) -> bool:
    excess = assess_signal(data, model).null_score - get_statistic_type(data).chance_value
    is_schedule = data.groups is not None and time.max() < data.n_groups // 2
    return excess > _MIN_TREND_EXCESS or (is_schedule and is_constant_within(data.y, time))


def _build_figures(data: ms.Dataset, models: list[Model]) -> dict[str, Any]:
    statistic = get_statistic_type(data)
    is_classification = isinstance(data, ms.ClassificationData)
    learners = {
        "linear": "penalised logistic regression" if is_classification else "ridge regression",
        "sparse": "a linear model of the features that an F-test found in the training rows",
        "boosted": "histogram gradient boosting",
        "neighbours": "the weighted mean of the nearest training rows",
    }
    scheme = get_fold_scheme(data)
    table = [
        {
            "model": MODEL_NAMES[model],
            statistic.name: assess_signal(data, model).score,
            "p_value": max(p_value, _MIN_P_VALUE),
        }
        for model, p_value in _compute_p_values(data, models).items()
    ]
    method = (
        f"The target of {_TEST_SETS[scheme]} was predicted by "
        f"{join_phrases(learners[model] for model in models)}. Signal was judged by a one-sided "
        f"test of the {statistic.name} within folds{' and batches' * (data.batches is not None)}, "
        f"with {_VARIANCE_METHODS[scheme]}, and a Bonferroni correction for the number of models."
        + " All groups had the same weight."
        * (data.groups is not None)
    )
    return {
        "found": False,
        "by_chance": statistic.chance_value,
        "p_needed": SIGNIFICANCE_LEVEL,
        "models": table,
        "method": method,
    }


def _build_dependence_finding(
    data: ms.Dataset, score: float, check: _ClusterCheck | None
) -> ms.Finding:
    has_blocks = get_fold_scheme(data) == "blocks"
    figures: dict[str, Any] = {"contiguous_blocks": has_blocks}
    sentences = []
    if has_blocks:
        sentences.append(
            "Consecutive rows are dependent, so the held-out errors use contiguous blocks in the "
            "order given. If the rows belong to subjects or form a series, give groups or time."
        )
    if check:
        name = get_statistic_type(data).name
        figures |= {
            "clusters": check.cluster_count,
            name: score,
            f"{name}_of_new_clusters": check.score,
        }
        sentences.append(
            f"The rows form {check.cluster_count:,} tight clusters. Cross-validation grouped by "
            f"cluster lowers the {name} from {score:z.2f} to {check.score:z.2f}. If the clusters "
            "are repeated measurements, the error estimates are optimistically biased: give their "
            "subjects as groups. If they are subtypes that also occur in new data, the first score "
            "applies."
        )
    else:
        sentences.append("Until then, the other measures treat the rows as independent.")
    return ms.Finding("dependence", " ".join(sentences), figures)
