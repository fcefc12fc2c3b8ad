import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine, make_blobs
from sklearn.metrics import roc_auc_score

import measurand as ms
from measurand_complexity.findings.signal import find_signal
from measurand_complexity.numerics.clusters import find_tight_clusters
from measurand_complexity.numerics.folds import build_splits, get_fold_scheme
from measurand_complexity.numerics.rank_statistics import Auc


def draw_groups(effect=0.0):
    rng = np.random.default_rng(0)
    groups = np.arange(40).repeat(5)
    y = rng.permutation(40)[groups] % 2
    X = rng.normal(size=(40, 30))[groups] + 0.2 * rng.normal(size=(200, 30))
    X[:, :3] += effect * y[:, None]
    return X, y, groups


def get_findings(data):
    return {finding.topic: finding for finding in find_signal(data, ["linear"]).findings}


def is_found(data):
    return get_findings(data)["signal"].figures["found"]


@pytest.mark.parametrize("effect", [0, 3])
def test_groups_show_only_real_signal_whether_declared_ordered_or_shuffled(effect):
    X, y, groups = draw_groups(effect)
    order = np.random.default_rng(0).permutation(200)
    assert is_found(ms.ClassificationData(X, y, groups=groups)) == bool(effect)
    ordered = get_findings(ms.ClassificationData(X, y))
    assert ordered["signal"].figures["found"] == bool(effect)
    assert ordered["dependence"].figures["contiguous_blocks"]
    assert is_found(ms.ClassificationData(X[order], y[order])) == bool(effect)


def test_tight_clusters_give_both_scores_and_ask_for_groups():
    X, y, _ = draw_groups()
    order = np.random.default_rng(0).permutation(200)
    finding = get_findings(ms.ClassificationData(X[order], y[order]))["dependence"]
    assert finding.figures["AUC"] > 0.9 > 0.7 > finding.figures["AUC_of_new_clusters"]
    assert "groups" in finding.text


def test_exact_duplicates_are_no_tight_clusters():
    X = np.random.default_rng(0).normal(size=(100, 10)).repeat(3, axis=0)
    assert find_tight_clusters(ms.ClassificationData(X, np.arange(300) % 2)) is None


def test_strata_of_discrete_columns_are_no_tight_clusters():
    rng = np.random.default_rng(0)
    X = np.hstack([rng.integers(2, size=(600, 5)), rng.normal(size=(600, 3))])
    assert find_tight_clusters(ms.ClassificationData(X, np.arange(600) % 2)) is None


def test_subjects_with_discrete_attributes_and_duplicates_are_tight_clusters():
    X, y, groups = draw_groups()
    X = np.hstack([X, np.random.default_rng(1).integers(2, size=(40, 5))[groups]])
    rows = np.arange(230) % 200
    clusters = find_tight_clusters(ms.ClassificationData(X[rows], y[rows]))
    assert clusters.max() + 1 >= 10
    np.testing.assert_array_equal(clusters, clusters[5 * groups[rows]])  # no subject is split


def test_independent_rows_are_not_taken_for_dependent():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 1)) + 0.3 * rng.normal(size=(200, 4))
    y = X[:, 0] + 0.3 * rng.normal(size=200)
    for data in (
        *(ms.RegressionData(X[key.argsort()], y[key.argsort()]) for key in (y, X[:, 1])),
        ms.ClassificationData(*load_iris(return_X_y=True)),
        ms.ClassificationData(*make_blobs(300, 20, centers=15, random_state=0)),
    ):
        findings = get_findings(data)
        assert list(findings) == ["signal"]
        assert findings["signal"].figures["found"]


@pytest.mark.parametrize("time", [None, range(400)])
@pytest.mark.parametrize("drift", [0, 0.3])
def test_unrelated_random_walks_have_no_signal(time, drift):
    rng = np.random.default_rng(0)
    walks = rng.normal(drift, size=(400, 5)).cumsum(axis=0)
    assert not is_found(ms.RegressionData(walks[:, 1:], walks[:, 0], time=time))
    steps = rng.normal(size=400)
    walks[:, 1] = steps
    assert is_found(ms.RegressionData(walks[:, 1:], steps + rng.normal(size=400) / 2, time=time))


@pytest.mark.parametrize("has_groups", [False, True])
def test_models_train_on_earlier_rows_of_other_groups(has_groups):
    X, y, groups = draw_groups()
    time = np.random.default_rng(0).integers(30, size=200)
    data = ms.ClassificationData(X, y, groups=groups if has_groups else None, time=time)
    splits = build_splits(data)
    assert get_fold_scheme(data) == "time"
    for split in splits:
        assert time[split.train].max() < time[split.test].min()
        assert np.isin(groups[split.test], groups[split.train]).any() != has_groups
    tested = np.concatenate([split.test for split in splits])
    errors = ms.evaluate("linear_error", data).per_row
    assert sorted(tested) == errors.dropna().index.tolist()
    assert len(tested) > 140


def test_diagnosis_with_time_uses_only_predicted_rows():
    X, y, _ = draw_groups(effect=4)
    for data in ms.ClassificationData(X, y), ms.RegressionData(X, X[:, 0]):
        findings = ms.diagnose(data.with_time(range(200)), ["t2"]).findings
        assert next(f for f in findings if f.topic == "signal").figures["found"]
        assert not any("nan" in finding.text for finding in findings)


@pytest.mark.parametrize("effect", [0, 2])
def test_signal_is_judged_within_batches(effect):
    rng = np.random.default_rng(0)
    batches = np.arange(200) % 2
    y = batches ^ (np.arange(200) < 30)
    X = rng.normal(size=(200, 20))
    X[:, :10] += 2 * batches[:, None]
    X[:, -2:] += effect * y[:, None]
    order = rng.permutation(200)
    assert is_found(ms.ClassificationData(X[order], y[order]))
    figures = get_findings(ms.ClassificationData(X, y, batches=batches))["signal"].figures
    assert figures["found"] == bool(effect)
    assert figures["batch_alone"] == pytest.approx(roc_auc_score(y, batches), abs=0.01)
    confounded = get_findings(ms.ClassificationData(X, batches, batches=batches))["signal"]
    assert not confounded.figures["found"]
    assert "cannot be separated" in confounded.text


def test_matched_pairs_stay_in_one_fold():
    X, _, _ = draw_groups()
    y = np.arange(200) % 2
    X[:, 0] += 2 * y
    assert is_found(ms.ClassificationData(X, y, batches=np.arange(200) // 2))


def test_auc_counts_the_pairs_within_cells():
    rng = np.random.default_rng(0)
    scores, y, cells = rng.integers(5, size=60), rng.integers(2, size=60), rng.integers(4, size=60)
    is_pair = (cells[:, None] == cells) & (y[:, None] > y)
    expected = (np.sign(scores[:, None] - scores)[is_pair].mean() + 1) / 2
    statistic = Auc(np.column_stack([-scores, scores]), cells)
    assert statistic.compute_value(y) == pytest.approx(expected)
    weights = rng.integers(1, 4, size=60)
    repeated = Auc(
        np.column_stack([-scores, scores]).repeat(weights, axis=0), cells.repeat(weights)
    )
    weighted = Auc(np.column_stack([-scores, scores]), cells, weights / 3)
    assert weighted.compute_value(y) == pytest.approx(repeated.compute_value(y.repeat(weights)))


def test_a_few_large_groups_do_not_hide_the_signal():
    groups = np.arange(40).repeat([100, 60] + [3] * 38)
    y = groups % 2
    X = np.random.default_rng(0).normal(size=(len(y), 5)) + 8 * y[:, None]
    assert is_found(ms.ClassificationData(X, y, groups=groups))


def test_a_target_that_follows_the_time_is_explained():
    patients, y = np.divmod(np.arange(60), 2)
    X = np.random.default_rng(0).normal(size=(60, 5)) + 5 * y[:, None]
    paired = get_findings(ms.ClassificationData(X, y, groups=patients, batches=patients))["signal"]
    assert (paired.figures["found"], paired.figures["batch_alone"]) == (True, 0.5)
    for time in y, 3 * patients + 30 * y:
        data = ms.ClassificationData(X, y, groups=patients, time=time)
        assert "omit time" in get_findings(data)["signal"].text


@pytest.mark.parametrize("load", [load_wine, load_breast_cancer, load_digits])
def test_real_signal_is_still_found(load):
    X, y = load(return_X_y=True)
    assert is_found(ms.ClassificationData(X[:600], y[:600]))
