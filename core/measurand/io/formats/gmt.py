"""GMT gene sets: a name, a description and the members on each line, separated by tabs."""

from pathlib import Path

from measurand.inputs.runs.base import Runs
from measurand.io import Contents, TextGrid
from measurand.spec.reader import Reader


def read_gmt(path: Path, encoding: str = "utf-8") -> Contents:
    return Contents(TextGrid(path, "\t", encoding), "GMT", {"layout": "gmt"})


READER = Reader(Runs, ".gmt", read_gmt)
