"""Reads a grade table into a dataset."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jevcal.data.dataset import LABEL_COLUMNS, Dataset
from jevcal.data.questions import Question
from jevcal.data.reading import Reading, one_model, unknown_version
from jevcal.errors import InputError, listed, quoted
from jevcal.hashing import content_hash
from jevcal.readers.tables import cells
from jevcal.readers.tables.cases import CASE_COLUMNS, CaseDetails, CaseRows, similar_names
from jevcal.readers.tables.grades import grade_frame, sorted_and_unique
from jevcal.readers.tables.labels import join_labels, label_frame, labelled_cases
from jevcal.readers.tables.questions import questions_of
from jevcal.readers.tables.shapes import SHAPES
from jevcal.readers.tables.sources import open_table
from jevcal.readers.tables.table import Coded, Columns, Table, as_text, paired
from jevcal.reasons import Reason
from jevcal.subjects import is_moving


def _open(source: Any, reading: Reading, notes: list[Reason]) -> tuple[Table, Table | None]:
    shape = next(shape for shape in SHAPES if shape.fits(reading))
    columns = shape.columns(reading)
    if unknown := [name for name in columns.renamed if name not in columns.names]:
        raise InputError(f"--column {quoted(unknown[0])}: give one of {listed(columns.names, 20)}.")
    table = open_table(source, columns, encoding=reading.encoding, sheet=reading.sheet)
    notes += columns.near_misses(table.name)
    labels = None
    details = ["question", "reason", "reviewer", *CASE_COLUMNS]
    label_columns = Columns([("case_id",), ("label",)], details, reading.columns or {})
    if reading.labels is not None:
        labels = open_table(reading.labels, label_columns, encoding=reading.encoding)
        notes += label_columns.near_misses(labels.name)
    for ours, theirs in (reading.columns or {}).items():
        if not (columns.has_met(theirs) or label_columns.has_met(theirs)):
            raise InputError(
                f"{table.name}: no column {quoted(theirs)} to read as {ours}. Check --column."
            )
    return _with_usable_answers(shape.to_long(table, reading)), labels


def _with_usable_answers(table: Table) -> Table:
    """Without an `answer` column of plain text, and with refusals as errors."""
    if "answer" not in table:
        return table
    texts, codes = table.distinct("answer")
    refused = texts.str.contains(r'^\{\s*"type":\s*"refusal"').gather(codes)
    if refused.any():
        errors = as_text(table.frame["error"]) if "error" in table else None
        frame = table.frame.with_columns(
            answer=pl.when(~refused).then(as_text(table.frame["answer"])),
            error=pl.when(refused).then(pl.lit("blocked")).otherwise(errors),
        )
        table = replace(table, frame=frame)
    if "probability" in table and not texts.str.contains(r'(?s)^\{.*"(choice|score|noul)"').any():
        return replace(table, frame=table.frame.drop("answer"))
    return table


def _graded_at(table: Table, notes: list[Reason]) -> datetime | None:
    """The oldest grade's time, if the table records it."""
    try:
        times = [datetime.fromisoformat(text) for text in table.names("graded_at").values if text]
    except ValueError as error:
        notes.append(
            Reason(
                "undated", f"{table.name}: graded_at is ignored ({error}). Write it as 2026-01-31."
            )
        )
        return None
    return min((time if time.tzinfo else time.replace(tzinfo=UTC) for time in times), default=None)


def _several_states(table: Table, cases: Coded[str], names: Coded[str]) -> Iterator[Reason]:
    if "state" not in table:
        return
    states = table.names("state")
    rows = pl.DataFrame({"case": cases.codes, "question": names.codes, "state": states.codes})
    given = rows.filter(np.array([bool(text) for text in states.values])[states.codes])
    several = given.filter(pl.col("state").n_unique().over("case", "question") > 1)
    if ids := [cases.values[case] for case in several["case"].unique().sort()]:
        yield Reason(
            "states_differ",
            f"These ids each stand for several states, which are read as repeats: {listed(ids)}.",
        )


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
    cap = grouping = None
    notes: list[Reason] = []
    if reading.config is not None:
        from jevcal.data.config import read_config

        setup = read_config(Path(reading.config), for_table=True)
        known = setup.asked
        grouping = setup.config.grouping
        cap = setup.config.gate.max_false_fail
    whole, second = _open(source, reading, notes)
    table, model = _one_model(whole, reading.model)
    cases = table.names("case_id", required=True)
    names = table.names("question", required=True)
    texts: Coded[Any] = table.texts("answer")
    texts = paired(names, texts) if "answer" in table else Coded([("", "")], texts.codes)
    answers = table.parse("answer", texts, lambda pair: cells.answer(pair[1], known.get(pair[0])))
    asked = Coded(questions_of(table, names, answers, known, reading), names.codes)
    grades, repeated = sorted_and_unique(table, grade_frame(table, asked, cases, answers, notes))
    notes += repeated
    labels = pl.DataFrame(schema=LABEL_COLUMNS)
    disputes: list[tuple[str, str]] = []
    if reading.with_labels:
        labels, disputes = label_frame(table, asked, cases.codes, reading.label_words)
        if second is not None:
            labels, unmatched, more = join_labels(
                labels, second, reading, asked.values, cases.values
            )
            notes += unmatched
            disputes += more
    if disputes:
        said = listed((f"{case} ({question})" for question, case in disputes), 10)
        notes.append(Reason("disputed_labels", f"Reviewers disagree, so these stay out: {said}."))
    if absent := [name for name in known if name not in names.values]:
        notes.append(Reason("ungraded_questions", f"The table has no grades for {listed(absent)}."))
    if not cases.values:
        raise InputError(f"{table.name}: has no cases. Add a row for each grade.")
    elsewhere = [other for other in (whole, second) if other is not None and other is not table]
    sources = [
        CaseRows(table, cases.codes),
        *(CaseRows.of(other, cases.values) for other in elsewhere),
    ]
    described = CaseDetails(sources, cases.values)
    frame = described.frame(grouping)
    notes += [*described.notes, *_several_states(table, cases, names)]
    notes += [*similar_names("questions", names.values), *similar_names("ids", cases.values)]
    if model and is_moving(model):
        notes.append(unknown_version(model))
    graded_at = _graded_at(table, notes)
    known_bad = _known_bad(table, frame, labels) if reading.with_labels else []
    return Dataset(
        source=table.name,
        questions={question.id: question for question in asked.values},
        cases=frame,
        grades=grades,
        labels=labels,
        model=model,
        known_bad_hash=content_hash(known_bad) if known_bad else None,
        max_gate_false_fail=cap,
        notes=tuple(notes),
        graded_at=graded_at,
        disputed={name: [case for q, case in disputes if q == name] for name in names.values},
        states=described.states,
        ungraded=_ungraded(elsewhere, names, cases),
    ).with_split(reading.seed, reading.validation_share)
