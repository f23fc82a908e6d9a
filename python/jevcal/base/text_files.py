"""Reads users' text and TOML, with errors that name the place. Uses only the standard library."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jevcal.base import limits
from jevcal.base.errors import InputError, quoted


@contextmanager
def reading(path: Path, most_bytes: int = limits.FILE_BYTES) -> Iterator[None]:
    """Refuse an oversized file, and turn the system's errors into an `InputError`."""
    try:
        if path.stat().st_size > most_bytes:
            raise InputError(f"{path}: larger than the limit of {most_bytes // 2**20:,} MiB.")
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
