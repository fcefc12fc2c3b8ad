"""Seed the process-wide generators of ``np.random`` and ``random`` for one fit."""

import random
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from typing import Any, cast

import numpy as np
lazy import joblib


def call_with_global_seed[T](function: Callable[[], T], seed: int) -> T:
    """Call ``function`` as if the global generators had this seed, and restore their state.

    Threads share those generators. There the call first runs unseeded, concurrently with others.
    If a generator advanced meanwhile, the call is repeated with the seed and no other running.
    """
    is_locked = getattr(_THREAD, "is_locked", False)
    if is_locked and not _THREAD.is_exclusive:
        return function()  # the enclosing call detects any use of the generators
    if is_locked or threading.current_thread() is threading.main_thread():
        with _seed_generators(seed):
            return function()
    with _LOCK.acquire(is_exclusive=False):
        try:
            result = function()
        except Exception:
            if not _LOCK.has_state_changed():
                raise
        else:
            if not _LOCK.has_state_changed():
                return result
    with _LOCK.acquire(is_exclusive=True), _seed_generators(seed):
        return function()


def _get_state() -> tuple[Any, Any]:
    return np.random.get_state(legacy=False), random.getstate()  # noqa: NPY002


def _set_state(state: tuple[Any, Any]) -> None:
    np.random.set_state(state[0])  # noqa: NPY002
    random.setstate(state[1])


def _are_equal(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return all(_are_equal(value, second.get(key)) for key, value in first.items())
    return bool(np.all(first == second))


@contextmanager
def _seed_generators(seed: int) -> Iterator[None]:
    state = _get_state()
    np.random.seed(seed)  # noqa: NPY002
    random.seed(int(seed))
    try:
        yield
    finally:
        _set_state(state)


@contextmanager
def _isolate_other_threads() -> Iterator[None]:
    """Serve ``random.choice`` and the like from a separate generator in threads that run no fit.

    Dask's event loop calls them, which would advance the seeded generator.
    """
    shared = cast(Any, random.random).__self__
    separate = random.Random()
    names = "random", "getrandbits"

    def draw_from_generator(name: str, *args: int) -> Any:
        is_fitting = getattr(_THREAD, "is_locked", False)
        return getattr(random.Random, name)(shared if is_fitting else separate, *args)

    vars(shared).update({name: partial(draw_from_generator, name) for name in names})
    try:
        yield
    finally:
        for name in names:
            delattr(shared, name)


class _GeneratorLock:
    """A readers-writer lock that prefers writers. Its last holder restores the generators."""

    def __init__(self) -> None:
        self.condition = threading.Condition()
        self.holder_count = 0
        #: Threads that hold the lock exclusively or wait to do so.
        self.writer_count = 0
        self.initial_state: tuple[Any, Any] = (None, None)
        self.isolation = ExitStack()

    def has_state_changed(self) -> bool:
        return not all(map(_are_equal, self.initial_state, _get_state(), strict=True))

    @contextmanager
    def acquire(self, *, is_exclusive: bool) -> Iterator[None]:
        # Threads that a holder starts would wait for the lock while the holder waits for them.
        backend_name = type(joblib.parallel.get_active_backend()[0]).__name__
        may_use_threads = backend_name not in ("LokyBackend", "SequentialBackend")
        with self.condition:
            self.writer_count += is_exclusive
            self.condition.wait_for(
                lambda: not (self.holder_count if is_exclusive else self.writer_count)
            )
            if not self.holder_count:
                self.isolation.enter_context(_isolate_other_threads())
                self.initial_state = _get_state()
            self.holder_count += 1
        _THREAD.is_locked = True
        _THREAD.is_exclusive = is_exclusive
        try:
            with joblib.parallel_config("sequential") if may_use_threads else nullcontext():
                yield
        finally:
            _THREAD.is_locked = False
            with self.condition:
                self.holder_count -= 1
                self.writer_count -= is_exclusive
                if not self.holder_count:
                    _set_state(self.initial_state)
                    self.isolation.close()
                self.condition.notify_all()


_LOCK = _GeneratorLock()
_THREAD = threading.local()
