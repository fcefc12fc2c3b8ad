"""The features of a dataset: as given, scaled, and as the coordinates that distances use."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from attrs import frozen
lazy from scipy import sparse

from measurand.arrays import Bools, Floats, Ints
from measurand.errors import InputError, WayOut, format_items
from measurand.inputs.cells import MISSING_MARKER, build_drop_hint
from measurand.inputs.datasets import storage
from measurand.inputs.datasets.column_metadata import (
    build_feature_names,
    drop_unused_levels,
    take_levels,
    take_names,
)
from measurand.inputs.datasets.dissimilarity import Dissimilarity
from measurand.inputs.datasets.distance_matrix import validate_distance_matrix
from measurand.inputs.datasets.metrics import (
    CATEGORICAL_METRICS,
    NATIVE_METRICS,
    Metric,
    get_metric_name,
)
from measurand.inputs.datasets.missing_values import (
    MissingCells,
    encode_presence_if_constant,
    handle_missing_values,
)
from measurand.inputs.datasets.row_norms import are_unit_rows, compute_row_norms
from measurand.inputs.scaling import ColumnScale, check_value_range, infer_precision, is_constant
from measurand.inputs.tables import Table, check_cell_count
from measurand.spec.input import Input, shared_with_draws
from measurand.spec.options import validate_choice
from measurand.spec.results import Detail

_NEED_DESCRIPTIONS = {
    "features": "features, but this dataset has only distances (X=None)",
    "metric": "features and a metric to interpolate points, but this dataset has distances=",
}


class MissingFeaturesError(InputError, AttributeError):
    """A feature attribute was read with ``X=None``. `needs` takes that attribute as absent."""


@frozen(slots=False, init=False, eq=False, repr=False, getstate_setstate=False)
class Features(Input):
    """Rows are in the caller's order, and constant columns are left out."""

    #: `columns`, or for sparse input their scipy CSC array.
    stored: Any
    column_names: Sequence[Any]
    #: The levels of each categorical column, by its position in `columns`.
    levels: dict[int, list[Any]]
    #: The names of all of the caller's columns, and the index of each of `columns` among them.
    input_column_names: Sequence[Any]
    column_indices: Ints
    #: The Euclidean norm of the constant columns, which the cosine includes in each row's norm.
    constant_norm: float
    #: The minimum and maximum of each column.
    ends: tuple[Floats, Floats]
    #: For a subset of rows: the `scale` of the full dataset.
    scaled_as_in_whole: ColumnScale | None
    row_names: Sequence[Any]
    #: None if the distances are precomputed.
    metric: Metric | None
    #: The distances, unless the metric is Gower's, the Euclidean or the cosine.
    dissimilarity: Dissimilarity | None
    normalize: bool
    missing: str
    #: None if no cell was imputed.
    missing_cells: MissingCells | None
    notes: tuple[str, ...]

    def _initialize_features(
        self,
        table: Table,
        has_target: Bools,
        missing: str,
        metric: Metric | None,
        default_metric: str,
        normalize: bool | None,
        distances: Floats | None,
    ) -> Ints:
        """Handle missing values and constant columns, set the fields, and return the kept rows."""
        validate_choice("missing", missing, "error", "drop", "impute")
        notes: list[str] = []
        input_names = table.names
        table, input_indices = storage.drop_empty_columns(table)
        low, high = storage.compute_extremes(table.columns)
        missing_cells = None
        rows = np.arange(len(has_target))
        if not (has_target.all() and np.isfinite(low).all() and np.isfinite(high).all()):
            table, rows, missing_cells = handle_missing_values(table, has_target, missing, notes)
            if missing_cells is not None:
                table = encode_presence_if_constant(table, missing_cells, notes)
                indices = input_indices[missing_cells.column_indices]
                missing_cells = missing_cells._replace(column_indices=indices)
            low, high = storage.compute_extremes(table.columns)
        if len(rows) < 2:
            raise InputError("A dataset needs at least two rows.")
        columns, names, levels = table.columns, table.names, table.levels
        points = None
        if metric is not None and metric not in NATIVE_METRICS:
            points = storage.scatter_columns(
                columns, input_indices, len(input_names), "For this metric, X"
            )
        varies = ~is_constant(columns, low, high)
        check_value_range(low, high, varies, lambda j: f"Column {table.names[j]!r}")
        constant = np.flatnonzero(~varies)
        constant_norm = 0.0
        if constant_count := len(input_names) - np.count_nonzero(varies):
            if not len(kept_indices := np.flatnonzero(varies)):
                raise InputError("Every column of X is constant, so there is nothing to measure.")
            varying = set(input_indices[varies].tolist())
            constant_names = format_items(n for j, n in enumerate(input_names) if j not in varying)
            notes.append(f"Left out {constant_count} constant column(s): {constant_names}.")
            low[list(levels)] = 0  # category codes do not contribute to the norm
            constant_norm = _compute_norm(low[constant])
            columns, low, high = (
                storage.take_columns(columns, kept_indices),
                low[kept_indices],
                high[kept_indices],
            )
            names, levels = take_names(names, kept_indices), take_levels(levels, kept_indices)
        # A level may have occurred only in dropped rows.
        levels = drop_unused_levels(columns, levels, low, high)
        if marked_columns := [names[j] for j in levels if MISSING_MARKER in levels[j]]:
            notes.append(
                f"Took {MISSING_MARKER!r} as a category, not as missing, in "
                f"{format_items(marked_columns)}."
            )
        is_imputed = None if missing_cells is None else missing_cells.mark_rows()
        is_default = metric is None and distances is None
        if is_default and not levels and are_unit_rows(columns, constant_norm, is_imputed):
            metric = "cosine"
            notes.append("Took the cosine as the metric, since the rows have unit length.")
        if levels and metric not in (None, *CATEGORICAL_METRICS):
            raise _build_category_error(metric, names[min(levels)], default_metric)
        self._set_attributes(stored=columns, column_names=names, levels=levels)
        self._set_attributes(input_column_names=input_names, column_indices=input_indices[varies])
        self._set_attributes(constant_norm=constant_norm, ends=(low, high), scaled_as_in_whole=None)
        self._set_attributes(row_names=table.row_names, missing=missing, notes=tuple(notes))
        self._set_attributes(metric=default_metric if is_default and not metric else metric)
        dissimilarity = None
        if points is not None:
            dissimilarity = Dissimilarity.from_metric(self, points, normalize)
        elif distances is not None:
            kept = distances if len(rows) == len(distances) else distances[np.ix_(rows, rows)]
            matrix = np.ascontiguousarray(validate_distance_matrix(kept, self.row_names).T)
            dissimilarity = Dissimilarity(None, np.empty((len(rows), 0)), self.row_names, matrix)
        self._set_attributes(dissimilarity=dissimilarity, missing_cells=missing_cells)
        return rows

    def _get_feature_fields(self, rows: Ints) -> dict[str, Any]:
        """Return the fields that change when only these rows are taken."""
        columns = storage.take_rows(self.stored, rows)
        low, high = storage.compute_extremes(columns)
        names, levels = self.column_names, self.levels
        scale = self.scale
        varies = scale.can_distinguish(low, high) if self._scales_columns else low < high
        constant_norm = self.constant_norm
        if not varies.all():
            if not len(kept_indices := np.flatnonzero(varies)):
                raise InputError("Every column is constant in these rows.")
            constant_norm = math.hypot(constant_norm, _compute_norm(low[~varies]))
            columns, low, high = (
                storage.take_columns(columns, kept_indices),
                low[kept_indices],
                high[kept_indices],
            )
            names, levels = take_names(names, kept_indices), take_levels(levels, kept_indices)
            scale = scale.take(kept_indices)
        row_names: Any = self.row_names
        row_names = rows if isinstance(row_names, range) else row_names[rows]
        return {
            "levels": drop_unused_levels(columns, levels, low, high),
            "ends": (low, high),
            "scaled_as_in_whole": scale if self.normalize else None,
            "stored": columns,
            "column_names": names,
            "column_indices": self.column_indices[varies],
            "constant_norm": constant_norm,
            "row_names": row_names,
            "missing_cells": self.missing_cells and self.missing_cells.take(rows),
            "dissimilarity": self.dissimilarity and self.dissimilarity.take(rows, row_names),
        }

    @property
    def features(self) -> Sequence[Any] | None:
        """`column_names`, or None with ``X=None``. A measure that reads `X` has it in `needs`."""
        return self.column_names if len(self.column_names) else None

    def hint_for(self, need: str) -> str:
        return _NEED_DESCRIPTIONS.get(need, need)

    def _require_features(self) -> None:
        if self.features is None:
            raise MissingFeaturesError(
                f"This measure needs {self.hint_for('features')}. If it declares "
                'needs=["features"], a profile skips it.'
            )

    @property
    def n_rows(self) -> int:
        return int(self.stored.shape[1])

    @property
    def n_constant(self) -> int:
        return len(self.input_column_names) - len(self.column_names)

    def expand_detail(self, axis: str, values: Floats) -> Detail:
        """Insert NaN for each constant column, so that indices are those of the caller's X."""
        if axis != "feature" or not self.n_constant:
            return super().expand_detail(axis, values)
        levels = {int(self.column_indices[j]): names for j, names in self.levels.items()}
        labels = build_feature_names(self.input_column_names, levels)
        widths = np.array([len(self.levels.get(j, [None])) for j in range(len(self.column_names))])
        constants_before = self.column_indices - np.arange(len(widths))
        indices = np.arange(len(values)) + constants_before.repeat(widths)
        # A sparse matrix can have millions of empty columns, so the array is built on demand.
        return Detail(partial(_scatter_values, values, indices, len(labels)), labels)

    @property
    def is_sparse(self) -> bool:
        """Whether `columns`, `raw` and `X` must first be made dense, which has a size limit."""
        return storage.is_sparse(self.stored)

    @property
    @shared_with_draws
    def columns(self) -> Floats:
        """Columns x rows in the caller's units; a categorical column holds level indices."""
        self._require_features()
        return storage.to_dense(
            self.stored, "This measure cannot use a sparse matrix. What varies in X"
        )

    @property
    def n_features(self) -> int:
        """The number of columns after one-hot encoding, constant ones included."""
        return len(self.feature_names) + self.n_constant

    @property
    @shared_with_draws
    def feature_names(self) -> Sequence[Any]:
        """The names of the columns of `X` and `raw`: ``colour=red`` for a level of a category."""
        return build_feature_names(self.column_names, self.levels)

    @property
    def is_categorical(self) -> Bools:
        """Which columns of `X` and `raw` are levels of a category."""
        n_levels = np.zeros(len(self.column_names), int)
        n_levels[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return np.repeat(n_levels > 0, n_levels.clip(1))

    @property
    @shared_with_draws
    def scale(self) -> ColumnScale:
        """The min-max scaling of the columns to [0, 1]."""
        return self.scaled_as_in_whole or ColumnScale.from_extremes(*self.ends, self.stored)

    @property
    @shared_with_draws
    def row_lengths(self) -> Floats:
        """The Euclidean norm of each unscaled row, constant columns included."""
        return compute_row_norms(self.stored, self.constant_norm)

    @property
    @shared_with_draws
    def row_divisors(self) -> Floats:
        """The divisor that normalizes each row: its norm, or 1 for a zero row."""
        return np.where(self.row_lengths > 0, self.row_lengths, 1.0)

    @property
    @shared_with_draws
    def scaled_columns(self) -> Floats:
        """`columns` with the numeric ones scaled as in `X`."""
        return self._scale_rows(slice(None))

    @property
    @shared_with_draws
    def raw(self) -> Floats:
        """Rows x features in the caller's units, with categories one-hot encoded."""
        return self._encode_one_hot(self.columns)

    @property
    @shared_with_draws
    def X(self) -> Floats:
        """`raw` with each feature scaled to [0, 1], unless ``normalize=False``.

        For the cosine, each row is scaled to unit length instead.
        """
        is_scaled = self.normalize or self.metric == "cosine"
        return self._encode_one_hot(self.scaled_columns) if is_scaled else self.raw

    @property
    @shared_with_draws
    def precision(self) -> Floats:
        """The machine epsilon of each feature of `raw`, which is larger if it was a float32."""
        return infer_precision(self.raw.T)

    def coordinates(self) -> Any:
        """Return a new array, rows x coordinates, for Gower's, the Euclidean or the cosine metric.

        It holds the scaled numeric columns, then the codes of the categories. For the cosine, one
        more represents the constant columns, unless they are 0. Sparse input gives a CSR array,
        whose columns are not shifted to start at 0.
        """
        self._require_features()
        divisors = self.row_divisors if self.metric == "cosine" else None
        has_constant = divisors is not None and self.constant_norm > 0
        if self.is_sparse:
            rows = storage.replace_entries(self.stored, self._scale_entries()).T
            constant_column = (
                [(self.constant_norm / self.row_divisors)[:, None]] if has_constant else []
            )
            return sparse.hstack([rows, *map(sparse.csr_array, constant_column)], format="csr")
        width = len(self.column_names)
        points = np.empty((self.n_rows, width + has_constant))
        is_category = np.zeros(width, bool)
        is_category[list(self.levels)] = True
        order = is_category.argsort(kind="stable") if self.levels else slice(None)

        def fill_rows(rows: slice) -> None:
            points[rows, :width] = self._scale_rows(rows)[order].T

        storage.run_in_row_blocks(fill_rows, self.stored.shape, "Arranging rows")
        if has_constant:
            points[:, width] = self.constant_norm / self.row_divisors
        return points

    @property
    def _scales_columns(self) -> bool:
        return self.normalize and self.metric != "cosine"

    def _scale_rows(self, rows: slice) -> Floats:
        columns = self.columns[:, rows]
        if self.metric == "cosine":
            return columns / self.row_divisors[rows]
        if not self.normalize:
            return columns
        scaled = self.scale.transform(columns)
        if self.levels:
            scaled[list(self.levels)] = columns[list(self.levels)]
        return scaled

    def _scale_entries(self) -> Floats:
        values: Floats = self.stored.data
        if self.metric == "cosine":
            return values / self.row_divisors.repeat(np.diff(self.stored.indptr))
        if not self.normalize:
            return values
        return self.scale.preserve_zeros().transform_entries(values, self.stored.indices)

    def _encode_one_hot(self, columns: Floats) -> Floats:
        if not self.levels:
            return columns.T
        check_cell_count(self.n_rows, len(self.feature_names), "One-hot encoded, X")
        return np.vstack(
            [
                column == np.arange(len(self.levels[j]))[:, None] if j in self.levels else column
                for j, column in enumerate(columns)
            ],
            dtype=float,
        ).T


def _scatter_values(values: Floats, indices: Ints, length: int) -> Floats:
    scattered = np.full(length, np.nan)
    scattered[indices] = values
    return scattered


def _compute_norm(values: Floats) -> float:
    return float(np.hypot.reduce(values[values != 0], initial=0.0))


def _build_category_error(metric: Metric | None, name: Any, default_metric: str) -> InputError:
    subject = "The cosine" if metric == "cosine" else f"metric {get_metric_name(metric)!r}"
    return InputError(
        f"{subject} needs numbers, but column {name!r} holds categories. ",
        build_drop_hint(name),
        ", or ",
        WayOut("metric", default_metric),
        ".",
    )
