"""Read arrays, lists and data frames into one float64 block, with codes for categories."""

import math
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import narwhals as nw
lazy import pandas as pd

from measurand.arrays import Floats
from measurand.compute import in_threads
from measurand.errors import InputError, format_items, format_suggestion
from measurand.inputs.cells import build_container_error, read_cells

MAX_CELLS = 500_000_000
_BLOCK_CELLS = 2**15


class Table(NamedTuple):
    """Columns as the rows of a new array. Where a cell is missing, it is not finite."""

    columns: Floats
    names: Sequence[Any]
    row_names: Any
    #: The sorted levels of each categorical column, by index. The column holds level indices.
    levels: dict[int, list[Any]]
    #: The indices of the columns that the caller declared as categorical.
    declared: set[int]

    def describe_missing(self) -> str:
        """Describe the missing values of each column, or return "" where there are none."""
        if all(math.isfinite(reduce(initial=0)) for reduce in (self.columns.min, self.columns.max)):
            return ""
        counts = (~np.isfinite(self.columns)).sum(axis=1)
        descriptions = [
            f"column {self.names[j]!r} has {counts[j]}" for j in counts.nonzero()[0].tolist()
        ]
        return ", ".join(descriptions[:5]) + (
            f", and {len(descriptions) - 5} more" if descriptions[5:] else ""
        )

    def require_complete_numbers(self, operation: str) -> None:
        if self.levels:
            names = format_items(self.names[j] for j in self.levels)
            raise InputError(
                f"{operation} needs numbers. Drop or encode the text columns: {names}."
            )
        if description := self.describe_missing():
            raise InputError(
                f"{operation} cannot use missing or infinite values: {description}. "
                "Drop or impute them."
            )


def to_narwhals_frame(data: Any) -> Any:
    """Return a pandas, polars or Arrow table as a narwhals frame, and anything else as None."""
    if not hasattr(type(data), "columns"):
        return None
    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError(f"Columns must have different names. {error}") from None
    if frame is data and hasattr(data, "to_struct_array"):  # an Arrow record batch
        frame = nw.from_arrow(data, backend="pyarrow")
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return frame if isinstance(frame, nw.DataFrame) else None


def read_table(data: Any, argument: str = "X", categorical: Collection[Any] = ()) -> Table:
    """Read rows x columns. ``categorical`` names columns to encode without validation."""
    frame = to_narwhals_frame(data)
    if frame is None:
        array = _read_array(data, argument)
        names: Sequence[Any] = array.dtype.names or range(array.shape[1])
        n_rows, n_columns = len(array), len(names)
        row_names: Sequence[Any] = range(n_rows)
    else:
        n_rows, n_columns = frame.shape
        names = frame.columns
        index: Any = nw.maybe_get_index(frame)
        is_default = index is None or index.identical(pd.RangeIndex(n_rows))
        row_names = range(n_rows) if is_default else index
    if not n_rows or not n_columns:
        raise InputError(f"{argument} is empty: it has {n_rows} rows and {n_columns} columns.")
    check_cell_count(n_rows, n_columns, argument)
    declared = get_column_indices(categorical, names, "categorical")

    columns = np.empty((n_columns, n_rows))
    categorical_dtype_indices = set[int]()
    if frame is not None:
        unparsed_columns, categorical_dtype_indices = _copy_frame(frame, columns, declared)
    elif array.dtype.names:
        unparsed_columns = {j: _fill_masked(array[name]) for j, name in enumerate(names)}
    elif array.dtype.kind in "biuf":
        _copy_transposed(array, columns)
        unparsed_columns = {j: array[:, j] for j in declared}
    else:
        unparsed_columns = {j: array[:, j] for j in range(n_columns)}
    levels = {}
    for j, cells in sorted(unparsed_columns.items()):
        columns[j], column_levels = read_cells(
            cells, names[j], j in declared, j in categorical_dtype_indices
        )
        if column_levels is not None:
            levels[j] = column_levels
    return Table(columns, names, row_names, levels, declared)


def check_cell_count(n_rows: int, n_columns: int, argument: str) -> None:
    if n_rows * n_columns > MAX_CELLS:
        raise InputError(
            f"{argument} is {n_rows:,} x {n_columns:,}, or {n_rows * n_columns * 8e-9:,.1f} GB in "
            f"dense form; the limit is {MAX_CELLS:,} cells. Take fewer rows or columns."
        )


def to_array(data: Any) -> np.ndarray:
    """Like `numpy.asarray`, which would turn the numbers and NaN of a mixed list into text."""
    array = np.asarray(data)
    is_text = array.dtype.kind in "US" and not isinstance(data, np.ndarray)
    return np.asarray(data, object) if is_text else array


def convert_table(data: Any, argument: str) -> np.ndarray:
    """Convert to an array anything but a data frame, or raise an error that names its type."""
    name = type(data).__name__
    if all(hasattr(data, attribute) for attribute in ("X", "obs")):
        raise InputError(
            f"{argument} has the unsupported type {name}. Pass its matrix: data.to_df() for a data "
            "frame with the variable names, or data.X."
        )
    try:
        array = to_array(data)
        if array.ndim or isinstance(data, Mapping | np.ndarray):
            return array
    except TypeError, ValueError:
        if isinstance(data, list | tuple):
            raise InputError(f"The rows of {argument} differ in length.") from None
    raise InputError(
        f"{argument} has the unsupported type {name}. Convert it to rows x columns: an array, a "
        "sparse matrix or a data frame."
    )


def get_column_indices(requested: Any, names: Sequence[Any], argument: str) -> set[int]:
    """Return the indices of the ``requested`` columns. ``argument`` names the option in errors."""
    if isinstance(requested, str) or not isinstance(requested, Iterable):
        requested = [] if requested is None else [requested]
    requested = list(requested)
    index_by_name = {name: j for j, name in enumerate(names)} if requested else {}
    for name in requested:
        if isinstance(name, bool | np.bool_):
            raise InputError(f"{argument}= takes the names or positions of columns, not a mask.")
        if not isinstance(name, Hashable) or name not in index_by_name:
            hint = format_suggestion(name, map(str, names))
            raise InputError(f"{argument}= names {name!r}, which is not a column. {hint}")
    return {index_by_name[name] for name in requested}


def _fill_masked(data: Any) -> Any:
    if not isinstance(data, np.ma.MaskedArray):
        return data
    values = data.data if data.dtype.kind in "biufc" else data.data.astype(object)
    return np.where(np.ma.getmaskarray(data), np.nan, values)


def _read_array(data: Any, argument: str) -> np.ndarray:
    if hasattr(data, "toarray"):
        check_cell_count(data.shape[0], data.shape[-1], argument)
        data = data.toarray()
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        if nested := [name for name in data.dtype.names if data.dtype[name].kind == "V"]:
            raise build_container_error(nested[0])
        return data
    array = convert_table(_fill_masked(data), argument)
    if array.dtype.kind not in "biufOUST":
        raise InputError(f"{argument} holds {array.dtype} values. Convert them to real numbers.")
    if array.ndim != 2:
        hint = "Make it a data frame." if isinstance(data, Mapping) else ""
        hint = "For a single feature, use X.reshape(-1, 1)." if array.ndim == 1 else hint
        raise InputError(f"{argument} must be rows x columns, but has shape {array.shape}. {hint}")
    return array


def _copy_transposed(array: np.ndarray, columns: Floats) -> None:
    # Copying a block of rows at a time stays in the cache, which is several times faster.
    block_size = max(64, _BLOCK_CELLS // array.shape[1])

    def copy_rows(start: int, stop: int) -> None:
        size = stop - start if array.flags.f_contiguous else block_size
        for block_start in range(start, stop, size):
            columns[:, block_start : block_start + size] = array[block_start : block_start + size].T

    in_threads(
        copy_rows, len(array), item_ns=array.shape[1] / 2, label="Reading rows", multiple=block_size
    )


def _copy_frame(frame: Any, columns: Floats, declared: set[int]) -> tuple[dict[int, Any], set[int]]:
    """Copy the numeric columns. Return the others' cells, and which have a categorical type."""
    # Translating each column's type is slow on a wide frame, and plain NumPy numbers need none.
    native = frame.to_native()
    types = set(getattr(native, "dtypes", [None]))
    if all(isinstance(t, np.dtype) and t.kind in "biuf" for t in types):
        _copy_transposed(native.to_numpy(None if len(types) == 1 else float), columns)
        return {j: frame[:, j].to_numpy() for j in declared}, set()
    dtypes = list(frame.schema.values())
    categorical_dtype_indices = {
        j for j, dtype in enumerate(dtypes) if isinstance(dtype, nw.Categorical | nw.Enum)
    }
    is_numeric = [
        j not in declared and (dtype.is_float() or dtype.is_integer())
        for j, dtype in enumerate(dtypes)
    ]
    if numeric_indices := np.flatnonzero(is_numeric).tolist():
        block = (frame if all(is_numeric) else frame[:, numeric_indices]).to_numpy()
        if block.dtype.kind == "O":  # nullable columns, whose missing values are not floats
            is_numeric = [False] * len(dtypes)
        else:
            columns[numeric_indices] = block.T
    return {
        j: frame[:, j].to_list() for j, is_copied in enumerate(is_numeric) if not is_copied
    }, categorical_dtype_indices
