"""Says how good a grader is on labelled cases, at one threshold and with no proof."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from jevcal.base.result import optional
from jevcal.stats import _core
from jevcal.stats.arrays import YES, Floats, Resampling, ratio
from jevcal.stats.bounds import Sums
from jevcal.stats.lines import Lines, YesMeans
from jevcal.stats.paired import (
    Placements,
    auc_of_placements,
    has_many_groups,
    logit_interval,
    reach_of,
    resampled_aucs,
)
from jevcal.stats.rates import Estimate, Rate, Ratio, estimate_with_totals, percentiles
from jevcal.stats.sample import Sample
from jevcal.stats.scores import BINS
from jevcal.stats.shifts import groups_of_rarer_label

DEFAULT_THRESHOLD = 0.5
_UNDEFINED = Estimate(value=None, low=None, high=None)
_INNER_EDGES = np.arange(1, BINS) / BINS
# A bin's gap counts as clearly above or below zero from this many standard errors on.
_CLEAR_GAP = 2


@dataclass(frozen=True, kw_only=True)
class Summary:
    """A grader's measures, each with a `value` and an interval from `low` to `high`.

    Every run counts, and answers yes if its grade is at or above the threshold. The positive
    class of `precision` and `recall` is fail.
    """

    auc: Estimate
    brier: Estimate
    calibration_error: Estimate
    agreement: Rate
    kappa: Estimate
    false_pass_rate: Rate
    false_fail_rate: Rate
    precision: Rate
    recall: Rate


def _estimate(value: Any, low: Any, high: Any) -> Estimate:
    return Estimate(value=optional(value), low=optional(low), high=optional(high))


def _share_interval(share: float, size: float, confidence: float) -> tuple[float, float]:
    """Returns the interval of a share of `size` independent cases."""
    count = share * size
    return Sums(groups=size, m=size, mm=size, x=count, xx=count, xm=count).interval(confidence)


def _auc(sample: Sample, plan: Resampling, placements: Floats) -> Estimate:
    """`placements` has the resampled totals of that class's columns, or no rows for few groups."""
    if (value := sample.histogram.auc()) is None:
        return _UNDEFINED
    size = groups_of_rarer_label(sample)
    if len(placements):
        draws = auc_of_placements(sample, *ratio(placements[::2], placements[1::2]))
    else:
        (draws,) = resampled_aucs([sample], plan)
    low, high = percentiles(draws, plan.confidence)
    if not high > low:
        # Every resample gives the same, as at an AUC of 1, so it is bounded as a share instead.
        return _estimate(value, *_share_interval(value, size, plan.confidence))
    ends = logit_interval(value, reach_of(draws, size, plan.confidence))
    return _estimate(value, min(low, ends[0]), max(high, ends[1]))


def _kappa(totals: Floats, drawn: Floats, agreement: Rate, confidence: float) -> Estimate:
    """Estimates Cohen's kappa from the totals of runs: all, bad, failed, and right."""

    def by_chance(runs: Any, bad: Any, failed: Any) -> Any:
        return ratio(bad * failed + (runs - bad) * (runs - failed), runs**2)

    def kappa(agreed: Any, chance: Any) -> Any:
        return ratio(agreed - chance, 1 - chance)

    if not (chance := by_chance(*totals[:3])) < 1:
        return _UNDEFINED
    low, high = percentiles(kappa(ratio(drawn[3], drawn[0]), by_chance(*drawn[:3])), confidence)
    # Percentiles collapse where errors are few, and the agreement's own interval doesn't.
    value, least, most = kappa(np.array([agreement.value, agreement.low, agreement.high]), chance)
    return _estimate(value, max(np.fmin(low, least), -1), np.fmax(high, most))


def totals_by_bin(sample: Sample, per_run: Any) -> Floats:
    """Adds up a value of each graded run, as (bins, groups) over ten equal bins of grades."""
    bins = _core.grade_bins(sample.grades.ravel(), _INNER_EDGES).reshape(sample.grades.shape)
    cells = bins * np.intp(sample.group_count) + sample.dense_groups[:, None]
    weights = np.where(np.isnan(sample.grades), 0.0, per_run)
    totals = np.bincount(cells.ravel(), weights.ravel(), BINS * sample.group_count)
    return totals.astype(np.float64, copy=False).reshape(BINS, -1)


def _calibration_error(gaps: Floats, drawn: Floats, size: float, confidence: float) -> Estimate:
    """Estimates the sum of the bins' absolute `gaps`, each a grade less a label over all runs.

    Noise in a bin with no true gap can only raise that sum, so plain percentiles would never reach
    down to a calibrated grader's 0. The lower end allows for that in each bin whose gap is unclear.
    """
    value = np.abs(gaps).sum()
    noise = (drawn - gaps[:, None])[:, np.isfinite(drawn[0])]
    if not noise.size:
        return _estimate(value, 0, 1)
    signed = np.sign(gaps)[:, None] * noise
    is_clear = np.abs(gaps) > _CLEAR_GAP * noise.std(axis=1)
    too_high = np.where(is_clear[:, None], signed, np.abs(noise)).sum(axis=0)
    # Resamples can't show an error that the sample never made.
    unseen = _share_interval(0, size, confidence)[1]
    down = max(percentiles(too_high, confidence)[1], unseen)
    up = max(-percentiles(signed.sum(axis=0), confidence)[0], unseen)
    return _estimate(value, max(value - down, 0), min(value + up, 1))


def summarise(sample: Sample, yes_means: YesMeans, threshold: float, plan: Resampling) -> Summary:
    """Measures labelled cases, of which at least one has a grade. Whole groups are resampled."""
    sample = sample.condensed
    t = sample.totals(Lines(yes_means, threshold, threshold))
    no_bad, no_good = (f"no graded case is labelled {label}" for label in ("fail", "pass"))
    runs, bad, failed, right = t.runs, t.bad, t.failed, t.right
    ratio_of = partial(Ratio, copies=sample.copies)
    ratios = {
        "brier": ratio_of(t.squared_error, runs),
        "agreement": ratio_of(right, runs),
        "false_pass_rate": ratio_of(t.bad_passed, bad, no_bad),
        "false_fail_rate": ratio_of(t.good_failed, t.good, no_good),
        "precision": ratio_of(t.bad_failed, failed, "no run was failed"),
        "recall": ratio_of(t.bad_failed, bad, no_bad),
    }
    gaps = totals_by_bin(sample, sample.grades - (sample.labels == YES)[:, None])
    columns = [runs, bad, failed, right, *gaps]
    totals = np.array([ratios["brier"].total(column) for column in columns])
    # With many groups the AUC is a sum of rates too, and shares these draws.
    placed = (
        Placements.of(sample)
        if has_many_groups(sample) and sample.histogram.auc() is not None
        else ()
    )
    rates, drawn = estimate_with_totals(
        ratios, [*columns, *(c for each in placed for c in each.columns)], plan
    )
    drawn, placements = np.split(drawn, [len(columns)])
    brier = rates.pop("brier")
    size = ratios["brier"].sums.size_limit
    return Summary(
        auc=_auc(sample, plan, placements),
        brier=Estimate(value=brier.value, low=brier.low, high=brier.high),
        calibration_error=_calibration_error(
            totals[4:] / totals[0], ratio(drawn[4:], drawn[0]), size, plan.confidence
        ),
        kappa=_kappa(totals[:4], drawn[:4], rates["agreement"], plan.confidence),
        **rates,
    )
