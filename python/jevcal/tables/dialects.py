"""Finds a delimited file's header and separator, and rewrites text that is not standard CSV.

polars reads only the standard form (RFC 4180). It refuses or misreads what people also write: a
quote inside a cell, a space before a quoted cell, surplus separators, or a Mac's old line ends.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jevcal.base import limits
from jevcal.base.errors import InputError
from jevcal.tables.columns import Columns

HEADER_WITHIN_ROWS = 50
_SEPARATORS = ",;\t|"
_QUOTED_CELL = re.compile(r' *"((?:[^"]|"")*)"')


class Header(NamedTuple):
    """A row that may be the header, with the line on which it ends."""

    separator: str
    cells: list[str]
    line: int


def _reader(text: str, separator: str, *, strict: bool = False) -> Any:
    csv.field_size_limit(limits.LINE_BYTES)
    lines = io.StringIO(text, newline="")
    return csv.reader(lines, delimiter=separator, strict=strict, skipinitialspace=True)


def _evenness(rows: Sequence[Header]) -> float:
    """The share of rows that have the commonest width, if that is several cells."""
    sizes = Counter(len(row.cells) for row in rows if any(row.cells))
    commonest = max((count for width, count in sizes.items() if width > 1), default=0)
    return commonest / max(sizes.total(), 1)


def find_header(head: str, columns: Columns) -> Header:
    """Find the row, and the separator, under which a file's first lines best fit the columns."""
    rows = {}
    for separator in _SEPARATORS:
        reader = _reader(head, separator)
        first = islice(reader, HEADER_WITHIN_ROWS)
        rows[separator] = [Header(separator, cells, reader.line_num) for cells in first]
    # What looks like a header under another separator may be only text inside a quoted cell.
    even = {separator: _evenness(found) for separator, found in rows.items()}
    evenest = (separator for separator in rows if even[separator] == max(even.values()))
    quoted_lines = {line for separator in evenest for line in _inner_lines(rows[separator])}
    candidates = [row for found in rows.values() for row in found if row.line not in quoted_lines]

    def fit(row: Header) -> tuple[float, ...]:
        lacking, found, filled = columns.fit(row.cells)
        return lacking, found, even[row.separator] if row.cells else 0, filled

    return max([Header(",", [], 1), *candidates], key=fit)


def _inner_lines(rows: Sequence[Header]) -> Iterator[int]:
    """The lines on which a quoted cell goes on, and its row has not ended."""
    for before, row in pairwise([Header("", [], 0), *rows]):
        yield from range(before.line + 1, row.line)


def is_standard(block: bytes, separator: str) -> bool:
    """Whether these whole lines have quotes only around cells, and no lone carriage return."""
    if b"\r" in block and block.count(b"\r") != block.count(b"\r\n"):
        return False
    if b'"' not in block:
        return True
    text = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(text == ord('"'))
    # A doubled quote closes the cell and opens it again. Position -1 is the last line feed.
    outside = text[quotes[::2] - 1].tobytes() + text[quotes[1::2] + 1].tobytes()
    if len(quotes) % 2 or outside.translate(None, f'{separator}"\r\n'.encode()):
        return False
    if separator != "\t":
        return True
    # Between tabs, two quotes that seem to enclose several cells may be only text.
    breaks = np.flatnonzero((text == ord("\t")) | (text == ord("\n")))
    return not (quotes.searchsorted(breaks) % 2).any()


def _rows_between_tabs(text: str, header: Header) -> list[list[str]] | None:
    """Split tab-separated text in which no quotes hide a tab or a line end, or else return None.

    Such text is often written with no quoting, so a quote is text unless it encloses its cell.
    """
    lines = [
        line.rstrip("\r\n") for line in islice(io.StringIO(text, newline=""), header.line, None)
    ]
    if any(line.count("\t") != len(header.cells) - 1 for line in lines if line.strip()):
        return None

    def unquoted(cell: str) -> str:
        found = _QUOTED_CELL.fullmatch(cell)
        return found[1].replace('""', '"') if found else cell

    return [list(map(unquoted, line.split("\t")[: len(header.cells)])) for line in lines]


def _rows_with_quoting(text: str, header: Header, path: Path) -> Iterator[list[str]]:
    """Yield the rows below the header, and refuse one that can't be split with certainty."""
    below = "".join(islice(io.StringIO(text, newline=""), header.line, None))
    reader = _reader(below, header.separator, strict=True)
    width = len(header.cells)
    line = header.line + 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells[width:]):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under {width} headers. "
                    f"Put quotes around a cell that holds {header.separator!r}, "
                    "such as a decimal comma."
                )
            yield cells[:width]
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a quote is left open or misplaced ({error}). Inside quotes, "
            'write " as "".'
        ) from None


def in_standard_form(text: str, header: Header, path: Path) -> bytes:
    """Rewrite the rows below the header as standard CSV, each on as many lines as before."""
    plain = _rows_between_tabs(text, header) if header.separator == "\t" else None
    out = io.StringIO()
    writer = csv.writer(out, delimiter=header.separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(plain or _rows_with_quoting(text, header, path))
    return out.getvalue().encode()
