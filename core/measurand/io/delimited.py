"""Delimited text: detect its separator, and parse it with pandas."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any, TextIO

lazy import pandas as pd

from measurand.compute import isolate_warnings
from measurand.errors import InputError
from measurand.io import files
from measurand.io.cells import is_number, normalize_cells
from measurand.io.grid import (
    HEAD_ROWS,
    MIN_HEAD_ROWS,
    Grid,
    ParseRequest,
    Row,
    check_width,
    downcast_integers,
)

#: In order of precedence: a file with semicolons may hold commas in its numbers.
SEPARATORS = "\t;,|"
QUOTED_FIELD = re.compile(r'"[^"]*"')
_HEAD_CHARACTERS = 1_000_000
_WIDE_COLUMN_COUNT = 1000


class TextGrid(Grid):
    """Delimited text, given as a string or as the path of a file that is read on demand."""

    def __init__(
        self, source: str | Path, separator: str | None = None, encoding: str = "utf-8"
    ) -> None:
        self._source = source if isinstance(source, Path) else source.encode()
        self._encoding = encoding if isinstance(source, Path) else "utf-8"
        if isinstance(source, Path):
            files.check_text_size(source)
        self.top_lines = self._read_top_lines()
        self.separator = separator or _detect_separator("".join(self.top_lines))

    @cached_property
    def text(self) -> str:
        with self._open() as file:
            return files.check_plain_text(file.read())

    @property
    def has_columns(self) -> bool:
        """False if each line may be one name that holds spaces."""
        if self.separator != " ":
            return any(self.separator in line for line in self.top_lines)
        is_quoted = all('"' in line for line in self.top_lines)
        return is_quoted or all(any(map(is_number, row.cells)) for row in self.head[1:])

    def _open(self) -> AbstractContextManager[TextIO]:
        if isinstance(self._source, Path):
            return files.open_text(self._source, self._encoding)
        return io.TextIOWrapper(io.BytesIO(self._source), "utf-8")

    def _read_top_lines(self) -> list[str]:
        lines: list[str] = []
        with self._open() as file:
            for line in filter(str.strip, file):
                lines.append(files.check_plain_text(line))
                is_long = len(lines) >= MIN_HEAD_ROWS and sum(map(len, lines)) > _HEAD_CHARACTERS
                if is_long or len(lines) == HEAD_ROWS:
                    break
        return lines

    def iter_rows(self) -> Iterator[Row]:
        with self._open() as file:
            for number, cells in enumerate(self._split_lines(file), 1):
                yield Row(number, normalize_cells(cells))

    def _split_lines(self, lines: Any) -> Iterator[list[str]]:
        def iter_checked_lines() -> Iterator[str]:
            for line in lines:
                if len(line) > csv.field_size_limit():  # one field may list thousands of features
                    csv.field_size_limit(len(line))
                yield files.check_plain_text(line)

        reader = csv.reader(iter_checked_lines(), delimiter=self.separator, skipinitialspace=True)
        try:
            yield from reader
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num}: {error}. Is a quote left open?") from None

    def parse_frame(self, request: ParseRequest) -> pd.DataFrame:
        rows = (row for row in self.iter_rows() if row.number >= request.first_row)
        if (frame := self._read_csv(request, "error")) is None:
            check_width(rows, request.width)
            # Only rows of nothing but separators are too long.
            if (frame := self._read_csv(request, "skip")) is None:
                raise InputError("The table cannot be parsed. Is a quote left open?")
        if request.columns is not None:
            return frame
        if frame.iloc[:, -1].hasnans:
            check_width(rows, request.width)  # pandas pads a short row silently
        return self._drop_blank_rows(frame, request) if frame.iloc[:, 0].hasnans else frame

    def _drop_blank_rows(self, frame: pd.DataFrame, request: ParseRequest) -> pd.DataFrame:
        """Drop the rows of nothing but separators. A row of missing-value markers is data."""
        if not len(indices := frame.index[frame.isna().all(axis=1)]):
            return frame
        is_blank = [
            not any(cells)
            for number, cells in self.iter_rows()
            if number >= request.first_row and min(2, request.width) <= len(cells) <= request.width
            if all(cell in request.missing_markers for cell in cells)
        ]
        frame = frame.drop(index=indices[is_blank] if len(is_blank) == len(indices) else indices)
        # The blank rows turned integers into floats.
        return frame.apply(lambda x: downcast_integers(x.to_numpy()) if x.dtype.kind == "f" else x)

    def _read_csv(self, request: ParseRequest, on_bad_lines: str) -> pd.DataFrame | None:
        # Types cost pandas time for each column, and converters for each row.
        typing = "converters" if request.width > _WIDE_COLUMN_COUNT else "dtype"

        def read_frame(low_memory: bool) -> pd.DataFrame:
            source = self._source
            return pd.read_csv(
                source.resolve() if isinstance(source, Path) else io.BytesIO(source),
                encoding=self._encoding,
                sep=self.separator,
                header=None,
                skiprows=request.first_row - 1,
                usecols=request.columns,
                skipinitialspace=any(" " in line for line in self.top_lines),
                keep_default_na=False,
                na_values=list(request.missing_markers),
                decimal="," if request.decimal_comma else ".",
                on_bad_lines=on_bad_lines,
                low_memory=low_memory,
                **{typing: dict.fromkeys(request.text_columns, str) or None},
            )

        # The open file translates errors of decoding and decompression.
        with self._open(), isolate_warnings(pd.errors.DtypeWarning):
            try:
                # Chunks are parsed in parallel, but each infers its own types.
                frame = read_frame(low_memory=request.width <= _WIDE_COLUMN_COUNT)
                is_mixed = request.width <= _WIDE_COLUMN_COUNT and (frame.dtypes == "object").any()
                return read_frame(low_memory=False) if is_mixed else frame
            except pd.errors.ParserError:
                return None

    def drop_footer(self, row_count: int) -> Grid:
        end = len(text := self.text)
        while row_count and end > 0:
            start = max(text.rfind("\n", 0, end), 0)
            row_count -= bool(text[start:end].strip('\n\t ;,|"'))
            end = start
        return TextGrid(text[:end], self.separator)

    def extract_rows(self, name: str) -> tuple[Grid, list[list[str]]]:
        """Blank the rows too, as text in one row would make pandas parse all columns as text."""
        separator = re.escape(self.separator)
        line = re.compile(rf'\n([ "]*{re.escape(name)}[ "]*){separator}.*', re.IGNORECASE)
        text = self.text
        first_match = line.match(f"\n{text[: text.find('\n')]}")
        matches = list(line.finditer(text))
        lines = (match[0][1:] for match in [*filter(None, [first_match]), *matches])
        rows = list(map(normalize_cells, self._split_lines(lines)))
        if (
            len(rows) != 1
            or first_match
            or self.separator == " "
            or all(map(is_number, rows[0][1:]))
        ):
            return self, rows
        zeros = "".join(self.separator + "0" * bool(cell) for cell in rows[0][1:])
        parts = text[: matches[0].end(1)], zeros, text[matches[0].end() :]
        return TextGrid("".join(parts), self.separator), rows


def _detect_separator(top: str) -> str:
    """Return the separator that splits the most lines into the same number of fields."""
    lines = (QUOTED_FIELD.sub("_", top) if '"' in top else top).split("\n")

    def count_agreeing_lines(separator: str) -> int:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        # R omits the header's first field.
        return max((n + bool(counts[count - 1]) for count, n in counts.items()), default=0)

    best = max(SEPARATORS, key=count_agreeing_lines)
    return " " if count_agreeing_lines(" ") > 2 * count_agreeing_lines(best) else best
