"""promptfoo's results, where Jev was a rubric's grader, a classifier or the provider under test."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import Field

from jevcal.errors import InputError, quoted
from jevcal.files.csv import cell_text
from jevcal.files.json import parse_json, read_records
from jevcal.files.models import Record, checked
from jevcal.readers.importers.rows import Given, Rows, noul
from jevcal.textfile import read_text


class _Typesafe(Record):
    model: str | None = None
    request_id: str | None = Field(default=None, alias="requestId")
    answer: Any = None


class _Metadata(Record):
    typesafe: _Typesafe | None = None
    failed: Any = Field(default=None, alias="graderError")


class _Assertion(Record):
    type: str = ""
    value: Any = None
    metric: str | None = None


class _Component(Record):
    passed: bool | None = Field(default=None, alias="pass")
    score: Any = None
    assertion: _Assertion | None = None
    metadata: _Metadata | None = None
    parts: "list[_Component] | None" = Field(default=None, alias="componentResults")

    def leaves(self) -> Iterator["_Component"]:
        yield from (leaf for part in self.parts for leaf in part.leaves()) if self.parts else [self]


class _Response(Record):
    output: Any = None
    cached: bool | None = None
    metadata: _Metadata | None = None


class _Test(Record):
    metadata: dict[str, Any] | None = None


class _Row(Record):
    test: int = Field(alias="testIdx")
    prompt: int = Field(default=0, alias="promptIdx")
    vars: dict[str, Any] | None = None
    test_case: _Test | None = Field(default=None, alias="testCase")
    response: _Response | None = None
    grading: _Component | None = Field(default=None, alias="gradingResult")


class _Found(NamedTuple):
    question: str
    answer: Any
    model: str | None
    yes_means: str | None = None
    request_id: str | None = None
    error: str | None = None


def _rows(given: Given) -> list[_Row]:
    path = given.path
    if path.suffix.lower() == ".jsonl":
        return [checked(_Row, raw, f"{path}, line {number}") for number, raw in read_records(path)]
    found = parse_json(read_text(path), path)
    for _ in range(2):
        found = found.get("results") if isinstance(found, dict) else found
    if not isinstance(found, list):
        raise InputError(
            f"{path}: has no results.results. Give the file from `promptfoo eval -o out.json`."
        )
    return [checked(_Row, raw, f"{path}, result {number}") for number, raw in enumerate(found, 1)]


def _as_grader(given: Given, leaf: _Component) -> _Found | None:
    assertion = leaf.assertion or _Assertion()
    metadata = leaf.metadata or _Metadata()
    name = assertion.metric or cell_text(assertion.value) or assertion.type
    jev = metadata.typesafe or _Typesafe()
    error = "the grader failed" if metadata.failed else None
    if assertion.type.endswith("llm-rubric") and (metadata.typesafe or error):
        yes_means = "fail" if assertion.type.startswith("not-") else "pass"
        return _Found(
            question=name,
            answer=None if error else jev.answer,
            model=jev.model,
            yes_means=yes_means,
            request_id=jev.request_id,
            error=error,
        )
    if assertion.type == "classifier":
        model = given.required_model("promptfoo's classifier")
        return _Found(
            question=name,
            answer=None if error else noul(leaf.score),
            model=model,
            yes_means="pass",
            request_id=None,
            error=error,
        )
    return None


def _as_provider(response: _Response, where: str) -> list[_Found] | None:
    if not (jev := response.metadata and response.metadata.typesafe):
        return None
    answers = (
        parse_json(response.output, where) if isinstance(response.output, str) else response.output
    )
    answers = answers if isinstance(answers, dict) else {}
    return [
        _Found(name, answer, jev.model, request_id=jev.request_id)
        for name, answer in answers.items()
    ]


def _label(given: Given, row: _Row, leaves: list[_Component]) -> str | None:
    if given.label_field:
        fields = (row.vars or {}) | (row.test_case.metadata or {} if row.test_case else {})
        return given.label(fields.get(given.label_field))
    ratings = [leaf.passed for leaf in leaves if leaf.assertion and leaf.assertion.type == "human"]
    return None if not ratings or ratings[-1] is None else "pass" if ratings[-1] else "fail"


def read(given: Given) -> Rows:
    rows = Rows()
    cases = dict[str, str]()
    groups = dict[str, str]()
    sent = set[tuple[object, ...]]()
    for row in _rows(given):
        response = row.response or _Response()
        leaves = list(row.grading.leaves()) if row.grading else []
        tested = _as_provider(response, f"{given.path}, test {row.test}")
        graded = [
            _as_grader(given, leaf)
            for leaf in leaves
            if not (leaf.assertion and leaf.assertion.type == "human")
        ]
        found = tested or [item for item in graded if item]
        rows.skipped["assertions that Jev didn't grade"] += graded.count(None)
        rows.skipped["rows with no grade from Jev"] += not found
        # Repeats get new test numbers, so they are known by their input.
        inputs = json.dumps(row.vars or row.test, sort_keys=True)
        key = json.dumps([inputs, row.prompt, None if tested else response.output])
        case = cases.setdefault(key, f"test-{row.test}-{row.prompt}")
        label = _label(given, row, leaves)
        judged = given.judged([item.question for item in found]) if label and found else None
        for item in found:
            asked = (case, item.question, item.model)
            if (item.request_id and (*asked, item.request_id) in sent) or (
                tested and response.cached and asked in sent
            ):
                rows.skipped["cached answers, which are no repeats"] += 1
                continue
            sent |= {asked, (*asked, item.request_id)}
            rows.add(
                case,
                item.question,
                item.answer,
                model=item.model,
                yes_means=item.yes_means,
                error=item.error,
                label=label if item.question == judged else None,
                group=groups.setdefault(inputs, f"test-{row.test}"),
                state=row.vars if tested else response.output,
            )
    if given.label_field and rows.rows and not any(row["label"] for row in rows.rows):
        raise InputError(
            f"{given.path}: no row has {quoted(given.label_field)} in its vars or metadata. Check "
            "--label-field."
        )
    return rows
