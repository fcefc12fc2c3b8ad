"""Invariance of the results to row order, label encoding, units and thread count."""

import numpy as np
import pytest
from hypothesis import given
from sklearn.datasets import load_iris, make_classification

import measurand as ms
from tests.complexity.samples import classifications, regressions

pytestmark = pytest.mark.filterwarnings("ignore::measurand.UndefinedMeasureWarning")
DISTANCE_BASED_GROUPS = "neighbourhood", "network", "smoothness"


def evaluate_profile(data, excluded=()):
    return {name: r.value for name, r in ms.profile(data).items() if name not in excluded}


def approximate_values(expected):
    return pytest.approx(expected, abs=1e-7, nan_ok=True)


@given(regressions())
def test_row_order_in_regression(sample):
    X, y = sample
    order = np.random.default_rng(0).permutation(len(y))
    assert evaluate_profile(ms.RegressionData(X[order], y[order])) == approximate_values(
        evaluate_profile(ms.RegressionData(X, y))
    )


@given(classifications())
def test_row_order_and_label_coding(sample):
    X, y = sample
    order = np.random.default_rng(0).permutation(len(y))
    recoded = ms.ClassificationData(X[order], np.array(list("zbxam"))[y[order]])
    assert evaluate_profile(recoded) == approximate_values(
        evaluate_profile(ms.ClassificationData(X, y))
    )


@pytest.mark.parametrize("input_type", [ms.ClassificationData, ms.RegressionData])
def test_units_on_tied_data(input_type):
    X, y = load_iris(return_X_y=True)
    converted = input_type(X * [1e-3, 1, 1e6, 2.54] + [0, -20, 0, 300], y)
    assert evaluate_profile(converted, ("t3", "t4")) == approximate_values(
        evaluate_profile(input_type(X, y), ("t3", "t4"))
    )


@pytest.mark.parametrize("input_type", [ms.ClassificationData, ms.RegressionData])
def test_a_constant_column_counts_only_in_d(input_type):
    X, y = load_iris(return_X_y=True)
    padded = input_type(np.insert(X, 1, 7, axis=1), y)
    assert evaluate_profile(padded, ("t2", "t4")) == evaluate_profile(
        input_type(X, y), ("t2", "t4")
    )
    assert ms.evaluate("t2", padded).value == (
        150 / 5 if input_type is ms.RegressionData else 5 / 150
    )
    assert "1 constant column" in str(ms.profile(padded, "t2"))


@pytest.mark.parametrize("input_type", [ms.ClassificationData, ms.RegressionData])
def test_thread_count(input_type):
    X, y = make_classification(3000, 12, n_informative=5, n_classes=3, random_state=0)
    by_count = []
    for n_threads in 1, 3:
        with ms.settings(n_threads=n_threads):
            by_count.append(evaluate_profile(input_type(X.round(1), y)))
    assert by_count[0] == by_count[1]


def test_ties_in_y_do_not_put_similar_rows_together():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (2000, 1))
    y = rng.integers(0, 2, 2000)
    assert ms.evaluate("s2", ms.RegressionData(X, y)).value == pytest.approx(0.5, abs=0.04)


@pytest.mark.parametrize("input_type", [ms.ClassificationData, ms.RegressionData])
@pytest.mark.parametrize(("offset", "step"), [(48, 1e-5), (1e9, 0.1), (-1e12, 2.0**-7)])
def test_tied_decimals_far_from_zero(input_type, offset, step):
    rng = np.random.default_rng(0)
    grid = rng.integers(0, 12, (200, 2))
    y = rng.integers(0, 3, 200)
    names = [
        spec.name for spec in ms.measures(input_type.family) if spec.group in DISTANCE_BASED_GROUPS
    ]
    original, shifted = (ms.profile(input_type(X, y), names) for X in (grid, offset + grid * step))
    assert len(original) > 2
    assert [r.value for r in shifted.values()] == approximate_values(
        [r.value for r in original.values()]
    )
