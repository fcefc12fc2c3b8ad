"""Determine the source columns of a fitted third-party transformer by probing it."""

from contextlib import suppress
from typing import Any

import numpy as np
lazy import narwhals as nw
lazy import pandas as pd

from measurand.arrays import Bools, Ints
from measurand.inputs.tables import to_narwhals_frame
from measurand.selection.training_data import get_label_indices, select_indices, to_dense

_MAX_PROBE_COUNT = 2_000


def find_copied_columns(step: Any, X: Any, output: Any) -> Ints | None:
    """Return the column of ``X`` that each column of ``output`` is a copy of, if they all are.

    Values alone cannot distinguish equal columns. So the sources are inferred from marker values or
    labels, and accepted only if they reproduce the output for the real rows.
    """
    for infer_sources in _infer_sources_by_markers, _infer_sources_by_labels:
        with suppress(Exception):  # a step may raise any exception on synthetic data
            sources = infer_sources(step, X, output) if output.shape[1] else np.empty(0, np.int64)
            if not len(sources) or _are_equal(select_indices(X, sources, axis=1), output):
                return sources
    return None


def probe_used_columns(step: Any, X: Any) -> Ints | None:
    """Return the columns on which a step's output depends, or None above the probe limit.

    A column is probed by shifting its values by one row. A constant column counts as used.
    """
    column_count = X.shape[1]
    columns = np.arange(column_count)
    shifted = select_indices(X, np.roll(np.arange(X.shape[0]), 1))
    baseline_output = step.transform(_replace_columns(X, shifted, columns < 0))

    def find_changed_outputs(is_shifted: Bools) -> Bools:
        try:
            return _find_differing_columns(
                baseline_output, step.transform(_replace_columns(X, shifted, is_shifted))
            )
        except Exception:  # so the step depends on these columns
            return np.ones(1, bool)

    is_used = ~_find_differing_columns(X, shifted)
    # Binary search by bit: an output depends only on column j if, for each bit of the index, it
    # changes only when the half that contains j is shifted.
    source = np.zeros(1, np.int64)
    has_single_source = np.ones(1, bool)
    for bit in 1 << np.arange((column_count - 1).bit_length() or 1):
        with_bit = find_changed_outputs(columns & bit > 0)
        without_bit = find_changed_outputs(columns & bit == 0)
        source = source + bit * with_bit
        has_single_source = has_single_source & (with_bit != without_bit)
    is_used |= np.isin(columns, np.where(has_single_source, source, -1))
    if len(undecided := np.flatnonzero(~is_used)) > _MAX_PROBE_COUNT:
        return None
    is_used[undecided] = [find_changed_outputs(columns == column).any() for column in undecided]
    return np.flatnonzero(is_used)


def _replace_columns(X: Any, other: Any, is_replaced: Bools) -> Any:
    """Return a copy of ``X`` whose columns in ``is_replaced`` come from ``other``."""
    if hasattr(X, "toarray"):
        return type(X)(X.multiply(~is_replaced) + other.multiply(is_replaced))
    if hasattr(X, "iloc"):
        return X.mask(np.broadcast_to(is_replaced, X.shape), other.set_axis(X.index))
    if (frame := to_narwhals_frame(X)) is None:
        return np.where(is_replaced, other, X)
    other_frame = to_narwhals_frame(other)
    return frame.with_columns(
        other_frame[:, int(j)] for j in np.flatnonzero(is_replaced)
    ).to_native()


def _find_differing_columns(first: Any, second: Any) -> Bools:
    if hasattr(first, "toarray"):
        return np.ravel((first != second).sum(axis=0)) > 0
    first, second = (pd.DataFrame(to_dense(table)) for table in (first, second))
    is_same = (first == second) | (first.isna() & second.isna())
    return np.asarray(~is_same.all())


def _infer_sources_by_markers(step: Any, X: Any, output: Any) -> Ints:
    """Transform a table in which column j holds the marker value j + 1."""
    markers = np.tile(np.arange(1.0, X.shape[1] + 1), (2, 1))
    if (frame := to_narwhals_frame(X)) is None:
        marker_table = type(X)(markers) if hasattr(X, "toarray") else markers
    elif hasattr(X, "iloc"):
        marker_table = type(X)(markers, columns=X.columns)
    else:
        marker_table = nw.from_numpy(
            markers, frame.columns, backend=frame.implementation
        ).to_native()
    return np.asarray(to_dense(step.transform(marker_table))[0].astype(np.int64) - 1)


def _infer_sources_by_labels(step: Any, X: Any, output: Any) -> Ints:
    return get_label_indices(to_narwhals_frame(output).columns, to_narwhals_frame(X).columns)


def _are_equal(expected: Any, actual: Any) -> bool:
    if expected.shape != actual.shape:
        return False
    if hasattr(expected, "toarray") and hasattr(actual, "toarray"):
        return not (expected.astype(actual.dtype) != actual).nnz
    expected = to_dense(expected)
    actual = to_dense(actual)
    if actual.dtype.kind == "f":  # a step may convert to single precision
        return np.array_equal(expected.astype(actual.dtype), actual, equal_nan=True)
    is_present = ~pd.isna(expected)
    return np.array_equal(is_present, ~pd.isna(actual)) and all(
        expected[is_present] == actual[is_present]
    )
