"""Single rates over groups, with their intervals and bounds."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from jevcal.base.result import optional
from jevcal.stats import _core, progress
from jevcal.stats.alike import without_gaps
from jevcal.stats.arrays import Flags, Floats, Resampling, ratio
from jevcal.stats.bounds import Sums


@dataclass(frozen=True)
class Ratio:
    """A rate's numerator `x` and denominator `m` in each group.

    `undefined` is the reason to report if every denominator is zero. With `copies`, each row stands
    for that many equal groups, so use `sums` or `total` and never add up `x` or `m` directly.
    """

    x: Floats
    m: Floats
    undefined: str = "there is nothing to count"
    copies: Floats | None = None

    @classmethod
    def of_singles(cls, counted: Any, undefined: str = undefined) -> "Ratio":
        """Each case is a group of its own, and is `counted` or not."""
        return cls(np.asarray(counted, np.float64), np.ones(len(counted)), undefined)

    @classmethod
    def of_cases(cls, x: Any, m: Any, groups: Any, undefined: str) -> "Ratio":
        """Adds up each case's numerator and denominator within its group."""
        dense = without_gaps(groups)
        return cls(
            np.bincount(dense, x).astype(float), np.bincount(dense, m).astype(float), undefined
        )

    @cached_property
    def sums(self) -> Sums:
        x, m = self.columns
        return Sums.of(x, m, self.copies)

    @property
    def columns(self) -> list[Floats]:
        return [np.ascontiguousarray(each, np.float64) for each in (self.x, self.m)]

    def total(self, per_row: Floats) -> float:
        """Add up a value of each row over all the groups."""
        return float((per_row if self.copies is None else per_row * self.copies).sum())

    def pulls(self) -> Floats:
        """Return how far one group of each row pulls the rate. Their squares make its variance."""
        return np.asarray(ratio(self.x - self.sums.rate * self.m, self.sums.m))

    def times(self, factor: float) -> "Ratio":
        """Return the ratio of a set that is this many times as large, and otherwise alike."""
        copies = np.ones(len(self.m)) if self.copies is None else self.copies
        return replace(self, copies=factor * copies)

    @cached_property
    def shares(self) -> tuple[Floats, Floats]:
        """Each distinct rate within a group, and how many groups have it."""
        used = self.where(self.m > 0)
        if used.copies is None:
            values, counts = np.unique(used.x / used.m, return_counts=True)
            return values, counts.astype(np.float64)
        values, places = np.unique(used.x / used.m, return_inverse=True)
        return values, np.bincount(places, used.copies, len(values)).astype(np.float64)

    def where(self, kept: Flags) -> "Ratio":
        copies = None if self.copies is None else self.copies[kept]
        return Ratio(self.x[kept], self.m[kept], self.undefined, copies)

    def median_size(self) -> float:
        """Return the median denominator of the groups that have one, or 1 if none has."""
        used = self.where(self.m > 0)
        sizes = used.m if used.copies is None else used.m.repeat(used.copies.astype(np.intp))
        return float(np.median(sizes)) if len(sizes) else 1.0


@dataclass(frozen=True)
class Rate:
    """A rate over groups of cases, with its interval and bounds. What is undefined is None.

    Attributes
    ----------
    value : float or None
        The observed rate.
    low, high : float or None
        The ends of the two-sided interval.
    upper_bound, lower_bound : float or None
        The one-sided bounds.
    count, of : int
        The numerator and the denominator.
    groups : int
        The number of groups in the denominator.
    effective_size : float or None
        The number of independent observations that those groups are worth.
    undefined_resamples : int
        The number of resamples in which the denominator was zero.
    reason : str or None
        Why the rate is undefined, if it is.
    """

    value: float | None
    low: float | None
    high: float | None
    upper_bound: float | None
    lower_bound: float | None
    count: int
    of: int
    groups: int
    effective_size: float | None
    undefined_resamples: int
    reason: str | None


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A value with its two-sided interval. What is undefined is None.

    Attributes
    ----------
    value : float or None
        The value on the data as given.
    low, high : float or None
        The ends of the interval.
    """

    value: float | None
    low: float | None
    high: float | None


def resampled_totals(
    columns: Iterable[Floats], plan: Resampling, copies: Floats | None = None
) -> Floats:
    """Resample groups, and return each column's total in each resample, as (columns, resamples).

    A column has a value for each group or, with `copies`, for that many equal groups.
    """
    table = [np.ascontiguousarray(column, np.float64) for column in columns], copies
    return _core.resample_totals([table], plan.resamples, plan.seed, progress.listener.get())[0]


def resampled(sets: Sequence[Mapping[str, Ratio]], plan: Resampling) -> list[dict[str, Floats]]:
    """Return each ratio's value in every resample. Ratios in one set share groups and draws."""
    tables = [
        ([part for each in own for part in each.columns], own[0].copies if own else None)
        for own in (list(ratios.values()) for ratios in sets)
    ]
    totals = _core.resample_totals(tables, plan.resamples, plan.seed, progress.listener.get())
    return [
        dict(zip(ratios, ratio(drawn[::2], drawn[1::2]), strict=True))
        for ratios, drawn in zip(sets, totals, strict=True)
    ]


def percentiles(values: Floats, confidence: float) -> tuple[float, float]:
    """Return the ends of the percentile interval of the values that are defined."""
    if not len(defined := values[np.isfinite(values)]):
        return np.nan, np.nan
    # As `np.quantile` gives them, without its overhead on each of many small calls.
    places = np.array([1 - confidence, 1 + confidence]) / 2 * (len(defined) - 1)
    low, high = np.interp(places, np.arange(len(defined)), np.sort(defined)).tolist()
    return low, high


def _rate(of: Ratio, draws: Floats, plan: Resampling) -> Rate:
    sums = of.sums
    low, high = percentiles(draws, plan.confidence)
    if plan.method == "conservative":
        low, high = sums.widened(low, high, plan.confidence)
    return Rate(
        value=optional(sums.rate),
        low=optional(low),
        high=optional(high),
        upper_bound=optional(sums.upper(plan.confidence)),
        lower_bound=optional(sums.lower(plan.confidence)),
        count=int(sums.x),
        of=int(sums.m),
        groups=int(sums.groups),
        effective_size=optional(sums.effective_size),
        undefined_resamples=int(np.isnan(draws).sum()),
        reason=None if sums.m else of.undefined,
    )


def corrected(confidence: float, tries: int) -> float:
    """Bonferroni's correction: each of several tries gets its share of the risk."""
    return confidence if tries <= 1 else 1 - (1 - confidence) / tries


def estimate(sets: Sequence[Mapping[str, Ratio]], plan: Resampling) -> list[dict[str, Rate]]:
    """Estimate each ratio of each set, with its interval and bounds."""
    return [
        {name: _rate(ratios[name], draws[name], plan) for name in ratios}
        for ratios, draws in zip(sets, resampled(sets, plan), strict=True)
    ]


def estimate_with_totals(
    ratios: Mapping[str, Ratio], columns: Sequence[Floats], plan: Resampling
) -> tuple[dict[str, Rate], Floats]:
    """Do `estimate` for one set and `resampled_totals` for more of its columns, in one draw."""
    own = [part for each in ratios.values() for part in each.columns]
    drawn = resampled_totals([*own, *columns], plan, next(iter(ratios.values())).copies)
    draws = ratio(drawn[: len(own) : 2], drawn[1 : len(own) : 2])
    rates = {n: _rate(ratios[n], each, plan) for n, each in zip(ratios, draws, strict=True)}
    return rates, drawn[len(own) :]


def without_resampling(of: Ratio, confidence: float) -> Rate:
    """Estimate a rate with only the interval in closed form, which is quick for many rates."""
    return _rate(of, np.empty(0), Resampling(confidence=confidence))


def rate_of(ratio: Ratio, plan: Resampling) -> Rate:
    return estimate([{"": ratio}], plan)[0][""]
