"""Opens a file or a data frame as a table."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.files.csv import cell_text
from jevcal.base.files.json import parse_json, parse_records
from jevcal.base.text_files import decode, read_bytes
from jevcal.tables.columns import Columns
from jevcal.tables.delimited import read_delimited
from jevcal.tables.dialects import HEADER_WITHIN_ROWS
from jevcal.tables.keyed import table_of_lines, table_of_records
from jevcal.tables.records import BadValueError, content_of, split_lines
from jevcal.tables.table import (
    NUMBERS,
    Table,
    as_text,
    table_of,
    with_parts_joined,
)


def _rows_of_columns(whole: dict[str, Any], path: Path, columns: Columns) -> list[Any] | None:
    """Turn a table that is stored by column into rows, or return None if the object is no such.

    Each column is a list, or an object with a value for each row's index, as pandas writes it.
    """
    # A dotted path, as in `--column probability=scores.first`, reads the object as one record.
    if columns.required and any(map(columns.reaches_into, whole)):
        return None
    for kind in (dict, list):
        held: dict[str, Any] = {
            name: each for name, each in whole.items() if isinstance(each, kind)
        }
        # With many ids in one value it must be a table. Otherwise only its shape can say so.
        has_ids = ("case_id",) in columns.required and columns.are_in(held)
        shapes = {frozenset(each) if kind is dict else len(each) for each in held.values()}
        if has_ids or (len(held) == len(whole) > 1 and len(shapes) == 1):
            return _rows_by_index(held) if kind is dict else _rows_by_position(held, path)
    return None


def _rows_by_index(held: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    indexes = dict.fromkeys(index for column in held.values() for index in column)
    return [{name: column.get(at) for name, column in held.items()} for at in indexes]


def _rows_by_position(held: dict[str, list[Any]], path: Path) -> list[dict[str, Any]]:
    if len(by_length := {len(column): name for name, column in held.items()}) == 1:
        return [dict(zip(held, row, strict=True)) for row in zip(*held.values(), strict=True)]
    sizes = (f"{quoted(name)} has {length:,}" for length, name in by_length.items())
    raise InputError(
        f"{path}: its columns differ in length: {listed(sizes)}. Give each a value for every "
        "row, with null for an empty cell."
    )


def _rows_of_one_object(text: str, path: Path, columns: Columns) -> list[Any] | None:
    """Return the rows in a file that is a single JSON object, or None if it is JSON Lines."""
    first, _, rest = text.strip().partition("\n")
    if rest and (first.rstrip().endswith("}") or rest.startswith("{")):
        return None
    try:
        whole = parse_json(text, path)
    except InputError:
        if rest:
            raise
        return None
    if not isinstance(whole, dict):
        return None
    lists = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
    holds_rows = len(lists) == 1 and (len(whole) == 1 or not columns.are_in(whole))
    return lists[0] if holds_rows else _rows_of_columns(whole, path, columns) or [whole]


def _sheet_cells(sheet: Any) -> list[list[Any]]:
    """Read a sheet's cells, copying each merged cell down into all the rows that it spans."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False) or [[]]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else ():
            row[left] = rows[top][left]
    return rows


def _read_json(path: Path, columns: Columns, encoding: str | None) -> Table:
    with content_of(path) as raw:
        content = decode(raw[:], path, encoding).encode(errors="replace") if encoding else raw
    with suppress(BadValueError):
        # A single line may be a whole document, with the records inside it.
        if (split := split_lines(content)) and len(split.lines) > 1:
            return table_of_lines(str(path), split, columns)
    text = decode(content[:], path)
    if text.lstrip().startswith("["):
        return table_of_records(str(path), enumerate(parse_json(text, path), 1), columns, "item")
    if (rows := _rows_of_one_object(text, path, columns)) is not None:
        return table_of_records(str(path), enumerate(rows, 1), columns, "item")
    records = parse_records(text.encode(errors="replace"), path)
    return table_of_records(str(path), records, columns, "line")


def _nested_records(outer: Any, key: str, where: object) -> Iterator[Any]:
    """Yields the items of the list at a dotted `key`, each with the fields around that list."""
    first = key if isinstance(outer, dict) and key in outer else key.partition(".")[0]
    if not isinstance(outer, dict) or first not in outer:
        keys = f" Its keys are: {listed(outer, 12)}." if isinstance(outer, dict) else ""
        raise InputError(f"{where}: has no key {quoted(first)} to read records from.{keys}")
    inner = outer[first]
    if first != key:
        inner = list(_nested_records(inner, key.partition(".")[2], where))
    if not isinstance(inner, list):
        raise InputError(f"{where}: {quoted(key)} holds no list. Check --records.")
    around = {name: value for name, value in outer.items() if name != first}
    yield from (around | item if isinstance(item, dict) else item for item in inner)


def _read_nested(path: Path, columns: Columns, encoding: str | None, key: str) -> Table:
    outers = json_values(path, encoding)
    records = (item for outer in outers for item in _nested_records(outer, key, path))
    return table_of_records(str(path), enumerate(records, 1), columns, "item")


def json_values(path: Path, encoding: str | None = None) -> list[Any]:
    """Gives the lines of JSON Lines, the items of an array, or else the file's one value."""
    text = decode(read_bytes(path), path, encoding)
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return [record for _, record in parse_records(text.encode(errors="replace"), path)]
    return whole if isinstance(whole := parse_json(text, path), list) else [whole]


def _read_workbook(path: Path, columns: Columns, sheet: str | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(
                f"{path}: no sheet {quoted(sheet)}. It has: {listed(book.sheet_names)}."
            )
        names = [sheet] if sheet else book.sheet_names
        sheets = {n: _sheet_cells(book.get_sheet_by_name(n)) for n in names}
    except CalamineError as error:
        raise InputError(f"{path}: not a readable workbook ({error}). Save it again.") from None
    headers = {
        name: max(enumerate(rows[:HEADER_WITHIN_ROWS], 1), key=lambda row: columns.fit(row[1]))
        for name, rows in sheets.items()
    }
    fitting = [name for name, (_, row) in headers.items() if columns.are_in(row)]
    if len(fitting) > 1:
        raise InputError(
            f"{path}: the sheets {listed(fitting)} all hold tables. Pick one with --sheet."
        )
    if not (name := next(iter(fitting or headers), "")):
        raise InputError(f"{path}: has no sheets. Save it again.")
    line, header = headers[name]
    where = f"{path}, sheet {quoted(name)}"
    rows = sheets[name][line:]
    cells = {key: [row[at] for row in rows] for key, at in columns.locate(header, where).items()}
    return table_of(where, cells, range(line + 1, line + 1 + len(rows)), "row")


def _from_pandas(column: Any) -> pl.Series:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        return pl.Series(column.to_numpy())
    values = column.to_numpy(na_value=np.nan) if column.dtype.kind == "f" else column.tolist()
    pairs = zip(values, column.isna().tolist(), strict=True)
    return pl.Series([None if blank else cell_text(v) for v, blank in pairs], dtype=pl.String)


def _from_frame(name: str, frame: Any, columns: Columns) -> Table:
    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    is_polars = isinstance(frame, pl.DataFrame)
    if not is_polars and not (hasattr(frame, "iloc") and hasattr(frame, "columns")):
        raise InputError(f"give a path, or a pandas or polars frame, not {quoted(frame)}.")
    if not is_polars and any(level not in (None, *frame.columns) for level in frame.index.names):
        frame = frame.reset_index()
    if any(map(columns.reaches_into, frame.columns)):
        records = frame.to_dicts() if is_polars else frame.to_dict("records")
        return table_of_records(name, enumerate(records), columns, "row")
    found = {
        key: frame.to_series(at) if is_polars else _from_pandas(frame.iloc[:, at])
        for key, at in columns.locate(list(frame.columns), name).items()
    }
    texts = {
        key: c if (key, c.dtype) == (NUMBERS, pl.Float64) else as_text(c)
        for key, c in found.items()
    }
    return Table(name=name, frame=pl.DataFrame(texts), lines=np.arange(len(frame)), unit="row")


def _read_parquet(path: Path, columns: Columns) -> Table:
    try:
        frame = pl.read_parquet(io.BytesIO(read_bytes(path)))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"{path}: not readable as Parquet ({error}). Write it again.") from None
    return _from_frame(str(path), frame, columns)


# The reader for each file extension, and the option that it takes. Any other is delimited text.
FORMATS: dict[str, tuple[Callable[[Path, Columns, str | None], Table], str]] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), (_read_json, "encoding")),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), (_read_workbook, "sheet")),
    ".parquet": (lambda path, columns, _: _read_parquet(path, columns), "encoding"),
}


def open_table(
    source: Any,
    columns: Columns,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    records: str | None = None,
) -> Table:
    if records is not None:
        if not (isinstance(source, str | os.PathLike) and "json" in Path(source).suffix.lower()):
            raise InputError("--records is for JSON files, and this is none. Leave it out.")
        table = _read_nested(Path(source), columns, encoding, records)
    elif not isinstance(source, str | os.PathLike):
        table = _from_frame("the data frame", source, columns)
    else:
        read, option = FORMATS.get(Path(source).suffix.lower(), (read_delimited, "encoding"))
        table = read(Path(source), columns, sheet if option == "sheet" else encoding)
    columns.require_spread(table.name)
    if not len(table := with_parts_joined(table).without_empty_rows()):
        raise InputError(f"{table.name}: has a header but no rows. Add a row for each entry.")
    return table
