"""LIBSVM: the target, then pairs of a feature's number and its value, on each line."""

import io
from pathlib import Path

lazy from scipy.sparse import csr_array
lazy from sklearn.datasets import load_svmlight_file

from measurand.errors import InputError, WayOut
from measurand.inputs.datasets.datasets import Dataset
from measurand.io import Contents, read_text, translate_errors
from measurand.spec.reader import Reader

# Comments and rows of zeros, then a line with pairs.
_SIGNATURE = (
    r"\s*(?:#.*\s*|[-+\d.eE]+[ \t]*\n\s*)*+"
    r"[-+\d.eE,]+(?:[ \t]+(?:qid|\d+):[-+\w.]+)++[ \t]*(?:#.*)?(?:\n|[\d:]*\Z)"
)


def read_libsvm(path: Path, encoding: str = "utf-8", target: str | None = None) -> Contents:
    if target not in (None, "label", "0"):
        raise InputError(
            "In LIBSVM, each line starts with its target. ", WayOut("target", None), "."
        )
    with translate_errors("LIBSVM"):
        X, y = load_svmlight_file(io.BytesIO(read_text(path, encoding).encode()), zero_based=True)
    first = min(1, int(X.indices.min(initial=1)))
    names = range(first, X.shape[1])
    X = csr_array((X.data, X.indices - first, X.indptr), (len(y), len(names)))
    return Contents(X, "LIBSVM", {"target": "label"}, y, names)


READER = Reader(Dataset, (".svm", ".libsvm"), read_libsvm, signature=_SIGNATURE)
