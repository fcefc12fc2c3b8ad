"""Separate the numbers of a matrix from the columns and rows that are no part of it."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from measurand.arrays import Floats
from measurand.errors import InputError, format_items
from measurand.io.cells import MISSING_MARKER_HINT, is_counter
from measurand.io.grid import format_cell
from measurand.io.headers import RUN_HEADERS
from measurand.io.lookup import find_indices, find_names
from measurand.io.questions import (
    build_yes_no_question,
    format_drop_or_keep,
    format_question,
    raise_problems,
)
from measurand.io.runs import hints
from measurand.io.runs.columns import Column, Kind, classify_numbers
from measurand.io.runs.options import RunOptions
from measurand.io.runs.parsed import FLAG_WORDS
from measurand.io.table import Table


class Matrix(NamedTuple):
    numbers: Floats
    is_mask: bool
    #: These are empty if the file has no header, or no column of names.
    column_names: list[str]
    row_labels: list[str]
    has_run_columns: bool
    groups: list[str]
    dropped: tuple[str, ...]


def extract_matrix(table: Table, options: RunOptions, label_index: int | None) -> Matrix:
    """Separate the numbers from the columns and rows that label them, or are dropped."""
    has_header = isinstance(table.names[0], str)
    names = list(map(str, table.names))
    numbers = table.number_format.parse_block(table.frame, FLAG_WORDS)
    dropped = find_indices(options.drop, names) if has_header else []
    if label_index is None:
        label_index = _find_label_column(table, numbers, dropped, options)
    labels = [] if label_index is None else list(map(format_cell, table.get_labels(label_index)))
    if dropped_rows := find_indices(options.drop, [] if is_counter(labels) else labels):
        numbers = np.delete(numbers, dropped_rows, axis=0)
        table = table._replace(frame=table.frame.drop(index=dropped_rows))
    dropped_names = (*(names[index] for index in dropped), *(labels[row] for row in dropped_rows))
    kinds = classify_numbers(numbers)
    by = find_indices(options.by, names, "by")
    leading = [index for index in range(label_index or 0) if not names[index]]
    excluded = {*dropped, *by, *leading, label_index}
    run = _find_run_columns(table, kinds, excluded, options)
    indices = [index for index in range(len(names)) if index not in excluded and index not in run]
    body = table.take_columns(indices)
    numbers = numbers.take(indices, axis=1) if len(indices) < len(names) else numbers
    body.check_named()
    if len(numbers) < 2 or not indices:
        raise InputError("Stability needs at least two runs of two features.")
    kinds = kinds[indices]
    is_mask = options.layout == "masks" or (not options.layout and _is_mask(numbers, kinds))
    if not is_mask and any(dtype.kind == "O" for dtype in body.frame.dtypes.tolist()):
        numbers = table.number_format.parse_block(body.frame, {})  # among weights, "." is no 0
        kinds = classify_numbers(numbers)
    for index in np.flatnonzero(np.isnan(numbers).all(axis=0)).tolist():
        if hints.FEATURE_HINT.fullmatch(name := str(body.names[index])) or name in ("name", "id"):
            raise InputError(f"Column {name!r}, which should name the features, is empty.")
    if len(indices) == 1 or not (is_mask or options.keep):
        _check_statistics([names[index] for index in indices], len(numbers), bool(labels))
    raise_problems(_find_foreign_columns(body, numbers, kinds, is_mask, options))
    methods = (map(format_cell, table.frame.iloc[:, index].tolist()) for index in by)
    return Matrix(
        numbers,
        is_mask,
        body.names if has_header else [],
        [label for label in labels if label not in dropped_names],
        bool(by or run),
        list(map(", ".join, zip(*methods, strict=True))),
        dropped_names,
    )


def _find_run_columns(
    table: Table, kinds: np.ndarray, excluded: set[int | None], options: RunOptions
) -> list[int]:
    """Return the columns that number the runs. A feature may be named "split" or "rep" too."""
    declared = find_indices(options.run, table.names, "run")
    skipped = {*excluded, *declared, *find_indices(options.keep, table.names)}
    candidates = [
        j
        for j in find_indices(RUN_HEADERS, table.names)
        if j not in skipped and kinds[j] != Kind.FRACTIONS
    ]
    usual_kind = (
        np.median(np.delete(kinds, candidates)) if len(candidates) < len(kinds) else Kind.TEXT
    )
    # These columns hold values that the matrix could hold.
    ambiguous = [j for j in candidates if kinds[j] == Kind.FLAGS or kinds[j] == usual_kind]
    keys = [
        j for j in (*excluded, *declared, *candidates) if j is not None and table.names[j] != ""
    ]
    if ambiguous and table.frame.iloc[:, keys].duplicated().any():
        return declared + [j for j in candidates if j not in ambiguous]
    if trailing := [
        table.names[j] for j in ambiguous if j >= len({*excluded, *declared, *candidates} - {None})
    ]:
        cause = f"{format_items(trailing)} may number the runs."
        raise_problems([format_drop_or_keep(cause, trailing, "feature")])
    return declared + candidates


def _find_label_column(
    table: Table, numbers: Floats, dropped: list[int], options: RunOptions
) -> int | None:
    """Return the index of the column that names the rows."""
    if options.row_names is not None:
        return 0 if options.row_names else None
    index = next((index for index in range(len(table.names)) if index not in dropped), 0)
    kinds = classify_numbers(numbers[:, index : index + 1000])
    is_unique = table.frame.iloc[:, index].is_unique
    if table.names[index] == "":
        is_index = is_counter(table.frame.iloc[:, index]) and kinds[1:2] == Kind.TEXT
        is_text = is_index and np.isinf(numbers[:, index + 1]).all()
        return index + bool(is_text and table.frame.iloc[:, index + 1].is_unique)
    if not is_unique or str(table.names[index]).casefold() in RUN_HEADERS:
        return index if is_unique and kinds[0] == Kind.TEXT else None
    others = np.median(kinds[1:]) if len(kinds) > 1 else Kind.TEXT
    is_text = 2 * np.isinf(numbers[:, index]).sum() > len(numbers)
    if is_text or (kinds[0] == Kind.INTEGERS and others == Kind.FLAGS):
        return index
    if (
        kinds[0] <= Kind.INTEGERS
        and others == Kind.FRACTIONS
        and not find_names(options.keep, table.names[:1])
    ):
        cause = "The first column holds integers, unlike the others."
        raise build_yes_no_question(cause, "row_names", "it names the lines", "it holds weights")
    return None


def _is_mask(numbers: Floats, kinds: np.ndarray) -> bool:
    flag_count = ((kinds == Kind.FLAGS) & (numbers == 1).any(axis=0)).sum()
    return bool(flag_count >= np.isin(kinds, (Kind.INTEGERS, Kind.FRACTIONS)).sum())


def _check_statistics(names: list[str], row_count: int, has_labels: bool) -> None:
    count = sum(bool(hints.STATISTIC_HINT.fullmatch(name)) for name in names[:100])
    if len(names) == 1 or (count > 1 and count >= len(names) * (0.5 if has_labels else 0.7)):
        raise InputError(
            f"The columns {format_items(names, 8)} are the results of a single run, for each of "
            f"{row_count} features. Pass one file for each run, or a table with a column that "
            "names the run and one that names the feature."
        )


def _find_foreign_columns(
    table: Table, numbers: Floats, kinds: np.ndarray, is_mask: bool, options: RunOptions
) -> Iterator[str]:
    """Yield a problem for each column that is no part of the matrix, or has invalid cells."""
    is_foreign = kinds > (Kind.FLAGS if is_mask else Kind.FRACTIONS)
    # Integers under a name such as "seed", among fractional weights.
    is_unusual = (kinds == Kind.INTEGERS) & (np.median(kinds) == Kind.FRACTIONS)
    for index in np.flatnonzero(is_unusual).tolist():
        name = str(table.names[index])
        is_foreign[index] = bool(hints.RUN_HINT.fullmatch(name) and name not in options.keep)
    foreign: dict[str, Column] = {}
    for index in np.flatnonzero(is_foreign).tolist():
        name = str(table.names[index])
        column = Column(table.frame.iloc[:, index], table.number_format)
        if kinds[index] == Kind.TEXT and np.isfinite(numbers[:, index]).any():
            words = [column.values[code] for code in set(column.codes[np.isinf(numbers[:, index])])]
            are_markers = all(MISSING_MARKER_HINT.fullmatch(word) for word in words)
            yield format_question(
                f"Column {name!r} holds {format_items(words, 3)} among numbers. Fix it.",
                {"that marks a feature without a value": {"na": words, "missing": "drop"}}
                if are_markers
                else {},
            )
        else:
            foreign[name] = column
    if not foreign:
        return
    name, column = next(iter(foreign.items()))
    values = format_items(sorted(set(column.values) - {"0", "1"}), 3)
    cause = f"Column {name!r} holds {values}, not {'0 or 1' if is_mask else 'weights'}."
    methods = [
        name
        for name, column in foreign.items()
        if 1 < len(column.values) < len(numbers) and not options.transpose
        if column.kind == Kind.TEXT or hints.METHOD_HINT.fullmatch(name)
    ]
    answers: dict[str, Any] = {}
    if methods:
        others = [name for name in foreign if name not in methods]
        answers[f"{format_items(methods)} names the methods"] = {"by": methods} | (
            {"drop": others} if others else {}
        )
    if not any(map(hints.METHOD_HINT.fullmatch, methods)):
        answers[f"{format_items(foreign)} is no part of the matrix"] = {"drop": list(foreign)}
    yield format_question(cause, answers if isinstance(table.names[0], str) else {})
