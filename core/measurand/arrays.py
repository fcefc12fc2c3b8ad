"""Type aliases for arrays, and functions to hash arrays and to work with integer codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

Floats = NDArray[np.float64]
#: Indices and counts, of any integer dtype.
Ints = NDArray[Any]
Bools = NDArray[np.bool_]

_MAX_SMALL_CODE = 4096


def scrambled(values: Ints) -> Ints:
    """Scramble unsigned 64-bit integers, by the output function of SplitMix64."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return np.asarray(values ^ (values >> 31))


def multipliers(count: int) -> Ints:
    """Return fixed pseudorandom odd integers, to hash a row by its dot product with them."""
    return scrambled(np.arange(count, dtype=np.uint64)) | 1


def build_index(labels: Any, **options: Any) -> pd.Index:
    """Return ``pandas.Index(labels, **options)``, also for names that are not valid UTF-8."""
    try:
        return pd.Index(labels, **options)
    except UnicodeEncodeError:  # Arrow strings cannot hold surrogates
        return pd.Index(labels, dtype=object, **options)


def find_unique(values: np.ndarray) -> tuple[np.ndarray, Ints, Ints]:
    """Like `numpy.unique` with inverse and counts, but use a counting sort for small integers."""
    codes = values.astype(np.intp, copy=False) if values.dtype.kind in "biu" else None
    # As unsigned integers, negative ones are too large.
    if codes is None or codes.view(np.uintp).max(initial=0) > max(len(codes), _MAX_SMALL_CODE):
        return np.unique(values, return_inverse=True, return_counts=True)
    counts = np.bincount(codes)
    [present] = counts.nonzero()
    indices = np.empty_like(counts)
    indices[present] = np.arange(len(present))
    return present.astype(values.dtype, copy=False), indices[codes], counts[present]


def number_by_first_row(codes: Ints) -> Ints:
    """Renumber the codes in order of first appearance."""
    _, first_rows, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.asarray(first_rows.argsort().argsort()[inverse])


def is_constant_within(values: np.ndarray, codes: Ints) -> bool:
    """Return whether all rows with the same code have the same value."""
    return bool((values == values[np.unique(codes, return_index=True)[1]][codes]).all())


def split_time(time: Ints, block_count: int) -> Ints:
    """Return each row's block among at most ``block_count`` of similar size. Ties share a block."""
    counts = np.bincount(time)
    midpoints = counts.cumsum() - counts / 2
    return np.asarray(np.unique(midpoints * block_count // len(time), return_inverse=True)[1][time])
