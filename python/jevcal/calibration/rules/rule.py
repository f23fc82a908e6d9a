"""Defines the interface of a rule: what it is given, and what it returns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.base.validation import one_of
from jevcal.calibration.rules.certificate import Certificate
from jevcal.model.policy import Policy
from jevcal.model.rule_names import DEFAULT_RULE, RULES
from jevcal.stats.arrays import Flags
from jevcal.stats.lines import Lines, YesMeans
from jevcal.stats.rates import Ratio
from jevcal.stats.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """Holds the labelled cases of one question, divided by the part that they play for a rule."""

    yes_means: YesMeans
    tuning: Sample
    # What the rule certifies on: validation, or every case that had no part in the wording.
    certified_on: Sample
    # Every sampled case with a label. Those outside `certified_on` prove nothing, but their errors
    # count against a claim.
    labelled: Sample
    known_bad: Sample
    missing: Sequence[str]

    def missing_reason(self) -> Reason:
        cases = counted(len(self.missing), "labelled case")
        return Reason("missing_grades", f"Grades are missing for {cases}: {listed(self.missing)}.")


@dataclass(frozen=True, kw_only=True)
class CertifyOptions:
    policy: Policy
    confidence: float
    validation_share: float = 0.5
    # Whether the observed rates stand in for their upper bounds.
    accept_observed: bool = False
    # Whether the lines need only keep the policy's limits, however little they catch or pass.
    only_limits: bool = False


class Rule(Protocol):
    # Whether its bounds stay valid when a growing set is looked at again and again.
    allows_growth: bool

    def selects(self, parts: NDArray[np.int8], fresh: Flags) -> Flags:
        """Flags the cases that are evidence, given their parts and which of them are `fresh`."""

    def evidence_share(self, validation_share: float) -> float:
        """Returns the share of newly labelled cases that become evidence."""

    def choose(self, evidence: Evidence, options: CertifyOptions) -> Lines: ...

    def lines_within_reach(
        self, evidence: Evidence, lines: Lines, options: CertifyOptions
    ) -> Iterable[Lines]:
        """Gives the lines that more labels might prove in place of these, strictest first."""

    def certify(self, evidence: Evidence, lines: Lines, options: CertifyOptions) -> Certificate: ...

    def upper_bound(self, errors: Ratio, confidence: float) -> float: ...

    def would_hold(self, errors: Ratio, factor: float, tolerance: float, confidence: float) -> bool:
        """Whether a set `factor` times as large, with errors like these, proves the tolerance."""

    def bound_of_singles(self, errors: int, cases: int, confidence: float) -> float: ...

    def groups_needed(self, errors: Ratio, tolerance: float, confidence: float) -> int | None:
        """Counts the further error-free groups that would prove the tolerance, or returns None."""


def rule_named(name: str) -> Rule:
    one_of(name, "rule", RULES)
    # `budget` certifies the whole gate. Its single questions are only measured, by the default.
    module = DEFAULT_RULE if name == "budget" else name
    rule: Rule = import_module(f"jevcal.calibration.rules.{module}").RULE
    return rule
