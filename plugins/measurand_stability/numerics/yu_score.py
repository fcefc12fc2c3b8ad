"""Yu's score, r + (O_A + O_B)/2, and its exact expectation at any number of features.

The four intersection measures differ from it only where edges of G share a vertex, so it is their
control variate.
"""

import math

import numpy as np

import measurand as ms
from measurand.arrays import Floats
from measurand_stability import ADJUSTED
from measurand_stability.numerics.bipartite import summarize_graphs


def compute_yu_score(pairs: ms.Pairs) -> Floats:
    graph = summarize_graphs(pairs)
    return graph.shared + (graph.count_a + graph.count_b) / 2


def compute_weighted_yu_score(pairs: ms.Pairs) -> Floats:
    graph = summarize_graphs(pairs)
    return graph.shared + (graph.mean_a + graph.mean_b) / 2


def compute_yu_expectation(sizes: ms.Sizes) -> Floats:
    return _compute_expectation(sizes, np.ones(sizes.n_features))


def compute_weighted_yu_expectation(sizes: ms.Sizes) -> Floats:
    # A feature's edges in G are a random subset of all its edges, so they have the same mean.
    similarity = sizes.similarity
    return _compute_expectation(sizes, similarity.links.sum(axis=1) / similarity.degrees.clip(1))


def _compute_expectation(sizes: ms.Sizes, weights: Floats) -> Floats:
    p = sizes.n_features
    weight_of_degree = np.bincount(sizes.similarity.degrees, weights)
    drawn = np.arange(max(sizes.size_a.max(), sizes.size_b.max()))
    # credit[t]: a random feature's expected contribution when the other side holds t features.
    credit = np.zeros(len(drawn) + 1)
    for degree in np.flatnonzero(weight_of_degree[1:]) + 1:
        none_is_similar = np.cumprod((1 - degree / (p - 1 - drawn).clip(1)).clip(0))
        credit[1:] += weight_of_degree[degree] / p * (1 - none_is_similar)

    def score_overlap(shared: Floats, size_a: Floats, size_b: Floats) -> Floats:
        only_a, only_b = (size_a - shared).astype(int), (size_b - shared).astype(int)
        return shared + (only_a * credit[only_b] + only_b * credit[only_a]) / 2

    return sizes.mean_over_overlap(score_overlap)


def _build_intersection_metadata(control: ms.Control) -> ms.Metadata:
    def compute_expectation(sizes: ms.Sizes) -> Floats | None:
        # If no feature is similar to two others, no edges share a vertex.
        return control.expectation(sizes) if sizes.similarity.degrees.max() <= 1 else None

    return ms.Metadata(
        like=CORRECTED_AND_ADJUSTED,
        maximum=lambda sizes: np.sqrt(sizes.size_a * sizes.size_b),
        expectation=compute_expectation,
        control=control,
    )


CORRECTED_AND_ADJUSTED = ms.Metadata(like=ADJUSTED, correction="default", bounds=(-math.inf, 1))
INTERSECTION = _build_intersection_metadata(ms.Control(compute_yu_score, compute_yu_expectation))
WEIGHTED_INTERSECTION = _build_intersection_metadata(
    ms.Control(compute_weighted_yu_score, compute_weighted_yu_expectation)
)
