"""CSV and its kin, as spreadsheets and scripts really save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from jevcal import limits
from jevcal.data.table import FORMULA_START, Columns, Table, categorical, cell_text, table_of
from jevcal.errors import InputError
from jevcal.textfile import check_line_length, decode, read_bytes

HEADER_WITHIN_ROWS = 50
_HEAD_BYTES = 2**18
_SEPARATORS = ",;\t|"


class _Header(NamedTuple):
    separator: str
    cells: list[str]
    line: int


def _reader(text: str, separator: str, *, strict: bool = False) -> Any:
    csv.field_size_limit(limits.LINE_BYTES)
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=True)


def _find_header(head: str, columns: Columns) -> _Header:
    def candidates() -> Iterator[_Header]:
        yield _Header(",", [], 1)
        for separator in _SEPARATORS:
            reader = _reader(head, separator)
            for cells in islice(reader, HEADER_WITHIN_ROWS):
                yield _Header(separator, cells, reader.line_num)

    return max(candidates(), key=lambda header: columns.fit(header.cells))


def _check_line_lengths(raw: bytes, path: Path) -> None:
    start = 0
    while len(raw) - start > limits.LINE_BYTES:
        end = start + limits.LINE_BYTES + 1
        if (last := max(raw.rfind(b"\n", start, end), raw.rfind(b"\r", start, end))) < 0:
            line = raw.count(b"\n", 0, start) + 1
            check_line_length(raw[start:end], f"{path}, line {line}")
        start = last + 1


def _read_quickly(raw: bytes, path: Path, header: _Header, places: dict[str, int]) -> Table | None:
    """For files with a row on each line. Anything unusual is left to the careful reader."""
    if b'"' in raw or (b"\r" in raw and raw.count(b"\r") != raw.count(b"\r\n")):
        return None
    names = {at: name for name, at in places.items()}
    schema: Any = {
        names.get(at, f"_{at}"): categorical() if at in names else pl.String
        for at in range(len(header.cells))
    }
    try:
        frame = pl.read_csv(
            raw, has_header=False, skip_lines=header.line, separator=header.separator,
            quote_char=None, schema=schema,
        )  # fmt: skip
    except pl.exceptions.PolarsError:
        return None
    return Table(str(path), frame.select(*places), np.arange(len(frame)) + header.line + 1)


def _read_carefully(text: str, path: Path, header: _Header, places: dict[str, int]) -> Table:
    reader, width, line = _reader(text, header.separator, strict=True), len(header.cells), 1
    columns: dict[str, list[str]] = {name: [] for name in places}
    lines = []
    try:
        for cells in reader:
            if line > header.line:
                if any(cell.strip() for cell in cells[width:]):
                    raise InputError(
                        f"{path}, line {line}: {len(cells)} cells under {width} headers. Put quotes "
                        f"around a cell that holds {header.separator!r}, such as a decimal comma."
                    )
                lines.append(line)
                for name, at in places.items():
                    columns[name].append(cells[at] if at < len(cells) else "")
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f'{path}, line {line}: a quote is left open or misplaced ({error}). Inside quotes, write " as "".'
        ) from None
    return table_of(str(path), columns, lines, "line")


def read_delimited(path: Path, columns: Columns, encoding: str | None) -> Table:
    raw = read_bytes(path)
    raw = decode(raw, path, encoding).encode(errors="replace") if encoding else raw
    _check_line_lengths(raw, path)
    whole_lines = raw.find(b"\n", _HEAD_BYTES)
    head = decode(raw if whole_lines < 0 else raw[:whole_lines], path)
    if "\0" in head:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8, or try --encoding utf-16-le.")
    header = _find_header(head, columns)
    places = columns.locate(header.cells, f"{path}, line {header.line}")
    if (table := _read_quickly(raw, path, header, places)) is not None:
        return table
    return _read_carefully(decode(raw, path), path, header, places)


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def guarded(value: object) -> str | None:
        is_formula = isinstance(value, str) and re.match(f"'*{FORMULA_START}", value)
        return f"'{value}" if is_formula else cell_text(value)

    out = io.StringIO()
    csv.writer(out).writerows([header, *([guarded(value) for value in row] for row in rows)])
    return out.getvalue()
