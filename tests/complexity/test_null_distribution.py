"""Permutation corrections, confidence intervals and comparisons of dataset measures."""

import json
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes, load_iris, load_wine

import measurand as ms

RNG = np.random.default_rng(0)
WIDE = RNG.normal(size=(60, 600))


def make_classes(n, class_shift, rng, d=4):
    y = rng.integers(2, size=n)
    return rng.normal(size=(n, d)) + class_shift * y[:, None], y


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (
            ms.ClassificationData(WIDE, np.arange(60) % 2),
            {"f1v", "f2", "f4", "l1", "l2", "l3", "n4"},
        ),
        (ms.RegressionData(WIDE, RNG.normal(size=60)), {"c4", "l1", "l2", "l3", "s4"}),
    ],
)
def test_easy_values_on_noise_are_flagged_uninformative(data, expected):
    report = ms.profile(data)
    uninformative = {name for name, result in report.items() if not result.informative}
    assert uninformative >= expected
    assert report["l2"].value == pytest.approx(0, abs=1e-20)
    assert json.loads(report.to_json())["results"]["l2"]["informative"] is False
    assert ms.Report.from_json(report.to_json()) == report
    assert "Not informative" in str(report)
    assert ms.evaluate("l2", data) == report["l2"]


@pytest.mark.parametrize(
    "data",
    [
        ms.ClassificationData(*load_iris(return_X_y=True)),
        ms.ClassificationData(*load_wine(return_X_y=True)),
        ms.RegressionData(*load_diabetes(return_X_y=True)),
        ms.ClassificationData(*make_classes(2500, 3, RNG)),
    ],
)
def test_real_signal_is_informative(data):
    assert [name for name, result in ms.profile(data).items() if not result.informative] == []


def test_low_error_with_a_rare_class_is_uninformative():
    data = ms.ClassificationData(RNG.normal(size=(2500, 3)), np.arange(2500) < 50)
    assert not ms.evaluate("l2", data).informative


def test_custom_measure_correction_matches_all_permutations():
    @ms.measure(bounds=(0, 1))
    def changes(data: ms.ClassificationData):
        return np.mean(np.diff(data.y[data.X[:, 0].argsort()]) != 0)

    y = (0, 0, 0, 1, 1, 1)
    null_values = np.array([np.mean(np.diff(order) != 0) for order in permutations(y)])
    data = ms.ClassificationData(np.arange(6.0)[:, None], y)
    result = ms.evaluate(changes, data, correction="auto", n_draws=1500)
    assert (result.raw, result.higher_is) == (0.2, "easier")
    assert result.expected == pytest.approx(null_values.mean(), abs=0.02)
    assert result.p_value == pytest.approx(np.mean(null_values <= 0.2), abs=0.025)


def test_target_independent_measure_rejects_correction():
    data = ms.ClassificationData(*make_classes(40, 1, RNG))
    with pytest.raises(ms.InputError, match="takes no correction"):
        ms.evaluate("t2", data, correction="auto")
    report = ms.profile(data, ["t2", "f1"], correction="auto")
    assert (report["t2"].raw, report["f1"].raw) == (None, ms.evaluate("f1", data).value)


def test_row_order_and_labels_change_no_correction_or_interval():
    X, y = make_classes(50, 1, RNG)
    order = RNG.permutation(50)
    first, second = (
        ms.confidence_interval("n2", data, correction="estimate", n_draws=9)
        for data in (
            ms.ClassificationData(X, y),
            ms.ClassificationData(X[order], np.array(["b", "a"])[y[order]]),
        )
    )
    assert (first.value, first.low) == pytest.approx((second.value, second.low))


def test_take_preserves_scaling_and_rejects_duplicate_indices():
    X = pd.DataFrame({"x": [0, 1, 2, 10.0], "z": [5, 5, 5, 6.0], "c": list("abca")}, list("pqrs"))
    subset = ms.RegressionData(X, [0, 1, 2, 4]).take([2, 0])
    assert (subset.X[:, 0].tolist(), subset.y.tolist()) == ([0.2, 0], [0.5, 0])
    assert (list(subset.row_names), subset.feature_names) == (["r", "p"], ["x", "c=a", "c=c"])
    with pytest.raises(ms.InputError, match="each once"):
        subset.take([0, 0, 1])


def test_intervals_cover_the_mean_over_new_data():
    rng = np.random.default_rng(1)
    datasets = [ms.ClassificationData(*make_classes(100, 0.7, rng)) for _ in range(60)]
    table = ms.profile_many(datasets, ["n3", "f1", "c2"], confidence=0.95)
    true_values = table.groupby("measure")["value"].transform("mean")
    assert (
        true_values.between(table["low"], table["high"]).groupby(table["measure"]).mean().min()
        >= 0.9
    )
    errors = table.query("measure == 'n3'")
    assert errors["standard_error"].mean() < 1.6 * errors["value"].std()


def test_extreme_value_measure_rejects_intervals():
    data = ms.ClassificationData(*make_classes(40, 1, RNG))
    with pytest.raises(ms.InputError, match="interval=False"):
        ms.confidence_interval("f2", data)
    report = ms.profile(data, ["f1", "f2"], confidence=0.95)
    assert (list(report.intervals), report.failed) == (["f1"], [])
    assert "f2" in report.notes[0]


def test_paired_comparison_detects_small_effect_and_rejects_reordered_rows():
    X, y = make_classes(400, 1, np.random.default_rng(2), d=1)
    better_separated = ms.ClassificationData(X + 0.1 * y[:, None], y)
    paired, unpaired = (
        ms.compare("f1", ms.ClassificationData(X, y), better_separated, paired=p)
        for p in (True, False)
    )
    assert paired.p_value < 0.01 < 0.1 < unpaired.p_value
    frame = pd.DataFrame(X)
    reversed_data = ms.ClassificationData(frame[::-1], y[::-1])
    with pytest.raises(ms.InputError, match="another order"):
        ms.compare("f1", ms.ClassificationData(frame, y), reversed_data, paired=True)


def test_samples_of_different_size_from_one_distribution_do_not_differ():
    rng = np.random.default_rng(3)
    small, large = (ms.ClassificationData(*make_classes(n, 1, rng)) for n in (100, 1500))
    comparison = ms.compare("lsc", small, large)
    assert (comparison.common_size, comparison.p_value > 0.05) == (100, True)


def test_randomness_of_a_measure_is_not_reported_as_signal():
    @ms.measure(bounds=(0, 2), invariant_to=())
    def random_value(data: ms.ClassificationData, rng):
        return 0.5 + rng.random()

    result = ms.evaluate(
        random_value, ms.ClassificationData(*make_classes(20, 0, RNG)), correction="auto"
    )
    assert (result.value, result.p_value) == (pytest.approx(0), 1)


def test_a_correction_is_undefined_if_most_permutations_are_perfect():
    @ms.measure(bounds=(0, 1))
    def rarely_positive(data: ms.ClassificationData):
        return data.y[:2].all()

    data = ms.ClassificationData(np.arange(20.0)[:, None] ** 2, np.arange(20) % 2)
    with pytest.warns(ms.UndefinedMeasureWarning, match="Most permuted targets"):
        result = ms.evaluate(rarely_positive, data, correction="estimate")
    assert np.isnan(result.value)
    assert result.raw == 0 < result.expected


@pytest.mark.parametrize(("effect", "expected"), [(0, False), (0.9, True)])
def test_held_out_errors_are_compared_with_guessing_before_any_draw(effect, expected, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 5))
    data = ms.RegressionData(X, effect * X[:, 0] + rng.normal(size=200))
    assert (
        ms.evaluate("linear_error", data, correction="estimate", n_draws=19).informative is expected
    )
    monkeypatch.setattr(ms.RegressionData, "at_random", lambda *_: pytest.fail("a draw was made"))
    assert ms.evaluate("linear_error", data).informative is expected
