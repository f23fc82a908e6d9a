"""Computes intervals at every cutoff by resampling whole groups."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jevcal.base import limits
from jevcal.base.errors import InputError
from jevcal.base.result import ENDS, Result, result_type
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
from jevcal.stats.lines import ByAnswer
from jevcal.stats.rates import Ratio, estimate
from jevcal.stats.totals import GroupTotals

MOST_DEFAULT_CUTOFFS = 256


@result_type
class Interval(Result):
    """A measure with its two-sided interval, as `bootstrap` returns it.

    For a rate, each attribute has a value per cutoff, except `of` and `undefined_resamples`. Grades
    with a question axis add a leading axis to every attribute. What is undefined is NaN.

    Attributes
    ----------
    value : ndarray or float
        The measure on the data as given.
    low, high : ndarray or float
        The ends of the interval.
    count : ndarray or float
        The numerator. For the Brier score, it is the sum of squared errors.
    of : ndarray or int
        The denominator.
    effective_size : ndarray or float
        The number of independent observations that the groups are worth.
    undefined_resamples : ndarray or int
        The number of resamples in which the denominator was zero.
    """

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
    """The result of `bootstrap`: rates with their intervals at each cutoff.

    Attributes
    ----------
    cutoffs : ndarray
        The cutoffs. A run's answer is yes when its grade is at or above the cutoff.
    agreement : Interval
        The share of labelled runs whose answer matches the label.
    false_pass_rate : Interval
        The share of bad changes' runs that pass.
    false_fail_rate : Interval
        The share of good changes' runs that fail.
    escalation_rate : Interval or None
        The share of cases whose runs fall on both sides of the cutoff, if it was asked for.
    brier : Interval or None
        The Brier score, if it was asked for. It does not depend on the cutoff.
    cutoffs_thinned : bool
        Whether there were too many distinct grades to use each as a cutoff.
    method, resamples, confidence, seed
        The settings that were used.
    """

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
            for suffix, end in ENDS.items()
        }
        return long_columns("cutoff", self.cutoffs, arrays)

    def _headline(self) -> dict[str, Any]:
        return {n: getattr(self, n) for n in ("cutoffs", "method", "resamples", "confidence")}


def default_cutoffs(grades: Floats, labels: LabelCodes) -> tuple[Floats, bool]:
    """Return the cutoffs to use when none are given, and whether they were thinned.

    They are the distinct grades. If those are too many, they are the 0.01 grid and 101 grades
    evenly spaced by rank.
    """
    # The questions are pooled, or each would also be counted at all the others' grades.
    together = np.broadcast_to(labels, grades.shape[:2]).reshape(1, -1).copy()
    distinct = _core.sweep(grades.reshape(1, -1, grades.shape[2]), together, None).cutoffs
    if len(distinct) <= MOST_DEFAULT_CUTOFFS:
        return distinct, False
    ranks = np.linspace(0, len(distinct) - 1, len(GRID)).astype(np.intp)
    return np.union1d(GRID, distinct[ranks]), True


def _interval(given: Grades, curves: Sequence[_core.RateCurve], order: Any) -> Interval:
    """Build a rate's interval from its curves, of which there is one per question."""
    return Interval(
        value=given.gather([curve.value[order] for curve in curves]),
        low=given.gather([curve.low[order] for curve in curves]),
        high=given.gather([curve.high[order] for curve in curves]),
        count=given.gather([curve.count[order] for curve in curves]),
        of=given.gather([curve.of for curve in curves]),
        effective_size=given.gather([curve.effective_size[order] for curve in curves]),
        undefined_resamples=given.gather([curve.undefined_resamples for curve in curves]),
    )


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
    """Compute intervals for agreement and both error rates at each cutoff.

    Whole groups are resampled, so repeats and similar cases count once.

    Parameters
    ----------
    grades : array_like
        Probabilities of yes, with the shape (cases,), (cases, runs) or (questions, cases, runs).
        NaN marks a missing grade.
    labels : array_like
        "pass" and "fail", or 1 for yes and 0 for no, with the shape (cases,) or (questions, cases).
        NaN or None is no label.
    yes_means : {"pass", "fail"} or sequence of them
        Whether yes passes or fails a change. A sequence gives one meaning per question.
    groups : array_like, optional
        Each case's group. By default, each case is its own group.
    cutoffs : array_like, optional
        Cutoffs from 0 to 1. The default is every distinct grade. If there are more than 256, it is
        the 0.01 grid and 101 grades evenly spaced by rank, and `cutoffs_thinned` is set.
    resamples : int, default 2000
        The number of resamples.
    confidence : float, default 0.95
        The confidence level of the intervals, from 0.5 up to but not including 1.
    seed : int, default 0
        The random seed. A seed gives the same result at any thread count.
    method : {"conservative", "percentile"}, default "conservative"
        "conservative" widens the percentile interval to contain one in closed form, which allows
        for one more group at the worst place, and is Clopper-Pearson's for independent cases.
        "percentile" does not, and its interval collapses when errors are few.
    escalation : bool, default False
        Whether to add the share of cases whose runs fall on both sides of each cutoff.
    brier : bool, default False
        Whether to add the Brier score.

    Returns
    -------
    Bootstrap
        The cutoffs, and an `Interval` for each measure.

    Raises
    ------
    InputError
        If an array or an option is invalid, or if cutoffs times resamples is over the limit.

    Examples
    --------
    Even if none of 20 bad changes passes, the false-pass rate may be as high as 17%:

    >>> result = bootstrap([0.1] * 20, [0] * 20, yes_means="pass", cutoffs=[0.9])
    >>> result.false_pass_rate.high.round(3).tolist()
    [0.168]
    """
    plan = Resampling(resamples=resamples, confidence=confidence, seed=seed, method=method)
    given = Grades.of(grades)
    meanings = given.meanings(yes_means)
    codes = given.label_codes(labels, meanings)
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
            f"{limits.CUTOFFS_TIMES_RESAMPLES:,}. Give fewer cutoffs or fewer resamples."
        )
    arrays = given.values, codes, group_codes, ascending
    drawing: dict[str, Any] = {
        "resamples": resamples,
        "seed": seed,
        "confidence": confidence,
        "widen": method == "conservative",
        "progress": progress.listener.get(),
    }
    curves = _core.error_curves(*arrays, **drawing)
    errors = [
        ByAnswer(yes=each.false_yes, no=each.false_no).by_verdict(meaning)
        for meaning, each in zip(meanings, curves, strict=True)
    ]
    escalated = _core.escalation_curves(*arrays, **drawing) if escalation else None
    return Bootstrap(
        cutoffs=ascending[order],
        agreement=_interval(given, [each.agreement for each in curves], order),
        false_pass_rate=_interval(given, [each.passed for each in errors], order),
        false_fail_rate=_interval(given, [each.failed for each in errors], order),
        escalation_rate=_interval(given, escalated, order) if escalated else None,
        brier=_brier(given, codes, group_codes, plan) if brier else None,
        cutoffs_thinned=thinned,
        method=method,
        resamples=int(resamples),
        confidence=float(confidence),
        seed=int(seed),
    )
