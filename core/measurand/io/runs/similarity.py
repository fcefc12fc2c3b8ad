"""Read the similarity of the features from a matrix or a dataset, and match it to the runs."""

from pathlib import Path
from typing import Any

import attrs
import numpy as np
lazy import pandas as pd

from measurand.errors import InputError, WayOut, format_items
from measurand.inputs.datasets.datasets import Dataset
from measurand.inputs.similarity import THRESHOLD_OPTION, Similarity
from measurand.io.cells import is_counter, is_number
from measurand.io.datasets.options import SampleOptions
from measurand.io.datasets.samples import is_array
from measurand.io.files import add_path_to_errors
from measurand.io.grid import FrameGrid, Row
from measurand.io.questions import build_question, build_yes_no_question
from measurand.io.readers import open_contents
from measurand.io.runs.data import read_features
from measurand.io.runs.options import RunOptions
from measurand.io.runs.parsed import ParsedRuns
from measurand.io.table import find_table_rows, parse_table, to_grid

#: The options of the second file, by their names in `SampleOptions`.
_RENAMED_OPTIONS = {
    "sheet": "data_sheet",
    "header": "data_header",
    "row_names": "data_row_names",
    "transpose": "transpose_data",
}


def load_similarity(
    runs: ParsedRuns, options: RunOptions, notes: list[str]
) -> tuple[Similarity | None, list[str]]:
    """Return the similarity, and the names that ``drop`` matched in the data."""
    path = options.data or options.similarity
    if not isinstance(path, Path):
        return path and _match_indices(path, runs, options), []
    shared = "target", "drop", "keep", "encoding", "decimal_comma", "thousands", "na"
    sources = dict(zip(shared, shared, strict=True)) | _RENAMED_OPTIONS
    file_options = SampleOptions(
        **{name: getattr(options, source) for name, source in sources.items()}
    )
    threshold = THRESHOLD_OPTION.default if options.threshold is None else options.threshold
    dropped: list[str] = []
    with add_path_to_errors(path):
        try:
            if options.data:
                X, dropped = read_features(path, runs, file_options, options, notes)
                X = _remove_default_names(X, runs)
                similarity = Similarity.from_data(
                    X, options.method or "pearson", threshold, keep=X.columns
                )
            else:
                matrix = _convert_distances(_read_matrix(path, file_options), options)
                kind = "distances" if options.distances else "similarities"
                notes.append(f"Read the {kind} of {matrix.shape[1]} features from {path}.")
                similarity = Similarity(_remove_default_names(matrix, runs), threshold)
        except InputError as error:
            raise InputError(*map(_rename_option, error.args[0].parts)) from None
    return _match_indices(similarity, runs, options), dropped


def _rename_option(part: str | WayOut) -> str | WayOut:
    if isinstance(part, WayOut) and part.option in _RENAMED_OPTIONS:
        return part._replace(option=_RENAMED_OPTIONS[part.option])
    return part


def _read_matrix(path: Path, options: SampleOptions) -> pd.DataFrame:
    with open_contents(Dataset, path, options) as contents:
        if is_array(contents.table):
            return pd.DataFrame(
                contents.table.toarray() if hasattr(contents.table, "toarray") else contents.table
            )
        rows = find_table_rows(grid := to_grid(contents.table))
        has_header = isinstance(grid, FrameGrid) or _has_header(rows, options)
        table = parse_table(grid, rows, has_header, options)
    labels = None
    if table.names[0] == "" or len(table.names) == len(table.frame) + 1:
        labels = list(map(str, table.get_labels(0).tolist()))
        table = table.take_columns(list(range(1, len(table.names))))
    numbers = table.number_format.parse_block(table.frame, {})
    for row, column in np.argwhere(np.isinf(numbers)):
        cell = table.frame.iloc[row, column]
        raise InputError(f"It holds {cell!r}. Only the first row and column may hold names.")
    names = (
        list(map(str, table.names))
        if has_header
        else labels or list(map(str, range(len(table.names))))
    )
    if labels and sorted(labels) == sorted(names):
        return pd.DataFrame(numbers, labels, names).loc[names]
    if len(names) == len(numbers) and (labels is None or is_counter(labels)):
        labels = names  # rows without names follow the header
    return pd.DataFrame(numbers, labels, names)


def _has_header(rows: list[Row], options: SampleOptions) -> bool:
    """A wrong result leaves a matrix that is not square, which is refused."""
    if options.header is not None:
        return options.header
    corner, *cells = rows[0].cells
    has_words = not all(is_number(cell) or cell in options.missing_markers for cell in cells)
    largest = max((float(cell.replace(",", ".")) for cell in cells if is_number(cell)), default=0)
    return not corner or has_words or largest >= 2 or len(rows) == len(cells) + 2


def _convert_distances(matrix: pd.DataFrame, options: RunOptions) -> pd.DataFrame:
    if (
        options.distances is None
        and len(matrix) == matrix.shape[1]
        and not np.diagonal(matrix).any()
    ):
        raise build_yes_no_question(
            "The diagonal is 0, as that of distances is.",
            "distances",
            "the similarity is 1 - distance",
            "the other cells are similarities",
        )
    if options.distances and matrix.max(axis=None) > 1:
        raise InputError(
            "With ", WayOut("distances", verb=""), " the matrix must lie between 0 and 1."
        )
    return 1 - matrix if options.distances else matrix


def _remove_default_names(frame: Any, runs: ParsedRuns) -> Any:
    """Read the header 0, 1, 2, ... that pandas gives to an array as no names at all."""
    if is_counter(frame.columns, [0]) and not (
        runs.has_names and set(runs.names) <= set(frame.columns)
    ):
        return pd.DataFrame(frame.to_numpy(), copy=False)
    return frame


def _match_indices(similarity: Similarity, runs: ParsedRuns, options: RunOptions) -> Similarity:
    """Put the features in the order in which runs without names count them."""
    if runs.has_names:
        return similarity
    indices = runs.get_indices(options)
    if labels := similarity.feature_names:
        for start in 0, 1:
            numbers = [str(number) for number in range(start, start + len(labels))]
            if set(labels) == set(numbers):  # such labels are indices, in whatever order
                similarity = similarity.aligned(numbers)
        index_by_label = {
            label: index for index, label in enumerate(similarity.feature_names or ())
        }
        by_name = [index_by_label.get(name) for name in runs.names]
        if (
            runs.layout == "indices"
            and not options.layout
            and None not in by_name
            and by_name != indices
        ):
            raise build_question(
                f"The numbers {format_items(runs.names, 3)} are also names of features.",
                {
                    "they are those names": {"layout": "names"},
                    "they are indices": {"layout": "indices"},
                },
            )
    is_open = runs.layout == "indices" and options.one_based is None
    if is_open and min(indices, default=0) > 0 and max(indices) < similarity.n_features:
        raise build_yes_no_question(
            "No run has the first or the last index, so the indices may count from 0 or from 1.",
            "one_based",
            "they count from 1, as in R",
            "they count from 0",
        )
    return similarity


def check_option_needs(options: RunOptions) -> None:
    """Reject options that have no effect."""
    if options.similarity and options.data:
        raise InputError("Give ", WayOut("data", verb=""), " or a similarity, not both.")
    matrix = options.similarity if isinstance(options.similarity, Path) else None
    needs: dict[str, tuple[object, object]] = {
        "target method transpose_data data_row_names data_missing": (
            options.data,
            WayOut("data", verb=""),
        ),
        "distances": (matrix, "a file of similarities"),
        "threshold data_header": (options.data or matrix, "a file of similarities or data"),
        "data_sheet": (options.data or matrix, "a workbook of similarities or data"),
    }
    values = attrs.asdict(options, recurse=False)
    for names, (is_met, need) in needs.items():
        for name in (name for name in names.split() if values[name] is not None and not is_met):
            raise InputError(WayOut(name, verb=""), " needs ", need, ".")
    if options.threshold is not None:
        THRESHOLD_OPTION.validate_value(options.threshold)
