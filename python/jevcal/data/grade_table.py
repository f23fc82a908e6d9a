"""Reads a grade table into a dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jevcal.answers import Answer
from jevcal.data import cells
from jevcal.data.dataset import GRADE_COLUMNS, LABEL_COLUMNS, REFUSALS, Dataset
from jevcal.data.questions import Question, content_hash, plain_word
from jevcal.data.reading import Reading
from jevcal.data.table import Coded, Columns, Table, paired
from jevcal.data.table_cases import case_frame, first_texts
from jevcal.data.table_labels import join_labels, label_frame, one_per_key, open_labels
from jevcal.data.table_sources import open_table
from jevcal.errors import InputError, counted, listed, quoted
from jevcal.stats.result import Reason

_REQUIRED = [("case_id",), ("question",), ("probability", "answer")]
_OPTIONAL = [
    *("run", "label", "group", "model", "split", "yes_means"),
    *("question_hash", "error", "origin", "tags", "reason", "state"),
]


def _open(source: Any, reading: Reading) -> tuple[Table, Table | None]:
    columns = Columns(_REQUIRED, _OPTIONAL, reading.columns or {})
    if unknown := [name for name in columns.renamed if name not in columns.names]:
        raise InputError(f"--column {quoted(unknown[0])}: give one of {listed(columns.names, 20)}.")
    table = open_table(source, columns, encoding=reading.encoding, sheet=reading.sheet)
    labels = None if reading.labels is None else open_labels(reading)
    for ours, theirs in columns.renamed.items():
        if ours not in table and (labels is None or ours not in labels):
            raise InputError(
                f"{table.name}: no column {quoted(theirs)} to read as {ours}. Check --column."
            )
    if "answer" in table and "probability" in table:
        objects = table.distinct("answer")[0].str.contains(r'(?s)^\{.*"(choice|score|noul)"')
        table = table if objects.any() else replace(table, frame=table.frame.drop("answer"))
    return table, labels


def _one_model(table: Table, wanted: str | None) -> tuple[Table, str | None]:
    models = table.names("model")
    named = [name for name in models.values if name]
    if not named:
        return table, wanted
    if wanted not in named and (wanted is not None or len(named) > 1):
        problem = f"has no grades from {quoted(wanted)}" if wanted else "holds several models"
        raise InputError(
            f"{table.name}: {problem}. Their grades are never pooled: pick one with --model "
            f"({listed(named, 10)})."
        )
    kept = Coded(
        [name in ("", wanted or named[0]) for name in models.values], models.codes
    ).per_row(np.bool_)
    if models.values[0] == "":
        # A failed request names no model, but a grade must.
        unnamed = table.filter(models.codes == 0)
        graded = ~np.isnan(cells.probabilities(unnamed))
        graded |= np.char.startswith(unnamed.texts("answer").per_row(str), "{")
        if graded.any():
            where = unnamed.where(int(graded.argmax()))
            raise InputError(f"{where}, column model: empty, but other rows name one. Fill it in.")
    return table.filter(kept), wanted or named[0]


def _per_question(
    table: Table, names: Coded[str], column: Coded[Any], conflict: str
) -> dict[str, Any]:
    if not any(column.values):
        return {}
    rows = one_per_key(table, names.codes, column, "question {question} has " + conflict)
    return {names.values[names.codes[row]]: column.values[column.codes[row]] for row in rows}


def _with_options(question: Question, answers: Sequence[Answer], labels: Sequence[str]) -> Question:
    """A question that no config describes has the options that its answers show."""
    options = {
        name for a in answers for name in (*(a.probabilities or ()), a.choice) if name is not None
    }
    if not any(answer.probabilities for answer in answers):
        taken = {*map(plain_word, options), *cells.BLANKS, "pass", "fail"}
        options |= {plain_word(word) for word in labels} - taken
    order = sorted(options, key=lambda name: (len(name) if answers[0].type == "score" else 0, name))
    return replace(question, type=answers[0].type, options=tuple(order))


def _questions(
    table: Table,
    names: Coded[str],
    answers: Coded[Answer | None],
    known: Mapping[str, Question],
    reading: Reading,
) -> list[Question]:
    words = table.parse(
        "yes_means", table.texts("yes_means"), lambda t: cells.word_from(t, ("pass", "fail"))
    )
    yes_means = _per_question(table, names, words, "the yes_means {both}. Keep one.")
    given = table.parse("question_hash", table.texts("question_hash"), lambda text: text or None)
    hashes = _per_question(table, names, given, "the wordings {both}. Put each in its own table.")
    types = Coded([answer and answer.type for answer in answers.values], answers.codes)
    kinds = _per_question(table, names, types, "answers of the types {both}. Keep one.")
    mapped = {plain_word(str(theirs)): ours for theirs, ours in (reading.label_words or {}).items()}
    reading.check_names(names.values)
    questions = []
    for at, name in enumerate(names.values):
        question = known.get(name, Question(name))
        if not question.options and kinds.get(name, "noul") != "noul":
            rows = names.codes == at
            seen = [a for code in np.unique(answers.codes[rows]) if (a := answers.values[code])]
            labels = [
                mapped.get(plain_word(w), w) for w in table.filter(rows).names("label").values
            ]
            question = _with_options(question, seen, labels)
        question = replace(question, hash=hashes.get(name, question.hash))
        questions.append(reading.settle(question, table.name, yes_means.get(name)))
    return questions


def _grade_frame(
    table: Table, asked: Coded[Question], cases: Coded[str], answers: Coded[Answer | None]
) -> pl.DataFrame:
    runs = table.parse("run", table.texts("run"), plain_word)
    order = sorted(set(runs.values), key=lambda run: (len(run), run))
    number_of = {run: number for number, run in enumerate(order)}
    # With no run named, each row is a repeat of its own.
    numbered = Coded([number_of[run] for run in runs.values], runs.codes).per_row(np.uint32)
    unnamed = np.flatnonzero(numbered == 0)
    numbered[unnamed] = len(order) + unnamed
    columns: dict[str, Any] = {
        "probability": cells.probabilities(table),
        "choice": -1,
        "confidence": None,
    }
    if "answer" in table:
        pairs = paired(asked, answers)
        parts = [
            (a.grade(q.passing), q.options.index(a.choice) if a.choice in q.options else -1, a.confidence)
            if a else (None, -1, None)
            for q, a in pairs.values
        ]  # fmt: skip
        grade, choice, confidence = np.array(parts, dtype=float)[pairs.codes].T
        grade = np.where(np.isnan(grade), columns["probability"], grade)
        columns = {"probability": grade, "choice": choice, "confidence": confidence}
    refused = table.parse("error", table.texts("error"), lambda text: text.lower() in REFUSALS)
    frame = pl.DataFrame({"question": asked.codes, "case": cases.codes, "run": numbered})
    frame = frame.with_columns(**columns, refused=refused.per_row(np.bool_))
    return frame.cast(GRADE_COLUMNS).with_columns(
        pl.col("probability", "confidence").fill_nan(None)
    )


def _sorted_and_unique(table: Table, grades: pl.DataFrame) -> tuple[pl.DataFrame, list[Reason]]:
    key = ["question", "case", "run"]
    # One number sorts much faster than three, and most tables have their runs in order.
    numbers = grades["question"].to_numpy().astype(np.uint64) << 32 | grades["case"].to_numpy()
    grades = grades.with_row_index("row")[np.argsort(numbers, kind="stable")]
    same_case = pl.all_horizontal(pl.col(name) == pl.col(name).shift() for name in key[:2])
    if grades.select((same_case & (pl.col("run") < pl.col("run").shift())).any()).item():
        grades = grades.sort(key)
    repeats = same_case & (pl.col("run") == pl.col("run").shift())
    if not grades.select(repeats.any()).item():
        return grades.drop("row"), []
    # A retry's answer replaces the failed attempt.
    unanswered = pl.col("probability").is_null() & (pl.col("choice") < 0)
    grades = grades.sort(*key, unanswered, "row")
    differs = pl.any_horizontal(
        pl.col(n).ne_missing(pl.col(n).shift()) for n in ("probability", "choice")
    )
    clashes = grades.with_columns(earlier=pl.col("row").shift()).filter(
        repeats & differs & ~unanswered
    )
    if len(clashes):
        row, earlier = clashes["row"][0], clashes["earlier"][0]
        raise InputError(
            f"{table.where(earlier, row)}: two different grades for case "
            f"{quoted(table.frame['case_id'][row])}, question {quoted(table.frame['question'][row])} "
            f"and the same run ({len(clashes):,} in all). Keep one, or give each its own run."
        )
    dropped = grades.filter(repeats)["row"].sort()
    message = f"Counted once: {counted(len(dropped), 'repeated row')}, the first at {table.where(dropped[0])}."
    return grades.filter(~repeats.fill_null(False)).drop("row"), [Reason("duplicate_rows", message)]


def read_grade_table(source: Any, reading: Reading) -> Dataset:
    if reading.run is not None:
        raise InputError(
            "--run picks one of a suite's run logs, and a grade table has none. Leave it out."
        )
    known: Mapping[str, Question] = {}
    if reading.config is not None:
        from jevcal.data.config import read_config

        known = read_config(Path(reading.config), for_table=True).asked
    table, second = _open(source, reading)
    table, model = _one_model(table, reading.model)
    cases, names = table.names("case_id", required=True), table.names("question", required=True)
    texts: Coded[Any] = table.texts("answer")
    texts = paired(names, texts) if "answer" in table else Coded([("", "")], texts.codes)
    answers = table.parse("answer", texts, lambda pair: cells.answer(pair[1], known.get(pair[0])))
    asked = Coded(_questions(table, names, answers, known, reading), names.codes)
    grades, notes = _sorted_and_unique(table, _grade_frame(table, asked, cases, answers))
    labels = pl.DataFrame(schema=LABEL_COLUMNS)
    if reading.with_labels:
        labels = label_frame(table, asked, cases.codes, reading.label_words)
        if second is not None:
            labels, unmatched = join_labels(labels, second, reading, asked.values, cases.values)
            notes += unmatched
    if absent := [name for name in known if name not in names.values]:
        notes.append(Reason("ungraded_questions", f"The table has no grades for {listed(absent)}."))
    frame, case_notes = case_frame(table, cases)
    known_bad = frame.filter(origin="known_bad")["id"].to_list()
    return Dataset(
        table.name,
        {question.id: question for question in asked.values},
        frame,
        grades,
        labels,
        model,
        known_bad_hash=content_hash(known_bad) if known_bad else None,
        notes=(*notes, *case_notes),
        states=first_texts(table, cases, "state"),
    ).with_split(reading.seed, reading.validation_share)
