"""Finished work is preserved after Ctrl-C and worker crashes."""

import os
from functools import partial

import numpy as np
import pytest
from joblib.externals.loky.process_executor import TerminatedWorkerError
from sklearn.naive_bayes import GaussianNB

import measurand as ms
from measurand.compute import kernel
from measurand.status import Failure
from tests.compute.helpers import collect_outcomes

X, y = np.random.default_rng(0).normal(size=(20, 3)), np.arange(20) % 2


def raise_interrupt():
    raise KeyboardInterrupt


def test_profile_keeps_the_finished_measures():
    @ms.measure
    def stopped(data: ms.ClassificationData):
        raise_interrupt()

    data = ms.ClassificationData(X, y)
    with pytest.raises(KeyboardInterrupt, match="Not finished: 'stopped', 'c2'") as caught:
        ms.profile(data, ["t2", stopped, "c2"])
    assert caught.value.finished["t2"].value == 3 / 20
    assert caught.value.finished.failed == ["stopped", "c2"]


def test_profile_many_keeps_the_finished_datasets():
    datasets = {"a": (X, y), "b": raise_interrupt, "c": (X, y)}
    with pytest.raises(KeyboardInterrupt, match="Not finished: 'b', 'c'") as caught:
        ms.profile_many(datasets, "t2", task="classification")
    table = caught.value.finished.set_index("dataset")
    assert table["failed"].to_dict() == {"a": False, "b": True, "c": True}
    assert table.loc["a", "value"] == 3 / 20


def test_interrupt_wrapped_by_numba_is_unwrapped():
    def raise_wrapped_interrupt():
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    function = kernel(raise_interrupt)
    function.dispatcher = raise_wrapped_interrupt
    with pytest.raises(KeyboardInterrupt):
        function()


def test_only_crashing_tasks_fail():
    tasks = [partial(os._exit, 1) if index in (1, 4) else partial(int, index) for index in range(7)]
    outcomes = collect_outcomes(tasks, 2)
    assert [None if isinstance(outcome, Failure) else outcome for outcome in outcomes] == [
        0,
        None,
        2,
        3,
        None,
        5,
        6,
    ]


def test_profile_many_reports_dataset_that_crashes_worker():
    datasets = {"fatal": partial(os._exit, 1), "fine": (X, y)}
    with pytest.warns(ms.FailedMeasureWarning, match="'fatal' failed. Its worker died"):
        table = ms.profile_many(datasets, "t2", task="classification", n_jobs=2)
    assert (list(table["failed"]), table["value"][1]) == ([True, False], 3 / 20)


def test_task_is_retried_after_single_crash(tmp_path):
    def run_task(index):
        if index == 3 and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return index

    assert collect_outcomes([partial(run_task, index) for index in range(9)], 2) == list(range(9))
    assert (tmp_path / "died").exists()


def test_resample_raises_after_repeated_crash():
    with pytest.raises(TerminatedWorkerError, match="on resample"):
        ms.resample(lambda X, y: os._exit(1), X, y, 2, n_jobs=2)


def test_profile_many_keeps_the_finished_measures_of_the_interrupted_dataset():
    @ms.measure
    def stopped(data: ms.ClassificationData):
        raise_interrupt()

    with pytest.raises(KeyboardInterrupt, match="Not finished: 0, 1") as caught:
        ms.profile_many([(X, y)] * 2, ["t2", stopped], task="classification")
    assert caught.value.finished["failed"].tolist() == [False, True, True, True]


def test_interrupt_in_an_observer_keeps_the_results():
    class Observer:
        @ms.hookimpl
        def measurand_result(self, result):
            raise_interrupt()

    registry = ms.Registry([ms.Registry.installed().get("classification.t2"), Observer()])
    data = ms.ClassificationData(X, y)
    with pytest.raises(KeyboardInterrupt) as caught:
        ms.profile_many([data], registry=registry)
    assert caught.value.finished["value"].item() == 3 / 20
    with pytest.raises(KeyboardInterrupt) as caught:
        ms.diagnose(data, registry=registry)
    assert caught.value.finished["t2"].value == 3 / 20


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_failing_resample_keeps_finished_resamples(n_jobs):
    splits = [(np.arange(size), np.arange(size, 20)) for size in range(5, 12)]

    def select_features(X, y):
        return [1 // (11 - len(X))]

    with pytest.raises(ZeroDivisionError, match="on resample 6") as failure:
        ms.resample(select_features, X, y, resampling=splits, n_jobs=n_jobs)
    assert failure.value.finished.sets == ({0},) * 5 + ({1},)
    assert n_jobs == 1 or "in select" in str(failure.value.__cause__)


def make_selector(fit_count):
    """Return a selector that is interrupted after this many fits."""
    indices = iter(range(fit_count))

    def select_features(X, y):
        return [index % 3] if (index := next(indices, None)) is not None else raise_interrupt()

    return select_features


def run_study(selector, measure="jaccard", **options):
    options |= {"model": GaussianNB(), "resampling": "halves", "n_resamples": 6}
    return ms.study({"a": selector, "b": selector}, X, y, measure, n_permutations=1, **options)


def test_single_finished_resample_is_kept():
    with pytest.raises(KeyboardInterrupt) as caught:
        ms.resample(make_selector(1), X, y)
    assert caught.value.finished == [{"resample": 0, "selected": [0]}]


@pytest.mark.parametrize("fit_count", [1, 9, 15])
def test_interrupted_study_keeps_every_fit(fit_count):
    with pytest.raises(KeyboardInterrupt) as caught:
        run_study(make_selector(fit_count))
    table = caught.value.finished
    selected = [fit["selected"] for fits in table["fits"] for fit in fits]
    assert selected == [[index % 3] for index in range(fit_count)]
    if fit_count == 15:
        assert table.loc["b", "selections"].sets == ({0}, {1}, {2})
        assert table["stability"].isna().tolist() == [False, True]


def make_measure(call_count, error):
    """Return a measure that raises after this many calls."""
    calls = iter([True] * call_count)

    @ms.measure(bounds=(0, 1), best="high")
    def constant(runs: ms.Selections):
        if not next(calls, False):
            raise error
        return 0.5

    return constant


# The calls are for the value, the interval (3), the replication (3) and the baseline.
@pytest.mark.parametrize("call_count", [0, 2, 5, 7])
def test_study_keeps_fits_if_measure_raises(call_count):
    with pytest.raises(KeyboardInterrupt, match="Not finished: 'a', 'b'") as caught:
        run_study(make_selector(24), make_measure(call_count, KeyboardInterrupt))
    with pytest.warns((ms.FailedMeasureWarning, ms.UndefinedMeasureWarning)):
        returned = run_study(make_selector(24), make_measure(call_count, RuntimeError("broken")))
    assert returned["reason"].str.contains("broken").all()
    for table in caught.value.finished, returned:
        assert [runs.n_runs for runs in table["selections"]] == [6, 6]
        assert [len(rounds) for rounds in table["baseline_selections"]] == [1, 1]
        assert table["score"].notna().all()
        assert (table.loc["a", "stability"] == 0.5) == (call_count > 0)


def test_crashing_candidate_skips_remaining_resamples(tmp_path):
    def terminate_worker(X, y):
        (tmp_path / str(os.getpid())).touch()
        os._exit(1)

    selectors = {"fatal": terminate_worker, "valid": lambda X, y: [0]}
    with pytest.warns(ms.FailedMeasureWarning, match="fatal failed. Its worker died"):
        table = ms.study(selectors, X, y, "jaccard", model=GaussianNB(), n_resamples=9, n_jobs=2)
    assert table.loc["valid", "stability"] == 1
    assert len(list(tmp_path.iterdir())) <= 3
