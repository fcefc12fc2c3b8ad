"""Compute the norms of rows, and detect rows that are already L2-normalized."""

from typing import Any

import numpy as np

from measurand.arrays import Bools, Floats
from measurand.inputs.datasets.storage import is_sparse, replace_entries, take_rows

# Squares underflow or overflow for norms outside these limits.
_MIN_SAFE_NORM, _MAX_SAFE_NORM = 1e-140, 1e140
# The tolerance of a unit norm: after rounding to four decimals, and in float16 or bfloat16.
_DECIMAL_TOLERANCE = 5e-4
_FLOAT16_TOLERANCE = 8e-3
_MIN_NORMAL_FLOAT16 = float(np.finfo(np.half).smallest_normal)
_PROBE_ROW_COUNT = 8
_MIN_NONTRIVIAL_ROWS = 3


def compute_row_norms(columns: Any, constant_length: float) -> Floats:
    """Return each row's Euclidean norm, including the constant columns that were removed."""
    with np.errstate(over="ignore", under="ignore"):
        if is_sparse(columns):
            norms = np.sqrt(replace_entries(columns, columns.data**2).sum(axis=0))
        else:
            norms = np.sqrt(np.einsum("ji,ji->i", columns, columns))
    if len(extreme_rows := np.flatnonzero((norms < _MIN_SAFE_NORM) | (norms > _MAX_SAFE_NORM))):
        subset = take_rows(columns, extreme_rows)
        if is_sparse(subset):
            has_entries = np.diff(subset.indptr) > 0
            norms[extreme_rows[has_entries]] = np.hypot.reduceat(
                abs(subset.data), subset.indptr[:-1][has_entries]
            )
        else:
            norms[extreme_rows] = np.hypot.reduce(abs(subset), axis=0)
    return np.asarray(np.hypot(norms, constant_length) if constant_length else norms)


def are_unit_rows(columns: Any, constant_length: float, is_imputed: Bools | None) -> bool:
    """Return whether every nonzero row was normalized to unit length.

    One-hot rows have unit norm too, as does an intercept with tiny features. So a few rows must be
    nontrivial: with only their largest non-constant entry, their norm would be clearly below 1.
    """
    if is_imputed is not None and not is_imputed.all():
        columns = take_rows(columns, np.flatnonzero(~is_imputed))
    # Most tables already fail on their first rows.
    for subset in (columns[:, :_PROBE_ROW_COUNT], columns):
        norms = compute_row_norms(subset, constant_length)
        if (deviation := abs(norms - 1).max(where=norms > 0, initial=0.0)) > _FLOAT16_TOLERANCE:
            return False
    tolerance = _DECIMAL_TOLERANCE if deviation <= _DECIMAL_TOLERANCE else _FLOAT16_TOLERANCE
    if deviation > _DECIMAL_TOLERANCE and not _are_float16_values(columns):
        return False
    for n_rows in (_PROBE_ROW_COUNT, len(norms)):
        subset = columns[:, :n_rows]
        largest = np.maximum(
            *(abs(_flatten_to_dense(reduce(axis=0))) for reduce in (subset.min, subset.max))
        )
        residual = norms[:n_rows] ** 2 - constant_length**2 - largest**2
        if np.count_nonzero(residual > 10 * tolerance) >= _MIN_NONTRIVIAL_ROWS:
            return True
    return False


def _flatten_to_dense(values: Any) -> Floats:
    return np.ravel(values.toarray() if is_sparse(values) else values)


def _are_float16_values(columns: Any) -> bool:
    values = columns.data if is_sparse(columns) else columns
    with np.errstate(under="ignore"):
        return bool(
            ((values == values.astype(np.half)) | (abs(values) < _MIN_NORMAL_FLOAT16)).all()
        )
