"""Each optimised implementation matches its naive reference implementation."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.sparse.csgraph import minimum_spanning_tree

import measurand as ms
from measurand_complexity import geometry
from measurand_complexity.numerics.class_statistics import interpolate_within_classes
from tests.complexity import literal
from tests.complexity.samples import classifications, regressions

pytestmark = pytest.mark.filterwarnings("ignore::measurand.UndefinedMeasureWarning")
METRICS = st.sampled_from(["gower", "euclidean"])


def assert_values(data, expected, tolerance=1e-9, **options):
    report = ms.profile(data, list(expected), **options)
    values = {name: result.value for name, result in report.items()}
    assert values == pytest.approx(expected, abs=tolerance, nan_ok=True)


@given(regressions(sizes=(4, 5, 9, 40, 120)), st.sampled_from([0.5, 0.9, 0.99]))
def test_c3_equals_removal_row_by_row(sample, threshold):
    X, y = sample
    data = ms.RegressionData(X, y)
    exact = literal.c3(X, y, data.row_keys, threshold)
    assert_values(data, {"c3": exact}, threshold=threshold)
    assert exact <= ms.evaluate("c3", data, threshold=threshold, search="bisect").value <= 1


@pytest.mark.parametrize("seed", range(6))
def test_c3_skips_safely_over_rare_values(seed):
    rng = np.random.default_rng(seed)
    X = (rng.random((400, 2)) < [0.02, 0.3]) * 1.0
    y = (X @ [2, 1] + rng.normal(size=400) * 0.6).round()
    data = ms.RegressionData(X, y)
    assert_values(data, {"c3": literal.c3(X, y, data.row_keys)})


def test_bisection_finds_the_crossing_where_the_correlation_only_rises():
    x = np.arange(60.0)
    y = x.copy()
    y[[5, 20, 31, 40, 55]] += [90, -80, 70, -60, -100]
    data = ms.RegressionData(x[:, None], y)
    exact = ms.evaluate("c3", data).value
    assert exact > 0
    assert ms.evaluate("c3", data, search="bisect").value == exact


@given(regressions(), st.booleans())
def test_regression_measures(sample, normalize):
    data = ms.RegressionData(*sample, normalize=normalize)
    X, y = map(literal.scale_to_unit_range, sample) if normalize else sample
    abs_correlations = [literal.compute_abs_spearman(x, y) for x in X.T]
    errors = literal.compute_residuals(X, y)
    D = literal.compute_distances(X, "euclidean")
    order = np.lexsort((data.row_keys, y))
    i = order[:-1]
    j = order[1:]
    # Gauss's two-point rule is exact for the square of a linear error.
    interpolated_errors = [
        errors[i] + w * (errors[j] - errors[i]) for w in 0.5 + np.array([-1, 1]) / 12**0.5
    ]
    expected = {
        "c1": max(abs_correlations),
        "c2": np.mean(abs_correlations),
        "c4": literal.c4(X, y),
        "l1": abs(errors).mean(),
        "l2": (errors**2).mean(),
        "l3": np.mean(np.square(interpolated_errors)),
        "s2": D[i, j].sum() / len(y),
        "s3": literal.compute_nearest_errors(
            literal.mask_diagonal(D), (y[:, None] - y) ** 2
        ).mean(),
        "t2": len(y) / X.shape[1],
    }
    assert_values(data, expected)


@given(classifications())
def test_measures_without_distances(sample):
    X, y = sample
    n, d = X.shape
    sizes = np.unique(y, return_counts=True)[1]
    k = len(sizes)
    expected = {
        "f1": literal.f1(X, y),
        "f1v": literal.average_over_class_pairs(literal.f1v, X, y),
        **{
            f: literal.average_over_class_pairs(getattr(literal, f), X, y)
            for f in ("f2", "f3", "f4")
        },
        "t2": d / n,
        "t3": literal.count_components(X) / n,
        "t4": literal.count_components(X) / d,
        "c1": 1 + (sizes / n) @ np.log(sizes / n) / np.log(k),
        "c2": 1 - 1 / ((k - 1) / k * (sizes / (n - sizes)).sum()),
    }
    assert_values(ms.ClassificationData(X, y), expected, 1e-8)


@pytest.mark.parametrize(("n", "d", "share"), [(200, 3, 0.5), (400, 12, 0.1), (30, 80, 0.4)])
def test_svm_equals_libsvm(n, d, share):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, d)) * rng.lognormal(size=d) + 100
    y = (X[:, 0] - 100) / X[:, 0].std() + 0.6 * rng.normal(size=n)
    y = y > np.quantile(y, share)
    X[0] = X[1]
    y[0] = ~y[1]  # so that even a wide table has an error
    margins = literal.compute_svm_margins(X[y], X[~y])
    error_distance = np.maximum(0, -margins).mean()
    expected = {"l1": error_distance / (1 + error_distance), "l2": (margins < 0).mean()}
    assert_values(ms.ClassificationData(X, y), expected, 1e-5)


@given(classifications(), METRICS, st.booleans())
def test_neighbourhood_measures(sample, metric, has_categories):
    X, y = sample
    frame = pd.DataFrame(X)
    categories = None
    if has_categories:
        categories = np.column_stack([np.arange(len(y)) % 3, np.arange(len(y)) // 2 % 2])
        frame.insert(0, "a", pd.Categorical(categories[:, 0]))
        frame["b"] = pd.Categorical(categories[:, 1])
    data = ms.ClassificationData(frame, y, metric=metric)
    D = literal.compute_distances(literal.scale_to_unit_range(X), metric, categories)
    expected = {
        "n2": literal.n2(D, y),
        "n3": literal.compute_nearest_errors(literal.mask_diagonal(D), y[:, None] != y).mean(),
        "lsc": literal.lsc(D, y),
        "t1": literal.t1(D, y, data.row_keys),
    }
    assert_values(data, expected)
    assert geometry.diameter(data) == pytest.approx(D.max())
    nearest = np.sort(literal.mask_diagonal(D))[:, :-1][:, :12]
    assert geometry.neighbours(data, 12).distances == pytest.approx(nearest)


@given(classifications(sizes=(4, 9, 40, 150)), METRICS)
def test_the_tree_is_a_minimum_spanning_tree_under_ties(sample, metric):
    X, y = sample
    D = literal.compute_distances(literal.scale_to_unit_range(X), metric)
    first, second, lengths = geometry.spanning_tree(ms.ClassificationData(X, y, metric=metric))
    tree = nx.Graph(zip(first, second, strict=True))
    assert nx.is_tree(tree)
    assert len(tree) == len(lengths) + 1 == len(y)
    assert lengths == pytest.approx(D[first, second])
    assert lengths.sum() == pytest.approx(literal.build_spanning_tree(D).size("weight"))


@given(regressions(kinds=("smooth", "clustered"), sizes=(9, 150)))
def test_tree_measures_equal_networkx(sample):
    X, y = map(literal.scale_to_unit_range, sample)
    first, second = np.array(
        literal.build_spanning_tree(literal.compute_distances(X, "euclidean")).edges
    ).T
    assert_values(ms.RegressionData(X, y), {"s1": abs(y[first] - y[second]).sum() / len(y)})
    labels = y > 0.5
    crosses = labels[first] != labels[second]
    borderline = len({*first[crosses], *second[crosses]})
    assert_values(ms.ClassificationData(X, labels, "euclidean"), {"n1": borderline / len(y)})


@given(classifications(sizes=(4, 9, 40, 150)), METRICS, st.sampled_from([0.05, 0.15, 0.5]))
def test_network_measures_equal_networkx(sample, metric, eps):
    X, y = sample
    D = literal.compute_distances(literal.scale_to_unit_range(X), metric)
    assume(D.max() > literal.mask_diagonal(D).min())
    network, data = literal.build_graph(D, y, eps), ms.ClassificationData(X, y, metric=metric)
    assert nx.utils.edges_equal(
        geometry.neighbourhood_graph(data, eps).to_networkx().edges, network.edges
    )
    expected = {
        "density": 1 - nx.density(network),
        "cls_coef": 1 - nx.average_clustering(network),
        "hubs": literal.hubs(network),
    }
    assert_values(data, expected, 1e-7, eps=eps)


@given(classifications(), METRICS)
def test_interpolated_points(sample, metric):
    X = literal.scale_to_unit_range(sample[0])
    y = sample[1]
    data = ms.ClassificationData(X, y, metric=metric)
    first, second, weights = blend = interpolate_within_classes(data, np.random.default_rng(1))
    assert sorted(y[first]) == sorted(y)
    assert (y[first] == y[second]).all()
    assert ((first != second) | (np.bincount(y)[y[first]] == 1)).all()
    points = X[first] + weights[:, None] * (X[second] - X[first])
    D = literal.compute_distances(X, metric, to=points)
    expected = literal.compute_nearest_errors(D, y[first, None] != y)
    assert geometry.errors_between(data, blend) == pytest.approx(expected)


def test_interpolation_takes_a_category_from_the_nearer_parent():
    blend = geometry.Blend(np.array([0, 0]), np.array([1, 1]), np.array([0.25, 0.75]))
    points = blend.of(np.array([[0.0, 0], [4, 2]]), np.array([False, True]))
    assert points.tolist() == [[1, 0], [3, 2]]


def test_searches_that_span_many_tiles_and_threads():
    rng = np.random.default_rng(0)
    X = literal.scale_to_unit_range(rng.normal(size=(2500, 2)) + 8 * rng.integers(0, 3, (2500, 2)))
    y = (X[:, 0] > 0.4) + (X[:, 1] > 0.8) * 1
    data = ms.ClassificationData(X, y)
    D = literal.compute_distances(X, "gower")
    A = literal.mask_diagonal(D) < np.interp(
        0.15, [0, 1], [literal.mask_diagonal(D).min(), D.max()]
    )
    A = (A & (y[:, None] == y)).astype(np.float32)
    assert (geometry.neighbourhood_graph(data).triangles == ((A @ A) * A).sum(axis=1) / 2).all()
    expected = {
        "n2": literal.n2(D, y),
        "lsc": literal.lsc(D, y),
        "t1": literal.t1(D, y, data.row_keys),
    }
    assert_values(data, expected)
    assert geometry.spanning_tree(data).lengths.sum() == pytest.approx(
        minimum_spanning_tree(D).sum()
    )
