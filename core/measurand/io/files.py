"""Open files within the size limits, and translate the errors of libraries."""

import bz2
import gzip
import importlib.util
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from measurand.errors import InputError, Message, WayOut, format_cause
from measurand.inputs import tables

MAX_BYTES = 4_000_000_000
ENCODING_ADVICE = Message(
    "Save it as UTF-8, or ", WayOut("encoding"), ", such as cp1252 or utf-16."
)
_CHUNK_BYTES = 2**24
_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _OPENERS


def open_binary(path: Path) -> Any:
    return _OPENERS.get(path.suffix.lower(), open)(path, "rb")


@contextmanager
def open_text(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Open a text file, which may be compressed. Errors inside the block name the encoding."""
    opener = _OPENERS.get(path.suffix.lower(), open)
    codec = "utf-8-sig" if encoding.lower() in ("utf-8", "utf8") else encoding
    with translate_errors(f"a {path.suffix or 'text'} file"):
        try:
            with opener(path, "rt", encoding=codec) as file:
                yield file
        except UnicodeError, LookupError:
            raise InputError(f"This is not {encoding} text. ", ENCODING_ADVICE) from None


def read_text(path: Path, encoding: str = "utf-8") -> str:
    """Return the content of a text file, which may be compressed, within the size limits."""
    check_text_size(path)
    with open_text(path, encoding) as file:
        return check_plain_text(file.read())


def check_plain_text(text: str) -> str:
    if "\0" in text:
        raise InputError("It holds NUL characters, so it is not plain text. ", ENCODING_ADVICE)
    return text.removeprefix("\ufeff")


def check_text_size(path: Path) -> None:
    """Count the bytes and cells of a text that may exceed a limit, one chunk at a time."""
    if not is_compressed(path):
        check_byte_count(size := path.stat().st_size)
        if size <= tables.MAX_CELLS:
            return
    byte_count = cell_count = 0
    with translate_errors(f"a {path.suffix} file"), open_binary(path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            if not byte_count:
                # Spaces also pad cells, so they count only if little else separates.
                top = chunk[: 2**20]
                separator = max(b"\t;,| ", key=lambda s: top.count(s) / (20 if s == 32 else 1))
            byte_count += len(chunk)
            cell_count += chunk.count(separator) + chunk.count(b"\n")
            check_byte_count(byte_count)
            if cell_count > tables.MAX_CELLS:
                raise InputError(
                    f"It holds more than the limit of {tables.MAX_CELLS:,} cells. Take fewer rows "
                    "or columns."
                )


def check_byte_count(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise InputError(
            f"It holds more than the limit of {MAX_BYTES / 1e9:g} GB of text. Take fewer rows or "
            "columns, or save it as Parquet."
        )


def require_extra(module: str, extra: str) -> None:
    """Raise an error that names the optional dependency ``extra``, if ``module`` is missing."""
    if importlib.util.find_spec(module) is None:
        raise InputError(
            f"This format needs measurand's extra {extra!r}: pip install {module.replace('_', '-')}"
        )


@contextmanager
def add_path_to_errors(path: object, error_type: type[Exception] = InputError) -> Iterator[None]:
    """Re-raise an ``OSError`` or ``error_type`` as an `InputError` that starts with ``path``."""
    try:
        yield
    except BrokenPipeError:  # a closed output stream is unrelated to the file
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from error
    except error_type as error:
        raise InputError(f"{path}: ", format_cause(error)) from None


@contextmanager
def translate_errors(format_name: str) -> Iterator[None]:
    """Re-raise a library's exception about a corrupt file as an error that names the format."""
    try:
        yield
    except InputError, MemoryError, FileNotFoundError, IsADirectoryError, PermissionError:
        raise
    except Exception as error:
        raise InputError(f"It cannot be read as {format_name}. {format_cause(error)}") from None
