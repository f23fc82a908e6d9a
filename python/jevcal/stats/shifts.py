"""How far a measure moved between two graders on the same groups, and how sure that is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from jevcal.stats.arrays import NO, YES, Floats, ratio
from jevcal.stats.bounds import Sums
from jevcal.stats.paired import Placements
from jevcal.stats.quantiles import normal_quantile, student_reach
from jevcal.stats.rates import Ratio, percentiles
from jevcal.stats.sample import Sample

# Grades that say nothing about a group cost it about half of its AUC, and less of its Brier score.
_COST_OF_A_BLIND_GROUP = 0.5


def _unseen_share(groups: float, confidence: float) -> float:
    """Bound the share of groups of a kind that this many groups happened not to include."""
    return float(1 - (1 - confidence) ** (1 / groups)) if groups > 0 else np.nan


@dataclass(frozen=True, kw_only=True)
class Shift:
    """The change in one measure between two graders, with its interval.

    `change` is new minus old. `loss` is the same with the sign that makes worse positive, and
    `statistic` and `worse_by_at_most` have that sign too.
    """

    change: float
    low: float
    high: float
    loss: float
    statistic: float
    worse_by_at_most: float
    # The effective number of groups, and how much a group that got worse may cost the measure.
    groups: float
    cost: float

    def apart_from_zero(self, confidence: float) -> Self:
        """Make the interval exclude zero, for a change that the test found significant.

        The interval is wider than the test and could contradict it. So an end that reaches zero is
        replaced by the end that the test statistic implies.
        """
        near = self.change * (1 - normal_quantile((1 + confidence) / 2) / abs(self.statistic))
        if not self.low <= 0 <= self.high or near * self.change <= 0:
            return self
        return replace(self, low=near) if self.change > 0 else replace(self, high=near)

    def with_more_groups(self, times: float, confidence: float) -> Self:
        """Project the statistic and the bound onto `times` as many groups like these.

        The bound allows for the spread of the groups that were seen, which falls with the root of
        their number, and for groups that were not seen, which falls with their number.
        """
        unseen, unseen_then = (
            self.cost * _unseen_share(self.groups * each, confidence) for each in (1, times)
        )
        spread_squared = np.maximum((self.worse_by_at_most - self.loss) ** 2 - unseen**2, 0)
        return replace(
            self,
            statistic=self.statistic * np.sqrt(times),
            worse_by_at_most=self.loss + np.sqrt(spread_squared / times + unseen_then**2),
        )


class _Worsening(NamedTuple):
    """The groups' moves for the worse and for the better, each as a share of the groups' sizes.

    `statistic` is the sum of the moves over the root of the sum of their squares.
    """

    worse: Sums
    better: Sums
    statistic: float

    @classmethod
    def of(cls, old: Ratio, new: Ratio, sign: int) -> Self:
        if not (both := (old.m > 0) & (new.m > 0)).all():
            old, new = old.where(both), new.where(both)
        # Without rounding, float noise between equal means would count as a change in every group.
        moves = sign * (new.x / new.m - old.x / old.m).round(12)
        size = (old.m + new.m) / 2
        worse, better = (
            Sums.of(np.maximum(each, 0) * size, size, old.copies) for each in (moves, -moves)
        )
        return cls(worse, better, float(ratio(old.total(moves), np.sqrt(old.total(moves**2)))))

    def net(self, ends: Callable[[Sums], tuple[float, float]]) -> tuple[float, ...]:
        """Return the net worsening, and how far below and above it the truth may lie.

        `ends` gives the least and the most that the share which worsened, or improved, may be.
        """
        worse, better = (np.abs(np.subtract(ends(s), s.rate)) for s in (self.worse, self.better))
        return self.worse.rate - self.better.rate, *np.hypot(worse, better[::-1])


def shift_of_rate(old: Ratio, new: Ratio, draws: Floats, sign: int, confidence: float) -> Shift:
    """Measure the change in a rate, such as that of false passes.

    `draws` are the resampled changes. `sign` is 1 if a rise is worse, and -1 if a fall is.
    """
    worsening = _Worsening.of(old, new, sign)
    change = new.sums.rate - old.sums.rate
    low, high = percentiles(draws, confidence)
    below, above = worsening.net(lambda s: s.interval(confidence))[1:][::sign]
    net, _, reach = worsening.net(lambda s: (s.lower(confidence), s.upper(confidence)))
    return Shift(
        change=change,
        low=np.fmin(low, max(change - below, -1)),
        high=np.fmax(high, min(change + above, 1)),
        loss=sign * change,
        statistic=worsening.statistic,
        worse_by_at_most=np.maximum(net, sign * change) + reach,
        groups=worsening.worse.size_limit,
        cost=1,
    )


def _shift_with_error(
    change: float,
    error: float,
    *,
    sign: int,
    statistic: float,
    groups: float,
    cost: float,
    confidence: float,
) -> Shift:
    """Build Student's interval from a standard error, and widen it for groups that weren't seen."""

    def reach(one_sided: float) -> float:
        if not groups >= 2:
            return np.nan
        spread = student_reach(groups - 1, 2 * one_sided - 1) * error
        spread *= np.sqrt(groups / (groups - 1))
        return float(np.hypot(spread, cost * _unseen_share(groups, one_sided)))

    each_way = reach((1 + confidence) / 2)
    return Shift(
        change=change,
        low=np.maximum(change - each_way, -1),
        high=np.minimum(change + each_way, 1),
        loss=sign * change,
        statistic=statistic,
        worse_by_at_most=sign * change + reach(confidence),
        groups=groups,
        cost=cost,
    )


def shift_of_mean(old: Ratio, new: Ratio, confidence: float, *, is_score: bool) -> Shift:
    """Measure the change in a mean that is better when lower: the Brier score, or a variance.

    Only for a score does the interval allow for groups that were not seen.
    """
    worsening = _Worsening.of(old, new, 1)
    return _shift_with_error(
        round(new.sums.rate - old.sums.rate, 12),
        np.sqrt(old.total((new.pulls() - old.pulls()) ** 2)),
        sign=1,
        statistic=worsening.statistic,
        groups=worsening.worse.size_limit,
        cost=_COST_OF_A_BLIND_GROUP if is_score else 0,
        confidence=confidence,
    )


def groups_of_rarer_label(sample: Sample) -> float:
    """Return the effective number of groups of the label that has fewer, which limits an AUC."""
    runs = (sample.per_group(sample.run_counts * (sample.labels == each)) for each in (NO, YES))
    return float(np.min([Sums.of(each, each, sample.copies).size_limit for each in runs]))


def shift_of_auc(old: Sample, new: Sample, confidence: float) -> Shift:
    """Measure the change in AUC between two samples of the same cases, in the same order."""
    before, after = old.histogram.auc(), new.histogram.auc()
    change = error = np.nan
    if before is not None and after is not None:
        change = round(after - before, 12)
        first = Placements.of(old)
        error = np.sqrt(first.yes.total((Placements.of(new).pulls() - first.pulls()) ** 2))
    groups = float(np.min([groups_of_rarer_label(old), groups_of_rarer_label(new)]))
    # The same form as the other measures' statistic, so a few groups that agree prove nothing.
    statistic = ratio(-change, np.sqrt(error**2 + change**2 / groups))
    return _shift_with_error(
        change,
        error,
        sign=-1,
        statistic=float(statistic),
        groups=groups,
        cost=_COST_OF_A_BLIND_GROUP,
        confidence=confidence,
    )
