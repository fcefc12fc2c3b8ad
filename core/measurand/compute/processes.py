"""Run tasks through joblib, so that the caller's ``parallel_config`` decides where.

A task carries its own data. Dask would scatter an argument to one worker, and could not recover it
if that worker crashed. A task may run again after a crash, so it must be idempotent.
"""

import functools
import numbers
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from itertools import takewhile
from typing import Any

from attrs import frozen
lazy import joblib
lazy from joblib.parallel import get_active_backend
lazy from threadpoolctl import ThreadpoolController

from measurand.compute.blas import BlasLimit
from measurand.compute.progress import with_progress
from measurand.compute.settings import n_threads, settings
from measurand.errors import InputError, WayOut
from measurand.status import Failure, Status
lazy from measurand.compute.dask_backend import FailureReportingBackend

#: Returns the context manager in which a worker runs a task.
ContextFactory = Callable[[], AbstractContextManager[Any]]

_CRASH_REASON = "Its worker died, also when it ran alone. It may have crashed or run out of memory."
# The exception types of joblib and Dask, by name because Dask is optional.
_CRASH_ERROR_NAMES = ("TerminatedWorkerError", "KilledWorker", "WorkerDiedError")


@frozen
class _TaskFailure:
    """The exception of a task, with the traceback that pickling would drop."""

    error: Exception
    traceback: str


class WorkerError(Exception):
    """Shows the traceback from a worker process, as the cause of a task's exception."""


def run_tasks[T](
    tasks: Sequence[Callable[[], T]],
    n_jobs: int | None,
    label: str,
    store_outcome: Callable[[int, T | Failure], object],
    failure_groups: Sequence[int] | None = None,
) -> None:
    """Call ``store_outcome`` with the index and outcome of each task as soon as it finishes.

    ``n_jobs=None`` leaves the choice to joblib. A task that kills its worker, also when it runs
    alone, has a `Failure` as its outcome. A task's exception is raised once the tasks that were
    already dispatched have finished.

    ``failure_groups`` has a label for each task. Once a task has killed its worker, the remaining
    ones with its label get the same outcome without running.
    """
    labels = failure_groups or range(len(tasks))
    with closing(_iter_outcomes(tasks, n_jobs, labels)) as finished:
        for index, outcome in with_progress(finished, len(tasks), label):
            store_outcome(index, outcome)


def count_workers(n_jobs: int | None) -> int:
    """Return the number of workers that this ``n_jobs`` and joblib's configuration give."""
    if n_jobs is not None and not (isinstance(n_jobs, numbers.Integral) and n_jobs):
        raise InputError(
            WayOut("n_jobs", n_jobs, verb=""),
            " is not allowed: give a number of workers, or -1 for all.",
        )
    # If joblib was never imported, it was never configured.
    if n_jobs == 1 or (n_jobs is None and "joblib" not in sys.modules):
        return 1
    backend, configured_n_jobs = _get_backend()
    return int(backend.effective_n_jobs(n_jobs or configured_n_jobs or backend.default_n_jobs))


def _get_backend() -> tuple[Any, int | None]:
    """Return the backend for one call of ``joblib.Parallel``, and the configured ``n_jobs``."""
    backend, n_jobs = get_active_backend()
    if type(backend).__name__ == "DaskDistributedBackend":
        backend = FailureReportingBackend(backend)
    return backend, n_jobs


def _iter_outcomes[T](
    tasks: Sequence[Callable[[], T]], n_jobs: int | None, failure_groups: Sequence[int]
) -> Generator[tuple[int, T | Failure]]:
    """Yield each task's index and outcome in order of completion."""
    if (worker_count := count_workers(n_jobs)) == 1 or not tasks:
        yield from enumerate(map(_run_without_progress, tasks))
        return
    backend, _ = joblib.parallel.get_active_backend()
    thread_count = max(1, n_threads() // min(worker_count, len(tasks)))
    # Worker processes start with their libraries limited. Threads share the caller's.
    limit_threads = (
        _build_thread_limiter(thread_count)
        if getattr(backend, "uses_threads", False)
        else nullcontext
    )
    is_loky = isinstance(backend, joblib.parallel.LokyBackend)
    worker_context = partial(_bind_to_parent, os.getpid()) if is_loky else limit_threads
    return_as = "generator_unordered" if backend.supports_return_generator else "list"

    failures: dict[int, _TaskFailure] = {}

    def run_batch(batch: list[int]) -> Iterator[tuple[int, T]]:
        calls = (
            joblib.delayed(
                partial(_run_in_worker, index, tasks[index], thread_count, worker_context)
            )()
            for index in takewhile(lambda _: not failures, batch)
        )
        batch_backend, configured_n_jobs = _get_backend()
        # With a larger batch_size, Ctrl-C or a crash would discard the finished tasks.
        parallel = joblib.Parallel(
            n_jobs or configured_n_jobs,
            batch_backend,
            return_as=return_as,
            batch_size=1,
            pre_dispatch=getattr(batch_backend, "pre_dispatch", "2 * n_jobs"),
        )
        for index, outcome in parallel(calls):
            if isinstance(outcome, _TaskFailure):
                failures[index] = outcome
            else:
                yield index, outcome
        for error in getattr(batch_backend, "errors", ()):
            raise error

    with limit_threads():
        yield from _retry_after_crash(run_batch, failure_groups, worker_count)
    if failures:
        failure = failures[min(failures)]
        if failure.error.__traceback__ is None:
            failure.error.__cause__ = WorkerError(f"\n{failure.traceback}")
        raise failure.error


def _retry_after_crash(
    run_batch: Callable[[list[int]], Any], failure_groups: Sequence[int], worker_count: int
) -> Iterator[tuple[int, Any]]:
    """Run the unfinished tasks again after a worker crashes, in successively smaller batches.

    A crash terminates the whole pool and does not identify the task that caused it. Only a task
    that crashes alone is known to be the cause. Tasks start in order, so the earliest unfinished
    ones are isolated first.
    """
    all_indices = list(range(len(failure_groups)))
    batches = [all_indices]
    while batches:
        batch = batches.pop()
        finished = set()
        try:
            for index, outcome in run_batch(batch):
                finished.add(index)
                yield index, outcome
        except Exception as error:
            if type(error).__name__ not in _CRASH_ERROR_NAMES:
                raise
            unfinished = [index for index in batch if index not in finished]
            if len(batch) == 1 and batch is not all_indices:
                failed_labels = {failure_groups[index] for index in unfinished}
                unfinished += [
                    index
                    for pending in batches
                    for index in pending
                    if failure_groups[index] in failed_labels
                ]
                yield from (
                    (index, Failure(Status.FAILED, _CRASH_REASON, error)) for index in unfinished
                )
                remaining = (
                    [index for index in pending if failure_groups[index] not in failed_labels]
                    for pending in batches
                )
                batches = list(filter(None, remaining))
            else:
                isolated_count = max(1, min(worker_count, len(unfinished)) // 2)
                batches += filter(None, [unfinished[isolated_count:], unfinished[:isolated_count]])


def _run_without_progress[T](task: Callable[[], T]) -> T:
    with settings(progress=False):
        return task()


def _run_in_worker[T](
    index: int, task: Callable[[], T], thread_count: int, worker_context: ContextFactory
) -> tuple[int, T | _TaskFailure]:
    with (
        settings(n_threads=min(thread_count, n_threads())),
        joblib.parallel_config("sequential"),
        worker_context(),
    ):
        try:
            return index, _run_without_progress(task)
        except Exception as error:  # joblib would discard the results that it has not yet yielded
            return index, _TaskFailure(error, traceback.format_exc())


@functools.cache
def _bind_to_parent(parent_pid: int) -> AbstractContextManager[None]:
    """Ignore SIGINT, on which the parent terminates the workers, and exit if the parent dies."""

    def wait_for_parent_exit() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.5)
        os._exit(1)

    if os.getppid() == parent_pid:
        signal.signal(signal.SIGINT, lambda *_: None)
        threading.Thread(target=wait_for_parent_exit, daemon=True).start()
    return nullcontext()


def _build_thread_limiter(thread_count: int) -> ContextFactory:
    """Limit the threads of BLAS, a process-wide setting, and of OpenMP, a per-thread one."""
    pools = ThreadpoolController().select(user_api="openmp")
    limits = {
        pool["prefix"]: min(thread_count, pool["num_threads"] or thread_count)
        for pool in pools.info()
    }

    @contextmanager
    def limit_threads() -> Iterator[None]:
        with BlasLimit(thread_count), pools.limit(limits=limits):
            yield

    return limit_threads
