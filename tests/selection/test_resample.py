import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier, GradientBoostingClassifier
from sklearn.feature_selection import (
    RFECV,
    SelectFromModel,
    SelectKBest,
    VarianceThreshold,
    f_classif,
    mutual_info_classif,
)
from sklearn.linear_model import Lasso, LassoCV, RidgeCV
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder
from sklearn.tree import DecisionTreeClassifier

import measurand as ms

ROW_COUNT = 40
y = np.arange(ROW_COUNT) % 2
X = np.random.default_rng(0).normal(size=(ROW_COUNT, 8)) + 0.4 * y[:, None]
NAMES = list("abcdefgh")
FRAME = pd.DataFrame(X, columns=NAMES, index=np.arange(ROW_COUNT)[::-1])
GROUPS = np.arange(ROW_COUNT) // 4


def record_train_indices(labels=y, **arguments):
    train_indices = []
    ms.resample(
        lambda X, y: train_indices.append(X[:, 0].tolist()) or [0],
        np.c_[0:ROW_COUNT, 0:ROW_COUNT],
        labels,
        **arguments,
    )
    return [np.array(rows) for rows in train_indices]


def select_top_three(X, y):
    return np.argsort(f_classif(X, y)[0])[-3:]


def test_sets_equal_a_reference_loop():
    expected = tuple(
        frozenset(select_top_three(X[rows], y[rows])) for rows in record_train_indices()
    )
    assert len(expected) == 50
    assert len(set(expected)) > 5
    assert ms.resample(SelectKBest(k=3), X, y).sets == expected


@pytest.mark.parametrize(
    ("data", "labels", "names"),
    [
        (X.tolist(), y.tolist(), None),
        (sparse.coo_array(X), y, None),
        (sparse.csc_matrix(X), y, None),
        (pd.DataFrame(X), pd.Series(y), None),
        (FRAME, pd.Series(y, FRAME.index), tuple(NAMES)),
        (pl.DataFrame(X, schema=NAMES), pl.Series(y), tuple(NAMES)),
        (pl.DataFrame(X, schema=NAMES).lazy(), y, tuple(NAMES)),
    ],
)
def test_containers_agree(data, labels, names):
    selections = ms.resample(SelectKBest(k=3), data, labels, 5)
    assert selections.sets == ms.resample(SelectKBest(k=3), X, y, 5).sets
    assert (selections.feature_names, selections.n_features) == (names, 8)


@pytest.mark.parametrize(
    "return_value",
    [
        [3, 1],
        {1, 3},
        (np.array([1, 3]),),
        ["d", "b"],
        pd.Index(["b", "d"]),
        pl.Series(["b", "d"]),
        np.isin(range(8), [1, 3]),
        [0, 1, 0, 1, 0, 0, 0, 0],
        pd.Series([True, True] + [False] * 6, list("bdacefgh")),
    ],
)
def test_a_function_returns_indices_names_or_a_mask(return_value):
    assert ms.resample(lambda X, y: return_value, FRAME, y, 2).sets == ({1, 3}, {1, 3})


@pytest.mark.parametrize(
    ("return_value", "message"),
    [
        (None, "returned None"),
        ([8], "from 0 to 7"),
        ([-1], "from 0 to 7"),
        ([2, 2], "distinct"),
        ([0.3, 0.2], "integers"),
        (["A"], "Did you mean 'a'"),
        ([1, 0, *range(2, 8)], "ranking"),
        (NAMES[::-1], "ranking"),
        ([("a", 0.3), ("b", 0.2)], "names with scores"),
        ((["a", "b"], [0.3, 0.2, 0.1]), "names with scores"),
        (([1, 2], [7, 5]), "names with scores"),
        ({"a": 3, "b": 2}, "names with scores"),
        (pd.Series([3, 2], ["a", "b"]), "names with scores"),
        ([True, False], "2 entries for 8"),
    ],
)
def test_invalid_return_values_are_rejected(return_value, message):
    with pytest.raises(ms.InputError, match=message):
        ms.resample(lambda X, y: return_value, FRAME, y, 2)


def test_integer_column_labels_are_not_interpreted_as_indices():
    integer_labelled = pd.DataFrame(X, columns=range(1, 9))
    with pytest.raises(ms.InputError, match="labels or indices"):
        ms.resample(lambda X, y: X.columns[:2], integer_labelled, y, 2)
    selected = ms.resample(lambda X, y: X.columns == 1, integer_labelled, y, 2)
    assert selected.frequencies().to_dict() == {"1": 1.0}


def test_without_y_and_with_a_similarity_in_another_order():
    data = FRAME.assign(c=0.0, h=FRAME["a"])
    similarity = ms.Similarity.from_data(data[NAMES[::-1]])
    selections = ms.resample(VarianceThreshold(), data, n_resamples=2, similarity=similarity)
    assert selections.sets[0] == set(range(8)) - {2}
    assert list(selections.similarity.neighbours(0)) == [7]


def test_bootstrap_and_subsample():
    for rows in record_train_indices(resampling="bootstrap"):
        assert len(set(rows)) < len(rows) == ROW_COUNT
    for fraction, size in (None, 20), (0.8, 32):
        train_indices = record_train_indices(resampling="subsample", fraction=fraction)
        assert {(len(rows), len(set(rows))) for rows in train_indices} == {(size, size)}
        assert set(np.concatenate(train_indices)) == set(range(ROW_COUNT))


@pytest.mark.parametrize(("resampling", "fraction"), [("bootstrap", 1), ("subsample", 0.5)])
def test_groups_are_drawn_whole_and_strata_keep_their_sizes(resampling, fraction):
    rare = np.where(GROUPS < 2, "ill", "well")
    for arguments in {"labels": rare, "stratify": True}, {"stratify": rare, "groups": GROUPS}:
        for rows in record_train_indices(resampling=resampling, **arguments):
            assert ((rare[rows] == "ill").sum(), len(rows)) == (8 * fraction, ROW_COUNT * fraction)
    for rows in record_train_indices(
        resampling=resampling, groups=[f"patient {group}" for group in GROUPS]
    ):
        assert not np.ptp(np.bincount(rows, minlength=ROW_COUNT).reshape(-1, 4), axis=1).any()


def test_splitters_define_the_train_indices():
    for splitter, groups in (StratifiedKFold(4), None), (GroupKFold(5), GROUPS):
        expected = [train for train, _ in splitter.split(X, y, groups)]
        np.testing.assert_equal(record_train_indices(resampling=splitter, groups=groups), expected)
        np.testing.assert_equal(
            record_train_indices(resampling=splitter.split(X, y, groups)), expected
        )


def test_the_same_rng_pairs_different_selectors():
    two, three = (ms.resample(SelectKBest(k=k), X, y, 10) for k in (2, 3))
    assert all(small < large for small, large in zip(two.sets, three.sets, strict=True))
    assert ms.compare("jaccard", two, three).paired
    assert not ms.compare("jaccard", two, ms.resample(SelectKBest(k=3), X, y, 10, rng=1)).paired


@pytest.mark.parametrize(
    "selector",
    [
        make_pipeline(SelectFromModel(ExtraTreesClassifier(2)), DecisionTreeClassifier()),
        RFECV(DecisionTreeClassifier(max_features=1), step=4, cv=KFold(2, shuffle=True)),
        SelectKBest(mutual_info_classif, k=1),
        GridSearchCV(
            make_pipeline(SelectKBest(k=1), DecisionTreeClassifier()),
            {"selectkbest__score_func": [mutual_info_classif]},
            cv=2,
        ),
        make_pipeline(TargetEncoder(), SelectKBest(k=3)),
        lambda X, y: np.random.choice(8, 3, replace=False),  # noqa: NPY002
        lambda X, y, rng: rng.choice(8, 3, replace=False),
    ],
)
def test_random_selectors_are_reproducible_and_have_no_side_effects(selector):
    splitter = ShuffleSplit(4)
    arguments = splitter, selector if hasattr(selector, "fit") else None
    before = pickle.dumps((arguments, np.random.get_state()))  # noqa: NPY002
    first, second = (ms.resample(selector, X.round(), y, resampling=splitter) for _ in range(2))
    assert first.sets == second.sets
    assert pickle.dumps((arguments, np.random.get_state())) == before  # noqa: NPY002


def test_each_resample_has_its_own_seed_unless_one_is_given():
    same_rows = [(range(ROW_COUNT), [])] * 6
    for random_state, is_varied in (None, True), (3, False):
        selector = SelectFromModel(ExtraTreesClassifier(1, random_state=random_state))
        assert (len(set(ms.resample(selector, X, y, resampling=same_rows).sets)) > 1) == is_varied


@pytest.mark.parametrize("container", [np.array, list, tuple, pd.Series])
def test_fit_params_are_indexed_by_the_train_rows(container):
    def check_weights(X, y, weights, k):
        assert list(weights) == list(X[:, 0])
        return [k]

    fit_params = {"weights": container(X[:, 0]), "k": 5}
    assert ms.resample(check_weights, X, y, 2, fit_params=fit_params).sets[0] == {5}


def test_an_error_in_the_selector_names_the_resample():
    with pytest.raises(ZeroDivisionError, match="on resample 0"):
        ms.resample(lambda X, y: 1 / 0, X, y)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"selector": RidgeCV()}, "SelectFromModel"),
        ({"selector": SelectKBest}, "not the class"),
        ({"X": X[:, 0]}, "rows and columns"),
        ({"y": y[1:]}, "40 rows"),
        ({"X": FRAME, "y": pd.Series(y)}, "different orders"),
        ({"X": FRAME, "groups": pd.Series(GROUPS)}, "different orders"),
        ({"n_resamples": 1}, "n_resamples=1"),
        ({"X": np.zeros((1000, 1)), "y": None, "n_resamples": 10**6}, "limit"),
        ({"n_jobs": 0}, "n_jobs=0"),
        ({"resampling": "bootstap"}, "Did you mean 'bootstrap'"),
        ({"resampling": 5}, "KFold"),
        ({"resampling": "subsample", "fraction": 1}, "between 0 and 1"),
        ({"resampling": KFold(3), "n_resamples": 4}, "gives 3 splits"),
        ({"resampling": KFold(3), "stratify": True}, "omit fraction and stratify"),
        ({"resampling": [([0, 99], [1])] * 2}, "from 0 to 39"),
        ({"resampling": [([0, 4], [1])] * 2, "groups": GROUPS}, "GroupKFold"),
        ({"groups": GROUPS[1:]}, "one label for each"),
        ({"groups": [None, *GROUPS[1:]]}, "1 missing"),
        ({"groups": np.zeros(ROW_COUNT)}, "alone in their stratum"),
        ({"groups": GROUPS, "stratify": True}, "several strata"),
        ({"y": X[:, 0], "stratify": True}, "continuous"),
        ({"y": None, "stratify": True}, "needs y"),
        ({"similarity": ms.Similarity(np.eye(3))}, "disagree"),
    ],
)
def test_invalid_input_is_rejected(arguments, message):
    with pytest.raises(ms.InputError, match=message):
        ms.resample(**{"selector": SelectKBest(k=2), "X": X, "y": y} | arguments)


def test_import_loads_no_slow_library():
    slow_libraries = {"joblib", "matplotlib", "numba", "pandas", "scipy", "sklearn"}
    code = f"import sys, measurand; sys.exit(sorted({slow_libraries} & set(sys.modules)) or 0)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_mixed_lists_and_a_mask_as_a_dictionary():
    def select_float_columns(X, y):
        return {1: isinstance(X[0, 1], float), 0: isinstance(X[0, 0], float)}

    rows = [[1.0, "a"], [2.0, "b"]] * 5
    assert set(ms.resample(select_float_columns, rows, ["u", "v"] * 5, 3).sets) == {frozenset({0})}
    with pytest.raises(ms.InputError, match="1 missing label"):
        ms.resample(select_float_columns, rows, ["u", "v", "u"] * 3 + [np.nan], 3, stratify=True)


@pytest.mark.parametrize("names", [[0, 1, 2], [0.0, 1.0, 2.0], ["a", "b", "c"]])
def test_default_half_samples_contain_every_class(names):
    classes = np.repeat([0, 1, 2], [37, 2, 1])
    for rows in record_train_indices(np.array(names)[classes]):
        assert len(set(rows)) == len(rows)
        assert list(np.bincount(classes[rows])) in ([18, 1, 1], [19, 1, 1])


def test_subsamples_of_multiclass_groups_contain_every_class():
    classes = np.zeros(ROW_COUNT, int)
    classes[[0, 8]], classes[[4, 12]], classes[[1, 5]] = 1, 2, 3  # 3 shares groups with 1 and 2
    for rows in record_train_indices(classes, groups=GROUPS):
        assert set(classes[rows]) == {0, 1, 2, 3}
        assert set(np.bincount(GROUPS[rows])) == {0, 4}


@pytest.mark.parametrize("groups", [None, GROUPS])
@pytest.mark.parametrize(
    "target", [np.arange(ROW_COUNT), np.arange(ROW_COUNT) ** 2 // 50, X[:, 0], X[:, :2]]
)
def test_numeric_target_is_not_stratified(target, groups):
    unstratified = record_train_indices(target, groups=groups, stratify=False)
    np.testing.assert_equal(record_train_indices(target, groups=groups), unstratified)


@pytest.mark.parametrize("resampling", ["bootstrap", [([0, 0, 1, 2], [3])] * 2])
@pytest.mark.parametrize(
    "selector",
    [
        SelectFromModel(LassoCV()),
        make_pipeline(SelectKBest(), LassoCV()),
        GradientBoostingClassifier(n_iter_no_change=2),
        make_pipeline(SelectFromModel(RidgeCV()), Lasso()),
        GridSearchCV(make_pipeline(SelectKBest(), Lasso()), {}),
        SelectKBest(mutual_info_classif),
    ],
)
def test_duplicate_rows_are_rejected_if_they_would_leak(selector, resampling):
    with pytest.raises(ms.InputError, match="repeats rows"):
        ms.resample(selector, X, y, resampling=resampling)


def test_a_bootstrap_allows_a_model_that_cross_validates_after_the_selection():
    in_pipeline, alone = (
        ms.resample(selector, X, y, 3, resampling="bootstrap")
        for selector in (make_pipeline(SelectKBest(k=2), RidgeCV()), SelectKBest(k=2))
    )
    assert in_pipeline.sets == alone.sets


def test_a_bootstrap_gives_frames_that_join_row_by_row():
    def check_join(X, y):
        joined = X.join(y)
        assert len(joined) == ROW_COUNT
        assert joined["a"].equals(joined["target"])
        assert not X.index.isin(FRAME.index).any()
        return [0]

    ms.resample(check_join, FRAME, FRAME["a"].rename("target"), 3, resampling="bootstrap")


def test_all_columns_are_accepted_if_unordered_or_not_in_every_run():
    sizes = iter([8, 3])
    assert list(ms.resample(lambda X, y: NAMES[::-1][: next(sizes)], FRAME, y, 2).sizes) == [8, 3]
    assert list(ms.resample(lambda X, y: set(NAMES), FRAME, y, 2).sizes) == [8, 8]


def test_unresolvable_annotations_are_ignored():
    def select_first_column(X: OnlyForTypeCheckers, y, rng):  # noqa: F821
        return [rng.integers(1)]

    assert ms.resample(select_first_column, X, y, 2).sets == ({0}, {0})


def test_keyboard_interrupt_keeps_the_finished_resamples():
    selections = [[2], [1], [0]]

    def select_until_interrupt(X, y):
        if not selections:
            raise KeyboardInterrupt
        return selections.pop()

    with pytest.raises(KeyboardInterrupt) as raised:
        ms.resample(select_until_interrupt, X, y, 5)
    assert raised.value.finished.sets == ({0}, {1}, {2})
