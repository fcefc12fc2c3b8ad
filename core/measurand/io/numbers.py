"""Parse numbers with decimal commas or thousands separators, and ask about ambiguous ones."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np
lazy import pandas as pd

from measurand.arrays import Floats
from measurand.io.cells import is_number, normalize_cell
from measurand.io.grid import Row
from measurand.io.options import THOUSANDS_NAMES, FileOptions
from measurand.io.questions import build_question

#: A number whose mark may be the decimal mark or a thousands separator.
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SEPARATOR_CLASSES = {",": "[,]", ".": "[.]", "'": "['’]", " ": "[ \xa0\u202f]"}
_GROUPED = {
    mark: re.compile(
        rf"[-+\u2212]?([1-9]\d{{0,2}}({_SEPARATOR_CLASSES[mark]}\d{{3}})+|\d+)({decimal}\d+)?"
    )
    for mark, decimal in {",": r"\.", ".": ",", "'": r"\.", " ": "[.,]"}.items()
}
BOOLEANS = {"false": 0, "true": 1}


class NumberFormat(NamedTuple):
    """How a table writes its numbers and missing values."""

    #: None if neither the options nor the first rows determine it.
    decimal_comma: bool | None
    thousands: str | None
    missing_markers: Collection[str]

    @classmethod
    def from_options(cls, options: FileOptions) -> NumberFormat:
        return cls(options.decimal_comma, options.thousands, options.missing_markers)

    @classmethod
    def from_rows(cls, rows: Sequence[Row], separator: str, options: FileOptions) -> NumberFormat:
        decimal_comma = options.decimal_comma
        if decimal_comma is None and options.thousands in (",", "."):
            decimal_comma = options.thousands == "."
        if decimal_comma is None:
            if _has_decimal_mark(rows, ",", is_customary=separator == ";"):
                decimal_comma = True
            elif _has_decimal_mark(rows, ".", is_customary=False):
                decimal_comma = False
        return cls.from_options(options)._replace(decimal_comma=decimal_comma)

    def parse_cell(self, cell: str) -> float:
        """Return the number in a cell, NaN if it is missing, and infinity if it is text."""
        if cell in self.missing_markers:
            return math.nan
        marks = self.thousands or ("" if is_number(cell) else _GROUPED)
        if mark := next((mark for mark in marks if _GROUPED[mark].fullmatch(cell)), None):
            cell = normalize_cell(re.sub(_SEPARATOR_CLASSES[mark], "", cell))
        other_mark = {True: ".", False: ",", None: "\0"}[self.decimal_comma]
        if is_number(cell) and other_mark not in cell:
            return float(cell.replace(",", "."))
        return BOOLEANS.get(cell.lower(), math.inf)

    def parse_column(self, cells: Collection[str]) -> Floats:
        """Like `parse_cell`, but raise a question if the cells may have thousands separators."""
        present = [cell for cell in cells if cell not in self.missing_markers]
        decimal_mark = {True: ",", False: ".", None: None}[self.decimal_comma]
        for mark, pattern in () if self.thousands else _GROUPED.items():
            if mark != decimal_mark and all(map(pattern.fullmatch, present)):
                for cell in present:
                    if (match := pattern.fullmatch(cell)) and match[2]:
                        raise _build_thousands_question(cell, mark)
        return np.fromiter(map(self.parse_cell, cells), float, len(cells))

    def parse_block(self, frame: pd.DataFrame, words: dict[str, int]) -> Floats:
        """Return a frame as `parse_cell` does. ``words`` has the values of further words."""
        is_text = np.array([dtype.kind not in "biuf" for dtype in frame.dtypes.tolist()], bool)
        if not is_text.any():
            return np.asarray(frame.to_numpy(float, copy=True, na_value=np.nan))
        numbers = np.empty(frame.shape)
        numbers[:, ~is_text] = frame.loc[:, ~is_text].to_numpy(float, na_value=np.nan)
        codes, distinct = pd.factorize(frame.loc[:, is_text].to_numpy(object).ravel())
        cells = [normalize_cell(str(cell)) for cell in distinct]
        values = np.array(
            [words.get(cell, words.get(cell.lower(), np.inf)) for cell in cells], float
        )
        is_numeric = np.array(
            [cell[-1:].isdigit() and not re.search("[a-df-z]", cell, re.I) for cell in cells], bool
        )
        values[is_numeric] = self.parse_column(
            [c for c, n in zip(cells, is_numeric, strict=True) if n]
        )
        for index in np.flatnonzero(~is_numeric & np.isinf(values)).tolist():
            values[index] = self.parse_cell(cells[index])
        numbers[:, is_text] = np.append(values, np.nan)[codes].reshape(len(frame), -1)
        return numbers


def _has_decimal_mark(rows: Sequence[Row], mark: str, is_customary: bool) -> bool:
    """Return whether a numeric column has a number in which ``mark`` is the decimal mark."""
    if not any(mark in "".join(row.cells) for row in rows):
        return False
    for column in zip(*(row.cells for row in rows), strict=False):
        marked = (cell for cell in column if mark in cell and is_number(cell))
        is_proof = any(is_customary or not _AMBIGUOUS.fullmatch(cell) for cell in marked)
        if is_proof and 2 * sum(map(is_number, column)) > sum(map(bool, column)):
            return True
    return False


def check_points(columns: Iterable[Collection[str]], separator: str) -> None:
    """Raise a question if every point may be a thousands separator, as in 950 and 1.300."""
    columns = list(columns)
    pointed = sorted(cell for cells in columns for cell in cells if "." in cell)
    # A program that writes 950 for 950.000 would not write 1.300 for 1.3.
    is_uneven = any(
        any("." in cell and cell.endswith("0") for cell in cells)
        and any(cell.isdigit() and int(cell) for cell in cells)
        for cells in columns
    )
    if pointed and all(map(_AMBIGUOUS.fullmatch, pointed)) and (separator == ";" or is_uneven):
        raise _build_thousands_question(pointed[0], ".")


def _build_thousands_question(cell: str, mark: str) -> Exception:
    grouped = {"thousands": THOUSANDS_NAMES[mark]}
    if not _AMBIGUOUS.fullmatch(cell):
        return build_question(f"The {mark!r} in {cell!r} may mark thousands.", {"it does": grouped})
    return build_question(
        f"The {mark!r} in {cell!r} may mark decimals or thousands.",
        {
            f"it is {cell.replace(mark, '')}": grouped,
            f"it is {float(cell.replace(mark, '.')):g}": {"decimal_comma": mark == ","},
        },
    )
