"""Searches with groups, against a distance matrix that is infinite within each group."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import measurand as ms
from measurand.inputs.datasets import scorer, storage
from measurand.spec.input import draw_null_sample
from measurand_complexity import geometry
from measurand_complexity.geometry import interpolation_error, local_set_search, tied_neighbours
from measurand_complexity.geometry._search import dense_index, duplicates, index_factory
from tests.complexity import literal

TABLES = {
    "smooth": lambda rng, n: rng.normal(size=(n, 3)),
    "tied": lambda rng, n: 1.0 * rng.integers(2, size=(n, 7)),
    "duplicated": lambda rng, n: rng.normal(size=(n, 3))[rng.geometric(0.4, n)],
    # 0.0 and -0.0 are at distance 0, but differ in their bits.
    "signed zeros": lambda rng, n: rng.normal(scale=0.5, size=(n, 2)).round(),
}
GROUPINGS = {
    "small": lambda rng, X: rng.permutation(len(X)) // 3,
    "adjacent": lambda rng, X: np.lexsort(X.T).argsort() * 4 // len(X),
    "dominant": lambda rng, X: (rng.permutation(len(X)) // 2).clip(max=rng.choice([2, 9])),
}
INDEX_KINDS = "matrix", "dense", "quantized", "symmetric", "duplicate blocks", "sparse", "zero rows"
TOLERANCE = 1e-12


def force_index_kind(monkeypatch, kind):
    if kind != "matrix":
        monkeypatch.setattr(index_factory, "_MAX_MATRIX_ROWS", 0)
    if kind not in ("matrix", "dense"):
        monkeypatch.setattr(local_set_search, "_MAX_SINGLE_INDEX_ROWS", 0)
        monkeypatch.setattr(tied_neighbours, "_MAX_DIRECT_PAIRS", 0)
    is_quantized = kind in ("quantized", "symmetric", "duplicate blocks")
    monkeypatch.setattr(dense_index, "_MIN_QUANTIZED_WIDTH", 0 if is_quantized else np.inf)
    if kind in ("symmetric", "duplicate blocks"):
        for name in "_MIN_SYMMETRIC_WIDTH", "_MIN_SYMMETRIC_WORK":
            monkeypatch.setattr(dense_index, name, 0)
    if kind == "sparse":
        monkeypatch.setattr(storage, "_MAX_DENSE_CELLS", 0)
        monkeypatch.setattr(storage, "_MAX_DENSE_COLUMNS", 0)
        monkeypatch.setattr(storage, "_MAX_SPARSE_DENSITY", 1)
    if kind == "duplicate blocks":
        monkeypatch.setattr(duplicates, "DUPLICATE_THRESHOLD", 8)
        monkeypatch.setattr(duplicates, "MAX_ROWS_WITHOUT_DEDUPLICATION", 0)


def make_arrays(table, grouping, seed):
    rng = np.random.default_rng(seed)
    X = TABLES[table](rng, rng.choice([40, 140]))
    groups = GROUPINGS[grouping](rng, X)
    y = np.digitize(X[:, 0] + rng.choice([0.05, 1]) * rng.normal(size=len(X)), [-0.3, 0.6])
    if seed % 3 == 0:  # the first group has no enemy in class 0, and no classmate in class 1
        y = np.where(groups == groups[0], np.arange(len(X)) % 2, 0)
        y[0] = 1
    return X, y, groups


def make_dataset(kind, X, y, groups):
    if kind == "zero rows":
        X = X * (X[:, :1] > np.quantile(X[:, 0], 0.25))
        return ms.ClassificationData(X, y, metric="cosine", groups=groups)
    if kind == "sparse":
        X = sparse.csr_array(X)
    metric = "gower" if len(y) < 100 else "euclidean"
    return ms.ClassificationData(X, y, metric=metric, normalize=False, groups=groups)


def compute_distances(data):
    """Return all distances with exact ties: without regard to groups, and infinite within them."""
    X = sparse.csr_array(data.coordinates()).toarray()
    distances = literal.compute_distances(X, data.metric)
    if data.metric == "cosine":
        distances[~X.any(axis=1)] = distances[:, ~X.any(axis=1)] = 2**0.5
        np.fill_diagonal(distances, 0)
    values, inverse = np.unique(distances, return_inverse=True)
    is_first = np.diff(values, prepend=-1) > TOLERANCE
    distances = np.append(0, values[is_first][1:])[is_first.cumsum() - 1][inverse]
    return distances, np.where(data.groups[:, None] == data.groups, np.inf, distances)


def assert_close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=TOLERANCE)


def assert_nearest(result, distances, ranks, k):
    """Without ``ranks``, any choice among tied rows is accepted."""
    rows, nearest = (np.reshape(values, (len(distances), k)) for values in result[:2])
    assert_close(nearest, np.sort(distances)[:, :k])
    assert_close(nearest, np.where(rows < 0, np.inf, np.take_along_axis(distances, rows, 1)))
    assert ((np.diff(np.sort(rows)) > 0) | (np.sort(rows)[:, 1:] < 0)).all()
    if ranks is not None:
        expected = np.where(np.isinf(nearest), -1, np.lexsort((ranks, distances))[:, :k])
        np.testing.assert_array_equal(rows, expected)


def check_neighbours(data, distances, ranks):
    targets = np.random.default_rng(0).random(data.n_rows)
    for rows, requested_k in product((np.arange(1, data.n_rows, 3), geometry.ALL), (1, 11)):
        part = distances[rows]
        k = min(requested_k, np.isfinite(distances).sum(axis=1).min())
        result = geometry.neighbours(data, requested_k, rows)
        assert_nearest(result, part, None if ranks is None else ranks[rows], k)
        errors = literal.compute_nearest_errors(part, data.y[rows, None] != data.y)
        assert_close(result.errors, errors)
        ties = geometry.ties_at(data, requested_k, rows)
        radii = np.sort(part)[:, k - 1, None]
        is_tied = part == radii
        assert_close(ties.is_nearer.sum(axis=1), (part < radii).sum(axis=1))
        assert_close(ties.classes(data.y).toarray(), is_tied @ np.eye(len(data.classes))[data.y])
        means = is_tied @ targets / is_tied.sum(axis=1)
        spreads = (is_tied * (targets - means[:, None]) ** 2).sum(axis=1)
        assert_close(ties.targets(targets), [is_tied.sum(axis=1), means, spreads])


def check_class_searches(data, distances, ranks):
    is_classmate = data.y[:, None] == data.y
    assert_nearest(geometry.friends(data), np.where(is_classmate, distances, np.inf), ranks, 1)
    assert_nearest(geometry.enemies(data), np.where(is_classmate, np.inf, distances), ranks, 1)
    for label in range(len(data.classes)):
        in_class = np.where(data.y == label, distances, np.inf)
        assert_nearest(geometry.nearest_in_class(data, label, 4), in_class, ranks, 4)
    is_friend = is_classmate & np.isfinite(distances)
    assert_close(geometry.farthest_friends(data), np.where(is_friend, distances, 0).max(axis=1))
    assert_close(geometry.count_eligible_classmates(data), is_friend.sum(axis=1))


def check_local_sets(data, distances):
    radii = literal.mask_same_class(distances, data.y).min(axis=1, keepdims=True)
    is_inside = distances < radii
    is_tied = (distances == radii) & np.isfinite(distances)
    assert_close(geometry.count_nearer(data), is_inside.sum(axis=1))
    assert_close(geometry.count_holders(data), is_inside.sum(axis=0))
    is_enemy = is_tied & (data.y[:, None] != data.y)
    shares = is_enemy / is_enemy.sum(axis=1, keepdims=True).clip(1)
    assert_close(geometry.count_as_enemy(data), shares.sum(axis=0))
    one_hot = np.eye(len(data.classes))[data.y]
    census = geometry.classes_within(data, geometry.ALL, radii[:, 0])
    assert_close(census, [is_inside @ one_hot, is_tied @ one_hot])
    np.fill_diagonal(is_inside, True)
    for rows in data.class_rows:
        classmates, bits = geometry.local_sets(data, rows)
        members = np.unpackbits(bits.view(np.uint8), axis=1, count=len(rows), bitorder="little")
        np.testing.assert_array_equal(members, is_inside[np.ix_(rows, classmates)])


def check_spheres(data, distances):
    enemies, enemy_distances = geometry.enemies(data)

    def compute_radius(row):
        if enemies[row] < 0 or enemy_distances[enemies[row]] >= enemy_distances[row] - TOLERANCE:
            return enemy_distances[row] / 2
        return enemy_distances[row] - compute_radius(enemies[row])

    radii = np.array([compute_radius(row) for row in range(data.n_rows)])
    is_covered, is_centre = np.zeros((2, data.n_rows), bool)
    for row in np.lexsort((data.row_keys, -radii.round(11))):
        if not is_covered[row]:
            is_centre[row] = True
            is_covered |= distances[row] < radii[row] - TOLERANCE
    np.testing.assert_array_equal(geometry.is_sphere_centre(data), is_centre)


def check_spanning_tree(data, distances, ranks):
    first, second = np.nonzero(np.triu(np.isfinite(distances)))
    order = np.lexsort((data.row_keys[first] * data.row_keys[second], distances[first, second]))
    components = list(range(data.n_rows))
    edges = []
    for a, b in zip(first[order].tolist(), second[order].tolist(), strict=True):  # Kruskal
        if components[a] != components[b]:
            components = [components[a] if c == components[b] else c for c in components]
            edges.append((a, b))
    tree = geometry.spanning_tree(data)
    assert_close(tree.lengths, distances[tree.first, tree.second])
    assert_close(np.sort(tree.lengths), [distances[edge] for edge in edges])
    adjacency = sparse.coo_array((np.ones(len(edges)), tree[:2]), shape=distances.shape)
    assert sparse.csgraph.connected_components(adjacency, directed=False)[0] == 1
    if ranks is not None:
        assert sorted(map(tuple, np.sort(tree[:2], axis=0).T.tolist())) == sorted(edges)


def check_graph(data, plain_distances, distances):
    assert_close(geometry.diameter(data), plain_distances.max())
    if distances.min() == plain_distances.max():
        with pytest.raises(ms.Undefined):
            geometry.neighbourhood_graph(data)
        return
    radius = distances.min() + 0.37 * (plain_distances.max() - distances.min())
    adjacency = 1.0 * ((distances < radius - TOLERANCE) & (data.y[:, None] == data.y))
    graph = geometry.neighbourhood_graph(data, 0.37)
    assert_close(
        graph.multiply(np.arange(1.0, data.n_rows + 1)), adjacency @ range(1, data.n_rows + 1)
    )
    assert_close(graph.triangles, (adjacency @ adjacency * adjacency).sum(axis=1) / 2)


def check_all_searches(kind, table, grouping, seed):
    data = make_dataset(kind, *make_arrays(table, grouping, seed))
    assert data.is_sparse == (kind == "sparse")
    # In a duplicate block, ties are broken among a subset of the rows.
    ranks = None if kind == "duplicate blocks" else data.row_keys[:, None] * data.row_keys
    plain_distances, distances = compute_distances(data)
    check_neighbours(data, distances, ranks)
    check_spanning_tree(data, distances, ranks)
    if seed % 2:
        data = draw_null_sample(data, np.random.default_rng(seed))
    check_class_searches(data, distances, ranks)
    check_local_sets(data, distances)
    check_spheres(data, distances)
    check_graph(data, plain_distances, distances)


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("kind", INDEX_KINDS)
def test_searches_match_literal_search(kind, table, monkeypatch):
    force_index_kind(monkeypatch, kind)
    first_seed = 7 * INDEX_KINDS.index(kind) + 50 * list(TABLES).index(table)
    for seed, grouping in enumerate(GROUPINGS, first_seed):
        check_all_searches(kind, table, grouping, seed)


def list_neighbour_measures(data):
    groups = "neighbourhood", "network", "smoothness", "hardness", "class overlap"
    return [spec for spec in ms.measures(supports=data) if spec.group in groups]


@pytest.mark.parametrize("kind", INDEX_KINDS)
def test_measures_are_invariant_to_row_order_and_group_labels(kind, monkeypatch):
    force_index_kind(monkeypatch, kind)
    X, y, groups = make_arrays("duplicated", "small", 1)
    order = np.random.default_rng(0).permutation(len(y))
    data = make_dataset(kind, X, y, groups)
    specs = [s for s in list_neighbour_measures(data) if s.short_name not in ("cl", "input_noise")]
    expected = ms.profile(data, specs)
    actual = ms.profile(make_dataset(kind, X[order], y[order], -groups[order]), specs)
    assert_close([actual[name].value for name in expected], [r.value for r in expected.values()])


@pytest.mark.parametrize("input_type", [ms.ClassificationData, ms.RegressionData])
@pytest.mark.parametrize("is_target_constant", [False, True])
def test_errors_between_ignores_groups(input_type, is_target_constant, monkeypatch):
    monkeypatch.setattr(interpolation_error, "_GROUP_BATCH_SIZE", 25)
    rng = np.random.default_rng(0)
    groups = np.arange(200) // 10
    X = rng.normal(size=(20, 4))[groups] + 0.1 * rng.normal(size=(200, 4))
    data = input_type(
        X, groups % 3 if is_target_constant else rng.integers(3, size=200), groups=groups
    )
    blend = geometry.Blend(*rng.integers(200, size=(2, 1000)), rng.random(1000))
    geometry.neighbours(data)  # cached lists enable the pruning
    metric = "cityblock" if data.metric == "gower" else "euclidean"
    predicted = data.y[cdist(blend.of(data.X), data.X, metric).argmin(axis=1)]
    errors = (predicted - blend.of(1.0 * data.y[:, None])[:, 0]) ** 2
    expected = errors > 0 if input_type is ms.ClassificationData else errors
    assert_close(geometry.errors_between(data, blend), expected)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("n2", [np.nan, np.nan, 2 / 4, 2 / 6, 3 / 10]),
        ("label_doubt", [np.nan, np.nan, 10 / 16, 10 / 22, 16 / 37]),
        ("harmfulness", [np.nan, 1, 1, 0, 0]),
        ("lsc", [0, 3 / 4, 4 / 5, 2 / 5, 2 / 5]),
        ("local_set", [0, 0, 3 / 4, 1 / 4, 1 / 4]),
        ("usefulness", [1, 1, 1 / 4, 2 / 4, 2 / 4]),
        ("density", [2 / 3, 1, 2 / 4, 2 / 4, 3 / 4]),
    ],
)
def test_rows_without_enemy_or_classmate(name, expected):
    """Row 0 has no enemy outside its group, and row 1 has no classmate."""
    data = ms.ClassificationData([[0], [1], [3], [5], [8]], list("abaaa"), groups=[0, 0, 1, 2, 3])
    options = {"eps": 0.25} if name == "density" else {}
    assert_close(ms.evaluate(name, data, **options).per_row, expected)


def test_row_types_need_five_rows_outside_largest_group():
    rows = np.arange(20)
    data = ms.ClassificationData(rows[:, None], rows % 2, groups=(rows // 2).clip(max=2))
    with pytest.warns(ms.UndefinedMeasureWarning, match="largest of the groups leaves 4"):
        result = ms.evaluate("safe", data)
    assert np.isnan(result.value)


@pytest.mark.parametrize("input_type", [ms.ClassificationData, ms.RegressionData])
def test_effective_size_counts_groups_only_if_targets_depend_on_them(input_type):
    rows = np.arange(120)
    groups = rows // 12
    # In the last target, each group has 9 rows of one value and 3 of the other.
    for y, expected in (groups % 3, 10), (rows % 3, 120), ((rows % 4 == 0) ^ groups % 2, 40):
        data = input_type(rows[:, None], y, groups=groups)
        assert scorer._estimate_effective_size(data) == pytest.approx(expected)


def test_measures_that_pair_rows_report_ignored_groups():
    X, y, groups = make_arrays("smooth", "small", 1)
    for input_type, names in (
        (ms.ClassificationData, {"n4", "l3"}),
        (ms.RegressionData, {"s2", "s4", "l3"}),
    ):
        report = ms.profile(input_type(X, y, groups=groups))
        assert {name for name in report if "groups" in report[name].ignored} == names
