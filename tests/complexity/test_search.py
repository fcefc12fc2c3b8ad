"""The searches against a brute-force distance matrix, on worst cases for quantization."""

import os
import subprocess
import sys
from functools import partial
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import measurand as ms
from measurand import compute
from measurand_complexity import geometry
from measurand_complexity.geometry._search import dense_index
from measurand_complexity.geometry._search.dense_index import DenseIndex
from measurand_complexity.geometry._search.matrix_index import MatrixIndex
from measurand_complexity.geometry._search.space import Space
from measurand_complexity.geometry.nearest_neighbours import ties_at

GENERATORS = {
    "gaussian": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: np.exp(4 * rng.normal(size=shape)),
    "outliers": lambda rng, shape: (
        rng.normal(size=shape) * np.where(rng.random((shape[0], 1)) < 0.05, 1e9, 1)
    ),
    "tight clusters": lambda rng, shape: (
        rng.normal(size=shape) * 1e-4
        + rng.normal(size=(3, shape[1]))[rng.integers(3, size=shape[0])]
    ),
    "ties": lambda rng, shape: rng.integers(3, size=shape) / 10,
    # Differences far below the quantization step, and far above the tie tolerance.
    "near-ties": lambda rng, shape: (
        rng.integers(3, size=shape)
        + rng.integers(3, size=shape) * (rng.random(shape) < 2 / shape[1]) / 2**11
    ),
    # Each distance is within the tolerance of the next, but not of all others.
    "tie chains": lambda rng, shape: rng.integers(3, size=shape) + 3e-9 * rng.random(shape),
    "duplicates": lambda rng, shape: rng.normal(size=(9, shape[1]))[rng.integers(9, size=shape[0])],
    "one-hot": lambda rng, shape: (
        1.0 * (rng.integers(shape[1] + 1, size=(shape[0], 1)) == np.arange(shape[1]))
    ),
    "corners": lambda rng, shape: (
        rng.choice([-1.0, 1.0], size=(shape[0], 1)) * (1 + (rng.random(shape) < 0.01))
    ),
    "almost binary": lambda rng, shape: (
        rng.integers(2, size=shape) + 1e-30 * (rng.random(shape) < 0.01)
    ),
    "far from zero": lambda rng, shape: 1e12 + rng.integers(1000, size=shape),
    "tiny": lambda rng, shape: 1e-120 * rng.normal(size=shape),
}
INDEX_BUILDERS = [
    partial(DenseIndex.from_space, is_quantized=False),
    partial(DenseIndex.from_space, is_quantized=True),
    MatrixIndex.from_space,
]
HYPOTHESIS_SETTINGS = settings(max_examples=150, derandomize=True, deadline=None, database=None)


@st.composite
def spaces(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    width = draw(st.sampled_from([1, 2, 3, 7, 20, 33, 2500]))
    n_rows = draw(st.sampled_from([2, 5, 64, 65] + [130, 333, 600] * (width < 100)))
    numbers = GENERATORS[draw(st.sampled_from(list(GENERATORS)))](rng, (n_rows, width))
    levels = draw(st.sampled_from([[], [], [], [2], [3, 5], [40], [2, 9, 4, 3, 30]]))
    points = np.column_stack([numbers, *(rng.integers(n, size=n_rows) for n in levels)])
    return Space(points, width, draw(st.booleans())), rng


def compute_reference_distances(space, points):
    first = points
    second = space.points
    n = space.n_numeric
    sums = cdist(first[:, :n], second[:, :n], "sqeuclidean" if space.is_euclidean else "cityblock")
    return space.to_distances(sums + (first[:, None, n:] != second[:, n:]).sum(axis=2))


def merge_ties(distances):
    """Give each distance the smallest of its tie group, as docs/inputs.md defines it."""
    order = distances.argsort()
    ordered = np.take_along_axis(distances, order, 1)
    for previous, current in pairwise(ordered.T):
        np.copyto(current, previous, where=current <= previous * (1 + 1e-9))
    return np.take_along_axis(ordered, order.argsort(), 1)


def assert_nearest(result, distances):
    k = result.rows.shape[1]
    padded = np.hstack([merge_ties(distances), np.full((len(distances), k), np.inf)])
    np.testing.assert_allclose(result.distances, np.sort(padded)[:, :k], rtol=1e-12)
    np.testing.assert_allclose(result.distances, np.take_along_axis(padded, result.rows, 1), 1e-12)
    assert all(len(set(rows[rows >= 0])) == (rows >= 0).sum() for rows in result.rows)


def draw_keys(space, rng):
    return rng.integers(-(2**63), 2**63, len(space.points)) | 1


@HYPOTHESIS_SETTINGS
@given(spaces(), st.sampled_from([1, 8, 21]))
def test_all_knn_strategies_match_brute_force(case, k):
    space, rng = case
    keys = draw_keys(space, rng)
    distances = compute_reference_distances(space, space.points)
    np.fill_diagonal(distances, np.inf)
    unquantized = DenseIndex.from_space(space, is_quantized=False).query_all_neighbours(k, keys)
    index = DenseIndex.from_space(space, is_quantized=True)
    assert_nearest(unquantized, distances)
    is_exact = index.prepare_rows(index.rows).is_exact
    quantized = index.query_all_neighbours(k, keys)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense_index, "_MIN_SYMMETRIC_WIDTH", 0)
        patch.setattr(dense_index, "_MIN_SYMMETRIC_WORK", 0)
        patch.setattr(
            dense_index.KnnSearch, "choose_candidate_count", lambda *_: k if is_exact else k + 2
        )
        symmetric = index.query_all_neighbours(k, keys)
    stored = MatrixIndex.from_space(space).query_all_neighbours(k, keys)
    for result in quantized, symmetric, stored:
        assert_nearest(result, distances)
        np.testing.assert_array_equal(result.rows, unquantized.rows)
        np.testing.assert_array_equal(result.distances, unquantized.distances)


@pytest.mark.parametrize("kind", ["ties", "tie chains", "duplicates", "one-hot"])
@pytest.mark.parametrize("is_quantized", [False, True])
def test_ties_are_ordered_by_key(kind, is_quantized):
    rng = np.random.default_rng(0)
    space = Space(GENERATORS[kind](rng, (500, 7)), 7, False)
    keys = draw_keys(space, rng)
    distances = compute_reference_distances(space, space.points)
    np.fill_diagonal(distances, np.inf)
    distances = merge_ties(distances)
    result = DenseIndex.from_space(space, is_quantized=is_quantized).query_all_neighbours(8, keys)
    np.testing.assert_array_equal(result.rows, np.lexsort((keys[:, None] * keys, distances))[:, :8])


@HYPOTHESIS_SETTINGS
@given(spaces(), st.sampled_from(INDEX_BUILDERS))
def test_queries_from_new_points_on_subindex(case, build_index):
    space, rng = case
    full_index = build_index(space)
    index = full_index.build_subindex(full_index.rows[::2])
    values = space.points[rng.integers(len(space.points), size=70)]
    values[:, : space.n_numeric] *= rng.choice([1, 1, 0.5, -3, 1e4], size=(70, 1))
    points = index.prepare_points(values)
    distances = compute_reference_distances(space, values)[points.indices]
    indexed_distances = distances[:, index.rows]
    distances[:, full_index.rows[1::2]] = np.inf
    assert_nearest(index.query_nearest(points, 3), distances)
    np.testing.assert_allclose(
        index.query_farthest(points), indexed_distances.max(axis=1), rtol=1e-12
    )
    radii = indexed_distances[np.arange(70), rng.integers(indexed_distances.shape[1], size=70)]
    radii *= rng.choice([1, 1 + 1e-7, 0], size=70)
    bits = index.query_radius_bitsets(points, radii).view(np.uint8)
    inside = np.unpackbits(bits, axis=1, count=indexed_distances.shape[1], bitorder="little")
    sums = space.to_sums(indexed_distances)
    limits = space.to_sums(radii * (1 - 1e-9))[:, None]
    is_decided = (abs(sums - limits) > 1e-13 * limits) | (limits == 0)  # else rounding decides
    np.testing.assert_array_equal(inside[is_decided], (sums < limits)[is_decided])
    np.testing.assert_array_equal(index.count_nearer(points, radii), inside.sum(axis=1))


@settings(HYPOTHESIS_SETTINGS, max_examples=60)
@given(spaces())
def test_query_excludes_own_group(case):
    space, rng = case
    index = DenseIndex.from_space(space, is_quantized=True)
    groups = (space.points[:, 0] > space.points[0, 0]).astype(int)
    distances = np.where(
        groups[:, None] == groups, np.inf, compute_reference_distances(space, space.points)
    )
    result = index.query_nearest(index.prepare_rows(index.rows), 2, draw_keys(space, rng), groups)
    assert_nearest(result, distances[index.rows])


@pytest.mark.parametrize("kind", ["gaussian", "ties", "duplicates", "one-hot"])
@pytest.mark.parametrize("shape", [(30, 3), (500, 2), (500, 9)])
def test_rows_tied_at_the_kth_distance(kind, shape):
    rng = np.random.default_rng(1)
    X, y = GENERATORS[kind](rng, shape), rng.integers(3, size=shape[0])
    data = ms.ClassificationData(X, y, metric="euclidean")
    targets = 1e6 + rng.random(len(y))
    distances = cdist(data.X, data.X).round(11)
    assert geometry.diameter(data) == pytest.approx(distances.max())
    np.fill_diagonal(distances, np.inf)
    for k in 1, 5, 12:
        ties = ties_at(data, k)
        is_tied = distances == np.sort(distances)[:, k - 1 : k]
        np.testing.assert_array_equal(ties.classes(y).toarray(), is_tied @ np.eye(3)[y])
        counts, means, spreads = ties.targets(targets)
        np.testing.assert_array_equal(counts, is_tied.sum(axis=1))
        np.testing.assert_allclose(means, [targets[row].mean() for row in is_tied], rtol=1e-14)
        variances = [targets[row].var() for row in is_tied]
        np.testing.assert_allclose(spreads / counts, variances, atol=1e-8)


@pytest.mark.parametrize("task", [ms.ClassificationData, ms.RegressionData])
@pytest.mark.parametrize("kind", ["ties", "duplicates"])
@pytest.mark.parametrize("shape", [(150, 2), (1500, 4), (1500, 9)])
def test_errors_are_means_over_all_tied_rows(task, kind, shape):
    rng = np.random.default_rng(2)
    data = task(GENERATORS[kind](rng, shape), rng.integers(3, size=shape[0]))
    metric = "cityblock" if data.metric == "gower" else "euclidean"

    def compute_mean_errors(distances, targets):
        is_tied = distances <= distances.min(axis=1, keepdims=True) * (1 + 1e-11)
        squares = (targets[:, None] - data.y) ** 2.0
        errors = squares.clip(max=1) if task is ms.ClassificationData else squares
        return (errors * is_tied).sum(axis=1) / is_tied.sum(axis=1)

    distances = cdist(data.X, data.X, metric)
    np.fill_diagonal(distances, np.inf)
    expected = compute_mean_errors(distances, data.y)
    np.testing.assert_allclose(geometry.neighbours(data).errors, expected, atol=1e-12)
    by_target = data.y.argsort()
    first, second = by_target[:-1], by_target[1:]
    is_same_target = data.y[first] == data.y[second]
    blend = geometry.Blend(
        first[is_same_target], second[is_same_target], np.full(is_same_target.sum(), 0.5)
    )
    expected = compute_mean_errors(cdist(blend.of(data.X), data.X, metric), data.y[blend.first])
    np.testing.assert_allclose(geometry.errors_between(data, blend), expected, atol=1e-12)


def test_cached_neighbours_serve_smaller_k(monkeypatch):
    data = ms.ClassificationData(np.random.default_rng(0).random((50, 3)), np.arange(50) % 2)
    cached = geometry.neighbours(data, 20)
    monkeypatch.setattr(MatrixIndex, "query_all_neighbours", None)
    np.testing.assert_array_equal(geometry.neighbours(data, 12).rows, cached.rows[:, :12])


@pytest.mark.parametrize("kind", ["near-ties", "ties", "one-hot"])
def test_neighbours_do_not_depend_on_thread_count(kind):
    rng = np.random.default_rng(0)
    X, y = GENERATORS[kind](rng, (5000, 12)), rng.random(5000)
    results = []
    for n_threads in 1, 5:
        with compute.settings(n_threads=n_threads):
            results.append(geometry.neighbours(ms.RegressionData(X, y)))
    for serial, parallel in zip(*results, strict=True):
        np.testing.assert_array_equal(serial, parallel)


def test_search_scales_to_a_million_one_dimensional_rows():
    x = np.arange(1e6) ** 2
    result = geometry.neighbours(ms.RegressionData(x[:, None], x), 1)
    np.testing.assert_array_equal(result.rows[1:, 0], np.arange(len(x) - 1))


CODE_SUMS_SCRIPT = """
import numba, numpy as np
from measurand_complexity.geometry._search.layout import Metric
from measurand_complexity.geometry._search.simd_sums import compute_code_sums

codes = np.random.default_rng(0).integers(-3000, 3000, (64, 22)).astype(np.int16)
codes[:, :4] %= 3
run = numba.njit(
    lambda points, tiles, metric, sums: compute_code_sums(points, 4, tiles, 0, metric, sums)
)
for squared in False, True:
    values, words = codes[:, 4:-2].astype(int), codes.view(np.int32)
    words[:, -1] = (values ** (1 + squared)).sum(axis=1)
    metric = Metric(16, squared, n_category_words=2, half_mismatch=50_000)
    tiles = words.reshape(1, 4, 16, -1).swapaxes(2, 3).copy()
    run(words, tiles, metric, sums := np.empty((4, 64), np.int32))
    sums -= 100_000 * (codes[4:8, None, :4] != codes[:, :4]).sum(axis=2)
    assert (sums == (abs(values[4:8, None] - values) ** (1 + squared)).sum(axis=2)).all()
"""


def test_code_sums_run_on_generic_cpu():
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", CODE_SUMS_SCRIPT], env=environment, check=True)


@pytest.mark.parametrize("task", [ms.ClassificationData, ms.RegressionData])
@pytest.mark.parametrize("metric", [None, "cosine"])
@pytest.mark.parametrize("kind", ["gaussian", "ties", "duplicates", "tight clusters"])
def test_pruning_preserves_interpolation_errors(task, metric, kind):
    rng = np.random.default_rng(3)
    X = np.column_stack([GENERATORS[kind](rng, (300, 9)), rng.integers(3, size=300)])
    categorical = [] if metric == "cosine" else [9]
    data = task(X, 1 * (X[:, 0] > np.mean(X[:, 0])), metric=metric, categorical=categorical)
    weights = np.append(rng.random(900), np.repeat([0, 0.5, 1, -0.7], 25))
    blend = geometry.Blend(*rng.integers(300, size=(2, 1000)), weights)
    unpruned = geometry.errors_between(data, blend)
    geometry.neighbours(data)
    np.testing.assert_allclose(geometry.errors_between(data, blend), unpruned, atol=1e-15)
