"""Seeded datasets with edge cases for fast paths: ties, duplicates, clusters and wide tables."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def tables(draw, kinds=("smooth", "tied", "duplicated", "clustered"), sizes=(4, 9, 40, 150, 300)):
    """Return a table without constant columns, and a generator for its target."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n = draw(st.sampled_from(sizes))
    d = draw(st.sampled_from([1, 2, 3, 5, 11]))
    kind = draw(st.sampled_from(kinds))
    X = rng.normal(size=(n, d))
    if kind == "tied":
        X = rng.integers(0, rng.integers(2, 8, d), (n, d)) / 10
    elif kind == "duplicated":
        X = X[rng.integers(0, max(3, n // 12), n)]
    elif kind == "clustered":
        X += 30 * rng.normal(size=(6, d))[rng.integers(0, 6, n)]
    X[0] += np.ptp(X, axis=0) == 0
    return X, rng


@st.composite
def regressions(draw, **kinds):
    X, rng = draw(tables(**kinds))
    y = X[:, 0] / X[:, 0].std() + draw(st.sampled_from([0.4, 1, 5])) * rng.normal(size=len(X))
    if draw(st.booleans()):
        y = y.round()
        y[0] += np.ptp(y) == 0
    return X, y


@st.composite
def classifications(draw, **kinds):
    X, y = draw(regressions(**kinds))
    cuts = np.quantile(y, draw(st.sampled_from([[0.5], [0.1], [0.2, 0.5, 0.9]])))
    labels = np.searchsorted(cuts, y)
    labels[0] += np.ptp(labels) == 0
    return X, labels
