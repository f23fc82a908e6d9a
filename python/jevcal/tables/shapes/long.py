"""Reads a table that already has one row per grade."""

from functools import reduce
from operator import or_

import numpy as np

from jevcal.base.errors import InputError, quoted
from jevcal.model.read_options import ReadOptions
from jevcal.stats.arrays import Flags
from jevcal.tables.cases import LIST_COLUMNS
from jevcal.tables.columns import IGNORED_IN_NAMES, Columns, plain_name
from jevcal.tables.layouts import is_filled
from jevcal.tables.table import NUMBERS, Table

_REQUIRED = [("case_id",), ("probability", "answer")]
_OPTIONAL = [
    *("question", "run", "label", "group", "model", "split", "yes_means", "question_hash"),
    *("error", "origin", "tags", "reason", "state", "reviewer", "rating", "graded_at"),
]


def _repeated_headers(table: Table, columns: Columns) -> Flags:
    """Flag the rows that repeat the header, as happens when files are joined end to end."""
    found = np.ones(len(table), dtype=np.bool_)
    is_word = columns.renamed.get(NUMBERS, NUMBERS)[:1].isalpha()
    if is_word and NUMBERS in table and table.frame[NUMBERS].dtype.is_float():
        # Such a row has its header where the grade should be.
        found = ~is_filled(table, NUMBERS)
    for name in ("question", "case_id"):
        if name in table and found.any():
            renamed = plain_name(columns.renamed.get(name, name)).replace("+", "/")
            headers = [plain_name(name), renamed]
            column = table.distinct(name)
            # Few of a million ids end as a header does, and only those are worth a closer look.
            letters = {letter for each in headers for letter in (each[-1:], each[-1:].upper())}
            alike = column.texts.filter(reduce(or_, map(column.texts.str.ends_with, letters)))
            plain = alike.str.replace_all(IGNORED_IN_NAMES, "").str.to_lowercase()
            found &= column.where(column.texts.is_in(alike.filter(plain.is_in(headers)).implode()))
    return found


def fits(reading: ReadOptions) -> bool:
    return True


def columns_for(reading: ReadOptions) -> Columns:
    # Under any other rule, a column of such a name is the user's own.
    optional = [*_OPTIONAL, *LIST_COLUMNS] if reading.is_budget else _OPTIONAL
    columns = Columns(_REQUIRED, optional, reading.columns or {})
    if reading.by in (None, "tags") or columns.matches([reading.by]):
        return columns
    return Columns(_REQUIRED, [*optional, "slice"], {**columns.renamed, "slice": reading.by or ""})


def to_long(table: Table, reading: ReadOptions) -> Table:
    columns = columns_for(reading)
    if reading.by not in (None, "tags"):
        name = next(iter(columns.matches([reading.by])))
        if name not in table:
            raise InputError(f"{table.name}: no column {quoted(reading.by)}. Check --by.")
        table = table.with_columns(slice=name)
    return table.filter(~_repeated_headers(table, columns))
