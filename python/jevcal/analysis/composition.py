"""What a suite is made of, and what it lacks, before any money is spent."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from jevcal.base.errors import counted, listed, percent
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA
from jevcal.data.questions import Question
from jevcal.data.read_options import PathLike
from jevcal.grader.tokens import TokenEstimate
from jevcal.results.suite import Composition, Group, Groups
from jevcal.rules.rule import rule_named
from jevcal.stats.rates import Ratio
from jevcal.suites.cases.case import Case
from jevcal.suites.suite import Suite

_FAILURE_TAGS = {"production_failure", "production", "incident"}
_ESCALATION_TAGS = {"escalation", "escalated"}


def _groups(suite: Suite) -> list[Group]:
    return [
        Group(
            side=side,
            joined=len({case.group or (case.id,) for case in cases}) > 1,
            cases=tuple(case.id for case in cases),
        )
        for side, cases in suite.members()
    ]


def groups(suite: PathLike) -> Groups:
    """Which of a suite's cases count as one, as `jevcal groups` shows."""
    return _listed(Suite(Path(suite)))


def _listed(suite: Suite) -> Groups:
    groups = _groups(suite)
    several = sorted(
        (group for group in groups if len(group.cases) > 1), key=lambda group: -len(group.cases)
    )
    similarity = suite.config.grouping.similarity
    return Groups(
        schema=JSON_SCHEMA,
        source=str(suite.folder),
        similarity=similarity,
        total=len(groups),
        groups=tuple(several),
        notes=tuple(suite.notes),
    )


def _tagged(case: Case, tags: set[str]) -> bool:
    return any(tag.lower().replace("-", "_").replace(" ", "_") in tags for tag in case.tags)


def _verdict(case: Case, question: str) -> str | None:
    return case.labels[question].verdict if question in case.labels else None


def composition(suite: Suite) -> Composition:
    groups = _groups(suite)
    cases = [case for case in suite.cases if case.origin != "known_bad"]
    return Composition(
        cases=len(cases),
        groups=len(groups),
        validation_groups=sum(group.side == "validation" for group in groups),
        known_bad=sum(case.origin == "known_bad" and bool(case.labels) for case in suite.cases),
        production_failures=sum(_tagged(case, _FAILURE_TAGS) for case in cases),
        escalations=sum(case.origin == "band" or _tagged(case, _ESCALATION_TAGS) for case in cases),
        labels={
            name: {
                word: sum(_verdict(case, name) == word for case in cases)
                for word in ("pass", "fail")
            }
            for name in suite.questions
        },
        joined=sum(group.joined for group in groups),
    )


def _too_few_fails(suite: Suite, question: Question) -> Iterator[Reason]:
    tolerance = question.policy.max_false_pass
    rule = rule_named(question.policy.rule)
    held = sum(
        (side == "validation" or not rule.holds_out)
        and any(c.origin == "sampled" and _verdict(c, question.id) == "fail" for c in cases)
        for side, cases in suite.members()
    )
    needed = rule.groups_needed(Ratio(np.empty(0), np.empty(0)), tolerance, 0.95)
    if needed and held < needed:
        yield Reason(
            "too_few_fails",
            f"{question.id}: {'validation' if rule.holds_out else 'the suite'} has "
            f"{counted(held, 'group')} labelled fail, and proving {percent(tolerance)} takes "
            f"{needed}." + " With fewer, it can still become a veto." * (not rule.holds_out),
        )


def shortcomings(
    suite: Suite, made_of: Composition, state_tokens: Mapping[str, int]
) -> Iterator[Reason]:
    estimate = TokenEstimate(suite.questions.values())
    if long := [name for name, tokens in state_tokens.items() if estimate.too_long(tokens)]:
        yield Reason(
            "too_long",
            f"Probably over the context limit, and will escalate unless shortened: {listed(long)}.",
        )
    for name, question in suite.questions.items():
        if not question.yes_means:
            yield Reason(
                "no_passing_options",
                f"{name} has no passing = [...], so it will get only accuracy.",
            )
        elif made_of.labels[name]["pass"] and not made_of.labels[name]["fail"]:
            yield Reason(
                "only_passes",
                f"{name}: every label is a pass, so a grader that passes everything would look "
                "perfect.",
            )
        else:
            yield from _too_few_fails(suite, question)
    if not made_of.known_bad:
        yield Reason(
            "no_known_bad",
            "There are no known-bad cases. Add some that the grader must always fail.",
        )
    if not made_of.production_failures and not made_of.escalations:
        yield Reason(
            "no_hard_cases",
            "No case is tagged production_failure or escalation, so the suite may hold only easy "
            "ones.",
        )
    if made_of.joined:
        yield Reason(
            "joined",
            f"Near-duplicates were joined into {counted(made_of.joined, 'group')}. See them with "
            "`jevcal groups`.",
        )
