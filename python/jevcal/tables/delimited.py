"""Reads CSV and other delimited text with polars, as spreadsheets and scripts really save it."""

import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.base.errors import InputError
from jevcal.base.text_files import decode, reading
from jevcal.stats.progress import tell
from jevcal.stats.threads import map_in_threads
from jevcal.tables.columns import Columns
from jevcal.tables.dialects import Header, find_header, in_standard_form, is_standard
from jevcal.tables.table import NUMBERS, Table, as_text, categorical

_HEAD_BYTES = 2**18
# A block at a time limits the memory for unused columns, and lets Ctrl-C through in between.
_BLOCK_BYTES = 2**22
_ROWS_SAMPLED = 4096


class _NotStandardError(Exception):
    """The text breaks the standard for CSV, so polars would refuse or misread it."""


def _count(block: bytes, character: str) -> int:
    """Count as `bytes.count` does, five times as fast."""
    is_there = ord(character) in block
    return (
        int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character))) if is_there else 0
    )


def _size_to_line_end(file: BinaryIO) -> int:
    """Measure the next block before it is read, since adding its last line would copy it."""
    start = file.tell()
    file.seek(start + _BLOCK_BYTES)
    size = _BLOCK_BYTES + len(file.readline())
    file.seek(start)
    return size


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """Yield the rest of a file in blocks that end in a line feed, and never inside quotes."""
    while block := file.read(_size_to_line_end(file)):
        parts = [block]
        quotes = _count(block, '"')
        while quotes % 2 and (line := file.readline()):
            parts.append(line)
            quotes += line.count(b'"')
        yield b"".join(parts if parts[-1].endswith(b"\n") else [*parts, b"\n"])


def _lines_before_rows(block: bytes, rows: int) -> NDArray[Any]:
    """Count the lines of a block that come before each of its rows, and lastly all of them."""
    if b'"' not in block or _count(block, "\n") == rows:
        return np.arange(rows + 1)
    text = np.frombuffer(block, np.uint8)
    quotes_before = np.flatnonzero(text == ord('"')).searchsorted(np.flatnonzero(text == ord("\n")))
    return np.append(0, np.flatnonzero(quotes_before % 2 == 0) + 1)


def _parsed(
    block: bytes, separator: str, schema: Mapping[str, Any], most_rows: int | None = None
) -> pl.DataFrame:
    """Parse every column, since polars overlooks a row's surplus cells if it skips any."""
    text = f"{separator.join(schema)}\n".encode() + block
    as_written = {name: pl.String if kind == pl.Float64 else kind for name, kind in schema.items()}
    for types in (schema, as_written):
        with suppress(pl.exceptions.ComputeError):
            return pl.read_csv(text, separator=separator, schema=types, n_rows=most_rows)
    raise _NotStandardError


def _is_repetitive(column: pl.Series) -> bool:
    """Whether a column's first cells suit categories, which are slow where most cells differ."""
    first = column.head(_ROWS_SAMPLED)
    return column.dtype == pl.String and 4 * first.n_unique() < len(first)


def _end_to_end(parts: list[pl.Series]) -> pl.Series:
    """Join a column's blocks. If only some were all numbers, all become text."""
    is_mixed = any(part.dtype != parts[0].dtype for part in parts)
    return pl.concat(map(as_text, parts) if is_mixed else parts, rechunk=True)


def _schema(first: bytes, header: Header, places: Mapping[str, int]) -> dict[str, Any]:
    """Choose each column's type by the first block."""
    schema: dict[str, Any] = {str(at): pl.String for at in range(len(header.cells))}
    # A column that has a second use keeps its spelling.
    if list(places.values()).count(places.get(NUMBERS, -1)) == 1:
        schema[str(places[NUMBERS])] = pl.Float64
    rows = _parsed(first, header.separator, schema, _ROWS_SAMPLED)
    keys = (str(at) for name, at in places.items() if name != NUMBERS)
    return schema | {key: categorical() for key in keys if _is_repetitive(rows[key])}


def _read_rows(
    blocks: Iterator[bytes], path: Path, header: Header, places: Mapping[str, int]
) -> Table:
    if (first := next(blocks, None)) is None:
        return Table(str(path), pl.DataFrame(schema=dict.fromkeys(places, pl.String)), np.empty(0))
    schema = _schema(first, header, places)

    def read(block: bytes) -> tuple[pl.DataFrame, NDArray[Any]]:
        rows = _parsed(block, header.separator, schema)
        return rows, _lines_before_rows(block, len(rows))

    parts: dict[str, list[pl.Series]] = {name: [] for name in places}
    lines: list[NDArray[np.uint32]] = []
    line = header.line + 1
    for rows, before in map_in_threads(read, chain([first], blocks)):
        for name, at in places.items():
            parts[name].append(rows.to_series(at))
        lines.append((line + before[:-1]).astype(np.uint32))
        line += int(before[-1])
        tell(f"reading {path.name}, line {line:,}")
    tell("")
    columns = map_in_threads(_end_to_end, map(parts.pop, places))
    frame = pl.DataFrame(dict(zip(places, columns, strict=True)))
    return Table(str(path), frame, np.concatenate(lines))


def _standard_blocks(file: BinaryIO, header: Header) -> Iterator[bytes]:
    """Yield the blocks below the header, until one is not in standard form."""
    file.seek(0)
    if any(b"\r" in file.readline().removesuffix(b"\r\n") for _ in range(header.line)):
        raise _NotStandardError
    for block in _blocks(file):
        if not is_standard(block, header.separator):
            raise _NotStandardError
        yield block


def _read(file: BinaryIO, path: Path, columns: Columns) -> Table:
    head = decode(file.read(_HEAD_BYTES) + file.readline(), path)
    if "\0" in head:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8, or try --encoding utf-16-le.")
    header = find_header(head, columns)
    places = columns.locate(header.cells, f"{path}, line {header.line}")
    with suppress(_NotStandardError):
        return _read_rows(_standard_blocks(file, header), path, header, places)
    file.seek(0)
    rewritten = io.BytesIO(in_standard_form(decode(file.read(), path), header, path))
    return _read_rows(_blocks(rewritten), path, header, places)


def read_delimited(path: Path, columns: Columns, encoding: str | None) -> Table:
    with reading(path), path.open("rb") as file:
        if encoding:
            text = decode(file.read(), path, encoding).encode(errors="replace")
            return _read(io.BytesIO(text), path, columns)
        return _read(file if file.seekable() else io.BytesIO(file.read()), path, columns)
