"""Held-out errors detect real signal, and none in noise."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict

import measurand as ms
from measurand_complexity.numerics import boosting, linear_models, logistic
from measurand_complexity.numerics.folds import build_splits
from measurand_complexity.numerics.predictions import (
    choose_models,
    mark_errors,
    predict_probabilities,
    predict_targets,
)
from measurand_complexity.numerics.task import Task

NAMES = ["guess_error", "linear_error", "boosted_error"]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def evaluate_errors(data):
    report = ms.profile(data, ["held-out"])
    return [report[name].value for name in NAMES]


def test_only_trees_learn_an_interaction(rng):
    X = rng.normal(size=(500, 3))
    guess, linear, boosted = evaluate_errors(ms.ClassificationData(X, X[:, 0] * X[:, 1] > 0))
    assert min(guess, linear) > 0.35
    assert boosted < 0.1
    guess, linear, boosted = evaluate_errors(ms.RegressionData(X, abs(X[:, 0])))
    assert boosted < 0.1 * guess < 0.11 * linear


def test_errors_match_reference_models():
    guess, linear, boosted = evaluate_errors(ms.ClassificationData(*load_wine(return_X_y=True)))
    assert guess == pytest.approx(1 - 71 / 178)
    assert max(linear, boosted) < 0.06
    X, y = load_diabetes(return_X_y=True)
    data = ms.RegressionData(X, y)
    folds = KFold(5, shuffle=True, random_state=0)
    expected = np.mean((cross_val_predict(RidgeCV(), X, data.y, cv=folds) - data.y) ** 2)
    assert evaluate_errors(data)[:2] == pytest.approx([data.y.var(), expected], rel=0.03)


@pytest.mark.parametrize(("shape", "n_copies"), [((100, 60), 1), ((100, 8), 4)])
def test_noise_is_not_learnt_even_with_duplicates(shape, n_copies, rng):
    X = rng.normal(size=shape).repeat(n_copies, 0)
    y = rng.normal(size=100).repeat(n_copies)
    guess, *others = evaluate_errors(ms.ClassificationData(X, y > np.median(y)))
    assert min(others) > guess - 0.15  # three standard errors of 100 rows
    guess, *others = evaluate_errors(ms.RegressionData(X, y))
    assert min(others) > 0.85 * guess


def test_duplicates_stay_in_one_fold_regardless_of_label(rng):
    X = rng.normal(size=(30, 2)).repeat(3, axis=0)
    folds = build_splits(ms.ClassificationData(X, rng.integers(3, size=90)))
    assert sorted(np.concatenate([split.test for split in folds])) == list(range(90))
    for test, train, inner_train, validation in folds:
        assert not set(test // 3) & set(train // 3)
        assert not set(inner_train // 3) & set(validation // 3)
        assert sorted([*inner_train, *validation]) == sorted(train)


@pytest.mark.parametrize(
    "model",
    [
        linear_models.predict_logistic,
        linear_models.predict_ridge,
        linear_models.predict_sparse_logistic,
        linear_models.predict_sparse_ridge,
        boosting.predict_boosted_probabilities,
        boosting.predict_boosted_targets,
    ],
)
def test_a_prediction_depends_on_no_other_held_out_row(model, rng):
    X = rng.normal(size=(100, 3))
    data = ms.ClassificationData(X, X[:, 0] + rng.normal(size=100) > 0)
    split = build_splits(data)[0]
    task = Task.from_dataset(data, data.y)
    changed = task._replace(X=task.X.copy(), y=data.y.copy())
    changed.X[split.test[1:]] = 1000
    changed.y[split.test] = 0
    np.testing.assert_array_equal(model(task, split)[0], model(changed, split)[0])


def test_low_cardinality_table_is_learnt_despite_duplicates(rng):
    table = pd.DataFrame({"site": rng.choice(list("abc"), 120), "sex": rng.choice(["f", "m"], 120)})
    assert evaluate_errors(ms.ClassificationData(table, table.site == "b"))[1:] == [0, 0]


def test_sparse_features_give_the_errors_of_dense_ones(rng):
    X = rng.random((80, 6)) * (rng.random((80, 6)) < 0.4)
    dense_data, sparse_data = (
        ms.ClassificationData(matrix, X[:, 0] > 0) for matrix in (X, sparse.csr_array(X))
    )
    assert evaluate_errors(sparse_data) == evaluate_errors(dense_data)


def test_a_wide_sparse_matrix_is_learnt_without_making_it_dense(rng, monkeypatch):
    monkeypatch.setattr(ms.Dataset, "columns", None)
    monkeypatch.setattr(boosting, "_MAX_NUMERIC_FEATURES", 50)
    y = np.arange(300) % 2
    words = sparse.random_array((300, 30_000), density=0.002, random_state=rng)
    X = sparse.hstack([words, np.column_stack([y, 1 - y] * 5) * rng.random((300, 10))], "csr")
    classification, regression = (
        input_type(X, y, metric="cosine")
        for input_type in (ms.ClassificationData, ms.RegressionData)
    )
    for model in "linear", "sparse", "boosted":
        assert not mark_errors(classification, predict_probabilities(classification, model)).any()
        assert np.mean((predict_targets(regression, model) - y) ** 2) < 0.2 * y.var()


def test_singleton_class_is_always_misclassified(rng):
    y = np.array([0] * 20 + [1] + [2] * 20)
    data = ms.ClassificationData(rng.normal(size=(41, 2)) + 9 * y[:, None], y)
    for model in "linear", "boosted":
        assert ms.evaluate(f"{model}_error", data).per_class[1] == 1
        assert predict_probabilities(data, model)[20, 1] == 0
        np.testing.assert_allclose(predict_probabilities(data, model).sum(axis=1), 1)


def test_boosting_rejects_too_many_classes(rng):
    data = ms.ClassificationData(rng.normal(size=(600, 2)), np.arange(600) // 2)
    with pytest.raises(ms.InputError, match="at most 200 classes"):
        ms.evaluate("boosted_error", data)


@pytest.mark.parametrize("n_derived", [0, 3])
def test_a_category_that_decides_the_class_is_learnable(n_derived):
    city = np.random.default_rng(0).integers(40, size=1000)
    X = np.column_stack([city, *(city // step for step in (3, 7, 11)[:n_derived])])
    data = ms.ClassificationData(X, city % 2, categorical=[0])
    assert ms.evaluate("linear_error", data).value == 0


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(
    ("width", "convert"), [(6, np.asarray), (150, np.asarray), (6, sparse.csr_array)]
)
def test_logistic_regression_equals_that_of_scikit_learn(class_count, width, convert, rng):
    y = np.arange(120) % class_count
    X = (rng.normal(size=(120, width)) + rng.normal(size=(120, 1)) + 3).astype(np.float32)
    X[:, 0] += y
    model = logistic.LogisticRegression(convert(X), y)
    model.fit(2.0, tolerance=1e-8)
    expected = LogisticRegression(alpha=2.0, tol=1e-10, max_iter=5000).fit(X.astype(float), y)
    assert model.predict_probabilities(convert(X)) == pytest.approx(
        expected.predict_proba(X), abs=3e-3
    )


def test_the_neighbour_model_averages_only_training_rows(rng):
    X = rng.normal(size=(60, 2))
    data = ms.RegressionData(X, X[:, 0])
    predicted = predict_targets(data, "neighbours")
    for split in build_splits(data):
        for row in split.test:
            nearest = np.linalg.norm(data.X - data.X[row], axis=1).argsort()[1:21]
            weights = np.isin(nearest, split.train) / np.sqrt(np.arange(1, 21))
            targets = [*data.y[nearest], data.y[split.train].mean()]
            assert predicted[row] == pytest.approx(np.average(targets, weights=[*weights, 0.25]))


def test_a_wide_table_gets_a_sparse_model_that_finds_its_one_feature(rng):
    X = rng.normal(size=(80, 1000))
    data = ms.ClassificationData(X, X[:, 0] > 0)
    assert choose_models(data) == ["linear", "sparse", "neighbours"]
    assert mark_errors(data, predict_probabilities(data, "sparse")).mean() < 0.1


def test_a_sentinel_cell_barely_changes_the_errors(rng):
    X = rng.normal(size=(400, 4))
    y = X[:, 0] + 0.1 * rng.normal(size=400)
    expected = [
        evaluate_errors(ms.ClassificationData(X, y > 0)),
        evaluate_errors(ms.RegressionData(X, y)),
    ]
    X[X[:, 0].argmax(), 0] = 999999
    assert evaluate_errors(ms.ClassificationData(X, y > 0)) == pytest.approx(expected[0], abs=0.015)
    assert evaluate_errors(ms.RegressionData(X, y)) == pytest.approx(expected[1], rel=0.3)


def test_the_models_see_which_cells_were_missing(rng):
    y = np.arange(100) % 2
    X = pd.DataFrame({"age": rng.normal(size=100), "boat": np.where(y, "yes", None)})
    assert evaluate_errors(ms.ClassificationData(X, y, missing="impute"))[1:] == [0, 0]


def test_a_few_wrong_labels_do_not_hold_out_whole_sorted_classes(rng):
    subjects = np.arange(30).repeat(8)
    y = subjects // 10
    X = rng.normal(size=(30, 6))[subjects] + 3 * y[:, None] + 0.1 * rng.normal(size=(240, 6))
    y[[20, 100, 180, 204]] = 1, 2, 0, 1
    assert ms.evaluate("guess_error", ms.ClassificationData(X, y)).value < 0.7


def test_a_sentinel_target_does_not_change_the_other_predictions(rng):
    X = rng.normal(size=(200, 3))
    y = X[:, 0].copy()
    y[0] = 999999
    data = ms.RegressionData(X, y, normalize=False)
    assert np.mean((predict_targets(data, "linear") - y)[1:] ** 2) < 0.01


def test_openmp_is_limited_even_if_scikit_learn_is_not_yet_imported():
    script = (
        "from measurand_complexity.numerics.predictions import _get_openmp_controller\n"
        "assert _get_openmp_controller().lib_controllers"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_guess_error_is_the_no_information_rate_on_unbalanced_folds():
    groups = np.arange(8).repeat(10)
    X = np.random.default_rng(0).normal(size=(80, 2))
    assert (
        ms.evaluate("guess_error", ms.ClassificationData(X, groups % 2, groups=groups)).value == 0.5
    )


def test_an_extreme_target_barely_changes_the_relative_error():
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = X[:, 0] + X[:, 1] / 2 + np.random.default_rng(1).normal(0, 0.5, 200)
    guess, linear, _ = evaluate_errors(ms.RegressionData(X, y))
    y[7] = 999999
    distorted_guess, distorted_linear, _ = evaluate_errors(ms.RegressionData(X, y))
    assert distorted_linear / distorted_guess == pytest.approx(linear / guess, rel=0.1)
