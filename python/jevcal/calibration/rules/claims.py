"""What a question may do at given lines. Blocking and approving are granted apart."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from jevcal.base.errors import at_most, counted, percent
from jevcal.base.reasons import Reason
from jevcal.base.result import optional
from jevcal.calibration.rules.certificate import Certificate, ClaimName, Obstacle
from jevcal.calibration.rules.known_bad import KnownBad
from jevcal.calibration.rules.labels_needed import Forecast, forecast_labels
from jevcal.calibration.rules.line_errors import LineErrors
from jevcal.calibration.rules.line_search import Searches
from jevcal.calibration.rules.measures import MEASURES, Tallied
from jevcal.calibration.rules.rule import CertifyOptions, Evidence, Rule
from jevcal.stats.arrays import LABEL_CODES
from jevcal.stats.bounds import least
from jevcal.stats.lines import ByAnswer, ByVerdict, Lines
from jevcal.stats.rates import Ratio
from jevcal.stats.walk import Shares


class _LineEvidence(NamedTuple):
    """`kind` is the verdict that the line gives, and `label` that of the cases it can get wrong."""

    kind: str
    label: str
    claim: ClaimName
    side: LineErrors
    value: float | None
    errors: Ratio
    # The same errors, on every labelled case.
    all_errors: Ratio
    tolerance: float


class Claims:
    """Works out the certificate for a pair of lines, in the same way under every rule."""

    def __init__(
        self, rule: Rule, evidence: Evidence, lines: Lines, options: CertifyOptions
    ) -> None:
        self._rule = rule
        self._evidence = evidence
        self._lines = lines
        self._options = options
        self._tallied = Tallied.at(evidence.certified_on.condensed, lines)
        self._all_tallied = Tallied.at(evidence.labelled.condensed, lines)
        self._known_bad = KnownBad.of(evidence.known_bad, lines)
        self._budget = options.policy.escalation_budget
        labels = LABEL_CODES.by_verdict(evidence.yes_means)
        self._pass = _LineEvidence(
            kind="pass",
            label="fail",
            claim="approve",
            side=LineErrors(evidence, labels.failed),
            value=lines.pass_line,
            errors=MEASURES["false_pass_rate"].ratio(self._tallied),
            all_errors=MEASURES["false_pass_rate"].ratio(self._all_tallied),
            tolerance=options.policy.max_false_pass,
        )
        self._fail = _LineEvidence(
            kind="fail",
            label="pass",
            claim="block",
            side=LineErrors(evidence, labels.passed),
            value=lines.fail_line,
            errors=MEASURES["false_fail_rate"].ratio(self._tallied),
            all_errors=MEASURES["false_fail_rate"].ratio(self._all_tallied),
            tolerance=options.policy.max_false_fail,
        )

        self._bounds_found = {k.kind: self._bound(k.errors) for k in (self._pass, self._fail)}

    def _bound(self, errors: Ratio) -> float:
        if self._options.accept_observed:
            return errors.sums.rate
        return self._rule.upper_bound(errors, self._options.confidence)

    def _least_tolerance(self, line: _LineEvidence) -> float | None:
        return optional(self._bound(line.side.errors(line.side.strictest)))

    def _uncertified(self, line: _LineEvidence) -> Iterator[Obstacle]:
        kind = "bad" if line.label == "fail" else "good"
        allowed = percent(line.tolerance)
        if not line.errors.m.any():
            message = f"There is no graded {kind} case to prove the {line.kind} line on."
            yield Obstacle(
                Reason(f"no_{line.label}_labels", message), (line.claim,), lacks_labels=True
            )
        elif line.value is None:
            message = f"No {line.kind} line keeps its errors within {allowed}."
            yield Obstacle(Reason(f"no_{line.kind}_line", message), (line.claim,))
        elif (lowest := line.errors.sums.lower(self._options.confidence)) > line.tolerance:
            message = (
                f"At least {percent(lowest)} of {kind} cases {line.kind}, and you allow {allowed}."
            )
            reason = Reason(f"false_{line.kind}_above_tolerance", message)
            yield Obstacle(reason, (line.claim,), is_final=True)
        elif (bound := self._bounds_found[line.kind]) > line.tolerance:
            cases = counted(line.errors.sums.groups, f"independent {kind} case")
            best = at_most(self._least_tolerance(line))
            message = (
                f"Judging by {cases}, up to {at_most(bound)} of {kind} cases may {line.kind}, "
                f"and you allow {allowed}."
            )
            if best != at_most(bound):
                message += f" At a stricter line it would be {best}."
            yield Obstacle(Reason(f"false_{line.kind}_unproven", message), (line.claim,))
        elif (rate := line.all_errors.sums.rate) > line.tolerance:
            message = (
                f"Counting the tuning cases too, {percent(rate)} of {kind} cases {line.kind}, "
                f"and you allow {allowed}."
            )
            yield Obstacle(Reason(f"false_{line.kind}_unproven", message), (line.claim,))

    def _no_better_than_chance(self) -> Iterator[Reason]:
        # Known-bad cases were planted, and say nothing of how often real ones are caught.
        caught = MEASURES["recall"].ratio(self._tallied)
        lowest: float = Shares.of(caught).exact_lower(self._options.confidence)
        if self._options.accept_observed and caught.m.any():
            lowest = caught.sums.rate
        if lowest <= self._fail.tolerance and not self._options.only_limits:
            yield Reason(
                "no_better_than_chance",
                f"The fail line catches {percent(caught.sums.rate)} of bad cases. To be of use, it "
                f"must be proven to catch over {percent(self._fail.tolerance)}.",
            )

    def _catches_needed(self) -> int | None:
        caught = Shares.of(MEASURES["recall"].ratio(self._tallied)).complement()

        def beats_chance(more: int) -> bool:
            bound = 1 - caught.with_clean_groups(more).exact_upper(self._options.confidence)
            return bound > self._fail.tolerance

        return least(beats_chance) if self._fail.tolerance < 1 else None

    def _too_few_decided(self) -> Iterator[Reason]:
        escalated = MEASURES["escalation_rate"].ratio(self._tallied).sums.rate
        if escalated > self._budget or escalated == 1:
            yield Reason(
                "too_few_decided",
                f"{percent(escalated)} of cases go to a person, and you allow "
                f"{percent(self._budget)}.",
            )

    @cached_property
    def _searches(self) -> Searches:
        return Searches(self._evidence.certified_on, self._evidence.yes_means, self._options.policy)

    @property
    def _loosest(self) -> ByVerdict[float | None]:
        """By observed rates alone, each line on its own."""
        found = ByAnswer(yes=self._searches.yes.observed(), no=self._searches.no.observed())
        return found.by_verdict(self._evidence.yes_means)

    def _hopeless(self) -> Iterator[Reason]:
        """What more labels can't be expected to mend."""
        if self._known_bad.not_failed and self._fail.errors.m.any():
            loosest = Lines(self._evidence.yes_means, None, self._loosest.failed)
            if KnownBad.of(self._evidence.known_bad, loosest).not_failed:
                message = "No fail line within your limit would fail every known-bad case."
                yield Reason("known_bad_out_of_reach", message)
        if self._fail.errors.m.any() and self._pass.errors.m.any():
            at_best = Tallied.at(self._evidence.certified_on.condensed, self._searches.observed())
            escalated = MEASURES["escalation_rate"].ratio(at_best).sums
            if escalated.lower(self._options.confidence) > self._budget:
                yield Reason(
                    "escalation_over_budget",
                    f"Any lines within your limits would send {percent(escalated.rate)} or more "
                    f"of cases to a person, and you allow {percent(self._budget)}.",
                )

    def certified_lines(self) -> Lines:
        kept = (None if any(self._uncertified(k)) else k.value for k in (self._pass, self._fail))
        return Lines(self._evidence.yes_means, *kept)

    def _against_claims(self) -> Iterator[Obstacle]:
        if self._known_bad.not_failed:
            yield Obstacle(self._known_bad.slipped_reason())
        yield from list(self._uncertified(self._fail)) or (
            Obstacle(reason, ("block",)) for reason in self._no_better_than_chance()
        )
        if uncertified := list(self._uncertified(self._pass)):
            yield from uncertified
        elif not (self._tallied.totals.good_passed.any() or self._options.only_limits):
            reason = Reason("passes_nothing", "Its pass line passes no good case.")
            yield Obstacle(reason, ("approve",))

    def _mostly_wrong_fails(self) -> Obstacle | None:
        right = MEASURES["precision"].ratio(self._all_tallied).sums.rate
        if not right <= 0.5:
            return None
        message = f"Only {percent(right)} of the cases that its fail line fails are bad."
        return Obstacle(Reason("no_better_than_chance", message), ("block",))

    def certificate(self) -> Certificate:
        missing = [Obstacle(self._evidence.missing_reason())] if self._evidence.missing else []
        against = list(self._against_claims())
        undecided = [Obstacle(reason, ()) for reason in self._too_few_decided()]
        final = []
        forecast = Forecast({"fail": 0, "pass": 0}, would_prove=True)
        if missing or against or undecided:
            final = [Obstacle(reason, (), is_final=True) for reason in self._hopeless()]
        if against or undecided:
            forecast = forecast_labels(self._rule, self._evidence, self._lines, self._options)
        return Certificate(
            lines=self._lines,
            bounds=ByVerdict(*map(optional, self._bounds_found.values())),
            obstacles=(*final, *missing, *against, *([] if final else undecided)),
            against_veto=self._mostly_wrong_fails(),
            catches_needed=self._catches_needed(),
            known_bad=self._known_bad,
            labels_needed=forecast.labels_needed,
            labels_would_prove=forecast.would_prove,
            proven_tolerances={
                f"max_false_{line.kind}": self._least_tolerance(line)
                for line in (self._pass, self._fail)
            },
        )
