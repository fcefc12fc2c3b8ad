"""Limit the threads of BLAS, a setting that all the threads of a process share."""

import functools
import sys
import threading
from typing import Any, ClassVar

lazy from threadpoolctl import ThreadpoolController


class BlasLimit:
    """Within the block, BLAS uses at most ``n_threads`` threads.

    Blocks may overlap in several threads and end in any order. The lowest limit applies, and
    the last block to end restores the original thread counts.
    """

    _lock: ClassVar = threading.Lock()
    _active_limits: ClassVar[list[int]] = []
    _original_counts: ClassVar[dict[Any, int]] = {}
    _pools: ClassVar[Any] = None

    def __init__(self, n_threads: int) -> None:
        self._n_threads = n_threads

    def __enter__(self) -> None:
        with self._lock:
            if not self._active_limits:
                pools = BlasLimit._pools = _find_blas_pools(len(sys.modules))
                BlasLimit._original_counts = {
                    pool: pool.num_threads or 1 for pool in pools.lib_controllers
                }
            self._active_limits.append(self._n_threads)
            self._apply_limits()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._active_limits.remove(self._n_threads)
            self._apply_limits()

    def _apply_limits(self) -> None:
        for pool, original_count in self._original_counts.items():
            pool.set_num_threads(min([original_count, *self._active_limits]))
        # From 3.8, threadpoolctl obeys only the thread that last set OpenBLAS, until that thread
        # exits a block of limits. This empty block lets another thread make the next change.
        with self._pools.limit():
            pass


@functools.lru_cache(maxsize=1)
def _find_blas_pools(module_count: int) -> Any:
    """Search for BLAS libraries, which is slow, only after an import could have loaded one."""
    return ThreadpoolController().select(user_api="blas")


#: ``with serial_blas:`` is for many small matrix products. BLAS's threads slow those down, tenfold
#: or more on a busy machine, and make their rounding depend on the number of threads.
serial_blas = BlasLimit(1)
