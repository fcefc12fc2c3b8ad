"""Simulate how often the 95% interval of each dataset measure covers its mean over new datasets.

The method was developed on the tuning designs. The manual reports the validation designs.
"""

import argparse
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets

import measurand as ms


def draw_gaussian(rng, shape):
    return rng.normal(size=shape)


def draw_correlated(rng, shape):
    return 0.9 * rng.normal(size=(shape[0], 1)) + 0.45 * rng.normal(size=shape)


def draw_clustered(rng, shape):
    """Draw each row from one of four subpopulations of unequal size."""
    cluster = rng.choice(4, (shape[0], 1), p=[0.6, 0.25, 0.1, 0.05])
    return 3 * np.cos(cluster * np.arange(1, shape[1] + 1)) + rng.normal(size=shape)


def draw_student(degrees_of_freedom, rng, shape):
    return rng.standard_t(degrees_of_freedom, size=shape)


def draw_lognormal(rng, shape):
    return rng.lognormal(size=shape)


def draw_counts(rng, shape):
    return rng.negative_binomial(1, 0.2, size=shape).astype(float)


def make_classes(shape, draw, shift, class_priors, rng, **options):
    y = rng.choice(len(class_priors), shape[0], p=class_priors)
    X = draw(rng, shape)
    X[:, 0] += shift * y
    return ms.ClassificationData(X, y, **options)


def make_regression(shape, draw, draw_noise, noise_scale, rng, link=np.asarray, **options):
    X = draw(rng, shape)
    y = X[:, 0] + X[:, 1] / 2 + noise_scale * draw_noise(rng, (shape[0], 1))[:, 0]
    return ms.RegressionData(X, link(y), **options)


def make_sparse(rng):
    y = rng.integers(2, size=150)
    X = rng.lognormal(size=(150, 2000)) * (rng.random((150, 2000)) < 0.02)
    X[:, :20] *= y[:, None]
    return ms.ClassificationData(sparse.csr_array(X), y)


def make_subset(input_type, table, row_count, rng):
    X, y = table
    rows = rng.choice(len(y), row_count, replace=False)
    return input_type(X[rows], y[rows])


def build_designs():
    classes = partial(partial, make_classes)
    regression = partial(partial, make_regression)
    subset = partial(partial, make_subset)
    t2, t3, t4 = (partial(draw_student, degrees_of_freedom) for degrees_of_freedom in (2.5, 3, 4))
    gaussian = draw_gaussian
    balanced = [0.5, 0.5]
    cancer = datasets.load_breast_cancer(return_X_y=True)
    diabetes = datasets.load_diabetes(return_X_y=True)
    digits, digit = datasets.load_digits(return_X_y=True)
    area_from_shape = cancer[0][:, 4:10], cancer[0][:, 13]
    tuning = {
        "classes, Gaussian": classes((200, 6), gaussian, 1.5, balanced),
        "classes, t(3)": classes((200, 2), t3, 2, balanced),
        "classes, lognormal": classes((100, 3), draw_lognormal, 1.5, [0.4, 0.3, 0.3]),
        "classes of 9 to 1": classes((200, 4), gaussian, 2, [0.9, 0.1]),
        "classes, 30 columns": classes((100, 30), gaussian, 1.5, balanced),
        "classes, breast cancer": subset(ms.ClassificationData, cancer, 100),
        "regression, Gaussian": regression((200, 6), gaussian, gaussian, 1),
        "regression, little noise": regression((200, 3), gaussian, gaussian, 0.05),
        "regression, t(3)": regression((150, 3), t3, t3, 1),
        "regression, lognormal target": regression((200, 4), gaussian, gaussian, 0.5, link=np.exp),
        "regression, 30 columns": regression((80, 30), gaussian, gaussian, 1),
        "regression, diabetes": subset(ms.RegressionData, diabetes, 80),
    }
    validation = {
        "classes, Gaussian": classes((80, 3), gaussian, 1, [0.4, 0.3, 0.3]),
        "classes, correlated": classes((150, 10), draw_correlated, 0.8, balanced),
        "classes, t(2.5)": classes((300, 3), t2, 2.5, balanced, metric="euclidean"),
        "classes, counts": classes((150, 5), draw_counts, 4, balanced),
        "classes of 19 to 1": classes((300, 3), t4, 2.5, [0.95, 0.05]),
        "classes, subpopulations": classes((200, 4), draw_clustered, 2, [0.7, 0.3]),
        "classes, sparse": make_sparse,
        "classes, digits": subset(ms.ClassificationData, (digits, digit % 3), 120),
        "regression, correlated": regression((120, 10), draw_correlated, gaussian, 0.7),
        "regression, lognormal features": regression((300, 2), draw_lognormal, gaussian, 1),
        "regression, lognormal noise": regression((100, 4), gaussian, draw_lognormal, 2),
        "regression, t(4), unscaled": regression((200, 3), gaussian, t4, 1, normalize=False),
        "regression, subpopulations": regression((150, 4), draw_clustered, gaussian, 1),
        "regression, breast cancer": subset(ms.RegressionData, area_from_shape, 80),
    }
    return {"tuning": tuning, "validation": validation}


def simulate_coverage(make_dataset, requested, repetitions):
    """Return each measure's coverage, and its mean width over that of an ideal interval."""
    rng = np.random.default_rng(0)
    samples = [make_dataset(rng) for _ in range(repetitions)]
    measures = [
        spec
        for spec in ms.measures(supports=samples[0])
        if spec.interval
        and ({spec.short_name, spec.group} & requested if requested else spec.group != "held-out")
    ]
    table = ms.profile_many(samples, measures, confidence=0.95).dropna(subset=["low"])
    values = table.groupby("measure")["value"]
    table["covers"] = values.transform("mean").between(table["low"] - 1e-12, table["high"] + 1e-12)
    table["width"] = (table["high"] - table["low"]) / (3.92 * values.transform("std"))
    return table.groupby("measure")[["covers", "width"]].mean()


def format_row(name, table: pd.DataFrame):
    coverage = table["covers"].sort_values()
    lowest = ", ".join(f"`{measure}` {rate:.1%}" for measure, rate in coverage[:2].items())
    return f"| {name} | {coverage.mean():.1%} | {lowest} | {table['width'].median():.1f} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", help="names or groups; by default all but held-out")
    parser.add_argument("--repetitions", type=int, default=300)
    parser.add_argument("--designs", choices=["tuning", "validation"], default="validation")
    parser.add_argument("--match", default="", help="only designs whose name holds this text")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Design | Mean coverage | Least covered | Width |\n|---|---|---|---|")
    for name, make_dataset in build_designs()[arguments.designs].items():
        if arguments.match in name:
            table = simulate_coverage(make_dataset, set(arguments.measures), arguments.repetitions)
            print(format_row(name, table), flush=True)
