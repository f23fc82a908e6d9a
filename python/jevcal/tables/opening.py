"""Opens a grade table and its labels, whatever their shapes, as one row per grade and label."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from jevcal.base.errors import InputError, ShapeError, listed, quoted
from jevcal.base.files.coded import joint_key
from jevcal.base.reasons import Reason
from jevcal.model.questions import require_question
from jevcal.model.read_options import WIDE_LABELS, ReadOptions
from jevcal.tables.cases import CASE_COLUMNS
from jevcal.tables.cells import respelt
from jevcal.tables.columns import Columns, columns_found
from jevcal.tables.folder import folder_notes, read_folder
from jevcal.tables.layouts import (
    holds_prompts,
    split_off_label_rows,
    with_prompts_as_groups,
)
from jevcal.tables.mistakes import (
    refuse_ignored_groups,
    refuse_misspelt_question,
    refuse_row_of_totals,
)
from jevcal.tables.shapes import SHAPES
from jevcal.tables.shapes.wide import kind_of, spread_columns, spread_keys, stacked
from jevcal.tables.sources import open_table
from jevcal.tables.table import FROM_FILE, NUMBERS, Table, as_text, categorical

DEFAULT_QUESTION = "grade"
_LABEL_DETAILS = ("question", "reason", "reviewer", "rating", *CASE_COLUMNS)


@dataclass(frozen=True, kw_only=True)
class Opened:
    grades: Table
    labels: Table | None
    notes: tuple[Reason, ...]
    ignored_headers: Sequence[str]


def _with_usable_answers(table: Table) -> Table:
    """Turn refusals into errors, and drop an `answer` column that holds only plain text."""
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


def _label_columns(reading: ReadOptions) -> Columns:
    renamed = {**(reading.columns or {}), **(reading.label_columns or {})}
    columns = Columns([("case_id",), ("label",)], _LABEL_DETAILS, renamed, option="--label-column")
    kind = kind_of(reading, WIDE_LABELS)
    return spread_columns(columns, reading, kind) if kind else columns


def _open_source(source: Any, columns: Columns, reading: ReadOptions) -> Table:
    open_one = partial(
        open_table, encoding=reading.encoding, sheet=reading.sheet, records=reading.records
    )
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
        return read_folder(Path(source), columns, open_one, without=reading.labels)
    return open_one(source, columns)


def _open_labels(source: Any, columns: Columns, reading: ReadOptions) -> Table | None:
    """Open the labels as a table of their own, or return None if they need none.

    They need one if they are in a second file, or spread over several columns of the grades' file.
    """
    kind = kind_of(reading, WIDE_LABELS)
    if reading.labels is not None:
        table = open_table(reading.labels, columns, encoding=reading.encoding)
    elif kind:
        table = _open_source(source, columns, reading)
    else:
        return None
    if kind is None:
        return table
    names_to = "question" if kind == "label" else kind
    table = stacked(table, kind, names_to=names_to, values_to="label")
    return table.filter(table.texts("label").per_row(str) != "")


def _require_named_columns(
    table: Table, columns: Columns, label_columns: Columns, reading: ReadOptions
) -> None:
    for renamed, looked_in in (
        (reading.columns, (columns, label_columns)),
        (reading.label_columns, (label_columns,)),
    ):
        for ours, theirs in (renamed or {}).items():
            if not any(each.has_met(theirs) for each in looked_in):
                raise ShapeError(
                    f"{table.name}: no column {quoted(theirs)} to read as {ours}. "
                    f"{columns_found(looked_in[0].met)} Check {looked_in[0].option}."
                )


def _require_one_row_each(table: Table) -> None:
    """Refuse a table without a question column if nothing tells a case's rows apart.

    Such rows could be repeated runs, other questions or other cases.
    """
    if "run" in table or len(table.used("case_id").texts) == len(table):
        return
    keys = (
        table.distinct(name).codes for name in ("case_id", "model", "reviewer") if name in table
    )
    rows = pl.Series(reduce(joint_key, keys))
    if (np.diff(np.sort(rows.to_numpy())) == 0).any():
        repeated = rows.is_duplicated()
        row = int(repeated.arg_max() or 0)
        raise ShapeError(
            f"{table.where(row)}: case {quoted(table.frame['case_id'][row])} has several rows, "
            "and nothing tells them apart. Name the column that does, with --column question=NAME, "
            "run=NAME or case_id=NAME+NAME. If they are repeats, give --question NAME."
        )


def _with_question(table: Table, wanted: str | None, known: Collection[str]) -> Table:
    if "question" in table:
        if wanted is not None:
            require_question(wanted, table.names("question").values)
        return _rows_of_question(table, wanted)
    if wanted is None:
        _require_one_row_each(table)
    name = wanted or (next(iter(known)) if len(known) == 1 else DEFAULT_QUESTION)
    return table.with_columns(question=pl.lit(name, dtype=categorical()))


def _rows_of_question(table: Table, question: str | None) -> Table:
    if question is None or "question" not in table:
        return table
    return table.filter(table.texts("question").where(lambda name: name == question))


def open_grades(source: Any, reading: ReadOptions, known: Collection[str]) -> Opened:
    """Open a grade table and its labels. `known` names the questions of settings or thresholds."""
    shape = next(shape for shape in SHAPES if shape.fits(reading))
    columns = shape.columns_for(reading)
    label_columns = _label_columns(reading)
    for renamed, each in ((reading.columns, columns), (reading.label_columns, label_columns)):
        if unknown := [name for name in renamed or () if name not in each.names]:
            raise InputError(
                f"{each.option} {quoted(unknown[0])}: give one of {listed(each.names, 20)}."
            )
    table = _open_source(source, columns, reading)
    notes = list(columns.near_misses(table.name))
    if FROM_FILE in table:
        notes += folder_notes(Path(source), table, reading.labels)
    labels = _open_labels(source, label_columns, reading)
    if labels is not None and reading.labels is not None:
        notes += label_columns.near_misses(labels.name)
    _require_named_columns(table, columns, label_columns, reading)
    refuse_row_of_totals(table)
    if not (has_groups := "group" in table or (labels is not None and "group" in labels)):
        refuse_ignored_groups(columns, table.name)
    if labels is not None and reading.labels is not None and not has_groups:
        refuse_ignored_groups(label_columns, labels.name)
    may_hold_prompts = "question" in table and "question" not in (reading.columns or {})
    table = respelt(shape.to_long(table, reading), NUMBERS, reading.grade_words)
    table = _with_usable_answers(table)
    if may_hold_prompts and holds_prompts(table, [reading.question, *known]):
        table, note = with_prompts_as_groups(table, has_groups=has_groups)
        notes.append(note)
        if labels is not None:
            labels = replace(labels, frame=labels.frame.drop("question", strict=False))
    refuse_misspelt_question(table, known)
    if labels is None:
        table, labels = split_off_label_rows(table)
    else:
        refuse_misspelt_question(labels, [*known, *table.names("question").values])
    return Opened(
        grades=_with_question(table, reading.question, known),
        labels=None if labels is None else _rows_of_question(labels, reading.question),
        notes=tuple(notes),
        ignored_headers=columns.ignored_headers(),
    )


def other_columns(source: Any, reading: ReadOptions, opened: Opened) -> Iterator[tuple[str, Table]]:
    """Yield each grader's rows, and then each column that was ignored, as a table's grades."""
    models = opened.grades.names("model")
    for name in models.values if models.values[1:] and NUMBERS in opened.grades else ():
        yield f"grader {quoted(name)}", opened.grades.filter(models.where(name.__eq__))
    if opened.ignored_headers:
        others = {"other": opened.ignored_headers}
        columns = Columns([("case_id",)], renamed=reading.columns or {}, spread=others)
        # Two of them may share a name, which is no fault in columns that nobody asked for.
        with suppress(InputError):
            table = _open_source(source, columns, reading)
            for name, key in spread_keys(table, "other").items():
                yield f"column {quoted(name)}", table.with_columns(**{NUMBERS: pl.col(key)})
