"""Turn a dataset, as from `read_dataset`, into the arrays that `select_features` takes."""

from typing import Any, Literal, NamedTuple

lazy import pandas as pd
lazy from scipy import sparse

from measurand.errors import InputError
from measurand.inputs.datasets.classification import ClassificationData
from measurand.inputs.datasets.datasets import Dataset
from measurand.inputs.datasets.storage import scatter_columns


class DatasetArguments(NamedTuple):
    X: Any
    y: Any
    groups: Any
    batches: Any
    task: Literal["classification", "regression"]


def unpack_dataset(data: Dataset, **other_arguments: Any) -> DatasetArguments:
    """``other_arguments`` are those that the dataset replaces, and must be None."""
    if conflicts := [name for name, value in other_arguments.items() if value is not None]:
        raise InputError(f"X is a dataset, which has its own {' and '.join(conflicts)}. Omit that.")
    if data.features is None:
        raise InputError(f"select_features needs {data.hint_for('features')}.")
    if data.time is not None:
        raise InputError("select_features does not support time. Build the dataset without it.")
    X, design = _restore_columns(data), (data.groups, data.batches)
    if isinstance(data, ClassificationData):
        y = pd.Categorical.from_codes(data.y, list(data.classes))
        return DatasetArguments(X, y, *design, "classification")
    return DatasetArguments(X, data.unscaled_y, *design, "regression")


def _restore_columns(data: Dataset) -> Any:
    """Return all of the caller's columns, with zeros for the constant ones, to keep the indices."""
    names, indices = data.input_column_names, data.column_indices
    if data.is_sparse:
        X = sparse.coo_array(data.stored.T)
        return sparse.csr_array((X.data, (X.row, indices[X.col])), (data.n_rows, len(names)))
    X = scatter_columns(data.columns, indices, len(names), "With its constant columns, X")
    frame = pd.DataFrame(X, columns=names, copy=False)
    for column, levels in data.levels.items():
        frame.isetitem(
            indices[column], pd.Categorical.from_codes(data.columns[column].astype(int), levels)
        )
    return frame
