"""Join files that each hold one run into a long table."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
lazy import pandas as pd

from measurand.errors import InputError, format_items
from measurand.inputs.runs.base import Runs
from measurand.io.delimited import TextGrid
from measurand.io.files import add_path_to_errors
from measurand.io.grid import FrameGrid, Grid
from measurand.io.headers import FEATURE_HEADERS
from measurand.io.lookup import check_unique, find_indices
from measurand.io.numbers import NumberFormat
from measurand.io.questions import build_question, build_yes_no_question
from measurand.io.readers import open_contents
from measurand.io.runs.columns import Column
from measurand.io.runs.hints import FEATURE_HINT
from measurand.io.runs.layouts import parse_role_table
from measurand.io.runs.lists import check_printed_text
from measurand.io.runs.options import RunOptions
from measurand.io.runs.printed import open_run_grid
from measurand.io.table import Table, align_header, find_table_rows

_LIST_HEADER_HINT = re.compile(rf"x|V1|0|id|name|{FEATURE_HINT.pattern}", re.IGNORECASE)


def join_run_files(
    paths: Sequence[Path], input_type: type[Runs], options: RunOptions
) -> tuple[Table, Column]:
    """Return the long table, and the file of each of its rows."""
    check_unique([str(path.resolve()) for path in paths], "The files")
    tables = []
    for path in paths:
        with add_path_to_errors(path), open_contents(input_type, path, options) as contents:
            if isinstance(contents.table, Runs):
                raise InputError("It holds several runs, so it must be the only file.")
            tables.append(_parse_file(*open_run_grid(contents, options)))
    widest = max(tables, key=lambda table: len(table.names))
    frames = []
    for path, table in zip(paths, tables, strict=True):
        # A header without rows looks like a list.
        is_list = len(table.names) == 1 and len(table.frame) <= len(widest.names)
        if table.frame.empty or (
            is_list and len(widest.names) > 1 and set(table.frame[0]) <= set(widest.names)
        ):
            frames.append(pd.DataFrame([[np.nan] * len(widest.names)]))
        elif sorted(map(str, table.names)) == sorted(map(str, widest.names)):
            order = [table.names.index(name) for name in widest.names]
            frames.append(table.frame.take(order, axis=1).set_axis(range(len(order)), axis=1))
        else:
            raise InputError(
                f"Each file must hold one run, under the same header. {path} has the columns "
                f"{format_items(table.names)}, but another has {format_items(widest.names)}."
            )
    formats = [table.number_format for table in tables]
    number_format = next((f for f in formats if f.decimal_comma is not None), formats[0])
    codes = np.repeat(np.arange(len(paths)), list(map(len, frames)))
    files = pd.Series(pd.Categorical.from_codes(codes, list(map(str, paths))))
    joined = Table(widest.names, pd.concat(frames, ignore_index=True), number_format)
    return joined, Column(files, number_format)


def _parse_file(grid: Grid, options: RunOptions) -> Table:
    """Return a table, or a list as a table of one column."""
    number_format = NumberFormat.from_options(options)
    if not any(any(row.cells) for row in grid.iter_rows()):
        if not options.empty_runs:
            raise build_question(
                "The file is empty.", {"its run selected nothing": {"empty_runs": True}}
            )
        return Table(["feature"], pd.DataFrame(), number_format)
    if isinstance(grid, TextGrid) and not options.separator and len(grid.top_lines) > 1:
        grid = grid if grid.has_columns else TextGrid(grid.text, "\t")
    rows = find_table_rows(grid, options.feature)
    top = align_header(rows)
    is_known = bool(find_indices(options.feature or FEATURE_HEADERS, top))
    if len(top) > 1 and len(rows) > 1:
        table = parse_role_table(grid, rows, options)
        if (
            isinstance(table.names[0], int)
            and sum(dtype.kind == "O" for dtype in table.frame.dtypes) > 1
        ):
            raise InputError("It seems to hold several runs, so it must be the only file.")
        return table
    if len(top) > 1 and (is_known or options.header or not top[0]):
        return Table(top, pd.DataFrame(), number_format)
    first, *others = items = [cell for row in grid.iter_rows() for cell in row.cells if cell]
    has_header = isinstance(grid, FrameGrid) or is_known or options.header
    is_unlike = len(rows) > 2 and first.islower() and not any(map(str.islower, others))
    if has_header is None and (is_unlike or _LIST_HEADER_HINT.fullmatch(first)):
        cause = f"The first line, {first!r}, may be a header."
        raise build_yes_no_question(cause, "header", "it is one", "it is a feature")
    if options.layout != "names":
        check_printed_text(items)
    cells = pd.array(others if has_header else items, "str")
    return Table([options.feature or "feature"], pd.DataFrame({0: cells}), number_format)
