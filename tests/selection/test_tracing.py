"""Only the columns c and e are informative, c the most, so the expected selection is known."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.decomposition import PCA
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import SelectFromModel, SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import (
    FunctionTransformer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)

import measurand as ms

y = np.arange(60) % 2
X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 6)), columns=list("abcdef"))
X = X.assign(a=1.0, c=X["c"] + 20 * y, e=X["e"] + 5 * y)


class VarianceSelector(TransformerMixin, BaseEstimator):
    """A selector without get_support, whose output has the highest variance first."""

    def __init__(self, k):
        self.k = k

    def fit(self, X, y):
        dense = X.toarray() if sparse.issparse(X) else np.asarray(X)
        self.columns_ = np.argsort(-dense.std(axis=0), kind="stable")[: self.k]
        return self

    def transform(self, X):
        return (X if sparse.issparse(X) else np.asarray(X))[:, self.columns_].astype(np.float32)


class HalvingTransformer(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def transform(self, X):
        return X / 2


class ShiftingSelector(VarianceSelector):
    def transform(self, X):
        return super().transform(X) + 1  # the markers now identify the next columns


def get_selected_names(*steps, data=X):
    selector = make_pipeline(*steps) if steps[1:] else steps[0]
    selections = ms.resample(selector, data, y, 2)
    assert selections.sets[0] == selections.sets[1]
    return "".join("abcdef"[j] for j in sorted(selections.sets[0]))


def make_k_best(k):
    return SelectKBest(k=k)


def make_column_picker(*names):
    return FunctionTransformer(lambda X: X[list(names)], feature_names_out=lambda *_: list(names))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([VarianceThreshold(), StandardScaler(), make_k_best(2), PCA(1), GaussianNB()], "ce"),
        ([VarianceThreshold(), "passthrough", make_k_best(3), make_k_best(1)], "c"),
        ([make_pipeline(VarianceThreshold()), make_pipeline(make_k_best(2), PCA(1))], "ce"),
        (
            [
                make_column_transformer((StandardScaler(), ["f", "e"]), ("passthrough", ["b"])),
                make_k_best(1),
            ],
            "e",
        ),
        (
            [
                make_column_transformer(
                    ("drop", [0, 2]), (SimpleImputer(), [-1]), remainder=StandardScaler()
                ),
                make_k_best(1),
            ],
            "e",
        ),
        (
            [
                make_column_transformer((StandardScaler(), slice("c", "e")), (PCA(), [])),
                make_k_best(2),
            ],
            "ce",
        ),
        (
            [
                make_column_transformer(("passthrough", [False, True] * 2 + [True] * 2)),
                make_k_best(1),
            ],
            "e",
        ),
        (
            [
                make_column_transformer((StandardScaler(), make_column_selector("[bcf]"))),
                make_k_best(1),
            ],
            "c",
        ),
        (
            [
                make_column_transformer(
                    (make_k_best(1), ["f", "e"]),
                    (make_k_best(1), ["b", "c"]),
                    ("passthrough", ["d"]),
                )
            ],
            "cde",
        ),
        ([VarianceThreshold(), make_union(make_k_best(1), make_k_best(2))], "ce"),
        ([VarianceThreshold(), FunctionTransformer(np.arcsinh), make_k_best(2)], "ce"),
        ([VarianceThreshold(), FunctionTransformer(np.fliplr), make_k_best(1)], "c"),
        (
            [
                VarianceThreshold(),
                make_k_best(2),
                make_column_transformer(("passthrough", [1])),
                GaussianNB(),
            ],
            "e",
        ),
        (
            [
                VarianceThreshold(),
                make_k_best(2),
                FunctionTransformer(lambda X: X[:, 1:]),
                PCA(1),
                GaussianNB(),
            ],
            "e",
        ),
        ([VarianceThreshold(), make_k_best(4), VarianceSelector(2), GaussianNB()], "ce"),
        ([VarianceSelector(3), StandardScaler(), make_k_best(1)], "c"),
        ([VarianceSelector(2)], "ce"),
        (
            [
                VarianceSelector(2),
                BaggingClassifier(make_pipeline(FunctionTransformer(np.arcsinh), GaussianNB())),
            ],
            "ce",
        ),
        (
            [
                GridSearchCV(
                    make_pipeline(make_k_best(1), Ridge()), {"selectkbest": ["passthrough"]}
                )
            ],
            "abcdef",
        ),
        ([VarianceThreshold(), make_k_best(2), VarianceSelector(0), GaussianNB()], ""),
        ([VarianceSelector(2), HalvingTransformer(), GaussianNB()], "ce"),
        ([TransformedTargetRegressor(make_pipeline(VarianceSelector(2), Ridge()))], "ce"),
        ([FixedThresholdClassifier(make_pipeline(VarianceSelector(2), GaussianNB()))], "ce"),
        (
            [
                CalibratedClassifierCV(
                    make_pipeline(VarianceSelector(2), GaussianNB()), ensemble=False
                )
            ],
            "ce",
        ),
        ([make_column_picker("f", "e", "b"), make_k_best(1)], "e"),
        ([VarianceThreshold(), SelectFromModel(Lasso(100)), StandardScaler(), make_k_best(1)], ""),
    ],
)
def test_columns_map_back_to_x(steps, expected):
    assert get_selected_names(*steps) == expected


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_renamed_columns_in_any_container(output):
    first = make_column_transformer((StandardScaler(), ["f", "e"]), ("passthrough", ["c", "b"]))
    data = pl.from_pandas(X) if output == "polars" else X
    with sklearn.config_context(transform_output=output):
        assert get_selected_names(first, SimpleImputer(), make_k_best(2), data=data) == "ce"


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("convert", [pd.DataFrame, np.asarray])
def test_an_imputer_drops_and_adds_columns(convert):
    data = convert(X.assign(a=np.nan, b=X["b"].mask((y == 1) ^ (X.index % 7 == 0))))
    imputer = SimpleImputer(add_indicator=True)
    assert get_selected_names(imputer, VarianceThreshold(), make_k_best(3), data=data) == "bce"


def test_a_category_counts_if_any_of_its_levels_is_selected():
    data = X.assign(f=np.where((y == 1) ^ (X.index % 7 == 0), "red", "blue"))
    encoder = make_column_transformer((OneHotEncoder(), ["f"]), ("passthrough", ["b", "d"]))
    assert get_selected_names(encoder, make_k_best(2), data=data) == "f"


def test_a_search_gives_its_best_selector():
    steps = [("vary", VarianceThreshold()), ("select", "passthrough"), ("model", GaussianNB())]
    grid = {"select": [make_k_best(1), make_k_best(2)]}

    def score_by_k(pipeline, X, y):
        return pipeline["select"].k

    assert get_selected_names(GridSearchCV(Pipeline(steps), grid, scoring=score_by_k, cv=2)) == "ce"
    with pytest.raises(ms.InputError, match="refit=True"):
        get_selected_names(GridSearchCV(Pipeline(steps), grid, cv=2, refit=False))


@pytest.mark.parametrize(
    "step",
    [
        PCA(2),
        PolynomialFeatures(include_bias=False),
        FunctionTransformer(lambda X: X @ np.ones((5, 5))),
    ],
)
def test_steps_that_mix_columns_are_rejected(step):
    data = X.drop(columns="a").set_axis([f"pca{j}" for j in range(5)], axis=1)
    with pytest.raises(ms.InputError, match=f"through {type(step).__name__}"):
        get_selected_names(step, make_k_best(1), data=data)


def test_ensemble_of_selectors_is_rejected():
    with pytest.raises(ms.InputError, match="through BaggingClassifier"):
        get_selected_names(BaggingClassifier(make_pipeline(VarianceThreshold(), GaussianNB()), 2))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array, pl.from_pandas, pd.DataFrame])
def test_probing_distinguishes_equal_columns_in_any_container(convert):
    assert get_selected_names(VarianceSelector(1), data=convert(X.assign(f=X["c"]))) == "c"


@pytest.mark.parametrize(
    ("steps", "step_name"),
    [
        ([VarianceThreshold(), ShiftingSelector(2), GaussianNB()], "ShiftingSelector"),
        ([VarianceThreshold(), FunctionTransformer(lambda X: 2 * X[:, :2])], "FunctionTransformer"),
        ([VarianceThreshold(), PCA(3), VarianceSelector(1)], "PCA"),
        ([VarianceThreshold(), PCA(3), make_column_transformer(("passthrough", [0]))], "PCA"),
        (
            [
                VarianceThreshold(),
                BaggingClassifier(make_pipeline(VarianceSelector(1), GaussianNB())),
            ],
            "Bagg",
        ),
    ],
)
def test_untraceable_step_that_drops_columns_is_rejected(steps, step_name):
    with pytest.raises(ms.InputError, match=f"through {step_name}"):
        get_selected_names(*steps)


def test_rescaling_transformer_is_not_a_selector():
    with pytest.raises(ms.InputError, match="selects no features"):
        get_selected_names(HalvingTransformer(), GaussianNB())


def test_a_step_that_needs_arrays_gets_them():
    class ArrayOnlySelector(VarianceSelector):
        def transform(self, X):
            return X[:, self.columns_]

    assert get_selected_names(ArrayOnlySelector(2)) == "ce"


def test_failed_fit_is_not_reported_as_an_empty_selection():
    class FailingSelector(VarianceSelector):
        def fit(self, X, y):
            self.columns_ = []
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        get_selected_names(VarianceThreshold(), FailingSelector(2), StandardScaler())
