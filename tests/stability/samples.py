"""Seeded selections and similarities."""

import numpy as np

import measurand as ms


def make_similarity_matrix(rng, p, density):
    """Return a matrix with few distinct values, so that many similarities tie."""
    upper = np.triu(rng.choice([0.9, 0.95, 1], (p, p)) * (rng.random((p, p)) < density), 1)
    return np.maximum(upper + upper.T + np.eye(p), 0.3)


def make_random_sets(rng, p, sizes, weights=None):
    return [set(rng.choice(p, size, replace=False, p=weights).tolist()) for size in sizes]


def make_random_selections(rng, p, sizes, density=0.1):
    similarity = ms.Similarity(make_similarity_matrix(rng, p, density))
    return ms.Selections(make_random_sets(rng, p, sizes), similarity=similarity)
