"""CLS files of labels: the counts, the class names, then a name or a number for each sample."""

from pathlib import Path

import numpy as np

from measurand.errors import InputError, format_items
from measurand.inputs.datasets.datasets import Dataset
from measurand.io import Contents, read_text
from measurand.spec.reader import Reader


def read_cls(path: Path, encoding: str = "utf-8") -> Contents:
    text = read_text(path, encoding).replace("#", " ")
    lines = [line.split() for line in text.split("\n") if line.strip()]
    if len(lines) != 3:
        raise InputError("A CLS file has three lines: counts, names of classes, and labels.")
    _, names, labels = lines
    name_by_number = {str(number): name for number, name in enumerate(names)}
    if set(labels) == name_by_number.keys() != set(names):
        if list(dict.fromkeys(labels)) != list(name_by_number):
            raise InputError(
                f"GSEA assigns the names {format_items(names)} in the order in which the labels "
                f"{format_items(dict.fromkeys(labels))} first appear, and GenePattern by number. "
                "Write the names themselves in the third line."
            )
        labels = [name_by_number[label] for label in labels]
    return Contents(np.array(labels, object), "CLS")


READER = Reader(Dataset, ".cls", read_cls)
