"""Tests lines in a fixed sequence, using bounds on each group's share of wrong runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from jevcal.stats import _core
from jevcal.stats.arrays import Floats, GroupCodes, LabelCodes
from jevcal.stats.quantiles import beta_quantile, beta_share
from jevcal.stats.rates import Ratio

_HALVINGS = 52


def boundary(holds: Callable[[float], bool], *, holding: float, failing: float) -> float:
    """Bisect for the value nearest to `failing` that still holds.

    `holds` must switch only once between `holding` and `failing`.
    """
    for _ in range(_HALVINGS):
        middle = (holding + failing) / 2
        holding, failing = (middle, failing) if holds(middle) else (holding, middle)
    return holding


@dataclass(frozen=True)
class Shares:
    """The groups' shares of counted runs: each distinct share, and how many groups have it."""

    values: Floats
    counts: Floats

    @classmethod
    def of(cls, per_group: Ratio) -> Self:
        return cls(*per_group.shares)

    @property
    def groups(self) -> float:
        return float(self.counts.sum())

    @property
    def total(self) -> float:
        return float((self.values * self.counts).sum())

    def with_clean_groups(self, count: int) -> "Shares":
        return Shares(np.append(self.values, 0.0), np.append(self.counts, count))

    def times(self, factor: float) -> "Shares":
        """Returns the shares of a set that is this many times as large, and otherwise alike."""
        return Shares(self.values, self.counts * factor)

    def complement(self) -> "Shares":
        return Shares(1 - self.values, self.counts)

    def exact_upper(self, confidence: float) -> float:
        """Return the Clopper-Pearson upper bound, which is exact if every share is 0 or 1."""
        if self.total >= self.groups:
            return 1.0
        return float(beta_quantile(self.total + 1, self.groups - self.total, confidence))

    def exact_lower(self, confidence: float) -> float:
        return 1 - self.complement().exact_upper(confidence)


class Budget(NamedTuple):
    """A test that holds while the groups' shares of wrong runs sum to at most `most`."""

    most: float

    @classmethod
    def exact(cls, groups: int, tolerance: float, confidence: float) -> "Budget":
        def holds(total: float) -> bool:
            return bool(beta_share(total + 1, groups - total, tolerance) >= confidence)

        return cls(boundary(holds, holding=0, failing=groups) if groups and holds(0) else -1)


class Mixture(NamedTuple):
    """A test that weighs several lower error rates against the tolerance, by likelihood ratios.

    The lower rates are `shares` times the tolerance. If the true rate is the tolerance or more,
    Ville's inequality says that the weighted sum reaches 1 / `risk` with a chance of at most
    `risk`.
    """

    shares: tuple[float, ...]
    weights: tuple[float, ...]
    risk: float

    def shows_below(self, errors: Shares, tolerance: float) -> bool:
        return tolerance >= 1 or _core.holds(self, errors.values, errors.counts, tolerance)

    def shows_above(self, errors: Shares, tolerance: float) -> bool:
        return errors.total > 0 and self.shows_below(errors.complement(), 1 - tolerance)


class Walk(NamedTuple):
    """The search for one line, whose errors are counted on the runs that have `label`."""

    grades: Floats
    labels: LabelCodes
    groups: GroupCodes
    label: int
    tolerance: float
    test: Budget | Mixture


def stops(walks: Sequence[Walk]) -> list[float]:
    """Return the grade at which each walk's test first fails. Every stricter line holds."""
    return _core.walk_stops(walks)
