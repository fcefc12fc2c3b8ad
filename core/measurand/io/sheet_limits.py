"""Measure the sheets of a workbook before they are loaded, each as a full rectangle."""

import re
import zipfile
from collections.abc import Iterator
from functools import reduce
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from measurand.errors import InputError
from measurand.io.files import check_byte_count

MAX_SHEET_CELLS = 50_000_000
# Above this many cells, this fraction of them must be in use.
_SMALL_SHEET_CELLS = 2_000_000
_MIN_USED_FRACTION = 0.01
_XLSX_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>(?!</)')
_ODS_TAG = re.compile(rb"<table:(table|table-row|(?:covered-)?table-cell)([\s/][^>]*|)>")
_ODS_REPEAT_COUNT = re.compile(rb'number-(?:rows|columns)-repeated="(\d+)"')


def check_archive(path: Path, sheet: str | None) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_byte_count(sum(member.file_size for member in archive.infolist()))
        if "content.xml" in archive.namelist():
            _check_ods_sheets(archive.open("content.xml"))
        elif "xl/workbook.xml" in archive.namelist():
            for name, member in _iter_xlsx_members(archive):
                if sheet in (None, name):
                    _check_xlsx_sheet(name, archive.open(member))


def check_extent(name: str, row_count: int, column_count: int, used_count: int) -> None:
    extent = f"Sheet {name!r} reaches to row {row_count:,} and column {column_count:,}"
    if row_count * column_count > max(_SMALL_SHEET_CELLS, used_count / _MIN_USED_FRACTION):
        raise InputError(
            f"{extent}, but only {used_count:,} cells are in use. Delete the stray cells far from "
            "the table, which may hold just a space."
        )
    if row_count * column_count > MAX_SHEET_CELLS:
        raise InputError(f"{extent}; the limit is {MAX_SHEET_CELLS:,} cells. Save it as CSV.")


def _iter_chunks(file: IO[bytes], terminator: bytes) -> Iterator[bytes]:
    """Yield chunks of XML that end in ``terminator``, so that no tag is split."""
    remainder = b""
    while data := file.read(2**22):
        chunk, _, remainder = (remainder[-10_000:] + data).rpartition(terminator)
        yield chunk + terminator


def _iter_xlsx_members(archive: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    """Yield the name of each sheet, and the archive member that holds it."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    members = {link.get("Id"): link.attrib["Target"] for link in links}
    for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
        member = next(members[value] for key, value in sheet.items() if key.endswith("}id"))
        yield sheet.attrib["name"], member[1:] if member.startswith("/") else f"xl/{member}"


def _check_xlsx_sheet(name: str, file: IO[bytes]) -> None:
    row_count = column_count = used_count = 0
    for chunk in _iter_chunks(file, b"c>"):
        if cells := _XLSX_CELL.findall(chunk):
            letters = max({letters for letters, _ in cells}, key=lambda s: (len(s), s))
            column_count = max(column_count, reduce(lambda n, c: 26 * n + c - 64, letters, 0))
            row_count = max(row_count, int(cells[-1][1]))
            used_count += len(cells)
        if used_count > MAX_SHEET_CELLS:
            break
    check_extent(name, row_count, column_count, used_count)


def _check_ods_sheets(file: IO[bytes]) -> None:
    name = ""
    row = column = row_repeats = row_count = column_count = used_count = 0
    for chunk in _iter_chunks(file, b">"):
        for tag, attributes in _ODS_TAG.findall(chunk):
            repeats = int(match[1]) if (match := _ODS_REPEAT_COUNT.search(attributes)) else 1
            if tag == b"table":
                check_extent(name, row_count, column_count, used_count)
                name = attributes.partition(b':name="')[2].partition(b'"')[0].decode()
                row = row_count = column_count = used_count = 0
            elif tag == b"table-row":
                row, row_repeats, column = row + repeats, repeats, 0
            else:
                column += repeats
                if b"value-type" in attributes:
                    row_count, column_count = row, max(column_count, column)
                    used_count += repeats * row_repeats
    check_extent(name, row_count, column_count, used_count)
