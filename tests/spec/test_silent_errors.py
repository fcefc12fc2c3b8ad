"""A plugin's mistakes are errors, and its values do not depend on run order or on their unit."""

import math
from itertools import combinations, permutations

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import measurand as ms
from measurand.testing import assert_conforms

FEATURE_COUNT = 6
SETS = [{0}, {0, 1, 2, 3}, {1, 4}, {0, 1, 5}, {2, 3}]


class Masks(ms.Input):
    family, best = "masks", "high"

    def __init__(self, masks):
        self.masks = np.array(masks, float)

    @property
    def n_units(self):
        return len(self.masks)

    def take(self, positions):
        return type(self)(self.masks[positions])

    def at_random(self, rng):
        return type(self)(rng.permuted(self.masks, axis=1))


def build_selections(sets):
    return ms.Selections(sets, FEATURE_COUNT)


def build_masks(sets):
    return Masks([np.isin(range(FEATURE_COUNT), list(run)) for run in sets])


def compute_recalls(runs: Masks):
    return runs.masks @ runs.masks.T / runs.masks.sum(axis=1)[:, None]


def compute_upper_recalls(runs: Masks):
    return np.triu(compute_recalls(runs), 1)


def list_recalls(runs: Masks):
    return compute_recalls(runs)[np.triu_indices(runs.n_units, 1)]


def compute_bulk_recalls(pairs: ms.Pairs):
    return pairs.shared / pairs.size_a


def list_expected_recalls(runs):
    return [b.mean() for _, b in combinations(runs.masks, 2)]


RECALL = ms.Metadata(name="recall", bounds=(0, 1))
MASK_METADATA = ms.Metadata(like=RECALL, scorer=ms.PairScorer, expectation=list_expected_recalls)
DIRECTED_MEASURES = {
    "overlap": (ms.overlap_measure(lambda r, a, b: r / a, like=RECALL), build_selections),
    "sets": (ms.pair_measure(lambda a, b: len(a & b) / len(a), like=RECALL), build_selections),
    "pairs": (ms.measure(compute_bulk_recalls, like=RECALL), build_selections),
    "matrix": (ms.measure(compute_recalls, like=MASK_METADATA), build_masks),
    "upper triangle": (ms.measure(compute_upper_recalls, like=MASK_METADATA), build_masks),
    "list": (ms.measure(list_recalls, like=MASK_METADATA), build_masks),
}
each_directed_measure = pytest.mark.parametrize(
    ("spec", "build"), DIRECTED_MEASURES.values(), ids=DIRECTED_MEASURES
)


def compute_naive_recall(sets, is_corrected):
    scores = []
    for a, b in permutations(sets, 2):
        expected = len(b) / FEATURE_COUNT if is_corrected else 0
        scores.append((len(a & b) / len(a) - expected) / (1 - expected))
    return np.mean(scores)


@each_directed_measure
@pytest.mark.parametrize("correction", ["none", "exact"])
@pytest.mark.parametrize("sets", [SETS, SETS[::-1], [{0}, {1, 2}, {3, 4, 5}]])
def test_directed_measure_averages_ordered_pairs(spec, build, correction, sets):
    value = ms.evaluate(spec, build(sets), correction=correction).value
    assert value == pytest.approx(compute_naive_recall(sets, correction == "exact"))


@each_directed_measure
def test_directed_measure_estimate_matches_exact_correction(spec, build):
    result = ms.evaluate(spec, build(SETS), correction="estimate", n_draws=500)
    assert abs(result.value - compute_naive_recall(SETS, True)) < 4 * result.mc_error


@each_directed_measure
def test_directed_measure_interval_matches_naive_jackknife(spec, build):
    subsets = combinations(SETS, len(SETS) - 1)
    replicates = [compute_naive_recall(subset, False) for subset in subsets]
    expected = math.sqrt((len(SETS) - 1) * np.var(replicates))
    for sets in SETS, SETS[::-1]:
        assert ms.confidence_interval(spec, build(sets)).standard_error == pytest.approx(expected)


@each_directed_measure
def test_per_pair_has_the_first_run_in_rows(spec, build):
    matrix = ms.evaluate(spec, build(SETS)).per_pair
    for (i, a), (j, b) in permutations(enumerate(SETS), 2):
        assert matrix.loc[i, j] == pytest.approx(len(a & b) / len(a))


@pytest.mark.parametrize("correction", ["none", "exact"])
@pytest.mark.parametrize(
    "formula",
    [
        lambda r, a, b: r / a,
        lambda r, a, b: r / (a + b - r),
        lambda r, a, b: (r == 2) * 1.0 / a,  # symmetric on every observed overlap
    ],
)
def test_symmetry_detection_on_many_runs_changes_no_value(formula, correction):
    sets = [{0, 1}, {1, 2, 3}, {3, 4}] * 6
    by_overlap = ms.overlap_measure(formula, like=RECALL)
    by_sets = ms.pair_measure(lambda a, b: formula(len(a & b), len(a), len(b)), like=RECALL)
    actual, expected = (
        ms.evaluate(spec, build_selections(sets), correction=correction).value
        for spec in (by_overlap, by_sets)
    )
    assert actual == pytest.approx(expected)


def test_directed_measure_conforms():
    assert_conforms(DIRECTED_MEASURES["overlap"][0])


@pytest.mark.parametrize(
    "metadata", [{}, {"bounds": (0, np.inf)}, {"bounds": (-np.inf, 1), "correction": "default"}]
)
def test_correction_requires_a_declared_maximum(metadata):
    count = ms.overlap_measure(lambda shared, a, b: shared, name="count", **metadata)
    disjoint = ms.Selections([range(10), range(10, 20)], n_features=30)
    with pytest.raises(ms.InputError, match="maximum="):
        ms.evaluate(count, disjoint, correction="exact")
    assert ms.evaluate(count, disjoint, correction="none").value == 0


@pytest.mark.parametrize("correction", ["exact", "estimate"])
def test_correction_rejects_a_maximum_below_the_chance_level(correction):
    count = ms.overlap_measure(lambda shared, a, b: shared, name="count", bounds=(0, 1))
    with pytest.raises(ms.PluginError, match="by chance"):
        ms.evaluate(count, ms.Selections([range(10), range(10, 20)], 30), correction=correction)


@pytest.mark.parametrize("takes", [ms.ClassificationData, ms.Dataset, ms.Input, ms.Pairs])
def test_scorer_cannot_claim_an_input_type_of_another_package(takes):
    with pytest.raises(ms.PluginError, match="scorer=PercentScorer"):

        class PercentScorer(ms.Scorer, takes=takes):
            pass


def test_default_scorer_of_subclass_does_not_affect_base_class():
    class LabelledData(ms.ClassificationData):
        pass

    class PercentScorer(ms.Scorer, takes=LabelledData):
        def call(self):
            return 100 * super().call()

    def compute_own(data: LabelledData):
        return 0.5

    def compute_base(data: ms.ClassificationData):
        return 0.5

    data = LabelledData(np.arange(10.0)[:, None] ** 2, [0] * 3 + [1] * 7)
    values = [ms.evaluate(ms.measure(f), data).value for f in (compute_own, compute_base)]
    assert values == [50, 0.5]
    assert ms.evaluate("c2", data).value == pytest.approx(8 / 29)


@ms.measure(bounds=(0, np.inf), best="low", scorer=ms.PairScorer)
def distance(runs: Masks, unit: float = 1.0):
    return unit * pdist(runs.masks, "cityblock")


@pytest.mark.parametrize("unit", [1e-15, 1e-3, 1e9])
def test_p_values_do_not_depend_on_the_unit(unit):
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.1
    identical = Masks([truth] * 8)
    noisy, noisier = (
        Masks(truth ^ (rng.random((8, 200)) < flip_rate)) for flip_rate in (0.02, 0.03)
    )

    def compute_p_values(unit):
        pairs = (identical, noisy), (noisy, identical), (noisy, noisier)
        return [
            *(ms.compare(distance, *pair, unit=unit).p_value for pair in pairs),
            ms.compare(distance, identical, noisy, paired=True, unit=unit).p_value,
            ms.compare(distance, identical, 3 * unit, unit=unit).p_value,
            ms.evaluate(distance, noisy, correction="estimate", impute=0, unit=unit).p_value,
        ]

    assert compute_p_values(unit) == pytest.approx(compute_p_values(1.0), rel=1e-6)
    assert compute_p_values(unit)[0] < 0.05


def test_interval_is_undefined_if_scale_is_unknown():
    with pytest.warns(ms.UndefinedMeasureWarning, match="upper bound"):
        interval = ms.confidence_interval(distance, Masks([[0, 1]] * 5))
    assert interval.value == 0
    assert math.isnan(interval.high)


@pytest.mark.parametrize("keyword", ["per_rows", "per_features", "per_classes", "mcerror", "row"])
def test_score_rejects_a_misspelt_keyword(keyword):
    with pytest.raises(ms.PluginError, match=repr(keyword)):
        ms.Score(0.5, **{keyword: [1.0]})


@pytest.mark.parametrize("name", ["labels", "sample", "summary", "subsets"])
def test_attribute_that_shadows_a_protocol_method_is_named(name):
    runs = build_masks(SETS)
    setattr(runs, name, np.arange(3))
    with pytest.raises(ms.PluginError, match=repr(name)):
        ms.evaluate(distance, runs)
