"""Parse a function's return value as a selection."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any

import numpy as np

from measurand.arrays import Ints
from measurand.errors import InputError, format_items
from measurand.selection.returned_values import (
    convert_to_array,
    find_columns_by_name,
    reject_integer_labels,
)
from measurand.selection.training_data import TrainingData

_MULTIPLE_VALUES_MESSAGE = (
    "The selector returned several values for each feature, such as names with scores. Return "
    "only the indices or names of those selected, or a mask. For the stability of the scores, use "
    "ms.resample_rankings."
)


def parse_selection(return_value: Any, data: TrainingData) -> Ints:
    """Convert returned indices, names or a support mask to indices, preserving their order."""
    column_count = data.X.shape[1]
    labels = data.labels or []
    if not isinstance(return_value, Iterable) or isinstance(return_value, str):
        raise InputError(
            f"The selector returned {return_value!r}. Return indices, names or a mask."
        )
    values = convert_to_array(return_value, _MULTIPLE_VALUES_MESSAGE)
    if values.squeeze().ndim > 1 and values.size:
        raise InputError(_MULTIPLE_VALUES_MESSAGE)
    values = values.ravel()
    if not len(values):
        return np.empty(0, np.int64)
    if values.dtype.kind in "UT":
        indices = find_columns_by_name(values.tolist(), labels)
        return np.sort(indices) if isinstance(return_value, Set) else indices
    is_mask = values.dtype == bool or (len(values) > 2 and ((values == 0) | (values == 1)).all())
    keys = list(return_value.keys()) if hasattr(return_value, "keys") else []
    if is_mask:
        if len(values) != column_count:
            raise InputError(
                f"The selector's mask has {len(values)} entries for {column_count} columns."
            )
        # The index of a pandas mask identifies the column of each entry.
        if keys and set(keys) == set(labels or range(column_count)):
            selected_keys = [keys[j] for j in np.flatnonzero(values)]
            return np.sort(find_columns_by_name(selected_keys, labels or range(column_count)))
        return np.flatnonzero(values)
    if isinstance(return_value, Mapping) or (keys and set(keys) <= set(labels)):
        raise InputError(_MULTIPLE_VALUES_MESSAGE)
    reject_integer_labels(labels, "a mask")
    is_in_range = values.dtype.kind in "iu" and 0 <= values.min() <= values.max() < column_count
    if not is_in_range or len(np.unique(values)) < len(values):
        raise InputError(
            f"The selector returned {format_items(values.tolist())}. Return distinct integers "
            f"from 0 to {column_count - 1}, column names, or a mask."
        )
    return np.asarray(np.sort(values) if isinstance(return_value, Set) else values, np.int64)


def reject_full_rankings(selections: Sequence[Ints], column_count: int) -> None:
    """Reject selections that always contain every column, and so differ at most in order."""
    has_all_columns = all(len(columns) == column_count for columns in selections)
    if has_all_columns and any((np.diff(columns) < 0).any() for columns in selections):
        raise InputError(
            f"The selector returned all {column_count} columns in unsorted order. That is a "
            "ranking, and as sets all rankings are equal. Use ms.resample_rankings, or return "
            "only the top columns, such as ranking[:10]. To select all columns, sort them."
        )
