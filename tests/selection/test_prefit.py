"""An estimator that keeps a fit from before the resampling is rejected."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingRegressor
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import measurand as ms

X, y = np.random.default_rng(0).normal(size=(40, 6)), np.arange(40) % 2
FITTED = Ridge().fit(X, y)
FROZEN = FrozenEstimator(FITTED)


class SelfCloningRidge(Ridge):
    def __sklearn_clone__(self):
        return self


class PlainModel:
    """Has no get_params, so clone makes a deep copy."""

    coef_ = None

    def fit(self, X, y):
        if self.coef_ is None:
            self.coef_ = Ridge().fit(X, y).coef_
        return self

    def predict(self, X):
        return X @ self.coef_


PREFIT_MODELS = [
    FROZEN,
    SelfCloningRidge().fit(X, y),
    PlainModel().fit(X, y),
    StackingRegressor([("ridge", FITTED)], cv="prefit"),
    CalibratedClassifierCV(FrozenEstimator(LogisticRegression().fit(X, y))),
]


@pytest.mark.parametrize("function", [ms.resample, ms.resample_rankings])
@pytest.mark.parametrize(
    "selector",
    [
        *map(SelectFromModel, PREFIT_MODELS[:3]),
        SelectFromModel(FITTED, prefit=True),
        make_pipeline(FrozenEstimator(SelectKBest(k=2).fit(X, y)), Ridge()),
        ms.StabilitySelection(SelectFromModel(FROZEN)),
        GridSearchCV(SelectFromModel(Ridge()), {"estimator": [Ridge(), FROZEN]}),
        GridSearchCV(SelectFromModel(FITTED), {"prefit": [False, True]}),
    ],
)
def test_prefit_selector_is_rejected(function, selector):
    with pytest.raises(ms.InputError, match="has seen all rows"):
        function(selector, X, y, 2)


@pytest.mark.parametrize("model", PREFIT_MODELS)
def test_prefit_model_or_grid_value_of_a_study_is_rejected(model):
    for selector, options in [
        (SelectKBest(k=2), {"model": model}),
        (SelectFromModel(Ridge()), {"model": Ridge(), "grid": {"estimator": [model]}}),
        (lambda X, y, estimator: [0], {"model": Ridge(), "grid": {"estimator": [model]}}),
    ]:
        with pytest.raises(ms.InputError, match="has seen all rows"):
            ms.study(selector, X, y, "jaccard", **options)


@pytest.mark.parametrize("model", [FITTED, SelfCloningRidge(), PlainModel()])
def test_refitted_estimator_is_accepted(model):
    expected = ms.resample_rankings(Ridge(), X, y, 4).values
    np.testing.assert_array_equal(ms.resample_rankings(model, X, y, 4).values, expected)
