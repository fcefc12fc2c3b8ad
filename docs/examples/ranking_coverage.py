"""Simulate how often the 95% interval of each measure of rankings covers the truth.

Give the number of repetitions as an argument, and then any numbers of runs. A signal's column
is the mean over all shapes and numbers of runs. The last column is the worst single setting.
"""

import sys
from itertools import product

import numpy as np

import measurand as ms

MEASURE_NAMES = [spec.short_name for spec in ms.measures("ranking")]
# Twenty features are relevant, with decreasing effect sizes.
EFFECTS = np.linspace(2, 0.1, 20) * np.resize([1, -1], 20)
SIGNALS = 0, 0.7, 2, 6, 15, 35
# The number of features that a run lists, and the total number of features.
SHAPES = (100, 100), (15, 100), (4, 600)


def simulate_rankings(signal, shape, n_runs, rng):
    n_listed, n_features = shape
    weights = rng.normal(size=(n_runs, n_features))
    weights[:, : len(EFFECTS)] += signal * EFFECTS
    return ms.Rankings(weights * (abs(weights) >= np.sort(abs(weights))[:, [-n_listed]]))


def compute_values(rankings):
    report = ms.profile(rankings, MEASURE_NAMES)
    return np.array([report[name].value for name in MEASURE_NAMES])


def simulate_coverage(signal, shape, n_runs, repetitions, rng):
    n_samples = max(2, repetitions // 25)
    truth = np.mean(
        [compute_values(simulate_rankings(signal, shape, 200, rng)) for _ in range(n_samples)],
        axis=0,
    )
    # W depends on the number of runs, through the mean of Spearman's correlations.
    truth[MEASURE_NAMES.index("kendall_w")] = (
        1 + (n_runs - 1) * truth[MEASURE_NAMES.index("spearman")]
    ) / n_runs
    covered = np.zeros(len(MEASURE_NAMES))
    for _ in range(repetitions):
        rankings = simulate_rankings(signal, shape, n_runs, rng)
        for index, name in enumerate(MEASURE_NAMES):
            interval = ms.confidence_interval(name, rankings)
            covered[index] += interval.low <= truth[index] <= interval.high
    return covered / repetitions


if __name__ == "__main__":
    repetitions, *run_counts = map(int, sys.argv[1:] or [80])
    rng = np.random.default_rng(0)
    settings = list(product(SHAPES, run_counts or (10, 30)))
    coverages = np.array(
        [
            [simulate_coverage(signal, *setting, repetitions, rng) for setting in settings]
            for signal in SIGNALS
        ]
    )
    print("| Measure |", " | ".join(f"Signal {signal}" for signal in SIGNALS), "| Lowest |")
    print("|---" * (2 + len(SIGNALS)) + "|")
    for name, measure_coverages in zip(MEASURE_NAMES, np.moveaxis(coverages, -1, 0), strict=True):
        cells = (
            f"{coverage:.0%}"
            for coverage in (*measure_coverages.mean(axis=1), measure_coverages.min())
        )
        print(f"| `{name}` |", " | ".join(cells), "|")
