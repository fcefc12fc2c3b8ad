"""Measures over pairs of classes, on rank-deficient data and with extreme outliers."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import measurand as ms
from tests.complexity import literal

Y = np.repeat([0, 1, 2], 40)
NOISE = np.random.default_rng(0).normal(size=(120, 3))
X = NOISE + np.outer(Y, [1.5, 0.3, 0])


def evaluate_f1v(table, y=Y):
    return ms.evaluate("f1v", ms.ClassificationData(table, y)).value


def evaluate_first_pair(name, table):
    return ms.evaluate(name, ms.ClassificationData(table, Y)).per_class_pair[0, 1]


@pytest.mark.parametrize("name", ["f1v", "f2", "f3", "f4", "l1", "l2"])
@pytest.mark.parametrize("outlier", [99999999, -1e30])
def test_outlier_in_a_third_class_does_not_affect_the_pair(name, outlier):
    table = X.copy()
    table[-1, 0] = outlier
    expected = ms.evaluate(name, ms.ClassificationData(X[:80], Y[:80])).value
    assert evaluate_first_pair(name, table) == pytest.approx(expected, abs=1e-9)
    assert expected > 0.01


def test_outlier_in_a_third_class_does_not_affect_l3():
    def average_l3(table):
        data = ms.ClassificationData(table, Y)
        return np.mean([ms.evaluate("l3", data, rng=n).per_class_pair[0, 1] for n in range(60)])

    assert average_l3(np.vstack([X[:-1], [-1e30, 0, 0]])) == pytest.approx(average_l3(X), rel=0.2)


@pytest.mark.parametrize("name", ["f1v", "l1"])
def test_feature_that_varies_only_by_rounding_is_ignored(name):
    column = np.choose(Y, [0.3, 0.1 + 0.2, 5])
    assert evaluate_first_pair(name, np.column_stack([X, column])) == pytest.approx(
        evaluate_first_pair(name, X)
    )


def test_a_whole_row_of_sentinels_within_the_pair():
    table = X[:80, :2].copy()
    table[0] = 99999999
    exact = np.vectorize(Fraction)(table).reshape(2, 40, 2)
    means = exact.sum(axis=1) / 40
    deviations = (exact - means[:, None]).reshape(80, 2)
    ((a, b), (_, c)) = deviations.T @ deviations / 78
    u, v = means[0] - means[1]
    expected = 1 / (1 + (c * u * u - 2 * b * u * v + a * v * v) / (a * c - b * b))
    assert evaluate_f1v(table, Y[:80]) == pytest.approx(float(expected), abs=1e-7)


@pytest.mark.parametrize(
    "table",
    [
        Y[:, None],
        np.column_stack([NOISE, Y]),
        np.column_stack([NOISE, NOISE[:, 0] + 0.1 * Y]),
        pd.DataFrame(NOISE).assign(site=np.array(["a", "b", "c"])[Y]),
        np.random.default_rng(0).normal(size=(120, 79)),
        np.random.default_rng(0).normal(size=(60, 300)).repeat(2, axis=0),
    ],
)
def test_zero_variance_direction_makes_f1v_zero(table):
    assert evaluate_f1v(table) == 0


def test_redundant_columns_do_not_change_f1v():
    expected = pytest.approx(literal.average_over_class_pairs(literal.f1v, X, Y), abs=1e-6)
    redundant = np.column_stack([X, X.sum(axis=1)])
    wide = X @ np.random.default_rng(0).normal(size=(3, 200))
    for table in redundant, redundant + 1e8, redundant.astype(np.float32), wide:
        assert evaluate_f1v(table) == expected


def test_a_wide_table_with_one_row_in_both_classes_is_not_separated():
    table = np.random.default_rng(0).normal(size=(12, 50))
    y = np.arange(12) % 2
    table[0] = table[1]
    assert evaluate_f1v(table, y) == pytest.approx(
        literal.average_over_class_pairs(literal.f1v, table, y)
    )
    assert evaluate_f1v(table, y) > 0.01
