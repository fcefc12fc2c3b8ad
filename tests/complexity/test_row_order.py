"""Tied and nearly tied distances give one value for every row order."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import measurand as ms
from measurand_complexity import geometry

METRICS = ["gower", "euclidean", "cosine"]
MEASURES = {
    ms.ClassificationData: ["n1", "n2", "n3", "n4", "t1", "lsc", "kdn", "harmfulness"],
    ms.RegressionData: ["s1", "s2", "s3", "s4"],
}


def make_one_hot(rng, row_count):
    return np.hstack([np.eye(10)[rng.integers(10, size=row_count)] for _ in range(3)])


def make_extreme_cells(rng, row_count, column_count=12):
    X = rng.normal(size=(row_count, column_count))
    X[rng.integers(row_count, size=5), rng.integers(column_count, size=5)] = 1e12
    return X


def make_tie_chains(rng, row_count):
    return rng.integers(1, 4, size=(row_count, 6)) + 3e-9 * rng.random((row_count, 6))


def make_sparse_tie_chains(rng, row_count):
    X = sparse.random_array((row_count, 3000), density=0.001, rng=rng, format="csr")
    X.data = 1 + 3e-9 * X.data
    return X


def assert_order_independent(task, X, y, measures, **options):
    rng = np.random.default_rng(1)
    orders = [rng.permutation(len(y)) for _ in range(4)]
    reports = [ms.profile(task(X[order], y[order], **options), measures) for order in orders]
    expected, *others = (
        {name: result.value for name, result in report.items()} for report in reports
    )
    for values in others:
        assert values == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("make_table", "row_count"),
    [
        (make_one_hot, 3000),
        (make_extreme_cells, 1100),
        (make_tie_chains, 200),
        (make_tie_chains, 600),
        (make_sparse_tie_chains, 400),
    ],
)
@pytest.mark.parametrize(
    ("task", "metric"),
    [*((ms.ClassificationData, metric) for metric in METRICS), (ms.RegressionData, "euclidean")],
)
def test_neighbour_measures_ignore_row_order(make_table, row_count, task, metric):
    rng = np.random.default_rng(0)
    X, y = make_table(rng, row_count), rng.integers(3, size=row_count)
    assert_order_independent(task, X, y, MEASURES[task], metric=metric, normalize=False)


@pytest.mark.parametrize(
    ("task", "measures"), [(ms.ClassificationData, ["f1v"]), (ms.RegressionData, ["l1", "l2"])]
)
def test_nearly_collinear_fits_ignore_row_order(task, measures):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 6)), rng.integers(2, size=40)
    X[3, :2] = 1e11
    assert_order_independent(task, X, y, measures)


def test_one_hot_neighbours_do_not_depend_on_search_strategy():
    # A search from all rows uses the symmetric kernels; one from given rows does not.
    rng = np.random.default_rng(0)
    X, y = make_one_hot(rng, 3000), rng.normal(size=3000)
    all_rows, given_rows = (
        geometry.neighbours(ms.RegressionData(X, y), 8, rows).rows
        for rows in (geometry.ALL, np.arange(3000))
    )
    np.testing.assert_array_equal(all_rows, given_rows)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(("gap", "expected"), [(0.9e-9, 0.5), (1.1e-9, 0.0)])
def test_tie_tolerance_applies_to_distances(metric, gap, expected):
    positions = np.array([0, 1, -(1 + gap), 1.9])
    X = positions[:, None]
    if metric == "cosine":
        angles = 2 * np.arcsin(positions / 2)
        X = np.column_stack([np.cos(angles), np.sin(angles)])
    data = ms.ClassificationData(X, [0, 0, 1, 1], metric=metric, normalize=False)
    assert ms.evaluate("n3", data).per_row[0] == expected
    assert geometry.count_nearer(data)[0] == (expected == 0)
    data = ms.ClassificationData(X, [0, 1, 1, 1], metric=metric, normalize=False)
    assert geometry.count_as_enemy(data)[2] == expected


@pytest.mark.parametrize(("metric", "name"), [("gower", "cityblock"), ("euclidean", "euclidean")])
def test_ties_are_measured_from_the_smallest_distance(metric, name):
    rng = np.random.default_rng(0)
    X, y = make_tie_chains(rng, 500), rng.integers(2, size=500)
    distances = cdist(X, X, name)
    np.fill_diagonal(distances, np.inf)
    is_tied = distances <= distances.min(axis=1, keepdims=True) * (1 + 1e-9)
    expected = np.mean(y != y[:, None], axis=1, where=is_tied)
    data = ms.ClassificationData(X, y, metric=metric, normalize=False)
    np.testing.assert_allclose(ms.evaluate("n3", data).per_row, expected, atol=1e-12)
