"""Turns a grade table's rows into a sorted frame in which each grade counts once."""

from typing import Any

import numpy as np
import polars as pl

from jevcal.base.errors import InputError, counted, quoted
from jevcal.base.files.coded import Coded, Codes, joint_key, looked_up, paired, stable_order
from jevcal.base.reasons import Reason
from jevcal.model.answers import REFUSALS, Answer
from jevcal.model.dataset import GRADE_COLUMNS
from jevcal.model.questions import Question, graded, plain_word
from jevcal.stats.arrays import Floats
from jevcal.tables import cells
from jevcal.tables.table import Table

_NUMBERS = pl.col("probability", "confidence", "top")
_NO_ERROR = (*cells.BLANKS, "false", "0", "no", "ok", "success", "{}", "[]")


def _without_placeholders(table: Table, grades: pl.DataFrame, notes: list[Reason]) -> pl.DataFrame:
    """Blank the grades of rows with an error, where scripts often write 0 or 0.5."""
    texts = table.texts("error")
    errored = texts.where(lambda text: plain_word(text) not in _NO_ERROR)
    has_answer = (grades["probability"].is_not_null() | (grades["choice"] >= 0)).to_numpy()
    # If one of a case's refusals has no number, the numbers on its others are real grades.
    is_bare = pl.col("refused") & pl.col("probability").is_null()
    bare_refusal = is_bare.any().over("question", "case")
    if grades["refused"].any():
        errored &= ~grades.select(bare_refusal & pl.col("refused")).to_series().to_numpy()
    if not len(rows := np.flatnonzero(errored & has_answer)):
        return grades
    message = (
        f"A row with an error has no grade, whatever number it holds: {counted(len(rows), 'row')}, "
        f"the first with {quoted(texts.at(rows[0]))} at {table.where(rows[0])}."
    )
    notes.append(Reason.note(message))
    is_sound = pl.Series(~errored)
    return grades.with_columns(
        pl.when(is_sound).then(_NUMBERS),
        choice=pl.when(is_sound).then("choice").otherwise(-1),
    )


def _grades(table: Table, asked: Coded[Question]) -> Floats:
    # On a scale, a grade may be the word pass or fail, whose number depends on what yes means.
    ways = asked.map(lambda q: (q.scale, q.polarity if q.scale else "pass"))
    if len(different := dict.fromkeys(ways.values)) == 1:
        return cells.probabilities(table, *ways.values[0])
    grades = np.empty(len(table))
    for way in different:
        rows = ways.where(way.__eq__)
        grades[rows] = cells.probabilities(table.filter(rows), *way)
    return grades


def _copies_for_reviewers(table: Table, grades: pl.DataFrame) -> pl.Series:
    """Flag the rows that only repeat a grade for another reviewer, and so are not new runs."""
    reviewers = table.names("reviewer")
    same = ["question", "case", "probability", "choice", "named"]
    rows = grades.with_columns(reviewer=reviewers.codes, named=reviewers.where(bool))
    rows = rows.with_columns(nth=pl.int_range(pl.len()).over(*same, "reviewer"))
    return rows.select(~pl.struct(*same, "nth").is_first_distinct()).to_series()


def _run_numbers(table: Table) -> Codes:
    """Number the runs in their natural order. With no run named, a row is a repeat of its own."""
    if "run" not in table:
        return np.arange(1, len(table) + 1, dtype=np.uint32)
    runs = table.parse("run", table.texts("run"), plain_word)
    order = sorted(set(runs.values), key=lambda run: (len(run), run))
    number_of = {run: number for number, run in enumerate(order)}
    numbered = runs.map(number_of.__getitem__).per_row(np.uint32)
    unnamed = np.flatnonzero(runs.where(lambda run: not run))
    numbered[unnamed] = len(order) + unnamed
    return numbered


def grade_frame(
    table: Table,
    asked: Coded[Question],
    cases: Codes,
    answers: Coded[Answer | None],
    notes: list[Reason],
) -> tuple[Table, pl.DataFrame]:
    """Return the table without reviewers' copies of rows, and the frame of its grades."""
    columns: dict[str, Any] = {
        "probability": _grades(table, asked),
        "choice": -1,
        "confidence": None,
        "top": None,
    }
    if "answer" in table:
        pairs = paired(asked, answers)
        parts = [graded(answer, question) for question, answer in pairs.values]
        found = dict(zip(columns, np.array(parts, dtype=float)[pairs.codes].T, strict=True))
        grade = found["probability"]
        columns = found | {"probability": np.where(np.isnan(grade), columns["probability"], grade)}
    refused = table.texts("error").where(lambda text: text.lower() in REFUSALS)
    frame = pl.DataFrame({"question": asked.codes, "case": cases, "run": _run_numbers(table)})
    frame = frame.with_columns(**columns, refused=refused)
    # The other columns stay constants, which take no memory.
    may_be_nan = _NUMBERS if "answer" in table else pl.col("probability")
    frame = frame.cast(GRADE_COLUMNS).with_columns(may_be_nan.fill_nan(None))
    if "error" in table:
        frame = _without_placeholders(table, frame, notes)
    if "reviewer" in table and "run" not in table:
        is_kept = ~_copies_for_reviewers(table, frame)
        return table.filter(is_kept.to_numpy()), frame.filter(is_kept)
    return table, frame


def sorted_and_unique(table: Table, grades: pl.DataFrame) -> tuple[pl.DataFrame, list[Reason]]:
    key = ["question", "case", "run"]
    # One number sorts much faster than three, and most tables have their runs in order.
    numbers = joint_key(grades["question"].to_numpy(), grades["case"].to_numpy())
    order = stable_order(numbers)
    ordered = grades[order]
    numbers = looked_up(numbers, order)
    runs = ordered["run"].to_numpy()
    if ((numbers[1:] != numbers[:-1]) | (runs[1:] > runs[:-1])).all():
        return ordered, []
    grades = grades.with_row_index("row").sort(key)
    repeats = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in key)
    if not grades.select(repeats.any()).item():
        return grades.drop("row"), []
    # A retry's answer replaces the failed attempt.
    unanswered = pl.col("probability").is_null() & (pl.col("choice") < 0)
    grades = grades.sort(*key, unanswered, "row")
    answer = pl.col("probability", "choice")
    differs = pl.any_horizontal(answer.ne_missing(answer.shift()))
    is_clash = repeats & differs & ~unanswered
    clashes = grades.with_columns(earlier=pl.col("row").shift()).filter(is_clash)
    if len(clashes):
        row, earlier = clashes.select("row", "earlier").row(0)
        raise InputError(
            f"{table.where(earlier, row)}: two different grades for case "
            f"{quoted(table.frame['case_id'][row])}, question "
            f"{quoted(table.frame['question'][row])} "
            f"and the same run ({len(clashes):,} in all). Keep one, or give each its own run."
        )
    dropped = grades.filter(repeats)["row"].sort()
    count = counted(len(dropped), "repeated row")
    message = f"Left out {count}, the first at {table.where(dropped[0])}."
    return grades.filter(~repeats.fill_null(False)).drop("row"), [Reason("duplicate_rows", message)]
