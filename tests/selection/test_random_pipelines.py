"""Compare resample and study with random pipelines that scikit-learn alone fits on each split.

The reference does not use tracing: a column is selected if perturbing it changes the model's input.
"""

import numpy as np
import pandas as pd
import pytest
from sklearn import clone
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

import measurand as ms

ROW_COUNT = 48
COLUMN_COUNT = 12
RESAMPLE_COUNT = 3


class LowestMedianSelector(TransformerMixin, BaseEstimator):
    def __init__(self, k):
        self.k = k

    def fit(self, X, y):
        self.columns_ = np.argsort(np.median(X, axis=0))[: self.k]
        return self

    def transform(self, X):
        return np.asarray(X)[:, self.columns_]


def choose_option(rng, *options):
    return options[rng.integers(len(options))]


def make_random_selector(rng, k):
    return choose_option(
        rng,
        SelectKBest(f_regression, k=k),
        SelectFromModel(Ridge(), max_features=k, threshold=-np.inf),
        RFE(Ridge(), n_features_to_select=k, step=4),
        LowestMedianSelector(k),
    )


def make_random_step(rng, column_count):
    """Return a step for ``column_count`` input columns, and its number of output columns."""
    k = column_count - 2
    order = rng.permutation(column_count).tolist()
    branches = (make_random_selector(rng, 2), order[:4]), (MinMaxScaler(), order[4:-1])
    return choose_option(
        rng,
        (choose_option(rng, StandardScaler(), SimpleImputer(), "passthrough"), column_count),
        (FunctionTransformer(lambda X: np.asarray(X)[:, order[:k]]), k),
        (make_random_selector(rng, k), k),
        (make_pipeline(StandardScaler(), make_random_selector(rng, k)), k),
        (make_union(make_random_selector(rng, 2), make_random_selector(rng, k - 2)), k),
        (make_column_transformer(*branches), column_count - 3),
    )


def make_random_steps(rng):
    steps = [make_random_selector(rng, COLUMN_COUNT - 1)]
    column_count = COLUMN_COUNT - 1
    while column_count > 5 and rng.random() < 0.75:
        step, column_count = make_random_step(rng, column_count)
        steps.append(step)
    return steps + choose_option(rng, [], [StandardScaler()], [PCA(2)])


def record_train_indices(y, **arguments):
    train_indices = []
    row_indices = np.arange(ROW_COUNT)[:, None]
    ms.resample(
        lambda X, y: train_indices.append(X[:, 0]) or [0],
        row_indices,
        y,
        RESAMPLE_COUNT,
        **arguments,
    )
    return train_indices


def find_influential_columns(steps, X, convert):
    perturbed = X[0] + np.vstack([np.zeros(COLUMN_COUNT), np.eye(COLUMN_COUNT)])
    output = convert(perturbed)
    for _, step in steps:
        output = output if step == "passthrough" else step.transform(output)
    return frozenset(np.flatnonzero(abs(output[1:] - output[0]).max(axis=1) > 1e-9))


@pytest.mark.parametrize("seed", range(20))
def test_resample_and_study_equal_the_reference_fits(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(ROW_COUNT, COLUMN_COUNT))
    y = X[:, :4].sum(axis=1) + rng.normal(size=ROW_COUNT)
    y, model, metric = choose_option(
        rng, (y, Ridge(), r2_score), (1 * (y > 0), RidgeClassifier(), accuracy_score)
    )
    convert = choose_option(rng, np.asarray, lambda X: pd.DataFrame(X).add_prefix("gene "))
    options = choose_option(
        rng, {}, {"groups": np.arange(ROW_COUNT) // 3}, {"resampling": "bootstrap"}
    )
    steps = make_random_steps(rng)
    pipeline = make_pipeline(*steps, model)

    sets, scores = [], []
    for train in record_train_indices(y, **options):
        test = np.setdiff1d(range(ROW_COUNT), train)
        fitted = clone(pipeline).fit(convert(X[train]), y[train])
        sets.append(find_influential_columns(fitted.steps[:-1], X, convert))
        scores.append(metric(y[test], fitted.predict(convert(X[test]))))

    selectors = [pipeline, make_pipeline(*steps)]
    if seed % 5 == 0 and "resampling" not in options:
        selectors.append(GridSearchCV(pipeline, {}, scoring="neg_max_error", cv=2))
    table = ms.study(
        selectors, convert(X), y, "jaccard", model=model, n_resamples=RESAMPLE_COUNT, **options
    )
    assert ms.resample(pipeline, convert(X), y, RESAMPLE_COUNT, **options).sets == tuple(sets)
    for row in table.itertuples():
        assert row.selections.sets == tuple(sets)
        assert (row.score, row.score_sd) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))
