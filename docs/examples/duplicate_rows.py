"""Compare `find_duplicates` with cleanlab's Datalab, and count the false alarms of the finding.

python duplicate_rows.py copies         # needs `pip install "cleanlab[datalab]"`
python duplicate_rows.py false-alarms
"""

import argparse
import contextlib
import io
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn import datasets
from sklearn.preprocessing import minmax_scale, scale

import measurand as ms
from measurand_complexity import find_duplicates
from measurand_complexity.findings.duplicates import generate_findings

TABLES = {
    "iris": datasets.load_iris,
    "wine": datasets.load_wine,
    "breast cancer": datasets.load_breast_cancer,
    "digits": datasets.load_digits,
    "diabetes": datasets.load_diabetes,
}
NOISE_LEVELS = 0.05, 0.1, 0.15, 0.2, 0.3


def flag_with_measurand(X, y):
    data = (ms.RegressionData if y.dtype.kind == "f" else ms.ClassificationData)(X, y)
    return find_duplicates(data).duplicated("duplicate_group", keep=False).to_numpy()


def flag_with_datalab(X):
    from cleanlab import Datalab

    lab = Datalab({"row": np.arange(len(X))}, verbosity=0)
    with contextlib.redirect_stdout(io.StringIO()):
        lab.find_issues(features=X, issue_types={"near_duplicate": {}})
    return lab.get_issues("near_duplicate")["is_near_duplicate_issue"].to_numpy()


def run_trial(X, y, noise, rng):
    """Copy 5% of the rows with noise. Return each method's recall and number of false flags."""
    sources = rng.choice(len(X), len(X) // 20, replace=False)
    copies = X[sources] + noise * X.std(axis=0) * rng.normal(size=X[sources].shape)
    table = np.vstack([X, copies])
    flags = [
        flag_with_measurand(table, np.append(y, y[sources])),
        flag_with_datalab(scale(table)),
        flag_with_datalab(minmax_scale(table)),
    ]
    return [
        (is_flagged[len(X) :].mean(), np.delete(is_flagged[: len(X)], sources).sum())
        for is_flagged in flags
    ]


def compare_on_copies(tables, seeds):
    print("Recall, and in brackets the number of other rows that are flagged.\n")
    print("| Table | Noise | `find_duplicates` | Datalab, standardized | Datalab, min-max |")
    print("|---|---|---|---|---|")
    for name, (X, y) in tables.items():
        for noise in NOISE_LEVELS:
            trials = [run_trial(X, y, noise, np.random.default_rng(seed)) for seed in seeds]
            cells = [f"{recall:.2f} ({count:.1f})" for recall, count in np.mean(trials, axis=0)]
            print(f"| {name} | {noise} | {' | '.join(cells)} |", flush=True)


def draw_correlated(rng, shape):
    correlation = rng.choice([0.5, 0.9, 0.99])
    shared = rng.normal(size=(shape[0], 1))
    return correlation**0.5 * shared + (1 - correlation) ** 0.5 * rng.normal(size=shape)


def draw_clusters(rng, shape):
    count = rng.integers(2, 12)
    clusters = rng.choice(count, shape[0], p=rng.dirichlet(np.full(count, 3)))
    spreads = rng.uniform(0.3, 2, (count, 1))
    return rng.normal(0, 5, (count, shape[1]))[clusters] + rng.normal(0, spreads[clusters], shape)


def draw_categories(rng, shape):
    columns = [
        rng.choice(count, shape[0], p=rng.dirichlet(np.ones(count)))
        for count in rng.integers(2, 9, min(shape[1], 20))
    ]
    return pd.DataFrame(np.transpose(columns)).astype("category").add_prefix("category")


def draw_mixed(rng, shape):
    numbers = rng.normal(size=(shape[0], rng.integers(1, 6))).round(rng.choice([1, 2, 8]))
    return draw_categories(rng, shape).join(pd.DataFrame(numbers).add_prefix("number"))


def draw_manifold(rng, shape):
    return np.tanh(rng.random((shape[0], 3)) @ rng.normal(size=(3, shape[1])))


def draw_ratings(rng, shape):
    factors = rng.normal(size=(shape[0], 2)) @ rng.random((2, shape[1]))
    return (3 + factors + rng.normal(0, 0.6, shape)).round().clip(1, 5)


def draw_purchases(rng, shape):
    """Prices from a catalogue, a quantity, their product and an age."""
    prices = rng.lognormal(2, 1, 10 * shape[1]).round(2)
    price = prices[rng.zipf(1.5, shape[0]) % len(prices)]
    quantity = rng.geometric(0.5, shape[0])
    return np.column_stack([price, quantity, price * quantity, rng.integers(18, 80, shape[0])])


def draw_patients(rng, shape):
    """Rounded height and weight, the body mass index from both, and a few symptoms."""
    height = rng.normal(170, 9, shape[0]).round()
    weight = (0.9 * height - 80 + rng.normal(0, 10, shape[0])).round()
    symptoms = rng.random((shape[0], min(shape[1], 10))) < 0.15
    return np.column_stack([height, weight, (1e4 * weight / height**2).round(1), symptoms])


def draw_engineered(rng, shape):
    """A few rounded measurements, and products, ratios and transforms of pairs of them."""
    sources = rng.normal(50, rng.uniform(3, 25, 4), (shape[0], 4)).round().clip(1)
    sources = sources[:, : rng.integers(2, 5)]
    columns = [sources]
    for _ in range(min(shape[1], 30)):
        a, b = rng.permutation(sources.T)[:2]
        options = a * b, a / b, a - b, np.log(a), (a / b).round(2), np.maximum(a, b), a > 50
        columns.append(options[rng.integers(len(options))])
    return np.column_stack(columns)


def draw_joined(rng, shape):
    """The attributes of two or three entities, such as a product and a store."""
    blocks = []
    for count in rng.choice([10, 40, 200], rng.integers(2, 4)):
        scales = rng.choice([1, 3, 1000], rng.integers(1, 8))
        attributes = rng.normal(0, scales, (count, len(scales))).round()
        blocks.append(attributes[rng.choice(count, shape[0], p=rng.dirichlet(np.ones(count)))])
    return np.hstack(blocks)


def draw_calendar(rng, shape):
    """The usual features of a date and an hour, and a small count."""
    day, hour = rng.integers(730, size=shape[0]), rng.integers(24, size=shape[0])
    phases = 2 * np.pi * np.column_stack([day / 365, day % 7 / 7, hour / 24])
    parts = day // 365, day % 365 // 31, day % 7, day % 7 > 4, hour, rng.poisson(1, shape[0])
    return np.column_stack([*parts, np.sin(phases).round(6), np.cos(phases).round(6)])


def draw_projection(rng, shape):
    """Discrete answers, rotated as by a principal component analysis."""
    answers = rng.binomial(4, 0.4, (shape[0], rng.integers(3, 9)))
    return (answers @ rng.normal(size=(answers.shape[1], shape[1]))).round(8)


def draw_word_counts(rng, shape):
    return sparse.csr_array(
        rng.poisson(2 / np.arange(1, 10 * shape[1]), (shape[0], 10 * shape[1] - 1))
    )


def draw_rounded_blobs(rng, shape):
    X, _ = datasets.make_blobs(*shape, centers=20, random_state=rng.integers(2**31))
    return X.round(1)


DESIGNS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "correlated": draw_correlated,
    "heavy-tailed": lambda rng, shape: rng.standard_t(rng.choice([1, 2, 3]), shape),
    "clustered": draw_clusters,
    "counts": lambda rng, shape: rng.poisson(rng.choice([0.3, 2, 20]), shape),
    "binary": lambda rng, shape: draw_correlated(rng, shape) > rng.uniform(0, 1),
    "rounded": lambda rng, shape: draw_correlated(rng, shape).round(rng.integers(3)),
    "zero-inflated": lambda rng, shape: rng.lognormal(size=shape) * (rng.random(shape) < 0.3),
    "categorical": draw_categories,
    "mixed": draw_mixed,
    "purchases": draw_purchases,
    "patients": draw_patients,
    "manifold": draw_manifold,
    "lognormal": lambda rng, shape: np.exp(2 * draw_correlated(rng, shape)).round(2),
    "ratings": draw_ratings,
    "one-hot": lambda rng, shape: pd.get_dummies(draw_mixed(rng, shape), dtype=float),
    "word counts": draw_word_counts,
    "rounded blobs": draw_rounded_blobs,
    "engineered": draw_engineered,
    "joined": draw_joined,
    "calendar": draw_calendar,
    "projected": draw_projection,
}


def simulate_dataset(draw_features, rng):
    row_count = rng.choice([60, 200, 1000, 3000])
    X = draw_features(rng, (row_count, rng.choice([2, 3, 5, 10, 30, 100])))
    if rng.random() < 0.5:
        return ms.RegressionData(X, rng.normal(size=row_count))
    return ms.ClassificationData(X, rng.integers(2, size=row_count))


def count_false_alarms(seeds):
    print("| Design | Datasets | With a near duplicate listed | With the finding |")
    print("|---|---|---|---|")
    for index, (name, draw_features) in enumerate(DESIGNS.items()):
        counts = Counter()
        for seed in seeds:
            data = simulate_dataset(draw_features, np.random.default_rng([index, seed]))
            table = find_duplicates(data)
            is_near = table.duplicated("duplicate_group", keep=False) & ~table["is_exact"]
            counts.update(listed=int(is_near.any()), alarms=len(list(generate_findings(data))))
        print(f"| {name} | {len(seeds)} | {counts['listed']} | {counts['alarms']} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("experiment", choices=["copies", "false-alarms"])
    parser.add_argument("--repetitions", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=3000)
    parser.add_argument("--table", help="an .npz file with X and y, instead of scikit-learn's")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.repetitions)
    if arguments.experiment == "false-alarms":
        count_false_alarms(seeds)
    elif arguments.table:
        arrays = np.load(arguments.table)
        compare_on_copies({arguments.table: (arrays["X"], arrays["y"])}, seeds)
    else:
        compare_on_copies({name: load(return_X_y=True) for name, load in TABLES.items()}, seeds)
