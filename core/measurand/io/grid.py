"""Rows of cells whose header and column roles are not yet known."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd

from measurand.errors import InputError, format_items
from measurand.io.cells import normalize_cells

#: The layout is determined from this many rows at the top, or fewer if they are long.
HEAD_ROWS = 60
MIN_HEAD_ROWS = 4
_HEAD_CELLS = 100_000


class Row(NamedTuple):
    #: From 1, counting blank rows.
    number: int
    cells: list[str]


class ParseRequest(NamedTuple):
    """The part of a grid to parse: the rows from ``first_row`` on, which have ``width`` cells."""

    first_row: int
    width: int
    #: The columns that stay text as it is written: 1.10 is not 1.1.
    text_columns: Collection[int]
    missing_markers: Collection[str]
    decimal_comma: bool = False
    #: The columns to return, if not all.
    columns: list[int] | None = None


class Grid(ABC):
    """The base of `TextGrid` and `CellGrid`."""

    separator = "\t"

    @abstractmethod
    def iter_rows(self) -> Iterator[Row]:
        """Yield all rows as normalized text, blank ones included."""

    @abstractmethod
    def parse_frame(self, request: ParseRequest) -> pd.DataFrame:
        """Return a frame without blank rows, whose columns are labelled by their indices."""

    @abstractmethod
    def drop_footer(self, row_count: int) -> Grid:
        """Return the grid without its last ``row_count`` non-blank rows."""

    def extract_rows(self, name: str) -> tuple[Grid, list[list[str]]]:
        """Return the rows that start with ``name``, and a grid in which they may be blanked."""
        rows = (row.cells for row in self.iter_rows() if row.cells)
        return self, [cells for cells in rows if cells[0].casefold() == name.casefold()]

    @cached_property
    def head(self) -> list[Row]:
        """The first non-blank rows."""
        head: list[Row] = []
        for row in (row for row in self.iter_rows() if any(row.cells)):
            head.append(row)
            if len(head) >= _count_head_rows(len(row.cells)):
                break
        if not head:
            raise InputError("The file is empty.")
        return head


class CellGrid(Grid):
    """Rows of Python values, as a workbook or JSON holds them. None and "" are blank."""

    def __init__(self, rows: Sequence[Sequence[Any]]) -> None:
        self.rows = rows

    def iter_rows(self) -> Iterator[Row]:
        for number, cells in enumerate(self.rows, 1):
            yield Row(number, normalize_cells(list(map(format_cell, cells))))

    def parse_frame(self, request: ParseRequest) -> pd.DataFrame:
        rows = [row for row in self.rows[request.first_row - 1 :] if not _is_blank(row)]
        if any(len(row) != request.width for row in rows):
            check_width(
                (r for r in self.iter_rows() if r.number >= request.first_row), request.width
            )
        frame = pd.DataFrame(rows, dtype=object)[request.columns or slice(None)]
        columns = {
            index: _convert_column(cells, index in request.text_columns, request.missing_markers)
            for index, cells in zip(frame.columns.tolist(), frame.to_numpy().T, strict=True)
        }
        return pd.DataFrame(columns)

    def drop_footer(self, row_count: int) -> Grid:
        filled = [index for index, row in enumerate(self.rows) if not _is_blank(row)]
        return CellGrid(self.rows[: filled[-min(row_count, len(filled))]])


class FrameGrid(Grid):
    """A frame, whose column names are the first row. Its columns keep their types."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame

    def iter_rows(self) -> Iterator[Row]:
        yield Row(1, normalize_cells(list(map(str, self.frame.columns))))
        block_size = _count_head_rows(self.frame.shape[1])
        for start in range(0, len(self.frame), block_size):
            block = self.frame.iloc[start : start + block_size]
            yield from map(Row, count(start + 2), format_rows(block))

    def parse_frame(self, request: ParseRequest) -> pd.DataFrame:
        frame = self.frame.iloc[request.first_row - 2 :].set_axis(
            range(self.frame.shape[1]), axis=1
        )
        return frame[request.columns] if request.columns else frame

    def drop_footer(self, row_count: int) -> Grid:
        return FrameGrid(self.frame.iloc[:-row_count])


def _count_head_rows(width: int) -> int:
    return min(HEAD_ROWS, max(MIN_HEAD_ROWS, _HEAD_CELLS // max(1, width)))


def format_cell(cell: Any) -> str:
    """Return a value as a user would type it: 3.0 is "3"."""
    if type(cell) is float and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return "" if cell is None or (type(cell) is float and math.isnan(cell)) else str(cell)


def format_rows(frame: pd.DataFrame) -> list[list[str]]:
    rows = frame.astype(object).to_numpy(na_value=None).tolist()
    return [normalize_cells(list(map(format_cell, cells))) for cells in rows]


def _is_blank(cells: Iterable[Any]) -> bool:
    return all(cell is None or (isinstance(cell, str) and not cell.strip()) for cell in cells)


def _convert_column(cells: np.ndarray, is_text: bool, missing_markers: Collection[str]) -> Any:
    values = [None if type(cell) is str and cell in missing_markers else cell for cell in cells]
    if is_text or not {type(value) for value in values} <= {int, float, bool, type(None)}:
        return pd.array([None if value is None else format_cell(value) for value in values], "str")
    return downcast_integers(np.array(values, float))


def downcast_integers(numbers: np.ndarray) -> np.ndarray:
    is_integer = (numbers == np.floor(numbers)) & (abs(numbers) < 2**53)
    return numbers.astype(int) if is_integer.all() else numbers


def check_width(rows: Iterable[Row], width: int) -> None:
    for number, cells in rows:
        if len(cells) != width and any(cells):
            raise InputError(
                f"Line {number} has {len(cells)} field(s), but the table has {width}: "
                f"{format_items(cells)}. Fix or remove it; quote a value that holds the separator."
            )
