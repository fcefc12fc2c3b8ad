"""Estimates from sampled rows, search limits, and blocks of duplicate rows."""

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.geometry._search import duplicates, kernels, knn_search, limits

TASKS = {"n3": "class", "lsc": "class", "n4": "class", "s3": "number", "s4": "number"}


def make_dataset(name, kind="smooth", n=1500, order=slice(None)):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 3 if kind == "tied" else 7))
    y = X[:, 0] + rng.normal(size=n)
    X = X.round() if kind == "tied" else X
    if TASKS[name] == "number":
        return ms.RegressionData(X[order], y[order])
    return ms.ClassificationData(X[order], (y > (3.3 if kind == "rare" else 0))[order])


@pytest.mark.parametrize("kind", ["smooth", "tied"])
@pytest.mark.parametrize("name", ["n3", "lsc", "s3"])
def test_sampled_rows_have_their_exact_values(name, kind):
    exact = ms.evaluate(name, make_dataset(name, kind))
    estimate = ms.evaluate(name, make_dataset(name, kind), sample=400)
    is_sampled = ~np.isnan(rows := estimate.details["row"].values)
    assert is_sampled.sum() == 400
    np.testing.assert_allclose(rows[is_sampled], exact.details["row"].values[is_sampled])
    assert estimate.value == pytest.approx(rows[is_sampled].mean())
    assert exact.mc_error == 0 < estimate.mc_error


@pytest.mark.parametrize("kind", ["smooth", "tied"])
def test_queries_from_subset_match_queries_from_all_rows(kind):
    data = make_dataset("n3", kind)
    rows = np.array([700, 3, 1499, 3, 12])
    for search in geometry.friends, geometry.enemies:
        np.testing.assert_array_equal(search(data, rows).distances, search(data).distances[rows])
    farthest = geometry.farthest_friends(data)
    np.testing.assert_array_equal(geometry.farthest_friends(data, rows), farthest[rows])
    subset, full = (
        geometry.ties_at(data, 5, selection).classes(data.y) for selection in (rows, geometry.ALL)
    )
    np.testing.assert_array_equal(subset.toarray(), full.toarray()[rows])


@pytest.mark.parametrize("kind", ["smooth", "tied"])
@pytest.mark.parametrize("name", TASKS)
def test_an_estimate_ignores_row_order(name, kind):
    datasets = make_dataset(name, kind), make_dataset(name, kind, order=slice(None, None, -1))
    first, second = (ms.evaluate(name, data, sample=100, rng=3) for data in datasets)
    assert (first.value, first.mc_error) == pytest.approx((second.value, second.mc_error))


@pytest.mark.parametrize(("name", "kind"), [*((name, "smooth") for name in TASKS), ("n3", "rare")])
def test_standard_error_covers_exact_value(name, kind):
    data = make_dataset(name, kind)
    exact_value = np.mean([ms.evaluate(name, data, rng=seed).value for seed in range(30)])
    results = [ms.evaluate(name, data, sample=200, rng=seed) for seed in range(150)]
    values, errors = np.array([(result.value, result.mc_error) for result in results]).T
    assert np.mean(abs(values - exact_value) <= 1.96 * errors) >= 0.9
    assert errors.mean() < 2 * values.std()


@pytest.mark.parametrize("name", TASKS)
def test_sample_of_all_rows_gives_exact_value(name):
    data = make_dataset(name, n=100)
    assert ms.evaluate(name, data, sample=100).value == ms.evaluate(name, data).value


@pytest.mark.parametrize("name", TASKS)
def test_limit_error_suggests_a_feasible_sample(name, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORK", 4e9)
    data = make_dataset(name, n=14_000)
    with pytest.raises(ms.InputError, match=r"14,000 rows.*sample=10000") as raised:
        ms.evaluate(name, data)
    assert ms.evaluate(name, data, sample=raised.value.ways_out[0].value).mc_error > 0


def test_limit_error_suggests_no_sample_if_unsupported(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WORK", 1e6)
    with pytest.raises(ms.InputError, match="1,500 rows") as raised:
        ms.evaluate("n2", make_dataset("n3"))
    assert not raised.value.ways_out


def test_large_k_counts_towards_limit():
    with pytest.raises(ms.InputError, match="20,000 nearest"):
        geometry.neighbours(make_dataset("s3", n=100_000), 20_000)


def test_exhausted_kernel_budget_preserves_results(monkeypatch):
    expected = geometry.neighbours(make_dataset("n3"))
    find = kernels.find_nearest
    monkeypatch.setattr(
        kernels, "find_nearest", lambda *arguments: find(*arguments[:6], 0.0, *arguments[7:])
    )
    for result, reference in zip(geometry.neighbours(make_dataset("n3")), expected, strict=True):
        np.testing.assert_array_equal(result, reference)


def make_duplicated_dataset(width, order=slice(None)):
    """Duplicate blocks of various sizes among unique rows. Some contain a rare class."""
    rng = np.random.default_rng(0)
    block_ids = np.repeat(np.arange(208), [300, 150, 90, 60, 33, 21, 20, 19] + [1] * 200)
    y = np.where(
        rng.random(len(block_ids)) < np.where(block_ids % 2, 0.02, 0), 2, block_ids % 3 == 0
    )
    return ms.ClassificationData(rng.random((208, width))[block_ids][order], y[order])


@pytest.mark.parametrize("width", [2, 12])
def test_deduplication_preserves_distances_and_counts(width, monkeypatch):
    def run_queries(data):
        return [
            geometry.neighbours(data).distances,
            *geometry.neighbours(data, 40)[1:],
            geometry.enemies(data).distances,
            geometry.friends(data).distances,
            geometry.count_nearer(data),
            geometry.count_holders(data),
            geometry.farthest_friends(data),
            geometry.ties_at(data, 5).classes(data.y).toarray(),
            ms.evaluate("n4", data).value,
        ]

    expected = run_queries(make_duplicated_dataset(width))
    monkeypatch.setattr(duplicates, "DUPLICATE_THRESHOLD", 20)
    monkeypatch.setattr(duplicates, "MAX_ROWS_WITHOUT_DEDUPLICATION", 0)
    monkeypatch.setattr("measurand_complexity.geometry._search.dense_index._MIN_SYMMETRIC_WORK", 0)
    for result, reference in zip(
        run_queries(data := make_duplicated_dataset(width)), expected, strict=True
    ):
        np.testing.assert_array_equal(result, reference)
    neighbours = geometry.neighbours(data).rows
    assert all(len({row, *others}) == 9 for row, others in enumerate(neighbours.tolist()))
    distinct = np.unique(data.X, axis=0)
    shortest = minimum_spanning_tree(cdist(distinct, distinct, "cityblock")).sum() / width
    assert geometry.spanning_tree(data).lengths.sum() == pytest.approx(shortest)
    reversed_data = make_duplicated_dataset(width, order=slice(None, None, -1))
    assert (
        ms.evaluate("n1", reversed_data).value
        == ms.evaluate("n1", make_duplicated_dataset(width)).value
    )


def test_deduplication_bounds_number_of_compared_pairs(monkeypatch):
    pair_counts = []
    search = knn_search.KnnSearch.query_nearest

    def count_pairs(self, points, *arguments):
        # The subsamples of the informativeness check are too small to be deduplicated.
        if (
            points.values.shape[1] > 1
            and len(self.space.points) > duplicates.MAX_ROWS_WITHOUT_DEDUPLICATION
        ):
            pair_counts.append(len(points.indices) * len(self.tiles.row_indices))
        return search(self, points, *arguments)

    monkeypatch.setattr(knn_search.KnnSearch, "query_nearest", count_pairs)
    rows = np.arange(100_000)
    data = ms.ClassificationData(np.eye(2)[rows % 2], rows % 2)
    report = ms.profile(data, ["n1", "n2", "n3", "n4"])
    assert [report[name].value for name in report] == [2 / len(rows), 0, 0, 0]
    assert max(pair_counts) <= len(rows) * 2 * duplicates.DUPLICATE_THRESHOLD
