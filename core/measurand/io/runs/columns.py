"""The columns of a table of runs as integer codes, so that a million rows cost little."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
lazy import pandas as pd

from measurand.arrays import Floats, Ints
from measurand.compute import in_threads
from measurand.io.cells import is_number, normalize_cells
from measurand.io.grid import format_cell
from measurand.io.numbers import NumberFormat
from measurand.io.runs.parsed import FLAG_WORDS
from measurand.io.runs.printed import is_list, split_lists

# So many cells decide most properties of a column, which spares a pass over all.
_SAMPLE_SIZE = 100


class Kind(IntEnum):
    """What some cells hold. Each kind includes those before it."""

    FLAGS = 0
    INTEGERS = 1
    FRACTIONS = 2
    TEXT = 3


def classify_numbers(numbers: Floats) -> Any:
    """Return the `Kind` of each column. Infinity stands for text."""
    is_other = (numbers != 0) & (numbers != 1) & ~np.isnan(numbers)
    conditions = np.isinf(numbers), numbers > np.floor(numbers), is_other
    kinds = [Kind.TEXT, Kind.FRACTIONS, Kind.INTEGERS]
    return np.select([condition.any(axis=0) for condition in conditions], kinds, Kind.FLAGS)


def parse_cells(cells: Iterable[str], number_format: NumberFormat) -> Floats:
    """Return each cell's number or flag, NaN if it is missing, and infinity if it is text."""
    cells = list(cells)
    values = {cell: FLAG_WORDS.get(cell, FLAG_WORDS.get(cell.lower())) for cell in set(cells)}
    numbers = {c: number_format.parse_cell(c) if v is None else v for c, v in values.items()}
    return np.fromiter(map(numbers.__getitem__, cells), float, len(cells))


def are_lists(cells: Sequence[str]) -> bool:
    cells = list(filter(None, cells[:_SAMPLE_SIZE]))
    are_decimals = all(map(is_number, cells)) and any(re.search("^-|^0,|,0", c) for c in cells)
    are_grouped = all(re.fullmatch(r"-?[\d,]+\.\d+", cell) for cell in cells)
    return 2 * sum(map(is_list, cells)) >= max(1, len(cells)) and not (are_decimals or are_grouped)


class Column:
    def __init__(self, cells: pd.Series, number_format: NumberFormat) -> None:
        self._cells = cells
        self._number_format = number_format

    @cached_property
    def _encoding(self) -> tuple[Ints, list[str]]:
        codes, distinct = _factorize_cells(self._cells)
        texts = np.asarray(distinct, object).tolist()
        texts = normalize_cells(
            texts if self._cells.dtype == "str" else list(map(format_cell, texts))
        )
        missing = self._number_format.missing_markers
        if codes.min() >= 0 and len(set(texts).difference(missing)) == len(texts):
            return codes, texts
        texts = ["" if text in missing else text for text in [*texts, ""]]
        codes, distinct = pd.factorize(np.array(texts, object)[codes])
        return codes, distinct.tolist()

    @property
    def codes(self) -> Ints:
        """Each cell's index in `values`."""
        return self._encoding[0]

    @property
    def values(self) -> list[str]:
        """The distinct cells, in the order of their first rows. A missing one is ""."""
        return self._encoding[1]

    @cached_property
    def numbers(self) -> Floats:
        if self._cells.dtype.kind in "biuf":
            return np.asarray(self._cells.to_numpy(float, na_value=np.nan))
        numbers = parse_cells(self.values, self._number_format)
        if classify_numbers(numbers[np.isfinite(numbers)]) != Kind.FLAGS:  # then "." is no 0
            numbers = np.array(list(map(self._number_format.parse_cell, self.values)), float)
        return numbers[self.codes]

    def parse_weights(self) -> Floats:
        """Return `numbers`, after asking about thousands separators."""
        if self._cells.dtype.kind == "O":
            self._number_format.parse_block(self._cells.to_frame(), {})
        return self.numbers

    @cached_property
    def kind(self) -> Kind:
        sample = map(format_cell, self._cells.iloc[:_SAMPLE_SIZE].dropna().tolist())
        kind = Kind(int(classify_numbers(parse_cells(sample, self._number_format))))
        highest = {"i": Kind.INTEGERS, "f": Kind.FRACTIONS}.get(self._cells.dtype.kind, Kind.TEXT)
        return kind if kind == highest else Kind(int(classify_numbers(self.numbers)))

    @cached_property
    def holds_lists(self) -> bool:
        return self._cells.dtype.kind == "O" and are_lists(self.values)

    @property
    def may_hold_lists(self) -> bool:
        """Whether cells hold spaces, slashes or plus signs, which may also be part of names."""
        return max(map(len, split_lists(self.values[:_SAMPLE_SIZE]))) > 1

    def is_constant_within(self, keys: Ints) -> bool:
        """Return whether all rows with the same key agree. Keys are codes, as of `encode_keys`."""
        cells = self.numbers if self._cells.dtype.kind == "f" else self.codes
        return all(
            np.array_equal(cells[find_first_rows(part)][part], cells[: len(part)], equal_nan=True)
            for part in (keys[:_SAMPLE_SIZE], keys)
        )


def _factorize_cells(cells: pd.Series) -> tuple[Ints, Any]:
    """Return what ``pandas.factorize`` does, faster for sorted keys and for much text."""
    if cells.dtype.kind == "i" and isinstance(cells.dtype, np.dtype):
        values = cells.to_numpy()
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        codes, distinct = pd.factorize(values[starts])
        return codes.repeat(np.diff(starts, append=len(values))), distinct
    if cells.dtype != "str" or cells.hasnans:
        codes, distinct = cells.array.factorize()
        return codes, distinct
    parts = in_threads(
        lambda start, stop: cells.array[start:stop].factorize(),
        len(cells),
        item_ns=25,
        label="Encoding names",
        multiple=len(cells) // 2 + 1,
    )
    merged, distinct = pd.concat([pd.Series(names) for _, names in parts]).factorize()
    offsets = accumulate((len(names) for _, names in parts), initial=0)
    codes = [merged[offset:].take(x) for offset, (x, _) in zip(offsets, parts, strict=False)]
    return np.concatenate(codes), distinct


def encode_keys(columns: Iterable[Column], keys: Ints | None = None) -> Ints:
    """Number the combinations of cells from 0, in the order of their first rows."""
    for column in columns:
        keys = column.codes if keys is None else pd.factorize(combine_codes(keys, column))[0]
    return np.asarray(keys)


def combine_codes(keys: Ints, column: Column) -> Ints:
    """Return a distinct integer for each pair of a key and a cell."""
    combined = keys * len(column.values)
    combined += column.codes
    return combined


def are_distinct(keys: Ints) -> bool:
    if (largest := keys.max()) + 1 < len(keys):
        return False
    ascending = keys.astype(np.min_scalar_type(largest))
    ascending.sort()
    return not (ascending[1:] == ascending[:-1]).any()


def find_first_rows(keys: Ints) -> Ints:
    """Return the first row of each key, for keys in the order of their first rows."""
    running_maximum = np.maximum.accumulate(keys) if (keys[1:] < keys[:-1]).any() else keys
    return np.searchsorted(running_maximum, np.arange(running_maximum[-1] + 1))
