"""Two surveys of whole jobs, ranked by their cost over that of a Gaussian table of equal size."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.feature_selection import SelectKBest

import measurand as ms
from measurand_complexity import find_duplicates, suspects
from tests.benchmarks import timing
from tests.benchmarks.interfaces import MEASURAND, run_command
from tests.benchmarks.tables import make_survey_table

PRINTED_ROW_COUNT = 25
#: The kinds of tall and of wide tables. The first of each is the baseline.
KINDS = {
    False: ["Gaussian", "heavy tails", "low rank", "many classes", "large categories"],
    True: ["Gaussian", "correlated genes"],
}


def run_on_classes(call, *arguments, **design):
    """Return a job. ``design`` has the rows per label of groups, batches or time, or a metric."""

    def run_job(X, classes, target):
        options = {
            name: value if name == "metric" else np.arange(len(X)) // value
            for name, value in design.items()
        }
        return call(ms.ClassificationData(X, classes, **options), *arguments)

    return run_job


def run_replication(X, classes, target):
    runs = ms.resample(SelectKBest(k=5), X, classes, 20, resampling="halves", n_permutations=3)
    return ms.replication("nogueira", runs)


def run_stability_profiles(X, classes, target):
    similarity = ms.Similarity.from_data(X)
    ms.profile(ms.resample(SelectKBest(k=X.shape[1] // 10), X, classes, 20, similarity=similarity))
    ms.profile(ms.resample_rankings(SelectKBest(), X, classes, 20, similarity=similarity))


JOBS = {
    "classification profile": run_on_classes(ms.profile),
    "regression profile": lambda X, _, target: ms.profile(ms.RegressionData(X, target)),
    "hardness and overlap": run_on_classes(ms.profile, ["hardness", "class overlap"]),
    "profile with groups and batches": run_on_classes(ms.profile, groups=5, batches=50),
    "`diagnose` of classes": run_on_classes(ms.diagnose),
    "`diagnose` of numbers": lambda X, _, target: ms.diagnose(ms.RegressionData(X, target)),
    "`diagnose` with groups": run_on_classes(ms.diagnose, groups=5),
    "`diagnose` with time": run_on_classes(ms.diagnose, time=1),
    "`suspects`": run_on_classes(suspects),
    "`find_duplicates`": run_on_classes(find_duplicates),
}
#: These take no categorical columns.
NUMERIC_JOBS = {
    "profile with a SciPy metric": run_on_classes(ms.profile, metric="chebyshev"),
    "univariate `select_features`": lambda X, y, _: ms.select_features(X, y, task="classification"),
    "lasso `select_features`": lambda X, y, _: ms.select_features(
        X, y, "lasso", task="classification"
    ),
    "`replication`": run_replication,
    "profiles of selections and rankings": run_stability_profiles,
}
COMMANDS = {
    "`measurand complexity`": "complexity --task classification",
    "`measurand diagnose`": "diagnose --task classification --format html",
}
NUMERIC_COMMANDS = {"`measurand select`": "select --task classification --format csv"}


def iter_tables():
    for scale in 1, 10:
        for is_wide, kinds in KINDS.items():
            for kind in kinds:
                yield kind, make_survey_table(kind, scale, is_wide)


def select_jobs(kind, jobs, numeric_jobs):
    candidates = jobs if kind == "large categories" else jobs | numeric_jobs
    return {name: job for name, job in candidates.items() if timing.is_selected(name)}


def print_survey(times):
    """Print the times on Gaussian tables, and the largest costs. Keys are (job, kind, shape)."""
    shapes = list(dict.fromkeys(shape for _, _, shape in times))
    labels = {shape: "{:,} x {:,}".format(*shape) for shape in shapes}
    timing.print_header("Gaussian table", *labels.values())
    for job in dict.fromkeys(job for job, _, _ in times):
        timing.print_row(job, *(timing.format_time(times[job, "Gaussian", s]) for s in shapes))
    costs = {key: time / times[key[0], "Gaussian", key[2]] for key, time in times.items()}
    ranked = sorted(
        (key for key in costs if key[1] != "Gaussian"),
        key=lambda key: -np.nan_to_num(costs[key], nan=np.inf),
    )
    print(f"\nOf {len(ranked)} cases, {sum(costs[key] > 3 for key in ranked)} cost over 3.\n")
    timing.print_header("Work", "Table", "Time", "Cost")
    for key in ranked[:PRINTED_ROW_COUNT]:
        job, kind, shape = key
        time = timing.format_time(times[key])
        timing.print_row(job, f"{kind}, {labels[shape]}", time, f"{costs[key]:.1f}")


def survey_python():
    times = {}
    for kind, table in iter_tables():
        for name, job in select_jobs(kind, JOBS, NUMERIC_JOBS).items():
            time = timing.time_warm_call(job, *table, max_repeated_seconds=2)
            times[name, kind, table[0].shape] = time
            print(name, kind, table[0].shape, timing.format_time(time), file=sys.stderr)
    print_survey(times)


def survey_commands():
    times = {}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.csv"
        for kind, (X, classes, _) in iter_tables():
            X.assign(y=classes).to_csv(path, index=False)
            for name, line in select_jobs(kind, COMMANDS, NUMERIC_COMMANDS).items():
                command = MEASURAND, *line.split(), path, "--target", "y"
                try:
                    times[name, kind, X.shape] = timing.time_call(run_command, *command)
                except subprocess.CalledProcessError:
                    times[name, kind, X.shape] = np.nan
    print_survey(times)


SECTIONS = {"shape-survey": survey_python, "command-shape-survey": survey_commands}
