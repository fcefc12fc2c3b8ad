"""Formulas, intervals and estimates that could be silently wrong."""

import math

import numpy as np
import pytest

import measurand as ms
from measurand.testing import check_measure

RUNS = ms.Selections([[0, 1], [0, 1, 2], [0, 2, 3, 4, 5, 6, 7, 8], [1, 9]], n_features=20)


@pytest.mark.parametrize(
    ("with_numpy", "scalar"),
    [
        (lambda r, a, b: r / np.max([a, b]), lambda r, a, b: r / max(a, b)),
        (lambda r, a, b: r / np.mean([a, b]), lambda r, a, b: 2 * r / (a + b)),
        (lambda r, a, b: r / np.sqrt(np.prod([a, b])), lambda r, a, b: r / math.sqrt(a * b)),
        (lambda r, a, b: r / np.sort([a, b])[0], lambda r, a, b: r / min(a, b)),
        (lambda r, a, b: np.min([r / a, r / b]), lambda r, a, b: r / max(a, b)),
        (
            lambda r, a, b: 0.5 if np.all(r == a) else r / (a + b),
            lambda r, a, b: 0.5 if r == a else r / (a + b),
        ),
    ],
)
@pytest.mark.parametrize("correction", ["none", "exact"])
def test_scalar_formula_that_accepts_arrays_is_evaluated_per_pair(with_numpy, scalar, correction):
    numpy_spec, scalar_spec = (
        ms.overlap_measure(f, name="x", bounds=(0, 1)) for f in (with_numpy, scalar)
    )
    values = [
        ms.evaluate(spec, RUNS, correction=correction).value for spec in (numpy_spec, scalar_spec)
    ]
    assert values[0] == pytest.approx(values[1])
    assert "pair by pair" in {
        o.check for o in check_measure(numpy_spec).outcomes if o.status == "failed"
    }


def test_formula_that_adds_booleans_is_rejected():
    halves = ms.overlap_measure(lambda r, a, b: ((r >= a / 2) + (r >= b / 2)) / 2, name="x")
    with pytest.raises(ms.PluginError, match="Multiply a comparison"):
        ms.evaluate(halves, RUNS)
    for formula, value in [
        (lambda r, a, b: np.where(~(r > 0), 1, 0), 1 / 6),
        (lambda r, a, b: ((r > 0) + (r > 0)) / 2 if a else 0, 5 / 6),
    ]:
        assert ms.evaluate(ms.overlap_measure(formula, name="x"), RUNS).value == pytest.approx(
            value
        )


def test_correction_requires_best_when_only_higher_is_is_set():
    distance = ms.overlap_measure(lambda r, a, b: 1 - r / (a + b - r), name="x", higher_is="worse")
    with pytest.raises(ms.InputError, match='Declare best="high" or best="low"'):
        ms.evaluate(distance, RUNS, correction="exact")


def test_measure_that_reduces_across_pairs_is_rejected():
    @ms.measure(bounds=(0, 1))
    def mixed(pairs: ms.Pairs):
        return pairs.shared / np.max([pairs.size_a, pairs.size_b])

    with pytest.raises(ms.PluginError, match="mixes pairs"):
        ms.evaluate(mixed, RUNS)
    assert not check_measure(mixed).passed


def test_tally_that_reduces_across_subsets_uses_naive_jackknife():
    @ms.measure
    def tallied(tally: ms.Tally):
        return np.max(tally.n_selected) / tally.n_runs

    interval = ms.confidence_interval(tallied, RUNS)
    assert interval.standard_error == pytest.approx(RUNS.sizes.std(ddof=1) / 2)


@pytest.mark.parametrize("name", ["intersection_count", "intersection_mbm", "intersection_greedy"])
def test_maximum_score_is_1_even_if_every_draw_reaches_it(name):
    band = np.arange(100)
    rng = np.random.default_rng(0)
    sets = [rng.choice(30, 14, replace=False) for _ in range(10)]
    selections = ms.Selections(
        sets, similarity=ms.Similarity((abs(band[:, None] - band) <= 60) * 1.0)
    )
    assert [ms.evaluate(name, selections, rng=seed).value for seed in range(4)] == [1] * 4
    with pytest.warns(ms.UndefinedMeasureWarning):  # here no sets can score less
        ms.evaluate(name, ms.Selections(sets, similarity=ms.Similarity(np.ones((100, 100)))))


def test_identical_runs_have_an_interval_of_nonzero_width():
    identical = ms.Selections([[0, 1, 2]] * 10, similarity=ms.Similarity(np.eye(100)))
    for spec in ms.measures("stability"):
        interval = ms.confidence_interval(spec, identical)
        assert interval.low < interval.value, spec.name
    assert ms.compare("nogueira", identical, 0.999, alternative="greater").p_value > 0.4


def test_interval_coverage_for_nearly_disjoint_runs():
    rng = np.random.default_rng(0)
    samples = ([rng.choice(2000, 5, replace=False) for _ in range(10)] for _ in range(100))
    intervals = [ms.confidence_interval("nogueira", ms.Selections(sets, 2000)) for sets in samples]
    assert np.mean([i.low <= 0 <= i.high for i in intervals]) >= 0.92
    assert max(i.high for i in intervals) < 0.2


@pytest.mark.parametrize("name", ["novovicova", "davis"])
def test_size_dependent_measure_is_compared_at_a_common_size(name):
    rng = np.random.default_rng(0)

    def simulate_runs(m):
        return ms.Selections.from_masks(np.linspace(3, -6, 200) + rng.normal(size=(m, 200)) > 2)

    comparisons = [ms.compare(name, simulate_runs(20), simulate_runs(50)) for _ in range(100)]
    assert np.mean([comparison.p_value < 0.05 for comparison in comparisons]) <= 0.07
    assert comparisons[0].common_size == 20
    assert ms.compare("jaccard", simulate_runs(20), simulate_runs(50)).common_size is None


@pytest.mark.parametrize("name", ["jaccard", "novovicova"])
def test_estimated_p_value_controls_type_i_error(name):
    def compute_p_value(selections):
        return ms.evaluate(name, selections, correction="estimate", n_draws=99).p_value

    rng = np.random.default_rng(0)
    stable = ms.Selections([[0, 1, 2, 3]] * 6, 15)
    assert compute_p_value(stable) == 0.01
    assert np.mean([compute_p_value(stable.at_random(rng)) <= 0.05 for _ in range(60)]) <= 0.07


def test_a_distance_is_corrected_toward_zero():
    distance = ms.overlap_measure(
        lambda r, a, b: 1 - r / (a + b - r), name="distance", bounds=(0, 1), best="low"
    )
    result, jaccard = (ms.evaluate(m, RUNS, correction="exact") for m in (distance, "jaccard"))
    assert (result.value, result.higher_is) == (pytest.approx(jaccard.value), "more stable")
    assert result.raw == pytest.approx(1 - jaccard.raw)
    assert ms.evaluate(distance, RUNS).higher_is == "less stable"


def test_many_runs_are_scored_in_batches_and_pairs_on_demand(monkeypatch):
    selections = ms.Selections(RUNS.sets * 3, 20)
    unbatched = ms.confidence_interval("jaccard", selections, correction="estimate", n_draws=50)
    monkeypatch.setattr("measurand.inputs.selections.views._CHUNK_CELLS", 28)
    monkeypatch.setattr("measurand.engine.pipeline._MAX_STORED_PAIRS", 28)
    fresh_selections = ms.Selections(RUNS.sets * 3, 20)
    batched = ms.confidence_interval("jaccard", fresh_selections, correction="estimate", n_draws=50)
    assert batched == unbatched
    assert callable(batched.result.details["pair"].source)
    assert batched.result.per_pair.equals(unbatched.result.per_pair)
