"""Intervals of dataset measures adapt to the tails of the data."""

import numpy as np
import pytest
from scipy import stats

import measurand as ms


def make_heavy_tailed_classes(rng):
    X = rng.standard_t(3, size=(120, 2))
    y = rng.integers(2, size=120)
    X[:, 0] += 2 * y
    return ms.ClassificationData(X, y)


def make_lognormal_target(rng, row_count=120):
    X = rng.normal(size=(row_count, 2))
    return ms.RegressionData(X, np.exp(X[:, 0] / 2 + rng.normal(size=row_count)))


def make_close_fit(rng):
    X = rng.uniform(size=(120, 2))
    return ms.RegressionData(X, X.sum(axis=1) + 0.02 * rng.normal(size=120))


@pytest.mark.parametrize(
    ("name", "make_dataset"),
    [("density", make_heavy_tailed_classes), ("l1", make_lognormal_target), ("l1", make_close_fit)],
)
def test_interval_covers_without_being_much_too_wide(name, make_dataset):
    rng = np.random.default_rng(0)
    intervals = [ms.confidence_interval(name, make_dataset(rng)) for _ in range(100)]
    values = [interval.value for interval in intervals]
    assert (
        np.mean([interval.low <= np.mean(values) <= interval.high for interval in intervals]) >= 0.9
    )
    assert np.median([interval.standard_error for interval in intervals]) < 2 * np.std(values)


@ms.measure
def largest(data: ms.RegressionData):
    return data.raw.max()


@pytest.mark.parametrize("distribution", [stats.uniform(), stats.expon(), stats.pareto(6)])
def test_standard_error_of_a_maximum_follows_the_tail(distribution):
    samples = distribution.rvs((2000, 400), random_state=0)
    errors = [
        ms.confidence_interval(
            largest, ms.RegressionData(x[:, None], np.arange(400), normalize=False)
        ).standard_error
        for x in samples[:20]
    ]
    assert 0.7 < np.median(errors) / samples.max(axis=1).std() < 3


@pytest.mark.parametrize("input_type", [ms.ClassificationData, ms.RegressionData])
def test_interval_ignores_row_order_with_tied_tails(input_type):
    rng = np.random.default_rng(0)
    X = rng.poisson(3, size=(90, 4))
    y = rng.poisson(1, size=90).clip(max=2)
    order = rng.permutation(90)
    name = "n2" if input_type is ms.ClassificationData else "s2"
    first, second = (
        ms.confidence_interval(name, input_type(X[rows], y[rows])) for rows in (slice(None), order)
    )
    assert first.standard_error == pytest.approx(second.standard_error, rel=1e-9)


def test_comparison_scales_a_larger_dataset_by_the_rows_that_it_keeps():
    rng = np.random.default_rng(0)
    pairs = [(make_lognormal_target(rng, 60), make_lognormal_target(rng, 3000)) for _ in range(30)]
    differences = [ms.compare("l1", *pair).difference for pair in pairs]
    assert stats.ttest_1samp(differences, 0).pvalue > 0.05


def test_rows_that_were_dropped_differently_are_not_paired():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 2))
    y = rng.integers(2, size=40)
    first, second = X.copy(), X.copy()
    first[:5, 0] = second[-5:, 0] = np.nan
    inputs = [ms.ClassificationData(table, y, missing="drop") for table in (first, second)]
    with pytest.raises(ms.InputError, match="pair"):
        ms.compare("n3", *inputs, paired=True)
