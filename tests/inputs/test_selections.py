import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import measurand as ms

SETS = (frozenset({0, 2}), frozenset({1, 2, 3}), frozenset())
NAMES = list("abcde")
MASKS = np.array([[feature in selected for feature in range(5)] for selected in SETS])


@pytest.mark.parametrize(
    "sets",
    [
        [{0, 2}, (3, 1, 2), range(0)],
        np.array([np.array([2, 0]), np.array([1, 2, 3], np.uint8), np.array([])], object),
        (pd.Index(sorted(selected)) for selected in SETS),
        [[0.0, 2.0], [1.0, 2.0, 3.0], []],
        [np.array(["a", "c"], object), pd.Series(list("bcd")), []],
        {"first": ["c", "a"], "second": list("bcd"), "third": []},
    ],
)
def test_sets_in_any_container(sets):
    assert ms.Selections(sets, feature_names=NAMES).sets == SETS


@pytest.mark.parametrize(
    "masks",
    [
        MASKS,
        MASKS * 1.0,
        list(MASKS),
        sparse.csr_matrix(MASKS),
        pd.DataFrame(MASKS),
        pl.DataFrame(MASKS),
    ],
)
def test_masks_in_any_container(masks):
    selections = ms.Selections.from_masks(masks)
    assert (selections.sets, selections.n_features) == (SETS, 5)


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ([[0], [99]], "Set 1 holds index 99.*to 4.$"),
        ([[0], [5]], "Set 1.*count from 1"),
        ([[-1], [0]], "Set 0 holds index -1"),
        ([[0], [2**70]], "Set 1 holds index"),
        ([[0], [3, 2, 3]], "Set 1 repeats feature 3"),
        ([["a"], ["b", "b"]], "Set 1 repeats feature 'b'"),
        ([[0], ["a"]], "Set 1.*mixes names with indices"),
        ([[0], [1.5]], "Set 1 holds 1.5"),
        ([["a"], [None]], "Set 1 holds None"),
        ([[0, 1]], "at least two"),
        ([0, 1], "Set 0 is 0"),
        (["ab", "cd"], "Set 0 is 'ab'"),
        ([list("abc"), list("def")], "6 different names"),
        (MASKS, "from_masks"),
        (MASKS * 1, "from_masks"),
        (pd.DataFrame(MASKS), "from_masks"),
    ],
)
def test_invalid_sets_are_rejected(sets, message):
    with pytest.raises(ms.InputError, match=message):
        ms.Selections(sets, n_features=5)


@pytest.mark.parametrize(
    "masks", [[[0, 1, 2], [1, 2, 3]], [[0], [0, 1]], [["a"], ["b"]], [0, 1], [[1], [np.nan]]]
)
def test_invalid_masks_are_rejected(masks):
    with pytest.raises(ms.InputError, match=r"use Selections\(sets"):
        ms.Selections.from_masks(masks)


def test_missing_requirement_is_named_in_the_error():
    selections = ms.Selections([["x", "y"], ["y", "z"]])
    assert ms.profile(selections)["jaccard"].value == 1 / 3
    for name, options in (
        ("hamming", {}),
        ("jaccard", {"correction": "exact"}),
        ("davis", {"penalty": 1}),
    ):
        with pytest.raises(ms.InputError, match="n_features="):
            ms.evaluate(name, selections, **options)
    with pytest.raises(ms.InputError, match="similarity="):
        ms.evaluate("yu", ms.Selections([[0], [1]], 3))
    with pytest.raises(ms.InputError, match="4 from n_features, 3 from the similarity"):
        ms.Selections([[0], [1]], 4, similarity=ms.Similarity(np.eye(3)))


def test_frequencies_groups_and_per_pair_details():
    matrix = pd.DataFrame(np.eye(5), NAMES, NAMES)
    matrix.loc["a", "b"] = matrix.loc["b", "a"] = matrix.loc["c", "e"] = matrix.loc["e", "c"] = 0.95
    selections = ms.Selections(
        [["a", "c"], ["b", "c"], ["a", "b", "c"], ["a"]], similarity=ms.Similarity(matrix)
    )
    assert list(selections.frequencies().items()) == [("a", 0.75), ("c", 0.75), ("b", 0.5)]
    groups = selections.similar_groups()
    assert list(nx.connected_components(groups)) == [{"a", "b"}]
    assert groups.edges["a", "b"] == {"similarity": 0.95, "swaps": 2}
    assert groups.nodes["b"] == {"frequency": 0.5}
    assert ms.evaluate("jaccard", selections).per_pair.loc[3, 0] == 0.5


def test_run_limit_applies_only_to_pairwise_measures():
    selections = ms.Selections([[0]] * 10_001, 2)
    assert ms.evaluate("nogueira", selections).value == 1
    with pytest.raises(ms.InputError, match="limit of 10,000"):
        ms.evaluate("jaccard", selections)


def test_masks_are_aligned_by_label_and_accept_any_dtype():
    series = [pd.Series(mask, NAMES) for mask in MASKS]
    selections = ms.Selections.from_masks([series[0], series[1][::-1], series[2].to_dict()])
    assert (selections.sets, selections.feature_names) == (SETS, tuple(NAMES))
    for masks in iter(MASKS), MASKS.astype(object), MASKS.astype(np.float16):
        assert ms.Selections.from_masks(masks).sets == SETS


def test_direct_subclass_of_runs_needs_no_packed_sets():
    class Counts(ms.Runs):
        def __init__(self, sizes):
            object.__setattr__(self, "sizes", np.array(sizes))

        @property
        def n_runs(self):
            return len(self.sizes)

    runs = Counts([3, 1, 2])
    assert (len(runs), runs.n_units, runs.sizes.tolist()) == (3, 3, [3, 1, 2])


def test_per_feature_is_indexed_by_feature_names():
    @ms.measure()
    def first_run(selections: ms.Selections) -> ms.Score:
        return ms.Score(0, per_feature=MASKS[0])

    result = ms.evaluate(first_run, ms.Selections(SETS, feature_names=NAMES))
    assert result.per_feature.to_dict() == {"a": 1, "b": 0, "c": 1, "d": 0, "e": 0}
