"""Find the table in a grid, and parse it once into a frame."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from measurand.errors import InputError, format_items
from measurand.io.cells import is_counter, is_number, is_unnamed, normalize_cell, normalize_cells
from measurand.io.delimited import TextGrid
from measurand.io.grid import FrameGrid, Grid, ParseRequest, Row, check_width
from measurand.io.numbers import NumberFormat, check_points
from measurand.io.options import FileOptions

_MAX_CHECKED_COLUMNS = 100
# An alias is evaluated lazily. In a field's annotation, `pd` itself would trigger the import.
type _Frame = pd.DataFrame


class Table(NamedTuple):
    #: The name of each column: "" if it has none, and its index if the table has no header.
    names: list[Any]
    frame: _Frame
    number_format: NumberFormat

    def take_columns(self, indices: list[int]) -> Table:
        if len(indices) == len(self.names):
            return self
        names = [self.names[index] for index in indices]
        return self._replace(names=names, frame=self.frame.take(indices, axis=1))

    def check_named(self, start: int = 0) -> None:
        """Raise if a column from index ``start`` on has no name."""
        if "" in self.names[start:]:
            number = self.frame.columns[self.names.index("", start)] + 1
            raise InputError(f"Column {number} holds values but has no name. Name or remove it.")

    def get_labels(self, index: int) -> pd.Index:
        """Return a column of names."""
        column = self.frame.iloc[:, index]
        column = column.fillna("") if column.dtype == "str" else column
        if column.dtype.kind == "O" and (column.dtype != "str" or _has_special_characters(column)):
            cells = column.tolist()
            return pd.Index(
                [normalize_cell(c) if isinstance(c, str) else c for c in cells], name=""
            )
        return pd.Index(column.array, name="")


def _has_special_characters(column: pd.Series) -> bool:
    return bool(not column.str.isascii().all() or not column.str.strip().equals(column))


def to_grid(table: Any, *, for_runs: bool = False) -> Grid:
    """Wrap a frame or an array. A frame's index becomes leading columns, unless it is the default.

    ``for_runs`` keeps the names of index levels, and writes a cell that holds a list as JSON.
    """
    if isinstance(table, Grid):
        return table
    frame = pd.DataFrame(table)
    if any(frame.index.names) or not frame.index.equals(pd.RangeIndex(len(frame))):
        names = [name if for_runs and name else "" for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    for index in np.flatnonzero(frame.dtypes == "object").tolist() if for_runs else ():
        frame.isetitem(index, frame.iloc[:, index].map(_serialize_list))
    return FrameGrid(frame)


def _serialize_list(cell: Any) -> Any:
    is_list = isinstance(cell, list | tuple | np.ndarray)
    return json.dumps(np.asarray(cell, object).tolist()) if is_list else cell


def get_width(rows: Sequence[Row]) -> int:
    return Counter(len(row.cells) for row in rows).most_common(1)[0][0]


def find_table_rows(grid: Grid, column_name: str | None = None) -> list[Row]:
    """Return the first rows of the table, below any title. ``column_name`` is in the header."""
    rows = grid.head
    if isinstance(grid, FrameGrid):
        return rows
    if [len(row.cells) for row in rows[:2]] == [1, 2] and rows[1].cells[0] == "1":
        return rows  # R's write.table of a vector
    # A title fills far fewer cells than the rows of the table.
    counts = [sum(map(bool, row.cells[1:])) for row in rows]
    while 2 * counts[-len(rows)] < max(counts) and not all(
        map(is_number, filter(None, rows[0].cells))
    ):
        rows = rows[1:]
    name = normalize_cell(column_name or "").casefold()
    for start, (_, cells) in enumerate(rows[:-1] if name and not is_number(name) else ()):
        if name in (folded := list(map(str.casefold, cells))):
            index = folded.index(name)
            # A column's name, unlike a class, does not recur below it.
            below = (
                cell.casefold()
                for row in rows[start + 1 :]
                for cell in row.cells[index : index + 1]
            )
            if start == 0 or not (any(map(is_number, cells)) or name in below):
                return rows[start:]
    return rows


def describe_title(grid: Grid, rows: list[Row]) -> list[str]:
    if not (skipped := grid.head[: -len(rows)]):
        return []
    first = next(filter(None, skipped[0].cells))
    return [f"Skipped {len(skipped)} line(s) above the table, from {first[:40]!r}."]


def align_header(rows: list[Row]) -> list[str]:
    """Return the first row, with a name for each column of the rows below it if it can be."""
    names = rows[0].cells
    if len(rows) == 1:
        return names
    width = get_width(rows[1:])
    if names[0] == "#" and len(names) == width + 1:  # NumPy writes its header as a comment
        return names[1:]
    while len(names) > width and not names[-1]:
        names = names[:-1]
    if len(names) != width - 1 or any(len(row.cells) == len(names) for row in rows[1:]):
        return names
    if not any(row.cells[-1] for row in rows[1:]):  # the rows end in a separator
        return [*names, ""]
    # R gives the row names no name. A column of fractions has more likely lost its name.
    labels = [row.cells[0] for row in rows[1:]]
    are_fractions = all(map(is_number, labels)) and not all(map(str.isdigit, labels))
    are_names = len(set(labels)) == len(labels) and (not are_fractions or set(labels) <= set(names))
    return ["", *names] if are_names else names


def parse_table(
    grid: Grid,
    rows: list[Row],
    has_header: bool,
    options: FileOptions,
    text_columns: Collection[int] = (),
    name_columns: Collection[int] = (),
) -> Table:
    """Parse the table that starts with ``rows``, without the columns that are entirely blank.

    ``text_columns`` stay as they are written. So do ``name_columns`` and leading columns without a
    name, in which NA is a name too.
    """
    if not (body := rows[has_header:]):
        raise InputError("The table has no rows below its first line.")
    width = get_width(body)
    names: list[Any] = list(range(width))
    if has_header:
        names = ["" if is_unnamed(name) else name for name in align_header(rows)]
        if len(names) != width and not any(len(row.cells) == len(names) for row in body):
            raise InputError(
                f"The header has {len(names)} name(s), but the rows have {width} fields: "
                f"{format_items(names)}. Give each column a name."
            )
    check_width(body, width := len(names))
    number_format = NumberFormat.from_rows(body, grid.separator, options)
    # Declared types slow pandas down, and a column that holds a word is text anyway.
    typed = [index for index in text_columns if not _has_word(body, index, options)]
    request = ParseRequest(
        body[0].number, width, typed, options.missing_markers, bool(number_format.decimal_comma)
    )
    # The copy consolidates the columns into a few blocks, which makes later steps fast.
    frame = grid.parse_frame(request).copy()
    blank = [
        index
        for index, name in enumerate(names)
        if (name == "" or name == width - 1) and not any(row.cells[index] for row in body)
        if frame[index].isna().all()
    ]
    leading = range(next((index for index, name in enumerate(names) if name != ""), 0))
    for index in {*name_columns, *leading}.difference(blank):
        if not _is_parsed_verbatim(frame[index]):
            verbatim = request._replace(columns=[index], text_columns=[index], missing_markers=())
            frame[index] = grid.parse_frame(verbatim)[index]
    if number_format.decimal_comma is None and isinstance(grid, TextGrid):
        _check_float_columns(grid, frame, request)
    table = Table(names, frame.reset_index(drop=True), number_format)
    return table.take_columns([index for index in range(width) if index not in blank])


def _has_word(rows: list[Row], index: int, options: FileOptions) -> bool:
    not_words = {*options.missing_markers, "true", "false", "inf", "infinity", "nan"}
    cells = (row.cells[index] for row in rows)
    return any(c[:1].isalpha() and c not in not_words and c.lower() not in not_words for c in cells)


def _is_parsed_verbatim(column: pd.Series) -> bool:
    if column.dtype.kind != "i":
        return column.dtype == "str" and not column.hasnans
    return is_counter(column.iloc[:1]) and bool((np.diff(column.to_numpy()) == 1).all())


def _check_float_columns(grid: Grid, frame: pd.DataFrame, request: ParseRequest) -> None:
    dtypes = enumerate(frame.dtypes.tolist())
    indices = [index for index, dtype in dtypes if dtype.kind == "f"][:_MAX_CHECKED_COLUMNS]
    if indices and (grid.separator == ";" or (frame[indices] % 1 > 0).any(axis=None)):
        texts = grid.parse_frame(request._replace(columns=indices, text_columns=indices))
        columns = (normalize_cells(cells.dropna().unique().tolist()) for _, cells in texts.items())
        check_points(columns, grid.separator)
