"""Forecasts the labels that would prove a question, if the grader does as well on them."""

import math
from typing import NamedTuple

from jevcal.calibration.rules.known_bad import KnownBad
from jevcal.calibration.rules.line_errors import LineErrors
from jevcal.calibration.rules.measures import ERROR_RATES, MEASURES, Tallied
from jevcal.calibration.rules.rule import CertifyOptions, Evidence, Rule
from jevcal.stats.arrays import LABEL_CODES
from jevcal.stats.bounds import least
from jevcal.stats.lines import ByVerdict, Lines
from jevcal.stats.rates import Ratio
from jevcal.stats.walk import Shares


class Forecast(NamedTuple):
    """The further groups to label, by label. A count is None if no number would do.

    Where more labels `would_prove` nothing, the counts are the least that any proof takes.
    """

    labels_needed: dict[str, int | None]
    would_prove: bool


class _Forecaster:
    def __init__(self, rule: Rule, evidence: Evidence, options: CertifyOptions) -> None:
        self._rule = rule
        self._evidence = evidence
        self._options = options
        self._policy = options.policy

    def _would_be_useful(self, lines: Lines, tallied: Tallied) -> bool:
        """Whether nothing but their bounds stands between these lines and a proof."""
        if lines.pass_line is None or lines.fail_line is None:
            return False
        totals = tallied.totals
        escalated = MEASURES["escalation_rate"].ratio(tallied).sums.rate
        return not (
            escalated > self._policy.escalation_budget
            or (totals.good.any() and not totals.good_passed.any())
            or KnownBad.of(self._evidence.known_bad, lines).not_failed
        )

    def _groups_to_hold(self, errors: Ratio, tolerance: float) -> int | None:
        confidence, groups = self._options.confidence, errors.sums.groups
        if not errors.x.any():
            return self._rule.groups_needed(errors, tolerance, confidence)
        return least(
            lambda more: self._rule.would_hold(errors, 1 + more / groups, tolerance, confidence)
        )

    def _groups_to_beat_chance(self, tallied: Tallied) -> int | None:
        caught = Shares.of(MEASURES["recall"].ratio(tallied))

        def is_enough(more: int) -> bool:
            lowest = caught.times(1 + more / caught.groups).exact_lower(self._options.confidence)
            return lowest > self._policy.max_false_fail

        if not caught.groups:
            return 0
        return (
            least(is_enough) if caught.total > self._policy.max_false_fail * caught.groups else None
        )

    def to_prove(self, lines: Lines) -> ByVerdict[int | None] | None:
        """Counts the bad and the good groups that the evidence lacks, or None if none would do."""
        tallied = Tallied.at(self._evidence.certified_on.condensed, lines)
        if not self._would_be_useful(lines, tallied):
            return None
        errors = (MEASURES[name].ratio(tallied) for name in ERROR_RATES)
        bad, good = map(self._groups_to_hold, errors, self._policy.tolerances)
        catches = self._groups_to_beat_chance(tallied)
        if bad is None or good is None or catches is None:
            return None
        return ByVerdict(max(bad, catches), good)

    def to_prove_the_strictest(self) -> ByVerdict[int | None]:
        """Counts the error-free groups that the evidence lacks to prove any line at all."""
        labels = LABEL_CODES.by_verdict(self._evidence.yes_means)
        sides = (LineErrors(self._evidence, label) for label in (labels.failed, labels.passed))
        confidence = self._options.confidence
        each = zip(sides, self._policy.tolerances, strict=True)
        return ByVerdict(
            *(self._rule.groups_needed(s.errors(s.strictest), t, confidence) for s, t in each)
        )

    def in_all(self, short: int | None, label: str) -> int | None:
        """Adds the labels that would go to tuning, under a rule that holds cases out."""
        share = self._rule.evidence_share(self._options.validation_share)
        if not short or share == 1:
            return short
        in_evidence, labelled = (
            int((getattr(sample.totals(None), "bad" if label == "fail" else "good") > 0).sum())
            for sample in (self._evidence.certified_on, self._evidence.labelled)
        )
        return max(short, math.ceil(round((in_evidence + short) / share, 9)) - labelled)


def forecast_labels(
    rule: Rule, evidence: Evidence, lines: Lines, options: CertifyOptions
) -> Forecast:
    """Forecasts for the strictest lines within the rule's reach that would decide enough."""
    forecaster = _Forecaster(rule, evidence, options)
    counts = map(forecaster.to_prove, rule.lines_within_reach(evidence, lines, options))
    found = next(filter(None, counts), None)
    each = zip(found or forecaster.to_prove_the_strictest(), ("fail", "pass"), strict=True)
    needed = {label: forecaster.in_all(short, label) for short, label in each}
    return Forecast(needed, would_prove=found is not None)
