"""One run's weights or ranked list, and how a function's return value is parsed into them."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Literal, NamedTuple, Self

import numpy as np
lazy from scipy.sparse import csr_array

from measurand.arrays import Floats, Ints
from measurand.errors import InputError, WayOut, format_items
from measurand.inputs.rankings import Rankings
from measurand.inputs.rankings.ranks import can_be_ranks, convert_ranks_to_weights
from measurand.inputs.selections.sets import Sets
from measurand.inputs.similarity import Similarity
from measurand.selection.returned_values import (
    convert_to_array,
    find_columns_by_name,
    reject_integer_labels,
)
from measurand.selection.training_data import TrainingData

#: The values of ``returns``: how to interpret the numbers that a function returns.
Returns = Literal["weights", "ranks", "indices"] | None

_RETURN_VALUE_REMEDY = (
    "Return a weight for each column of X, or their names or indices, best first."
)


class Importances(NamedTuple):
    """The result of one run: weights, a ranked list, or both for ranks without ties."""

    #: The columns whose weight is not 0, and those weights.
    features: Ints
    weights: Floats | None
    ranked_columns: Ints | None = None

    @classmethod
    def from_weights(cls, weights: Floats, ranked_columns: Ints | None = None) -> Self:
        features = np.flatnonzero(weights)
        return cls(features, weights[features], ranked_columns)

    @property
    def listed_columns(self) -> Ints:
        return self.features if self.ranked_columns is None else self.ranked_columns


NO_IMPORTANCES = Importances.from_weights(np.empty(0), np.empty(0, np.int64))


def build_rankings(
    runs: Sequence[Importances], data: TrainingData, similarity: Similarity | None
) -> Rankings:
    column_count = data.X.shape[1]
    names = data.feature_names
    lists = [run.ranked_columns for run in runs if run.ranked_columns is not None]
    if len(lists) == len(runs) and any(map(len, lists)):
        return Rankings.from_lists(lists, column_count, feature_names=names, similarity=similarity)
    weights = [run.weights for run in runs if run.weights is not None]
    if len(weights) < len(runs):
        raise InputError(f"Some runs returned weights and others a list. {_RETURN_VALUE_REMEDY}")
    packed = Sets.from_sizes(
        list(map(len, weights)), np.concatenate([run.features for run in runs])
    )
    matrix = csr_array(
        (np.concatenate(weights), packed.indices, packed.indptr), (len(runs), column_count)
    )
    return Rankings(matrix, names, similarity, order="magnitude")


def parse_importances(return_value: Any, data: TrainingData, returns: Returns) -> Importances:
    """Parse returned weights, by index or by name, or a returned list of columns."""
    column_count = data.X.shape[1]
    labels = data.labels or []
    if not isinstance(return_value, Iterable) or isinstance(return_value, str | Set):
        raise InputError(
            f"The function returned a {type(return_value).__name__}. {_RETURN_VALUE_REMEDY}"
        )
    is_labelled = isinstance(return_value, Mapping) or hasattr(return_value, "iloc")
    values = _convert_to_vector(return_value, column_count)
    if not len(values):
        return NO_IMPORTANCES
    if values.dtype.kind in "UT":
        return _build_ranked_list(find_columns_by_name(values.tolist(), labels), len(values))
    keys = list(return_value.keys()) if is_labelled else []  # type: ignore[attr-defined]
    if returns != "indices" and (
        isinstance(return_value, Mapping)
        or keys != list(range(len(keys)))
        or _are_column_labels(labels, keys)
    ):
        indices = find_columns_by_name(keys, labels or range(column_count))
        columns = _build_ranked_list(indices, len(keys)).listed_columns
        return _parse_column_values(columns, values, column_count, returns)
    return _parse_unlabelled_values(values, data, returns)


def _are_column_labels(labels: list[Any], keys: list[Any]) -> bool:
    """Return whether a range index holds the column labels of X, in another order."""
    return bool(keys) and set(keys) == set(labels)


def _parse_unlabelled_values(
    values: np.ndarray, data: TrainingData, returns: Returns
) -> Importances:
    column_count = data.X.shape[1]
    are_distinct = values.dtype.kind in "iu" and len(np.unique(values)) == len(values)
    are_indices = are_distinct and values.min() >= 0 and values.max() < column_count
    if returns == "indices" or (returns is None and len(values) != column_count):
        if not are_indices:
            raise InputError(
                f"The function returned {len(values)} numbers for {column_count} columns, and they "
                f"are not distinct indices. {_RETURN_VALUE_REMEDY}"
            )
        reject_integer_labels(data.labels or (), "weights")
        return _build_ranked_list(values.astype(np.int64), len(values))
    if len(values) != column_count:
        raise InputError(
            f"The function returned {len(values)} {returns} for {column_count} columns."
        )
    if are_indices and returns is None and column_count > 1:
        raise _build_ambiguous_ranks_error(
            values, ", ", WayOut("returns", "indices"), " if they list columns, best first"
        )
    return _parse_column_values(np.arange(column_count), values, column_count, returns)


def _parse_column_values(
    columns: Ints, values: np.ndarray, column_count: int, returns: Returns
) -> Importances:
    """Interpret ``values`` as one weight or rank for each of ``columns``."""
    numbers = values.astype(float)
    weights = np.zeros(column_count)
    if returns is None and can_be_ranks(numbers):
        raise _build_ambiguous_ranks_error(values)
    weights[columns] = convert_ranks_to_weights(numbers) if returns == "ranks" else numbers
    is_strict_order = returns == "ranks" and len(np.unique(numbers)) == len(numbers)
    return Importances.from_weights(
        weights, columns[np.argsort(numbers)] if is_strict_order else None
    )


def _build_ambiguous_ranks_error(values: np.ndarray, *other_remedy: object) -> InputError:
    return InputError(
        f"The function returned {format_items(values.tolist())}, which look like ranks. ",
        WayOut("returns", "ranks"),
        " if the smallest is best",
        *other_remedy,
        ", or ",
        WayOut("returns", "weights"),
        " if the largest is best.",
    )


def _build_ranked_list(columns: Ints, returned_count: int) -> Importances:
    if len(columns) < returned_count:
        raise InputError("The function returned a column more than once.")
    return Importances(columns, None, columns)


def _convert_to_vector(return_value: Any, column_count: int) -> np.ndarray:
    is_sparse = hasattr(return_value, "toarray") and not isinstance(return_value, Mapping)
    values = convert_to_array(
        return_value.toarray() if is_sparse else return_value,
        f"The function returned items of unequal length. {_RETURN_VALUE_REMEDY}",
    )
    is_table = values.squeeze().ndim > 1 or hasattr(return_value, "columns")
    if is_table or values.dtype.kind not in "biufUT":
        raise InputError(
            f"The function returned a table of {values.dtype} with shape {values.shape}. "
            f"{_RETURN_VALUE_REMEDY}{_suggest_reduction(values, column_count)}"
        )
    return values.ravel()


def _suggest_reduction(values: np.ndarray, column_count: int) -> str:
    """Suggest the mean that leaves one value per column, if the shape determines its axes."""
    other_axes = tuple(axis for axis, size in enumerate(values.shape) if size != column_count)
    if values.dtype.kind not in "biuf" or not other_axes or len(other_axes) != values.ndim - 1:
        return ""
    axis = other_axes[0] if len(other_axes) == 1 else other_axes
    return f" For values by row or class, that may be abs(values).mean({axis=})."
