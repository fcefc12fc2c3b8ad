"""Simulate the bias and type I error rate of the chance corrections of dataset measures.

Give the number of repetitions as an argument; the manual's figures use the default. Further
arguments name measures or groups.
"""

import sys
import warnings
from functools import partial

import numpy as np
import pandas as pd

import measurand as ms

N_ROWS, N_COLUMNS = 200, 6


def make_classification(class_priors, strength, rng):
    y = rng.choice(len(class_priors), N_ROWS, p=class_priors)
    X = rng.normal(size=(N_ROWS, N_COLUMNS))
    X[:, :2] += strength * y[:, None]
    return ms.ClassificationData(X, y)


def make_regression(strength, rng):
    X = rng.normal(size=(N_ROWS, N_COLUMNS))
    return ms.RegressionData(X, strength * (X[:, 0] + X[:, 1] / 2) + rng.normal(size=N_ROWS))


DATASET_FACTORIES = {
    "balanced classes": partial(make_classification, [0.5, 0.5]),
    "classes of 9 to 1": partial(make_classification, [0.9, 0.1]),
    "regression": make_regression,
}


def simulate_profiles(make_dataset, strength, measures, repetitions, **options):
    rng = np.random.default_rng(0)
    datasets = [make_dataset(strength, rng) for _ in range(repetitions)]
    table = ms.profile_many(datasets, measures, **options)
    return table.dropna(subset=["value"])


def simulate_calibration(make_dataset, measures, repetitions):
    """Return for each measure its mean and rate of p ≤ 0.05 on noise."""
    noise = simulate_profiles(
        make_dataset, 0, measures, repetitions, correction="estimate", n_draws=19
    )
    noise = noise.dropna(subset=["p_value"]).assign(is_significant=noise["p_value"] <= 0.05)
    return pd.DataFrame(
        {
            "mean": noise.groupby("measure")["value"].mean(),
            "rejection_rate": noise.groupby("measure")["is_significant"].mean(),
        }
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    repetitions = int(sys.argv[1]) if sys.argv[1:] else 400
    requested = sys.argv[2:]
    print("| Data | Corrected values on noise | p ≤ 0.05 on noise |")
    print("|---|---|---|")
    for name, make_dataset in DATASET_FACTORIES.items():
        supported = ms.measures(supports=make_dataset(0, np.random.default_rng(0)))
        measures = [spec for spec in supported if {spec.short_name, spec.group} & set(requested)]
        if requested and not measures:
            continue
        table = simulate_calibration(make_dataset, measures or None, repetitions)
        low, high = table.min(), table.max()
        cells = [
            f"{low['mean']:.3f} to {high['mean']:.3f}",
            f"{table['rejection_rate'].mean():.1%}, at most {high['rejection_rate']:.1%}",
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
