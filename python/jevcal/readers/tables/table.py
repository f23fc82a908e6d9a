"""Rows of text under known column names, whatever file or frame they came from."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.errors import InputError, listed, near_miss, quoted
from jevcal.files.csv import FORMULA_START, cell_text
from jevcal.reasons import Reason

T = TypeVar("T")
Codes = NDArray[np.uint32]

# The one column whose values may all differ, so that it is not worth encoding.
NUMBERS = "probability"
# macOS spells accents in file names differently from a keyboard.
_IDENTIFIERS = ("case_id", "id", "file", "group")


_SYNONYMS = {"cluster": "group", "fold": "split", "partition": "split", "annotator": "reviewer"}


class CellError(ValueError):
    """Gives the cause and the fix. The table adds the place."""


def categorical() -> pl.Categorical:
    return pl.Categorical(pl.Categories.random())


def _plain_name(header: object) -> str:
    return re.sub(r"[\s_\-\ufeff]+", "", str(header)).lower()


@dataclass(frozen=True)
class Columns:
    """The columns to look for. Of each tuple in `required`, one must be there."""

    required: Sequence[tuple[str, ...]]
    optional: Sequence[str] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    # Filled by `locate`: every header that it met.
    met: dict[str, None] = field(default_factory=dict, compare=False)

    @property
    def names(self) -> list[str]:
        return [*(name for choices in self.required for name in choices), *self.optional]

    def matches(self, headers: Iterable[object]) -> dict[str, list[int]]:
        headers = list(headers)
        plain = set(map(_plain_name, headers))
        # Of two files, only one may need another name for a column.
        renamed = {
            ours: _plain_name(theirs)
            for ours, theirs in self.renamed.items()
            if ours in self.names and _plain_name(theirs) in plain
        }
        wanted = {_plain_name(name): name for name in self.names if name not in renamed}
        wanted |= {theirs: ours for ours, theirs in renamed.items()}
        found: dict[str, list[int]] = {}
        for at, header in enumerate(headers):
            if name := wanted.get(_plain_name(header)):
                found.setdefault(name, []).append(at)
        return found

    def has_met(self, header: str) -> bool:
        return _plain_name(header) in map(_plain_name, self.met)

    def near_misses(self, where: str) -> Iterator[Reason]:
        """The ignored headers that look like a column which the file lacks."""
        headers = list(self.met)
        found = self.matches(headers)
        absent = {_plain_name(name): name for name in self.names if name not in found}
        absent |= {word: name for word, name in _SYNONYMS.items() if name in absent.values()}
        for header in (header for header in headers if not self.matches([header])):
            if close := near_miss(_plain_name(header), absent):
                yield Reason(
                    "near_miss",
                    f"{where}: the column {quoted(header)} is ignored. If it is the "
                    f"{absent[close]} column, rename it or give --column {absent[close]}={header}.",
                )

    def lacking(self, found: Collection[str]) -> list[str]:
        return [choices[0] for choices in self.required if not set(choices) & set(found)]

    def fit(self, headers: Sequence[object]) -> tuple[int, int, int]:
        """Larger for a row that looks more like the header."""
        found = self.matches(headers)
        return -len(self.lacking(found)), len(found), 0 if found else sum(h != "" for h in headers)

    def locate(self, headers: Sequence[object], where: str) -> dict[str, int]:
        self.met.update(dict.fromkeys(map(str, headers)))
        found = self.matches(headers)
        if lacking := self.lacking(found):
            if not any(headers):
                raise InputError(f"{where}: is empty. It needs the columns {listed(lacking)}.")
            has = listed((quoted(header) for header in headers if header != ""), 12)
            raise InputError(
                f"{where}: no column {quoted(self.renamed.get(lacking[0], lacking[0]))}. Its "
                f"columns are: {has}. Name yours with --column {lacking[0]}=NAME."
            )
        for name, places in found.items():
            if len(places) > 1:
                both = " and ".join(quoted(headers[at]) for at in places[:2])
                raise InputError(f"{where}: {both} are both the {name} column. Rename one.")
        return {name: places[0] for name, places in found.items()}


@dataclass(frozen=True)
class Coded(Generic[T]):
    """A column as its distinct values and a code per row, so that each is parsed only once."""

    values: Sequence[T]
    codes: Codes

    def per_row(self, dtype: type) -> NDArray[Any]:
        if len(self.values) == 1:
            return np.full(len(self.codes), self.values[0], dtype)
        return np.array(self.values, dtype=dtype)[self.codes]


@dataclass(frozen=True)
class Table:
    """`lines` numbers each row as the user's file does, in the unit `unit`."""

    name: str
    frame: pl.DataFrame
    lines: NDArray[Any]
    unit: str = "line"

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, column: str) -> bool:
        return column in self.frame.columns

    def where(self, *rows: int) -> str:
        numbers = " and ".join(str(line) for line in sorted(self.lines[list(rows)]))
        return f"{self.name}, {self.unit}{'s' * (len(rows) > 1)} {numbers}"

    def filter(self, kept: NDArray[np.bool_]) -> Self:
        if kept.all():
            return self
        return replace(self, frame=self.frame.filter(kept), lines=self.lines[kept])

    def without_empty_rows(self) -> Self:
        empty = np.ones(len(self), dtype=np.bool_)
        for name in sorted(self.frame.columns, key=lambda name: name == NUMBERS):
            if not empty.any():
                return self
            texts, codes = self.distinct(name)
            empty &= (texts == "").to_numpy()[codes]
        return self.filter(~empty)

    @cached_property
    def _distinct(self) -> dict[str, tuple[pl.Series, Codes]]:
        return {}

    def distinct(self, name: str) -> tuple[pl.Series, Codes]:
        """Trimmed texts, and each row's position among them. Some may be in no row."""
        if name not in self:
            return pl.Series([""]), np.zeros(len(self), dtype=np.uint32)
        if name not in self._distinct:
            column = self.frame[name]
            if not isinstance(dtype := column.dtype, pl.Categorical):
                column = as_text(column).cast(dtype := categorical())
            texts = dtype.categories.to_series().fill_null("")
            codes = column.to_physical().fill_null(len(texts)).to_numpy()
            # A leading apostrophe is how our own sheets keep text from being a formula.
            texts = texts.str.replace(f"^'('*{FORMULA_START})", "$1").str.strip_chars()
            if name in _IDENTIFIERS:
                texts = texts.str.normalize("NFC")
            self._distinct[name] = texts.append(pl.Series([""])), codes
        return self._distinct[name]

    def texts(self, name: str) -> Coded[str]:
        texts, codes = self.distinct(name)
        return Coded(texts.to_list(), codes)

    def names(self, name: str, *, required: bool = False) -> Coded[str]:
        """Sorted, with equal texts under one code and none that no row has."""
        texts, codes = self.distinct(name)
        used = np.zeros(len(texts), dtype=np.bool_)
        used[codes] = True
        names = texts.filter(used).unique().sort()
        coded = Coded(names.to_list(), names.search_sorted(texts).to_numpy()[codes])
        if required and coded.values[:1] == [""]:
            where = self.where(int(coded.codes.argmin()))
            raise InputError(f"{where}, column {name}: empty. Fill it in, or remove the row.")
        return coded

    def parse(self, name: str, column: Coded[Any], read: Callable[[Any], T]) -> Coded[T]:
        """Reports the first row in the file whose value `read` refuses."""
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
            raise InputError(f"{self.where(int(rows[0]))}, column {name}: {cause}{more}")
        return Coded(values, column.codes)


def paired(first: Coded[Any], second: Coded[Any]) -> Coded[tuple[Any, Any]]:
    """The pairs of values that occur together in a row."""
    width = len(second.values)
    keys = first.codes.astype(np.int64) * width + second.codes
    if len(first.values) * width <= len(keys):
        used = np.bincount(keys) > 0
        pairs = np.flatnonzero(used)
        codes = (np.cumsum(used) - 1).astype(np.uint32)[keys]
    else:
        pairs, codes = np.unique(keys, return_inverse=True)
    values = [(first.values[key // width], second.values[key % width]) for key in pairs.tolist()]
    return Coded(values, codes.astype(np.uint32, copy=False))


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():
        # The shortest decimal, so that float32's 0.7 is on a line at 0.7.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series([cell_text(_without_nulls(v)) for v in column.to_list()], dtype=pl.String)
    return column.cast(pl.String)


def _without_nulls(value: Any) -> Any:
    """A struct column has the keys of all its rows in each."""
    if not isinstance(value, dict):
        return value
    return {key: _without_nulls(item) for key, item in value.items() if item is not None}


def table_of(
    name: str, columns: Mapping[str, Iterable[object]], lines: Sequence[int], unit: str
) -> Table:
    texts = {key: [cell_text(value) for value in values] for key, values in columns.items()}
    frame = pl.DataFrame(texts, schema=dict.fromkeys(texts, pl.String))
    return Table(name=name, frame=frame, lines=np.asarray(lines, dtype=np.int64), unit=unit)
