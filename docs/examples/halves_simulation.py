"""Simulate consensus error rates, the coverage of intervals over folds, and replication on noise.

Run it as `python halves_simulation.py [repetitions [table]]`. It prints Markdown tables.
"""

import sys

import numpy as np
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedKFold

import measurand as ms

N_ROWS, N_FEATURES = 100, 500
N_SIGNALS = 5
N_SELECTED = 10
COVERAGE_HEADER = ["Interval", "Noise", "Weak signal", "Strong signal"]
y = np.arange(N_ROWS) % 2


def make_features(rng, effect, correlation=0.0):
    """Return columns that correlate in blocks of ten. The first blocks hold one signal each."""
    shared = rng.normal(size=(N_ROWS, N_FEATURES // 10)).repeat(10, axis=1)
    X = correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.normal(size=shared.shape)
    X[:, : 10 * N_SIGNALS : 10] += effect * y[:, None]
    return X


def compute_mean_differences(X, y):
    return X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)


def select_top_features(X, y):
    return np.argsort(-abs(compute_mean_differences(X, y)))[:N_SELECTED]


def print_table(header, rows):
    for row in header, ["---"] * len(header), *rows:
        print("|", " | ".join(row), "|")
    print()


def print_consensus_table(repetitions):
    rows = []
    rng = np.random.default_rng(0)
    configurations = ("halves", "none"), ("halves", "unimodal"), ("subsample", "none")
    for correlation in 0.0, 0.8:
        for effect in 0.0, 1.5:
            signals = set(range(0, 10 * N_SIGNALS, 10) if effect else ())
            results = []
            for seed in range(repetitions):
                X = make_features(rng, effect, correlation)
                runs = {
                    scheme: ms.resample(select_top_features, X, y, resampling=scheme, rng=seed)
                    for scheme in dict(configurations)
                }
                results.append(
                    [
                        ms.consensus(runs[scheme], 1.0, assumption)
                        for scheme, assumption in configurations
                    ]
                )
            cells = []
            for sets in zip(*results, strict=True):
                false_positives = np.mean([len(set(result.features) - signals) for result in sets])
                true_positives = np.mean([len(set(result.features) & signals) for result in sets])
                cells.append(f"{false_positives:.2f} ≤ {sets[0].pfer:.2f}; {true_positives:.1f}")
            rows.append([f"{correlation:g}", f"{len(signals)}", *cells])
    print_table(["Correlation", "Signals", "Halves", "Halves, unimodal", "Subsamples"], rows)


def print_noise_table(repetitions):
    rng = np.random.default_rng(1)
    values = []
    for seed in range(repetitions):
        runs = ms.resample(
            select_top_features, make_features(rng, 0.0), y, resampling="halves", rng=seed
        )
        values.append([ms.evaluate("nogueira", runs).value, ms.replication("nogueira", runs).value])
    errors = np.std(values, axis=0, ddof=1) / repetitions**0.5
    cells = [f"{m:.4f} ± {e:.4f}" for m, e in zip(np.mean(values, axis=0), errors, strict=True)]
    print_table(["Stability on noise", "Replication on noise"], [cells])


def format_coverage(intervals):
    """Format the fraction of intervals that cover the mean value, which estimates the truth."""
    truth = np.mean([interval.value for interval in intervals])
    return f"{np.mean([i.low - 1e-12 <= truth <= i.high + 1e-12 for i in intervals]):.1%}"


def compute_intervals(resampling, X, seed):
    weights = ms.resample_rankings(compute_mean_differences, X, y, resampling=resampling, rng=seed)
    inputs = {"nogueira": weights.top(N_SELECTED), "spearman": weights, "rbo": weights}
    return {name: ms.confidence_interval(name, runs) for name, runs in inputs.items()}


def print_fold_coverage(repetitions):
    """Partition one dataset for each effect many times."""
    cells = {}
    for label, resampling in SPLITTERS.items():
        for effect in 0.0, 0.8, 2.0:
            X = make_features(np.random.default_rng([2, 0]), effect)
            results = [compute_intervals(resampling, X, seed) for seed in range(repetitions)]
            for name in results[0]:
                coverage = format_coverage([intervals[name] for intervals in results])
                cells.setdefault(f"{label}, `{name}`", []).append(coverage)
    print_table(COVERAGE_HEADER, [[label, *coverages] for label, coverages in cells.items()])


SPLITTERS = {
    "5 folds": StratifiedKFold(5, shuffle=True),
    "10 folds": StratifiedKFold(10, shuffle=True),
    "4 x 5 folds": RepeatedStratifiedKFold(n_splits=5, n_repeats=4),
}
TABLES = {
    "consensus": print_consensus_table,
    "noise": print_noise_table,
    "folds": print_fold_coverage,
}

if __name__ == "__main__":
    for table in sys.argv[2:] or TABLES:
        TABLES[table](int(sys.argv[1]) if len(sys.argv) > 1 else 400)
