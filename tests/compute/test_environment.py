"""Robustness to a corrupt cache, shared BLAS threads and a non-Unicode encoding."""

import importlib.util
import io
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout

import joblib
import pytest
import threadpoolctl
from numba.core.caching import IndexDataCacheFile

import measurand as ms
from measurand.compute import kernel, serial_blas
from measurand.reporting.text import TextTable
from tests.compute.helpers import collect_outcomes


@pytest.fixture
def make_kernel(tmp_path, monkeypatch):
    """Make a kernel as a new process would, with its cache under ``tmp_path``."""
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    source = tmp_path / "doubling.py"
    source.write_text("def double(x):\n    return 2 * x\n")
    spec = importlib.util.spec_from_file_location("doubling", source)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    monkeypatch.setitem(sys.modules, "doubling", module)
    return lambda: kernel(module.double)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("corrupt", [lambda _: b"", lambda b: b[: len(b) // 2], lambda b: b[::-1]])
def test_corrupt_cache_file_is_rewritten(make_kernel, tmp_path, suffix, corrupt):
    make_kernel()(1)
    [file] = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(corrupt(file.read_bytes()))
    assert make_kernel()(2) == 4
    reloaded = make_kernel()
    assert reloaded(3) == 6
    assert reloaded.dispatcher.stats.cache_hits


def test_kernel_runs_if_disk_is_full(make_kernel, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", raise_disk_full)
    assert make_kernel()(2) == 4


def get_blas_thread_counts():
    return {
        pool_info["num_threads"]
        for pool_info in threadpoolctl.threadpool_info()
        if pool_info["user_api"] == "blas"
    }


def run_in_serial_blas(body):
    with serial_blas:
        body()


def run_in_worker_threads(body):
    with ms.settings(n_threads=2), joblib.parallel_config(backend="threading"):
        collect_outcomes([body, int], 2)


@pytest.mark.parametrize("first", [run_in_serial_blas, run_in_worker_threads])
@pytest.mark.parametrize("second", [run_in_serial_blas, run_in_worker_threads])
def test_blas_threads_are_restored_if_blocks_end_out_of_order(first, second):
    if (before := get_blas_thread_counts()) <= {1}:
        pytest.skip("BLAS has one thread")
    has_started, may_end = threading.Event(), threading.Event()
    futures = []

    def start_second():
        futures.append(pool.submit(second, lambda: (has_started.set(), may_end.wait(30))))
        assert has_started.wait(30)

    with ThreadPoolExecutor(1) as pool:
        first(start_second)
        during = get_blas_thread_counts()
        may_end.set()
        futures[0].result()
    assert (during, get_blas_thread_counts()) == ({1}, before)


def capture_printed_text(value, encoding):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding)) as stream:
        print(value, flush=True)
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "ascii"])
def test_report_prints_in_any_encoding(encoding):
    report = ms.profile(ms.Selections([[0, 1], [0]]), "jaccard")
    assert capture_printed_text(report, encoding) == capture_printed_text(report, "utf-8")


def test_only_unencodable_characters_are_transliterated():
    table = TextTable(["name", "value"], [["é β 中", "1 ± 2"]], notes=["√Wᵀ"])
    assert capture_printed_text(table, "cp1252").splitlines()[2:] == [
        "é beta \\u4e2d  1 ± 2",
        "sqrtW^T",
    ]
    assert "é β 中" in capture_printed_text(table, "utf-8")
