"""Reads a grade table into a dataset."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jevcal.data.dataset import LABEL_COLUMNS, Dataset
from jevcal.data.questions import Question
from jevcal.data.reading import Reading, one_model
from jevcal.errors import InputError, listed, quoted
from jevcal.hashing import content_hash
from jevcal.readers.tables import cells
from jevcal.readers.tables.cases import case_frame, first_texts
from jevcal.readers.tables.grades import grade_frame, sorted_and_unique
from jevcal.readers.tables.labels import join_labels, label_frame, labelled_cases, open_labels
from jevcal.readers.tables.questions import questions_of
from jevcal.readers.tables.shapes import SHAPES
from jevcal.readers.tables.sources import open_table
from jevcal.readers.tables.table import Coded, Table, paired
from jevcal.reasons import Reason


def _open(source: Any, reading: Reading) -> tuple[Table, Table | None]:
    shape = next(shape for shape in SHAPES if shape.fits(reading))
    columns = shape.columns(reading)
    if unknown := [name for name in columns.renamed if name not in columns.names]:
        raise InputError(f"--column {quoted(unknown[0])}: give one of {listed(columns.names, 20)}.")
    table = open_table(source, columns, encoding=reading.encoding, sheet=reading.sheet)
    labels = None if reading.labels is None else open_labels(reading)
    for ours, theirs in columns.renamed.items():
        if ours != "slice" and ours not in table and (labels is None or ours not in labels):
            raise InputError(
                f"{table.name}: no column {quoted(theirs)} to read as {ours}. Check --column."
            )
    table = shape.to_long(table, reading)
    if "answer" in table and "probability" in table:
        objects = table.distinct("answer")[0].str.contains(r'(?s)^\{.*"(choice|score|noul)"')
        table = table if objects.any() else replace(table, frame=table.frame.drop("answer"))
    return table, labels


def _one_model(table: Table, wanted: str | None) -> tuple[Table, str | None]:
    models = table.names("model")
    named = [name for name in models.values if name]
    if not named:
        return table, wanted
    model = one_model(named, wanted, table.name)
    kept = Coded([name in ("", model) for name in models.values], models.codes).per_row(np.bool_)
    if models.values[0] == "":
        # A failed request names no model, but a grade must.
        unnamed = table.filter(models.codes == 0)
        graded = ~np.isnan(cells.probabilities(unnamed))
        graded |= np.char.startswith(unnamed.texts("answer").per_row(str), "{")
        if graded.any():
            where = unnamed.where(int(graded.argmax()))
            raise InputError(f"{where}, column model: empty, but other rows name one. Fill it in.")
    return table.filter(kept), model


def _ungraded(elsewhere: list[Table], names: Coded[str], cases: Coded[str]) -> dict[str, list[str]]:
    """Per question, the cases that have a label in another file, or only on other models' rows."""
    found: dict[str, list[str]] = {}
    if elsewhere:
        graded = set(paired(names, cases).values)
        labelled = {pair for other in elsewhere for pair in labelled_cases(other, names.values[0])}
        for question, case in sorted(labelled - graded):
            found.setdefault(question, []).append(case)
    return found


def _known_bad(table: Table, cases: pl.DataFrame, labels: pl.DataFrame) -> list[str]:
    known = cases.with_row_index("case").filter(origin="known_bad")
    verdicts = known.join(labels, on="case", how="left")
    if (
        wrong := verdicts.filter(pl.col("verdict").ne_missing("fail"))["id"]
        .unique()
        .sort()
        .to_list()
    ):
        raise InputError(
            f"{table.name}: a known-bad case needs a fail label and no other. Correct "
            f"{listed(map(quoted, wrong))}."
        )
    return known["id"].to_list()


def read_grade_table(source: Any, reading: Reading) -> Dataset:
    if reading.run is not None:
        raise InputError(
            "--run picks one of a suite's run logs, and a grade table has none. Leave it out."
        )
    known: Mapping[str, Question] = {}
    cap = None
    if reading.config is not None:
        from jevcal.data.config import read_config

        setup = read_config(Path(reading.config), for_table=True)
        known = setup.asked
        cap = setup.config.gate.max_false_fail
    whole, second = _open(source, reading)
    table, model = _one_model(whole, reading.model)
    cases = table.names("case_id", required=True)
    names = table.names("question", required=True)
    texts: Coded[Any] = table.texts("answer")
    texts = paired(names, texts) if "answer" in table else Coded([("", "")], texts.codes)
    answers = table.parse("answer", texts, lambda pair: cells.answer(pair[1], known.get(pair[0])))
    asked = Coded(questions_of(table, names, answers, known, reading), names.codes)
    grades, notes = sorted_and_unique(table, grade_frame(table, asked, cases, answers))
    labels = pl.DataFrame(schema=LABEL_COLUMNS)
    if reading.with_labels:
        labels = label_frame(table, asked, cases.codes, reading.label_words)
        if second is not None:
            labels, unmatched = join_labels(labels, second, reading, asked.values, cases.values)
            notes += unmatched
    if absent := [name for name in known if name not in names.values]:
        notes.append(Reason("ungraded_questions", f"The table has no grades for {listed(absent)}."))
    frame, case_notes = case_frame(table, cases)
    known_bad = _known_bad(table, frame, labels) if reading.with_labels else []
    elsewhere = [other for other in (whole, second) if other is not None and other is not table]
    return Dataset(
        source=table.name,
        questions={question.id: question for question in asked.values},
        cases=frame,
        grades=grades,
        labels=labels,
        model=model,
        known_bad_hash=content_hash(known_bad) if known_bad else None,
        max_gate_false_fail=cap,
        notes=(*notes, *case_notes),
        states=first_texts(table, cases, "state"),
        ungraded=_ungraded(elsewhere, names, cases),
    ).with_split(reading.seed, reading.validation_share)
