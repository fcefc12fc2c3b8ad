"""The stability measures against stabm. Times include building the inputs."""

import json
import math
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse

import measurand as ms
from measurand.registry import get_default_registry
from tests.benchmarks import timing
from tests.benchmarks.timing import is_selected, measure_time, print_comparison_row

MONTE_CARLO_MEASURES = [
    "yu",
    *(f"intersection_{kind}" for kind in ("count", "mean", "greedy", "mbm")),
]
DRAW_COUNTS = 1, 5


def make_grouped_similarity(feature_count, size=5):
    """Half of the features lie in groups of similar ones."""
    n_groups = feature_count // 2 // size
    grouped = sparse.kron(sparse.eye(n_groups), np.ones((size, size)))
    upper = sparse.triu(
        sparse.block_diag([grouped, sparse.eye(feature_count - n_groups * size)]), 1
    ).tocsr()
    upper.eliminate_zeros()
    upper.data = np.random.default_rng(0).uniform(0.9, 1, upper.nnz)
    return (upper + upper.T + sparse.eye(feature_count)).tocsr()


def make_sets(run_count, feature_count, min_size, max_size):
    """Each set takes half of its features from a small shared pool."""
    rng = np.random.default_rng(0)
    features = rng.permutation(feature_count)
    pool, others = features[:max_size], features[max_size:]
    return [
        [
            *rng.choice(pool, size // 2, replace=False).tolist(),
            *rng.choice(others, size - size // 2, replace=False).tolist(),
        ]
        for size in rng.integers(min_size, max_size + 1, run_count)
    ]


def make_expression_data(count, feature_count):
    """Half of the columns lie in correlated groups of five."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count, feature_count))
    X[:, : feature_count // 2] += 4 * np.repeat(
        rng.normal(size=(count, feature_count // 10)), 5, axis=1
    )
    return X


def build_selections(name, sets, matrix):
    if get_default_registry().get(name, "stability").adjusted:
        return ms.Selections(sets, similarity=ms.Similarity(matrix))
    return ms.Selections(sets, matrix.shape[0])


def run_measurand(name, sets, matrix, call=ms.evaluate, **options):
    return call(name, build_selections(name, sets, matrix), **options)


def time_stabm(name, sets, matrix, *option_sets):
    """Return stabm's time under each set of options."""
    return time_stabm_calls([(name, options) for options in option_sets or [{}]], sets, matrix)


def time_stabm_calls(calls, sets, matrix, budget=timing.MIN_TOTAL_SECONDS, timeout=None):
    """Return the time of each (name, options) in one R process, which ends a call on a timeout."""
    timeout = timeout or timing.OPTIONS.cutoff
    upper = sparse.triu(matrix).tocoo()
    job = {"sets": sets, "p": matrix.shape[0], "x": upper.data.tolist()}
    job |= {"i": upper.row.tolist(), "j": upper.col.tolist(), "budget": budget, "timeout": timeout}
    job["calls"] = [
        {"name": "stability" + name.title().replace("_", "").replace("Mbm", "MBM"), "options": each}
        for name, each in calls
    ]
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump(job, file)
        file.flush()
        command = [timing.OPTIONS.rscript, Path(__file__).with_name("stabm.R"), file.name]
        times = map(float, subprocess.check_output(command).split())
    return [time if math.isfinite(time) else timing.TimedOut(timeout) for time in times]


def estimate_draws_for_equal_error(name, sets, matrix, result):
    """Return the draws per pair at which stabm, with independent pairs, has the same error."""
    rng = np.random.default_rng(1)
    feature_count = matrix.shape[0]
    run_count = len(sets)
    size = round(np.mean([len(selected) for selected in sets]))
    random_sets = [rng.choice(feature_count, size, replace=False) for _ in range(200)]
    single_draw_std = np.nanstd(run_measurand(name, random_sets, matrix).per_pair.to_numpy())
    return (single_draw_std * (1 - result.value) / result.mc_error) ** 2 / math.comb(run_count, 2)


def list_stabm_measures():
    return [spec for spec in ms.measures("stability") if spec.short_name not in ("pog", "pogr")]


def benchmark_goals():
    timing.print_comparison_header()
    matrix = make_grouped_similarity(2000)
    sets = make_sets(50, 2000, 25, 35)
    for name in filter(is_selected, MONTE_CARLO_MEASURES):
        base_time, extended_time = time_stabm(
            name, sets, matrix, *({"N": count} for count in DRAW_COUNTS)
        )
        per_draw = (extended_time - base_time) / (DRAW_COUNTS[1] - DRAW_COUNTS[0])
        elapsed = measure_time(partial(run_measurand, name, sets, matrix))
        result = run_measurand(name, sets, matrix)
        print_comparison_row(
            f"`{name}`, defaults",
            elapsed,
            "stabm, extrapolated",
            base_time + 9_999 * per_draw,
            10_000,
        )
        if result.mc_error:
            draws = max(1, round(estimate_draws_for_equal_error(name, sets, matrix, result)))
            peer = f"stabm, extrapolated to {draws:,} draws"
            print_comparison_row(
                f"`{name}`, equal error", elapsed, peer, base_time + (draws - 1) * per_draw, 300
            )

    for spec in list_stabm_measures():
        if (name := spec.short_name) not in MONTE_CARLO_MEASURES and is_selected(name):
            sets = make_sets(100, 2000, *((25, 35) if spec.adjusted else (30, 30)))
            elapsed = measure_time(partial(run_measurand, name, sets, matrix))
            goal = 100 if spec.pairwise or spec.adjusted else 2
            print_comparison_row(
                f"`{name}`, 100 sets", elapsed, "stabm", *time_stabm(name, sets, matrix), goal
            )

    if is_selected("from_data"):
        X = make_expression_data(200, 20_000)
        baseline_time = measure_time(lambda: np.nonzero(abs(np.corrcoef(X, rowvar=False)) >= 0.9))
        elapsed = measure_time(lambda: ms.Similarity.from_data(X))
        print_comparison_row(
            "`Similarity.from_data`, 200 x 20,000", elapsed, "`numpy.corrcoef`", baseline_time, 10
        )
    if is_selected("interval"):
        sets = make_sets(100, 2000, 25, 35)
        costs = {
            spec.short_name: measure_time(
                partial(run_measurand, spec.name, sets, matrix, ms.confidence_interval)
            )
            / measure_time(partial(run_measurand, spec.name, sets, matrix))
            for spec in ms.measures("stability")
        }
        worst = max(costs, key=costs.get)
        print(f"\nAn interval costs at most {costs[worst]:.1f} times the value (`{worst}`).")


def benchmark_scaling():
    def build_profile_case(label, run_count, feature_count, min_size, max_size, measures=None):
        setup = (
            f"sets = make_sets({run_count}, {feature_count}, {min_size}, {max_size}); "
            f"matrix = make_grouped_similarity({feature_count})"
        )
        selections = "ms.Selections(sets, similarity=ms.Similarity(matrix))"
        return label, setup, f"ms.profile({selections}, {measures})"

    def build_from_data_case(feature_count):
        label = f"`Similarity.from_data`, 200 x {feature_count:,}"
        return (
            label,
            f"X = make_expression_data(200, {feature_count})",
            "ms.Similarity.from_data(X)",
        )

    cases = [
        build_profile_case("all measures, 100 sets of 155 from 20,000", 100, 20_000, 155, 155),
        build_profile_case("all measures, 100 sets of 10 to 300 from 20,000", 100, 20_000, 10, 300),
        build_profile_case("all measures, 100 sets of 100 from 50,000", 100, 50_000, 100, 100),
        build_profile_case("all measures, 1,000 sets of 100 from 500,000", 1000, 500_000, 100, 100),
        build_from_data_case(10_000),
        build_from_data_case(100_000),
    ]
    timing.print_scaling_table(__name__, cases)


SECTIONS = {"stability": benchmark_goals, "stability-scale": benchmark_scaling}
