"""Measures that need no line: AUC, reliability, and the Brier score of a constant."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from jevcal.base.result import optional
from jevcal.stats import _core
from jevcal.stats.arrays import GRID, Floats, LabelCodes, ratio

BINS = 10


@dataclass(frozen=True)
class Bin:
    """A bin of grades from `low` up to but not including `high`. The last bin includes 1."""

    low: float
    high: float
    count: int
    mean_grade: float | None
    yes_rate: float | None


@dataclass(frozen=True)
class Histogram:
    """Each distinct grade, with its numbers of runs labelled no and yes."""

    grades: Floats
    no: Floats
    yes: Floats

    @classmethod
    def of(cls, grades: Floats, labels: LabelCodes) -> Self:
        swept = _core.sweep(grades[None], labels[None], None)
        (counts,) = swept.questions
        return cls(
            grades=swept.cutoffs,
            no=np.diff(counts.no_below.astype(float), append=counts.no_runs),
            yes=np.diff(counts.yes_below.astype(float), append=counts.yes_runs),
        )

    def including(self, ascending: Floats) -> Self:
        """Add these distinct grades to the histogram. Those that are new have no runs."""
        places = self.grades.searchsorted(ascending)
        is_new = places == self.grades.searchsorted(ascending, side="right")
        if not len(places := places[is_new]):
            return self
        return type(self)(
            grades=np.insert(self.grades, places, ascending[is_new]),
            no=np.insert(self.no, places, 0),
            yes=np.insert(self.yes, places, 0),
        )

    @cached_property
    def with_grid(self) -> Self:
        return self.including(GRID)

    @cached_property
    def yes_share(self) -> float:
        return float(ratio(self.yes.sum(), self.yes.sum() + self.no.sum()))

    def auc(self) -> float | None:
        """Return the chance that a yes is graded above a no, with ties counting half."""
        beaten = np.cumsum(self.no) - self.no / 2
        return optional(ratio((self.yes * beaten).sum(), self.yes.sum() * self.no.sum()))

    def reliability(self) -> tuple[Bin, ...]:
        edges = np.arange(BINS + 1) / BINS
        starts = self.grades.searchsorted(edges[1:-1])
        runs = self.no + self.yes
        count, yes = (
            np.array([part.sum() for part in np.split(each, starts)]) for each in (runs, self.yes)
        )
        bins = np.arange(BINS).repeat(np.diff(starts, prepend=0, append=len(runs)))
        total = np.bincount(bins, runs * self.grades, BINS)
        return tuple(
            Bin(
                low=at / BINS,
                high=(at + 1) / BINS,
                count=int(count[at]),
                mean_grade=optional(ratio(total[at], count[at])),
                yes_rate=optional(ratio(yes[at], count[at])),
            )
            for at in range(BINS)
        )


def calibration_error(bins: tuple[Bin, ...]) -> float | None:
    gaps = sum(b.count * abs((b.mean_grade or 0) - (b.yes_rate or 0)) for b in bins)
    return optional(ratio(gaps, sum(b.count for b in bins)))


def constant_brier(constant: float, yes_share: Any) -> Any:
    return yes_share * (1 - constant) ** 2 + (1 - yes_share) * constant**2


def auc_between(higher: Sequence[float] | Floats, lower: Sequence[float] | Floats) -> float | None:
    """Gives the chance that one of `higher` is above one of `lower`, with ties counting half."""
    if not (len(higher) and len(lower)):
        return None
    ordered = np.sort(lower)
    beaten = ordered.searchsorted(higher, "left") + ordered.searchsorted(higher, "right")
    return float(beaten.mean() / 2 / len(ordered))
