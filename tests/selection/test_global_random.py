"""Selectors that draw from the global generators give the serial result in threads."""

import pickle
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

import measurand as ms

X, y = np.zeros((20, 50)), np.arange(20) % 2


def select_with_numpy(X, y):
    first = np.random.randint(25)  # noqa: NPY002
    time.sleep(0.002)  # lets other threads draw in between
    return [first, np.random.randint(25, 50)]  # noqa: NPY002


def select_with_standard_library(X, y):
    first = random.randrange(25)
    time.sleep(0.002)
    return [first, random.randrange(25, 50)]


def select_by_nested_resampling(X, y):
    return set().union(
        *ms.resample(select_with_numpy, X, y, 2, rng=random.randrange(9999), n_jobs=2).sets
    )


def get_global_state():
    return pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002


@pytest.mark.parametrize(
    "selector",
    [
        select_with_numpy,
        select_with_standard_library,
        select_by_nested_resampling,
    ],
)
def test_threads_give_the_serial_result_and_restore_the_state(selector):
    def resample_in_threads(n_jobs):
        with joblib.parallel_config("threading"):
            return ms.resample(selector, X, y, 6, n_jobs=n_jobs).sets

    state = get_global_state()
    with joblib.parallel_config("sequential"):
        expected = ms.resample(selector, X, y, 6).sets
    assert len(set(expected)) == 6
    assert resample_in_threads(1) == resample_in_threads(3) == expected
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(resample_in_threads, [1, 2])) == [expected] * 2
    assert get_global_state() == state


def test_dask_gives_the_serial_result():
    selectors = select_with_numpy, select_with_standard_library
    expected = [ms.resample(selector, X, y, 12).sets for selector in selectors]
    cluster = LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster), joblib.parallel_config("dask"):
        assert [ms.resample(selector, X, y, 12).sets for selector in selectors] == expected


def test_other_selectors_run_concurrently_and_once():
    barrier = threading.Barrier(2, timeout=10)
    calls = []

    def select_after_barrier(X, y, rng):
        calls.append(barrier.wait())
        with ThreadPoolExecutor(1) as pool:  # as Dask's event loop does
            pool.submit(random.choice, range(9)).result()
        return [rng.integers(50)]

    with joblib.parallel_config("threading", n_jobs=2):
        ms.resample(select_after_barrier, X, y, 2)
    assert sorted(calls) == [0, 1]
