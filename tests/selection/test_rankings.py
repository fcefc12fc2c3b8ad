import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import (
    RFE,
    SelectFdr,
    SelectFromModel,
    SelectKBest,
    SequentialFeatureSelector,
    VarianceThreshold,
    f_classif,
    r_regression,
)
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import measurand as ms

y = np.arange(60) % 2
X = np.random.default_rng(0).normal(size=(60, 5)) + np.outer(y, [0, -2, 0, 3, 0.5])
FRAME = pd.DataFrame(X, columns=list("abcde"))
FOLDS = KFold(3)
TREE = DecisionTreeClassifier(random_state=0)


def resample_weights(model, X=X, y=y):
    return ms.resample_rankings(model, X, y, resampling=FOLDS).weights.toarray()


def compute_reference_weights(function, X=X, y=y):
    return np.array([function(X[rows], y[rows]) for rows, _ in FOLDS.split(X)])


def compute_ridge_weights(X, y):
    return Ridge().fit(X, y).coef_


def compute_f_scores(X, y):
    return f_classif(X, y)[0]


def compute_top_two_ridge_weights(X, y):
    first, second = compute_ridge_weights(X[:, [1, 3]], y)
    return [0, first, 0, second, 0]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (Ridge(), compute_ridge_weights),
        (compute_ridge_weights, compute_ridge_weights),
        (SelectFromModel(Ridge()), compute_ridge_weights),
        (SelectFromModel(Ridge(), importance_getter=lambda m: m.coef_), compute_ridge_weights),
        (GridSearchCV(Ridge(), {"alpha": [1]}, cv=2), compute_ridge_weights),
        (TransformedTargetRegressor(Ridge()), compute_ridge_weights),
        (make_pipeline(FunctionTransformer(lambda X: X[:, ::-1]), Ridge()), compute_ridge_weights),
        (TREE, lambda X, y: DecisionTreeClassifier(random_state=0).fit(X, y).feature_importances_),
        (SelectKBest(k=1), compute_f_scores),
        (SelectKBest(r_regression, k=1), r_regression),
        (
            SelectKBest(lambda X, y: compute_f_scores(X, y) - 5, k=1),
            lambda X, y: (compute_f_scores(X, y) - 5).clip(0),
        ),
        (make_pipeline(StandardScaler(), SelectKBest(k=2), PCA(), GaussianNB()), compute_f_scores),
        (make_pipeline(SelectKBest(k=2), Ridge()), compute_top_two_ridge_weights),
        (
            make_pipeline(SelectKBest(k=3), make_pipeline(SelectKBest(k=2), Ridge())),
            compute_top_two_ridge_weights,
        ),
        (make_pipeline(SelectFdr(alpha=1e-99), Ridge()), lambda X, y: np.zeros(5)),
        (
            RFE(Ridge(), n_features_to_select=2),
            lambda X, y: 5 - RFE(Ridge(), n_features_to_select=2).fit(X, y).ranking_,
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_weights_map_to_the_columns_of_x(model, expected):
    np.testing.assert_allclose(resample_weights(model), compute_reference_weights(expected))


def test_absolute_weights_are_summed_over_classes_and_expanded_columns():
    classes = np.arange(60) % 3
    expected = compute_reference_weights(
        lambda X, y: abs(LogisticRegression().fit(X, y).coef_).sum(0), y=classes
    )
    np.testing.assert_allclose(resample_weights(LogisticRegression(), y=classes), expected)
    columns = make_column_transformer((OneHotEncoder(), ["c"]), ("passthrough", ["b"]))
    actual = resample_weights(
        make_pipeline(columns, Ridge()), FRAME.assign(c=np.array(list("xyz"))[classes])
    )
    coefs = compute_reference_weights(
        compute_ridge_weights, np.column_stack([np.eye(3)[classes], X[:, 1]])
    )
    np.testing.assert_allclose(actual[:, [1, 2]].T, [coefs[:, 3], abs(coefs[:, :3]).sum(axis=1)])
    assert not actual[:, [0, 3, 4]].any()


@pytest.mark.filterwarnings("ignore:Features .* are constant", "ignore:invalid value")
def test_a_constant_column_is_unlisted():
    for model in SelectKBest(k=1), make_pipeline(VarianceThreshold(), Ridge()):
        assert (resample_weights(model, FRAME.assign(a=1.0)) != 0).tolist() == [
            [False] + [True] * 4
        ] * 3


def test_functions_return_labelled_weights_or_ranked_lists():
    def compute_labelled_scores(X, y):
        return pd.Series(compute_f_scores(X, y), X.columns).sort_values(ascending=False)

    for function in compute_labelled_scores, lambda X, y: compute_labelled_scores(X, y).to_dict():
        np.testing.assert_allclose(
            resample_weights(function, FRAME), compute_reference_weights(compute_f_scores)
        )
    np.testing.assert_allclose(
        resample_weights(compute_labelled_scores, pd.DataFrame(X)),
        compute_reference_weights(compute_f_scores),
    )
    assert resample_weights(lambda X, y: [0, 7, 0, 2, 2]).tolist() == [[0, 7, 0, 2, 2]] * 3
    expected = ms.resample_rankings(compute_f_scores, FRAME, y, 4).mean_rank()
    for function in (
        lambda X, y: compute_labelled_scores(X, y).index,
        lambda X, y: np.argsort(-compute_f_scores(X, y)),
    ):
        lists = ms.resample_rankings(function, FRAME, y, 4, returns="indices")
        assert lists.weights is None
        pd.testing.assert_series_equal(lists.mean_rank(), expected)


def test_splits_equal_those_of_resample_with_any_n_jobs():
    rankings = ms.resample_rankings(SelectKBest(k=1), sparse.csr_array(X), y, 6, rng=3, n_jobs=2)
    selections = ms.resample(SelectKBest(k=3), X, y, 6, rng=3)
    assert rankings.top(3).sets == selections.sets
    assert ms.compare("jaccard", rankings.top(2), selections).paired


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (GaussianNB(), "has no coef_"),
        (make_pipeline(SelectKBest(k=2), SequentialFeatureSelector(Ridge(), cv=2)), "has no coef_"),
        (make_pipeline(PCA(), Ridge()), "through PCA"),
        (SelectKBest(lambda X, y: -f_classif(X, y)[1], k=1), "above 0"),
        (Ridge, "an instance"),
        ("ridge", "not a str"),
        (lambda X, y: X, "a table"),
        (lambda X, y: {0, 1}, "returned a set"),
        (lambda X, y: [0.5, 0.2], "2 numbers for 5 columns"),
        (lambda X, y: [2, 1, 3, 5, 4], "look like ranks"),
        (lambda X, y: ["a", "a"], "more than once"),
        (lambda X, y: [np.nan, 1, 1, 1, 1], "'a' a missing weight"),
    ],
)
def test_invalid_model_is_rejected(model, message):
    with pytest.raises(ms.InputError, match=message):
        resample_weights(model, FRAME)


def test_bootstrap_rejects_a_final_model_that_cross_validates():
    with pytest.raises(ms.InputError, match="LassoCV cross-validates"):
        ms.resample_rankings(
            make_pipeline(StandardScaler(), LassoCV()), X, y, resampling="bootstrap"
        )


def test_a_study_takes_a_measure_of_rankings():
    models = {
        "ridge": Ridge(),
        "lasso": Lasso(0.1),
        "anova": SelectKBest(k=2),
        "function": compute_ridge_weights,
    }
    table = ms.study(models, X, y, "pearson", model=Ridge(), resampling=FOLDS, n_permutations=1)
    for name, model in models.items():
        expected = ms.evaluate("pearson", ms.resample_rankings(model, X, y, resampling=FOLDS))
        assert table.loc[name, "stability"] == expected.value
        assert ms.evaluate("pearson", table.loc[name, "rankings"]) == expected
    assert table["n_selected"].tolist() == [5, (resample_weights(Lasso(0.1)) != 0).sum() / 3, 2, 5]
    score = cross_val_score(Ridge(), X, y, cv=FOLDS).mean()
    assert table.loc[["ridge", "function"], "score"].tolist() == pytest.approx([score] * 2)
    assert isinstance(table.loc["ridge", "baseline_rankings"][0], ms.Rankings)


def expand_two_columns(X):
    X = np.asarray(X.toarray() if sparse.issparse(X) else X)
    return np.column_stack([X[:, [0, 2]], X[:, [0, 2]] ** 2, X[:, 0] * X[:, 2]])


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_step_that_drops_and_adds_columns_is_traced(container):
    output = {pd.DataFrame: "pandas", pl.DataFrame: "polars"}.get(container, "default")
    top_three = SelectKBest(k=3).set_output(transform=output)  # selects columns 1, 3 and 4
    for function, expected in (expand_two_columns, {1, 4}), (lambda X: X * 2, {1, 3, 4}):
        pipeline = make_pipeline(top_three, FunctionTransformer(function))
        data = container(X + np.outer(y, [0, 0, 0, 0, 3]))
        assert ms.resample(pipeline, data, y, 2).sets == (expected, expected)
