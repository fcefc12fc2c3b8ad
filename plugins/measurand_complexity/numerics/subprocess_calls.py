"""Factorise large matrices with a progress display and support for Ctrl-C.

LAPACK cannot be interrupted, so a long call runs in a subprocess, which can be killed.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from typing import Any
lazy from concurrent.futures import ThreadPoolExecutor, wait

from measurand.compute import n_threads, with_progress

#: About 0.5 s of work. Shorter calls run in the calling process.
MIN_SUBPROCESS_OPERATIONS = 3e10
_OPERATIONS_PER_SECOND = 6e10
_POLL_SECONDS = 0.1
_CHILD_SCRIPT = """
import pickle, sys
sys.path[:] = pickle.load(sys.stdin.buffer)
function, arguments = pickle.load(sys.stdin.buffer)
try:
    result = function(*arguments)
except Exception as error:
    result = error
pickle.dump(result, sys.stdout.buffer, protocol=5)
"""


def run_interruptibly[T](function: Callable[..., T], *arguments: Any, operations: float) -> T:
    """Call a NumPy ``function``, in a subprocess if it needs many ``operations`` (multiplies)."""
    if operations < MIN_SUBPROCESS_OPERATIONS:
        return function(*arguments)
    command = [sys.executable, "-P", "-c", _CHILD_SCRIPT]
    pipe = subprocess.PIPE
    environment = os.environ | {"OMP_NUM_THREADS": str(n_threads())}
    child = subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment
    )
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(_send_call, child, (function, arguments))
            n_polls = int(operations / _OPERATIONS_PER_SECOND / _POLL_SECONDS) + 1
            for poll in with_progress(range(n_polls), n_polls, "Factorising"):
                wait([future], _POLL_SECONDS if poll < n_polls - 1 else None)
            result: T = future.result()
        finally:
            child.kill()
    if isinstance(result, Exception):
        raise result
    return result


def _send_call(child: Any, call: object) -> Any:
    try:
        with child:
            for message in sys.path, call:
                pickle.dump(message, child.stdin, protocol=5)
            child.stdin.flush()
            return pickle.load(child.stdout)
    except EOFError, OSError, pickle.UnpicklingError:
        return MemoryError("The factorisation subprocess was killed, possibly for lack of memory.")
