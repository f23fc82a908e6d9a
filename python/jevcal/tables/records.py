"""Reads JSON Lines quickly into coded columns, using the Rust core."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jevcal.base import limits
from jevcal.base.errors import InputError
from jevcal.base.files.coded import Coded, Codes
from jevcal.base.files.json import parse_json
from jevcal.base.hashing import compact_json
from jevcal.base.text_files import reading
from jevcal.stats import _core

Content = bytes | mmap.mmap
# Stands for the value of a key that a record lacks.
ABSENT: Any = object()
_LEAST_MAPPED_BYTES = 2**18


@dataclass(frozen=True, kw_only=True)
class Records:
    """The records of a JSON Lines file, as a column per key.

    `inner` holds the keys of the nested object that `split_records` opened.
    """

    lines: Codes
    columns: dict[str, Coded[Any]]
    inner: dict[str, Coded[Any]]


class WrittenColumn(NamedTuple):
    """A key's `values` as the file spells them, one on a line, and a code per record.

    `size` counts the values, and is the code of a record that lacks the key.
    """

    key: str
    is_inner: bool
    values: bytes
    codes: Codes
    size: int


class WrittenRecords(NamedTuple):
    lines: Codes
    columns: list[WrittenColumn]


class BadValueError(Exception):
    """A value is not valid JSON. Parsing the file line by line says where, and why."""


@contextmanager
def content_of(path: Path) -> Iterator[Content]:
    """Yield a file's bytes. A large file is mapped, as copying takes as long as parsing it."""
    with reading(path), path.open("rb") as file:
        if path.stat().st_size < _LEAST_MAPPED_BYTES:
            yield file.read()
        else:
            # The map is not closed here, since a traceback may still hold an array that views it.
            yield mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def parse_values(written: bytes) -> list[Any]:
    """Parse JSON values that stand one on a line."""
    try:
        return list(parse_json("[" + written.decode().replace("\n", ",") + "]", ""))
    except InputError:
        raise BadValueError from None


def split_lines(content: Content | memoryview, opened: str | None = None) -> WrittenRecords | None:
    """Split JSON Lines into columns. The keys of the nested object `opened` become columns too.

    Return None for anything unusual: the caller then parses line by line, which can say what is
    wrong.
    """
    split = _core.split_records(
        np.frombuffer(content, np.uint8),
        opened=compact_json(opened).encode(),
        longest_line=limits.LINE_BYTES,
    )
    if split is None:
        return None
    columns = [
        WrittenColumn(parse_values(key)[0], is_inner, values, codes, values.count(b"\n") + 1)
        for key, is_inner, values, codes in split[1]
    ]
    # Fewer names than columns means that one key was spelt in two ways.
    is_whole = len({(each.key, each.is_inner) for each in columns}) == len(columns)
    return WrittenRecords(split[0], columns) if is_whole else None


def split_records(content: Content | memoryview, *, opened: str) -> Records | None:
    """Do what `split_lines` does, and parse every column's values."""
    with suppress(BadValueError):
        if split := split_lines(content, opened):
            found = Records(lines=split.lines, columns={}, inner={})
            for key, is_inner, values, codes, _ in split.columns:
                target = found.inner if is_inner else found.columns
                target[key] = Coded([*parse_values(values), ABSENT], codes)
            return found
    return None
