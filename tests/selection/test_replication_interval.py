"""The interval of replication covers the agreement of new studies, or is not given."""

import math

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import measurand as ms


def select_top_covariances(X, y):
    return np.argsort(-abs((y - y.mean()) @ X))[:20]


def resample_correlated_features(seed, groups=None):
    """Resample data with 20 correlated, weakly informative features, which are selected jointly."""
    rng = np.random.default_rng(seed)
    factor = rng.normal(size=60)
    X = rng.normal(size=(60, 150))
    X[:, :20] = 0.9 * factor[:, None] + 0.45 * X[:, :20]
    y = 0.45 * factor + rng.normal(size=60)
    return ms.resample(select_top_covariances, X, y, 30, resampling="halves", groups=groups)


def test_interval_covers_with_correlated_features():
    intervals = [
        ms.replication("unadjusted", resample_correlated_features(seed)) for seed in range(100)
    ]
    true_value = np.mean([interval.value for interval in intervals])
    assert np.mean([interval.low <= true_value <= interval.high for interval in intervals]) >= 0.9


def test_whole_set_measure_gets_the_interval_of_its_pairwise_equivalent():
    runs = resample_correlated_features(0)
    whole_set, pairwise = (ms.replication(name, runs) for name in ("nogueira", "unadjusted"))
    assert (whole_set.low, whole_set.high) == pytest.approx((pairwise.low, pairwise.high))


def test_distance_gets_the_mirrored_interval():
    @ms.overlap_measure(bounds=(0, 100), best="low")
    def distance(shared, size_a, size_b):
        return 100 * (1 - 2 * shared / (size_a + size_b))

    runs = resample_correlated_features(1)
    dice, mirrored = ms.replication("dice", runs), ms.replication(distance, runs)
    assert (1 - mirrored.high / 100, 1 - mirrored.low / 100) == pytest.approx((dice.low, dice.high))


@pytest.mark.parametrize("is_imported", [False, True])
def test_one_distinct_split_gives_a_value_without_an_interval(is_imported):
    runs = resample_correlated_features(0, groups=np.arange(60) // 30)
    runs = ms.Selections(runs.sets, 150).in_pairs() if is_imported else runs.take(np.arange(4, 30))
    with pytest.warns(ms.UndefinedMeasureWarning, match="one split"):
        interval = ms.replication("jaccard", runs)
    assert interval.value == pytest.approx(ms.evaluate("jaccard", runs.take([0, 1])).value)
    assert math.isnan(interval.low)
    [finding] = [f for f in ms.diagnose(runs, ["jaccard"]).findings if f.topic == "replication"]
    assert not finding.figures["found"]
    assert "one split" in finding.text


def test_repeating_the_splits_does_not_narrow_the_interval():
    sets = resample_correlated_features(2).sets[:8]
    once, repeated = (
        ms.replication("jaccard", ms.Selections(sets * count, 150).in_pairs()) for count in (1, 9)
    )
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


def test_study_reports_the_replication_on_permuted_labels():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 30)) * np.geomspace(1, 50, 30), np.arange(40) % 2
    options = {"resampling": "halves", "n_resamples": 6, "n_permutations": 2}
    table = ms.study(select_top_covariances, X, y, "kappa", model=GaussianNB(), **options)
    expected = [ms.replication("kappa", runs).value for runs in table["baseline_selections"].item()]
    assert table["baseline_replication"].item() == pytest.approx(np.mean(expected))
    assert np.mean(expected) > 0.2  # the selector prefers the columns of large scale
