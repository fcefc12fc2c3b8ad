"""Naive reference implementations of the complexity measures, each named after its measure."""

from itertools import combinations

import networkx as nx
import numpy as np
from scipy.spatial.distance import cdist
from scipy.stats import rankdata
from sklearn.decomposition import PCA
from sklearn.svm import SVC

TIE = 1e-9


def scale_to_unit_range(values):
    return (values - values.min(axis=0)) / np.ptp(values, axis=0)


def compute_distances(X, metric, categories=None, to=None):
    """Return the distances between rows of scaled numeric columns and optional categories."""
    sums = cdist(X if to is None else to, X, "cityblock" if metric == "gower" else "sqeuclidean")
    width = X.shape[1]
    if categories is not None:
        sums += (categories[:, None] != categories[None]).sum(axis=2)
        width += categories.shape[1]
    return sums / width if metric == "gower" else np.sqrt(sums)


def mask_diagonal(D):
    return D + np.diag(np.full(len(D), np.inf))


def compute_nearest_errors(D, loss):
    """Return the mean loss over the tied nearest rows."""
    tied = D.min(axis=1, keepdims=True) * (1 + TIE) >= D
    return (loss * tied).sum(axis=1) / tied.sum(axis=1)


def build_spanning_tree(D):
    graph = nx.Graph((i, j, {"weight": D[i, j]}) for i, j in combinations(range(len(D)), 2))
    return nx.minimum_spanning_tree(graph)


def compute_abs_spearman(x, y):
    if len(set(x)) < 2 or len(set(y)) < 2:
        return 0.0
    return abs(np.corrcoef(rankdata(x), rankdata(y))[0, 1])


def compute_residuals(X, y):
    design = np.column_stack([X, np.ones(len(y))])
    return y - design @ np.linalg.lstsq(design, y, rcond=1e-11)[0]


def c3(X, y, tie_order, threshold=0.9):
    counts = []
    for x in X.T:
        errors = abs(compute_residuals(x, y))
        order = np.lexsort((tie_order, -(errors / max(errors.max(), 1e-300)).round(9)))
        passing = (
            k
            for k in range(len(y))
            if compute_abs_spearman(x[order[k:]], y[order[k:]]) > threshold + 1e-12
        )
        counts.append(next(passing, len(y)))
    return min(counts) / len(y)


def c4(X, y, tolerance=0.1):
    rows = np.arange(len(y))
    unused = list(range(X.shape[1]))
    while len(rows) and unused:
        best = max(unused, key=lambda j: round(compute_abs_spearman(X[rows, j], y[rows]), 11))
        unused.remove(best)
        rows = rows[abs(compute_residuals(X[rows, best], y[rows])) > tolerance + 1e-12]
    return len(rows) / len(y)


def average_over_class_pairs(function, X, y):
    return np.mean([function(X[y == a], X[y == b]) for a, b in combinations(np.unique(y), 2)])


def f1(X, y):
    parts = [X[y == label] for label in np.unique(y)]
    between = sum(len(part) * (part.mean(axis=0) - X.mean(axis=0)) ** 2 for part in parts)
    within = sum(len(part) * part.var(axis=0) for part in parts)
    return (within / (within + between)).min()


def f1v(A, B):
    both = np.vstack([A, B])
    is_nonconstant = np.ptp(both, axis=0) > 0
    if not is_nonconstant.any():
        return 1.0
    A, B = (P[:, is_nonconstant] / both[:, is_nonconstant].std(axis=0) for P in (A, B))
    covariances = (len(P) * np.atleast_2d(np.cov(P.T, ddof=min(1, len(P) - 1))) for P in (A, B))
    W = sum(covariances) / len(both)
    eigenvalues, directions = np.linalg.eigh(W)
    projections = (A.mean(axis=0) - B.mean(axis=0)) @ directions
    is_null = eigenvalues < 1e-12
    if (abs(projections[is_null]) > 1e-6).any():
        return 0.0
    return 1 / (1 + np.sum(projections[~is_null] ** 2 / eigenvalues[~is_null]))


def compute_overlap(a, b):
    return max(a.min(), b.min()), min(a.max(), b.max())


def mask_overlap(a, b):
    low, high = compute_overlap(a, b)
    return (low <= a) & (a <= high), (low <= b) & (b <= high)


def f2(A, B):
    volume = 1.0
    for a, b in zip(A.T, B.T, strict=True):
        if joint := np.ptp(np.append(a, b)):
            low, high = compute_overlap(a, b)
            volume *= max(0, high - low) / joint
    return volume


def f3(A, B):
    return min(np.append(*mask_overlap(a, b)).mean() for a, b in zip(A.T, B.T, strict=True))


def f4(A, B):
    total = len(A) + len(B)
    unused = list(range(A.shape[1]))
    while unused and len(A) and len(B):
        best = min(unused, key=lambda j: np.append(*mask_overlap(A[:, j], B[:, j])).sum())
        unused.remove(best)
        in_a, in_b = mask_overlap(A[:, best], B[:, best])
        A = A[in_a]
        B = B[in_b]
    return (len(A) + len(B)) / total if len(A) and len(B) else 0.0


def compute_svm_margins(A, B):
    X = np.vstack([A, B])
    signs = np.repeat([1, -1], [len(A), len(B)])
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    return signs * SVC(kernel="linear", tol=1e-9).fit(X, signs).decision_function(X)


def mask_same_class(D, y):
    return np.where(y[:, None] != y, D, np.inf)


def n2(D, y):
    within = np.where(y[:, None] == y, mask_diagonal(D), np.inf).min(axis=1)
    has_same_class_neighbour = np.isfinite(within)
    total = (
        within[has_same_class_neighbour].sum()
        + mask_same_class(D, y).min(axis=1)[has_same_class_neighbour].sum()
    )
    return within[has_same_class_neighbour].sum() / total if total else np.nan


def lsc(D, y):
    nearer = mask_diagonal(D) < mask_same_class(D, y).min(axis=1, keepdims=True) * (1 - TIE)
    return 1 - (nearer.sum() + len(y)) / len(y) ** 2


def t1(D, y, keys):
    to_enemies = mask_same_class(D, y)
    distance = to_enemies.min(axis=1)

    def compute_radius(i):
        tied = np.flatnonzero(to_enemies[i] <= distance[i] * (1 + TIE))
        enemy = tied[np.argmin(keys[i] * keys[tied])]
        if distance[enemy] >= distance[i] * (1 - TIE):
            return distance[i] / 2
        return distance[i] - compute_radius(enemy)

    radii = np.array([compute_radius(i) for i in range(len(y))])
    covered = np.zeros(len(y), bool)
    spheres = 0
    for i in np.lexsort((keys, -radii.round(11))):
        if not covered[i]:
            spheres += 1
            covered |= D[i] < radii[i] * (1 - TIE)
    return spheres / len(y)


def build_graph(D, y, eps=0.15):
    closest = mask_diagonal(D).min()
    radius = closest + eps * (D.max() - closest)
    return nx.from_numpy_array((mask_diagonal(D) < radius * (1 - TIE)) & (y[:, None] == y))


def hubs(network):
    A = nx.to_numpy_array(network)
    if not A.any():
        return 1.0
    values, vectors = np.linalg.eigh(A @ A)
    top = vectors[:, values > values[-1] * (1 - 1e-11)]
    scores = top @ top.sum(axis=0)
    return 1 - (scores / scores.max()).mean()


def count_components(X):
    return np.argmax(PCA().fit(X).explained_variance_ratio_.cumsum() >= 0.95 - 1e-12) + 1
