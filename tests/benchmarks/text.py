"""The nearest neighbour's error on sparse text, against scikit-learn."""

import numpy as np

import measurand as ms
from tests.benchmarks.timing import (
    is_selected,
    measure_time,
    print_comparison_header,
    print_comparison_row,
    print_scaling_table,
)

N_TOPICS = 20


def make_documents(n_rows=18_000, n_words=100_000):
    """Return TF-IDF rows and their topics. Words follow Zipf's law, and some belong to a topic."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(0)
    topics = rng.integers(N_TOPICS, size=n_rows)
    lengths = rng.lognormal(5, 0.8, n_rows)
    document_indices = np.arange(n_rows).repeat(lengths.astype(int))
    frequencies = 1 / np.arange(1, n_words + 1)
    words = rng.choice(n_words, len(document_indices), p=frequencies / frequencies.sum())
    is_topical = rng.random(len(words)) < 0.03
    words[is_topical] = (words + 1000 * (1 + topics[document_indices]))[is_topical] % n_words
    counts = sparse.csr_matrix(
        (np.ones(len(words)), (document_indices, words)), shape=(n_rows, n_words)
    )
    return TfidfTransformer().fit_transform(counts), topics


def run_measurand(X, y):
    return ms.evaluate("n3", ms.ClassificationData(X, y)).value


def run_sklearn(X, y):
    from sklearn.neighbors import NearestNeighbors

    search = NearestNeighbors(n_neighbors=1, metric="cosine", n_jobs=-1).fit(X)
    return np.mean(y[search.kneighbors(return_distance=False)[:, 0]] != y)


def benchmark_goals():
    if not is_selected(label := "n3, 18,000 x 100,000 sparse text"):
        return
    X, y = make_documents()
    run_measurand(X[:600], y[:600])  # compile
    print_comparison_header()
    print_comparison_row(
        label,
        measure_time(lambda: run_measurand(X, y)),
        "scikit-learn",
        measure_time(lambda: run_sklearn(X, y)),
        2,
    )
    print()
    print_scaling_table(__name__, [(label, "X, y = make_documents()", "run_measurand(X, y)")])


SECTIONS = {"text": benchmark_goals}
