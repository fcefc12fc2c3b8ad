"""A joblib backend for Dask that reports the tasks that fail in the scheduler."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any
from uuid import uuid4

from distributed import KilledWorker, get_client
from joblib._dask import DaskDistributedBackend

#: The shortest timeout in seconds for a cluster without workers. It allows for their restart.
_MIN_WORKER_TIMEOUT = 60


class WorkerDiedError(KilledWorker):
    """A task was started before, on a worker that died."""

    def __str__(self) -> str:
        return "A Dask worker died while it ran this task."


def _run_once(marker_key: list[str], task: Callable[[], Any]) -> Any:
    """Run a task, unless the scheduler's metadata shows that it was started before.

    By default, Dask lets one task kill four workers, and a cluster may not replace them all.
    """
    client: Any = get_client()
    if client.get_metadata(marker_key, default=False):
        return WorkerDiedError(marker_key[-1], None, 0)  # type: ignore[arg-type]
    client.set_metadata(marker_key, True)
    return task()


class FailureReportingBackend(DaskDistributedBackend):  # type: ignore[misc]
    """Complete a failed task with no result, and append its exception to ``errors``.

    joblib's backend never calls the callback of a future that fails with ``KilledWorker``, so
    ``Parallel`` waits forever. Tasks on the other workers are unaffected, and run to completion.
    """

    #: No task waits in a queue, from which it could kill a worker that has just restarted.
    pre_dispatch = "n_jobs"

    def __init__(self, configured: Any) -> None:
        timeout = configured.wait_for_workers_timeout
        super().__init__(
            client=configured.client,
            wait_for_workers_timeout=timeout and max(timeout, _MIN_WORKER_TIMEOUT),
            **configured.submit_kwargs,
        )
        self.errors: list[BaseException] = []
        self._metadata_key = f"measurand-{uuid4().hex}"

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        # With one worker, as during a restart, joblib would run the tasks in the calling process.
        return max(2, int(super().effective_n_jobs(n_jobs)))

    def submit(self, func: Any, callback: Callable[[list[Any]], None]) -> Future[Any]:
        def report_result(results: Any) -> None:
            if isinstance(results, list) and isinstance(results[0], WorkerDiedError):
                self.errors.append(results[0])
                results = []
            callback(results)

        def report_failure(future: Future[Any]) -> None:
            if error := future.exception():
                self.errors.append(error)
                callback([])

        if self.errors:  # the caller first isolates the cause, and then submits the rest again
            self.client.loop.add_callback(callback, [])
            return Future()
        [(task, _, _)] = func.items  # a batch of one task, which has no arguments
        func.items = [(partial(_run_once, [self._metadata_key, uuid4().hex], task), (), {})]
        future: Future[Any] = super().submit(func, report_result)
        future.add_done_callback(report_failure)
        return future

    def start_call(self) -> None:
        super().start_call()
        if self.wait_for_workers_timeout:
            self.client.loop.add_callback(self._watch_workers)

    def stop_call(self) -> None:
        super().stop_call()
        # Dask cannot delete metadata, but this frees the markers. It runs on the client's loop.
        clear_markers = partial(
            self.client.scheduler.set_metadata, keys=[self._metadata_key], value={}
        )
        self.client.loop.add_callback(clear_markers)

    async def _watch_workers(self) -> None:
        """Abort the call if all workers have died and none returns within the timeout."""
        timeout = self.wait_for_workers_timeout
        last_seen = time.monotonic()
        while self._continue:
            if await self.client.scheduler.ncores():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > timeout:
                message = (
                    f"The Dask cluster had no worker for wait_for_workers_timeout={timeout} s. If "
                    "workers are slow to restart, raise distributed.deploy.lost-worker-timeout."
                )
                for callback in list(self._callbacks.values()):
                    callback(TimeoutError(message))
            await asyncio.sleep(1)
