"""Imports promptfoo results in which Jev graded a rubric, classified, or was itself tested."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from pydantic import Field

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.csv import cell_text
from jevcal.base.files.json import parse_json, read_records
from jevcal.base.files.models import Name, Record, each_checked
from jevcal.base.text_files import read_text
from jevcal.model.answers import is_probability
from jevcal.tables.importers.rows import Given, Rows, as_number, noul

# The `failureReason` of a row that met an error, rather than failing an assertion.
_ERROR = 2


class _Typesafe(Record):
    model: str | None = None
    request_id: str | None = Field(default=None, alias="requestId")
    answer: Any = None


class _Metadata(Record):
    typesafe: _Typesafe | None = None
    failed: Any = Field(default=None, alias="graderError")
    cached: Any = Field(default=None, alias="cachedResponse")


class _Assertion(Record):
    type: str = ""
    value: Name | Any = Field(default=None, union_mode="left_to_right")
    metric: Name | None = None


class _Component(Record):
    passed: bool | None = Field(default=None, alias="pass")
    score: Any = None
    reason: Any = None
    assertion: _Assertion | None = None
    metadata: _Metadata | None = None
    parts: "list[_Component] | None" = Field(default=None, alias="componentResults")

    @property
    def is_human(self) -> bool:
        return self.assertion is not None and self.assertion.type == "human"

    def leaves(self) -> Iterator["_Component"]:
        """Yield each assertion once.

        promptfoo lists the children of a set inside the set, and again straight after it.
        """
        if not self.parts:
            yield self
        repeats: list[_Component] = []
        for part in self.parts or ():
            if repeats and part == repeats[0]:
                repeats.pop(0)
                continue
            yield from part.leaves()
            repeats = list(part.parts or ())


class _ProviderReply(Record):
    output: Any = None
    cached: bool | None = None
    metadata: _Metadata | None = None


class _TestCase(Record):
    metadata: dict[str, Any] | None = None


class _ResultRow(Record):
    test: int = Field(alias="testIdx")
    prompt: int = Field(default=0, alias="promptIdx")
    vars: dict[str, Any] | None = None
    test_case: _TestCase | None = Field(default=None, alias="testCase")
    failure: int | None = Field(default=None, alias="failureReason")
    error: Any = None
    response: _ProviderReply | None = None
    grading: _Component | None = Field(default=None, alias="gradingResult")


class _JevGrade(NamedTuple):
    question: str
    answer: Any
    model: str | None
    yes_means: str | None = None
    request_id: str | None = None
    error: str | None = None
    cached: bool = False


def _result_rows(given: Given) -> list[_ResultRow]:
    path = given.path
    if path.suffix.lower() == ".jsonl":
        return each_checked(_ResultRow, read_records(path), f"{path}, line")
    found = parse_json(read_text(path), path)
    for _ in range(2):
        found = found.get("results") if isinstance(found, dict) else found
    if not isinstance(found, list):
        raise InputError(
            f"{path}: has no results.results. Give the file from `promptfoo eval -o out.json`."
        )
    return each_checked(_ResultRow, enumerate(found, 1), f"{path}, result")


def _question_namer(rows: Sequence[_ResultRow]) -> Callable[[_Assertion], str]:
    """Return a function that names the question of an assertion.

    The name is the assertion's metric. If several assertions share it, their values are added.
    """
    sharing: dict[str | None, set[tuple[str, str | None]]] = defaultdict(set)
    for leaf in (leaf for row in rows if row.grading for leaf in row.grading.leaves()):
        if (each := leaf.assertion) and each.type.endswith(("llm-rubric", "classifier")):
            sharing[each.metric].add((each.type, cell_text(each.value)))

    def name(assertion: _Assertion) -> str:
        value = cell_text(assertion.value) or assertion.type
        if assertion.metric and len(sharing[assertion.metric]) > 1:
            negation = "not " if assertion.type.startswith("not-") else ""
            return f"{assertion.metric}: {negation}{value}"
        return assertion.metric or value

    return name


def _as_grader(
    given: Given,
    leaf: _Component,
    name_of: Callable[[_Assertion], str],
    graded_by_jev: Collection[str],
) -> _JevGrade | None:
    assertion = leaf.assertion or _Assertion()
    metadata = leaf.metadata or _Metadata()
    jev = metadata.typesafe or _Typesafe()
    error = "the grader failed" if metadata.failed else None
    # Older versions don't mark a failure, and leaving it out would flatter the judge.
    if assertion.type.endswith("llm-rubric") and (error or name_of(assertion) in graded_by_jev):
        answer, model = jev.answer, jev.model
    elif assertion.type.endswith("classifier"):
        score = as_number(leaf.score)
        # For `not-classifier`, promptfoo saves 1 minus the probability.
        if assertion.type.startswith("not-") and is_probability(score):
            score = round(1 - score, 12)
        answer = noul(score)
        model = given.required_model("promptfoo's classifier")
        # Older versions mark a failure only by a score of 0 with the error as its reason.
        if score == 0 and leaf.reason and "classification" not in str(leaf.reason).lower():
            error = str(leaf.reason)
    else:
        return None
    return _JevGrade(
        question=name_of(assertion),
        answer=None if error else answer,
        model=model,
        yes_means="fail" if assertion.type.startswith("not-") else "pass",
        request_id=jev.request_id,
        error=error,
        cached=bool(metadata.cached),
    )


def _as_provider(response: _ProviderReply, where: str) -> list[_JevGrade] | None:
    if not (jev := response.metadata and response.metadata.typesafe):
        return None
    output = response.output
    answers = parse_json(output, where) if isinstance(output, str) else output
    answers = answers if isinstance(answers, dict) else {}
    return [
        _JevGrade(name, answer, jev.model, request_id=jev.request_id, cached=bool(response.cached))
        for name, answer in answers.items()
    ]


def _label(given: Given, row: _ResultRow, leaves: list[_Component]) -> str | None:
    if given.label_field:
        fields = (row.vars or {}) | (row.test_case.metadata or {} if row.test_case else {})
        return given.label(fields.get(given.label_field))
    ratings = [leaf.passed for leaf in leaves if leaf.is_human]
    return None if not ratings or ratings[-1] is None else "pass" if ratings[-1] else "fail"


class _GradedRow(NamedTuple):
    row: _ResultRow
    leaves: list[_Component]
    found: list[_JevGrade]
    jev_was_tested: bool


def _graded_rows(given: Given, rows: Rows) -> list[_GradedRow]:
    results = _result_rows(given)
    name_of = _question_namer(results)
    by_jev = {
        name_of(leaf.assertion)
        for row in results
        for leaf in (row.grading.leaves() if row.grading else ())
        if leaf.assertion and leaf.metadata and leaf.metadata.typesafe
    }
    read = []
    for row in results:
        leaves = list(row.grading.leaves()) if row.grading else []
        tested = _as_provider(row.response or _ProviderReply(), f"{given.path}, test {row.test}")
        graded = [_as_grader(given, leaf, name_of, by_jev) for leaf in leaves if not leaf.is_human]
        rows.skipped["assertions that Jev didn't grade"] += graded.count(None)
        found = tested or [item for item in graded if item]
        read.append(
            _GradedRow(row=row, leaves=leaves, found=found, jev_was_tested=tested is not None)
        )
    return read


def _with_errors_as_missing(read: Sequence[_GradedRow]) -> Iterator[_GradedRow]:
    """Give a row that met an error a missing grade for each question asked of its prompt."""
    asked: dict[int, dict[str, _JevGrade]] = defaultdict(dict)
    for each in read:
        asked[each.row.prompt] |= {item.question: item for item in each.found if item.model}
    for each in read:
        if each.found or not (each.row.failure == _ERROR or each.jev_was_tested):
            yield each
            continue
        error = cell_text(each.row.error) or "the provider failed"
        missing = (
            item._replace(answer=None, request_id=None, error=error, cached=False)
            for item in asked[each.row.prompt].values()
        )
        yield each._replace(found=list(missing))


def read(given: Given) -> Rows:
    rows = Rows()
    cases: dict[str, str] = {}
    groups: dict[str, str] = {}
    sent: set[tuple[object, ...]] = set()
    for row, leaves, found, jev_was_tested in _with_errors_as_missing(_graded_rows(given, rows)):
        rows.skipped["rows with no grade from Jev"] += not found
        output = row.response.output if row.response else None
        # Repeats get new test numbers, so they are known by their input.
        inputs = json.dumps(row.vars or row.test, sort_keys=True)
        key = json.dumps([inputs, row.prompt, None if jev_was_tested else output])
        case = cases.setdefault(key, f"test-{row.test}-{row.prompt}")
        label = _label(given, row, leaves)
        judged = given.judged([item.question for item in found]) if label and found else None
        for item in found:
            asked = (case, item.question, item.model)
            is_same_request = item.request_id and (*asked, item.request_id) in sent
            if is_same_request or (item.cached and asked in sent):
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
                state=row.vars if jev_was_tested else output,
            )
    if given.label_field and rows.rows and not any(row["label"] for row in rows.rows):
        raise InputError(
            f"{given.path}: no row has {quoted(given.label_field)} in its vars or metadata. "
            "Check --label-field."
        )
    return rows
