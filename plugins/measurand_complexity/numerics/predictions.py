"""Each row's out-of-fold prediction, cached for each dataset."""

import functools
import importlib
from typing import Any, Literal

import numpy as np
lazy import sklearn
lazy from threadpoolctl import ThreadpoolController

import measurand as ms
from measurand.arrays import Bools, Floats, Ints
from measurand.compute import in_threads, isolate_warnings, serial_blas
from measurand_complexity.numerics import boosting, linear_models
from measurand_complexity.numerics.folds import Split, build_splits
from measurand_complexity.numerics.neighbour_model import (
    average_neighbour_targets,
    find_neighbour_rows,
)
from measurand_complexity.numerics.task import Task

Model = Literal["guess", "linear", "sparse", "boosted", "neighbours"]

#: Boosting grows a tree for each class in each round.
MAX_BOOSTED_CLASSES = 200
#: The limit on rows x classes, at which the probabilities take 1.6 GB.
MAX_PROBABILITIES = 200_000_000
# Each round of boosting grows a tree for each class, and each tree scans every column. A diagnosis
# boosts up to this many trees x columns, where a tree's overhead counts as a minimum of columns.
_MAX_BOOSTING_WORK = 300
_MIN_TREE_COLUMNS = 20
_CLASSIFIERS = {
    "linear": linear_models.predict_logistic,
    "sparse": linear_models.predict_sparse_logistic,
    "boosted": boosting.predict_boosted_probabilities,
}
_REGRESSORS = {
    "linear": linear_models.predict_ridge,
    "sparse": linear_models.predict_sparse_ridge,
    "boosted": boosting.predict_boosted_targets,
}
# On fewer cells a fit mostly holds the GIL, so threads slow it down.
_MIN_THREADED_CELLS = 300_000


def choose_models(data: ms.Dataset) -> list[Model]:
    """Return the models that suit the table's shape, besides the guess."""
    class_count = len(data.classes) if isinstance(data, ms.ClassificationData) else 1
    tree_count = 1 if class_count == 2 else class_count
    work = tree_count * max(len(data.column_names), _MIN_TREE_COLUMNS)
    if work <= _MAX_BOOSTING_WORK:
        return ["linear", "boosted"]
    is_embedding = data.metric == "cosine" and not data.is_sparse  # no column matters by itself
    return ["linear", "neighbours"] if is_embedding else ["linear", "sparse", "neighbours"]


@ms.intermediate
def predict_probabilities(data: ms.ClassificationData, model: Model) -> Floats:
    """Return rows x classes of held-out probabilities.

    A class unseen in training gets 0, and a row that no split tests gets NaN.
    """
    _check_class_count(data, model)
    # Numbering the classes by `class_ranks` makes the fits invariant to the label encoding.
    ranks = data.class_ranks[data.y]
    classes_by_rank = data.class_ranks.argsort()

    table = np.full((data.n_rows, len(data.classes)), np.nan)
    for split, predictions in zip(
        build_splits(data), _predict_by_fold(data, ranks, model), strict=True
    ):
        table[split.test] = 0
        table[np.ix_(split.test, classes_by_rank[np.unique(ranks[split.train])])] = predictions
    return table


def select_classes(data: ms.ClassificationData, odds: Floats) -> Ints:
    """Return each row's most probable class, as an index into ``data.classes``."""
    classes_by_rank = data.class_ranks.argsort()  # ties must not depend on the label names
    return classes_by_rank[odds[:, classes_by_rank].argmax(axis=1)]


def mark_model_errors(data: ms.ClassificationData, model: Model) -> Floats:
    """Return `mark_errors` of the model's held-out probabilities."""
    if model == "guess" and data.time is None:
        # The largest class of the other folds tends to be the smallest one of the test fold.
        return mark_errors(data, data.class_sizes[None].astype(float))
    return mark_errors(data, predict_probabilities(data, model))


def mark_errors(data: ms.ClassificationData, odds: Floats) -> Floats:
    """Return 1 where the most probable class is wrong, 0 where right, and NaN without odds."""
    return np.where(np.isnan(odds[:, 0]), np.nan, select_classes(data, odds) != data.y)


@ms.intermediate
def predict_targets(data: ms.RegressionData, model: Model) -> Floats:
    """Return each row's held-out prediction, in the units of ``data.y``, or NaN if it has none."""
    predicted = np.full(data.n_rows, np.nan)
    y = data.y.copy()
    is_extreme = mark_extreme_targets(data)
    y[is_extreme] = np.median(y[~is_extreme])
    by_fold = _predict_by_fold(data, y, model)
    for split, predictions in zip(build_splits(data), by_fold, strict=True):
        # A linear model would extrapolate without limit from one far cell.
        low, high = y[split.train].min(), y[split.train].max()
        predicted[split.test] = predictions.clip(2 * low - high, 2 * high - low)
    return predicted


def compute_squared_errors(data: ms.RegressionData, model: Model) -> Floats:
    """Return each row's squared held-out error, or NaN if it has none or its target is extreme."""
    squared_errors = (predict_targets(data, model) - data.y) ** 2
    return np.where(mark_extreme_targets(data), np.nan, squared_errors)


def mark_extreme_targets(data: ms.RegressionData) -> Bools:
    """Mark the rows whose target is a sentinel or the like. The models take it as the median."""
    is_extreme = np.zeros(data.n_rows, bool)
    for cells in data.extreme_cells:
        is_extreme[cells.rows] |= cells.column is None
    return is_extreme


def _predict_by_fold(data: ms.Dataset, y: Any, model: Model) -> list[Floats]:
    folds = build_splits(data)
    is_regression = isinstance(data, ms.RegressionData)
    guess = linear_models.predict_mean if is_regression else linear_models.predict_class_priors
    if model == "guess":
        return [guess(y, split) for split in folds]
    if model == "neighbours":
        neighbours = find_neighbour_rows(data)
        return [average_neighbour_targets(neighbours[s.test], y, s.train) for s in folds]
    task = Task.from_dataset(data, y)
    fit_and_predict = (_REGRESSORS if is_regression else _CLASSIFIERS)[model]
    openmp = _get_openmp_controller()

    def predict_fold(split: Split) -> Floats:
        return fit_and_predict(task, split) if np.ptp(y[split.train]) else guess(y, split)

    def fit_folds(start: int, stop: int) -> list[Floats]:
        # Parallelise over folds, because rounding under OpenMP depends on its thread count.
        with (
            openmp.limit(limits=1),
            sklearn.config_context(skip_parameter_validation=True),
            # Warnings about convergence, rare classes and constant features do not affect the
            # measure, which is the error of the model as fitted.
            isolate_warnings(UserWarning),
        ):
            return [predict_fold(split) for split in folds[start:stop]]

    fold_ns = 1e9 if task.X.size + task.codes.size >= _MIN_THREADED_CELLS else 0
    with serial_blas:
        chunks = in_threads(fit_folds, len(folds), item_ns=fold_ns, label="Fitting models")
    return [predictions for chunk in chunks for predictions in chunk]


@functools.cache
def _get_openmp_controller() -> Any:
    """Return the controller of scikit-learn's OpenMP library. The lookup is slow."""
    importlib.import_module("sklearn")  # the lookup finds only libraries that are loaded
    return ThreadpoolController().select(user_api="openmp")


def _check_class_count(data: ms.ClassificationData, model: Model) -> None:
    max_classes = MAX_PROBABILITIES // data.n_rows
    if model == "boosted":
        max_classes = min(max_classes, MAX_BOOSTED_CLASSES)
    if len(data.classes) > max_classes:
        raise ms.InputError(
            f"On {data.n_rows:,} rows, {model}_error takes at most {max_classes:,} classes, but "
            f"y has {len(data.classes):,}. Merge or sample the classes."
        )
