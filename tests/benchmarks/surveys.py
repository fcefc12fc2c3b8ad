"""Three surveys of each measure against its peer, on many shapes, ranked by the ratio of times."""

import inspect
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import measurand as ms
from tests.benchmarks import complexity, stability, timing
from tests.benchmarks.complexity import make_dataset
from tests.benchmarks.interfaces import MEASURAND, run_command, write_csv
from tests.benchmarks.stability import list_stabm_measures, make_grouped_similarity, make_sets
from tests.benchmarks.tables import make_survey_table
from tests.benchmarks.timing import is_selected, measure_time, time_call

# A survey looks for small ratios, so it repeats little, and ends a peer that is far slower.
BUDGET_SECONDS = 0.02
MAX_RATIO = 4
STARTUP_SECONDS = 0.05
STABM_TIMEOUT_SECONDS = 0.5
MIN_PEER_SECONDS = 0.005
PRINTED_ROW_COUNT = 25


def print_survey(comparisons):
    """Print the lowest ratios among (label, own_time, peer, peer_time)."""
    for label, own_time, _, _ in comparisons:
        if np.isnan(own_time):
            print(f"measurand fails: {label}")
    reported = [entry for entry in comparisons if entry[3] > MIN_PEER_SECONDS and entry[1] > 0]
    reported.sort(key=lambda entry: entry[3] / entry[1])
    ratios = np.array([peer_time / own_time for _, own_time, _, peer_time in reported])
    print(
        f"The peer took over {timing.format_time(MIN_PEER_SECONDS)} in {len(reported)} of "
        f"{len(comparisons)} cases. The ratio is at least {MAX_RATIO} in "
        f"{sum(ratios >= MAX_RATIO)}, under 2 in {sum(ratios < 2)}, and under 1 in "
        f"{sum(ratios < 1)}.\n"
    )
    timing.print_comparison_header()
    for comparison in reported[:PRINTED_ROW_COUNT]:
        timing.print_comparison_row(*comparison, goal=2)


def get_uncorrected_options(spec):
    """Return the options of measurand and of stabm, whose correction would take hours."""
    if spec.short_name in stability.MONTE_CARLO_MEASURES:
        return {"correction": "none"}, {"correction.for.chance": "none"}
    return {}, {}


def survey_stability():
    # Runs, features, the least and the greatest size of a set, and the size of a similar group.
    shapes = {
        "3 sets of 5 from 40": (3, 40, 5, 5, 5),
        "5 sets of 800 from 10,000": (5, 10_000, 800, 800, 5),
        "20 sets of 8 from 100": (20, 100, 8, 8, 5),
        "200 sets of 8 from 100": (200, 100, 8, 8, 5),
        "20 sets of 4 to 200": (20, 1000, 4, 200, 5),
        "20 sets, dense similarity": (20, 600, 40, 60, 150),
        "20 sets from 2,000 correlated genes": (20, 2000, 40, 60, 50),
        "20 sets from 20,000 correlated genes": (20, 20_000, 400, 600, 50),
    }
    comparisons = []
    for shape, (*sizes, group_size) in shapes.items():
        sets, matrix = make_sets(*sizes), make_grouped_similarity(sizes[1], group_size)
        specs = [s for s in list_stabm_measures() if is_selected(f"{s.short_name}, {shape}")]
        calls = [(spec.short_name, get_uncorrected_options(spec)[1]) for spec in specs]
        peer_times = stability.time_stabm_calls(
            calls, sets, matrix, BUDGET_SECONDS, STABM_TIMEOUT_SECONDS
        )
        for spec, peer_time in zip(specs, peer_times, strict=True):
            options = get_uncorrected_options(spec)[0]
            call = partial(stability.run_measurand, spec.short_name, sets, matrix, **options)
            call()  # so that the child inherits the compiled kernels
            own_time = measure_time(call, budget=BUDGET_SECONDS)
            comparisons.append((f"`{spec.short_name}`, {shape}", own_time, "stabm", peer_time))
    print_survey(comparisons)


def iter_complexity_tables(task):
    """Yield a label, X, y, and the indices of categorical columns."""
    is_classification = task == "classification"
    X, y = make_dataset(task, 1200, 8)
    yield "tiny, 60 x 3", *make_dataset(task, 60, 3), ()
    yield "few dimensions, 2,500 x 2", *make_dataset(task, 2500, 2), ()
    yield (
        "tied, 1,200 x 8",
        (X / X.std(axis=0)).round(),
        y if is_classification else y.round(-2),
        (),
    )
    if is_classification:
        yield "imbalanced, 1,500 x 15", *make_dataset(task, 1500, 15, weights=[0.97]), ()
    kinds = ["heavy tails", "low rank", "large categories", "correlated genes"]
    for kind in kinds + ["many classes"] * is_classification:
        for scale in 1, 10:
            frame, classes, target = make_survey_table(kind, scale, kind == "correlated genes")
            categorical = np.flatnonzero(frame.dtypes == "category").tolist()
            for name in frame.columns[categorical]:
                frame[name] = frame[name].cat.codes
            label = "{}, {:,} x {:,}".format(kind, *frame.shape)
            yield label, frame.to_numpy(), classes if is_classification else target, categorical


def list_profile_measures(task):
    """Return the name of each measure of a profile, then None for the profile itself."""
    return [*(spec.short_name for spec in ms.measures(task) if not spec.on_request), None]


def survey_complexity():
    comparisons = []
    for task in complexity.INPUT_TYPES:
        for shape, X, y, categorical in iter_complexity_tables(task):
            run = partial(complexity.run_measurand, task, X, y, categorical=categorical)
            names = {
                label: name
                for name in list_profile_measures(task)
                if is_selected(label := f"{task} {f'`{name}`' if name else 'profile'}, {shape}")
            }
            if names:
                run()  # compiles the kernels
            for label, name in names.items():
                if not (calls := complexity.build_peer_calls(task, X, y, name, categorical)):
                    continue
                own_time = timing.time_warm_call(run, name, max_repeated_seconds=0.5)
                timeout = STARTUP_SECONDS + MAX_RATIO * own_time
                peer = complexity.find_fastest_peer(calls, timeout, BUDGET_SECONDS)
                comparisons.append((label, own_time, *peer))
                print(label, *map(timing.format_time, (own_time, peer[1])), file=sys.stderr)
    print_survey(comparisons)


def survey_commands():
    """Time whole commands, each against a script that reads the file and calls the peer."""
    with tempfile.TemporaryDirectory() as directory:
        comparisons = [
            *compare_complexity_commands(Path(directory)),
            *compare_stability_commands(Path(directory)),
        ]
    print_survey(comparisons)


def compare_complexity_commands(directory):
    for task in complexity.INPUT_TYPES:
        path = write_csv(directory, *make_dataset(task, 1500, 15))
        command = MEASURAND, "complexity", path, "--target", "y", "--task", task
        run_command(*command)  # fills the kernel cache
        # Start-up dominates, so the first measure of each group stands for the others.
        specs = [spec for spec in ms.measures(task) if not spec.on_request]
        for name in [*{spec.group: spec.short_name for spec in reversed(specs)}.values(), None]:
            if is_selected(label := f"{task} {f'`{name}`' if name else 'profile'}, 1,500 x 15"):
                own_time = time_call(run_command, *command, *(["-m", name] if name else []))
                scripts = {
                    peer: partial(
                        run_command, sys.executable, "-c", build_peer_script(path, task, name, peer)
                    )
                    for peer in complexity.build_peer_calls(task, None, None)
                }
                yield label, own_time, *complexity.find_fastest_peer(scripts, budget=BUDGET_SECONDS)


def build_peer_script(path, task, name, peer):
    return f"""
import numpy as np, pandas as pd
{inspect.getsource(complexity.build_peer_calls)}
table = pd.read_csv({str(path)!r})
X, y = table.drop(columns="y").to_numpy(), table.y.to_numpy()
build_peer_calls({task!r}, X, y, {name!r})[{peer!r}]()
"""


def compare_stability_commands(directory):
    sets, matrix = make_sets(40, 400, 20, 30), make_grouped_similarity(400)
    (sets_path := directory / "sets.json").write_text(str(sets))
    np.savetxt(similarity_path := directory / "similarity.csv", matrix.toarray(), "%.6g", ",")
    for spec in list_stabm_measures():
        if is_selected(label := f"`{(name := spec.short_name)}`, 40 sets from 400"):
            own_options, peer_options = get_uncorrected_options(spec)
            command = [MEASURAND, "stability", sets_path, "-m", name, "--n-features", "400"]
            command += ["--similarity", similarity_path] * spec.adjusted
            command += ["--correction", "none"] * bool(own_options)
            own_time = min(time_call(run_command, *command) for _ in range(2))
            peer_time = time_call(
                stability.time_stabm_calls, [(name, peer_options)], sets, matrix, 0
            )
            yield label, own_time, "stabm", peer_time


SECTIONS = {
    "stability-survey": survey_stability,
    "complexity-survey": survey_complexity,
    "command-survey": survey_commands,
}
