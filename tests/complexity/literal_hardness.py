"""Naive reference implementations, on a full distance matrix and over every tie-break."""

from itertools import combinations

import numpy as np


def iter_neighbour_sets(distances, row, k):
    """Yield every set of k nearest other rows."""
    others = np.delete(np.arange(len(distances)), row)
    k = min(k, len(others))
    row_distances = distances[row, others]
    radius = np.sort(row_distances)[k - 1]
    nearer = others[row_distances < radius].tolist()
    for tied in combinations(others[row_distances == radius], k - len(nearer)):
        yield [*nearer, *tied]


def average_over_tie_breaks(distances, k, value):
    """Return each row's mean of ``value(row, neighbours)``."""
    rows = range(len(distances))
    return np.array(
        [np.mean([value(i, c) for c in iter_neighbour_sets(distances, i, k)], 0) for i in rows]
    )


def compute_class_shares(distances, y, k):
    return average_over_tie_breaks(
        distances, k, lambda _, c: np.bincount(y[c], None, y.max() + 1) / len(c)
    )


def r_aug(distances, y, k):
    majority_probability = average_over_tie_breaks(
        distances, k, lambda _, c: np.bincount(y[c], None, y.max() + 1) > len(c) / 2
    )
    n = np.bincount(y)
    R = [majority_probability[y == a].mean(axis=0) for a in range(y.max() + 1)]
    pairs = combinations(range(len(n)), 2)
    return np.mean([(n[c] * R[a][c] + n[a] * R[c][a]) / (n[a] + n[c]) for a, c in pairs])


def bi3(distances, y, k):
    n = np.bincount(y)
    gains = np.full(len(y), np.nan)
    for i in np.flatnonzero(n[y] > 1):
        row_distances = np.delete(distances[i], i)
        labels = np.delete(y, i)
        size = max(k, (row_distances < row_distances[labels == y[i]].min()).sum() + 1)
        p = np.mean(
            [
                np.bincount(y[c], None, len(n)) / len(c)
                for c in iter_neighbour_sets(distances, i, size)
            ],
            0,
        )
        gains[i] = p[y[i]] / n[y[i]] / (p / n).sum() - p[y[i]]
    return gains


def label_doubt(distances, y, k):
    doubts = np.full(len(y), np.nan)
    for i in np.flatnonzero(np.bincount(y)[y] > 1):
        row_distances = np.delete(distances[i], i)
        labels = np.delete(y, i)
        means = [np.sort(row_distances[labels == c])[:k].mean() for c in range(y.max() + 1)]
        own = means.pop(y[i])
        doubts[i] = own / (own + min(means)) if own + min(means) else 0.5
    return doubts


def compute_local_set_measures(distances, y):
    sizes = np.bincount(y)[y]
    is_other = y[:, None] != y
    enemy = np.where(is_other, distances, np.inf).min(axis=1)
    inside = (distances < enemy[:, None]) | np.eye(len(y), dtype=bool)
    is_enemy = is_other & (distances == enemy[:, None])
    farthest = np.where(is_other, 0, distances).max(axis=1)
    return {
        "local_set": 1 - inside.sum(axis=1) / sizes,
        "usefulness": 1 - (inside.sum(axis=0) - 1) / sizes,
        "harmfulness": (is_enemy / is_enemy.sum(axis=1)[:, None]).sum(axis=0) / (len(y) - sizes),
        "lsr": [
            1 if e == 0 else 1 - e / f if e < f else 0 for e, f in zip(enemy, farthest, strict=True)
        ],
    }


def onb(distances, y, keys):
    enemy = np.where(y[:, None] != y, distances, np.inf).min(axis=1)
    inside = (distances < enemy[:, None]) | np.eye(len(y), dtype=bool)
    gains = inside.sum(axis=1)
    is_uncovered = np.ones(len(y), bool)
    is_centre = np.zeros(len(y))
    while is_uncovered.any():
        centre = np.lexsort((keys, -enemy, -gains, ~is_uncovered))[0]
        gains -= inside[:, inside[centre] & is_uncovered].sum(axis=1)
        is_uncovered &= ~inside[centre]
        is_centre[centre] = 1
    return is_centre
