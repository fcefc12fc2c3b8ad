import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats

import measurand as ms

WEIGHTS = np.array([[0.5, -2.0, 0.0, 0.5], [0.0, 1.0, 3.0, 0.0], [0.0, 0.0, 0.0, 0.0]])
NAMES = ["d", "b", "a", "c"]
FRAME = pd.DataFrame(WEIGHTS, columns=NAMES)
WEIGHTS_BY_FORMAT = {
    "lists": WEIGHTS.tolist(),
    "generator": map(tuple, WEIGHTS),
    "float32": WEIGHTS.astype(np.float32),
    "stacked coefficients": [row[None] for row in WEIGHTS],
    "csc": sparse.csc_matrix(WEIGHTS),
    "stored zeros": sparse.coo_array((WEIGHTS.ravel(), np.indices((3, 4)).reshape(2, -1))),
    "sparse rows": [sparse.csr_matrix(row) for row in WEIGHTS],
    "pandas": FRAME,
    "reordered": FRAME[sorted(NAMES)],
    "sparse frame": FRAME.astype(pd.SparseDtype(float, 0.0)),
    "polars": pl.DataFrame(WEIGHTS, schema=NAMES),
    "sorted series": [row.sort_values() for _, row in FRAME.iterrows()],
    "unnamed series": [pd.Series(row).sort_values() for row in WEIGHTS],
    "dictionaries": [row[row != 0].to_dict() for _, row in FRAME.iterrows()],
}


@pytest.mark.parametrize("format_name", WEIGHTS_BY_FORMAT)
def test_all_formats_give_the_same_weights(format_name):
    rankings = pickle.loads(
        pickle.dumps(ms.Rankings(WEIGHTS_BY_FORMAT[format_name], feature_names=NAMES))
    )
    assert np.array_equal(rankings.weights.toarray(), WEIGHTS)
    assert rankings.sizes.tolist() == [3, 2, 0]
    expected = stats.rankdata(-abs(WEIGHTS), axis=1).mean(axis=0)
    assert rankings.mean_rank().to_dict() == pytest.approx(dict(zip(NAMES, expected, strict=True)))


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([[1, np.nan], [1, 2]], "Run 0 gives feature 1 a missing weight"),
        ([[1, None], [1, 2]], "missing weight"),
        (np.ma.masked_equal([[1, 3], [1, 2]], 3), "missing weight"),
        (sparse.csr_array([[0, 1], [-np.inf, 0]]), "Run 1 gives feature 0 an infinite"),
        (FRAME.replace(3.0, np.nan), "Run 1 gives feature 'a' a missing"),
        (FRAME.set_axis(list("abca"), axis=1), "different names"),
        (FRAME.assign(run=list("xyz")), "text in 'run'"),
        ([pd.Series([1, 2], ["a", "a"])] * 2, "repeat"),
        ([{"a": 1}, {"b": 1}], "feature_names"),
        ([["a", "b"], ["b", "a"]], "from_lists"),
        ([[1, 2], [1]], "different numbers"),
        ([[1, 2]], "at least two"),
        ([1, 2], "runs x features"),
        ([[1j], [1]], "real numbers"),
    ],
)
def test_invalid_weights_are_rejected(weights, message):
    with pytest.raises(ms.InputError, match=message):
        ms.Rankings(weights)


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ([["a", "b", "a"], ["b"]], "repeats feature 'a'"),
        ([[0, 5], [1]], "index 5"),
        ([{0, 1}, {1}], "no order"),
        (FRAME, "For weights"),
        (WEIGHTS, "For weights"),
        ([pd.Series([2, 0, 1], list("abc"))] * 2, "For weights"),
    ],
)
def test_invalid_lists_are_rejected(lists, message):
    with pytest.raises(ms.InputError, match=message):
        ms.Rankings.from_lists(lists, n_features=5)


def test_partially_matching_feature_names_are_rejected():
    with pytest.raises(ms.InputError, match="differ in 'd', 'e'"):
        ms.Rankings(FRAME, feature_names=["a", "b", "c", "e"])


def test_lists_preserve_order():
    rankings = ms.Rankings.from_lists([["c", "a"], ["b", "c", "a"]], n_features=5)
    assert rankings.weights is None
    assert rankings.mean_rank().to_dict() == {"a": 2.5, "b": 2.5, "c": 1.5}
    assert rankings.top(1).frequencies().to_dict() == {"b": 0.5, "c": 0.5}


def test_top_breaks_ties_uniformly():
    rankings = ms.Rankings(np.tile([1, 1, 5, 1, -1, 0], (2000, 1)))
    top = rankings.top(2)
    assert set(top.sizes) == {2}
    assert top.frequencies().to_dict() == pytest.approx(
        {2: 1, 0: 0.25, 1: 0.25, 3: 0.25, 4: 0.25}, abs=0.04
    )
    assert "chosen at random" in top.notes[0]
    assert top.sets == rankings.top(2).sets != rankings.top(2, rng=1).sets
    assert set(rankings.top(2, ties="keep").sets) == {frozenset(range(5))}
    assert set(rankings.top(2, ties="drop").sets) == {frozenset({2})}
    assert set(rankings.top(6).sizes) == {5}
    assert not rankings.top(5).notes


def test_top_preserves_resampling_metadata():
    similarity = ms.Similarity(np.eye(4))
    rankings = ms.Rankings(FRAME, similarity=similarity, resamples="folds")
    top = rankings._copy_fields(blocks=np.array([0, 0, 1])).top(1)
    assert (top.resamples, top.similarity, top.n_features) == ("folds", similarity, 4)
    assert (top.blocks.tolist(), top.feature_names) == ([0, 0, 1], tuple(NAMES))


def test_take_and_at_random_preserve_weights():
    rankings = ms.Rankings(WEIGHTS)
    rng = np.random.default_rng(0)
    assert np.array_equal(rankings.take([2, 0]).weights.toarray(), WEIGHTS[[2, 0]])
    draws = np.array([rankings.at_random(rng).weights.toarray() for _ in range(1000)])
    assert (np.sort(draws) == np.sort(WEIGHTS)).all()
    assert (draws[:, 0] == -2).mean(axis=0) == pytest.approx([0.25] * 4, abs=0.05)
