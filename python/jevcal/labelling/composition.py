"""Describes what a suite holds and what it lacks, before any money is spent on it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from jevcal.base.errors import counted, listed, percent
from jevcal.base.reasons import Reason
from jevcal.calibration.evidence import can_be_evidence, groups_needed_without_errors
from jevcal.grader.tokens import TokenEstimate
from jevcal.model.labels import LabelTable
from jevcal.model.questions import Question
from jevcal.suite.cases.case import Case
from jevcal.suite.suite import Suite

_FAILURE_TAGS = {"production_failure", "production", "incident"}
_ESCALATION_TAGS = {"escalation", "escalated"}


@dataclass(frozen=True, kw_only=True)
class Composition:
    cases: int
    groups: int
    validation_groups: int
    known_bad: int
    production_failures: int
    escalations: int
    labels: dict[str, dict[str, int]]
    joined: int
    # The rule of the whole gate, if it has one.
    rule: str | None
    # Under `budget`: whether a round of labels comes before the first calibration.
    awaits_round: bool = False


@dataclass(frozen=True, kw_only=True)
class Group:
    """Names cases that count as one.

    `joined` is true if jevcal put them together, and false if the user did.
    """

    side: str
    joined: bool
    cases: tuple[str, ...]


def groups_of(suite: Suite) -> list[Group]:
    return [
        Group(
            side=side,
            joined=len({case.group or (case.id,) for case in cases}) > 1,
            cases=tuple(case.id for case in cases),
        )
        for side, cases in suite.members()
    ]


def _tagged(case: Case, tags: set[str]) -> bool:
    return any(tag.lower().replace("-", "_").replace(" ", "_") in tags for tag in case.tags)


def composition(suite: Suite) -> Composition:
    groups = groups_of(suite)
    cases = suite.ordinary
    ordinary = ~suite.labels.has_origin("known_bad")
    return Composition(
        cases=len(cases),
        groups=len(groups),
        validation_groups=sum(group.side == "validation" for group in groups),
        known_bad=sum(case.is_known_bad and bool(case.labels) for case in suite.cases),
        production_failures=sum(_tagged(case, _FAILURE_TAGS) for case in cases),
        escalations=sum(case.origin == "band" or _tagged(case, _ESCALATION_TAGS) for case in cases),
        labels={
            name: {
                word: int((suite.labels.verdicts(name, word) & ordinary).sum())
                for word in ("pass", "fail")
            }
            for name in suite.questions
        },
        joined=sum(group.joined for group in groups),
        rule=suite.config.gate.rule,
        awaits_round=suite.config.gate.rule == "budget" and not any(c.labels for c in cases),
    )


def _too_few_fails(labels: LabelTable, question: Question) -> Iterator[Reason]:
    is_bad = labels.verdicts(question.id, "fail") & can_be_evidence(labels, question)
    have = len(np.unique(labels.groups[is_bad]))
    if (needed := groups_needed_without_errors(question.policy).passed) and have < needed:
        yield Reason.note(
            f"{question.id}: the evidence has {counted(have, 'group')} labelled fail, and it "
            f"takes {needed} to approve changes at a false-pass limit of "
            f"{percent(question.policy.max_false_pass)}.",
        )


def shortcomings(
    suite: Suite, made_of: Composition, state_tokens: Mapping[str, int]
) -> Iterator[Reason]:
    estimate = TokenEstimate(suite.questions.values())
    if long := [name for name, tokens in state_tokens.items() if estimate.too_long(tokens)]:
        yield Reason(
            "too_long",
            "These cases are probably over the context limit, and will escalate unless "
            f"shortened: {listed(long)}.",
        )
    is_budget = suite.config.gate.rule == "budget"
    for name, question in suite.questions.items():
        if not question.yes_means:
            message = f"{name} has no passing = [...], so only its accuracy can be measured."
            yield Reason("no_passing_options", message)
        elif is_budget:
            continue
        elif made_of.labels[name]["pass"] and not made_of.labels[name]["fail"]:
            yield Reason.note(
                f"{name}: every label is a pass, "
                "so a grader that passes everything would look perfect.",
            )
        else:
            yield from _too_few_fails(suite.labels, question)
    if not made_of.known_bad:
        message = "There are no known-bad cases. Add some that the grader must always fail."
        yield Reason.note(message)
    if not (made_of.production_failures or made_of.escalations or is_budget):
        yield Reason.note(
            "No case is tagged production_failure or escalation, "
            "so the suite may hold only easy ones.",
        )
    if made_of.joined:
        yield Reason.note(
            f"Near-duplicates were joined into {counted(made_of.joined, 'group')}. "
            "See them with `jevcal groups`.",
        )
