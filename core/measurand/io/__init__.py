"""Read inputs from files, and what a plugin needs to add a format.

A value depends only on the file's structure, the options, and the exact names in `headers`. A
pattern whose name ends in ``_HINT`` may raise a question, and never changes a value.
"""

from measurand.io.delimited import TextGrid
from measurand.io.files import open_text, read_text, require_extra, translate_errors
from measurand.io.grid import CellGrid, Grid
from measurand.io.readers import Contents, read_input

__all__ = [
    "CellGrid",
    "Contents",
    "Grid",
    "TextGrid",
    "open_text",
    "read_input",
    "read_text",
    "require_extra",
    "translate_errors",
]
