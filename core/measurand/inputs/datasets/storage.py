"""Store a dataset's columns x rows as an array, or as a scipy CSC array without stored zeros."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from attrs import frozen
lazy from scipy import sparse

from measurand.arrays import Floats, Ints
from measurand.compute import in_threads
from measurand.errors import InputError
from measurand.inputs.tables import (
    MAX_CELLS,
    Table,
    check_cell_count,
    get_column_indices,
    read_table,
)

MAX_ENTRIES = 100_000_000
# A table that is this small, narrow or dense is searched faster in dense form.
_MAX_DENSE_CELLS = 2**18
_MAX_DENSE_COLUMNS = 128
_MAX_SPARSE_DENSITY = 0.1
_BLOCK_CELLS = 2**16
_MIN_BLOCK_ROWS = 32


@frozen
class NamedSparse:
    """A sparse matrix whose columns have the names, or the numbers, that a file gave them."""

    matrix: Any
    names: Sequence[Any]

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], len(self.names)


def read_features(X: Any, categorical: Collection[Any]) -> Table:
    """Like `read_table`, but a large, wide matrix of low density stays sparse."""
    if isinstance(X, NamedSparse):
        indices = get_column_indices(categorical, X.names, "categorical")
        return read_features(X.matrix, indices)._replace(names=X.names)
    if not hasattr(X, "tocsr") or X.ndim != 2 or X.dtype.kind not in "biuf":
        return read_table(X, categorical=categorical)
    n_rows, n_columns = X.shape
    names = range(n_columns)
    n_cells = n_rows * n_columns
    is_dense = (
        n_cells <= _MAX_DENSE_CELLS
        or n_columns <= _MAX_DENSE_COLUMNS
        or X.nnz > _MAX_SPARSE_DENSITY * n_cells
    )
    if (is_dense and n_cells <= MAX_CELLS) or get_column_indices(categorical, names, "categorical"):
        return read_table(X, categorical=categorical)
    check_sparse_size(X)
    rows = sparse.csr_array(X, dtype=float, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    return Table(rows.T, names, range(n_rows), {}, set())


def check_sparse_size(X: Any) -> None:
    if max(X.nnz, *X.shape) > MAX_ENTRIES:
        raise InputError(
            f"X is {X.shape[0]:,} x {X.shape[1]:,} with {X.nnz:,} entries; a sparse matrix may "
            f"have {MAX_ENTRIES:,} of each. Take fewer rows or columns."
        )


def drop_empty_columns(table: Table) -> tuple[Table, Ints]:
    """Return a table whose memory follows its entries, and the indices of its columns."""
    stored: Any = table.columns
    if not is_sparse(stored) or not 0 < stored.nnz < len(table.names):
        return table, np.arange(len(table.names))
    used, indices = np.unique(stored.indices, return_inverse=True)
    arrays = stored.data, indices.astype(stored.indices.dtype), stored.indptr
    names = [table.names[index] for index in used.tolist()]
    compact = sparse.csc_array(arrays, (len(used), stored.shape[1]))
    return table._replace(columns=compact, names=names), used.astype(np.intp)


def is_sparse(columns: Any) -> bool:
    return not isinstance(columns, np.ndarray)


def to_dense(columns: Any, description: str) -> Floats:
    if is_sparse(columns):
        check_cell_count(columns.shape[1], columns.shape[0], description)
        columns = columns.toarray(order="C")
    return np.asarray(columns)


def compute_extremes(columns: Any) -> tuple[Floats, Floats]:
    """Return the minimum and maximum of each column. A NaN propagates to both."""
    if not is_sparse(columns):
        return _compute_dense_extremes(columns)
    is_full = np.bincount(columns.indices, minlength=columns.shape[0]) == columns.shape[1]
    low, high = np.where(is_full, np.inf, 0.0), np.where(is_full, -np.inf, 0.0)
    with np.errstate(invalid="ignore"):
        np.minimum.at(low, columns.indices, columns.data)
        np.maximum.at(high, columns.indices, columns.data)
    return low, high


def _compute_dense_extremes(columns: Floats) -> tuple[Floats, Floats]:
    low, high = np.empty(len(columns)), np.empty(len(columns))

    def reduce_columns(start: int, stop: int) -> None:
        columns[start:stop].min(axis=1, out=low[start:stop])
        columns[start:stop].max(axis=1, out=high[start:stop])

    in_threads(
        reduce_columns, len(columns), item_ns=40 + columns.shape[1] / 4, label="Finding ranges"
    )
    return low, high


def take_rows(columns: Any, rows: Ints) -> Any:
    return columns[:, rows] if is_sparse(columns) else columns.take(rows, axis=1)


def take_columns(columns: Any, indices: Ints) -> Any:
    """Select columns by ascending index. A dense array may be overwritten, to avoid a copy."""
    if is_sparse(columns) or columns.shape[1] < _BLOCK_CELLS or len(indices) < len(columns) / 2:
        return columns[indices]
    for destination in np.flatnonzero(indices != np.arange(len(indices))):
        columns[destination] = columns[indices[destination]]
    return columns[: len(indices)]


def replace_entries(columns: Any, values: np.ndarray) -> Any:
    """Return sparse columns with the same sparsity pattern and new ``values``."""
    return type(columns)((values, columns.indices, columns.indptr), shape=columns.shape)


def run_in_row_blocks(task: Callable[[slice], None], shape: tuple[int, ...], label: str) -> None:
    """Call ``task`` on blocks of rows that fit the CPU cache, on all threads."""
    n_columns, n_rows = shape
    block_size = max(_MIN_BLOCK_ROWS, _BLOCK_CELLS // n_columns)

    def run_blocks(start: int, stop: int) -> None:
        for block_start in range(start, stop, block_size):
            task(slice(block_start, min(block_start + block_size, stop)))

    in_threads(run_blocks, n_rows, item_ns=n_columns, label=label, multiple=block_size)


def scatter_columns(columns: Any, column_indices: Ints, width: int, subject: str) -> Floats:
    """Return dense rows x ``width``, with ``columns`` at ``column_indices`` and zeros elsewhere."""
    check_cell_count(columns.shape[1], width, subject)
    table = np.zeros((columns.shape[1], width))
    table[:, column_indices] = to_dense(columns, "X").T
    return table
