"""A sample of the classes gives the same `informative` as permuting all of them."""

import numpy as np
import pytest

import measurand as ms
from measurand_complexity.numerics import class_pair_scorer

NAMES = ["l1", "l2", "l3", "f1v", "f2", "f3", "f4"]


def make_data(class_sizes, feature_count, shift):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(len(class_sizes)), class_sizes)
    means = shift * rng.normal(size=(len(class_sizes), feature_count))
    return ms.ClassificationData(rng.normal(size=(len(y), feature_count)) + means[y], y)


@pytest.mark.parametrize(
    ("class_sizes", "feature_count", "shift", "is_f4_informative"),
    [([20] * 12, 100, 0, False), ([25] * 12, 3, 20, True), ([150, 150] + [4] * 10, 16, 5, True)],
    ids=["wide noise", "separated classes", "one dominant pair"],
)
def test_verdicts_match_those_on_all_classes(
    class_sizes, feature_count, shift, is_f4_informative, monkeypatch
):
    def compute_verdicts():
        report = ms.profile(make_data(class_sizes, feature_count, shift), NAMES, rng=0)
        return {name: result.informative for name, result in report.items()}

    verdicts = compute_verdicts()
    monkeypatch.setattr(class_pair_scorer, "_MIN_CLASS_COUNT", 100)
    assert verdicts == compute_verdicts()
    assert verdicts["f4"] is is_f4_informative


@pytest.mark.parametrize(
    ("permuted_values", "is_informative", "needs_all_classes"),
    [([0], False, False), ([0.5], True, False), ([0, 0, 0, 0.5], True, True)],
)
def test_all_classes_are_permuted_only_if_the_sample_is_inconclusive(
    permuted_values, is_informative, needs_all_classes
):
    original = make_data([20] * 12, 2, 0)
    class_counts = []

    @ms.measure(bounds=(0, 1), scorer=class_pair_scorer.ClassPairScorer)
    def pair_mean(data: ms.ClassificationData):
        class_counts.append(len(data.classes))
        is_original = np.array_equal(data.y, original.y)
        values = np.resize([0] if is_original else permuted_values, len(data.labels("class_pair")))
        return ms.Score(values.mean(), per_class_pair=values)

    assert ms.evaluate(pair_mean, original).informative is is_informative
    assert class_counts == [12, 6] + [12] * needs_all_classes
