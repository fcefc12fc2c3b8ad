"""Tables of realistic shapes. The module imports no measurand, so any version can use it."""

import os

import numpy as np
import pandas as pd


def make_embeddings(row_count=2800, feature_count=384, class_count=21):
    """Return unit rows with a decaying spectrum, or X and y of the .npz file in EMBEDDINGS_FILE."""
    if path := os.environ.get("EMBEDDINGS_FILE"):
        arrays = np.load(path)
        return arrays["X"][:row_count], arrays["y"][:row_count]
    rng = np.random.default_rng(0)
    y = rng.integers(class_count, size=row_count)
    factors = rng.normal(size=(row_count, feature_count))
    factors[:, :40] += 0.6 * rng.normal(size=(class_count, 40))[y]
    factors *= np.exp(-np.arange(feature_count) / 130)
    X = factors @ np.linalg.qr(rng.normal(size=(feature_count, feature_count)))[0]
    X[:10] = X[10:20]
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), y


def make_census(row_count=32_000):
    """Return eight skewed categories and six rounded or zero-inflated numbers, and two classes."""
    rng = np.random.default_rng(0)
    columns, logits = {}, rng.logistic(size=row_count)
    for index, level_count in enumerate([9, 16, 7, 15, 6, 5, 2, 42]):
        weights = np.arange(1.0, level_count + 1) ** -(1.5 if level_count < 40 else 2.7)
        codes = rng.choice(level_count, row_count, p=weights / weights.sum())
        columns[f"category {index}"] = np.char.add("level ", codes.astype(str))
        logits += rng.normal(0, 0.7, level_count)[codes]
    is_set = rng.random((3, row_count)) < [[0.08], [0.05], [0.53]]
    X = pd.DataFrame(columns).assign(
        age=(17 + rng.gamma(3, 7, row_count)).round().clip(17, 90),
        weight=rng.lognormal(12, 0.6, row_count).round(),
        years=rng.binomial(16, 0.62, row_count),
        gain=is_set[0] * rng.lognormal(8.7, 1, row_count).round().clip(0, 99_999),
        loss=is_set[1] * rng.normal(1870, 370, row_count).round(),
        hours=(40 + is_set[2] * rng.normal(1, 16, row_count)).round().clip(1, 99),
    )
    logits += 0.3 * X.years + 3 * (X.gain > 7000) + 0.03 * X.hours - ((X.age - 48) / 16) ** 2
    return X, logits > np.quantile(logits, 0.76)


def make_genes(row_count=100, feature_count=2000):
    rng = np.random.default_rng(0)
    y = rng.permutation(row_count) % 2
    X = rng.normal(size=(row_count, feature_count))
    X[:, :20] += y[:, None]
    return X, y


def make_large_categories(row_count=10_000, level_counts=(2000, 500)):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(row_count, 10)))
    y = X[0] + rng.normal(size=row_count) > 0
    for index, count in enumerate(level_counts):
        X[f"category {index}"] = pd.Categorical(
            rng.permutation(row_count) % min(count, row_count // 4)
        )
    return X, y


def make_heavy_tails(row_count=10_000, feature_count=20):
    rng = np.random.default_rng(0)
    X = rng.standard_t(2, (row_count, feature_count))
    return X, X[:, 0] + rng.normal(size=row_count) > 0


def make_survey_table(kind, scale, is_wide=False):
    """Return features, classes and a numeric target: 1,000 x 20 or 100 x 2,000, times ``scale``."""
    rng = np.random.default_rng(1)
    row_count, column_count = shape = (100, 2000 * scale) if is_wide else (1000 * scale, 20)
    X = rng.standard_t(2, shape) if kind == "heavy tails" else rng.normal(size=shape)
    if kind == "low rank":
        X = X[:, :3] @ rng.normal(size=(3, column_count))
    elif kind == "correlated genes":
        X += 3 * rng.normal(size=(row_count, column_count // 50)).repeat(50, axis=1)
    target = np.tanh(X[:, :3] / X[:, :3].std(axis=0)).sum(axis=1) + rng.normal(0, 0.5, row_count)
    classes = target.argsort().argsort() * (50 if kind == "many classes" else 2) // row_count
    X = pd.DataFrame(X).add_prefix("x")
    if kind == "large categories":
        for name, rows_per_level in ("x18", 5), ("x19", 20):
            codes = rng.permutation(row_count) // rows_per_level
            X[name] = pd.Categorical(np.char.add("level ", codes.astype(str)))
    return X, classes, target
