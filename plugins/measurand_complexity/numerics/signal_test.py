"""Test whether held-out predictions rank the rows better than chance.

Rows are compared only within their fold, because each fold has its own model, and only within
their batch.
"""

import math
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.special import ndtr, stdtr

import measurand as ms
from measurand.arrays import Floats, Ints, is_constant_within
from measurand_complexity.numerics.folds import (
    assign_folds,
    build_splits,
    get_fold_scheme,
    get_independent_units,
    group_duplicate_rows,
)
from measurand_complexity.numerics.predictions import Model, predict_probabilities, predict_targets
from measurand_complexity.numerics.rank_statistics import Auc, RankCorrelation, RankStatistic
from measurand_complexity.numerics.serial_dependence import get_sequences, is_one_series

# Each row of a pair is in the other's training set, which can double the null variance.
_VARIANCE_INFLATION = 2
_NULL_DRAW_COUNT = 200
#: Each contiguous fold is cut into this many segments, which count as independent.
_SEGMENTS_PER_BLOCK = 4


class Evidence(NamedTuple):
    #: An AUC or a rank correlation.
    score: float
    #: One-sided.
    p_value: float
    #: The mean score under the null model.
    null_score: float


def get_statistic_type(data: ms.Dataset) -> type[RankStatistic]:
    return Auc if isinstance(data, ms.ClassificationData) else RankCorrelation


@ms.intermediate
def _build_statistic(data: ms.Dataset, model: Model) -> tuple[RankStatistic, Ints, Ints]:
    """Return the statistic of the model's predictions, the tested rows, and their folds."""
    splits = build_splits(data)
    rows = np.concatenate([split.test for split in splits])
    folds = np.arange(len(splits)).repeat([len(split.test) for split in splits])
    cells = folds if data.batches is None else data.batches[rows] * len(splits) + folds
    predict: Any = predict_targets if isinstance(data, ms.RegressionData) else predict_probabilities
    statistic = get_statistic_type(data)(predict(data, model)[rows], cells, _weigh_rows(data)[rows])
    return statistic, rows, folds


def score_model(data: ms.Dataset, model: Model) -> float:
    """Return the score of `assess_signal`, without the cost of its test."""
    statistic, rows, _ = _build_statistic(data, model)
    return statistic.compute_value(data.y[rows])


@ms.intermediate
def assess_signal(data: ms.Dataset, model: Model) -> Evidence:
    statistic, rows, folds = _build_statistic(data, model)
    terms = statistic.compute_terms(data.y[rows])
    if not terms.any():
        return Evidence(statistic.chance_value, 0.5, statistic.chance_value)
    scheme = get_fold_scheme(data)
    null_score = statistic.chance_value
    if scheme in ("random", "blocks"):
        variance = statistic.compute_variance(data.y[rows])
        p_value = _test_independent_rows(terms, variance, group_duplicate_rows(data)[rows])
    else:
        p_value, null_score = _test_against_null_model(data, statistic, rows)
    if scheme == "blocks":
        p_value = max(p_value, _test_clusters(terms, _cut_segments(data, rows, folds)))
        if is_one_series(data):  # two unrelated trends are correlated in every segment
            series = data.with_time(np.arange(data.n_rows))
            p_value = max(p_value, _test_against_null_model(series, statistic, rows)[0])
    elif data.groups is not None and not is_constant_within(data.y, data.groups):
        # The null model shuffles the rows of a group, which may be a series of their own.
        p_value = max(p_value, _test_clusters(terms, data.groups[rows]))
    return Evidence(statistic.chance_value + float(terms.sum()), p_value, null_score)


def score_batches(data: ms.Dataset, batches: Ints) -> float:
    """Return the statistic of predicting the target by its mean in the batch's other folds."""
    folds = assign_folds(data, get_independent_units(data))
    is_classification = isinstance(data, ms.ClassificationData)
    targets = np.eye(data.y.max() + 1)[data.y] if is_classification else data.y[:, None]
    predictions = np.empty_like(targets)
    for fold in range(folds.max() + 1):
        train = folds != fold
        # One pseudo-row at the overall mean stands in for an unseen batch.
        totals = np.tile(targets[train].mean(axis=0), (batches.max() + 1, 1))
        np.add.at(totals, batches[train], targets[train])
        means = totals / (1 + np.bincount(batches[train], minlength=len(totals)))[:, None]
        predictions[~train] = means[batches[~train]]
    scores = predictions if is_classification else predictions[:, 0]
    statistic = get_statistic_type(data)(scores, folds, _weigh_rows(data))
    # In a small batch that is balanced by design, the other rows have the opposite target.
    return max(statistic.compute_value(data.y), statistic.chance_value)


def _weigh_rows(data: ms.Dataset) -> Floats:
    """Give each group a weight of 1, or a few large ones would decide the statistic."""
    return (
        np.ones(data.n_rows) if data.groups is None else 1 / np.bincount(data.groups)[data.groups]
    )


def _test_independent_rows(terms: Floats, variance: float, duplicates: Ints) -> float:
    """A z-test, given the variance under permutations. Duplicate rows count as one observation."""
    design_effect = max((np.bincount(duplicates, terms) ** 2).sum() / (terms**2).sum(), 1)
    return float(ndtr(-terms.sum() / math.sqrt(variance * design_effect * _VARIANCE_INFLATION)))


def _test_against_null_model(
    data: ms.Dataset, statistic: RankStatistic, rows: Ints
) -> tuple[float, float]:
    """A t-test against the same predictions on permuted targets. Return p and their mean score."""
    rng = np.random.default_rng(0)
    draws = [statistic.compute_value(data.at_random(rng).y[rows]) for _ in range(_NULL_DRAW_COUNT)]
    # Forward chaining never trains two rows on each other.
    variance = np.var(draws, ddof=1) * (1 if data.groups is None else _VARIANCE_INFLATION)
    excess = statistic.compute_value(data.y[rows]) - np.mean(draws)
    return _compute_p_value(float(excess), float(variance), len(draws) - 1), float(np.mean(draws))


def _test_clusters(terms: Floats, clusters: Ints) -> float:
    """A t-test with the cluster-robust variance of the sum of ``terms``."""
    totals = np.bincount(np.unique(clusters, return_inverse=True)[1], terms)
    if (count := len(totals)) < 2:
        return 0.5
    residuals = totals - totals.mean()
    variance = float(residuals @ residuals) * count / (count - 1)
    return _compute_p_value(terms.sum(), variance * _VARIANCE_INFLATION, count - 1)


def _compute_p_value(excess: float, variance: float, degrees_of_freedom: int) -> float:
    # The floor keeps rounding error from being significant where nothing varies.
    return float(stdtr(degrees_of_freedom, -excess / math.sqrt(max(variance, 1e-12))))


def _cut_segments(data: ms.Dataset, rows: Ints, folds: Ints) -> Ints:
    """Return a label for each of ``rows``: its fold, and its position within its block."""
    blocks = get_sequences(data)[rows] * (folds.max() + 1) + folds
    positions = np.lexsort((rows, blocks)).argsort() - np.sort(blocks).searchsorted(blocks)
    return (
        folds * _SEGMENTS_PER_BLOCK + positions * _SEGMENTS_PER_BLOCK // np.bincount(blocks)[blocks]
    )
