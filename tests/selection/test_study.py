import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import RFE, RFECV, SelectFdr, SelectFromModel, SelectKBest, f_classif
from sklearn.linear_model import Lasso, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedKFold,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

import measurand as ms
from measurand.selection.recommendation import find_recommended

ROW_COUNT = 60
y = (np.arange(ROW_COUNT) % 3 == 0).astype(int)
X = np.random.default_rng(1).normal(size=(ROW_COUNT, 10)) + np.outer(y, np.linspace(1.5, 0, 10))


def run_study(selectors, measure="nogueira", X=X, y=y, **arguments):
    defaults = {"model": GaussianNB(), "resampling": KFold(4)}
    return ms.study(selectors, X, y, measure, **defaults | arguments)


def select_top(X, y, k=2):
    return np.argsort(f_classif(X, y)[0])[-k:]


def test_every_kind_of_candidate_matches_cross_validation():
    pipeline = make_pipeline(SelectKBest(k=3), GaussianNB())
    selectors = {
        "selector": SelectKBest(k=3),
        "pipeline": pipeline,
        "search": GridSearchCV(pipeline, {"selectkbest__k": [3]}, scoring="accuracy", cv=2),
        "function": (select_top, {"k": [3]}),
    }
    frame = pd.DataFrame(X, columns=list("abcdefghij"))
    table = run_study(selectors, X=frame, scoring="roc_auc", confidence=0.8)
    scores = cross_val_score(pipeline, X, y, cv=KFold(4), scoring="roc_auc")
    selections = ms.resample(pipeline, frame, y, resampling=KFold(4))
    interval = ms.confidence_interval("nogueira", selections, 0.8)
    assert list(table.index) == ["selector", "pipeline", "search", "function k=3"]
    for row in table.itertuples():
        assert (row.score, row.score_sd) == pytest.approx((scores.mean(), scores.std(ddof=1)))
        assert (row.stability, row.low, row.high) == (interval.value, interval.low, interval.high)
        assert (row.n_selected, row.selections.sets) == (3, selections.sets)
        assert ms.compare("nogueira", row.selections, selections).paired


@pytest.mark.parametrize(
    ("make_table", "make_column"), [(sparse.csc_array, list), (pl.DataFrame, pl.Series)]
)
def test_containers_agree(make_table, make_column):
    arguments = {
        "selectors": [select_top, SelectKBest(k=3)],
        "model": Ridge(solver="lsqr", tol=1e-12),
    }
    actual, expected = (
        run_study(X=data, y=labels, n_permutations=1, **arguments)[["score", "baseline_score"]]
        for data, labels in ((make_table(X), make_column(y)), (X, y))
    )
    np.testing.assert_allclose(actual, expected)


def test_pareto_front_contains_the_non_dominated_candidates():
    table = run_study(
        SelectKBest(), grid={"k": range(1, 10)}, resampling="bootstrap", n_resamples=6
    )
    assert list(table["param_k"]) == list(table["n_selected"]) == list(range(1, 10))
    points = list(zip(table["stability"], table["score"], strict=True))
    expected = [not any(q[0] >= p[0] and q[1] >= p[1] and q != p for q in points) for p in points]
    assert list(table["pareto"]) == expected
    assert 0 < sum(expected) < 9


def test_pareto_front_follows_the_direction_of_the_measure():
    @ms.overlap_measure(higher_is="less stable")
    def distance(shared, size_a, size_b):
        return 1 - shared / (size_a + size_b - shared)

    fronts = [
        run_study(select_top, measure, grid={"k": [2, 4, 6, 8]})["pareto"]
        for measure in (distance, "jaccard")
    ]
    assert fronts[0].equals(fronts[1])


@pytest.mark.parametrize("resampling", ["bootstrap", "subsample", GroupKFold(4)])
@pytest.mark.parametrize("kind", ["function", "selector", "pipeline"])
def test_selection_and_fitting_never_use_test_groups(resampling, kind):
    groups = np.arange(ROW_COUNT) // 3
    log = []

    def record_event(event, X):
        log.append((event, set(groups[X[:, 0].astype(int)])))

    def score_columns(X, y):
        record_event("select", X)
        return np.array([1, 0])

    class RecordingClassifier(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            record_event("fit", X)
            self.classes_ = np.unique(y)
            return self

        def predict(self, X):
            record_event("predict", X)
            return np.zeros(len(X), int)

    selector = {
        "function": lambda X, y: score_columns(X, y) > 0,
        "selector": SelectKBest(score_columns, k=1),
        "pipeline": make_pipeline(SelectKBest(score_columns, k=1), RecordingClassifier()),
    }[kind]
    arguments = {"resampling": resampling, "n_resamples": 4, "groups": groups, "n_permutations": 1}
    run_study(selector, X=np.c_[0:ROW_COUNT, 0:ROW_COUNT], model=RecordingClassifier(), **arguments)
    assert [event for event, _ in log] == ["select", "fit", "predict"] * 8
    for (_, selected), (_, fitted), (_, test_groups) in zip(*[iter(log)] * 3, strict=True):
        assert selected == fitted
        assert test_groups == set(groups) - fitted != set()


@pytest.mark.parametrize("in_pipeline", [False, True])
@pytest.mark.filterwarnings("ignore:No features were selected")
def test_an_empty_selection_predicts_the_mean(in_pipeline):
    selector = SelectFromModel(Lasso(100))
    target = X[:, 0]
    selector = make_pipeline(selector, Ridge()) if in_pipeline else selector
    with pytest.warns(ms.UndefinedMeasureWarning):
        table = run_study(selector, y=target, model=Ridge(), scoring="neg_mean_absolute_error")
    errors = [abs(target[test] - target[train].mean()).mean() for train, test in KFold(4).split(X)]
    row = table.iloc[0]
    assert row["score"] == pytest.approx(-np.mean(errors))
    assert (row["n_empty"], row["n_selected"], row["pareto"]) == (4, 0, False)
    assert "Every set is empty" in row["reason"]


def test_empty_selection_predicts_the_majority_class_and_options_reach_the_measure():
    row = run_study(lambda X, y: [], impute=0.0).iloc[0]
    assert (row["stability"], row["score"]) == pytest.approx((0, 2 / 3))


def test_the_baseline_shows_the_stability_that_overlap_alone_gives():
    noise = np.random.default_rng(0).normal(size=(ROW_COUNT, 200))
    noise[:, :5] += 3 * y[:, None]
    folds, halves = (
        run_study(
            select_top, X=noise, grid={"k": [5]}, n_permutations=3, scoring="roc_auc", **options
        ).iloc[0]
        for options in (
            {"resampling": StratifiedKFold(10)},
            {"resampling": "subsample", "n_resamples": 10},
        )
    )
    assert (folds["stability"], folds["score"]) == (1, 1)
    assert folds["baseline_stability"] > 0.3 > 0.15 > halves["baseline_stability"]
    assert halves["baseline_score"] == pytest.approx(0.5, abs=0.15)


def test_labels_that_are_constant_in_a_group_are_permuted_by_group():
    groups = np.arange(ROW_COUNT) // 3
    recorded_labels = []
    labels = pd.Series(groups % 2)

    def record_labels(X, y):
        assert X.index.equals(y.index)
        recorded_labels.append(y)
        return [0]

    run_study(
        record_labels,
        X=pd.DataFrame(X),
        y=labels,
        groups=groups,
        resampling=GroupKFold(4),
        n_permutations=1,
    )
    permuted = pd.concat(recorded_labels[4:]).groupby(level=0).agg(["min", "max"])
    assert permuted["min"].equals(permuted["max"])
    assert (permuted["min"].groupby(groups).nunique() == 1).all()
    assert permuted["min"].sum() == labels.sum()
    assert (permuted["min"] != labels).any()


def test_failing_candidate_does_not_affect_the_others():
    with pytest.warns(ms.FailedMeasureWarning, match="broken failed. On resample 0: ZeroDiv"):
        table = run_study({"broken": lambda X, y: 1 / 0, "working": select_top}, n_permutations=1)
    assert list(table["pareto"]) == list(table["reason"].isna()) == [False, True]
    assert table.loc["working", "score"] == run_study(select_top)["score"].item()


def test_resamples_without_a_score_are_reported():
    splits = [*KFold(3).split(X), (range(ROW_COUNT), [])]
    with pytest.warns(ms.UndefinedMeasureWarning, match="excludes 1 of 4"):
        table = run_study(select_top, resampling=splits)
    assert table["score"].item() == run_study(select_top, resampling=KFold(3))["score"].item()


def test_candidates_get_distinct_names():
    assert list(run_study([SelectKBest(k=1), SelectKBest(k=2), select_top]).index) == [
        "SelectKBest 0",
        "SelectKBest 1",
        "select_top",
    ]
    table = run_study(make_pipeline(SelectKBest()), grid={"selectkbest__k": [1, 2]})
    assert table["param_selectkbest__k"].to_dict() == {"k=1": 1, "k=2": 2}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"measure": "nogeira"}, "Did you mean 'nogueira'"),
        ({"measure": "yu"}, "needs the similarity"),
        ({"selectors": []}, "selectors is empty"),
        ({"selectors": lambda X, y: 1 / 0}, "Every candidate failed"),
        ({"selectors": lambda X, y: np.argsort(X[0])}, "ranking"),
        ({"selectors": RFECV(Ridge()), "resampling": "bootstrap"}, "repeats rows"),
        (
            {"selectors": [select_top, make_pipeline(SelectKBest(), Ridge())]},
            "different default scorers",
        ),
        ({"model": None}, "Pass model="),
        ({"model": SelectKBest()}, "that predicts"),
        ({"scoring": "rocauc"}, "Did you mean 'roc_auc'"),
        ({"grid": {"k": 3}}, "list of values"),
        ({"grid": {"kk": [3]}}, "invalid parameter"),
        ({"grid": {"k": [3, 3]}}, "duplicated"),
        ({"y": None}, "needs y"),
        ({"confidence": 95}, "confidence=95"),
        ({"resampling": KFold(2)}, "three resamples"),
        ({"resampling": [(range(ROW_COUNT), [])] * 3}, "nothing to score"),
    ],
)
def test_invalid_input_is_rejected(arguments, message):
    with pytest.raises(ms.InputError, match=message):
        run_study(**{"selectors": SelectKBest(k=2)} | arguments)


def test_shared_scorer_overrides_the_scoring_of_candidates():
    target = 100 * X[:, 0] + 30 * X[:, 1]
    inner_scoring = "neg_mean_squared_error"
    selectors = {
        "RFECV": RFECV(Ridge(), min_features_to_select=10, scoring=inner_scoring, cv=2),
        "search": make_pipeline(
            RFE(Ridge(), n_features_to_select=10), GridSearchCV(Ridge(), {}, scoring=inner_scoring)
        ),
    }
    table = run_study(selectors, "jaccard", y=target, model=None)
    expected = cross_val_score(Ridge(), X, target, cv=KFold(4), scoring="r2").mean()
    assert list(table["score"]) == pytest.approx([expected] * 2)
    assert set(table["scoring"]) == {"r2"}


def test_model_is_fitted_on_the_cross_fitted_output_of_an_encoder():
    codes = np.c_[
        y ^ (np.arange(ROW_COUNT) % 7 == 0),
        np.random.default_rng(0).integers(40, size=(ROW_COUNT, 3)),
    ]
    steps = TargetEncoder(), SelectKBest(k=3)
    table = run_study([make_pipeline(*steps), make_pipeline(*steps, GaussianNB())], X=codes)
    assert table["score"].iloc[0] == table["score"].iloc[1] > 0.75


def test_routed_weights_reach_the_selector_and_the_model():
    # Before this version, a pipeline itself routes nothing to SelectFromModel.fit_transform.
    weights = np.arange(ROW_COUNT) % 4 + 0.1
    target = X[:, 0] + X[:, 1] ** 2
    with config_context(enable_metadata_routing=True):
        model = Ridge().set_fit_request(sample_weight=True)
        selector = SelectFromModel(model, max_features=3)
        selectors = [selector, make_pipeline(selector), make_pipeline(selector, model)]
        table = run_study(selectors, y=target, model=model, fit_params={"sample_weight": weights})
    assert list(table["score"]) == pytest.approx([table["score"].iloc[2]] * 3)


def test_empty_selection_has_chance_level_concordance():
    class RiskModel(BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return X[:, 0]

        def score(self, X, y):
            return 0.9

    def run_survival_study(**arguments):
        selections = iter([[], [0], [0], [0]])
        return run_study(
            lambda X, y: next(selections), y=survival, model=RiskModel(), **arguments
        ).iloc[0]

    survival = np.array(
        list(zip(y, range(ROW_COUNT), strict=True)), [("event", bool), ("time", float)]
    )
    row = run_survival_study()
    assert (row["score"], row["n_empty"], row["scoring"]) == (pytest.approx(0.8), 1, "concordance")
    row = run_survival_study(scoring=lambda model, X, y: len(model.get_params()))
    assert np.isnan(row["score"])
    assert "no value for an empty selection" in row["reason"]


def test_a_missing_baseline_has_a_reason():
    row = run_study(
        SelectFdr(alpha=1e-4), X=X + 3 * y[:, None] * (np.arange(10) < 2), n_permutations=2
    )
    assert np.isnan(row["baseline_stability"].item())
    assert "Nothing was selected on permuted labels" in row["reason"].item()


def test_grid_may_select_every_column():
    assert list(run_study(select_top, "jaccard", grid={"k": [2, 10]})["n_selected"]) == [2, 10]


@pytest.mark.parametrize("names", [["working", "interrupted"], ["interrupted", "working"]])
def test_keyboard_interrupt_keeps_the_finished_candidates(names):
    def raise_interrupt(X, y):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt, match="Not finished: 'interrupted'") as raised:
        run_study(
            {name: {"working": select_top, "interrupted": raise_interrupt}[name] for name in names}
        )
    expected = [run_study(select_top)["score"].item()] if names[0] == "working" else []
    assert list(raised.value.finished["score"].dropna()) == expected


def test_recommendation_does_not_favour_the_largest_selection():
    wide = np.random.default_rng(0).normal(size=(ROW_COUNT, 100)) + 3 * y[:, None]
    grid = {"k": [1, 5, 95]}
    table = run_study(
        SelectKBest(), "jaccard", wide, grid=grid, resampling="halves", n_resamples=10
    )
    assert table.index[table["pareto"]].tolist() == ["k=95"]
    assert table.index[table["recommended"]].tolist() == ["k=5"]
    assert table["score_se"].tolist() == pytest.approx(table["score_sd"] * 1.1**0.5)


@pytest.mark.parametrize(
    ("stability", "score", "size", "expected"),
    [
        ([0.3, 0.4, 0.9], [0.88, 0.89, 0.9], [10, 20, 1000], [1]),
        ([0.3, 0.4, 0.9], [0.88, 0.89, 0.9], [10, 21, 1000], [0]),
        ([0.9, 0.4, 0.5], [0.80, 0.81, 0.9], [10, 20, 1000], [2]),
        ([0.5, 0.5, np.nan], [0.8, 0.8, 0.99], [20, 10, 1000], [1]),
        ([1, 0.2, 0.1], [0.5, 0.5, np.nan], [0, 10, 5], [1]),
        ([np.nan] * 3, [0.5] * 3, [1] * 3, []),
    ],
)
def test_recommendation_rule(stability, score, size, expected):
    mask = find_recommended(*map(np.array, (stability, score, [0.05] * 3, size)))
    assert np.flatnonzero(mask).tolist() == expected


def test_permutations_keep_the_mixed_labels_of_a_group_together():
    groups = np.arange(ROW_COUNT) // 3
    recorded_labels = []
    labels = pd.Series((groups % 2 == 0) != (np.arange(ROW_COUNT) % 12 == 0)).astype(int)

    def record_labels(X, y):
        recorded_labels.append(y)
        return [0]

    options = {"groups": groups, "resampling": GroupKFold(4), "n_permutations": 1}
    run_study(record_labels, X=pd.DataFrame(X), y=labels, **options)
    permuted = pd.concat(recorded_labels[4:]).groupby(level=0).min()
    before, after = (list(values.groupby(groups).sum()) for values in (labels, permuted))
    assert before != after
    assert sorted(before) == sorted(after)
