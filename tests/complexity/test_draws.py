"""The measures that draw random points: their mean over seeds, and their Monte Carlo error."""

import numpy as np
import pytest
from sklearn import datasets
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import measurand as ms
from tests.complexity import literal

IRIS = datasets.load_iris(return_X_y=True)
BLOBS = datasets.make_blobs([70, 40, 15], cluster_std=1.3, random_state=0)
FRIEDMAN = datasets.make_friedman1(80, 5, random_state=0)


def evaluate_over_seeds(name, data, n_seeds=150):
    results = [ms.evaluate(name, data, rng=seed) for seed in range(n_seeds)]
    return np.array([(result.value, result.mc_error) for result in results]).T


def assert_mean(values, expected):
    tolerance = 4 * values.std() / len(values) ** 0.5
    assert tolerance < expected / 8  # otherwise the comparison has little power
    assert values.mean() == pytest.approx(expected, abs=tolerance)


def interpolate_segments(X, first, second, steps):
    """Return evenly spaced points on each segment."""
    weights = np.tile((np.arange(steps) + 0.5) / steps, len(first))
    first, second = np.repeat(first, steps), np.repeat(second, steps)
    return X[first] + weights[:, None] * (X[second] - X[first])


def interpolate_all_pairs(X):
    return interpolate_segments(X, *np.triu_indices(len(X), 1), steps=12)


def test_n4_averages_to_the_error_over_all_segments():
    X = literal.scale_to_unit_range(BLOBS[0])
    y = BLOBS[1]
    expected = 0
    for label in range(3):
        D = literal.compute_distances(X, "gower", to=interpolate_all_pairs(X[y == label]))
        expected += np.mean(y == label) * np.mean(y[D.argmin(axis=1)] != label)
    assert_mean(evaluate_over_seeds("n4", ms.ClassificationData(X, y))[0], expected)


def test_l3_averages_to_the_error_over_all_segments():
    def compute_error(A, B):
        X = StandardScaler().fit_transform(np.vstack([A, B]))
        is_first_class = np.arange(len(X)) < len(A)
        svm = SVC(kernel="linear", tol=1e-9).fit(X, is_first_class)
        return sum(
            np.mean(is_first_class == label)
            * np.mean(svm.predict(interpolate_all_pairs(X[is_first_class == label])) != label)
            for label in (True, False)
        )

    values = evaluate_over_seeds("l3", ms.ClassificationData(*BLOBS))[0]
    assert_mean(values, literal.average_over_class_pairs(compute_error, *BLOBS))


def test_s4_averages_to_the_error_over_all_segments():
    X, y = map(literal.scale_to_unit_range, FRIEDMAN)
    data = ms.RegressionData(X, y)
    order = np.lexsort((data.row_keys, y))
    points = interpolate_segments(np.column_stack([X, y]), order[:-1], order[1:], steps=400)
    nearest = literal.compute_distances(X, "euclidean", to=points[:, :-1]).argmin(axis=1)
    assert_mean(evaluate_over_seeds("s4", data)[0], np.mean((y[nearest] - points[:, -1]) ** 2))


@pytest.mark.parametrize(
    ("name", "input_type", "sample"),
    [
        *[
            (name, ms.ClassificationData, sample)
            for name in ("n4", "l3")
            for sample in (IRIS, BLOBS)
        ],
        ("s4", ms.RegressionData, IRIS),
        ("s4", ms.RegressionData, FRIEDMAN),
        ("s4", ms.RegressionData, datasets.make_friedman2(1100, random_state=0)),
    ],
)
def test_mc_error_matches_standard_deviation_over_seeds(name, input_type, sample):
    values, errors = evaluate_over_seeds(name, input_type(*sample))
    assert 0.8 < np.sqrt(np.mean(errors**2)) / values.std() < 1.6
    assert np.mean(abs(values - values.mean()) <= 2 * errors) >= 0.9
    assert errors.min() > values.std() / 4  # also if a draw has no misclassified point


def test_l3_is_exactly_zero_for_linearly_separable_classes():
    values, errors = evaluate_over_seeds(
        "l3", ms.ClassificationData(*datasets.load_wine(return_X_y=True)), 5
    )
    assert not values.any()
    assert not errors.any()
