"""Defines the interface of a rule: what it is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.base.validation import one_of
from jevcal.gate.lines import Lines, YesMeans
from jevcal.rules import RULES
from jevcal.rules.certificate import Certificate
from jevcal.rules.policy import Policy
from jevcal.stats.arrays import Flags
from jevcal.stats.rates import Ratio
from jevcal.stats.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Holds the labelled cases of one question, divided by the part that they play for a rule."""

    yes_means: YesMeans
    tuning: Sample
    # What the rule certifies on: validation, or every case that had no part in the wording.
    certified_on: Sample
    known_bad: Sample
    # The labelled groups to expect in validation, worked out without reading its labels.
    validation_groups: int
    missing: Sequence[str]

    def missing_reason(self) -> Reason:
        cases = counted(len(self.missing), "labelled case")
        return Reason("missing_grades", f"Grades are missing for {cases}: {listed(self.missing)}.")


@dataclass(frozen=True, kw_only=True)
class Choice:
    """Holds the lines that a rule chose, and the `observed` ones that rates alone would give."""

    lines: Lines
    observed: Lines
    kept_start: bool = False


@dataclass(frozen=True, kw_only=True)
class CertifyOptions:
    policy: Policy
    confidence: float
    # How many pairs of lines were tried on these grades.
    tries: int = 1
    # Whether the observed rates stand in for their upper bounds.
    accept_observed: bool = False


class Rule(Protocol):
    # Whether lines are chosen on tuning and certified on validation alone.
    holds_out: bool
    # Whether its bounds stay valid when a growing set is looked at again and again.
    allows_growth: bool

    def selects(self, parts: NDArray[np.int8], fresh: Flags) -> Flags:
        """Flags the cases that are evidence, given their parts and which of them are `fresh`."""

    def choose(self, evidence: Evidence, options: CertifyOptions) -> Choice: ...

    def certify(self, evidence: Evidence, lines: Lines, options: CertifyOptions) -> Certificate: ...

    def upper_bound(self, errors: Ratio, confidence: float) -> float: ...

    def bound_of_singles(self, errors: int, cases: int, confidence: float) -> float: ...

    def groups_needed(self, errors: Ratio, tolerance: float, confidence: float) -> int | None:
        """Counts the further error-free groups that would prove the tolerance, or returns None."""


def rule_named(name: str) -> Rule:
    one_of(name, "rule", RULES)
    rule: Rule = import_module(f"jevcal.rules.{name}").RULE
    return rule
