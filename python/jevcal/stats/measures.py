"""Everything measured on one set of cases at one pair of lines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jevcal.gate import Lines
from jevcal.stats.arrays import Resampling
from jevcal.stats.rates import Rate, estimate
from jevcal.stats.result import optional
from jevcal.stats.sample import Sample
from jevcal.stats.scores import Bin, calibration_error, constant_brier


@dataclass(frozen=True)
class Measures:
    cases: int
    groups: int
    fail_cases: int
    pass_cases: int
    graded_fail_cases: int
    graded_pass_cases: int
    missing: int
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


class Request(NamedTuple):
    """Labelled cases to measure. The bounds are corrected for `tries` pairs of lines."""

    sample: Sample
    lines: Lines
    baseline_rate: float | None = None
    tries: int = 1


def _measures(request: Request, rates: dict[str, Rate]) -> Measures:
    sample, lines, baseline, _ = request
    brier, outcomes = rates.pop("brier"), sample.outcomes(lines)
    bad, graded = sample.is_bad(lines.yes_means), sample.run_counts > 0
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


def measure(requests: Sequence[Request], plan: Resampling) -> list[Measures]:
    """All in one go, so that requests with equally many groups share their draws."""
    ratios = [request.sample.totals(request.lines).ratios() for request in requests]
    rates = estimate(ratios, plan, [request.tries for request in requests])
    return [_measures(*pair) for pair in zip(requests, rates, strict=True)]
