"""Naive reference implementations on dense weights, each named after its measure."""

from itertools import combinations

import numpy as np
from scipy import optimize, stats


def rank_by_magnitude(w):
    return stats.rankdata(-abs(w))


def compute_top_probabilities(w, d):
    v = abs(w)
    above, tie = (v > v[:, None]).sum(axis=1), (v == v[:, None]).sum(axis=1)
    return np.clip((d - above) / tie, 0, 1) * (v > 0)


def compute_mean_top_size(x, y, k):
    return np.sqrt(min(k, np.count_nonzero(x)) * min(k, np.count_nonzero(y)))


def pearson(x, y, signed=False):
    x, y = (x, y) if signed else (abs(x), abs(y))
    return np.corrcoef(x, y)[0, 1] if np.ptp(x) and np.ptp(y) else np.nan


def spearman(x, y, signed=False):
    return pearson(*(stats.rankdata(w if signed else abs(w)) for w in (x, y)))


def kendall(x, y, signed=False, v=1):
    x, y = (x, y) if signed else (abs(x), abs(y))
    a, b = np.sign(x - x[:, None]), np.sign(y - y[:, None])
    return (v * a * b).sum() / np.sqrt((v * a * a).sum() * (v * b * b).sum())


def weighted_tau(x, y):
    position_weights = [
        1 / (np.argsort(np.lexsort(-abs(np.array(keys)))) + 1) for keys in ([x, y], [y, x])
    ]
    return np.mean([kendall(x, y, v=v + v[:, None]) for v in position_weights])


def footrule(x, y, k=np.inf, delta=lambda r, s: abs(r - s)):
    r, s = np.minimum(rank_by_magnitude(x), k + 1), np.minimum(rank_by_magnitude(y), k + 1)
    return 1 - delta(r, s).sum() / (delta(r, s[:, None]).sum() / len(x))


def canberra(x, y, k=np.inf):
    return footrule(x, y, k, lambda r, s: abs(r - s) / (r + s))


def top_overlap(x, y, k=10):
    return (
        compute_top_probabilities(x, k)
        @ compute_top_probabilities(y, k)
        / compute_mean_top_size(x, y, k)
    )


def sign_agreement(x, y, k=10):
    return (compute_top_probabilities(x, k) * compute_top_probabilities(y, k))[
        x * y > 0
    ].sum() / compute_mean_top_size(x, y, k)


def rank_agreement(x, y, k=10):
    at_x, at_y = (
        np.diff([compute_top_probabilities(w, d) for d in range(k + 1)], axis=0) for w in (x, y)
    )
    return (at_x * at_y).sum() / compute_mean_top_size(x, y, k)


def average_overlap(x, y, k=10):
    return np.mean([top_overlap(x, y, d) for d in range(1, k + 1)])


def rbo(x, y, persistence=0.9):
    short, long = sorted([np.count_nonzero(x), np.count_nonzero(y)])
    if not short:
        return np.nan
    d = np.arange(1, long + 1)
    shared = np.array(
        [compute_top_probabilities(x, depth) @ compute_top_probabilities(y, depth) for depth in d]
    )
    a = (shared + np.maximum(0, d - short) * shared[short - 1] / short) / d
    return (1 - persistence) * persistence ** (d - 1) @ a + persistence**long * a[-1]


def max_shared_importance(x, y, similarity=None):
    if not (x.any() and y.any()):
        return np.nan
    u, v = abs(x) / abs(x).sum(), abs(y) / abs(y).sum()
    if similarity is None:
        return np.minimum(u, v).sum()
    f, g = np.nonzero(similarity)
    constraints = np.vstack([side == np.arange(len(x))[:, None] for side in (f, g)])
    return -optimize.linprog(-similarity[f, g], constraints, np.append(u, v)).fun


def kendall_w(weights):
    z = np.array([rank_by_magnitude(w) for w in weights]) - (weights.shape[1] + 1) / 2
    return (z.sum(axis=0) ** 2).sum() / (len(z) * (z**2).sum())


def shared_importance(weights):
    pairs = list(combinations(abs(weights) / abs(weights).sum(axis=1, keepdims=True), 2))
    s = np.mean([np.minimum(u, v).sum() for u, v in pairs])
    c = np.mean([np.minimum(u, v[:, None]).sum() / len(u) for u, v in pairs])
    return (s - c) / (1 - c) if c < 1 - 1e-12 else np.nan


@np.errstate(divide="ignore", invalid="ignore")
def compute_scores(name, weights, **options):
    """Return the score of each pair, or the one value of a measure of all runs."""
    function = globals()[name]
    if function in (kendall_w, shared_importance):
        return np.array([function(weights)])
    return np.array([function(x, y, **options) for x, y in combinations(weights, 2)])
