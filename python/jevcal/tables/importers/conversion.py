"""Writes another tool's grades as a grade table."""

from pathlib import Path

from jevcal.base.errors import InputError, counted, listed
from jevcal.base.files.csv import csv_of_records
from jevcal.base.files.json import json_line
from jevcal.base.files.outputs import require_free, write_output
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, plain, result_type
from jevcal.model.questions import Question
from jevcal.model.read_options import ReadOptions
from jevcal.tables.importers.formats import reader_of
from jevcal.tables.importers.rows import COLUMNS, Given


@result_type
class Imported(Result):
    """Holds the result of `import_grades`: what the new table has, and what was skipped."""

    schema: int = JSON_SCHEMA
    out: str
    rows: int
    cases: int
    labelled_cases: int
    missing_grades: int
    questions: tuple[str, ...]
    skipped: dict[str, int]
    notes: tuple[Reason, ...]


def write_grade_table(tool: str, given: Given, reading: ReadOptions, out: Path) -> Imported:
    read = reader_of(tool)
    if out.suffix.lower() not in (".csv", ".jsonl"):
        raise InputError(f"{out}: give --out a name that ends in .csv or .jsonl.")
    require_free(out, "grades.csv")
    found = read(given)
    rows = found.rows
    skipped = {what: count for what, count in found.skipped.items() if count}
    if not rows:
        seen = listed(f"{what}: {count}" for what, count in skipped.items())
        problem = f"{given.path}: holds no grades in the {tool} format."
        raise InputError(" ".join([problem, *found.cautions, seen]).strip())
    reading.check_names(questions := tuple(dict.fromkeys(row["question"] for row in rows)))
    nouls = {row["question"] for row in rows if "probability" in row}
    noul_rows = [row for row in rows if row["question"] in nouls]
    for row in noul_rows:
        question = reading.settle(Question(row["question"]), tool, row.get("yes_means"))
        row["yes_means"] = question.yes_means or found.usual_yes_means
        if found.has_answers_as_labels and row["yes_means"] and row.get("label"):
            label = Question(row["question"], yes_means=row["yes_means"]).label(row["label"])
            row["label"] = label.word if label else row["label"]
    notes = [Reason.note(message) for message in found.cautions]
    if unsaid := sorted({row["question"] for row in noul_rows if not row["yes_means"]}):
        message = (
            f"{tool} doesn't record what yes means for {listed(unsaid)}. Give --yes-means, "
            "here or to `jevcal calibrate`."
        )
        notes.append(Reason.note(message))
    # A grade has a row for each person who labelled its case.
    missing = {
        (row["case_id"], row["question"], row.get("model"), row["run"]): row
        for row in rows
        if "probability" not in row and "answer" not in row
    }
    if first := next(iter(missing.values()), None):
        message = (
            f"The table records {counted(len(missing), 'grade')} as missing. The first is "
            f"{first['case_id']}: {first['error']}."
        )
        notes.append(Reason("missing_grades", message))
    filled = {name for row in rows for name, value in row.items() if value is not None}
    columns = [name for name in COLUMNS if name in filled or name == "probability"]
    table = [{name: plain(row.get(name)) for name in columns} for row in rows]
    is_csv = out.suffix.lower() == ".csv"
    content = csv_of_records(table) if is_csv else "".join(map(json_line, table))
    write_output(out, "grades.csv", content)
    labelled = {row["case_id"] for row in rows if row.get("label") is not None}
    return Imported(
        out=str(out),
        rows=len(rows),
        cases=len({row["case_id"] for row in rows}),
        labelled_cases=len(labelled),
        missing_grades=len(missing),
        questions=questions,
        skipped=skipped,
        notes=tuple(notes),
    )
