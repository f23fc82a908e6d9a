"""How far a measure differs between graders on the same groups."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from jevcal.stats import _core, progress
from jevcal.stats.arrays import Floats, Resampling, ratio
from jevcal.stats.bounds import Sums
from jevcal.stats.quantiles import normal_quantile, student_reach
from jevcal.stats.rates import Ratio, percentiles
from jevcal.stats.sample import Sample


def _net_worsening(
    worsening: Floats, size: Floats, ends: Callable[[Sums], tuple[float, float]]
) -> tuple[float, ...]:
    """Return the net worsening, and how far below and above it the truth may lie.

    `ends` gives the least and the most that the share which worsened, or improved, may be.
    """

    def share(change: Floats) -> tuple[float, float, float]:
        sums = Ratio(np.maximum(change, 0) * size, size).sums
        least, most = ends(sums)
        return sums.rate, sums.rate - least, most - sums.rate

    worse, worse_below, worse_above = share(worsening)
    better, better_below, better_above = share(-worsening)
    return worse - better, np.hypot(worse_below, better_above), np.hypot(worse_above, better_below)


@dataclass(frozen=True, kw_only=True)
class Shift:
    """The change in one measure between two graders, with its interval.

    `change` is new minus old. `statistic` and `worse_by_at_most` grow as things get worse.
    """

    change: float
    low: float
    high: float
    statistic: float
    worse_by_at_most: float

    def apart_from_zero(self, confidence: float) -> Self:
        """Make the interval exclude zero, for a change that the test found significant.

        The interval is wider than the test and could contradict it. So an end that reaches zero is
        replaced by the end that the test statistic implies.
        """
        near = self.change * (1 - normal_quantile((1 + confidence) / 2) / abs(self.statistic))
        if not self.low <= 0 <= self.high or near * self.change <= 0:
            return self
        return replace(self, low=near) if self.change > 0 else replace(self, high=near)


def shift(
    old: Ratio, new: Ratio, draws: Floats, *, sign: int, is_share: bool, confidence: float
) -> Shift:
    """Measure the change from `old` to `new` on the same groups.

    `draws` are the resampled changes. `sign` is 1 if a rise is worse, and -1 if a fall is.
    """
    both = (old.m > 0) & (new.m > 0)
    # Without rounding, float noise between equal means would count as a change in every group.
    worsening = sign * (new.x[both] / new.m[both] - old.x[both] / old.m[both]).round(12)
    change = new.sums.rate - old.sums.rate
    low, high = percentiles(draws, confidence)
    at_most = np.nan
    if is_share:
        size = (old.m + new.m)[both] / 2
        below, above = _net_worsening(worsening, size, lambda s: s.interval(confidence))[1:][::sign]
        low = np.fmin(low, max(change - below, -1))
        high = np.fmax(high, min(change + above, 1))
        net, _, above = _net_worsening(
            worsening, size, lambda s: (s.lower(confidence), s.upper(confidence))
        )
        at_most = np.maximum(net, sign * change) + above
    return Shift(
        change=change,
        low=low,
        high=high,
        statistic=ratio(worsening.sum(), np.sqrt((worsening**2).sum())),
        worse_by_at_most=at_most,
    )


def resampled_aucs(samples: Sequence[Sample], plan: Resampling) -> list[Floats]:
    """Resample the AUC of each sample, drawing the same groups for all of them.

    The samples must hold the same cases in the same order.
    """
    graders = [(sample.grades, sample.labels) for sample in samples]
    groups = samples[0].dense_groups
    return _core.resample_auc(graders, groups, plan.resamples, plan.seed, progress.listener.get())


def reach_of(draws: Floats, size: float, confidence: float) -> float:
    """Return half the width of Student's interval, from resamples of `size` effective groups.

    Percentiles would need far more resamples at the high confidence that many tests call for.
    """
    defined = draws[np.isfinite(draws)]
    if size < 2 or len(defined) < 2:
        return np.inf
    error = defined.std(ddof=1) * np.sqrt(size / (size - 1))
    return float(student_reach(size - 1, confidence) * error)


def logit_interval(value: float, reach: float) -> tuple[float, float]:
    """Return `value` plus and minus `reach` on the logit scale, which is skewed near 0 and 1."""
    if not 0 < value < 1:
        return value, value
    odds = value / (1 - value)
    shrink = math.exp(-reach / (value * (1 - value)))
    return odds * shrink / (1 + odds * shrink), odds / (odds + shrink)
