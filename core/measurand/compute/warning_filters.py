"""Ignore or record warnings in one thread, and restore the filters that all threads share.

`warnings.catch_warnings` is not thread-safe: blocks that end out of order leave each other's
filters behind. scikit-learn and matplotlib use it internally, so calls to them need this too.
"""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import takewhile
from typing import Any, Literal

#: The warning, file name and line number.
type RecordedWarning = tuple[Warning, str, int]

_IGNORED_CATEGORIES: ContextVar[tuple[type[Warning], ...]] = ContextVar("ignored", default=())
_RECORDED: ContextVar[list[RecordedWarning] | None] = ContextVar("recorded", default=None)


class _ContextLocalCategory(type):
    def __subclasscheck__(cls, category: type) -> bool:
        is_ignored = issubclass(category, _IGNORED_CATEGORIES.get())
        return (
            is_ignored if cls is _IgnoredWarning else not is_ignored and _RECORDED.get() is not None
        )


class _IgnoredWarning(Warning, metaclass=_ContextLocalCategory):
    """In a filter, it matches the categories that the current thread ignores."""


class _AnyRecordedWarning(Warning, metaclass=_ContextLocalCategory):
    """In a filter, it matches all other warnings of a thread that is recording."""


def _record_or_show(show: Callable[..., None], message: Any, *details: Any) -> None:
    if (recorded := _RECORDED.get()) is None:
        show(message, *details)
    else:
        recorded.append((message, details[1], details[2]))


class _SharedFilterScope:
    """One `warnings.catch_warnings` block, from the first entry of any thread to the last exit."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entry_count = 0
        self._stack = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._entry_count:
                self._stack.enter_context(warnings.catch_warnings())
                warnings.showwarning = partial(_record_or_show, warnings.showwarning)
            self._entry_count += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._entry_count -= 1
            if not self._entry_count:
                self._stack.close()


_SHARED_SCOPE = _SharedFilterScope()


@contextmanager
def isolate_warnings(*ignored: type[Warning]) -> Iterator[None]:
    """Within the block, ignore the categories ``ignored`` in the calling thread only.

    Blocks may overlap in several threads. The last one to end restores `warnings.filters`.

    Examples
    --------
    >>> import warnings
    >>> from measurand.compute import isolate_warnings
    >>> with isolate_warnings(UserWarning):
    ...     warnings.warn("not shown")
    """
    ignored += _IGNORED_CATEGORIES.get()
    with _add_filter("ignore", _IgnoredWarning), _IGNORED_CATEGORIES.set(ignored):
        yield


@contextmanager
def record_warnings() -> Iterator[list[RecordedWarning]]:
    """Collect the calling thread's warnings. If the block raises, they are emitted after all."""
    recorded: list[RecordedWarning] = []
    try:
        with _add_filter("always", _AnyRecordedWarning), _RECORDED.set(recorded):
            yield recorded
    except BaseException:
        replay_warnings(recorded)
        raise


def replay_warnings(recorded: list[RecordedWarning]) -> None:
    """Emit recorded warnings under the current filters, as from their original modules."""
    if not recorded:
        return
    namespaces = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
    namespace_by_file = {namespace.get("__file__"): namespace for namespace in namespaces}
    for message, filename, line_number in recorded:
        namespace = namespace_by_file.get(filename, {})
        registry = namespace.setdefault("__warningregistry__", {})
        module_name = namespace.get("__name__", filename)
        warnings.warn_explicit(message, type(message), filename, line_number, module_name, registry)


@contextmanager
def _add_filter(action: Literal["always", "ignore"], category: type[Warning]) -> Iterator[None]:
    with _SHARED_SCOPE:
        if sys.flags.context_aware_warnings:
            with warnings.catch_warnings(action=action, category=category):
                yield
            return
        # simplefilter() would remove the filter for a moment, while other threads depend on it.
        if (entry := (action, None, category, None, 0)) not in takewhile(
            _is_own_filter, warnings.filters
        ):
            warnings.filters.insert(0, entry)  # type: ignore[attr-defined]
        yield


def _is_own_filter(entry: tuple[Any, ...]) -> bool:
    return isinstance(entry[2], _ContextLocalCategory)
