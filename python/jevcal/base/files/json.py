"""Parses JSON and JSON Lines from users' files, with errors that name the place."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import jiter

from jevcal.base import limits
from jevcal.base.errors import InputError, quoted
from jevcal.base.text_files import decode, line_too_long, read_bytes

_CONTAINERS = (dict, list)
_TOO_DEEP = f"nested more than {limits.NESTING} levels deep."


def depth(value: object) -> int:
    levels = 0
    layer: Iterable[Any] = [value]
    while inner := [item for item in layer if isinstance(item, _CONTAINERS)]:
        levels += 1
        layer = chain.from_iterable([i.values() if isinstance(i, dict) else i for i in inner])
    return levels


def _is_too_deep(raw: bytes, value: object) -> bool:
    # Searching is many times quicker than counting, so each count stops at the last bracket.
    objects = raw.count(b"{", 0, raw.rfind(b"{") + 1)
    brackets = objects + raw.count(b"[", 0, raw.rfind(b"[") + 1)
    return brackets > limits.NESTING and depth(value) > limits.NESTING


def _parse_bytes(raw: bytes, where: object, *, is_shallow: bool = False) -> Any:
    try:
        value = jiter.from_json(raw, catch_duplicate_keys=True, cache_mode="keys")
    except ValueError as error:
        raise InputError(f"{where}: {_explained(str(error), raw)}") from None
    if not is_shallow and _is_too_deep(raw, value):
        raise InputError(f"{where}: {_TOO_DEEP}")
    return value


def parse_json(text: str, where: object, *, is_shallow: bool = False) -> Any:
    """Parse JSON, refusing duplicate keys and deep nesting. Errors begin with `where`.

    `is_shallow` skips the check of nesting, for a caller that goes on to require a flat shape.
    """
    return _parse_bytes(text.encode(errors="replace"), where, is_shallow=is_shallow)


def _explained(error: str, raw: bytes) -> str:
    if "recursion limit" in error:
        return _TOO_DEEP
    if "surrogate" in error or "hex escape" in error:
        return "holds half of a \\u surrogate pair. Remove it."
    if repeated := re.match(r'Detected duplicate key "(.*)" at line', error, re.DOTALL):
        return f"the key {quoted(repeated[1])} appears twice. Correct it there."
    # A single line's number is already part of the place.
    place = error if b"\n" in raw.strip() else error.replace(" at line 1 ", " at ")
    return f"not valid JSON: {place}. Correct it there."


def parse_record(
    line: bytes, path: Path | str, number: int, *, is_shallow: bool = False
) -> dict[str, Any] | None:
    """Parse one line of a JSON Lines file. Return None if the line is blank."""
    where = f"{path}, line {number}"
    if len(line) > limits.LINE_BYTES:
        raise line_too_long(where)
    if not line.isascii():
        line = decode(line, path, first_line=number).strip().encode()
    if not (line := line.strip()):
        return None
    if not line.startswith(b"{"):
        raise InputError(f"{where}: not a JSON object. Write one {{...}} on each line.")
    record: dict[str, Any] = _parse_bytes(line, where, is_shallow=is_shallow)
    return record


def parse_records(raw: bytes, path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    # Split as bytes: `str.splitlines` also breaks at characters that JSON allows in a string.
    for number, line in enumerate(raw.splitlines(), 1):
        if (record := parse_record(line, path, number)) is not None:
            yield number, record


def read_records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    return parse_records(read_bytes(path), path)


def json_line(record: Mapping[str, Any]) -> str:
    return json.dumps(record, ensure_ascii=False, allow_nan=False) + "\n"
