"""The numbers that a function returns can be weights, ranks or indices: ``returns`` decides."""

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model as lm
from sklearn.feature_selection import RFE, f_classif

import measurand as ms

y = np.arange(60) % 2
X = np.random.default_rng(0).normal(size=(60, 6)) + np.outer(y, [0, 0, 0, 6, 2, 0])
X = pd.DataFrame(X, columns=list("abcdef"))


def compute_f_scores(X, y):
    return pd.Series(f_classif(X, y)[0], X.columns)


def make_tied_ranker(method):
    return lambda X, y: compute_f_scores(X, y).clip(lower=12).rank(ascending=False, method=method)


@pytest.mark.parametrize(
    ("function", "returns"),
    [
        (lambda X, y: compute_f_scores(X, y).rank(ascending=False), "ranks"),
        (lambda X, y: compute_f_scores(X, y).nlargest(3).rank(ascending=False).to_dict(), "ranks"),
        (lambda X, y: (-compute_f_scores(X, y).to_numpy()).argsort().argsort(), "ranks"),
        (lambda X, y: RFE(lm.Ridge(), n_features_to_select=1, step=2).fit(X, y).ranking_, "ranks"),
        *((make_tied_ranker(method), "ranks") for method in ("average", "min", "max", "dense")),
        (lambda X, y: compute_f_scores(X, y).rank(), "weights"),
        (lambda X, y: compute_f_scores(X, y).to_numpy().argsort().argsort(), "weights"),
        (lambda X, y: (-compute_f_scores(X, y).to_numpy()).argsort(), "indices"),
    ],
)
def test_ambiguous_numbers_are_interpreted_according_to_returns(function, returns):
    with pytest.raises(ms.InputError) as raised:
        ms.resample_rankings(function, X, y, 3)
    assert ms.WayOut("returns", returns) in raised.value.ways_out
    rankings = ms.resample_rankings(function, X, y, 3, returns=returns)
    assert rankings.mean_rank()["d"] == 1
    table = ms.study(function, X, y, "rbo", model=lm.Ridge(), n_resamples=3, returns=returns)
    assert table["rankings"].item().mean_rank()["d"] == 1


def test_ranks_give_the_order_of_their_weights_and_no_weights():
    ranks = ms.resample_rankings(
        lambda X, y: (-compute_f_scores(X, y)).rank(), X, y, 4, returns="ranks"
    )
    assert ranks.mean_rank().equals(ms.resample_rankings(compute_f_scores, X, y, 4).mean_rank())
    assert ranks.weights is None


@pytest.mark.parametrize(
    ("function", "returns", "message"),
    [
        (compute_f_scores, "ranks", "whole numbers"),
        (compute_f_scores, "indices", "not distinct indices"),
        (compute_f_scores, "rank", "ranks"),
        (lambda X, y: [0, 0, 1, 2, 3, 4], "ranks", "Several features have rank 0"),
        (lambda X, y: [1, 2], "ranks", "2 ranks for 6 columns"),
        (lambda X, y: np.ones((6, 2)), None, r"mean\(axis=1\)"),
        (lambda X, y: np.ones((30, 6)), None, r"mean\(axis=0\)"),
        (lambda X, y: np.ones((30, 6, 2)), None, r"mean\(axis=\(0, 2\)\)"),
        (lambda X, y: np.ones((3, 2)), None, r"best first\.(\n|$)"),
    ],
)
def test_invalid_numbers_are_rejected(function, returns, message):
    with pytest.raises(ms.InputError, match=message):
        ms.resample_rankings(function, X, y, 2, returns=returns)
