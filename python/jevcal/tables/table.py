"""Rows of text under known column names, whatever file or frame they came from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.base.errors import InputError, ShapeError
from jevcal.base.files.coded import Coded
from jevcal.base.files.csv import cell_text
from jevcal.tables.columns import base_of
from jevcal.tables.distinct import Distinct

T = TypeVar("T")

# The column of grades, which may hold numbers in place of text.
NUMBERS = "probability"
# In a table that was read from a folder, the column that names each row's file.
FROM_FILE = "read from"
# A table that was copied from Markdown ends in this.
_FENCE = "```"
# These columns are normalised, since macOS encodes accents in file names unlike typed text.
_IDENTIFIERS = ("case_id", "id", "file", "group", "question", "model", "reviewer")


class CellError(ValueError):
    """A cell can't be read. The message gives the cause and fix, and the table adds the place."""


class OffScaleError(CellError):
    """A cell holds a number that would be valid on another scale."""


def header_of(name: str) -> str:
    """Name the column that records which header of a wide table each value of `name` had."""
    return f"header of {name}"


def categorical() -> pl.Categorical:
    return pl.Categorical(pl.Categories.random())


@dataclass(frozen=True)
class Table:
    """A table of text whose rows remember their place in the user's file.

    `lines` holds each row's number there, and `unit` says what it counts: lines, rows or items.
    """

    name: str
    frame: pl.DataFrame
    lines: NDArray[Any]
    unit: str = "line"

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.frame.columns

    def where(self, *rows: int) -> str:
        if FROM_FILE in self:
            files = self.frame[FROM_FILE]
            return " and ".join(f"{files[int(row)]}, {self.unit} {self.lines[row]}" for row in rows)
        numbers = " and ".join(str(line) for line in sorted(self.lines[list(rows)]))
        unit = f"{self.unit}s" if len(rows) > 1 else self.unit
        return f"{self.name}, {unit} {numbers}"

    def with_columns(self, **columns: Any) -> Self:
        changed = replace(self, frame=self.frame.with_columns(**columns))
        changed._distinct.update({n: d for n, d in self._distinct.items() if n not in columns})
        return changed

    def filter(self, kept: NDArray[np.bool_]) -> Self:
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        part = replace(self, frame=self.frame.filter(kept), lines=self.lines[rows])
        part._distinct.update({name: each.take(rows) for name, each in self._distinct.items()})
        return part

    def without_empty_rows(self) -> Self:
        numbers = (column for column in self.frame if column.dtype.is_float())
        if any(not column.null_count() and column.is_not_nan().all() for column in numbers):
            return self
        empty = np.ones(len(self), dtype=np.bool_)
        for name in sorted(self.frame.columns, key=lambda name: name == NUMBERS):
            if not empty.any():
                return self
            column = self.distinct(name)
            empty &= column.where(column.texts.is_in(["", _FENCE]))
        return self.filter(~empty)

    @cached_property
    def _distinct(self) -> dict[str, Distinct]:
        return {}

    def distinct(self, name: str) -> Distinct:
        """Return a column's trimmed texts. A column that the table lacks is all empty."""
        if name not in self:
            return Distinct(pl.Series([""]), np.zeros(len(self), dtype=np.uint32))
        if name not in self._distinct:
            column = self.frame[name]
            cells = column if isinstance(column.dtype, pl.Categorical) else as_text(column)
            self._distinct[name] = Distinct.of_cells(cells, is_id=name in _IDENTIFIERS)
        return self._distinct[name]

    def trimmed(self, name: str) -> pl.Series:
        return pl.Series.gather(*self.distinct(name))

    def texts(self, name: str) -> Coded[str]:
        return self.distinct(name).in_python()

    def used(self, name: str, *, required: bool = False) -> Distinct:
        """Return a column with only the texts that occur. `required` refuses an empty cell."""
        column = self.distinct(name).only_used()
        if required and len(self) and column.texts[0] == "":
            where = self.where(int(column.codes.argmin()))
            raise InputError(f"{where}, column {name}: empty. Fill it in, or remove the row.")
        return column

    def names(self, name: str, *, required: bool = False) -> Coded[str]:
        """Return what `used` does, as Python strings. That is too slow for a large table's ids."""
        return self.used(name, required=required).in_python()

    def parse(self, name: str, column: Coded[Any], read: Callable[[Any], T]) -> Coded[T]:
        """Apply `read` to each distinct value. An error names the first row that it refuses."""
        values: list[Any] = []
        refused: dict[int, CellError] = {}
        for code, text in enumerate(column.values):
            try:
                values.append(read(text))
            except CellError as error:
                values.append(None)
                refused[code] = error
        if refused and len(rows := np.flatnonzero(np.isin(column.codes, list(refused)))):
            cause = refused[int(column.codes[rows[0]])]
            more = f" ({len(rows):,} rows are affected.)" if len(rows) > 1 else ""
            row = int(rows[0])
            title = self.frame[header_of(name)][row] if header_of(name) in self else name
            kind = ShapeError if isinstance(cause, OffScaleError) else InputError
            raise kind(f"{self.where(row)}, column {title}: {cause}{more}")
        return Coded(values, column.codes)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        # Casting gives the shortest decimal, so float32's 0.7 lands on a line at 0.7.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series([cell_text(_without_nulls(v)) for v in column.to_list()], dtype=pl.String)
    return column.cast(pl.String)


def _without_nulls(value: Any) -> Any:
    """Drop the null keys that polars adds to give all rows of a struct column the same keys."""
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}


def table_of(
    name: str, columns: Mapping[str, Iterable[object]], lines: Sequence[int], unit: str
) -> Table:
    texts = {key: [cell_text(value) for value in values] for key, values in columns.items()}
    frame = pl.DataFrame(texts, schema=dict.fromkeys(texts, pl.String))
    return Table(name=name, frame=frame, lines=np.asarray(lines, dtype=np.int64), unit=unit)


def with_parts_joined(table: Table) -> Table:
    """Build each column that is given in parts, by joining the parts' texts with slashes."""
    keys = [key for key in table.frame.columns if "+" in key and ":" not in key]
    for name in dict.fromkeys(map(base_of, keys)):
        own = [key for key in keys if base_of(key) == name]
        parts = pl.DataFrame({key: table.trimmed(key) for key in own})
        is_empty = pl.all_horizontal(pl.all() == "")
        joined = parts.select(pl.when(~is_empty).then(pl.concat_str(own, separator="/")))
        if joined.n_unique() < parts.n_unique():
            raise InputError(
                f"{table.name}: two different rows get the same {name} when their parts are "
                f"joined, since the parts hold slashes. Give the {name} in a single column."
            )
        frame = table.frame.drop(own).with_columns(joined.to_series().alias(name))
        table = replace(table, frame=frame)
    return table
