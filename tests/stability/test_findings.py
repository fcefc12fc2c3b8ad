import numpy as np
import pytest

import measurand as ms


def get_findings(runs, **options):
    return {finding.topic: finding for finding in ms.diagnose(runs, **options).findings}


def make_mean_differences(seed, shift, overlapping=False):
    """Return differences of class means for 200 features in 20 runs. The first five are shifted."""
    rng = np.random.default_rng(seed)
    differences = rng.normal(size=(60, 200)) + shift * (np.arange(200) < 5)
    if overlapping:
        return ms.Rankings(
            [np.delete(differences, np.s_[r::20], 0).mean(axis=0) for r in range(20)]
        )
    halves = [half for _ in range(10) for half in rng.permutation(60).reshape(2, 30)]
    return ms.Rankings([differences[half].mean(axis=0) for half in halves]).in_pairs()


def test_overlapping_runs_on_noise_are_stable_but_report_no_signal():
    findings = get_findings(make_mean_differences(0, 0, overlapping=True).top(10))
    assert list(findings) == ["stability", "features"]
    assert findings["stability"].figures["measures"][0]["value"] > 0.6
    assert "does not show a signal" in findings["stability"].text
    assert "Noise can recur too" in findings["features"].text


@pytest.mark.parametrize("seed", range(8))
def test_noise_does_not_replicate(seed):
    runs = make_mean_differences(seed, 0)
    findings = get_findings(runs if seed % 2 else runs.top(10), measures=[])
    assert "leaves open whether the runs replicate" in findings["replication"].text


def test_signal_replicates_and_its_features_are_listed():
    for runs in make_mean_differences(0, 2), make_mean_differences(0, 2).top(5):
        findings = get_findings(runs)
        assert findings["replication"].figures["found"]
        most_frequent = findings["features"].figures["most_frequent"][:5]
        assert {row["feature"] for row in most_frequent} == set("01234")
        assert findings["features"].figures["false_expected_at_most"] <= 1
        interval = ms.confidence_interval(findings["replication"].figures["measure"], runs)
        assert f"{interval.low:.2f} to {interval.high:.2f}" in findings["stability"].text


@pytest.mark.parametrize("options", [{}, {"measures": ["intersection_mbm"], "correction": "none"}])
def test_swaps_are_reported_only_if_runs_swap_similar_features(options):
    rng = np.random.default_rng(0)
    pair_ids = np.arange(100) // 2
    similarity = ms.Similarity(pair_ids[:, None] == pair_ids)
    swapping = [2 * np.arange(6) + rng.integers(2, size=6) for _ in range(20)]
    finding = get_findings(ms.Selections(swapping, similarity=similarity), **options)["swaps"]
    assert finding.figures["share_explained"] == pytest.approx(1)
    random = [rng.choice(100, 6, replace=False) for _ in range(20)]
    finding = get_findings(ms.Selections(random, similarity=similarity), **options)["swaps"]
    assert "no clear part" in finding.text


def test_two_lists_have_no_interval_or_null_expectation():
    for runs in ms.Selections([["a", "b"], ["a"]]), ms.Rankings.from_lists([["a", "b"], ["a"]]):
        text = get_findings(runs)["stability"].text
        assert "(no interval)" in text
        assert "chance level is unknown" in text


def test_null_expectations_are_on_the_scale_of_the_values():
    runs = ms.Selections([range(start, start + 10) for start in range(20)], 50)
    chance = ms.diagnose(runs, {"dice": {}, "ochiai": {"correction": "exact"}}).chance
    assert (chance["dice"], chance["ochiai"]) == (pytest.approx(10 / 50), 0)
    assert chance["nogueira"] == pytest.approx(0, abs=0.01)


def test_runs_that_swap_similar_features_replicate_as_groups():
    rng = np.random.default_rng(0)
    blocks = np.arange(500) // 10
    similarity = ms.Similarity(blocks[:, None] == blocks)
    sets = [10 * np.arange(4) + rng.integers(10, size=4) for _ in range(30)]
    findings = get_findings(ms.Selections(sets, similarity=similarity).in_pairs(), measures=[])
    figures, text = findings["replication"].figures, findings["replication"].text
    assert not figures["found"]
    assert figures["adjusted"][0]["value"] == pytest.approx(1)
    assert "would partly give similar features" in text
    assert "is conservative" in text
    assert findings["features"].figures["recurring"] == 0
    assert "4 groups of similar features reach the cutoff" in findings["features"].text

    sets = [rng.choice(500, 4, replace=False) for _ in range(30)]
    findings = get_findings(ms.Selections(sets, similarity=similarity).in_pairs(), measures=[])
    assert "leaves open" in findings["replication"].text


def test_long_names_of_features_stay_distinct():
    names = [f"{'x' * 30}{middle}{'y' * 30}" for middle in "ab"]
    text = get_findings(ms.Selections([names] * 3, 50), measures=[])["features"].text
    assert all(name in text for name in names)
