"""Compare with another version of measurand, whose interpreter is in RELEASE_PYTHON."""

import os
import subprocess
import sys
import tempfile

from tests.benchmarks import timing

PROGRAM = """
import time, warnings
import measurand as ms
from tests.benchmarks.tables import *
warnings.simplefilter("ignore")
X, y = {table}(400)
{statement}
X, y = {table}()
times = []
# The first call at full size may compile further kernels.
while len(times) < 4 and sum(times) < 25:
    start = time.perf_counter()
    {statement}
    times.append(time.perf_counter() - start)
print(min(times))
"""
FIRST_CALL_PROGRAM = """
import time, warnings
import measurand as ms
import numpy as np
warnings.simplefilter("ignore")
X, y = np.random.default_rng(0).normal(size={shape}), np.arange({shape}[0]) % 2
X[:, :5] += y[:, None]
start = time.process_time()
{statement}
print(time.process_time() - start)
"""
DIAGNOSE, PROFILE = (f"ms.{call}(ms.ClassificationData(X, y))" for call in ("diagnose", "profile"))
CASES = [
    ("`diagnose`, 2,800 x 384 embeddings", "make_embeddings", DIAGNOSE, 20),
    ("`diagnose`, 32,000 x 14 mixed columns", "make_census", DIAGNOSE, 5),
    ("`diagnose`, 100 x 2,000", "make_genes", DIAGNOSE, 5),
    ("profile, 2,800 x 384 embeddings", "make_embeddings", PROFILE, 6),
    ("profile, 10,000 rows with 2,000 and 500 levels", "make_large_categories", PROFILE, 6),
    ("profile, heavy-tailed 10,000 x 20", "make_heavy_tails", PROFILE, 3),
]
FIRST_CALL_CASES = [
    ("first profile, 200 x 60, CPU time with compilation", (200, 60), PROFILE, 2),
    ("first `diagnose`, 150 x 1,317, CPU time with compilation", (150, 1317), DIAGNOSE, 2),
]


def time_first_call(python, shape, statement):
    program = FIRST_CALL_PROGRAM.format(shape=shape, statement=statement)
    times = []
    for _ in range(3):
        with tempfile.TemporaryDirectory() as cache_directory:
            environment = os.environ | {"NUMBA_CACHE_DIR": cache_directory}
            times.append(float(subprocess.check_output([python, "-c", program], env=environment)))
    return min(times)


def time_program(python, table, statement):
    program = PROGRAM.format(table=table, statement=statement)
    return float(subprocess.check_output([python, "-c", program], text=True))


def benchmark_against_release():
    if not (release := os.environ.get("RELEASE_PYTHON")):
        return
    timing.print_comparison_header()
    for measure_time, cases in (time_program, CASES), (time_first_call, FIRST_CALL_CASES):
        for label, table, statement, goal in cases:
            if timing.is_selected(label):
                own, other = (
                    measure_time(python, table, statement) for python in (sys.executable, release)
                )
                timing.print_comparison_row(label, own, "the release", other, goal)


SECTIONS = {"release": benchmark_against_release}
