"""Excel and OpenDocument workbooks."""

from itertools import islice
from pathlib import Path
from typing import Any

lazy from python_calamine import CalamineWorkbook, CellError

from measurand.compute import isolate_warnings
from measurand.errors import InputError, format_items, format_suggestion
from measurand.inputs.datasets.datasets import Dataset
from measurand.inputs.runs.base import Runs
from measurand.io import Contents, TextGrid, require_extra, translate_errors
from measurand.io.grid import HEAD_ROWS, CellGrid, format_cell
from measurand.io.questions import build_question
from measurand.io.sheet_limits import check_archive, check_extent
from measurand.spec.reader import Reader


def read_workbook(
    path: Path, sheet: str | None = None, target: str | None = None, separator: str | None = None
) -> Contents:
    require_extra("python_calamine", "excel")
    path = path.resolve(strict=True)
    with translate_errors("a workbook"), isolate_warnings(DeprecationWarning):
        check_archive(path, sheet)
        with CalamineWorkbook.from_path(path) as book:
            names = book.sheet_names
            if sheet is not None and sheet not in names:
                raise InputError(f"There is no sheet {sheet!r}. {format_suggestion(sheet, names)}")
            sheets = {name: book.get_sheet_by_name(name) for name in ([sheet] if sheet else names)}
            name = _choose_sheet(sheets, target)
            height, width = sheets[name].height, sheets[name].width
            check_extent(name, height, width, height * width)
            rows = [
                [cell.value if type(cell) is CellError else cell for cell in row]
                for row in sheets[name].to_python(preserve_errors=True)
            ]
    if not rows:
        raise InputError(f"Sheet {name!r} is empty.")
    notes = [f"Read sheet {name!r} of {format_items(names)}."] if len(sheets) > 1 else []
    if width == 1:  # lists, or lines of CSV, that were pasted into one column
        lines = "\n".join(format_cell(cell) for [cell] in rows)
        return Contents(TextGrid(lines, separator), "workbook", notes=notes)
    return Contents(CellGrid(rows), "workbook", notes=notes)


def _choose_sheet(sheets: dict[str, Any], target: str | None) -> str:
    """Return the only sheet that holds a table, or the only table that holds the target."""
    filled = [name for name, sheet in sheets.items() if sheet.height]
    tables = [name for name in filled if sheets[name].height > 1]
    with_target = [name for name in tables if target and _has_cell(sheets[name], target)]
    candidates = with_target or tables or filled or list(sheets)[:1]
    if len(candidates) > 1:
        answers = {
            f"it is {name!r}, of {sheets[name].height} x {sheets[name].width}": {"sheet": name}
            for name in candidates[:8]
        }
        raise build_question(f"{len(candidates)} sheets hold a table.", answers)
    return candidates[0]


def _has_cell(sheet: Any, text: str) -> bool:
    cells = (cell for row in islice(sheet.iter_rows(), HEAD_ROWS) for cell in row)
    return text.strip().casefold() in (format_cell(cell).strip().casefold() for cell in cells)


READER = Reader((Dataset, Runs), (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook)
