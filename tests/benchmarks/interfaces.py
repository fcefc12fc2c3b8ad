"""Start-up, the command line, files, plugins and workers."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.naive_bayes import GaussianNB

import measurand as ms
from tests.benchmarks import complexity, stability, timing
from tests.benchmarks.timing import format_time, is_selected, measure_time, time_call

MEASURAND = Path(sys.executable).with_name("measurand")


def run_command(*command, **environment):
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def write_csv(directory, X, y):
    path = Path(directory) / f"{len(X)}x{X.shape[1]}.csv"
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(path, index=False)
    return path


def print_cost_row(label, own_time, baseline, baseline_time, max_ratio):
    limit_text = f"{max_ratio:g}" + ("" if own_time / baseline_time <= max_ratio else " (missed)")
    timing.print_row(
        label,
        format_time(own_time),
        baseline,
        format_time(baseline_time),
        f"{own_time / baseline_time:.2f}",
        limit_text,
    )


def benchmark_goals():
    timing.print_header("Work", "Time", "Baseline", "Its time", "Cost ratio", "At most")
    benchmarks = {
        "start_up": benchmark_startup,
        "files": benchmark_files,
        "plugins": benchmark_plugins,
        "resampling": benchmark_resampling,
        "frames": benchmark_frames,
        "workers": benchmark_workers,
    }
    with tempfile.TemporaryDirectory() as directory:
        for label, benchmark in benchmarks.items():
            if is_selected(label):
                benchmark(directory)


def benchmark_startup(directory):
    def time_command(*command, **environment):
        return min(time_call(partial(run_command, *command, **environment)) for _ in range(7))

    light_imports, heavy_imports = "import numpy, scipy.sparse", "import numba, pandas, sklearn.svm"
    baseline = f"`{light_imports}`", time_command(sys.executable, "-c", light_imports)
    print_cost_row("`measurand list`", time_command(MEASURAND, "list"), *baseline, 2)
    path = write_csv(directory, *complexity.make_dataset("classification", 200, 60))
    command = MEASURAND, "complexity", path, "--target", "y", "--task", "classification"
    baseline = f"`{heavy_imports}`", time_command(sys.executable, "-c", heavy_imports)
    first_run_time = time_call(partial(run_command, *command, NUMBA_CACHE_DIR=directory))
    print_cost_row("profile of a 200 x 60 CSV, first run", first_run_time, *baseline, 10)
    print_cost_row(
        "the same, later runs", time_command(*command, NUMBA_CACHE_DIR=directory), *baseline, 2
    )


def benchmark_files(directory):
    from measurand.cli import app

    path = write_csv(directory, *complexity.make_dataset("classification", 200, 20_000))
    arguments = f"complexity {path} --target y --task classification -m t2 -o {directory}/out.json"
    elapsed = measure_time(partial(app, arguments.split(), standalone_mode=False))
    baseline_time = measure_time(partial(pd.read_csv, path))
    print_cost_row("loading a 200 x 20,000 CSV", elapsed, "`pandas.read_csv`", baseline_time, 2)
    elapsed = measure_time(partial(ms.read_dataset, path, "y", task="classification"))
    print_cost_row("the same by `read_dataset`", elapsed, "`pandas.read_csv`", baseline_time, 2)


def benchmark_plugins(directory):
    @ms.overlap_measure(bounds=(0, 1))
    def tanimoto(shared, size_a, size_b):
        return shared / (size_a + size_b - shared)

    sets = stability.make_sets(1000, 2000, 25, 35)
    plugin_time, builtin_time = (
        measure_time(lambda m=m: ms.evaluate(m, ms.Selections(sets))) for m in (tanimoto, "jaccard")
    )
    print_cost_row(
        "a five-line overlap plugin, 1,000 sets", plugin_time, "`jaccard`", builtin_time, 1.1
    )


def make_forest_selector():
    return SelectFromModel(RandomForestClassifier(30, random_state=0))


def benchmark_resampling(directory):
    rng = np.random.default_rng(0)
    for label, selector, shape in [
        ("a forest, 200 x 500", make_forest_selector(), (200, 500)),
        ("`SelectKBest`, 200 x 5,000", SelectKBest(), (200, 5000)),
        ("`SelectKBest`, 200 x 30", SelectKBest(), (200, 30)),
    ]:
        X, y = complexity.make_dataset("classification", *shape)
        resamples = [rng.permutation(len(y))[: len(y) // 2] for _ in range(20)]

        def fit_in_loop(selector=selector, X=X, y=y, resamples=resamples):
            return [clone(selector).fit(X[rows], y[rows]).get_support() for rows in resamples]

        elapsed = measure_time(partial(ms.resample, selector, X, y, len(resamples)))
        print_cost_row(
            f"`resample` of {label}", elapsed, "a bare loop of fits", measure_time(fit_in_loop), 1.1
        )


def benchmark_frames(directory):
    X, y = complexity.make_dataset("classification", 100, 12_000)
    frames = {"pandas": pd.DataFrame(X).add_prefix("x"), "Polars": pl.DataFrame(X)}
    calls = {
        "resample": partial(ms.resample, SelectKBest(), n_resamples=6),
        "resample_rankings": partial(ms.resample_rankings, SelectKBest(), n_resamples=6),
        "study": partial(
            ms.study, SelectKBest(), measure="nogueira", model=GaussianNB(), n_resamples=6
        ),
        "select_features": ms.select_features,
    }
    for name, call in calls.items():
        array_time = measure_time(partial(call, X, y))
        for library, frame in frames.items():
            label = f"`{name}` on a {library} frame, 100 x 12,000"
            print_cost_row(label, measure_time(partial(call, frame, y)), "an array", array_time, 2)


def benchmark_workers(directory):
    X, y = complexity.make_dataset("classification", 1000, 100)
    count = round(10 / time_call(partial(ms.resample, make_forest_selector(), X, y, 5)) * 5)
    serial_time, cold_time, warm_time = (
        time_call(partial(ms.resample, make_forest_selector(), X, y, count, n_jobs=n))
        for n in (1, 2, 2)
    )
    print_cost_row("`resample` on two new workers", cold_time, "one process", serial_time, 1 / 1.6)
    print_cost_row("the same, later calls", warm_time, "one process", serial_time, 1 / 1.6)


SECTIONS = {"interfaces": benchmark_goals}
