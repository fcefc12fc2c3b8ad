"""Prepare arrays for the kernels."""

from typing import Any

import numpy as np

_CACHE_CELL_COUNT = 2**16


def split_for_cache(start: int, stop: int, cells_per_item: int) -> list[slice]:
    """Split a range into slices whose cells fit in the CPU cache."""
    step = max(1, _CACHE_CELL_COUNT // cells_per_item)
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]


def to_readonly(array: Any) -> Any:
    """Return a contiguous, read-only view. Any other array type would make numba recompile."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
