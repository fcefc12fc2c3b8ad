"""The cosine metric, unscaled columns, and the default choice of metric."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import measurand as ms
from measurand_complexity import geometry

RNG = np.random.default_rng(0)
TASKS = [ms.ClassificationData, ms.RegressionData]


def normalize_rows(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def compute_distance_matrix(data):
    return geometry.distances(data, *np.indices((data.n_rows, data.n_rows)))


def compute_chord_distances(X):
    """Scikit-learn also treats a zero row as orthogonal to all rows."""
    distances = np.sqrt((2 - 2 * cosine_similarity(X)).clip(0))
    np.fill_diagonal(distances, 0)
    return distances


def compute_tied_errors(similarities, y, targets):
    is_nearest = similarities >= similarities.max(axis=1, keepdims=True) - 1e-12
    return (is_nearest * (y - targets[:, None]) ** 2).sum(axis=1) / is_nearest.sum(axis=1)


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(("n_zero", "constant"), [(0, 0), (0, 3), (1, 0), (5, 0), (300, 0)])
def test_cosine_matches_brute_force(task, n_zero, constant):
    rng = np.random.default_rng(n_zero)
    X = np.column_stack([rng.integers(-2, 4, (450, 7)) / 10, np.full(450, constant)])
    X[:n_zero] = 0
    y = rng.integers(0, 2, 450)
    data = task(X, y, metric="cosine")
    np.testing.assert_allclose(compute_distance_matrix(data), compute_chord_distances(X), atol=1e-7)
    similarities = cosine_similarity(X) - 3 * np.eye(450)
    np.testing.assert_allclose(
        geometry.neighbours(data).errors, compute_tied_errors(similarities, y, y)
    )
    first = rng.integers(0, 450, 200)
    second = np.array([rng.choice(np.flatnonzero(y == y[row])) for row in first])
    blend = geometry.Blend(first, second, rng.random(200))
    points = blend.of(X / np.linalg.norm(X, axis=1, keepdims=True).clip(1e-9))
    expected = compute_tied_errors(cosine_similarity(points, X), y, y[first])
    np.testing.assert_allclose(geometry.errors_between(data, blend), expected, atol=1e-12)


@pytest.mark.parametrize("task", TASKS)
def test_cosine_is_invariant_to_row_norm(task):
    rng = np.random.default_rng(1)
    X, y = rng.integers(1, 4, (120, 3)) * 1.0, rng.integers(0, 3, 120)
    rescaled = X * 10 ** rng.uniform(-3, 3, (120, 1))
    rescaled[0] *= 1e-200
    names = ["n1", "n2", "n3", "n4", "lsc"] if task is TASKS[0] else ["s1", "s2", "s3", "s4"]
    first, second = (
        ms.profile(task(matrix, y, metric="cosine"), names) for matrix in (X, rescaled)
    )
    assert [first[n].value for n in names] == pytest.approx([second[n].value for n in names])


@pytest.mark.parametrize(
    ("metric", "scipy_metric"), [("gower", "cityblock"), ("euclidean", "euclidean")]
)
def test_unscaled_columns(metric, scipy_metric):
    X = RNG.normal(size=(30, 4)) * [1, 10, 100, 1000]
    data = ms.ClassificationData(X, np.arange(30) % 2, metric, normalize=False)
    expected = cdist(X, X, scipy_metric) / (4 if metric == "gower" else 1)
    np.testing.assert_allclose(compute_distance_matrix(data), expected)
    assert np.array_equal(data.X, X)
    assert data.summary()["normalize"] is False


EMBEDDINGS = normalize_rows(RNG.normal(size=(40, 16)))
FLOAT16_ROWS = RNG.normal(size=(40, 384)).astype(np.half)
TEXTS = ["red fox", "red hen runs", "", "blue fox sleeps", "hen", "blue hen"]
ONE_HOT = np.eye(5)[np.arange(40) % 5]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "X",
    [
        EMBEDDINGS,
        EMBEDDINGS.astype(np.single),
        EMBEDDINGS.astype(np.half),
        normalize_rows(FLOAT16_ROWS),
        EMBEDDINGS.round(4),
        pd.DataFrame(EMBEDDINGS),
        np.vstack([np.zeros((10, 16)), EMBEDDINGS]),
        np.column_stack([0.6 * EMBEDDINGS, np.full(40, 0.8), np.zeros(40)]),
        TfidfVectorizer().fit_transform(TEXTS),
        sparse.block_diag([sparse.coo_array(EMBEDDINGS)] * 30),
    ],
)
def test_unit_rows_default_to_cosine_with_a_note(task, X):
    y = np.arange(X.shape[0]) % 2
    data = task(X, y)
    assert data.summary()["metric"] == "cosine"
    assert any("cosine" in note for note in ms.profile(data, ["t2"]).notes)
    explicit = task(X, y, metric="euclidean")
    assert explicit.metric == "euclidean"
    assert not any("cosine" in note for note in explicit.notes)


@pytest.mark.parametrize(
    "X",
    [
        ONE_HOT,
        ONE_HOT[:, 1:],
        np.arange(40)[:, None] % 3 - 1,
        np.column_stack([np.ones(40), 1e-4 * EMBEDDINGS]),
        np.column_stack([np.full((40, 2), [0.6, 0.8]), 1e-4 * EMBEDDINGS]),
        np.column_stack([ONE_HOT, 1e-4 * EMBEDDINGS]),
        np.column_stack([EMBEDDINGS, np.ones(40)]),
        np.array([[0.6, 0.8], [1, 0], [0, 0], [0, 1]]),
        np.vstack([EMBEDDINGS, 2 * EMBEDDINGS[:1]]),
        EMBEDDINGS * 1.002,
        pd.DataFrame(EMBEDDINGS).assign(site=["a", "b"] * 20),
    ],
)
def test_other_tables_use_default_metric(X):
    y = np.arange(len(X)) % 2
    assert [task(X, y).metric for task in TASKS] == ["gower", "euclidean"]


@pytest.mark.parametrize("missing", ["drop", "impute"])
def test_unit_rows_are_detected_despite_missing_values(missing):
    X = EMBEDDINGS.copy()
    X[3] = np.nan
    assert ms.ClassificationData(X, np.arange(40) % 2, missing=missing).metric == "cosine"


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize(
    "settings",
    [{"metric": "cosine"}, {"metric": "euclidean"}, {"metric": "euclidean", "normalize": False}],
)
def test_take_preserves_distances(task, settings):
    X = RNG.normal(size=(40, 4))
    X[:20, 0] = 2
    X[:, 1] = 0.5
    data = task(X, np.arange(40) % 2, **settings)
    subset = pickle.loads(pickle.dumps(data.take(np.arange(20)).take(np.arange(10))))
    assert (subset.metric, subset.normalize) == (data.metric, data.normalize)
    np.testing.assert_allclose(
        compute_distance_matrix(subset), compute_distance_matrix(data)[:10, :10]
    )


def test_take_preserves_metric():
    data = ms.ClassificationData(np.vstack([EMBEDDINGS, 2 * EMBEDDINGS]), np.arange(80) % 2)
    assert data.take(np.arange(40)).metric == "gower"


def test_cosine_scales_target_but_not_columns():
    X, y = RNG.normal(size=(20, 3)), np.arange(20.0)
    data = ms.RegressionData(X, y, metric="cosine")
    np.testing.assert_allclose(data.X, normalize_rows(X))
    assert np.array_equal(data.raw, X)
    assert data.y.max() == 1
    assert ms.RegressionData(X, y, False, metric="cosine").y.max() == 19


def test_invalid_metric_options_raise():
    frame = pd.DataFrame(EMBEDDINGS).assign(site=["a", "b"] * 20)
    y = np.arange(40) % 2
    with pytest.raises(ms.InputError, match="'site' holds categories"):
        ms.ClassificationData(frame, y, "cosine")
    with pytest.raises(ms.InputError, match="metric"):
        ms.RegressionData(EMBEDDINGS, y, metric="gower")
    with pytest.raises(ms.InputError, match="normalize"):
        ms.ClassificationData(EMBEDDINGS, y, normalize="no")
