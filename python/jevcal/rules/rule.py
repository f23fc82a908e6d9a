"""The seam for rules: what each is given, and what it answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Literal, Protocol

from jevcal.checks import one_of
from jevcal.errors import counted, listed
from jevcal.lines import Lines, YesMeans
from jevcal.reasons import Reason
from jevcal.rules import RULES
from jevcal.rules.known_bad import KnownBad
from jevcal.rules.policy import Policy
from jevcal.stats.sample import Sample

Verdict = Literal["proven", "unproven", "failed"]


@dataclass(frozen=True, kw_only=True)
class Cases:
    """One question's labelled cases, by the part that they play."""

    yes_means: YesMeans
    tuning: Sample
    # What the rule certifies on: validation, or every case that had no part in the wording.
    evidence: Sample
    known_bad: Sample
    # The labelled groups to expect in validation, worked out without reading its labels.
    validation_groups: int
    missing: Sequence[str]

    def missing_reason(self) -> Reason:
        cases = counted(len(self.missing), "labelled case")
        return Reason("missing_grades", f"Grades are missing for {cases}: {listed(self.missing)}.")


@dataclass(frozen=True, kw_only=True)
class Choice:
    """`observed` are the lines by observed rates alone."""

    lines: Lines
    observed: Lines
    kept_start: bool = False


@dataclass(frozen=True, kw_only=True)
class Terms:
    policy: Policy
    confidence: float
    # The pairs of lines that were tried on these grades.
    tries: int = 1
    # Whether rates as seen stand in for their upper bounds.
    accept_observed: bool = False


@dataclass(frozen=True, kw_only=True)
class Certificate:
    verdict: Verdict
    reasons: tuple[Reason, ...]
    known_bad: KnownBad
    labels_needed: dict[str, int | None]


class Rule(Protocol):
    # Whether lines are chosen on tuning and certified on validation alone.
    holds_out: bool

    def choose(self, cases: Cases, terms: Terms) -> Choice: ...

    def certify(self, cases: Cases, lines: Lines, terms: Terms) -> Certificate: ...


def rule_named(name: str) -> Rule:
    one_of(name, "rule", RULES)
    rule: Rule = import_module(f"jevcal.rules.{name}").RULE
    return rule
