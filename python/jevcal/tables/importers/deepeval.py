"""Imports a test run of DeepEval. Each metric is a question."""

import re
from typing import Any

from pydantic import Field

from jevcal.base.files.csv import cell_text
from jevcal.base.files.models import Name, Record, checked, each_checked
from jevcal.base.hashing import content_hash
from jevcal.tables.importers.rows import Given, Rows, at_path
from jevcal.tables.sources import json_values

# DeepEval numbers the cases that have no name, and another run may number them otherwise.
_NUMBERED = re.compile(r"(conversational_)?test_case_\d+")
_METADATA = ("metadata", "additionalMetadata")


class _Metric(Record):
    name: Name
    score: Any = None
    error: str | None = None
    model: str | None = Field(default=None, alias="evaluationModel")


class _ScoredCase(Record):
    name: Name | None = None
    input: Any = None
    output: Any = Field(default=None, alias="actualOutput")
    turns: Any = None
    metrics: list[_Metric] | None = Field(default=None, alias="metricsData")


class _TestRun(Record):
    cases: list[Any] | None = Field(default=None, alias="testCases")
    conversations: list[Any] | None = Field(default=None, alias="conversationalTestCases")


def _field(raw: dict[str, Any], name: str | None) -> Any:
    places = (*map(raw.get, _METADATA), raw)
    found = (at_path(place, name) for place in places if name)
    return next((value for value in found if value is not None), None)


def read(given: Given) -> Rows:
    rows = Rows()
    wholes = (at_path(each, "testRunData") or each for each in json_values(given.path))
    runs = [checked(_TestRun, whole, given.path) for whole in wholes]
    raws = [raw for run in runs for raw in (*(run.cases or ()), *(run.conversations or ()))]
    cases = each_checked(_ScoredCase, enumerate(raws, 1), f"{given.path}, test case")
    names = {metric.name: None for case in cases for metric in case.metrics or ()}
    judged = given.judged(names) if given.label_field else None
    if not any(at_path(raw, f"{key}.{given.label_field}") for raw in raws for key in _METADATA):
        given.refuse_own_verdict_as_label("success", "metricsData")
    for raw, case in zip(raws, cases, strict=True):
        asked = [case.input, case.turns]
        # One test function may assert several cases, so a name alone is no id.
        content = content_hash([*asked, case.output])[:12]
        is_named = case.name and not _NUMBERED.fullmatch(case.name)
        name = f"{case.name}/{content}" if is_named else content
        own_id, label = _field(raw, given.id_field), given.label(_field(raw, given.label_field))
        rows.skipped["test cases with no metric"] += not case.metrics
        for metric in case.metrics or ():
            rows.add_score(
                cell_text(own_id) or name,
                metric.name,
                None if metric.error else metric.score,
                model=given.model or metric.model,
                group=content_hash(asked)[:12],
                label=label if metric.name == judged else None,
                error=metric.error,
            )
    if given.label_field and rows.rows and not any(row["label"] for row in rows.rows):
        rows.cautions.append(f"No test case has {given.label_field}, so nothing is labelled.")
    return rows
