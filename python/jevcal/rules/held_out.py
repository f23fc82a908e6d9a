"""Tests whether validation proves the lines that were chosen on tuning, and says why not."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jevcal.base.errors import at_most, percent
from jevcal.base.reasons import Reason
from jevcal.base.result import optional
from jevcal.gate.lines import ByVerdict, Lines
from jevcal.rules.certificate import Certificate, ClaimName, Obstacle
from jevcal.rules.known_bad import KnownBad
from jevcal.rules.measures import ERROR_RATES, ratios_at
from jevcal.rules.policy import Policy
from jevcal.rules.rule import CertifyOptions, Evidence
from jevcal.stats.arrays import Flags
from jevcal.stats.bounds import Sums, groups_needed
from jevcal.stats.rates import Ratio, corrected
from jevcal.stats.split import VALIDATION


def _rate_obstacles(
    kind: str, sums: Sums, tolerance: float, options: CertifyOptions
) -> Iterator[Obstacle]:
    """Yields the obstacles to proving the false-pass or the false-fail rate, as `kind` says."""
    confidence = corrected(options.confidence, options.tries)
    claims: tuple[ClaimName] = ("approve",) if kind == "pass" else ("block",)
    least, most = sums.lower(confidence), sums.upper(confidence)
    allowed = f"the tolerance is {percent(tolerance)}"
    if not sums.m:
        label, plural = ("fail", "passes") if kind == "pass" else ("pass", "fails")
        message = (
            f"Validation has no graded case labelled {label}, so false {plural} can't be measured."
        )
        yield Obstacle(Reason(f"no_{label}_labels", message), claims, lacks_labels=True)
    elif least > tolerance:
        message = f"The false-{kind} rate is at least {percent(least)}, and {allowed}."
        yield Obstacle(Reason(f"false_{kind}_above_tolerance", message), claims, is_final=True)
    elif (sums.rate if options.accept_observed else most) > tolerance:
        proven = f"proven only to be at most {at_most(most)}"
        found = percent(sums.rate) if options.accept_observed else proven
        message = f"The false-{kind} rate is {found}, and {allowed}."
        yield Obstacle(Reason(f"false_{kind}_unproven", message), claims)


def _line_obstacles(evidence: Evidence, lines: Lines, policy: Policy) -> Iterator[Obstacle]:
    if lines.pass_line is None:
        has_fails = bool(evidence.tuning.run_counts[evidence.tuning.is_bad(lines.yes_means)].any())
        message = (
            f"No pass line keeps tuning's false passes within {percent(policy.max_false_pass)}."
        )
        reason = Reason("no_pass_line", message if has_fails else "There is no pass line.")
        yield Obstacle(reason, ("approve",), is_final=has_fails)
    if lines.fail_line is None:
        message = (
            f"No fail line keeps tuning's false fails within {percent(policy.max_false_fail)}."
        )
        yield Obstacle(Reason("no_fail_line", message), ("block",))


def _escalation_obstacles(escalated: float, policy: Policy) -> Iterator[Obstacle]:
    said = f"{percent(escalated)} of cases go to a person"
    is_over = escalated > policy.escalation_budget
    if is_over and policy.max_escalation is not None:
        message = f"{said}, over the budget of {percent(policy.max_escalation)}."
        yield Obstacle(Reason("escalation_over_budget", message), (), is_final=True)
    if escalated == 1 or (is_over and policy.max_escalation is None):
        yield Obstacle(Reason("too_few_decided", f"It decides too little: {said}."), ())


class HeldOut:
    holds_out = True
    allows_growth = False

    def selects(self, parts: NDArray[np.int8], fresh: Flags) -> Flags:
        return np.equal(parts, VALIDATION)

    def upper_bound(self, errors: Ratio, confidence: float) -> float:
        return errors.sums.upper(confidence)

    def bound_of_singles(self, errors: int, cases: int, confidence: float) -> float:
        sums = Ratio.of_singles(np.ones(errors)).sums.with_clean_groups(cases - errors, 1)
        return sums.upper(confidence)

    def groups_needed(self, errors: Ratio, tolerance: float, confidence: float) -> int | None:
        """Counts the further error-free groups needed, assuming that each has the median size."""
        sizes = errors.m[errors.m > 0]
        size = float(np.median(sizes)) if len(sizes) else 1.0
        return groups_needed(errors.sums, size, tolerance, confidence)

    def certify(self, evidence: Evidence, lines: Lines, options: CertifyOptions) -> Certificate:
        ratios = ratios_at(evidence.certified_on, lines)
        policy = options.policy
        false_pass, false_fail = (ratios[name] for name in ERROR_RATES)
        known_bad = KnownBad.of(evidence.known_bad, lines)
        rates = [
            *_rate_obstacles("pass", false_pass.sums, policy.max_false_pass, options),
            *_rate_obstacles("fail", false_fail.sums, policy.max_false_fail, options),
        ]
        of_lines = list(_line_obstacles(evidence, lines, policy))
        escalation = list(_escalation_obstacles(ratios["escalation_rate"].sums.rate, policy))
        obstacles = [each for each in (*rates, *escalation, *of_lines) if each.is_final]
        if known_bad.not_failed:
            obstacles.append(Obstacle(known_bad.slipped_reason(), is_final=True))
        missing = [Obstacle(evidence.missing_reason())] if evidence.missing else []
        obstacles += (
            each for each in (*of_lines, *rates, *missing, *escalation) if not each.is_final
        )
        confidence = corrected(options.confidence, options.tries)
        bounds = (optional(self.upper_bound(each, confidence)) for each in (false_pass, false_fail))
        return Certificate(
            lines=lines,
            bounds=ByVerdict(*bounds),
            obstacles=tuple(obstacles),
            all_or_nothing=True,
            known_bad=known_bad,
            labels_needed={
                "fail": self.groups_needed(false_pass, policy.max_false_pass, confidence),
                "pass": self.groups_needed(false_fail, policy.max_false_fail, confidence),
            },
        )
