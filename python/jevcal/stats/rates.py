"""Single rates over groups, with their intervals and bounds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from jevcal.base.result import optional
from jevcal.stats import _core, progress
from jevcal.stats.arrays import Floats, Resampling, ratio
from jevcal.stats.bounds import Sums

# The most groups to send to the core in one call, which limits the memory for their copies.
_BATCH_ROWS = 500_000


@dataclass(frozen=True)
class Ratio:
    """A rate's numerator `x` and denominator `m` in each group.

    `undefined` is the reason to report if every denominator is zero.
    """

    x: Floats
    m: Floats
    undefined: str = "there is nothing to count"

    @classmethod
    def of_singles(cls, counted: Any, undefined: str = undefined) -> "Ratio":
        """Each case is a group of its own, and is `counted` or not."""
        return cls(np.asarray(counted, np.float64), np.ones(len(counted)), undefined)

    @classmethod
    def of_cases(cls, x: Any, m: Any, groups: Any, undefined: str) -> "Ratio":
        """Adds up each case's numerator and denominator within its group."""
        dense = np.unique(groups, return_inverse=True)[1]
        return cls(
            np.bincount(dense, x).astype(float), np.bincount(dense, m).astype(float), undefined
        )

    @cached_property
    def sums(self) -> Sums:
        x, m = self.x, self.m
        products = {"mm": (m * m).sum(), "xx": (x * x).sum(), "xm": (x * m).sum()}
        return Sums(groups=int(np.count_nonzero(m)), m=m.sum(), x=x.sum(), **products)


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
        The one-sided bounds. They are corrected if several looks or pairs of lines were tried.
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


def resampled_totals(tables: Sequence[Floats], plan: Resampling) -> list[Floats]:
    """Resample the rows (groups) of each table, and return its (columns, resamples) totals."""
    return _core.resample_totals(tables, plan.resamples, plan.seed, progress.listener.get())


def resampled(sets: Sequence[Mapping[str, Ratio]], plan: Resampling) -> list[dict[str, Floats]]:
    """Return each ratio's value in every resample. Ratios in one set share groups and draws."""
    found: list[dict[str, Floats]] = []
    step = max(1, _BATCH_ROWS // max([1, *(len(r.x) for ratios in sets for r in ratios.values())]))
    for first in range(0, len(sets), step):
        batch = sets[first : first + step]
        tables = [
            np.column_stack([part for r in ratios.values() for part in (r.x, r.m)])
            for ratios in batch
        ]
        for ratios, drawn in zip(batch, resampled_totals(tables, plan), strict=True):
            found.append(dict(zip(ratios, ratio(drawn[::2], drawn[1::2]), strict=True)))
    return found


def percentiles(values: Floats, confidence: float) -> tuple[float, float]:
    """Return the ends of the percentile interval of the values that are defined."""
    if not len(defined := values[np.isfinite(values)]):
        return np.nan, np.nan
    low, high = np.quantile(defined, [(1 - confidence) / 2, (1 + confidence) / 2]).tolist()
    return low, high


def _rate(of: Ratio, draws: Floats, plan: Resampling, tries: int) -> Rate:
    sums = of.sums
    low, high = percentiles(draws, plan.confidence)
    if plan.method == "conservative":
        low, high = sums.widened(low, high, plan.confidence)
    confidence = corrected(plan.confidence, tries)
    return Rate(
        value=optional(sums.rate),
        low=optional(low),
        high=optional(high),
        upper_bound=optional(sums.upper(confidence)),
        lower_bound=optional(sums.lower(confidence)),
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


def estimate(
    sets: Sequence[Mapping[str, Ratio]], plan: Resampling, tries: Sequence[int] | None = None
) -> list[dict[str, Rate]]:
    """Estimate each ratio of each set, with its interval and bounds.

    `tries` gives the number of looks for which each set's bounds are corrected.
    """
    each = zip(sets, resampled(sets, plan), tries or [1] * len(sets), strict=True)
    return [
        {name: _rate(ratios[name], draws[name], plan, tried) for name in ratios}
        for ratios, draws, tried in each
    ]


def without_resampling(of: Ratio, confidence: float) -> Rate:
    """Estimate a rate with only the interval in closed form, which is quick for many rates."""
    return _rate(of, np.empty(0), Resampling(confidence=confidence), tries=1)


def rate_of(ratio: Ratio, plan: Resampling) -> Rate:
    return estimate([{"": ratio}], plan)[0][""]
