import math

import numpy as np
import pytest
from scipy import stats

import measurand as ms
from tests.stability.samples import make_random_selections


@pytest.fixture(scope="module")
def selections():
    return make_random_selections(np.random.default_rng(0), 9, [2, 5, 3, 3, 4, 6, 2])


def compute_pseudo_values(name, selections, **options):
    sets, run_count = selections.sets, len(selections)
    subsets = [
        ms.Selections(sets[:i] + sets[i + 1 :], similarity=selections.similarity)
        for i in range(run_count)
    ]
    replicates = np.array([ms.evaluate(name, subset, **options).value for subset in subsets])
    return ms.evaluate(name, selections, **options).value + (run_count - 1) * (
        replicates.mean() - replicates
    )


@pytest.mark.parametrize("run_count", [6, 7])
def test_every_interval_matches_naive_jackknife(selections, run_count):
    selections = ms.Selections(selections.sets[:run_count], similarity=selections.similarity)
    for spec in ms.measures("stability"):
        options = {"penalty": 0.5} if spec.short_name == "davis" else {}
        pseudo_values = compute_pseudo_values(spec, selections, **options)
        interval = ms.confidence_interval(spec, selections, 0.9, **options)
        expected = np.clip(
            stats.ttest_1samp(pseudo_values, 0).confidence_interval(0.9),
            *spec.bounds_on(selections),
        )
        assert (interval.low, interval.high) == pytest.approx(tuple(expected)), spec.name


def test_pairs_are_scored_once(selections):
    calls = []

    @ms.pair_measure(symmetric=True)
    def counted(a, b):
        calls.append(1)
        return len(a & b)

    ms.confidence_interval(counted, selections)
    assert len(calls) == math.comb(len(selections), 2)


def test_intervals_stay_inside_the_bounds():
    nearly_equal = ms.Selections([[0, 1, 2]] * 4 + [[0, 1, 3]], 50)
    assert ms.confidence_interval("nogueira", nearly_equal).high == 1
    assert ms.confidence_interval("jaccard", ms.Selections([[0], [0], [1], [2]])).low == 0


@pytest.mark.parametrize("alternative", ["two-sided", "greater", "less"])
def test_comparisons_equal_t_tests_of_pseudo_values(selections, alternative):
    other = make_random_selections(np.random.default_rng(1), 9, [6] * 7)
    a, b = compute_pseudo_values("phi", selections), compute_pseudo_values("phi", other)
    for second, paired, test in [
        (other, None, stats.ttest_ind(a, b, equal_var=False, alternative=alternative)),
        (other, True, stats.ttest_rel(a, b, alternative=alternative)),
        (0.1, None, stats.ttest_1samp(a - 0.1, 0, alternative=alternative)),
    ]:
        comparison = ms.compare("phi", selections, second, paired=paired, alternative=alternative)
        assert comparison.p_value == pytest.approx(test.pvalue)
        if alternative == "two-sided":
            assert (comparison.low, comparison.high) == pytest.approx(test.confidence_interval())


def test_runs_are_paired_only_with_same_resamples(selections):
    def make_selections(resamples):
        return ms.Selections(selections.sets, 9, resamples=resamples)

    same = ms.compare("dice", make_selections("a"), make_selections("a"))
    assert (same.paired, same.difference, same.p_value) == (True, 0, 1)
    assert not ms.compare("dice", make_selections("a"), make_selections("b")).paired
    assert not ms.compare("dice", make_selections(None), make_selections(None)).paired


def test_undefined_interval_warns_with_reason():
    with pytest.warns(ms.UndefinedMeasureWarning, match="without run 2"):
        interval = ms.confidence_interval("nogueira", ms.Selections([[], [], [1]], 4))
    assert math.isnan(interval.low)


def test_invalid_requests_raise(selections):
    with pytest.raises(ms.InputError, match="three runs"):
        ms.confidence_interval("dice", ms.Selections([[0], [1]]))
    with pytest.raises(ms.InputError, match="between 0 and 1"):
        ms.confidence_interval("dice", selections, 95)
    with pytest.raises(ms.InputError, match="Cannot pair 7 runs with 3"):
        ms.compare("dice", selections, ms.Selections([[0], [1], [1]]), paired=True)
