"""Naive reference implementations of the adjusted stability measures."""

import math
from itertools import combinations, product

import networkx as nx
import numpy as np


def build_graph(A, B, s, threshold):
    return nx.Graph(
        (x, y, {"s": s[x, y]}) for x, y in product(A - B, B - A) if s[x, y] >= threshold
    )


def match_greedily(G):
    matched = set()
    for x, y in sorted(G.edges, key=lambda edge: (-G.edges[edge]["s"], sorted(edge))):
        if not matched & {x, y}:
            matched |= {x, y}
    return len(matched) / 2


def score_pair(name, A, B, s, threshold):
    r = len(A & B)
    G = build_graph(A, B, s, threshold)
    sides = [[x for x in side if x in G] for side in (A - B, B - A)]

    def sum_mean_similarities(side):
        return sum(np.mean([edge["s"] for edge in G[x].values()]) for x in side)

    def C(A, B):
        return sum(s[x, y] / len(B) for x, y in product(A, B - A) if s[x, y] >= threshold)

    return {
        "yu": lambda: r + len(G) / 2,
        "intersection_count": lambda: r + min(map(len, sides)),
        "intersection_mean": lambda: r + min(map(sum_mean_similarities, sides)),
        "intersection_greedy": lambda: r + match_greedily(G),
        "intersection_mbm": lambda: r + len(nx.bipartite.maximum_matching(G, sides[0])) / 2,
        "zucknick": lambda: (r + C(A, B) + C(B, A)) / len(A | B) if A | B else math.nan,
    }[name]()


def compute_corrected_score(name, A, B, s, threshold):
    a = len(A)
    b = len(B)
    features = range(len(s))
    all_pairs = product(combinations(features, a), combinations(features, b))
    expected = np.mean([score_pair(name, set(P), set(Q), s, threshold) for P, Q in all_pairs])
    denominator = {"yu": (a + b) / 2, "zucknick": 1}.get(name, math.sqrt(a * b)) - expected
    return (
        (score_pair(name, A, B, s, threshold) - expected) / denominator
        if denominator > 1e-9
        else math.nan
    )


def sechidis(sets, s, threshold):
    p = len(s)
    sizes = np.array([len(selected) for selected in sets])
    k = sizes.mean()
    C = np.where(s >= threshold, s, 0)
    S = np.cov([[feature in selected for feature in range(p)] for selected in sets], rowvar=False)
    sigma = np.full((p, p), (np.mean(sizes**2) - k) / (p**2 - p) - k**2 / p**2)
    np.fill_diagonal(sigma, k / p * (1 - k / p))
    expected = np.trace(C @ sigma)
    return 1 - np.trace(C @ S) / expected if abs(expected) > 1e-9 else math.nan
