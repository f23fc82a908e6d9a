"""Reads a table that has a column of grades for each grader, question or run."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl

from jevcal.base.errors import InputError
from jevcal.model.read_options import WIDE_GRADES, ReadOptions
from jevcal.tables.columns import Columns, base_of, each
from jevcal.tables.shapes import long
from jevcal.tables.table import NUMBERS, Table, as_text, header_of

_KINDS = ("model", *WIDE_GRADES)


def kind_of(reading: ReadOptions, among: Collection[str] = _KINDS) -> str | None:
    kinds = [kind for kind in reading.spread if kind in among]
    if len(kinds) > 1:
        both = " and ".join("--grader" if k == "model" else f"--wide {k}" for k in kinds[:2])
        raise InputError(f"{both} can't both say what the columns are. Keep one.")
    return next(iter(kinds), None)


def spread_columns(columns: Columns, reading: ReadOptions, kind: str) -> Columns:
    """Require a column for each `kind`, in place of the single column of values."""
    return replace(
        columns, required=[("case_id",), (each(kind),)], spread={kind: reading.spread[kind]}
    )


def spread_keys(table: Table, kind: str) -> dict[str, str]:
    """Map the name of each grader, question, run or option to the key of its column."""
    return {key.partition(":")[2]: key for key in table.frame.columns if base_of(key) == each(kind)}


def stacked(table: Table, kind: str, *, names_to: str, values_to: str) -> Table:
    keys = spread_keys(table, kind)
    rows = np.tile(np.arange(len(table)), len(keys))
    names = pl.Series(list(keys)).gather(np.repeat(np.arange(len(keys)), len(table)))
    values = pl.concat([as_text(table.frame[key]) for key in keys.values()])
    frame = table.frame.drop(keys.values())[rows]
    columns = {names_to: names, header_of(values_to): names, values_to: values}
    return replace(table, frame=frame.with_columns(**columns), lines=table.lines[rows])


def fits(reading: ReadOptions) -> bool:
    return kind_of(reading) not in (None, "option")


def columns_for(reading: ReadOptions) -> Columns:
    return spread_columns(long.columns_for(reading), reading, kind_of(reading) or "")


def to_long(table: Table, reading: ReadOptions) -> Table:
    kind = kind_of(reading) or ""
    if kind != "model" and kind in table:
        raise InputError(
            f"{table.name}: has a {kind} column, so --wide {kind} can't be used as well."
        )
    return stacked(long.to_long(table, reading), kind, names_to=kind, values_to=NUMBERS)
