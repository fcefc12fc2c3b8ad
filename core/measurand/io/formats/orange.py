"""Orange's tab-separated tables, with a line of types and a line of flags below the header."""

from pathlib import Path

from measurand.inputs.datasets.datasets import Dataset
from measurand.io import Contents, TextGrid, read_text
from measurand.spec.reader import Reader

_NON_CATEGORICAL_TYPES = ("", "c", "continuous", "s", "string", "text", "t", "time")
_TYPE = r"(?:[cdst]|continuous|discrete|string|text|time|basket|[^\t\n]+ [^\t\n]+)?(?=[\t\n])"
_FLAG = r"(?:[cimw]|class|ignore|meta|weight|\S+=[^\t\n]*)?(?=[\t\n])"
# At least one type keyword tells it from a table of words.
_SIGNATURE = (
    r"[^\n]+\t[^\n]+\n(?=(?:[^\n]*\t)?(?:[cd]|continuous|discrete)[\t\n])"
    rf"{_TYPE}(?:\t{_TYPE})++\n(?=[^\n]*(?:class|meta|ignore)|\t*\n|[^\n]*\t\t){_FLAG}(?:\t{_FLAG})*+\n"
)


def read_orange(path: Path, encoding: str = "utf-8", target: str | None = None) -> Contents:
    header, types, flags, body = read_text(path, encoding).split("\n", 3)
    names = header.split("\t")
    flag_by_name = dict(zip(names, flags.split("\t"), strict=False))
    classes = [name for name, flag in flag_by_name.items() if flag in ("c", "class")]
    target = target or (classes[0] if len(classes) == 1 else None)
    dropped = [
        name
        for name, flag in flag_by_name.items()
        if flag and "=" not in flag and name.casefold() != (target or "").casefold()
    ]
    categorical = [
        name
        for name, kind in zip(names, types.split("\t"), strict=False)
        if kind not in _NON_CATEGORICAL_TYPES and name not in dropped
    ]
    declared = {"header": True, "target": target, "drop": dropped, "categorical": categorical}
    return Contents(TextGrid(f"{header}\n{body}", "\t"), "Orange", declared)


READER = Reader(Dataset, (), read_orange, signature=_SIGNATURE)
