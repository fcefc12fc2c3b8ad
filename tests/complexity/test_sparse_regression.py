"""The regression measures on level counts, against literal versions on one-hot features."""

import numpy as np
import pandas as pd
import pytest

import measurand as ms
from measurand_complexity.numerics import least_squares, sparse_design
from measurand_complexity.numerics.rank_correlation import bound_min_removals
from tests.complexity import literal
from tests.complexity.test_costs import evaluate_measures

ROW_COUNT = 90


@pytest.fixture(autouse=True)
def enable_sparse_categories(monkeypatch):
    monkeypatch.setattr(sparse_design, "_MIN_ONE_HOT_CELLS", 0)
    monkeypatch.setattr(sparse_design, "_MIN_TOTAL_LEVELS", 0)


def make_table(seed):
    """Return categories in which one level shifts a target with no, some or many ties."""
    rng = np.random.default_rng(seed)
    codes = {f"c{count}": rng.integers(count, size=ROW_COUNT) for count in (12, 3, 6)}
    codes["c6"][rng.random(ROW_COUNT) < 0.3 * (seed % 2)] = 0
    frame = pd.DataFrame(codes).astype("category")
    if seed % 4:
        frame.insert(1, "x", rng.normal(size=ROW_COUNT).round(1))
        frame["constant"] = 1.0
    else:
        frame = frame.drop(columns="c3")  # no dense feature remains
    y = 2 * (codes["c6"] == 0) + rng.normal(0, 0.5, ROW_COUNT)
    return frame, [y, y.round(), y.round().clip(0, 1)][seed % 3]


@pytest.mark.parametrize("seed", range(6))
def test_measures_match_literal_versions_without_one_hot_features(seed, monkeypatch):
    frame, y = make_table(seed)
    reference = ms.RegressionData(frame, y)
    X, y = reference.raw, reference.y
    expected = {
        "c2": np.mean([literal.compute_abs_spearman(x, y) for x in X.T]),
        "c3": literal.c3(X, y, reference.row_keys, 0.8),
        "c4": literal.c4(X, y),
        "l1": abs(literal.compute_residuals(X, y)).mean(),
    }
    rank = np.linalg.matrix_rank(X - X.mean(axis=0))
    monkeypatch.setattr(ms.RegressionData, "raw", None)
    data = ms.RegressionData(*make_table(seed))
    values = evaluate_measures(data, "c2", "c4", "l1")
    values["c3"] = ms.evaluate("c3", data, threshold=0.8).value
    assert values == pytest.approx(expected, abs=1e-9)
    assert least_squares.get_feature_rank(data) == rank


@pytest.mark.parametrize("extra", ["nested", "number by level", "nearly collinear"])
def test_residuals_of_dependent_features_match_least_squares(extra):
    frame, y = make_table(3)
    frame["extra"] = {
        "nested": pd.Categorical(frame["c12"].astype(int) // 2),
        "number by level": np.sin(frame["c12"].astype(int)),
        "nearly collinear": frame["x"] + 1e-3 * np.sin(np.arange(ROW_COUNT)),
    }[extra]
    data = ms.RegressionData(frame, y)
    expected = literal.compute_residuals(data.raw, data.y)
    assert least_squares.compute_residuals(data) == pytest.approx(expected, abs=1e-11)
    rank = np.linalg.matrix_rank(data.raw - data.raw.mean(axis=0))
    assert least_squares.get_feature_rank(data) == rank


@pytest.mark.parametrize("threshold", [0.3, 0.6, 0.9])
@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_removal_bound_holds_on_every_subset_of_rows(decimals, threshold):
    y = np.sort(np.random.default_rng(1).normal(size=10).round(decimals))
    data = ms.RegressionData(pd.DataFrame({"c": pd.Categorical(list("aaaabcdeee"))}), y)
    subsets = (np.arange(2**10)[:, None] >> np.arange(10)) % 2 * 1.0
    sizes = subsets.sum(axis=1, keepdims=True)

    def compute_centred_ranks(values):
        return subsets * (subsets @ np.sign(values - values[:, None]))

    y_ranks = compute_centred_ranks(data.y)
    bounds = bound_min_removals(data, threshold)
    for x, bound in zip(data.raw.T, bounds, strict=True):
        x_ranks = compute_centred_ranks(x)
        squares = np.vecdot(x_ranks, x_ranks) * np.vecdot(y_ranks, y_ranks)
        is_passing = np.vecdot(x_ranks, y_ranks) ** 2 > threshold**2 * squares
        assert bound <= 10 - sizes[is_passing].max(initial=0)
    assert bounds.any() or threshold < 0.9
