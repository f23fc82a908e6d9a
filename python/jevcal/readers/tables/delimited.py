"""Reads CSV and other delimited text, as spreadsheets and scripts really save it."""

import csv
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jevcal.base import limits
from jevcal.base.errors import InputError
from jevcal.base.text_files import decode, read_bytes
from jevcal.files.records import Content, content_of
from jevcal.readers.tables.columns import Columns
from jevcal.readers.tables.table import NUMBERS, Table, coded_column, table_of
from jevcal.stats import _core

HEADER_WITHIN_ROWS = 50
_HEAD_BYTES = 2**18
_SEPARATORS = ",;\t|"


class _HeaderRow(NamedTuple):
    separator: str
    cells: list[str]
    line: int


def _reader(text: str, separator: str, *, strict: bool = False) -> Any:
    csv.field_size_limit(limits.LINE_BYTES)
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=True)


def _evenness(rows: Sequence[_HeaderRow]) -> float:
    """The share of rows that have the commonest width, if that is several cells."""
    sizes = Counter(len(row.cells) for row in rows if any(row.cells))
    commonest = max((count for width, count in sizes.items() if width > 1), default=0)
    return commonest / max(sizes.total(), 1)


def _find_header(head: str, columns: Columns) -> _HeaderRow:
    rows = {}
    for separator in _SEPARATORS:
        reader = _reader(head, separator)
        first = islice(reader, HEADER_WITHIN_ROWS)
        rows[separator] = [_HeaderRow(separator, cells, reader.line_num) for cells in first]
    # What looks like a header under another separator may be only text inside a quoted cell.
    even = {separator: _evenness(found) for separator, found in rows.items()}
    evenest = (separator for separator in rows if even[separator] == max(even.values()))
    quoted_lines = {line for separator in evenest for line in _inner_lines(rows[separator])}
    candidates = [row for found in rows.values() for row in found if row.line not in quoted_lines]

    def fit(row: _HeaderRow) -> tuple[float, ...]:
        lacking, found, filled = columns.fit(row.cells)
        return lacking, found, even[row.separator] if row.cells else 0, filled

    return max([_HeaderRow(",", [], 1), *candidates], key=fit)


def _inner_lines(rows: Sequence[_HeaderRow]) -> Iterator[int]:
    """The lines on which a quoted cell goes on, and its row has not ended."""
    for before, row in pairwise([_HeaderRow("", [], 0), *rows]):
        yield from range(before.line + 1, row.line)


def _read_quickly(
    raw: Content, path: Path, header: _HeaderRow, places: dict[str, int], *, has_numbers: bool
) -> Table | None:
    """Read the table with the Rust core. Return None if it needs `_read_carefully`."""
    numbers = [places[NUMBERS]] if has_numbers else []
    split = _core.split_delimited(
        np.frombuffer(raw, np.uint8),
        skipped=header.line,
        separator=header.separator,
        width=len(header.cells),
        texts=[at for name, at in places.items() if name != NUMBERS or not has_numbers],
        numbers=numbers,
    )
    if split is None:
        return _read_quickly(raw, path, header, places, has_numbers=False) if numbers else None
    lines, columns = split
    found = {
        at: coded_column(*column) if isinstance(column, tuple) else pl.Series(column)
        for at, column in zip(sorted(set(places.values())), columns, strict=True)
    }
    return Table(str(path), pl.DataFrame({name: found[at] for name, at in places.items()}), lines)


def _read_carefully(text: str, path: Path, header: _HeaderRow, places: dict[str, int]) -> Table:
    reader = _reader(text, header.separator, strict=True)
    width = len(header.cells)
    line = 1
    columns: dict[str, list[str]] = {name: [] for name in places}
    lines = []
    try:
        for cells in reader:
            if line > header.line:
                if any(cell.strip() for cell in cells[width:]):
                    raise InputError(
                        f"{path}, line {line}: {len(cells)} cells under {width} headers. "
                        f"Put quotes around a cell that holds {header.separator!r}, "
                        "such as a decimal comma."
                    )
                lines.append(line)
                for name, at in places.items():
                    columns[name].append(cells[at] if at < len(cells) else "")
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quote is left open or misplaced ({error}). Inside quotes, "
            'write " as "".'
        ) from None
    return table_of(str(path), columns, lines, "line")


def _read(raw: Content, path: Path, columns: Columns) -> Table:
    whole_lines = raw.find(b"\n", _HEAD_BYTES)
    head = decode(raw[: None if whole_lines < 0 else whole_lines], path)
    if "\0" in head:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8, or try --encoding utf-16-le.")
    header = _find_header(head, columns)
    places = columns.locate(header.cells, f"{path}, line {header.line}")
    table = _read_quickly(raw, path, header, places, has_numbers=NUMBERS in places)
    if table is not None:
        return table
    return _read_carefully(decode(raw[:], path), path, header, places)


def read_delimited(path: Path, columns: Columns, encoding: str | None) -> Table:
    if encoding:
        text = decode(read_bytes(path), path, encoding)
        return _read(text.encode(errors="replace"), path, columns)
    with content_of(path) as raw:
        return _read(raw, path, columns)
