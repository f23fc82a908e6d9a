"""Reads a table with a column per option's probability. Numbered options are a score's levels."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from jevcal.base.errors import InputError
from jevcal.model.answers import BadAnswerError, read_answer
from jevcal.model.read_options import ReadOptions
from jevcal.tables import cells
from jevcal.tables.columns import Columns
from jevcal.tables.shapes import long
from jevcal.tables.shapes.wide import kind_of, spread_columns, spread_keys, stacked
from jevcal.tables.table import NUMBERS, Table


def _answer(chances: Mapping[str, float]) -> str:
    # Sorting by name keeps the order of the columns from breaking a tie.
    top = max(sorted(chances), key=chances.__getitem__)
    is_score = all(name.isdecimal() and int(name) < 255 for name in chances)
    picked = {"type": "score", "score": int(top)} if is_score else {"type": "choice", "choice": top}
    read_answer(answer := picked | {"probabilities": chances})
    return json.dumps(answer)


def fits(reading: ReadOptions) -> bool:
    return kind_of(reading) == "option"


def columns_for(reading: ReadOptions) -> Columns:
    return spread_columns(long.columns_for(reading), reading, "option")


def to_long(table: Table, reading: ReadOptions) -> Table:
    table = long.to_long(table, reading)
    keys = spread_keys(table, "option")
    each = stacked(table, "option", names_to="option", values_to=NUMBERS)
    chances = cells.probabilities(each).reshape(len(keys), -1).T
    answers: list[str | None] = [None] * len(table)
    for row in np.flatnonzero(~np.isnan(chances).all(axis=1)).tolist():
        try:
            given = np.nan_to_num(chances[row]).tolist()
            answers[row] = _answer(dict(zip(keys, given, strict=True)))
        except BadAnswerError as error:
            raise InputError(
                f"{table.where(row)}: {error}. Name every option's column with --wide option."
            ) from None
    frame = table.frame.drop(keys.values())
    return replace(table, frame=frame.with_columns(answer=pl.Series(answers, dtype=pl.String)))
