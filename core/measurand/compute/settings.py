"""The context-local settings: the thread limit, and whether progress bars are shown."""

import functools
import numbers
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar

lazy import joblib

from measurand.errors import InputError

_THREAD_COUNT: ContextVar[int | None] = ContextVar("n_threads", default=None)
_PROGRESS: ContextVar[bool | None] = ContextVar("progress", default=None)
# joblib and Dask set these in their workers.
_THREAD_LIMIT_VARIABLES = ("OMP_NUM_THREADS", "NUMBA_NUM_THREADS")


@contextmanager
def settings(*, n_threads: int | None = None, progress: bool | None = None) -> Iterator[None]:
    """Within the block, limit the threads or force progress bars on or off.

    Neither setting changes a result.

    Parameters
    ----------
    n_threads : int, optional
        By default all cores are used, up to ``OMP_NUM_THREADS``.
    progress : bool, optional
        By default a long run shows a bar when stderr is a terminal or a notebook.

    Examples
    --------
    >>> import measurand as ms
    >>> with ms.settings(n_threads=1, progress=False):
    ...     ms.evaluate("jaccard", ms.Selections([[0, 1, 2], [1, 2, 3]])).value
    0.5
    """
    with ExitStack() as stack:
        if n_threads is not None:
            is_integer = isinstance(n_threads, numbers.Integral) and not isinstance(n_threads, bool)
            if not is_integer or n_threads < 1:
                raise InputError(f"{n_threads=} is not allowed: give int, at least 1.")
            stack.enter_context(_THREAD_COUNT.set(n_threads))
        if progress is not None:
            stack.enter_context(_PROGRESS.set(progress))
        yield


def n_threads() -> int:
    """Return the number of threads that the caller allows.

    Examples
    --------
    >>> import measurand as ms
    >>> from measurand.compute import n_threads
    >>> with ms.settings(n_threads=3):
    ...     n_threads()
    3
    """
    values = [os.environ.get(name, "") for name in _THREAD_LIMIT_VARIABLES]
    limits = [int(value) for value in values if value.isdecimal() and int(value)]
    return _THREAD_COUNT.get() or min([_count_cores(), *limits])


@functools.cache
def _count_cores() -> int:
    return int(joblib.cpu_count())


def get_progress_setting() -> bool | None:
    """Return the ``progress`` of the enclosing `settings` block, or None if it is not set."""
    return _PROGRESS.get()
