"""Clopper-Pearson bounds on an effective sample size, after Korn and Graubard (1998)."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from jevcal.stats import _core
from jevcal.stats.arrays import Floats, ratio
from jevcal.stats.quantiles import beta_quantile, beta_share

_MOST_GROUPS = 2**50


@dataclass(frozen=True)
class Sums:
    """The sums over groups from which a rate and its effective sample size follow.

    A group has size m, of which x count. `mm`, `xx` and `xm` are sums of products. The fields are
    numbers, or arrays that broadcast together.
    """

    groups: float
    m: float
    mm: float
    x: Any
    xx: Any
    xm: Any

    @classmethod
    def of_groups(cls, x: Floats, m: Floats) -> Self:
        groups = float(np.count_nonzero(m))
        return cls(groups, m.sum(), (m * m).sum(), x.sum(), (x * x).sum(), (x * m).sum())

    @classmethod
    def of_curve(cls, curve: "_core.CurveSums") -> Self:
        return cls(groups=curve.groups, m=curve.m, mm=curve.mm, x=curve.x, xx=curve.xx, xm=curve.xm)

    @cached_property
    def rate(self) -> Any:
        return ratio(self.x, self.m)

    @cached_property
    def size_limit(self) -> Any:
        """The effective sample size if the members of each group always agree."""
        return ratio(self.m**2, self.mm)

    @cached_property
    def effective_size(self) -> Any:
        r = self.rate
        scatter = self.xx - 2 * r * self.xm + r * r * self.mm
        by_variance = ratio(r * (1 - r) * self.m**2 * (self.groups - 1), scatter * self.groups)
        usable = (scatter > 0) & (r > 0) & (r < 1) & (self.groups > 1)
        return np.where(usable, np.minimum(by_variance, self.size_limit), self.size_limit)

    def upper(self, confidence: float) -> Any:
        return upper_bound(self.rate, self.effective_size, confidence)

    def lower(self, confidence: float) -> Any:
        count = self.rate * self.effective_size
        bound = beta_quantile(count, self.effective_size - count + 1, 1 - confidence)
        return np.where(self.rate <= 0, 0.0, bound)

    def with_clean_groups(self, count: int, size: float) -> "Sums":
        m = self.m + count * size
        mm = self.mm + count * size * size
        return Sums(groups=self.groups + count, m=m, mm=mm, x=self.x, xx=self.xx, xm=self.xm)


def upper_bound(rate: Any, size: Any, confidence: float) -> Any:
    count = rate * size
    return np.where(rate >= 1, 1.0, beta_quantile(count + 1, size - count, confidence))


def proves(rate: Any, size: Any, tolerance: float, confidence: float) -> Any:
    """Whether the upper bound is within tolerance, without the cost of finding the bound."""
    count = rate * size
    return (beta_share(count + 1, size - count, tolerance) >= confidence) | (tolerance >= 1)


def widened(sums: Sums, low: Any, high: Any, confidence: float) -> tuple[Any, Any]:
    """Stretch a percentile interval until it contains the Clopper-Pearson interval."""
    each_end = (1 + confidence) / 2
    return np.fmin(low, sums.lower(each_end)), np.fmax(high, sums.upper(each_end))


def least(is_enough: Callable[[int], bool]) -> int | None:
    """Find the smallest count that is enough, or None. Any larger count must be enough too."""
    short = -1
    enough = 0
    while not is_enough(enough):
        short = enough
        enough = 2 * enough + 1
        if enough > _MOST_GROUPS:
            return None
    return bisect_left(range(enough), True, lo=short + 1, key=is_enough)


def groups_needed(sums: Sums, group_size: float, tolerance: float, confidence: float) -> int | None:
    """Count the further error-free groups that would prove the tolerance, or None if none can."""

    def is_enough(count: int) -> bool:
        return bool(sums.with_clean_groups(count, group_size).upper(confidence) <= tolerance)

    return least(is_enough) if tolerance > 0 else None
