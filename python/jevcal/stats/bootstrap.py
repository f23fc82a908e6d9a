"""Intervals at every cutoff, from resampling whole groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jevcal.base import limits
from jevcal.base.errors import InputError
from jevcal.base.result import Result, result_type
from jevcal.gate.lines import ByAnswer
from jevcal.stats import _core, progress
from jevcal.stats.arrays import (
    GRID,
    Floats,
    Grades,
    GroupCodes,
    LabelCodes,
    Resampling,
    ascending_cutoffs,
    long_columns,
)
from jevcal.stats.bounds import Sums, widened
from jevcal.stats.rates import Ratio, estimate
from jevcal.stats.totals import GroupTotals

MOST_DEFAULT_CUTOFFS = 256


@result_type
class Interval(Result):
    value: Any
    low: Any
    high: Any
    count: Any
    of: Any
    effective_size: Any
    undefined_resamples: Any

    def _columns(self) -> dict[str, Any]:
        ends = {name: np.atleast_1d(getattr(self, name)) for name in ("value", "low", "high")}
        return long_columns("position", np.arange(ends["value"].shape[-1]), ends)


@result_type
class Bootstrap(Result):
    cutoffs: Floats
    agreement: Interval
    false_pass_rate: Interval
    false_fail_rate: Interval
    escalation_rate: Interval | None
    brier: Interval | None
    cutoffs_thinned: bool
    method: str
    resamples: int
    confidence: float
    seed: int

    def _columns(self) -> dict[str, Any]:
        arrays = {
            name + suffix: getattr(interval, end)
            for name in ("agreement", "false_pass_rate", "false_fail_rate", "escalation_rate")
            if (interval := getattr(self, name)) is not None
            for suffix, end in (("", "value"), ("_low", "low"), ("_high", "high"))
        }
        return long_columns("cutoff", self.cutoffs, arrays)

    def _headline(self) -> dict[str, Any]:
        return {n: getattr(self, n) for n in ("cutoffs", "method", "resamples", "confidence")}


def default_cutoffs(grades: Floats, labels: LabelCodes) -> tuple[Floats, bool]:
    """Every distinct grade or, if those are too many, the grid and 101 of them evenly by rank."""
    # As one question, or each would be counted at every other's grades too.
    together = np.broadcast_to(labels, grades.shape[:2]).reshape(1, -1).copy()
    distinct = _core.sweep(grades.reshape(1, -1, grades.shape[2]), together, None).cutoffs
    if len(distinct) <= MOST_DEFAULT_CUTOFFS:
        return distinct, False
    ranks = np.linspace(0, len(distinct) - 1, len(GRID)).astype(np.intp)
    return np.union1d(GRID, distinct[ranks]), True


def _intervals(
    given: Grades, rates: Sequence[Sequence["_core.CurveSums"]], order: Any, plan: Resampling
) -> list[Interval]:
    """Each rate has a curve per question. All go in one array, since small calls are slow."""

    def stacked(name: str) -> Any:
        return np.array([[getattr(curve, name) for curve in curves] for curves in rates])

    sums = Sums(
        **{name: stacked(name)[..., None] for name in ("groups", "m", "mm")},
        **{name: stacked(name) for name in ("x", "xx", "xm")},
    )
    low, high = stacked("low"), stacked("high")
    if plan.method == "conservative":
        low, high = widened(sums, low, high, plan.confidence)
    by_cutoff = {
        "value": sums.rate,
        "low": low,
        "high": high,
        "count": sums.x.astype(np.int64),
        "effective_size": sums.effective_size,
    }
    by_cutoff = {name: values[..., order] for name, values in by_cutoff.items()}
    return [
        Interval(
            **{name: given.gather(values[at]) for name, values in by_cutoff.items()},
            of=given.gather([int(curve.m) for curve in curves]),
            undefined_resamples=given.gather([curve.undefined for curve in curves]),
        )
        for at, curves in enumerate(rates)
    ]


def _brier(
    given: Grades, labels: LabelCodes, groups: GroupCodes | None, plan: Resampling
) -> Interval:
    each = np.broadcast_to(labels, given.values.shape[:2])
    totals = [GroupTotals.at(None, *pair, groups) for pair in zip(given.values, each, strict=True)]
    found = estimate([{"brier": Ratio(t.squared_error, t.runs)} for t in totals], plan)
    rows = [
        {
            **{end: np.float64(getattr(rate, end)) for end in ("value", "low", "high")},
            "count": total.squared_error.sum(),
            "of": rate.of,
            "effective_size": rate.effective_size or np.nan,
            "undefined_resamples": rate.undefined_resamples,
        }
        for total, rate in zip(totals, (rates["brier"] for rates in found), strict=True)
    ]
    return Interval(**given.gather_fields(rows))


def bootstrap(
    grades: Any,
    labels: Any,
    *,
    yes_means: str | Sequence[str],
    groups: Any = None,
    cutoffs: Any = None,
    resamples: int = 2000,
    confidence: float = 0.95,
    seed: int = 0,
    method: str = "conservative",
    escalation: bool = False,
    brier: bool = False,
) -> Bootstrap:
    """Intervals for agreement and both error rates at each cutoff, resampling whole groups.

    `method="conservative"` widens the percentile interval to contain the Clopper-Pearson interval
    on an effective sample size (after Korn and Graubard, 1998). `"percentile"` does not, and
    collapses when errors are few. A seed gives the same result at any thread count.

    Cutoffs default to every distinct grade. Past 256 of them they are the 0.01 grid and 101
    grades evenly spaced by rank, and `cutoffs_thinned` is true. `escalation=True` adds the share
    of cases whose runs fall on both sides of each cutoff, and `brier=True` the Brier score.

    >>> result = bootstrap([0.1] * 20, [0] * 20, yes_means="pass", cutoffs=[0.9])
    >>> result.false_pass_rate.high.round(3).tolist()
    [0.168]
    """
    plan = Resampling(resamples=resamples, confidence=confidence, seed=seed, method=method)
    given = Grades.of(grades)
    meanings = given.meanings(yes_means)
    codes = given.label_codes(labels)
    group_codes = given.group_codes(groups)
    order: Any = slice(None)
    if cutoffs is None:
        ascending, thinned = default_cutoffs(given.values, codes)
    else:
        (ascending, order) = ascending_cutoffs(cutoffs)
        thinned = False
    if len(ascending) * resamples > limits.CUTOFFS_TIMES_RESAMPLES:
        raise InputError(
            f"{len(ascending):,} cutoffs times {resamples:,} resamples is over the limit of "
            f"{limits.CUTOFFS_TIMES_RESAMPLES:,}. Give fewer of either."
        )
    arrays = given.values, codes, group_codes, ascending
    drawing: dict[str, Any] = {
        "resamples": resamples,
        "seed": seed,
        "confidence": confidence,
        "progress": progress.listener.get(),
    }
    curves = _core.error_curves(*arrays, **drawing)
    errors = [
        ByAnswer(yes=each.false_yes, no=each.false_no).by_verdict(meaning)
        for meaning, each in zip(meanings, curves, strict=True)
    ]
    rates = [
        [each.agreement for each in curves],
        [each.passed for each in errors],
        [each.failed for each in errors],
    ]
    if escalation:
        rates.append(_core.escalation_curves(*arrays, **drawing))
    agreement, false_passes, false_fails, *escalated = _intervals(given, rates, order, plan)
    return Bootstrap(
        cutoffs=ascending[order],
        agreement=agreement,
        false_pass_rate=false_passes,
        false_fail_rate=false_fails,
        escalation_rate=escalated[0] if escalation else None,
        brier=_brier(given, codes, group_codes, plan) if brier else None,
        cutoffs_thinned=thinned,
        method=method,
        resamples=int(resamples),
        confidence=float(confidence),
        seed=int(seed),
    )
