"""Selectors from other libraries, and mocks of survival models and of faulty estimators."""

import numpy as np
import pandas as pd
import pytest
from boruta import BorutaPy
from sklearn import clone
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, SelectorMixin
from sklearn.linear_model import Lasso
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from skrebate import ReliefF

import measurand as ms

y = (np.arange(60) % 4 == 0).astype(int)
X = np.random.default_rng(0).normal(size=(60, 8)) + np.outer(y, np.linspace(0, 2, 8))
FOLDS = KFold(3)


def make_boruta():
    forest = RandomForestClassifier(max_depth=2)
    selector = BorutaPy(forest, 8, max_iter=9, alpha=0.5, random_state=0)
    return selector, lambda fitted: np.flatnonzero(fitted.support_)


def make_relief():
    return ReliefF(n_features_to_select=2, n_neighbors=3), lambda fitted: fitted.top_features_[:2]


@pytest.mark.parametrize(
    ("data", "labels"), [(X, y), (pd.DataFrame(X).add_prefix("gene "), pd.Series(y))]
)
@pytest.mark.parametrize("make_selector", [make_boruta, make_relief])
def test_selectors_without_get_support(make_selector, data, labels):
    selector, get_selected_columns = make_selector()
    pipeline = make_pipeline(SelectKBest(k=6), selector, GaussianNB())
    expected_alone, expected_in_pipeline = [], []
    for train, _ in FOLDS.split(X):
        expected_alone.append(set(get_selected_columns(clone(selector).fit(X[train], y[train]))))
        first, last = clone(pipeline)[:2].fit(X[train], y[train])
        expected_in_pipeline.append(
            set(first.get_support(indices=True)[get_selected_columns(last)])
        )
    assert list(ms.resample(pipeline, data, labels, resampling=FOLDS).sets) == expected_in_pipeline
    assert list(ms.resample(selector, data, labels, resampling=FOLDS).sets) == expected_alone
    table = ms.study(selector, data, labels, "jaccard", model=GaussianNB(), resampling=FOLDS)
    assert list(table["selections"].item().sets) == expected_alone


def test_relief_breaks_ties_at_random():
    data = np.c_[y, np.tile(X[:, :1], 12)]
    runs = ms.resample(ReliefF(n_features_to_select=3, n_neighbors=3), data, y, 10)
    assert all(0 in selected and len(selected) == 3 for selected in runs.sets)
    assert len(set().union(*runs.sets)) > 7


SURVIVAL = np.array(
    list(zip(1 - y, np.exp(-X[:, 5] - X[:, 6]), strict=True)), [("event", bool), ("time", float)]
)


class PathModel(BaseEstimator):
    """Has coef_ of shape features x penalties, and predicts with the last penalty."""

    def __init__(self, alphas=(0.3,)):
        self.alphas = alphas

    def fit(self, X, y):
        self.n_features_in_ = X.shape[1]
        risk = -np.log(y["time"])
        self.coef_ = np.transpose([Lasso(alpha).fit(X, risk).coef_ for alpha in self.alphas])
        return self

    def predict(self, X):
        return X @ self.coef_[:, -1]

    def score(self, X, y):
        risk = self.predict(X)
        is_comparable = y["event"][:, None] & (y["time"][:, None] < y["time"])
        return (np.sign(risk[:, None] - risk)[is_comparable].mean() + 1) / 2


class CoxPathModel(PathModel):
    def predict_survival_function(self, X):
        raise NotImplementedError


@pytest.mark.parametrize("alphas", [(0.3,), (9, 0.3), (9,) * 7 + (0.3,)])
def test_cox_model_is_read_at_its_last_penalty(alphas):
    model = CoxPathModel(alphas)
    for selector in model, SelectFromModel(model), RFE(model, n_features_to_select=2):
        assert ms.resample(selector, X, SURVIVAL, resampling=FOLDS).sets == ({5, 6},) * 3
    expected = [
        Lasso(0.3).fit(X[rows], X[rows, 5] + X[rows, 6]).coef_ for rows, _ in FOLDS.split(X)
    ]
    rankings = ms.resample_rankings(model, X, SURVIVAL, resampling=FOLDS)
    np.testing.assert_allclose(rankings.weights.toarray(), expected)


def test_survival_models_are_scored_by_concordance():
    model = CoxPathModel((0.01,))
    first = SelectKBest(lambda X, y: np.arange(8) == 5, k=1)
    pipeline = make_pipeline(first, model)
    selections = iter([[], [5], [5]])
    selectors = [pipeline, first, lambda X, y: next(selections)]
    table = ms.study(selectors, X, SURVIVAL, "jaccard", model=model, resampling=FOLDS)
    scores = cross_val_score(pipeline, X, SURVIVAL, cv=FOLDS)
    expected = [scores.mean(), scores.mean(), np.mean([0.5, *scores[1:]])]
    assert list(table["score"]) == pytest.approx(expected)
    assert set(table["scoring"]) == {"concordance"}


class ShortMask(SelectorMixin, BaseEstimator):
    def fit(self, X, y):
        self.mask_ = np.ones(1, bool)
        return self

    def _get_support_mask(self):
        return self.mask_


class IndexSupport(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def get_support(self):
        return [0, 6]

    def transform(self, X):
        return X[:, self.get_support()]


@pytest.mark.parametrize("selector", [SelectFromModel(PathModel()), PathModel(), ShortMask()])
def test_mask_or_weights_of_wrong_length_are_rejected(selector):
    with pytest.raises(ms.InputError, match=r"(PathModel|ShortMask).* 8 columns"):
        ms.resample(selector, X, SURVIVAL, 2)


def test_support_of_indices_is_traced_by_transform():
    assert ms.resample(IndexSupport(), X, y, 2).sets[0] == {0, 6}


class OpaqueForest(BaseEstimator):
    def fit(self, X, y):
        self.n_features_in_ = X.shape[1]
        return self

    def predict(self, X):
        return X[:, 0]

    @property
    def feature_importances_(self):
        raise NotImplementedError


@pytest.mark.parametrize("function", [ms.resample, ms.resample_rankings])
@pytest.mark.parametrize(
    "wrap", [clone, SelectFromModel, RFE, lambda model: make_pipeline(SelectKBest(k=2), model)]
)
def test_unimplemented_importances_name_the_model_and_the_remedy(function, wrap):
    with pytest.raises(ms.InputError, match=r"OpaqueForest .*permutation_importance"):
        function(wrap(OpaqueForest()), X, y, 2)


class AnnData:
    def __init__(self):
        self.X = X
        self.obs = pd.DataFrame(index=range(60))
        self.shape = X.shape

    def __len__(self):
        return 60

    def __getitem__(self, index):
        return self


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (AnnData(), r"type AnnData.*to_df\(\)"),
        (iter(X), "type iterator.*data frame"),
        ([[1, 2], [3]], "differ in length"),
    ],
)
def test_unsupported_table_names_its_type_and_the_remedy(data, message):
    with pytest.raises(ms.InputError, match=message):
        ms.resample(SelectKBest(k=2), data, y)
    with pytest.raises(ms.InputError, match=message):
        ms.ClassificationData(data, y)
