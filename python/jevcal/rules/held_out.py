"""Whether validation proves lines that were chosen on tuning, with the reasons in plain words."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from jevcal.base.errors import at_most, percent
from jevcal.base.reasons import Reason
from jevcal.gate.lines import Lines
from jevcal.rules.known_bad import KnownBad
from jevcal.rules.measures import ratios_at
from jevcal.rules.rule import WITHIN_TOLERANCE, Certificate, CertifyOptions, Evidence
from jevcal.stats.bounds import Sums, groups_needed, lower_bound, upper_bound
from jevcal.stats.rates import Ratio, corrected


@dataclass(frozen=True, kw_only=True)
class _Errors:
    """One kind of error: the verdict that was wrong, on cases with the other label."""

    kind: str
    label: str
    per_group: Ratio
    tolerance: float
    confidence: float

    @cached_property
    def _sums(self) -> Sums:
        return self.per_group.sums

    def _bound(self, bound: Callable[..., Any]) -> float:
        return float(bound(self._sums.rate, self._sums.effective_size, self.confidence))

    def failure(self) -> Iterator[Reason]:
        if (least := self._bound(lower_bound)) > self.tolerance:
            yield Reason(
                f"false_{self.kind}_above_tolerance",
                f"The false-{self.kind} rate is at least {percent(least)}, above the "
                f"tolerance of {percent(self.tolerance)}.",
            )

    def gap(self, *, accept_observed: bool) -> Iterator[Reason]:
        if not self._sums.m:
            plural = "passes" if self.kind == "pass" else "fails"
            yield Reason(
                f"no_{self.label}_labels",
                f"Validation has no graded case labelled {self.label}, so false {plural} can't "
                "be measured.",
            )
            return
        rate = self._sums.rate if accept_observed else self._bound(upper_bound)
        if rate > self.tolerance >= self._bound(lower_bound):
            found = (
                percent(rate) if accept_observed else f"proven only to be at most {at_most(rate)}"
            )
            yield Reason(
                f"false_{self.kind}_unproven",
                f"The false-{self.kind} rate is {found}, and the tolerance is "
                f"{percent(self.tolerance)}.",
            )


class _Validation:
    def __init__(self, cases: Evidence, lines: Lines, terms: CertifyOptions) -> None:
        self._cases = cases
        self._lines = lines
        self._policy = terms.policy
        self._accept_observed = terms.accept_observed
        ratios = ratios_at(cases.evidence, lines)
        self._escalated = ratios["escalation_rate"].sums.rate
        tuning = cases.tuning
        self._tuning_has_fails = tuning.run_counts[tuning.is_bad(lines.yes_means)].any()
        self.known_bad = KnownBad.of(cases.known_bad, lines)
        self.errors = [
            _Errors(
                kind=kind,
                label=label,
                per_group=ratios[f"false_{kind}_rate"],
                tolerance=tolerance,
                confidence=corrected(terms.confidence, terms.tries),
            )
            for kind, label, tolerance in (
                ("pass", "fail", terms.policy.max_false_pass),
                ("fail", "pass", terms.policy.max_false_fail),
            )
        ]

    def failures(self) -> Iterator[Reason]:
        for errors in self.errors:
            yield from errors.failure()
        budget = self._policy.max_escalation
        if budget is not None and self._escalated > budget:
            yield Reason(
                "escalation_over_budget",
                f"{percent(self._escalated)} of cases go to a person, over the budget of "
                f"{percent(budget)}.",
            )
        if self._lines.pass_line is None and self._tuning_has_fails:
            allowed = percent(self._policy.max_false_pass)
            yield Reason(
                "no_pass_line", f"No pass line keeps tuning's false passes within {allowed}."
            )
        if self.known_bad.not_failed:
            yield self.known_bad.slipped_reason()

    def gaps(self) -> Iterator[Reason]:
        if self._lines.pass_line is None and not self._tuning_has_fails:
            yield Reason("no_pass_line", "There is no pass line.")
        if self._lines.fail_line is None:
            allowed = percent(self._policy.max_false_fail)
            yield Reason(
                "no_fail_line", f"No fail line keeps tuning's false fails within {allowed}."
            )
        for errors in self.errors:
            yield from errors.gap(accept_observed=self._accept_observed)
        if self._cases.missing:
            yield self._cases.missing_reason()
        over_usual = (
            self._policy.max_escalation is None and self._escalated > self._policy.escalation_budget
        )
        if self._escalated == 1 or over_usual:
            yield Reason(
                "too_few_decided",
                f"It decides too little: {percent(self._escalated)} of cases go to a person.",
            )


class HeldOut:
    holds_out = True
    allows_growth = False

    def upper_bound(self, errors: Ratio, confidence: float) -> float:
        sums = errors.sums
        return float(upper_bound(sums.rate, sums.effective_size, confidence))

    def bound_of_singles(self, errors: int, cases: int, confidence: float) -> float:
        return float(upper_bound(errors / cases, cases, confidence))

    def groups_needed(self, errors: Ratio, tolerance: float, confidence: float) -> int | None:
        """They are taken to be of the median size."""
        sizes = errors.m[errors.m > 0]
        size = float(np.median(sizes)) if len(sizes) else 1.0
        return groups_needed(errors.sums, size, tolerance, confidence)

    def certify(self, cases: Evidence, lines: Lines, terms: CertifyOptions) -> Certificate:
        validation = _Validation(cases, lines, terms)
        failures = tuple(validation.failures())
        gaps = tuple(validation.gaps())
        return Certificate(
            verdict="failed" if failures else "unproven" if gaps else "proven",
            may_block=not (failures or gaps),
            may_approve=not (failures or gaps),
            reasons=failures + gaps or (WITHIN_TOLERANCE,),
            known_bad=validation.known_bad,
            labels_needed={
                errors.label: self.groups_needed(
                    errors.per_group, errors.tolerance, errors.confidence
                )
                for errors in validation.errors
            },
        )
