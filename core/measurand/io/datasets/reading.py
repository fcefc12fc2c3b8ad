"""The pipeline from a file to a dataset."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
lazy import pandas as pd

from measurand.errors import InputError, Message, WayOut, format_items
from measurand.inputs.datasets.classification import ClassificationData
from measurand.inputs.datasets.datasets import Dataset
from measurand.io.datasets.assembly import build_dataset
from measurand.io.datasets.labelled import LabelledSamples, read_labelled_samples
from measurand.io.datasets.options import DatasetOptions, LabelledSampleOptions
from measurand.io.options import FilePath, expand_options


@expand_options(DatasetOptions)
def read_dataset(path: FilePath, options: DatasetOptions) -> Dataset:
    """Read a dataset from delimited text, a workbook, Parquet, ARFF or another known format.

    If the file has several readings, the error names the options that select each. The first of
    the dataset's ``notes`` says what was read.

    Parameters
    ----------
    path
        The file.
    {options}

    Returns
    -------
    ClassificationData or RegressionData

    Examples
    --------
    >>> import measurand as ms
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = pathlib.Path(directory, "trial.csv")
    ...     _ = path.write_text("dose,outcome\\n1,ill\\n2,ill\\n8,well\\n9,well\\n")
    ...     data = ms.read_dataset(path, target="outcome", task="classification")
    >>> data.notes[0]
    "Read trial.csv (text): 4 rows, 1 feature(s), and the target 'outcome' with 2 classes."
    """
    path = Path(path)
    notes: list[str] = []
    with add_notes_to_errors(notes):
        samples = read_labelled_samples(path, options, notes)
        if isinstance(samples, Dataset):
            return check_finished_dataset(samples, options)
        data = build_dataset(samples, options)
    return _add_notes(data, describe_source(path, samples, options), samples, notes)


@contextmanager
def add_notes_to_errors(notes: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(*error.args, *(Message(" ", note) for note in notes)) from None


def describe_source(path: Path, samples: LabelledSamples, options: LabelledSampleOptions) -> str:
    labels = f", with labels from {options.labels.name}" if options.labels else ""
    return f"Read {path.name} ({samples.features.description}{labels})"


def check_finished_dataset(data: Dataset, options: LabelledSampleOptions) -> Dataset:
    for option in options.get_metadata_options():
        if getattr(data, option, None) is None:
            raise InputError(WayOut(option, verb=""), " is no option of this format.")
    return data


def format_column_name(column: pd.Series) -> str:
    return repr(column.name.item() if isinstance(column.name, np.generic) else column.name)


def _add_notes(data: Dataset, source: str, samples: LabelledSamples, notes: list[str]) -> Dataset:
    classes = ""
    if isinstance(data, ClassificationData):
        classes = f" with {len(data.classes)} classes"
        if singletons := [data.classes[k] for k in np.flatnonzero(data.class_sizes == 1)]:
            notes.append(f"These classes have only one row: {format_items(singletons)}.")
    size = f"{data.n_rows:,} rows, {len(data.input_column_names):,} feature(s)"
    roles = ""
    for option, [column] in samples.metadata.items():
        codes = getattr(data, option)
        # A dataset stores no codes for groups of one row each, or for a single batch.
        count = codes.max() + 1 if codes is not None else data.n_rows if option == "groups" else 1
        unit = "times" if option == "time" else option
        roles += f" {count:,} {unit} in {format_column_name(column)},"
    summary = f"{source}: {size},{roles} and the target {format_column_name(samples.y)}{classes}."
    return data._copy_fields(notes=(summary, *notes, *data.notes))
