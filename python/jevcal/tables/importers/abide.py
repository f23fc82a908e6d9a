"""Imports abide's event log. It has no labels, so its grades can be described but not tested."""

from pathlib import Path
from typing import Any

from pydantic import Field

from jevcal.base.errors import InputError
from jevcal.base.files.json import parse_json, parse_record
from jevcal.base.files.models import Name, Record, checked
from jevcal.base.text_files import read_bytes, read_text
from jevcal.tables.importers.rows import Given, Rows, noul

_UNGRADED = {
    "check": "checks with no verdict",
    "skip": "skipped changes",
    "error": "changes that met an error",
    "compile-needed": "compile notices",
}


class _RuleVerdict(Record):
    rule: Name = Field(alias="ruleId")
    probability: Any
    file: str | None = None


class _Event(Record):
    kind: str
    session: Name | None = Field(default=None, alias="sessionId")
    verdicts: list[_RuleVerdict] | None = None


class _RubricRule(Record):
    id: Name
    check: dict[str, Any]


class _Rubric(Record):
    rules: list[_RubricRule]


def _pattern_rules(path: Path, rows: Rows) -> set[str]:
    if not path.exists():
        rows.cautions.append(
            "With no rubric.json beside the log, pattern rules can't be told from graded ones."
        )
        return set()
    rubric = checked(_Rubric, parse_json(read_text(path), path), path)
    return {rule.id for rule in rubric.rules if rule.check.get("type") != "model"}


def read(given: Given) -> Rows:
    model = given.required_model("abide")
    rows = Rows()
    places = (given.path / ".abide" / "events.jsonl", given.path / "events.jsonl")
    path = next((place for place in places if place.exists()), given.path)
    patterns = _pattern_rules(path.with_name("rubric.json"), rows)
    unknown = []
    for number, line in enumerate(read_bytes(path).splitlines(), 1):
        try:
            if (raw := parse_record(line, path, number)) is None:
                continue
            event = checked(_Event, raw, f"{path}, line {number}")
        except InputError:
            # Forks write lines of their own to the same file.
            rows.skipped["unknown lines"] += 1
            unknown.append(number)
            continue
        if event.kind != "check" or not event.verdicts:
            rows.skipped[_UNGRADED.get(event.kind, "unknown lines")] += 1
            continue
        for verdict in event.verdicts:
            if verdict.rule in patterns:
                rows.skipped["pattern-rule hits"] += 1
                continue
            case = f"line-{number}:{verdict.file}" if verdict.file else f"line-{number}"
            answer = noul(verdict.probability)
            rows.add(case, verdict.rule, answer, model=model, group=event.session, yes_means="fail")
    rows.cautions += [f"The first unknown line is line {number}." for number in unknown[:1]]
    return rows
