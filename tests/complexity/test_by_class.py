"""Per-class queries and local sets, against a brute-force distance matrix."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import measurand as ms
from measurand.spec.input import draw_null_sample
from measurand_complexity import geometry
from measurand_complexity.geometry._search.matrix_index import MatrixIndex
from tests.complexity.samples import classifications

HYPOTHESIS_SETTINGS = settings(max_examples=40, derandomize=True, deadline=None, database=None)


@st.composite
def cases(draw):
    """Return a dataset, possibly with a permuted target, and its distances with exact ties."""
    metric = draw(st.sampled_from(["gower", "euclidean"]))
    data = ms.ClassificationData(*draw(classifications()), metric=metric)
    distances = cdist(data.X, data.X, "cityblock" if metric == "gower" else metric)
    distances = (distances / data.X.shape[1] if metric == "gower" else distances).round(13)
    return draw_null_sample(data, np.random.default_rng(0)) if draw(
        st.booleans()
    ) else data, distances


@HYPOTHESIS_SETTINGS
@given(cases())
def test_nearest_and_farthest_in_a_class(case):
    data, distances = case
    farthest = np.where(data.y[:, None] == data.y, distances, 0).max(axis=1)
    np.testing.assert_allclose(geometry.farthest_friends(data), farthest, atol=1e-12)
    np.fill_diagonal(distances, np.inf)
    for label in range(len(data.classes)):
        expected = np.sort(np.where(data.y == label, distances, np.inf))[:, :4]
        result = geometry.nearest_in_class(data, label, 4)
        np.testing.assert_allclose(result.distances, expected, atol=1e-12)
        assert (data.y[result.rows[result.rows >= 0]] == label).all()
        subset = geometry.nearest_in_class(data, label, 4, [3, 0])
        np.testing.assert_array_equal(subset.distances, result.distances[[3, 0]])


@HYPOTHESIS_SETTINGS
@given(cases())
def test_local_sets_and_enemies(case):
    data, distances = case
    enemy_distances = np.where(data.y[:, None] != data.y, distances, np.inf)
    radii = enemy_distances.min(axis=1, keepdims=True)
    is_self = np.eye(len(distances), dtype=bool)
    is_inside = (radii - 1e-12 > distances) & ~is_self
    is_tied = (abs(distances - radii) <= 1e-12) & ~is_self
    np.testing.assert_array_equal(geometry.count_nearer(data), is_inside.sum(axis=1))
    centres = geometry.is_sphere_centre(data)
    with pytest.MonkeyPatch.context() as patch:  # the code path of large datasets
        patch.setattr(geometry.local_set_search, "_MAX_SINGLE_INDEX_ROWS", 0)
        np.testing.assert_array_equal(geometry.count_nearer(data, np.s_[:]), is_inside.sum(axis=1))
        np.testing.assert_array_equal(geometry.is_sphere_centre(data), centres)
    np.testing.assert_array_equal(geometry.count_holders(data), is_inside.sum(axis=0))
    is_enemy = is_tied & np.isfinite(enemy_distances)
    shares = is_enemy / is_enemy.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(geometry.count_as_enemy(data), shares.sum(axis=0), atol=1e-12)
    for rows in data.class_rows:
        classmates, bits = geometry.local_sets(data, rows)
        membership = np.unpackbits(bits.view(np.uint8), axis=1, count=len(rows), bitorder="little")
        np.testing.assert_array_equal(membership, (is_inside | is_self)[np.ix_(rows, classmates)])
    counts = geometry.classes_within(
        data, np.arange(len(distances)), geometry.enemies(data).distances
    )
    one_hot = np.eye(len(data.classes))[data.y]
    np.testing.assert_array_equal(counts.nearer, is_inside @ one_hot)
    np.testing.assert_array_equal(counts.tied, is_tied @ one_hot)


@HYPOTHESIS_SETTINGS
@given(cases(), st.sampled_from([1, 5, 12]))
def test_rows_nearer_than_the_kth(case, k):
    data, distances = case
    np.fill_diagonal(distances, np.inf)
    ties = geometry.ties_at(data, k)
    kth = np.sort(distances)[:, min(k, len(distances) - 1) - 1, None]
    np.testing.assert_array_equal(ties.is_nearer.sum(axis=1), (kth - 1e-12 > distances).sum(axis=1))


def test_permuted_targets_reuse_cached_searches(monkeypatch):
    rng = np.random.default_rng(0)
    data = ms.ClassificationData(rng.random((50, 3)), np.arange(50) % 2)
    tree = geometry.spanning_tree(data)
    geometry.diameter(data)
    for name in "from_space", "query_all_neighbours", "query_farthest":
        monkeypatch.setattr(MatrixIndex, name, None)
    draw = draw_null_sample(data, rng)
    assert geometry.spanning_tree(draw) is tree
    assert geometry.diameter(draw) == geometry.diameter(data)
    assert (draw.y[geometry.enemies(draw).rows] != draw.y).all()


def test_local_sets_rejects_rows_of_several_classes():
    data = ms.ClassificationData(np.arange(6.0)[:, None], np.arange(6) % 2)
    with pytest.raises(ms.InputError, match="one class"):
        geometry.local_sets(data, [0, 1])
