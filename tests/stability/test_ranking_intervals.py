import numpy as np
import pytest

import measurand as ms
from measurand.testing import check_measure


def simulate_rankings(effects, n_listed, n_runs, rng):
    weights = effects + rng.normal(size=(n_runs, len(effects)))
    return ms.Rankings(weights * (weights >= np.sort(weights)[:, [-n_listed]]))


@pytest.mark.parametrize(
    ("name", "effects", "n_listed"),
    [
        # Adjacent features rarely swap, so ten runs often contain no swap.
        ("rbo", 3.5 * np.arange(20).clip(8), 20),
        ("pearson", 50 + 3.5 * np.arange(20), 15),
        # Two runs rarely share a feature.
        ("pearson", np.zeros(1000), 4),
        ("shared_importance", np.linspace(0, 4, 30), 10),
    ],
)
def test_interval_coverage_with_rare_and_common_events(name, effects, n_listed):
    rng = np.random.default_rng(0)
    large = (simulate_rankings(effects, n_listed, 300, rng) for _ in range(5))
    true_value = np.mean([ms.evaluate(name, rankings).value for rankings in large])
    small = (simulate_rankings(effects, n_listed, 10, rng) for _ in range(150))
    intervals = [ms.confidence_interval(name, rankings) for rankings in small]
    assert np.mean([interval.low <= true_value <= interval.high for interval in intervals]) >= 0.92
    assert np.median([interval.high - interval.low for interval in intervals]) < 0.25


def test_comparison_distinguishes_stable_from_unstable():
    rng = np.random.default_rng(0)
    stable, unstable = (
        simulate_rankings(np.linspace(0, max_effect, 40), 15, 20, rng) for max_effect in (12, 2)
    )
    for spec in ms.measures("ranking"):
        assert ms.compare(spec, stable, unstable).p_value < 0.01, spec.name


@pytest.mark.parametrize(
    ("invariance", "statistic"),
    [
        ("run order", lambda rankings: rankings.values[0]),
        (
            "feature order",
            lambda rankings: rankings.packed.indices.sum() + rankings.packed.indices[0],
        ),
        ("weight scale", lambda rankings: abs(rankings.values).sum()),
        ("weight signs", lambda rankings: rankings.values.sum()),
        ("monotone weights", lambda rankings: rankings.values[0] / rankings.values[1]),
    ],
)
def test_check_measure_detects_a_false_invariance(invariance, statistic):
    @ms.measure(needs=["values"], invariant_to=[invariance], correction="refused")
    def faulty(rankings: ms.Rankings):
        return statistic(rankings)

    status = {outcome.check: outcome.status for outcome in check_measure(faulty).outcomes}
    assert (status["ordinary inputs"], status[f"invariant to {invariance}"]) == ("passed", "failed")
