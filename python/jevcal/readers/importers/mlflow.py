"""Imports MLflow's traces, from JSON or from an evaluation's `result_df` saved as CSV."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.text_files import read_text
from jevcal.data.questions import plain_word
from jevcal.files.csv import cell_text
from jevcal.files.json import parse_json, read_records
from jevcal.files.models import Name, Record, checked
from jevcal.readers.importers.rows import Given, Rows, at_path
from jevcal.readers.tables.columns import Columns
from jevcal.readers.tables.sources import open_table


class _AssessmentSource(Record):
    source_type: str = ""
    source_id: str | None = None


class _Assessment(Record):
    assessment_name: Name
    source: _AssessmentSource = _AssessmentSource()
    feedback: dict[str, Any] | None = None
    expectation: dict[str, Any] | None = None
    rationale: str | None = None
    # MLflow sets this to False when an assessment is overridden.
    valid: bool | None = True

    @property
    def value(self) -> Any:
        return (self.feedback or self.expectation or {}).get("value")

    @property
    def is_grade(self) -> bool:
        return self.feedback is not None and self.source.source_type != "HUMAN"


class _TraceInfo(Record):
    trace_id: str
    trace_metadata: dict[str, Any] = Field(default_factory=dict)
    assessments: list[_Assessment] = Field(default_factory=list)


class _Trace(Record):
    info: _TraceInfo


def _raw_traces(path: Path) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return ((f"{path}, line {number}", raw) for number, raw in read_records(path))
    if path.suffix.lower() == ".json":
        whole = parse_json(read_text(path), path)
        each = whole if isinstance(whole, list) else at_path(whole, "traces") or [whole]
        return ((f"{path}, item {number}", raw) for number, raw in enumerate(each, 1))
    table = open_table(path, Columns([("trace",)]))
    places = map(table.where, range(len(table)))
    texts = table.texts("trace").per_row(object)
    return ((where, parse_json(text, where)) for where, text in zip(places, texts, strict=True))


def _inputs(info: _TraceInfo) -> Any:
    """Parse a trace's inputs. Return None if MLflow cut them short, which leaves invalid JSON."""
    with suppress(InputError):
        return parse_json(str(info.trace_metadata.get("mlflow.traceInputs", "null")), "the inputs")
    return None


def _case_id(given: Given, info: _TraceInfo, where: str) -> str:
    if given.id_field is None:
        return info.trace_id
    if not (name := cell_text(at_path(_inputs(info), given.id_field))):
        raise InputError(f"{where}: its inputs have no {quoted(given.id_field)}. Check --id-field.")
    return name


def _field_of_verdicts(assessments: list[_Assessment]) -> str | None:
    """Name the expectation that holds only pass and fail, if there is exactly one."""
    words: dict[str, set[str]] = {}
    for each in (a for a in assessments if a.expectation is not None):
        words.setdefault(each.assessment_name, set()).add(plain_word(str(each.value)))
    names = [name for name, found in words.items() if found <= {"pass", "fail"}]
    return names[0] if len(names) == 1 else None


def _opinions(given: Given, info: _TraceInfo, name: str | None, where: str) -> list[dict[str, Any]]:
    """Return each person's label for the assessment called `name`."""
    found: dict[str | None, dict[str, Any]] = {}
    for said in info.assessments:
        is_theirs = said.assessment_name == name and not said.is_grade and said.valid is not False
        if not is_theirs or not (label := given.label(said.value)):
            continue
        person = said.source.source_id
        opinion = {"label": label, "reviewer": person, "reason": said.rationale}
        if found.setdefault(person, opinion)["label"] != label:
            raise InputError(
                f"{where}: one person's labels for {quoted(name)} differ. "
                "Override the wrong one in MLflow."
            )
    return list(found.values())


def read(given: Given) -> Rows:
    traces = {where: checked(_Trace, raw, where).info for where, raw in _raw_traces(given.path)}
    everything = [each for info in traces.values() for each in info.assessments]
    # A grade that a person overrode is still what the grader said.
    graders = {a.assessment_name: a.source.source_id for a in everything if a.is_grade}
    reviewed = {a.assessment_name for a in everything if not a.is_grade}
    rows = Rows(has_answers_as_labels=True)
    label_names: dict[str | None, str] = {name: name for name in graders.keys() & reviewed}
    if given.label_field:
        label_names[given.judged(graders)] = given.label_field
    elif not label_names and len(graders) == 1 and (field := _field_of_verdicts(everything)):
        label_names = dict.fromkeys(graders, field)
        rows.cautions.append(
            f"The labels are the expectation {field}. --label-field picks another."
        )
    for where, info in traces.items():
        for name, grader in graders.items():
            grades = [a for a in info.assessments if a.assessment_name == name and a.is_grade]
            for grade in grades or [_Assessment(assessment_name=name)]:
                rows.add_score(
                    _case_id(given, info, where),
                    name,
                    grade.value,
                    model=given.model or grade.source.source_id or grader,
                    error=at_path(grade.feedback, "error.error_message"),
                    state=_inputs(info),
                )
                rows.add_opinions(_opinions(given, info, label_names.get(name), where))
    if not any(row.get("label") for row in rows.rows):
        rows.cautions.append(
            "No human assessment is named after a scorer. Name the labels with --label-field "
            f"({listed(sorted(reviewed), 10) or 'there are none'})."
        )
    return rows
