"""JSON with a list for each run."""

import json
from contextlib import suppress
from pathlib import Path

from measurand.errors import InputError
from measurand.inputs.runs.base import Runs
from measurand.io import Contents, read_text
from measurand.io.grid import CellGrid
from measurand.spec.reader import Reader


def read_json(path: Path, encoding: str = "utf-8") -> Contents:
    with suppress(json.JSONDecodeError, RecursionError):
        document = json.loads(read_text(path, encoding))
        runs = list(document.values()) if isinstance(document, dict) else document
        are_lists = isinstance(runs, list) and all(isinstance(run, list) for run in runs)
        if are_lists and not any(isinstance(item, list | dict) for run in runs for item in run):
            declared = {"header": False, "row_names": False, "empty_runs": True}
            return Contents(CellGrid(runs), "JSON", declared)
    raise InputError("As JSON, the file must hold a list with one list for each run.")


READER = Reader(Runs, ".json", read_json, signature=r'\s*(\[\s*[\[{]|\{\s*"[^"]*"\s*:)')
