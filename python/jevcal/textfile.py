"""Text, JSON and TOML from users' files, with errors that name the place. Standard library only."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from jevcal import limits
from jevcal.errors import InputError, quoted

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


@contextmanager
def reading(path: Path, most_bytes: int = limits.FILE_BYTES) -> Iterator[None]:
    """Refuses an oversized file, and words the system's errors."""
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
    """A small file that people edit, with plain line ends."""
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


def depth(value: object) -> int:
    levels, layer = 0, [value]
    while layer := [item for item in layer if isinstance(item, dict | list)]:
        levels += 1
        layer = [v for item in layer for v in (item.values() if isinstance(item, dict) else item)]
    return levels


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        last = {key: at for at, (key, _) in enumerate(pairs)}
        repeated = next(key for at, (key, _) in enumerate(pairs) if last[key] != at)
        raise ValueError(f"the key {quoted(repeated)} appears twice")
    return mapping


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeated_keys)


def parse_json(text: str, where: object) -> Any:
    try:
        value = _DECODER.decode(text)
        if text.count("{") + text.count("[") > limits.NESTING and depth(value) > limits.NESTING:
            raise RecursionError
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except RecursionError:
        raise InputError(f"{where}: nested more than {limits.NESTING} levels deep.") from None
    except UnicodeError:
        raise InputError(f"{where}: holds half of a \\u surrogate pair. Remove it.") from None
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise InputError(
            f"{where}: not valid JSON: {error.msg} ({line}column {error.colno}). Correct it there."
        ) from None
    except ValueError as error:
        raise InputError(f"{where}: {error}. Correct it there.") from None
    return value


def check_line_length(line: bytes | str, where: object) -> None:
    if len(line) > limits.LINE_BYTES:
        raise InputError(f"{where}: longer than the limit of {limits.LINE_BYTES // 2**20} MiB.")


def parse_record(line: bytes, path: Path, number: int) -> dict[str, Any] | None:
    """One line of a JSON Lines file; None if it is blank."""
    where = f"{path}, line {number}"
    check_line_length(line, where)
    text = decode(line, path, first_line=number).strip()
    if not text:
        return None
    record = parse_json(text, where)
    if not isinstance(record, dict):
        raise InputError(f"{where}: not a JSON object. Write one {{...}} on each line.")
    return record


def parse_records(raw: bytes, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    # Split as bytes: `str.splitlines` also breaks at characters that JSON allows in a string.
    for number, line in enumerate(raw.splitlines(), 1):
        if (record := parse_record(line, path, number)) is not None:
            yield number, record


def read_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    return parse_records(read_bytes(path), path)
