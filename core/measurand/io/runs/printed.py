"""Split lists as Python, NumPy and R print them, or as people join and label them."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

import attrs

from measurand.io.cells import normalize_cell
from measurand.io.delimited import TextGrid
from measurand.io.grid import CellGrid, Grid, format_cell
from measurand.io.headers import RUN_LABEL
from measurand.io.readers import Contents
from measurand.io.runs.options import RunOptions
from measurand.io.table import to_grid

_STRING = r"""'[^'\n]*'|"[^"\n]*\""""
_EMPTY_LIST = r"(?:set|character|integer|numeric)\(0?\)"
# A parenthesis before a letter starts a name, such as (Intercept).
_OPENING = r"(?:c\(|[\[{]|\((?![A-Za-z]))"
# A whole list, which NumPy wraps over several lines.
_LIST = re.compile(
    rf"""^(?:{_EMPTY_LIST}|{_OPENING}((?:{_STRING}|[^][(){{}}"'])*+)[]}})]) *$""", re.MULTILINE
)
_NUMPY_SCALAR = re.compile(rf"\bnp\.\w+\(({_STRING}|[^()]*)\)")
# In order of precedence. The last three also occur inside names.
_DELIMITERS = (";", r"\|", ",", r"\s\+\s", "\n", r"\b\+\b", "/", r"\s+")
_UNAMBIGUOUS_DELIMITER = re.compile("|".join(_DELIMITERS[:-3]))
# The name of a run before its list: "lasso: a, b", "run1:a,b" or "run1 a,b".
_LABEL = rf'[^\n\t,;|:"]+:(?=\s|$)|(?:{RUN_LABEL.pattern})(?: *[:=]| )'
# Without a space, as in "chr1:500", a colon may be part of a feature's name.
_TIGHT_LABEL = r'[^\s,;|:"]+:'


def open_run_grid[O: RunOptions](contents: Contents, options: O) -> tuple[Grid, O]:
    """Return the cells of a file of runs, and the options that its format completes."""
    is_text = isinstance(contents.table, TextGrid) and options.layout != "gmt"
    if is_text and (grid := _unwrap_lists(contents.table, options)):
        return grid, attrs.evolve(
            options, header=bool(options.header), row_names=False, empty_runs=True
        )
    return to_grid(contents.table, for_runs=True), contents.complete_options(options)


def _unwrap_lists(grid: TextGrid, options: RunOptions) -> Grid | None:
    """If each line is a printed or labelled list, return a grid of only the items."""
    top = "".join(grid.top_lines[:1]).lstrip()
    pattern = re.compile(f"{_LABEL}|{_TIGHT_LABEL}" if options.row_names else _LABEL, re.IGNORECASE)
    text = None
    if options.row_names is not False and pattern.match(top):
        lines = list(filter(str.strip, grid.text.split("\n")))
        matches = [match for line in lines if (match := pattern.match(line))]
        if len({match[0] for match in matches}) == len(lines):
            text = "\n".join(m.string[m.end() :].lstrip(" \t,;") or "None" for m in matches)
    may_be_printed = text or re.match(f"{_OPENING}|{_EMPTY_LIST}", top)
    if may_be_printed and (runs := parse_printed(text or grid.text)):
        return CellGrid(runs)
    return TextGrid(text, options.separator) if text else None


def parse_printed(text: str) -> list[list[str]] | None:
    """Return the printed lists of a text that holds nothing else."""
    if (text := text.lstrip()).startswith('["'):
        with suppress(json.JSONDecodeError, RecursionError):
            return [[normalize_cell(format_cell(item)) for item in json.loads(text)]]
    if not _LIST.match(text) and "np." not in text[:20]:
        return None
    text = _NUMPY_SCALAR.sub(r"\1", text)
    return None if _LIST.sub("", text).strip() else list(map(_split_items, _LIST.findall(text)))


def _split_items(body: str) -> list[str]:
    unquoted = r"[^\s,][^,\n]*" if "," in re.sub(_STRING, "", body) else r"\S+"
    items = re.findall(f"{_STRING}|{unquoted}", body)
    return [normalize_cell(item[1:-1] if item[0] in "'\"" else item) for item in items]


def is_list(cell: str) -> bool:
    """Return whether a cell is a printed list, or has a delimiter that names rarely have."""
    return bool(_UNAMBIGUOUS_DELIMITER.search(cell) or parse_printed(cell))


def split_lists(cells: Sequence[str]) -> list[list[str]]:
    """Split cells that each hold a list, at the first of the delimiters that any of them has."""
    printed = list(map(parse_printed, cells))
    text = "\0".join(cell for cell, lists in zip(cells, printed, strict=True) if not lists)
    delimiter = next((pattern for pattern in _DELIMITERS if re.search(pattern, text)), "\0")
    return [
        lists[0] if lists else list(map(normalize_cell, re.split(delimiter, cell)))
        for cell, lists in zip(cells, printed, strict=True)
    ]
