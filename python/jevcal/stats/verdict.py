"""Whether validation proves a question's lines, with the reasons in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from jevcal.errors import at_most, counted, listed, percent
from jevcal.gate import Lines
from jevcal.stats.bounds import groups_needed
from jevcal.stats.lines import Policy
from jevcal.stats.measures import Measures
from jevcal.stats.rates import Rate, Ratio
from jevcal.stats.result import Reason
from jevcal.stats.sample import Sample

Verdict = Literal["proven", "unproven", "failed"]


@dataclass(frozen=True)
class KnownBad:
    cases: int
    not_failed: tuple[str, ...]
    missing: tuple[str, ...]

    @classmethod
    def of(cls, sample: Sample, lines: Lines) -> "KnownBad":
        slipped = (sample.outcomes(lines).failed < sample.run_counts) | sample.refused
        return cls(len(sample), sample.names(slipped), sample.names(sample.incomplete))

    def slipped_reason(self) -> Reason:
        names = f"{counted(len(self.not_failed), 'known-bad case')}: {listed(self.not_failed)}"
        return Reason("known_bad_not_failed", f"It does not always fail {names}.")


@dataclass(frozen=True)
class Evidence:
    lines: Lines
    policy: Policy
    validation: Measures
    tuning_has_fails: bool
    missing: Sequence[str]
    known_bad: KnownBad

    def error_rates(self) -> Iterator[tuple[str, str, Rate, float]]:
        """Each kind of error: its name, the label it needs, its rate and its tolerance."""
        yield "pass", "fail", self.validation.false_pass_rate, self.policy.max_false_pass
        yield "fail", "pass", self.validation.false_fail_rate, self.policy.max_false_fail

    def missing_reason(self) -> Reason:
        cases = counted(len(self.missing), "labelled case")
        return Reason("missing_grades", f"Grades are missing for {cases}: {listed(self.missing)}.")


def _failures(evidence: Evidence) -> Iterator[Reason]:
    for kind, _, rate, tolerance in evidence.error_rates():
        if rate.lower_bound is not None and rate.lower_bound > tolerance:
            yield Reason(
                f"false_{kind}_above_tolerance",
                f"The false-{kind} rate is at least {percent(rate.lower_bound)}, above the "
                f"tolerance of {percent(tolerance)}.",
            )
    escalated, budget = evidence.validation.escalation_rate.value, evidence.policy.max_escalation
    if budget is not None and escalated is not None and escalated > budget:
        yield Reason(
            "escalation_over_budget",
            f"{percent(escalated)} of cases go to a person, over the budget of {percent(budget)}.",
        )
    if evidence.lines.pass_line is None and evidence.tuning_has_fails:
        allowed = percent(evidence.policy.max_false_pass)
        yield Reason("no_pass_line", f"No pass line keeps tuning's false passes within {allowed}.")
    if evidence.known_bad.not_failed:
        yield evidence.known_bad.slipped_reason()


def _gaps(evidence: Evidence, *, observed: bool) -> Iterator[Reason]:
    if evidence.lines.pass_line is None and not evidence.tuning_has_fails:
        yield Reason("no_pass_line", "There is no pass line.")
    if evidence.lines.fail_line is None:
        allowed = percent(evidence.policy.max_false_fail)
        yield Reason("no_fail_line", f"No fail line keeps tuning's false fails within {allowed}.")
    for kind, label, rate, tolerance in evidence.error_rates():
        if rate.value is None or rate.upper_bound is None or rate.lower_bound is None:
            yield Reason(
                f"no_{label}_labels",
                f"Validation has no graded case labelled {label}, so false {kind}"
                f"{'es' if kind == 'pass' else 's'} can't be measured.",
            )
        elif (rate.value if observed else rate.upper_bound) > tolerance >= rate.lower_bound:
            found = f"is proven only to be at most {at_most(rate.upper_bound)}"
            yield Reason(
                f"false_{kind}_unproven",
                f"The false-{kind} rate {f'is {percent(rate.value)}' if observed else found}, "
                f"and the tolerance is {percent(tolerance)}.",
            )
    if evidence.missing:
        yield evidence.missing_reason()
    escalated = evidence.validation.escalation_rate.value
    if escalated == 1 or (evidence.policy.max_escalation is None and (escalated or 0) > 0.5):
        yield Reason(
            "too_few_decided",
            f"It decides too little: {percent(escalated)} of cases go to a person.",
        )


def judge(evidence: Evidence, *, observed: bool = False) -> tuple[Verdict, list[Reason]]:
    """With `observed`, the rates as seen stand in for their upper bounds."""
    failures, gaps = list(_failures(evidence)), list(_gaps(evidence, observed=observed))
    if failures or gaps:
        return "failed" if failures else "unproven", failures + gaps
    return "proven", [Reason("within_tolerance", "Both error rates are within tolerance.")]


def labels_needed(
    validation: Sample, lines: Lines, policy: Policy, confidence: float
) -> dict[str, int | None]:
    """Further validation groups of each label, of median size and with no new errors."""

    def needed(errors: Ratio, tolerance: float) -> int | None:
        sizes = errors.m[errors.m > 0]
        size = float(np.median(sizes)) if len(sizes) else 1.0
        return groups_needed(errors.sums, size, tolerance, confidence)

    ratios = validation.totals(lines).ratios()
    return {
        "fail": needed(ratios["false_pass_rate"], policy.max_false_pass),
        "pass": needed(ratios["false_fail_rate"], policy.max_false_fail),
    }
