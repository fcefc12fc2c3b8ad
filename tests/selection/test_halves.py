import pickle

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest, f_classif
from sklearn.naive_bayes import GaussianNB

import measurand as ms

y = np.arange(60) % 2
X = np.random.default_rng(0).normal(size=(60, 30)) + np.outer(y, np.linspace(1.2, 0, 30))


def compute_f_scores(X, y):
    return f_classif(X, y)[0]


def record_halves(labels, **arguments):
    train_indices = []

    def record_rows(X, y):
        train_indices.append(X[:, 0])
        return [0]

    ms.resample(
        record_rows, np.arange(len(labels))[:, None], labels, 20, resampling="halves", **arguments
    )
    return list(zip(train_indices[::2], train_indices[1::2], strict=True))


@pytest.mark.parametrize("sizes", [(10, 10), (7, 5, 3), (9, 2), (8, 5, 1)])
def test_halves_partition_the_rows_and_every_class_evenly(sizes):
    labels = np.arange(len(sizes)).repeat(sizes)
    pairs = record_halves(labels)
    for first, second in pairs:
        assert sorted([*first, *second]) == list(range(len(labels)))
        assert abs(len(first) - len(second)) <= 1
        assert (abs(2 * np.bincount(labels[first], minlength=len(sizes)) - sizes) <= 1).all()
    assert len({tuple(first) for first, _ in pairs}) > 5


def test_halves_have_disjoint_groups_and_contain_every_class():
    groups = np.arange(24) // 2
    labels = np.zeros(24, int)
    labels[[0, 2]], labels[[4, 6]], labels[[1, 5]] = 1, 2, 3
    for first, second in record_halves(labels, groups=groups):
        assert not set(groups[first]) & set(groups[second])
        assert set(labels[first]) == set(labels[second]) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_resamples": 7}, "must be even"),
        ({"fraction": 0.3}, "fraction=0.5, not 0.3"),
        ({"y": np.arange(60) == 0}, "single row"),
    ],
)
def test_invalid_resampling_options_are_rejected(arguments, message):
    with pytest.raises(ms.InputError, match=message):
        ms.resample(SelectKBest(), X, **{"y": y, "resampling": "halves"} | arguments)


def test_jackknife_leaves_out_one_pair_at_a_time():
    runs = ms.resample(SelectKBest(k=8), X, y, 12, resampling="halves")
    jackknife_samples = [
        ms.Selections(runs.sets[:i] + runs.sets[i + 2 :], 30) for i in range(0, 12, 2)
    ]
    values = [ms.evaluate("nogueira", sample).value for sample in jackknife_samples]
    error = ms.confidence_interval("nogueira", runs).standard_error
    assert error == pytest.approx((5 * np.var(values)) ** 0.5)


def test_replication_is_the_mean_over_pairs_after_any_conversion():
    weights = ms.resample_rankings(compute_f_scores, X, y, 12, resampling="halves")
    sets = ms.resample(SelectKBest(k=8), X, y, 12, resampling="halves").sets
    similarities = [len(a & b) / len(a | b) for a, b in zip(sets[::2], sets[1::2], strict=True)]
    order = np.random.default_rng(0).permutation(12)
    for runs in (
        weights.top(8),
        pickle.loads(pickle.dumps(weights)).take(order).top(8),
        ms.Selections(sets).in_pairs(),
        ms.Selections([sets[run] for run in order]).in_pairs(order // 2),
    ):
        result = ms.replication("jaccard", runs)
        assert result.low < result.value == pytest.approx(np.mean(similarities))
        assert sorted(result.result.per("split")) == pytest.approx(sorted(similarities))
    without_first_run = weights.top(8).take(range(1, 12))
    assert ms.replication("jaccard", without_first_run).value == pytest.approx(
        np.mean(similarities[1:])
    )
    correlations = np.corrcoef(weights.weights.toarray()).diagonal(1)[::2]
    assert ms.replication("pearson", weights).value == pytest.approx(correlations.mean())


def test_upper_limit_is_positive_if_no_pair_agrees():
    runs = ms.Selections([[run] for run in range(40)], 1000).in_pairs()
    result = ms.replication("jaccard", runs)
    assert result.low == result.value == 0
    assert result.high >= 1 - 0.05 ** (1 / 20)  # the exact one-sided limit for 0 in 20


def test_more_pairs_do_not_make_chance_agreement_on_one_dataset_significant():
    runs = ms.Selections([[0, 1], [0, 2], *[[3, 4], [5, 6]] * 9] * 20, 1000).in_pairs()
    result = ms.replication("nogueira", runs)
    assert result.low < 0 < result.value


def test_an_undefined_pair_is_named_and_can_be_imputed():
    runs = ms.Selections([[0], [0], [], [], [1], [1]], 9).in_pairs()
    with pytest.warns(ms.UndefinedMeasureWarning, match="runs 2 and 3"):
        assert np.isnan(ms.replication("jaccard", runs).high)
    assert ms.replication("jaccard", runs, impute=0).value == pytest.approx(2 / 3)


def test_runs_without_pairs_are_rejected():
    subsamples = ms.resample(SelectKBest(), X, y, 6)
    imported = ms.Selections([[0]] * 6)
    for call, message in [
        (lambda: ms.replication("jaccard", subsamples), "resampling='halves'"),
        (lambda: ms.replication("jaccard", imported), "in_pairs"),
        (subsamples.in_pairs, "one by one"),
        (lambda: imported.in_pairs().in_pairs("abcabc"), "not in such pairs"),
        (lambda: imported.in_pairs("aaabbc"), "two runs"),
        (lambda: imported.in_pairs("aa"), "each of 6"),
        (imported.take(range(5)).in_pairs, "even number"),
    ]:
        with pytest.raises(ms.InputError, match=message):
            call()


def test_study_reports_replication_and_keeps_the_runs_on_permuted_labels():
    arguments = {"n_resamples": 8, "resampling": "halves", "n_permutations": 2}
    [row] = ms.study(SelectKBest(), X, y, "phi", model=GaussianNB(), **arguments).itertuples()
    result = ms.replication("phi", row.selections)
    actual = row.replication, row.replication_low, row.replication_high
    assert actual == (result.value, result.low, result.high)
    baseline_values = [ms.evaluate("phi", runs).value for runs in row.baseline_selections]
    assert (len(baseline_values), np.mean(baseline_values)) == (2, row.baseline_stability)
    assert len(row.baseline_selections[0].complementary_pairs()) == 4


def test_replication_rejects_a_subclass_without_take():
    class Weighted(ms.Selections):
        def __init__(self, sets, quality):
            super().__init__(sets, 9)
            object.__setattr__(self, "quality", np.array(quality))

    @ms.measure(bounds=(0, 1))
    def mean_quality(runs: Weighted):
        return runs.quality.mean()

    with pytest.raises(ms.InputError, match="Define take on Weighted"):
        ms.replication(mean_quality, Weighted([[0, 1]] * 6, [0.5] * 6).in_pairs())


def test_replication_rejects_too_few_pairs():
    with pytest.raises(ms.InputError, match=r"have 2\. Make at least 6 runs"):
        ms.replication("jaccard", ms.resample(SelectKBest(k=2), X, y, 4, resampling="halves"))
