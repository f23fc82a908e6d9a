"""Defines every measure once, and computes them for a set of cases at a pair of lines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import NamedTuple

import numpy as np

from jevcal.base.result import optional
from jevcal.stats.accuracy import accuracy_ratio
from jevcal.stats.arrays import Resampling
from jevcal.stats.lines import ByVerdict, Lines
from jevcal.stats.rates import Rate, Ratio, estimate
from jevcal.stats.sample import Sample
from jevcal.stats.scores import Bin, calibration_error, constant_brier
from jevcal.stats.totals import GroupTotals


@dataclass(frozen=True, kw_only=True)
class Measure:
    name: str
    title: str
    per_row: Callable[["Tallied"], Ratio]
    # If more runs raise the measure, two graders are compared on equal numbers of runs.
    grows_with_runs: bool = False

    def ratio(self, tallied: "Tallied") -> Ratio:
        return replace(self.per_row(tallied), copies=tallied.sample.copies)


class Tallied(NamedTuple):
    sample: Sample
    totals: GroupTotals

    @classmethod
    def at(cls, sample: Sample, lines: Lines | None) -> "Tallied":
        return cls(sample, sample.totals(lines))


_NO_FAILS = "no graded case is labelled fail"
_NO_GRADES = "no labelled case has a grade"
_DEFINED = (
    Measure(
        name="agreement",
        title="Agreement",
        per_row=lambda t: Ratio(
            t.totals.right, t.totals.runs - t.totals.in_band, "no run was decided"
        ),
    ),
    Measure(
        name="false_pass_rate",
        title="False passes",
        per_row=lambda t: Ratio(t.totals.bad_passed, t.totals.bad, _NO_FAILS),
    ),
    Measure(
        name="false_fail_rate",
        title="False fails",
        per_row=lambda t: Ratio(
            t.totals.good_failed, t.totals.good, "no graded case is labelled pass"
        ),
    ),
    Measure(
        name="escalation_rate",
        title="Escalation",
        per_row=lambda t: Ratio(t.totals.escalated, t.totals.cases, _NO_GRADES),
        grows_with_runs=True,
    ),
    Measure(
        name="band_rate",
        title="Runs in the band",
        per_row=lambda t: Ratio(t.totals.in_band, t.totals.runs, _NO_GRADES),
    ),
    Measure(
        name="precision",
        title="Precision",
        per_row=lambda t: Ratio(t.totals.bad_failed, t.totals.failed, "no run was failed"),
    ),
    Measure(
        name="recall",
        title="Recall",
        per_row=lambda t: Ratio(t.totals.bad_failed, t.totals.bad, _NO_FAILS),
    ),
    Measure(
        name="brier",
        title="Brier",
        per_row=lambda t: Ratio(t.totals.squared_error, t.totals.runs, _NO_GRADES),
    ),
    Measure(
        name="variance",
        title="Variance",
        per_row=lambda t: Ratio(
            t.sample.per_group(np.nan_to_num(t.sample.spread.variance)),
            t.sample.per_group(t.sample.run_counts > 1),
        ),
        grows_with_runs=True,
    ),
    Measure(
        name="accuracy",
        title="Accuracy",
        per_row=lambda t: accuracy_ratio(t.sample),
    ),
)
MEASURES = {each.name: each for each in _DEFINED}
ERROR_RATES = ByVerdict(passed="false_pass_rate", failed="false_fail_rate")


@dataclass(frozen=True)
class Measures:
    """Holds a question's rates and counts on one set of cases, at one pair of lines.

    A field that is named after a measure is filled from that measure's definition.
    """

    cases: int
    groups: int
    fail_cases: int
    pass_cases: int
    graded_fail_cases: int
    graded_pass_cases: int
    missing: int
    # The cases that the lines pass, and that they fail, in every run.
    passed: int
    failed: int
    agreement: Rate
    false_pass_rate: Rate
    false_fail_rate: Rate
    escalation_rate: Rate
    band_rate: Rate
    precision: Rate
    recall: Rate
    brier: float | None
    brier_low: float | None
    brier_high: float | None
    baseline_brier: float | None
    auc: float | None
    calibration_error: float | None
    reliability: tuple[Bin, ...]
    false_pass_cases: tuple[str, ...]
    false_fail_cases: tuple[str, ...]
    escalated_cases: tuple[str, ...]
    missing_cases: tuple[str, ...]
    refused_cases: tuple[str, ...]


_REPORTED = [each.name for each in fields(Measures) if each.name in MEASURES]


def ratios_at(sample: Sample, lines: Lines) -> dict[str, Ratio]:
    tallied = Tallied.at(sample.condensed, lines)
    return {name: MEASURES[name].ratio(tallied) for name in _REPORTED}


class MeasureRequest(NamedTuple):
    """Names labelled cases to measure, and the lines to measure them at."""

    sample: Sample
    lines: Lines
    baseline_rate: float | None = None
    # A rule's own upper bound for the two error rates, at a confidence.
    bound: Callable[[Ratio, float], float] | None = None


def _measures(request: MeasureRequest, rates: dict[str, Rate]) -> Measures:
    sample, lines, baseline, *_ = request
    brier = rates.pop("brier")
    outcomes = sample.outcomes(lines)
    bad = sample.is_bad(lines.yes_means)
    graded = sample.run_counts > 0
    bins = sample.histogram.reliability()
    constant = np.nan if baseline is None else baseline
    return Measures(
        cases=len(sample),
        groups=sample.group_count,
        fail_cases=int(bad.sum()),
        pass_cases=int((~bad).sum()),
        graded_fail_cases=int((bad & graded).sum()),
        graded_pass_cases=int((~bad & graded).sum()),
        missing=int(sample.incomplete.sum()),
        passed=int(((outcomes.passed > 0) & ~outcomes.escalated).sum()),
        failed=int(((outcomes.failed > 0) & ~outcomes.escalated).sum()),
        **rates,
        brier=brier.value,
        brier_low=brier.low,
        brier_high=brier.high,
        baseline_brier=optional(constant_brier(constant, sample.histogram.yes_share)),
        auc=sample.histogram.auc(),
        calibration_error=calibration_error(bins),
        reliability=bins,
        false_pass_cases=sample.names(outcomes.false_pass),
        false_fail_cases=sample.names(outcomes.false_fail),
        escalated_cases=sample.names(outcomes.escalated),
        missing_cases=sample.names(sample.incomplete),
        refused_cases=sample.names(sample.refused),
    )


def with_bounds(
    rates: Mapping[str, Rate],
    ratios: Mapping[str, Ratio],
    bound: Callable[[Ratio, float], float],
    confidence: float,
) -> dict[str, Rate]:
    return {
        name: replace(rates[name], upper_bound=optional(bound(ratios[name], confidence)))
        for name in ERROR_RATES
    }


def _rates(requests: Sequence[MeasureRequest], plan: Resampling) -> list[dict[str, Rate]]:
    ratios = [ratios_at(request.sample, request.lines) for request in requests]
    rates = estimate(ratios, plan)
    for request, per_group, found in zip(requests, ratios, rates, strict=True):
        if request.bound:
            found |= with_bounds(found, per_group, request.bound, plan.confidence)
    return rates


def measure(requests: Sequence[MeasureRequest], plan: Resampling) -> list[Measures]:
    """Measures all requests at once, so that those with equally many groups share resamples."""
    return [_measures(*pair) for pair in zip(requests, _rates(requests, plan), strict=True)]
