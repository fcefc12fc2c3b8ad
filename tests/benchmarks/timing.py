"""Measure time and peak memory, each in a process of its own, and print the rows."""

import argparse
import contextlib
import math
import multiprocessing
import re
import subprocess
import sys
import time
import warnings

import numpy as np

import measurand as ms

OPTIONS = argparse.Namespace()
# A fast function is repeated for this many seconds, and the minimum time is reported.
MIN_TOTAL_SECONDS = 0.3


class TimedOut(float):
    """A lower bound on the time of a run that timed out."""


def warm_up():
    """Compile the kernels and import the modules, so that forked children inherit them."""
    warnings.simplefilter("ignore")
    X = np.random.default_rng(0).normal(size=(300, 20))
    ms.profile(ms.RegressionData(X, X[:, 0] + X[:, 1] + X[:, 2]))
    ms.profile(ms.ClassificationData(X[:, :2], X[:, 0] > 0))
    similarity = ms.Similarity.from_data(X, "spearman", threshold=0.05)
    ms.profile(ms.Selections([range(9), range(5, 15)], similarity=similarity), n_draws=10)


def is_selected(label):
    return re.search(OPTIONS.only, label)


def measure_time(function, timeout=None, budget=MIN_TOTAL_SECONDS):
    """Return the minimum time of ``function()``: NaN if it fails, `TimedOut` on a timeout.

    It is repeated for ``budget`` seconds, and three times if that takes at most ten times as long.
    """
    timeout = min(timeout or math.inf, OPTIONS.cutoff)
    context = multiprocessing.get_context("fork")
    best_time = context.RawValue("d", math.inf)

    def time_repeatedly():
        times = []
        with contextlib.suppress(Exception):
            # The first call in a child also pays for copying the pages that it touches.
            while sum(times) < budget * (10 if len(times) < 3 else 1):
                times.append(time_call(function))
                best_time.value = min(times)

    child = context.Process(target=time_repeatedly)
    child.start()
    child.join(timeout)
    is_timed_out = child.is_alive()
    child.kill()
    child.join()
    if math.isfinite(best_time.value):
        return best_time.value
    return TimedOut(timeout) if is_timed_out else math.nan


def measure_time_and_memory(module, setup, statement):
    """Run two statements in a new interpreter. Return the second's time and the peak memory."""
    program = f"""
import time
from {module} import *
from tests.benchmarks.timing import warm_up
warm_up()
{setup}
start = time.perf_counter()
{statement}
print(time.perf_counter() - start, open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    return float(output[0]), int(output[1]) * 1024


def time_call(function, *arguments):
    """Return the time of one call in this process."""
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def time_warm_call(function, *arguments, max_repeated_seconds):
    """Time a call in this process. Repeat a quick one, as the first may load or compile kernels."""
    elapsed = time_call(function, *arguments)
    if elapsed < max_repeated_seconds:
        elapsed = min(elapsed, time_call(function, *arguments))
    return elapsed


def print_header(*names):
    print_row(*names)
    print_row(*["---"] * len(names))


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def format_time(value):
    if math.isnan(value):
        return "fails"
    text = f"{value * 1000:.3g} ms" if value < 0.9995 else f"{float(f'{value:.3g}'):,g} s"
    return f"> {text}" if isinstance(value, TimedOut) else text


def format_ratio(peer_time, own_time):
    ratio = f"{float(f'{peer_time / own_time:.2g}'):,.10g}"
    return f"> {ratio}" if isinstance(peer_time, TimedOut) else ratio


def print_comparison_header():
    print_header("Work", "measurand", "Peer", "Its time", "Ratio", "Goal")


def print_comparison_row(label, own_time, peer, peer_time, goal):
    goal_text = f"{goal:,}" + ("" if peer_time / own_time >= goal else " (missed)")
    print_row(
        label,
        format_time(own_time),
        peer,
        format_time(peer_time),
        format_ratio(peer_time, own_time),
        goal_text,
    )


def print_scaling_table(module, cases):
    print_header("Work", "Time", "Peak memory")
    for label, setup, statement in cases:
        if is_selected(label):
            elapsed, peak = measure_time_and_memory(module, setup, statement)
            print_row(label, format_time(elapsed), f"{peak / 1e6:,.0f} MB")
