"""The complexity measures against problexity and pymfe. Times include building the inputs."""

import math
from functools import partial

import numpy as np
from sklearn.datasets import make_classification, make_regression

import measurand as ms
from tests.benchmarks import timing
from tests.benchmarks.timing import is_selected, measure_time, print_comparison_row

INPUT_TYPES = {"classification": ms.ClassificationData, "regression": ms.RegressionData}


def make_dataset(task, row_count, column_count, class_count=2, **options):
    if task == "regression":
        return make_regression(
            row_count, column_count, n_informative=min(column_count, 10), noise=20, random_state=0
        )
    options |= {
        "n_informative": min(column_count, 10),
        "n_redundant": 0,
        "n_clusters_per_class": 1 + (column_count > 4),
    }
    return make_classification(
        row_count, column_count, n_classes=class_count, random_state=0, **options
    )


def run_measurand(task, X, y, name=None, **options):
    data = INPUT_TYPES[task](X, y, **options)
    return ms.evaluate(name, data) if name else ms.profile(data)


def build_peer_calls(task, X, y, name=None, categorical=()):
    """Return the call of each peer that has this measure, or else of its full profile."""

    def run_problexity():
        import problexity

        if name and task == "regression":
            return getattr(problexity.regression, name)(X, y)
        if name and len(np.unique(y)) == 2:
            return getattr(problexity.classification, name.replace("cls_coef", "clsCoef"))(X, y)
        if name:  # only the calculator takes more than two classes
            metric = getattr(problexity.classification, name.replace("cls_coef", "clsCoef"))
            options = {
                "metrics": [metric],
                "colors": ["k"],
                "ranges": {"all": 1},
                "weights": np.ones(1),
            }
            return problexity.ComplexityCalculator(**options).fit(X, y)
        return problexity.ComplexityCalculator(mode=task).fit(X, y)

    def run_pymfe():
        from pymfe.mfe import MFE

        extractor = MFE(groups=["complexity"], features=[name] if name else "all", random_state=0)
        # Alone, a measure is quicker without the intermediates of the whole group.
        extractor.fit(
            X, y, precomp_groups=None if name else "all", cat_cols=list(categorical) or None
        )
        if np.isnan(extractor.extract()[1]).all():
            raise ArithmeticError

    # problexity would take the codes of a category for one number, which is another job.
    calls = {} if len(categorical) else {"problexity": run_problexity}
    return calls | ({"pymfe": run_pymfe} if task != "regression" else {})


def find_fastest_peer(calls, timeout=math.inf, budget=timing.MIN_TOTAL_SECONDS):
    """Return the fastest peer and its time. The best time so far limits later timeouts."""
    best = "none", math.nan
    for peer, call in reversed(calls.items()):
        elapsed = measure_time(call, timeout, budget)
        if not (math.isnan(elapsed) or elapsed >= best[1]):
            best = peer, elapsed
            timeout = min(timeout, 1 + 3 * elapsed if elapsed < 1 else elapsed)
    return best


def compare_with_peers(label, goal, task, X, y, name=None):
    if is_selected(label):
        elapsed = measure_time(partial(run_measurand, task, X, y, name))
        print_comparison_row(
            label, elapsed, *find_fastest_peer(build_peer_calls(task, X, y, name)), goal
        )


def benchmark_goals():
    timing.print_comparison_header()
    for row_count, column_count in (2000, 50), (100_000, 50), (200, 5000):
        X, y = make_dataset("regression", row_count, column_count)
        for name in "c1", "c2", "c3", "c4":
            compare_with_peers(
                f"regression `{name}`, {row_count:,} x {column_count:,}",
                10,
                "regression",
                X,
                y,
                name,
            )
    for task in INPUT_TYPES:
        goals = (250, 10, 5) if task == "classification" else (50, 5, 5)
        shapes = (5000, 20), (150, 4), (100, 20_000)
        for (row_count, column_count), goal in zip(shapes, goals, strict=True):
            compare_with_peers(
                f"{task} profile, {row_count:,} x {column_count:,}",
                goal,
                task,
                *make_dataset(task, row_count, column_count),
            )
    task = "classification"
    compare_with_peers(
        f"{task} profile, 2,600 x 16, 26 classes", 5, task, *make_dataset(task, 2600, 16, 26)
    )


def benchmark_scaling():
    def build_case(label, task, row_count, column_count, class_count=2, measures=None):
        statement = f"assert not ms.profile(INPUT_TYPES[{task!r}](X, y), {measures}).failed"
        return (
            f"{label}, {row_count:,} x {column_count}",
            f"X, y = make_dataset({task!r}, {row_count}, {column_count}, {class_count})",
            statement,
        )

    cases = []
    for task in INPUT_TYPES:
        specs = [spec for spec in ms.measures(task) if not spec.on_request]
        needs_search = "neighbourhood", "network", "smoothness"
        distance_free = [s.short_name for s in specs if s.group not in needs_search]
        cases += [
            build_case(f"{task} profile", task, row_count, 20) for row_count in (10_000, 100_000)
        ]
        cases += [
            build_case(f"{task} without distances", task, 1_000_000, 20, measures=distance_free)
        ]
    task = "classification"
    cases += [build_case("classification profile of 5 classes", task, 70_000, 80, 5)]
    for row_count, column_count in (10_000, 20), (100_000, 20), (10_000, 2), (100_000, 2):
        setup = (
            f"data = ms.ClassificationData(*make_dataset({task!r}, {row_count}, {column_count}))"
        )
        setup += "; ms.evaluate('density', data)"
        cases += [
            (
                f"triangles of `cls_coef`, {row_count:,} x {column_count}",
                setup,
                "ms.evaluate('cls_coef', data)",
            )
        ]
    timing.print_scaling_table(__name__, cases)


SECTIONS = {"complexity": benchmark_goals, "complexity-scale": benchmark_scaling}
