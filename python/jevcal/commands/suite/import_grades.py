"""Turns another tool's files into a grade table."""

from pathlib import Path

from jevcal.checks import one_of
from jevcal.data.questions import Question
from jevcal.data.reading import Reading
from jevcal.errors import InputError, counted, listed
from jevcal.files.csv import csv_text
from jevcal.files.json import json_line
from jevcal.files.storage import replace_file
from jevcal.readers.importers import abide, huncho, jevals, jevassert, promptfoo
from jevcal.readers.importers.rows import COLUMNS, Given
from jevcal.reasons import Reason
from jevcal.result import JSON_SCHEMA, plain
from jevcal.results.suite import Imported

_READERS = {
    "huncho": huncho.read,
    "abide": abide.read,
    "jevals": jevals.read,
    "promptfoo": promptfoo.read,
    "jevassert": jevassert.read,
}


def import_grades(tool: str, given: Given, reading: Reading, out: Path) -> Imported:
    one_of(tool, "the format", list(_READERS))
    if out.suffix.lower() not in (".csv", ".jsonl"):
        raise InputError(f"{out}: give --out a name that ends in .csv or .jsonl.")
    if out.exists():
        raise InputError(
            f"{out}: already exists, and was left alone. Remove it, or pick another name."
        )
    found = _READERS[tool](given)
    rows = found.rows
    skipped = {what: count for what, count in found.skipped.items() if count}
    if not rows:
        seen = listed(f"{what}: {count}" for what, count in skipped.items())
        raise InputError(
            " ".join(
                [f"{given.path}: holds no grades in the {tool} format.", *found.cautions, seen]
            ).strip()
        )
    reading.check_names(questions := tuple(dict.fromkeys(row["question"] for row in rows)))
    nouls = {row["question"] for row in rows if "probability" in row}
    for row in (row for row in rows if row["question"] in nouls):
        row["yes_means"] = (
            reading.settle(Question(row["question"]), tool, row.get("yes_means")).yes_means
            or found.usual_yes_means
        )
    notes = [Reason("caution", message) for message in found.cautions]
    if unsaid := sorted(
        {row["question"] for row in rows if row["question"] in nouls and not row["yes_means"]}
    ):
        notes.append(
            Reason(
                "needs_yes_means",
                f"{tool} doesn't record what yes means for {listed(unsaid)}. Give --yes-means, "
                "here or to `jevcal calibrate`.",
            )
        )
    if missing := [row for row in rows if "probability" not in row and "answer" not in row]:
        first = missing[0]
        notes.append(
            Reason(
                "missing_grades",
                f"Kept as missing: {counted(len(missing), 'grade')}. The first is "
                f"{first['case_id']}: {first['error']}.",
            )
        )
    columns = [
        name
        for name in COLUMNS
        if name == "probability" or any(row.get(name) is not None for row in rows)
    ]
    table = [[plain(row.get(name)) for name in columns] for row in rows]
    is_csv = out.suffix.lower() == ".csv"
    replace_file(
        out,
        csv_text(columns, table)
        if is_csv
        else "".join(json_line(dict(zip(columns, row, strict=True))) for row in table),
    )
    labelled = {row["case_id"] for row in rows if row.get("label") is not None}
    return Imported(
        schema=JSON_SCHEMA,
        out=str(out),
        rows=len(rows),
        cases=len({row["case_id"] for row in rows}),
        labelled_cases=len(labelled),
        missing_grades=len(missing),
        questions=questions,
        skipped=skipped,
        notes=tuple(notes),
    )
