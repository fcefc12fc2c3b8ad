"""Read weights, in any supported format, into runs that list their features best first."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.sparse import coo_array, csr_array, issparse, vstack

from measurand.arrays import Floats
from measurand.compute import in_threads
from measurand.errors import InputError, Message, WayOut, format_items, format_suggestion
from measurand.inputs.identifiers import reject_identifier_columns
from measurand.inputs.runs.base import check_run_count
from measurand.inputs.selections.sets import Sets
from measurand.inputs.similarity import normalize_feature_names
from measurand.inputs.tables import read_table, to_narwhals_frame

_LISTS_HINT = Message(
    "For lists of features, best first, ",
    WayOut("layout", "lists", "use Rankings.from_lists(lists, n_features=...)"),
    ".",
)


class Weights(NamedTuple):
    """A runs x features array or CSR matrix, and the names of its columns if it has any."""

    table: Any
    names: tuple[str, ...] | None


def read_weights(weights: Any, names: tuple[str, ...] | None, keep: Collection[Any]) -> Weights:
    """Return the weights as one table. Labelled ones are put in the order of ``names``."""
    if issparse(weights):
        return Weights(_read_sparse(weights), names)
    if (frame := to_narwhals_frame(weights)) is not None:
        return _align_columns(_read_frame(frame, keep), names)
    if not hasattr(weights, "shape") and isinstance(weights, Iterable):
        weights = list(weights.values() if isinstance(weights, Mapping) else weights)
        if weights and all(map(issparse, weights)):
            if len({run.shape for run in weights}) > 1:
                raise InputError("The runs have different numbers of weights. ", _LISTS_HINT)
            rows = [csr_array(run.reshape(1, -1) if run.ndim == 1 else run) for run in weights]
            if rows[0].shape[0] == 1:
                return Weights(_read_sparse(vstack(rows)), names)
        if any(hasattr(run, "keys") for run in weights):
            return _read_labelled(weights, names)
    return Weights(_read_array(weights), names)


def sort_by_importance(weights: Weights) -> tuple[Sets, Floats]:
    """Return each run's features of non-zero weight by descending importance, and those weights."""
    table = weights.table
    is_dense = isinstance(table, np.ndarray)
    if not is_dense:  # only now, since a stored 0 may have been the best rank
        table.eliminate_zeros()
    sizes = np.count_nonzero(table, axis=1) if is_dense else np.diff(table.indptr)
    packed = Sets.from_sizes(sizes, np.empty(sizes.sum(), np.int64))
    values = np.empty(sizes.sum())

    def sort_runs(start: int, stop: int) -> None:
        for run in range(start, stop):
            span = slice(*packed.indptr[run : run + 2])
            row = table[run] if is_dense else table.data[span]
            order = np.argsort(-np.abs(row))[: sizes[run]]
            packed.indices[span] = order if is_dense else table.indices[span][order]
            values[span] = row[order]

    in_threads(sort_runs, len(sizes), item_ns=15 * sizes.mean() + 1, label="Ranking")
    return packed, values


def validate_weights(weights: Weights) -> None:
    """Raise unless there are at least two runs and all weights are finite."""
    table = weights.table
    check_run_count(table.shape[0])
    if np.isfinite(table if isinstance(table, np.ndarray) else table.data).all():
        return
    cells = coo_array(weights.table)
    invalid_index = np.isfinite(cells.data).argmin()
    feature = int(cells.col[invalid_index])
    name = weights.names[feature] if weights.names else feature
    problem = (
        "a missing weight (NaN)" if np.isnan(cells.data[invalid_index]) else "an infinite weight"
    )
    raise InputError(
        f"Run {cells.row[invalid_index]} gives feature {name!r} {problem}. Weights must be "
        "finite; 0 leaves a feature out of a run."
    )


def _read_array(weights: Any) -> Floats:
    try:
        array = np.ma.asarray(weights) if np.ma.isMaskedArray(weights) else np.asarray(weights)
    except ValueError:
        raise InputError("The runs have different numbers of weights. ", _LISTS_HINT) from None
    try:
        if array.dtype.kind not in "biufO":
            raise TypeError
        array = np.ma.filled(array.astype(float, copy=False), np.nan)
    except TypeError, ValueError:
        raise InputError("Weights must be real numbers. ", _LISTS_HINT) from None
    if array.ndim == 3 and array.shape[1] == 1:  # stacked coef_ arrays of binary classifiers
        array = array[:, 0]
    _check_shape(array.shape)
    return np.asarray(array)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 or not shape[1]:
        raise InputError(
            f"Weights must be runs x features, for at least two runs, but have shape {shape}."
        )


def _read_sparse(weights: Any) -> Any:
    _check_shape(weights.shape)
    if weights.dtype.kind not in "biuf":
        raise InputError(f"Weights must be real numbers, not {weights.dtype}.")
    matrix = csr_array(weights, dtype=float, copy=True)
    matrix.sum_duplicates()
    return matrix


def _read_frame(frame: Any, keep: Collection[Any]) -> Weights:
    native = frame.to_native()
    dtypes = list(getattr(native, "dtypes", ()))
    if dtypes and all(getattr(dtype, "fill_value", None) == 0 for dtype in dtypes):
        return Weights(_read_sparse(native.sparse.to_coo()), normalize_feature_names(frame.columns))
    table = read_table(frame, "The table of weights")
    if table.levels:
        raise InputError(
            "Weights must be numbers, with a row for each run and a column for each feature, but "
            f"there is text in {format_items(table.names[j] for j in table.levels)}. ",
            _LISTS_HINT,
        )
    reject_identifier_columns(frame, table, keep)
    return Weights(np.ascontiguousarray(table.columns.T), normalize_feature_names(table.names))


def _align_columns(weights: Weights, names: tuple[str, ...] | None) -> Weights:
    """Reorder the columns if ``names`` overlaps their names, and otherwise relabel them."""
    if names and weights.names and names != weights.names and set(names) & set(weights.names):
        if unmatched := sorted(set(names) ^ set(weights.names)):
            raise InputError(f"The columns and feature_names differ in {format_items(unmatched)}.")
        return Weights(weights.table[:, _get_feature_indices(names, weights.names)], names)
    return Weights(weights.table, names or weights.names)


def _get_feature_indices(requested: Iterable[str], names: Sequence[str]) -> list[int]:
    index_by_name = {name: index for index, name in enumerate(names)}
    try:
        return [index_by_name[name] for name in requested]
    except KeyError as error:
        name = error.args[0]
        raise InputError(
            f"{name!r} is not a known feature. {format_suggestion(name, names)}"
        ) from None


def _read_labelled(runs: list[Any], names: tuple[str, ...] | None) -> Weights:
    """Align series or dictionaries by label. A run does not list a feature that it omits."""
    if not all(hasattr(run, "keys") for run in runs):
        raise InputError("Some runs label their weights and others do not. Label all or none.")
    indices = range(len(runs[0]))
    if all(len(run) == len(indices) and set(run.keys()) == set(indices) for run in runs):
        sorted_weights = [[weight for _, weight in sorted(run.items())] for run in runs]
        return Weights(_read_array(sorted_weights), names)
    labels = [normalize_feature_names(map(str, run.keys())) or () for run in runs]
    if names is None:
        if any(set(run_labels) != set(labels[0]) for run_labels in labels):
            raise InputError(
                "The runs have weights for different features, so the full list is unknown. ",
                WayOut("feature_names", in_python="Name them all with feature_names="),
                ".",
            )
        names = labels[0]
    columns = _get_feature_indices(chain.from_iterable(labels), names)
    values = _read_array([[weight for run in runs for _, weight in run.items()] or [0]])[0]
    rows = np.repeat(np.arange(len(runs)), [len(run_labels) for run_labels in labels])
    matrix = csr_array((values[: len(rows)], (rows, columns)), (len(runs), len(names)))
    return Weights(_read_sparse(matrix), names)
