"""Imports MLflow's traces, from JSON or from an evaluation's `result_df` saved as CSV."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

from pydantic import Field, Json

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.files.csv import cell_text
from jevcal.base.files.json import parse_json, read_records
from jevcal.base.files.models import Moment, Name, Record, checked
from jevcal.base.text_files import read_text
from jevcal.model.questions import plain_word
from jevcal.tables.columns import Columns
from jevcal.tables.importers.rows import Given, Rows, at_path, noul
from jevcal.tables.sources import open_table

# MLflow stamps an assessment twice as it stores it, and again on any later change.
_STORED_WITHIN = timedelta(minutes=1)


class _AssessmentSource(Record):
    source_type: str = ""
    source_id: str | None = None


class _JevAnswer(Record):
    """What MLflow's own Jev judge keeps, as JSON text, beside a value that it has rounded."""

    model: str | None = Field(default=None, alias="typesafe.model")
    probability: Json[float] | None = Field(default=None, alias="typesafe.probability")
    probabilities: Json[dict[str, float]] | None = Field(
        default=None, alias="typesafe.probabilities"
    )
    confidence: Json[float] | None = Field(default=None, alias="typesafe.confidence")


class _Assessment(Record):
    assessment_name: Name
    source: _AssessmentSource = _AssessmentSource()
    feedback: dict[str, Any] | None = None
    expectation: dict[str, Any] | None = None
    rationale: str | None = None
    metadata: _JevAnswer | None = None
    # MLflow sets this to False when an assessment is overridden, and the new one names the old.
    valid: bool | None = True
    overrides: str | None = None
    create_time: Moment | None = None
    last_update_time: Moment | None = None

    @property
    def value(self) -> Any:
        return (self.feedback or self.expectation or {}).get("value")

    @property
    def is_grade(self) -> bool:
        """A grade that was overridden is still what the judge said, and the override is not."""
        return self.feedback is not None and not (self.overrides or self._is_by("HUMAN"))

    @property
    def is_label(self) -> bool:
        if self.feedback is not None:
            return self._is_by("HUMAN")
        return not self._is_by("LLM_JUDGE", "AI_JUDGE")

    def _is_by(self, *source_types: str) -> bool:
        return self.source.source_type in source_types

    @property
    def was_edited(self) -> bool:
        """Whether it was changed in place, which keeps the judge's name on another's value."""
        if not (self.create_time and self.last_update_time) or self.valid is False:
            return False
        return self.last_update_time - self.create_time > _STORED_WITHIN


class _TraceInfo(Record):
    trace_id: str
    trace_metadata: dict[str, Any] = Field(default_factory=dict)
    assessments: list[_Assessment] = Field(default_factory=list)


class _Span(Record):
    parent_span_id: str | None = None
    attributes: dict[str, Any] = Field(default_factory=dict)


class _TraceData(Record):
    spans: list[_Span] | None = None


class _Trace(Record):
    info: _TraceInfo
    data: _TraceData | None = None

    def inputs(self) -> Any:
        """Parse the trace's inputs. Only the root span has them whole, if they are long."""
        roots = (s for s in (self.data and self.data.spans) or () if not s.parent_span_id)
        in_span = next((span.attributes.get("mlflow.spanInputs") for span in roots), None)
        with suppress(InputError):
            text = in_span or self.info.trace_metadata.get("mlflow.traceInputs")
            return parse_json(text, "the inputs") if isinstance(text, str) else text
        return None


def _raw_traces(path: Path) -> Iterator[tuple[str, Any]]:
    if path.suffix.lower() in (".jsonl", ".ndjson"):
        return ((f"{path}, line {number}", raw) for number, raw in read_records(path))
    if path.suffix.lower() == ".json":
        whole = parse_json(read_text(path), path)
        listing = at_path(whole, "traces") or whole
        each = listing if isinstance(listing, list) else [listing]
        return ((f"{path}, item {number}", raw) for number, raw in enumerate(each, 1))
    table = open_table(path, Columns([("trace",)]))
    places = map(table.where, range(len(table)))
    texts = table.texts("trace").per_row(object)
    return ((where, parse_json(text, where)) for where, text in zip(places, texts, strict=True))


def _case_id(given: Given, trace: _Trace, where: str) -> str:
    if given.id_field is None:
        return trace.info.trace_id
    if not (name := cell_text(at_path(trace.inputs(), given.id_field))):
        raise InputError(f"{where}: its inputs have no {quoted(given.id_field)}. Check --id-field.")
    return name


def _add_grade(rows: Rows, case_id: str, grade: _Assessment, **columns: Any) -> None:
    jev, name = grade.metadata or _JevAnswer(), grade.assessment_name
    if jev.probability is not None:
        rows.add(case_id, name, noul(jev.probability), **columns)
    elif chances := jev.probabilities:
        # The value breaks a tie between the likeliest options.
        choice = max(chances, key=lambda option: (chances[option], option == str(grade.value)))
        answer = {"choice": choice, "probabilities": chances, "confidence": jev.confidence}
        rows.add(case_id, name, {"type": "choice", **answer}, **columns)
    elif grade.was_edited:
        error = "the assessment was changed later, so the judge's own value is unknown"
        rows.add(case_id, name, None, error=error, **columns)
    else:
        error = at_path(grade.feedback, "error.error_message")
        rows.add_score(case_id, name, grade.value, error=error, **columns)


def _field_of_verdicts(assessments: list[_Assessment]) -> str | None:
    """Name the expectation that holds only pass and fail, if there is exactly one."""
    words: dict[str, set[str]] = {}
    for each in (a for a in assessments if a.expectation is not None and a.is_label):
        words.setdefault(each.assessment_name, set()).add(plain_word(str(each.value)))
    names = [name for name, found in words.items() if found <= {"pass", "fail"}]
    return names[0] if len(names) == 1 else None


def _opinions(given: Given, info: _TraceInfo, name: str | None, where: str) -> list[dict[str, Any]]:
    """Return each person's label for the assessment called `name`."""
    found: dict[str | None, dict[str, Any]] = {}
    for said in info.assessments:
        is_theirs = said.assessment_name == name and said.is_label and said.valid is not False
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
    traces = {where: checked(_Trace, raw, where) for where, raw in _raw_traces(given.path)}
    everything = [each for trace in traces.values() for each in trace.info.assessments]
    graders = {a.assessment_name: a.source.source_id for a in everything if a.is_grade}
    # The source is the model that was asked for. A failed call doesn't say which one that was.
    versions = {
        a.source.source_id: a.metadata.model for a in everything if a.metadata and a.metadata.model
    }
    reviewed = {a.assessment_name for a in everything if a.is_label}
    rows = Rows(has_answers_as_labels=True)
    rows.skipped["overrides and expectations that no person is named for"] += sum(
        not (each.is_grade or each.is_label) for each in everything
    )
    label_names: dict[str | None, str] = {name: name for name in graders.keys() & reviewed}
    if given.label_field:
        label_names[given.judged(graders)] = given.label_field
    elif not label_names and len(graders) == 1 and (field := _field_of_verdicts(everything)):
        label_names = dict.fromkeys(graders, field)
        rows.cautions.append(
            f"The labels are the expectation {field}. --label-field picks another."
        )
    for where, trace in traces.items():
        info, case_id, state = trace.info, _case_id(given, trace, where), trace.inputs()
        for name, grader in graders.items():
            grades = [a for a in info.assessments if a.assessment_name == name and a.is_grade]
            for grade in grades or [_Assessment(assessment_name=name)]:
                asked = grade.source.source_id or grader
                answered = (grade.metadata and grade.metadata.model) or versions.get(asked, asked)
                _add_grade(rows, case_id, grade, model=given.model or answered, state=state)
                rows.add_opinions(_opinions(given, info, label_names.get(name), where))
    if not any(row.get("label") for row in rows.rows):
        rows.cautions.append(
            "No human assessment is named after a scorer. Name the labels with --label-field "
            f"({listed(sorted(reviewed), 10) or 'there are none'})."
        )
    return rows
