"""What a question may do at given lines. Blocking and approving are granted apart."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from jevcal.base.errors import at_most, counted, percent
from jevcal.base.reasons import Reason
from jevcal.base.result import optional
from jevcal.gate.lines import ByAnswer, ByVerdict, Lines
from jevcal.rules.known_bad import KnownBad
from jevcal.rules.line_errors import LineErrors
from jevcal.rules.line_search import Searches
from jevcal.rules.measures import MEASURES, Tallied
from jevcal.rules.rule import WITHIN_TOLERANCE, Certificate, CertifyOptions, Evidence
from jevcal.stats.arrays import LABEL_CODES
from jevcal.stats.bounds import lower_bound
from jevcal.stats.rates import Ratio
from jevcal.stats.walk import Shares


class Bounds(Protocol):
    def upper_bound(self, errors: Ratio, confidence: float) -> float: ...

    def groups_needed(self, errors: Ratio, tolerance: float, confidence: float) -> int | None: ...


class _Line(NamedTuple):
    """`kind` is the verdict that the line gives, and `label` that of the cases it can get wrong."""

    kind: str
    label: str
    side: LineErrors
    value: float | None
    errors: Ratio
    tolerance: float


class Claims:
    def __init__(
        self, bounds: Bounds, cases: Evidence, lines: Lines, terms: CertifyOptions
    ) -> None:
        self._bounds = bounds
        self._cases = cases
        self._lines = lines
        self._terms = terms
        self._tallied = Tallied.at(cases.evidence, lines)
        self._known_bad = KnownBad.of(cases.known_bad, lines)
        self._budget = terms.policy.escalation_budget
        labels = LABEL_CODES.by_verdict(cases.yes_means)
        self._pass = _Line(
            kind="pass",
            label="fail",
            side=LineErrors(cases, labels.failed),
            value=lines.pass_line,
            errors=MEASURES["false_pass_rate"].ratio(self._tallied),
            tolerance=terms.policy.max_false_pass,
        )
        self._fail = _Line(
            kind="fail",
            label="pass",
            side=LineErrors(cases, labels.passed),
            value=lines.fail_line,
            errors=MEASURES["false_fail_rate"].ratio(self._tallied),
            tolerance=terms.policy.max_false_fail,
        )

    def _bound(self, errors: Ratio) -> float:
        if self._terms.accept_observed:
            return float(errors.sums.rate)
        return self._bounds.upper_bound(errors, self._terms.confidence)

    def _least_tolerance(self, line: _Line) -> float | None:
        return optional(self._bound(line.side.errors(line.side.strictest)))

    def _uncertified(self, line: _Line) -> Iterator[Reason]:
        changes = "bad" if line.label == "fail" else "good"
        allowed = percent(line.tolerance)
        if not line.errors.m.any():
            yield Reason(f"no_{line.label}_labels", f"The evidence has no graded {changes} change.")
        elif line.value is None:
            yield Reason(
                f"no_{line.kind}_line", f"No {line.kind} line keeps its errors within {allowed}."
            )
        elif (bound := self._bound(line.errors)) > line.tolerance:
            groups = counted(line.errors.sums.groups, f"{changes} group")
            best = self._least_tolerance(line)
            proves = at_most(bound)
            if at_most(best) != proves:
                proves = f"{at_most(best)} at best ({proves} at this line)"
            yield Reason(
                f"false_{line.kind}_unproven",
                f"With {groups}, the set proves a false-{line.kind} tolerance of {proves}, "
                f"and you ask for {allowed}.",
            )

    def _no_better_than_chance(self) -> Iterator[Reason]:
        totals = (self._tallied.totals, self._cases.known_bad.totals(self._lines))
        caught = Ratio(
            np.concatenate([each.bad_failed for each in totals]),
            np.concatenate([each.bad for each in totals]),
        )
        least: float = Shares.of(caught).exact_lower(self._terms.confidence)
        if self._terms.accept_observed and caught.m.any():
            least = caught.sums.rate
        if least <= self._fail.tolerance:
            yield Reason(
                "no_better_than_chance",
                f"It is sure to fail only {percent(least)} of bad changes, which is no more than "
                f"the {percent(self._fail.tolerance)} of good ones that it may fail.",
            )

    def _too_few_decided(self) -> Iterator[Reason]:
        escalated = MEASURES["escalation_rate"].ratio(self._tallied).sums.rate
        if escalated > self._budget or escalated == 1:
            yield Reason(
                "too_few_decided",
                f"{percent(escalated)} of cases go to a person, and the budget is "
                f"{percent(self._budget)}.",
            )

    @cached_property
    def _searches(self) -> Searches:
        return Searches(self._cases.evidence, self._cases.yes_means, self._terms.policy)

    @property
    def _loosest(self) -> ByVerdict[float | None]:
        """By observed rates alone, each line on its own."""
        found = ByAnswer(
            yes=self._searches.yes.observed().line, no=self._searches.no.observed().line
        )
        return found.by_verdict(self._cases.yes_means)

    def _hopeless(self) -> Iterator[Reason]:
        """What more labels can't be expected to mend."""
        if self._known_bad.not_failed and self._fail.errors.m.any():
            loosest = Lines(self._cases.yes_means, None, self._loosest.failed)
            if KnownBad.of(self._cases.known_bad, loosest).not_failed:
                yield Reason(
                    "known_bad_out_of_reach",
                    "No fail line within tolerance would fail every known-bad case.",
                )
        if self._fail.errors.m.any() and self._pass.errors.m.any():
            at_best = Tallied.at(self._cases.evidence, self._searches.observed())
            sums = MEASURES["escalation_rate"].ratio(at_best).sums
            least = float(lower_bound(sums.rate, sums.effective_size, self._terms.confidence))
            if least > self._budget:
                yield Reason(
                    "escalation_over_budget",
                    f"Even the loosest lines send at least {percent(least)} of cases to a person, "
                    f"over the budget of {percent(self._budget)}.",
                )

    def _needed(self, line: _Line, aim: float | None) -> int | None:
        """To certify a line that makes the right decisions of `aim`."""
        side = line.side
        target = side.strictest if aim is None else side.pulled_back(aim, side.strictest)
        errors = side.errors(target)
        return self._bounds.groups_needed(errors, line.tolerance, self._terms.confidence)

    def _labels_needed(self, obstacles: Sequence[Reason]) -> dict[str, int | None]:
        needed = {line.label: self._needed(line, line.value) for line in (self._pass, self._fail)}
        too_strict = any(reason.code != "missing_grades" for reason in obstacles)
        if too_strict and needed == {"fail": 0, "pass": 0}:
            # Both lines are certified, but decide too little: aim for what they could decide.
            return {
                "fail": self._needed(self._pass, self._loosest.passed),
                "pass": self._needed(self._fail, self._loosest.failed),
            }
        return needed

    def certified_lines(self) -> Lines:
        kept = (None if any(self._uncertified(k)) else k.value for k in (self._pass, self._fail))
        return Lines(self._cases.yes_means, *kept)

    def certificate(self) -> Certificate:
        common = [self._cases.missing_reason()] if self._cases.missing else []
        if self._known_bad.not_failed:
            common.append(self._known_bad.slipped_reason())
        blocking = list(self._uncertified(self._fail)) or list(self._no_better_than_chance())
        approving = list(self._uncertified(self._pass))
        if not approving and not self._tallied.totals.good_passed.any():
            approving.append(Reason("passes_nothing", "Its pass line passes no good change."))
        obstacles = (*common, *blocking, *approving, *self._too_few_decided())
        hopeless = tuple(self._hopeless()) if obstacles else ()
        if hopeless:
            obstacles = tuple(reason for reason in obstacles if reason.code != "too_few_decided")
        return Certificate(
            verdict="failed" if hopeless else "unproven" if obstacles else "proven",
            may_block=not (common or blocking),
            may_approve=not (common or approving),
            reasons=hopeless + obstacles or (WITHIN_TOLERANCE,),
            known_bad=self._known_bad,
            labels_needed=self._labels_needed(obstacles),
            proven_tolerances={
                f"max_false_{line.kind}": self._least_tolerance(line)
                for line in (self._pass, self._fail)
            },
        )
