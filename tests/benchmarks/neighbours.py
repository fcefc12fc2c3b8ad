"""Benchmark the exact neighbour search against faiss and SciPy's k-d tree.

All times include scaling the columns and building the index.
"""

import importlib.util

import numpy as np
from scipy.spatial import cKDTree

import measurand as ms
from tests.benchmarks import timing

DISTRIBUTIONS = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "skewed": lambda rng, shape: np.exp(1.5 * rng.normal(size=shape)),
    "clustered": lambda rng, shape: (
        rng.normal(size=shape)
        + 10 * rng.normal(size=(20, shape[1]))[rng.integers(20, size=shape[0])]
    ),
    "tied": lambda rng, shape: 1.0 * rng.integers(4, size=shape),
    "one-hot": lambda rng, shape: np.hstack(
        np.eye(shape[1] // 4)[rng.integers(shape[1] // 4, size=(4, shape[0]))]
    ),
}
FAISS_CASES = [
    ((50_000, 20), "gower", 10),
    ((50_000, 20), "euclidean", 2),
    ((20_000, 128), "cosine", 2),
    ((10_000, 768), "euclidean", 2),
]
BUILT_INPUT_CASES = [((9000, 640), 3), ((16_000, 160), 4)]


def measure_time_in_process(function, *arguments, repeats=2):
    """Time in this process: faiss's threads do not survive a fork."""
    return min(timing.time_call(function, *arguments) for _ in range(repeats))


def run_measurand(X, metric):
    return ms.evaluate("n3", ms.ClassificationData(X, np.arange(len(X)) % 2, metric=metric))


def scale_features(X, metric):
    if metric == "cosine":
        return X / np.linalg.norm(X, axis=1, keepdims=True)
    return (X - X.min(axis=0)) / np.ptp(X, axis=0)


def search_with_faiss(X, metric):
    import faiss

    rows = scale_features(X, metric).astype(np.float32)
    index = faiss.IndexFlat(X.shape[1], faiss.METRIC_L1 if metric == "gower" else faiss.METRIC_L2)
    index.add(rows)
    return index.search(rows, 2)


def search_with_kd_tree(X, metric):
    rows = scale_features(X, metric)
    return cKDTree(rows).query(rows, 2, p=1 if metric == "gower" else 2, workers=-1)


def compare_with_peer(shape, metric, distributions, peer_name, run_peer, goal):
    """The peer runs only on the first distribution: a flat index does the same work on any."""
    peer_time = peer_label = None
    for distribution in distributions:
        if timing.is_selected(
            label := f"`n3`, {metric}, {shape[0]:,} x {shape[1]}, {distribution}"
        ):
            X = DISTRIBUTIONS[distribution](np.random.default_rng(0), shape)
            if peer_time is None:
                peer_time = measure_time_in_process(run_peer, X, metric, repeats=1)
                peer_label = f"{peer_name}, {distribution} rows"
            timing.print_comparison_row(
                label,
                measure_time_in_process(run_measurand, X, metric),
                peer_label,
                peer_time,
                goal,
            )


def compare_on_built_input(shape, goal):
    """The dataset is validated before the timing, but not scaled or indexed."""
    if not timing.is_selected(label := f"`n3`, euclidean, {shape[0]:,} x {shape[1]}, input built"):
        return
    X, y = np.random.default_rng(0).normal(size=shape), np.arange(shape[0]) % 2
    own_time = min(
        timing.time_call(ms.evaluate, "n3", ms.ClassificationData(X, y, metric="euclidean"))
        for _ in range(4)
    )
    peer_time = measure_time_in_process(search_with_faiss, X, "euclidean")
    timing.print_comparison_row(label, own_time, "faiss (flat, float32)", peer_time, goal)


def benchmark_goals():
    timing.print_comparison_header()
    if importlib.util.find_spec("faiss"):
        for shape, metric, goal in FAISS_CASES:
            compare_with_peer(
                shape, metric, DISTRIBUTIONS, "faiss (flat, float32)", search_with_faiss, goal
            )
        for shape, goal in BUILT_INPUT_CASES:
            compare_on_built_input(shape, goal)
    compare_with_peer(
        (2_000_000, 3), "gower", ["Gaussian"], "cKDTree (all cores)", search_with_kd_tree, 1
    )


SECTIONS = {"neighbours": benchmark_goals}
