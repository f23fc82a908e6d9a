"""The seam for rules: what each is given, and what it answers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Literal, Protocol, Self

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.base.validation import one_of
from jevcal.gate.lines import Lines, YesMeans
from jevcal.rules import RULES
from jevcal.rules.known_bad import KnownBad
from jevcal.rules.policy import Policy
from jevcal.stats.rates import Ratio
from jevcal.stats.sample import Sample

Verdict = Literal["proven", "unproven", "failed"]
WITHIN_TOLERANCE = Reason("within_tolerance", "Both error rates are within tolerance.")


@dataclass(frozen=True, kw_only=True)
class Evidence:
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
class CertifyOptions:
    policy: Policy
    confidence: float
    # The pairs of lines that were tried on these grades.
    tries: int = 1
    # Whether rates as seen stand in for their upper bounds.
    accept_observed: bool = False


# What a fail line alone must be free of.
_BLOCKING_OBSTACLES = (
    "missing_grades",
    "known_bad_not_failed",
    "no_pass_labels",
    "no_fail_line",
    "false_fail_unproven",
    "false_fail_above_tolerance",
    "no_better_than_chance",
)


def against_blocking(reasons: Iterable[Reason]) -> list[Reason]:
    return [reason for reason in reasons if reason.code in _BLOCKING_OBSTACLES]


@dataclass(frozen=True, kw_only=True)
class Certificate:
    verdict: Verdict
    may_block: bool
    may_approve: bool
    reasons: tuple[Reason, ...]
    known_bad: KnownBad
    labels_needed: dict[str, int | None]
    # The least tolerances at which this evidence certifies any line.
    proven_tolerances: dict[str, float | None] | None = None

    def withheld(self, reason: Reason, *, block: bool = True, approve: bool = True) -> Self:
        """Without the named claims, for a reason that lies outside the rule."""
        return replace(
            self,
            verdict="unproven" if self.verdict == "proven" else self.verdict,
            may_block=self.may_block and not block,
            may_approve=self.may_approve and not approve,
            reasons=(reason, *(r for r in self.reasons if r != WITHIN_TOLERANCE)),
        )


class Rule(Protocol):
    # Whether lines are chosen on tuning and certified on validation alone.
    holds_out: bool
    # Whether its bounds stay valid when a growing set is looked at again and again.
    allows_growth: bool

    def choose(self, cases: Evidence, terms: CertifyOptions) -> Choice: ...

    def certify(self, cases: Evidence, lines: Lines, terms: CertifyOptions) -> Certificate: ...

    def upper_bound(self, errors: Ratio, confidence: float) -> float: ...

    def bound_of_singles(self, errors: int, cases: int, confidence: float) -> float: ...

    def groups_needed(self, errors: Ratio, tolerance: float, confidence: float) -> int | None:
        """Further groups with no error that would prove the tolerance. None if no number would."""


def rule_named(name: str) -> Rule:
    one_of(name, "rule", RULES)
    rule: Rule = import_module(f"jevcal.rules.{name}").RULE
    return rule
