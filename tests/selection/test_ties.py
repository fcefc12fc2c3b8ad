"""The column index never decides a tie, and results without ties are those of scikit-learn."""

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import clone
from sklearn import feature_selection as fs
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import measurand as ms

y = np.arange(40) % 2
X = np.random.default_rng(0).normal(size=(40, 30))
STUMP = DecisionTreeClassifier(max_depth=1)
FOLDS = KFold(4)


def score_equally(X, y):
    return np.ones(X.shape[1])


def score_as_nan(X, y):
    return np.full(X.shape[1], np.nan)


def score_with_rounding_error(X, y):
    return 1 + np.arange(X.shape[1]) * 2.0**-52


TIED_SELECTORS = [
    fs.SelectKBest(score_equally, k=3),
    fs.SelectKBest(score_as_nan, k=3),
    fs.SelectKBest(score_with_rounding_error, k=3),
    fs.SelectPercentile(score_equally, percentile=10),
    fs.GenericUnivariateSelect(score_equally, mode="k_best", param=3),
    fs.SelectFromModel(Ridge(), max_features=3, importance_getter=lambda model: np.ones(30)),
    fs.RFE(Lasso(99), n_features_to_select=3, step=9),
    fs.RFECV(Lasso(99), min_features_to_select=3, step=27, cv=2),
    fs.SequentialFeatureSelector(DummyClassifier(), n_features_to_select=1, cv=2),
    GridSearchCV(
        make_pipeline("passthrough", Ridge()),
        {"passthrough": [fs.SelectKBest(score_equally, k=3)]},
        cv=2,
    ),
]


@pytest.mark.parametrize("selector", TIED_SELECTORS, ids=lambda value: type(value).__name__)
def test_tied_columns_do_not_replicate(selector):
    runs = ms.resample(selector, X, y, 12, resampling="halves")
    assert set(runs.sizes) in ({1}, {3})
    assert abs(ms.evaluate("nogueira", runs).value) < 0.15


def test_tie_breaking_is_seeded_and_independent_of_workers():
    selector = TIED_SELECTORS[-1]
    expected = ms.resample(selector, X, y, 4).sets
    assert ms.resample(selector, X, y, 4, n_jobs=2).sets == expected
    with joblib.parallel_config("threading", n_jobs=2):
        assert ms.resample(selector, X, y, 4).sets == expected
    assert ms.resample(selector, X, y, 4, rng=1).sets != expected


def test_scores_above_the_tie_are_always_selected():
    runs = ms.resample(fs.SelectKBest(lambda X, y: np.r_[2, 0, np.ones(28)], k=3), X, y)
    assert all(0 in selected and 1 not in selected for selected in runs.sets)


@pytest.mark.parametrize(
    "options", [{"threshold": -np.inf, "max_features": 10}, {"threshold": "median"}]
)
def test_zero_importance_columns_are_not_selected(options):
    runs = ms.resample(fs.SelectFromModel(STUMP, **options), X + np.outer(y, np.eye(30)[7]) * 9, y)
    assert set(runs.sets) == {frozenset({7})}


def test_elimination_order_of_unused_columns_is_random():
    rankings = ms.resample_rankings(fs.RFE(STUMP, n_features_to_select=1), X[:, :15], y, 10)
    assert abs(ms.evaluate("spearman", rankings).value) < 0.15


@pytest.mark.parametrize(
    "selector",
    [
        fs.SelectPercentile(percentile=20),
        fs.SelectFromModel(RandomForestClassifier(10, random_state=0), max_features=5),
        fs.RFE(Ridge(), n_features_to_select=4, step=5),
        fs.RFECV(Ridge(), step=10, cv=2),
        fs.SequentialFeatureSelector(Ridge(), n_features_to_select=1, cv=2),
        fs.SequentialFeatureSelector(Ridge(), n_features_to_select=29, direction="backward", cv=2),
    ],
    ids=lambda value: type(value).__name__,
)
def test_results_without_ties_are_unchanged(selector):
    fits = [clone(selector).fit(X[train], y[train]) for train, _ in FOLDS.split(X)]
    expected = tuple(set(fitted.get_support(indices=True)) for fitted in fits)
    assert ms.resample(selector, X, y, resampling=FOLDS).sets == expected


# Columns 0 to 3 are identical on the train rows, and differ on the test rows.
TRAIN, TEST = np.arange(20), np.arange(20, 40)
X_DUPLICATED = np.c_[np.where(np.arange(40)[:, None] < 20, X[:, :1], X[:, :4]), X[:, 4]]
TARGET = X[:, 0]
SPLITS = [(TRAIN, TEST)] * 24


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array])
@pytest.mark.parametrize(
    ("selector", "model"),
    [
        (fs.SelectKBest(lambda X, y: np.r_[np.ones(4), 0], k=1), LinearRegression()),
        (fs.SelectFromModel(Lasso(0.1), max_features=1), LinearRegression()),
        (make_pipeline(fs.SelectFromModel(Lasso(0.1), max_features=1), LinearRegression()), None),
    ],
)
def test_duplicate_columns_are_selected_at_random_and_the_reported_one_is_scored(
    selector, model, convert
):
    table = ms.study(
        selector, convert(X_DUPLICATED), TARGET, "jaccard", model=model, resampling=SPLITS
    )
    sets = table["selections"].item().sets
    assert set(sets) == {frozenset({column}) for column in range(4)}
    assert sets == ms.resample(selector, convert(X_DUPLICATED), TARGET, resampling=SPLITS).sets
    scores = [
        LinearRegression().fit(columns[TRAIN], TARGET[TRAIN]).score(columns[TEST], TARGET[TEST])
        for columns in (X_DUPLICATED[:, list(selected)] for selected in sets)
    ]
    assert table["score"].item() == pytest.approx(np.mean(scores))


def test_weight_goes_to_a_random_duplicate_column():
    weights = ms.resample_rankings(
        Lasso(0.1), X_DUPLICATED, TARGET, resampling=SPLITS
    ).weights.toarray()
    assert set(weights.argmax(axis=1)) == {0, 1, 2, 3}


def test_dropped_duplicate_is_never_reported():
    pipeline = make_pipeline(make_column_transformer(("passthrough", [1, 2, 4])), Lasso(0.1))
    runs = ms.resample(pipeline, X_DUPLICATED, TARGET, resampling=SPLITS)
    assert set().union(*runs.sets) == {1, 2}
