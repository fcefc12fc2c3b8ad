"""Store the result of each task on disk, under a key that covers all that determines it."""

import os
import pickle
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import attrs
lazy import cloudpickle
lazy import joblib

from measurand.compute.warning_filters import record_warnings, replay_warnings
from measurand.engine.cache_keys import ContentHasher
from measurand.engine.library_versions import describe_environment
from measurand.errors import InputError, WayOut, format_cause

CacheDirectory = str | os.PathLike[str] | None


@attrs.frozen
class Cache:
    """A directory and a key. Without a directory, nothing is hashed or stored."""

    #: The store of a ``joblib.Memory``. Its decorator would print on a corrupt entry, store failed
    #: results, and clear all entries after an upgrade.
    store: Any = None
    key: str = ""

    @classmethod
    def from_directory(cls, directory: CacheDirectory) -> Self:
        if directory is None:
            return cls()
        try:
            location = Path(directory).expanduser().absolute() / "measurand"
            store = joblib.Memory(location, verbose=0).store_backend
            if not os.access(location, os.W_OK):
                raise PermissionError(f"{location} is read-only.")
        except (OSError, TypeError) as error:
            option = WayOut("cache_directory", str(directory), verb="")
            raise InputError(
                option, " must be a writable directory. ", format_cause(error)
            ) from None
        return cls(store).extend_key(versions=describe_environment())

    def extend_key(self, **values: object) -> Self:
        """Return a cache whose key also covers these values. Errors cite their keyword names."""
        if self.store is None:
            return self
        hasher = ContentHasher()
        hasher.update(self.key)
        for name, value in values.items():
            try:
                hasher.update((name, value))
            except Exception as error:
                path = " -> ".join([name, *hasher.path])
                raise InputError(
                    f"Cannot compute a reliable cache key for the {path}: {error}. Remove that "
                    "dependency, or ",
                    WayOut("cache_directory", None),
                    ".",
                ) from error
        return attrs.evolve(self, key=hasher.hexdigest())

    def get_or_compute[T](
        self, compute: Callable[[], T], is_success: Callable[[T], bool] = lambda _: True
    ) -> T:
        """Return the stored result, or compute and store it. Either way, emit its warnings."""
        if self.store is None:
            return compute()
        entry = ["results", self.key]
        result = recorded = None
        with suppress(Exception):  # the entry is missing or corrupt
            result, recorded = pickle.loads(self.store.load_item(entry, verbose=0))
        if recorded is None:
            with record_warnings() as recorded:
                result = compute()
            if is_success(result):
                try:
                    content = cloudpickle.dumps((result, recorded))
                except Exception as error:
                    warnings.warn(f"A result cannot be cached. {format_cause(error)}", stacklevel=2)
                else:
                    self.store.dump_item(entry, content, verbose=0)
        try:
            replay_warnings(recorded)
        except Warning:  # a filter makes it an error, which must be raised where it occurs
            return compute()
        return result  # type: ignore[return-value]
