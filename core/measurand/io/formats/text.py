"""Delimited text, which is the format of any file that no other reader claims."""

from pathlib import Path

from measurand.inputs.datasets.datasets import Dataset
from measurand.inputs.runs.base import Runs
from measurand.io import Contents, TextGrid
from measurand.spec.reader import Reader


def read_delimited(path: Path, encoding: str = "utf-8", separator: str | None = None) -> Contents:
    return Contents(TextGrid(path, separator, encoding), "text")


READER = Reader((Dataset, Runs), (".csv", ".tsv", ".txt"), read_delimited, signature="")
