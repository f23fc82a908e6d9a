"""Reads users' text and TOML, with errors that name the place. Uses only the standard library."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from jevcal.base import limits
from jevcal.base.errors import InputError, quoted

# These are not made of lines: a whole JSON document is often written on one.
_WITHOUT_LINES = (".json", ".parquet")
_BLOCK_BYTES = 2**20


def line_too_long(where: object) -> InputError:
    return InputError(f"{where}: longer than the limit of {limits.LINE_BYTES // 2**20} MiB.")


def _last_line_end(file: BinaryIO, start: int, end: int) -> int | None:
    """Find the position of the last line end between two positions, reading backwards."""
    for stop in range(end, start, -_BLOCK_BYTES):
        first = file.seek(max(start, stop - _BLOCK_BYTES))
        block = file.read(stop - first)
        if (at := max(block.rfind(b"\n"), block.rfind(b"\r"))) >= 0:
            return first + at
    return None


def _require_short_lines(path: Path, size: int) -> None:
    """Refuse a line over the limit, without ever holding more than a block of it."""
    start = 0
    while size - start > limits.LINE_BYTES:
        with path.open("rb") as file:
            if (end := _last_line_end(file, start, start + limits.LINE_BYTES + 1)) is None:
                file.seek(0)
                sizes = (min(_BLOCK_BYTES, start - at) for at in range(0, start, _BLOCK_BYTES))
                before = sum(file.read(each).count(b"\n") for each in sizes)
                raise line_too_long(f"{path}, line {before + 1}")
        start = end + 1


@contextmanager
def reading(path: Path, most_bytes: int = limits.FILE_BYTES) -> Iterator[None]:
    """Refuse an oversized file or line, and turn the system's errors into an `InputError`."""
    try:
        if (size := path.stat().st_size) > most_bytes:
            raise InputError(f"{path}: larger than the limit of {most_bytes // 2**20:,} MiB.")
        if path.suffix.lower() not in _WITHOUT_LINES:
            _require_short_lines(path, size)
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. Check the path.") from None


def read_bytes(path: Path, most_bytes: int = limits.FILE_BYTES) -> bytes:
    with reading(path, most_bytes):
        return path.read_bytes()


def decode(raw: bytes, where: object, encoding: str | None = None, first_line: int = 1) -> str:
    try:
        return raw.decode(encoding or "utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        line = first_line + raw.count(b"\n", 0, error.start)
        raise InputError(
            f"{where}, line {line}: not {encoding or 'UTF-8'} text. Save the file as UTF-8 "
            "(for a table, --encoding cp1252 or --encoding utf-16 also works)."
        ) from None
    except (LookupError, UnicodeError):
        raise InputError(f"{quoted(encoding)} is not a text encoding. Try cp1252.") from None


def read_text(path: Path, most_bytes: int = limits.FILE_BYTES) -> str:
    return decode(read_bytes(path, most_bytes), path)


def read_settings(path: Path) -> str:
    """Read a small file that people edit, and turn its line ends into plain newlines."""
    return re.sub(r"\r\n?", "\n", read_text(path, limits.SETTINGS_BYTES))


def parse_toml(text: str, where: object) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{where}: nested more than {limits.NESTING} levels deep.") from None
    except ValueError as error:
        raise InputError(
            f'{where}: not valid TOML: {error}. Text needs straight "quotes", '
            "and numbers a decimal point."
        ) from None
