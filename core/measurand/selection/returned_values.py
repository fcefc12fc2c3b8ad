"""Conversions shared by the parsers of the selections and importances that functions return."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from measurand.arrays import Ints
from measurand.errors import InputError, format_suggestion


def convert_to_array(return_value: Any, ragged_message: str) -> np.ndarray:
    """Return the items of an iterable, or the values of a mapping, as an array."""
    items = return_value.values() if isinstance(return_value, Mapping) else return_value
    try:
        values = np.asarray(items if hasattr(items, "shape") else list(items))
        return np.array(values.tolist()) if values.dtype == object else values
    except ValueError:  # the items differ in length
        raise InputError(ragged_message) from None


def find_columns_by_name(names: list[Any], labels: Iterable[Any]) -> Ints:
    """Return the index of each distinct name among ``labels``. Both are compared as strings."""
    index_by_name = {str(label): index for index, label in enumerate(labels)}
    for name in names:
        if str(name) not in index_by_name:
            hint = (
                format_suggestion(name, index_by_name)
                if index_by_name
                else "Pass X as a data frame."
            )
            raise InputError(f"The selector returned {name!r}, which is not a column of X. {hint}")
    return np.array(list(dict.fromkeys(index_by_name[str(name)] for name in names)), np.int64)


def reject_integer_labels(labels: Iterable[Any], alternative: str) -> None:
    """Reject returned integers if they are ambiguous. ``alternative`` is what to return instead."""
    if any(isinstance(label, int) for label in labels):
        raise InputError(
            "The column labels of X are integers, so the returned numbers could be labels or "
            f"indices. Return {alternative}, or use strings as column labels."
        )
