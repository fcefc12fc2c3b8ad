"""A sparse matrix gives the results of its dense form, and stays sparse."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
from scipy import sparse

import measurand as ms
from measurand.inputs.datasets import storage
from measurand.testing import assert_conforms
from measurand_complexity import geometry

SETTINGS = [
    (ms.ClassificationData, {"metric": "gower"}),
    (ms.ClassificationData, {"metric": "gower", "normalize": False}),
    (ms.ClassificationData, {"metric": "euclidean"}),
    (ms.ClassificationData, {"metric": "cosine"}),
    (ms.RegressionData, {"normalize": False}),
    (ms.RegressionData, {"metric": "cosine"}),
]
DISTANCE_MEASURES = {
    ms.ClassificationData: ["n1", "n2", "n3", "n4", "t1", "lsc", "density", "cls_coef", "hubs"],
    ms.RegressionData: ["s1", "s2", "s3", "s4"],
}


@pytest.fixture
def always_sparse(monkeypatch):
    monkeypatch.setattr(storage, "_MAX_DENSE_CELLS", 0)
    monkeypatch.setattr(storage, "_MAX_DENSE_COLUMNS", 0)
    monkeypatch.setattr(storage, "_MAX_SPARSE_DENSITY", 1)


def make_matrix(kind, n=150, d=40):
    rng = np.random.default_rng(len(kind))
    is_nonzero = rng.random((n, d)) < 0.6 / np.arange(1, d + 1)
    if kind == "binary":
        return 1.0 * is_nonzero
    if kind == "counts with duplicates":
        return (is_nonzero * rng.integers(1, 4, (n, d)))[rng.integers(0, n // 12, n)] * 1.0
    X = is_nonzero * rng.normal(size=(n, d))
    if kind == "near duplicates":
        X[1::2] = X[::2] * (1 + 1e-6 * rng.normal(size=(n // 2, d)))
    if kind == "full columns":
        X[:, 3] = 2.5
        X[:, 5] = 48 + rng.integers(0, 4, n) * 1e-5
        X[:, 7] = rng.random(n) + 1
    return X


def compute_values(data, measures=None):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ms.UndefinedMeasureWarning)
        report = ms.profile(data, measures)
    return {name: result.value for name, result in report.items()}


def assert_equivalent(data, dense, measures=None):
    assert data.is_sparse
    assert not dense.is_sparse
    assert (data.summary(), data.notes) == (dense.summary(), dense.notes)
    assert np.array_equal(np.sort(data.row_keys), np.sort(dense.row_keys))
    measures = measures or DISTANCE_MEASURES[type(data)]
    assert compute_values(data, measures) == pytest.approx(
        compute_values(dense, measures), 1e-9, nan_ok=True
    )


@pytest.mark.parametrize(("task", "settings"), SETTINGS)
@pytest.mark.parametrize(
    "kind", ["signed", "binary", "counts with duplicates", "near duplicates", "full columns"]
)
def test_sparse_equals_dense(always_sparse, task, settings, kind):
    X, y = make_matrix(kind), np.random.default_rng(0).integers(0, 3, 150)
    data = task(sparse.csr_array(X), y, **settings)
    dense = task(X, y, **settings)
    assert_equivalent(data, dense)
    actual = geometry.neighbours(data, 12)
    expected = geometry.neighbours(dense, 12)
    assert np.array_equal(actual.rows, expected.rows)
    np.testing.assert_allclose(actual.errors, expected.errors, atol=1e-12)
    np.testing.assert_allclose(data.X, dense.X, atol=1e-14)
    assert_equivalent(data.take(np.arange(0, 150, 3)), dense.take(np.arange(0, 150, 3)))
    shuffled = [dataset.at_random(np.random.default_rng(1)) for dataset in (data, dense)]
    assert_equivalent(pickle.loads(pickle.dumps(shuffled[0])), shuffled[1])


@pytest.mark.parametrize("task", DISTANCE_MEASURES)
def test_every_measure_accepts_a_small_sparse_matrix(always_sparse, task):
    X, y = make_matrix("counts with duplicates"), np.random.default_rng(0).integers(0, 3, 150)
    names = [spec.short_name for spec in ms.measures(task.family)]
    assert_equivalent(task(sparse.csr_array(X), y), task(X, y), names)


@pytest.mark.parametrize(
    "sparse_format", ["csr_matrix", "csc_array", "coo_array", "lil_matrix", "dok_array"]
)
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
def test_all_sparse_formats_and_dtypes(always_sparse, sparse_format, dtype):
    X, y = make_matrix("binary").astype(dtype), np.arange(150) % 2
    data = ms.ClassificationData(getattr(sparse, sparse_format)(X), y)
    assert_equivalent(data, ms.ClassificationData(X, y), ["n3"])


def test_non_canonical_matrix_is_accepted_and_copied(always_sparse):
    entries = [2.0, 0.0, 1.0, 1.0, 3.0, -3.0, 5.0], [2, 0, 1, 1, 0, 0, 2], [0, 2, 4, 6, 7]
    X, y = sparse.csr_array(entries), [0, 0, 1, 1]
    data = ms.ClassificationData(X, y, "cosine")
    assert X.data.tolist() == entries[0]
    X.data *= 2
    assert data.raw.tolist() == [[0, 2], [2, 0], [0, 0], [0, 5]]


@pytest.mark.parametrize("missing", ["drop", "impute"])
@pytest.mark.parametrize("in_features", [True, False])
def test_missing_values(always_sparse, missing, in_features):
    X, y = make_matrix("full columns"), np.random.default_rng(0).normal(size=150)
    y[9] = np.nan
    if in_features:
        X[4, 7] = np.nan
        X[20, 30] = np.inf
    data, dense = (
        ms.RegressionData(matrix, y, missing=missing) for matrix in (sparse.csr_array(X), X)
    )
    assert_equivalent(data, dense)
    assert np.array_equal(data.raw, dense.raw)
    assert np.array_equal(data.row_names, dense.row_names)
    with pytest.raises(ms.InputError, match="column 30 has 1" if in_features else "y has 1"):
        ms.RegressionData(sparse.csr_array(X), y)


def test_distance_measures_run_on_matrix_too_large_to_densify():
    n = 1200
    width = 500_000
    rng = np.random.default_rng(0)
    y = np.arange(n) % 2
    words = np.column_stack([y, 2 + rng.permutation(width)[: n * 400].reshape(n, -1)])
    X = sparse.csr_array((np.ones(words.size), (np.arange(n).repeat(401), words.ravel())))
    ms.evaluate("n3", ms.ClassificationData(X[:50], y[:50]))  # compile
    tracemalloc.start()
    with pytest.warns(ms.FailedMeasureWarning, match="cannot use a sparse matrix.*GB"):
        report = ms.profile(ms.ClassificationData(X, y), ["f1", "l2", "n1", "n3", "c1"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [name for name, result in report.items() if result.failed] == ["f1", "l2"]
    assert (report["n3"].value, report["n1"].value) == (0, 2 / n)
    assert peak < 200e6


@pytest.mark.parametrize(("task", "settings"), SETTINGS)
def test_conformance(always_sparse, task, settings):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 64, (40, 8)) / 8 * (rng.random((40, 8)) < 0.4), rng.integers(0, 3, 40)
    with_constant = np.column_stack([X, np.full(40, 2.0)])
    examples = [task(matrix, y, **settings) for matrix in (sparse.csr_array(X), with_constant)]
    assert_conforms(DISTANCE_MEASURES[task][3], examples=examples)


@pytest.mark.parametrize("n_zero", [1, 40, 500])
def test_dense_zero_rows_match_sparse_zero_rows(always_sparse, n_zero):
    rng = np.random.default_rng(n_zero)
    n = 400 + n_zero
    X, y = rng.integers(-1, 3, (n, 12)) * 1.0, rng.integers(0, 3, n)
    X[:n_zero] = 0
    y[0] = 3
    matrices = (sparse.csr_array(X), X)
    data, dense = (ms.ClassificationData(matrix, y, "cosine") for matrix in matrices)
    assert_equivalent(data, dense)
    for find in (geometry.enemies, geometry.friends):
        np.testing.assert_allclose(find(data).distances, find(dense).distances)
    for count in (geometry.count_nearer, geometry.count_holders, geometry.count_as_enemy):
        np.testing.assert_allclose(count(data), count(dense))
