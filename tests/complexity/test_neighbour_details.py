"""Per-class and per-row values of neighbour measures, their null means, and published values."""

from itertools import permutations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

import measurand as ms


def get_detail(name, data, axis):
    return ms.evaluate(name, data).details[axis].values


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("name", "task", "y"),
    [
        ("n1", ms.ClassificationData, [0, 0, 0, 0, 1, 1, 2]),
        ("n3", ms.ClassificationData, [0, 0, 0, 0, 1, 1, 2]),
        ("s1", ms.RegressionData, [0.5, 1, 1, 3, 10]),
        ("s3", ms.RegressionData, [0.5, 1, 1, 3, 10]),
    ],
)
def test_closed_form_equals_mean_over_all_permutations(name, task, y, seed):
    X = np.random.default_rng(seed).random((len(y), 3))
    X = X.round() if name[1] == "3" and seed else X  # these two average over ties
    values = [
        ms.evaluate(name, task(X, list(permutation))).value for permutation in set(permutations(y))
    ]
    result = ms.evaluate(name, task(X, y), correction="exact")
    assert result.expected == pytest.approx(np.mean(values), rel=1e-12)


def test_values_by_class():
    rng = np.random.default_rng(0)
    data = ms.ClassificationData(rng.random((60, 3)), np.append(rng.integers(3, size=59), 3))
    for name in "n1", "n3":
        by_row = get_detail(name, data, "row")
        means = [by_row[rows].mean() for rows in data.class_rows]
        np.testing.assert_allclose(get_detail(name, data, "class"), means)
    distances = cdist(data.X, data.X, "cityblock")
    is_same_class = data.y[:, None] == data.y
    np.fill_diagonal(distances, np.inf)
    within, between = (
        np.where(mask, distances, np.inf).min(axis=1) for mask in (is_same_class, ~is_same_class)
    )
    ratios = [within[rows].sum() / (within + between)[rows].sum() for rows in data.class_rows[:3]]
    np.testing.assert_allclose(get_detail("n2", data, "class"), [*ratios, np.nan])


def test_s2_by_row_is_the_mean_step_to_the_adjacent_rows():
    data = ms.RegressionData([[0.0], [10], [4], [5]], [3, 1, 2, 4])
    np.testing.assert_allclose(get_detail("s2", data, "row"), [0.45, 0.6, 0.5, 0.5])


def test_n2_on_iris_matches_ecol():
    data = ms.ClassificationData(*load_iris(return_X_y=True))
    assert get_detail("n2", data, "row").mean() == pytest.approx(0.1981444, abs=5e-8)


def test_n2_on_uci_iris_matches_pymfe():
    X, y = load_iris(return_X_y=True)
    X[[34, 37]] = [4.9, 3.1, 1.5, 0.1]  # the two rows in which UCI's file differs from Fisher's
    data = ms.ClassificationData(X, y, metric="euclidean")
    assert get_detail("n2", data, "row").mean() == pytest.approx(0.2109436, abs=5e-8)


@pytest.mark.parametrize(("load", "n_spheres"), [(load_wine, 66), (load_breast_cancer, 150)])
def test_t1_sphere_count_matches_pymfe(load, n_spheres):
    data = ms.ClassificationData(*load(return_X_y=True))
    assert ms.evaluate("t1", data).value == pytest.approx(n_spheres / data.n_rows)


def test_n4_distribution_on_iris_is_consistent_with_ecol():
    data = ms.ClassificationData(*load_iris(return_X_y=True))
    values = np.array([ms.evaluate("n4", data, rng=seed).value for seed in range(400)])
    assert values.mean() == pytest.approx(0.0073, abs=3 * 0.0063 / 20)
    assert np.isclose(values, 0.0067, atol=5e-5).mean() > 0.25
