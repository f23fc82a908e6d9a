"""Reads JSON Lines quickly into coded columns, using the Rust core."""

import mmap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from jevcal.base import limits
from jevcal.base.errors import InputError
from jevcal.base.files.coded import Coded, Codes
from jevcal.base.files.json import parse_json
from jevcal.base.hashing import compact_json
from jevcal.base.text_files import reading
from jevcal.stats import _core
from jevcal.stats.arrays import Floats

Content = bytes | mmap.mmap
# Stands for the value of a key that a record lacks.
ABSENT: Any = object()
_LEAST_MAPPED_BYTES = 2**18


@dataclass(frozen=True, kw_only=True)
class Records:
    """The records of a JSON Lines file, as a column per key.

    `inner` holds the keys of the nested object that `split_records` opened. `numbers` holds the
    column that it read as floats.
    """

    lines: Codes
    columns: dict[str, Coded[Any]]
    inner: dict[str, Coded[Any]]
    numbers: dict[str, Floats]


@contextmanager
def content_of(path: Path) -> Iterator[Content]:
    """Yield a file's bytes. A large file is mapped, as copying takes as long as parsing it."""
    with reading(path), path.open("rb") as file:
        if path.stat().st_size < _LEAST_MAPPED_BYTES:
            yield file.read()
        else:
            # The map is not closed here, since a traceback may still hold an array that views it.
            yield mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def split_records(
    content: Content | memoryview, *, opened: str | None = None, numbers: str | None = None
) -> Records | None:
    """Split JSON Lines into columns.

    `opened` names a nested object whose keys become columns too, and `numbers` a key to read as
    floats. Return None for anything unusual: the caller then reads line by line, which can say what
    is wrong.
    """
    split = _core.split_records(
        np.frombuffer(content, np.uint8),
        opened=compact_json(opened).encode(),
        numbers=compact_json(numbers).encode(),
        longest_line=limits.LINE_BYTES,
    )
    if split is None:
        return None
    lines, columns = split
    found = Records(lines=lines, columns={}, inner={}, numbers={})
    try:
        for key, is_inner, column in columns:
            name = parse_json(key.decode(), "")
            if isinstance(column, tuple):
                values = parse_json(f"[{column[0].decode()}]", "")
                target = found.inner if is_inner else found.columns
                target[name] = Coded([*values, ABSENT], column[1])
            else:
                found.numbers[name] = column
    except InputError:
        return None
    # Fewer names than columns means that one key was spelt in two ways.
    is_whole = len({*found.columns, *found.numbers}) + len(found.inner) == len(columns)
    return found if is_whole else None
