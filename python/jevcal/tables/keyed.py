"""Makes a table of records that each name their own keys, as those of JSON do."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from jevcal.base.errors import InputError
from jevcal.base.files.coded import Codes
from jevcal.base.files.csv import cell_text
from jevcal.tables.columns import Columns, plain_name
from jevcal.tables.records import WrittenColumn, WrittenRecords, parse_values
from jevcal.tables.table import NUMBERS, Table, categorical

# JSON values that are their own cell's text, but for any quotes, and so need no parsing.
_PLAIN_VALUE = r'^("[^\\]*"|-?[1-9][0-9]*|-?[0-9]+\.[0-9]*[1-9])$'
# Reads one key's cells when they are needed: some texts, and each record's position among them.
_Field = Callable[[], tuple[pl.Series, Codes]]


def _paths(value: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yield everything inside a value with its dotted path. List items are numbered from 0."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield f"{path}.{key}", item
        if isinstance(item, dict | list):
            yield from _paths(item, f"{path}.{key}")


def _flattened(record: dict[str, Any], reaches_into: Callable[[str], bool]) -> dict[str, Any]:
    nested = (key for key, value in record.items() if isinstance(value, dict | list))
    inner = (pair for key in filter(reaches_into, nested) for pair in _paths(record[key], key))
    return record | {path: item for path, item in inner if path not in record}


def _texts(values: Iterable[object]) -> pl.Series:
    return pl.Series(list(map(cell_text, values)), dtype=pl.String)


def _parsed_fields(
    records: Sequence[dict[str, Any]], codes: Codes, columns: Columns
) -> dict[str, _Field]:
    reaches_into = cache(columns.reaches_into)
    flat = [_flattened(record, reaches_into) for record in records]

    def field(key: str) -> tuple[pl.Series, Codes]:
        return _texts(record.get(key) for record in flat), codes

    return {key: partial(field, key) for key in dict.fromkeys(chain.from_iterable(flat))}


def _written_field(column: WrittenColumn) -> tuple[pl.Series, Codes]:
    written = pl.Series([column.values]).cast(pl.String).str.split("\n")[0]
    rest = (~written.str.contains(_PLAIN_VALUE)).arg_true()
    parsed = parse_values("\n".join(written.gather(rest)).encode())
    texts = written.str.strip_chars('"') if b'"' in column.values else written
    return texts.scatter(rest, _texts(parsed)).extend_constant(None, 1).rechunk(), column.codes


def _cells(spellings: Sequence[_Field], *, are_grades: bool = False) -> pl.Series:
    """Give a key's cell in each record, as numbers or categories where those are quicker."""
    if len(spellings) > 1:
        return pl.select(pl.coalesce(pl.Series.gather(*each()) for each in spellings)).to_series()
    texts, codes = spellings[0]()
    with suppress(pl.exceptions.InvalidOperationError):
        if are_grades:
            return texts.cast(pl.Float64).gather(codes)
    return (texts.cast(categorical()) if 4 * len(texts) < len(codes) else texts).gather(codes)


def _with_spellings_joined(
    table: Table, fields: Mapping[str, _Field], columns: Columns
) -> dict[str, list[_Field]]:
    """Take keys such as `Label` and `label` for one, unless a record fills in both."""
    joined: dict[str, list[_Field]] = {}
    firsts: dict[str, str] = {}
    for key, field in fields.items():
        if (first := firsts.setdefault(plain_name(key), key)) != key:
            both = _cells(joined[first]).is_not_null() & _cells([field]).is_not_null()
            if not both.any():
                joined[first].append(field)
                continue
            # This refuses the two, and names the record, if they are a column that is looked for.
            optional = replace(columns, required=(), optional=columns.names, met={})
            optional.locate([first, key], table.where(both.arg_true()[0]))
        joined[key] = [field]
    return joined


def _filled(
    table: Table,
    fields: Mapping[str, _Field],
    keys_at: Callable[[int], list[str]],
    columns: Columns,
) -> Table:
    """Give a table that has only its rows' numbers the columns that are looked for."""
    keys = list(joined := _with_spellings_joined(table, fields, columns))
    frame = pl.DataFrame(
        {
            ours: _cells(joined[keys[at]], are_grades=ours == NUMBERS)
            for ours, at in columns.locate(keys, table.name).items()
        }
    )
    # A record with only other keys must not be passed over as an empty row.
    if all(column.has_nulls() for column in frame) and frame.width:
        for row in frame.select(pl.all_horizontal(pl.all().is_null())).to_series().arg_true():
            if (own := keys_at(row)) and not columns.matches(own):
                columns.locate(own, table.where(row))
    return replace(table, frame=frame)


def table_of_lines(name: str, records: WrittenRecords, columns: Columns) -> Table:
    """Make a table of JSON Lines that were split into columns. Only used columns are parsed."""
    fields: dict[str, _Field] = {}
    for column in records.columns:
        if columns.reaches_into(column.key):
            own = [{column.key: value} for value in parse_values(column.values)]
            # A key that has a dot in it wins over a path of the same name.
            fields = fields | _parsed_fields([*own, {}], column.codes, columns) | fields
        else:
            fields[column.key] = partial(_written_field, column)

    def keys_at(row: int) -> list[str]:
        return [each.key for each in records.columns if each.codes[row] < each.size]

    return _filled(Table(name, pl.DataFrame(), records.lines), fields, keys_at, columns)


def table_of_records(
    name: str, numbered: Iterable[tuple[int, Any]], columns: Columns, unit: str
) -> Table:
    """Make a table of parsed records, each given with its number. `unit` says what that counts."""
    lines, records = [], []
    for line, record in numbered:
        if not isinstance(record, dict):
            raise InputError(
                f"{name}, {unit} {line}: not a JSON object. Write one {{...}} per grade."
            )
        lines.append(line)
        records.append(record)
    fields = _parsed_fields(records, np.arange(len(records), dtype=np.uint32), columns)
    table = Table(name, pl.DataFrame(), np.array(lines), unit)
    return _filled(table, fields, lambda row: list(records[row]), columns)
