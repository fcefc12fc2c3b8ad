"""The selection is the set of columns on which the final model's predictions depend."""

import numpy as np
import pytest
from sklearn import clone, ensemble
from sklearn import linear_model as lm
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold, f_regression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import MultiOutputRegressor, RegressorChain
from sklearn.neighbors import KNeighborsRegressor, NearestCentroid
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVR, LinearSVC
from sklearn.tree import DecisionTreeRegressor

import measurand as ms

RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 12)) * np.r_[0.01, 0.01, np.ones(10)]
Y = X[:, 3] + X[:, 5] + X[:, 7] * X[:, 8] + 0.3 * RNG.normal(size=90)
CLASSES = np.digitize(Y, [-0.7, 0.7])
TARGETS = np.c_[Y, X[:, 10]]
FOLDS = KFold(3)
LASSO = lm.Lasso(0.35)
SVM = LinearSVC(penalty="l1", C=0.04, random_state=0)
TREE = DecisionTreeRegressor(max_depth=2, random_state=0)


class ThresholdedRidge(lm.Ridge):
    def fit(self, X, y):
        super().fit(X, y)
        self.coef_[abs(self.coef_) < 0.4] = 0
        return self


def find_influential_columns(fitted):
    methods = "predict_proba", "decision_function", "predict"
    predict = next(getattr(fitted, name) for name in methods if hasattr(fitted, name))
    rows, other_rows = np.random.default_rng(1).normal(size=(2, 300, 12)) * 2
    return {
        column
        for column, is_replaced in enumerate(np.eye(12, dtype=bool))
        if abs(predict(np.where(is_replaced, other_rows, rows)) - predict(rows)).max() > 1e-10
    }


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (LASSO, Y),
        (lm.OrthogonalMatchingPursuit(n_nonzero_coefs=3), Y),
        (lm.Lars(n_nonzero_coefs=3), Y),
        (lm.ARDRegression(threshold_lambda=30), Y),
        (lm.LinearRegression(positive=True), Y),
        (ThresholdedRidge(), Y),
        (lm.MultiTaskLasso(0.4), TARGETS),
        (MultiOutputRegressor(LASSO), TARGETS),
        (RegressorChain(LASSO), TARGETS),
        (
            lm.LogisticRegression(l1_ratio=1, alpha=9, solver="saga", tol=0.01, random_state=0),
            CLASSES,
        ),
        (lm.SGDClassifier(penalty="l1", alpha=0.2, random_state=0), CLASSES > 0),
        (SVM, CLASSES),
        (OneVsRestClassifier(SVM), CLASSES),
        (CalibratedClassifierCV(SVM, cv=2), CLASSES > 0),
        (GridSearchCV(LinearSVC(C=0.04, random_state=0), {"penalty": ["l1"]}, cv=2), CLASSES),
        (NearestCentroid(shrink_threshold=1.5), CLASSES),
        (TREE, Y),
        (ensemble.GradientBoostingRegressor(n_estimators=3, max_depth=1, random_state=0), Y),
        (ensemble.HistGradientBoostingRegressor(max_iter=3, max_depth=1), Y),
        (ensemble.BaggingRegressor(TREE, 2, max_features=4, random_state=0), Y),
        (ensemble.VotingRegressor([("lasso", LASSO), ("tree", TREE)]), Y),
        (TransformedTargetRegressor(make_pipeline(StandardScaler(), LASSO)), Y),
        (make_pipeline(PolynomialFeatures(), LASSO), Y),
        (make_pipeline(make_column_transformer((PCA(1), [0, 2]), ("passthrough", [1])), LASSO), Y),
    ],
    ids=lambda value: type(value).__name__,
)
def test_selection_equals_the_columns_that_change_predictions(model, y):
    pipeline = make_pipeline(VarianceThreshold(0.1), model)
    fits = [clone(pipeline).fit(X[train], y[train]) for train, _ in FOLDS.split(X)]
    expected = tuple(map(find_influential_columns, fits))
    assert 0 < min(map(len, expected)) < 10
    assert ms.resample(pipeline, X, y, resampling=FOLDS).sets == expected
    table = ms.study(pipeline, X, y, "jaccard", resampling=FOLDS)
    assert table["selections"].item().sets == expected


def test_study_of_rankings_reports_the_same_selection():
    pipeline = make_pipeline(VarianceThreshold(0.1), LASSO)
    table = ms.study(pipeline, X, Y, "spearman", n_resamples=3)
    assert table["selections"].item().sets == ms.resample(pipeline, X, Y, 3).sets
    assert ms.resample(LASSO, X, Y, 3).sets == ms.resample(pipeline, X, Y, 3).sets


def test_filter_scores_are_not_reported_for_a_sparse_model_without_weights():
    pipeline = make_pipeline(SelectKBest(k=8), OneVsRestClassifier(SVM))
    with pytest.raises(ms.InputError, match=r"pipeline\[:-1\]"):
        ms.resample_rankings(pipeline, X, CLASSES, 2)


def test_filter_selection_remains_available():
    pipeline = make_pipeline(VarianceThreshold(0.1), LASSO)
    table = ms.study(pipeline[:-1], X, Y, "jaccard", model=LASSO, n_resamples=3)
    expected = (set(range(2, 12)),) * 3
    assert table["selections"].item().sets == ms.resample(pipeline[:-1], X, Y, 3).sets == expected


@pytest.mark.parametrize(("alpha", "expected_size"), [(0.3, 10), (99, 0)])
def test_model_after_a_projection_uses_all_inputs_or_none(alpha, expected_size):
    pipeline = make_pipeline(VarianceThreshold(0.1), PCA(8), lm.Lasso(alpha))
    assert set(ms.resample(pipeline, X, Y, 2).sizes) == {expected_size}


@pytest.mark.parametrize(
    "model",
    [
        SVR(C=-1),
        KNeighborsRegressor(-1),
        lm.LogisticRegression(max_iter=-1),
        GridSearchCV(lm.Ridge(), {"alpha": [-1]}),
    ],
)
def test_dense_final_model_is_not_fitted(model):
    with pytest.raises(ValueError, match="parameter"):
        clone(model).fit(X, CLASSES)
    runs = ms.resample(make_pipeline(SelectKBest(f_regression, k=4), model), X, CLASSES, 2)
    assert set(runs.sizes) == {4}


def test_sparse_model_inside_an_unknown_wrapper_is_rejected():
    class Wrapper(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            self.model_ = clone(LASSO).fit(X, y)
            return self

        def predict(self, X):
            return self.model_.predict(X)

    with pytest.raises(ms.InputError, match=r"Lasso inside Wrapper.*pipeline\[:-1\]"):
        ms.resample(make_pipeline(VarianceThreshold(), Wrapper()), X, Y, 2)
