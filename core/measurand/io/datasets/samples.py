"""Bring the contents of any format into one form: a table with a sample in each row."""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from measurand.errors import InputError, WayOut
from measurand.inputs.datasets.storage import NamedSparse, check_sparse_size
from measurand.io.datasets.layout import load_frame
from measurand.io.datasets.options import SampleOptions
from measurand.io.lookup import find_indices, list_unmatched
from measurand.io.numbers import NumberFormat
from measurand.io.readers import Contents
from measurand.io.table import to_grid


class Samples(NamedTuple):
    #: A frame or a `NamedSparse`.
    table: Any
    number_format: NumberFormat
    description: str

    @property
    def names(self) -> Sequence[Any]:
        return (
            self.table.names if isinstance(self.table, NamedSparse) else self.table.columns.tolist()
        )

    def get_column(self, index: int) -> pd.Series:
        if isinstance(self.table, NamedSparse):
            return pd.Series(
                self.table.matrix[:, [index]].toarray().ravel(), name=self.names[index]
            )
        return self.table.iloc[:, index]

    def drop_columns(self, indices: Collection[int]) -> Samples:
        if not indices:
            return self
        is_kept = np.ones(self.table.shape[1], bool)
        is_kept[list(indices)] = False
        kept = np.flatnonzero(is_kept)
        if not isinstance(self.table, NamedSparse):
            return self._replace(table=self.table.take(kept, axis=1))
        names = list(compress(self.names, is_kept.tolist()))
        return self._replace(table=NamedSparse(self.table.matrix[:, kept], names))


def load_samples[O: SampleOptions](
    contents: Contents,
    options: O,
    notes: list[str],
    text_names: Collection[str] = (),
    feature_names: Collection[str] = (),
) -> tuple[Samples, O]:
    """Return the samples, and the options with the layout filled in."""
    table = contents.table
    number_format = NumberFormat.from_options(options)
    if is_array(table):
        for option in (
            name for name in ("row_names", "footer", "subheader") if getattr(options, name)
        ):
            raise InputError(
                WayOut(option, verb=""), f" is for tables, not for {contents.format_name}."
            )
        table = _label_array(table, contents.column_names, bool(options.transpose))
    else:
        if isinstance(table, pd.DataFrame) and any(table.index.names):
            levels = find_indices(options.target, list(table.index.names))
            table = _copy_index_levels(table, options.list_metadata_columns(), levels)
            table = table.reset_index(levels) if levels else table
        grid = to_grid(table)
        table, number_format, options = load_frame(grid, options, notes, text_names, feature_names)
    parts = {
        contents.format_name: True,
        "a feature in each line": options.transpose,
        "no header": options.header is False and not options.transpose,
        "with row names": isinstance(table, pd.DataFrame) and table.index.name == "",
    }
    description = ", ".join(part for part, applies in parts.items() if applies)
    return Samples(table, number_format, description), options


def _copy_index_levels(frame: pd.DataFrame, names: list[str], excluded: list[int]) -> pd.DataFrame:
    """Insert as columns the index levels that ``names`` request, except the ``excluded`` ones."""
    unmatched = list_unmatched(names, frame.columns.tolist())
    levels = [i for i in find_indices(unmatched, list(frame.index.names)) if i not in excluded]
    return pd.concat([frame.index.to_frame().iloc[:, levels], frame], axis=1) if levels else frame


def is_array(table: Any) -> bool:
    return isinstance(table, np.ndarray) or hasattr(table, "tocsr")


def _label_array(array: Any, names: Sequence[Any] | None, transpose: bool) -> Any:
    if array.ndim > 2:
        raise InputError(f"The array has shape {array.shape}. Reshape it to rows x features.")
    if transpose:
        array, names = array.T, None
    if isinstance(array, np.ndarray):
        return pd.DataFrame(array, columns=names, copy=False)
    check_sparse_size(array)
    return NamedSparse(array.tocsr(), range(array.shape[1]) if names is None else names)
