"""Rewrite the output files as results arrive, so that a killed command leaves them on disk."""

import threading
import time
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from measurand.cli.console import describe_error, get_partial_path, has_content, write_atomically

#: Checkpoints may take this many seconds in total, plus this fraction of the elapsed time.
_BASE_BUDGET_SECONDS = 1.0
_BUDGET_FRACTION = 0.1


def choose_checkpoint_path(output: Path | None) -> Path | None:
    """Return the path for partial results: never a pipe, a device or a file of earlier results."""
    if output is None or (output.exists() and not output.is_file()):
        return None
    return get_partial_path(output) if has_content(output) else output


class CheckpointWriter:
    """Write immediately while within the time budget, and otherwise on a timer.

    Each checkpoint holds all results so far, so one for each input would take quadratic time.
    """

    def __init__(self, renderers: Mapping[Path, Callable[[], str]]) -> None:
        self._renderers = renderers
        self._start_time = time.monotonic()
        self._write_seconds = 0.0
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def schedule_write(self) -> None:
        with self._lock:
            if self._timer:
                return
            required_seconds = (self._write_seconds - _BASE_BUDGET_SECONDS) / _BUDGET_FRACTION
            delay = self._start_time + required_seconds - time.monotonic()
            if delay <= 0:
                self._write_files()
            else:
                self._timer = threading.Timer(delay, self.flush)
                self._timer.daemon = True
                self._timer.start()

    def flush(self) -> None:
        """Perform the scheduled write now, if there is one."""
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._timer = None
                self._write_files()

    def _write_files(self) -> None:
        start_time = time.monotonic()
        for path, render in self._renderers.items():
            try:
                if text := render():
                    write_atomically(path, text)
            except (
                Exception
            ) as error:  # the run continues, and the final write falls back to stdout
                warnings.warn(
                    f"Cannot write partial results to {path}: {describe_error(error)}", stacklevel=1
                )
        self._write_seconds += time.monotonic() - start_time
