"""Reads a column of picked options as a choice with no probabilities."""

import json
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.files.coded import Coded
from jevcal.base.reasons import Reason
from jevcal.model.questions import Question, plain_word, respellings
from jevcal.model.read_options import ReadOptions
from jevcal.tables import cells
from jevcal.tables.columns import Columns
from jevcal.tables.shapes import long
from jevcal.tables.shapes.wide import kind_of
from jevcal.tables.table import Table

# The columns of the picks in the first order and in the other, where the table has both.
FIRST_PICK = "first pick"
SECOND_PICK = "second pick"


def _picks(table: Table, column: str, reading: ReadOptions) -> Coded[str | None]:
    texts = cells.respelt(table, column, reading.grade_words).texts(column)
    picks = texts.map(lambda text: None if text.lower() in cells.BLANKS else plain_word(text))
    if not picks.where(bool).any():
        header = reading.swapped if column == "swapped" else (reading.columns or {})[column]
        raise InputError(f"{table.name}: the column {quoted(header)} holds no pick. Name another.")
    return picks


def _column(picks: Coded[str | None]) -> pl.Series:
    return pl.Series(picks.values, dtype=pl.String).gather(picks.codes)


def stray_picks(question: Question, grades: pl.DataFrame, labels: pl.DataFrame) -> Iterator[Reason]:
    """Names the picks that no label has, since any text in a cell is read as an option."""
    picked, labelled = (
        set(each.filter(each >= 0).unique()) for each in (grades["choice"], labels["option"])
    )
    if labelled and (strays := [question.options[at] for at in sorted(picked - labelled)]):
        yield Reason(
            "unmatched_labels",
            f"{question.id}: no label is {listed(map(quoted, strays))}, "
            "so those picks count as wrong. If one stands for another option or for no pick, "
            "give --grade-word WORD=VALUE or WORD=none.",
        )


def doubtful_blanks(table: Table, reading: ReadOptions) -> Iterator[Reason]:
    """Names the words for an empty cell that people also use as the name of an option."""
    written = set(map(plain_word, table.names("choice").values))
    for word in sorted({"none", "n/a"} & written - respellings(reading.grade_words).keys()):
        yield Reason(
            "unmatched_labels",
            f"{quoted(word)} is read as no pick, and as no label. If it is an option, give it "
            f"another name: --grade-word {word}=neither --label-word {word}=neither.",
        )


def fits(reading: ReadOptions) -> bool:
    has_picks = "choice" in (reading.columns or {})
    if reading.swapped and not has_picks:
        raise InputError("--swapped needs the picks in the first order: --column choice=NAME.")
    if has_picks and kind_of(reading):
        raise InputError(
            "--column choice reads one column, so --grader and --wide can't name others."
        )
    return has_picks


def columns_for(reading: ReadOptions) -> Columns:
    usual = long.columns_for(reading)
    swapped = {"swapped": reading.swapped} if reading.swapped else {}
    required = [("case_id",), ("choice",), *((name,) for name in swapped)]
    return replace(usual, required=required, renamed={**usual.renamed, **swapped})


def to_long(table: Table, reading: ReadOptions) -> Table:
    table = long.to_long(table, reading)
    picks = _picks(table, "choice", reading)
    answers = picks.map(lambda pick: pick and json.dumps({"type": "choice", "choice": pick}))
    found = {"answer": _column(answers)}
    if reading.swapped:
        found[FIRST_PICK] = _column(picks)
        found[SECOND_PICK] = _column(_picks(table, "swapped", reading))
    return table.with_columns(**found)
