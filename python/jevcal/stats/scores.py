"""Measures that need no line: AUC, reliability, and the Brier score of a constant."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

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


def including(ascending: Floats, few: Floats) -> Floats:
    """Add a few distinct, ascending grades to many, without sorting those again."""
    places = ascending.searchsorted(few)
    is_new = places == ascending.searchsorted(few, side="right")
    return np.insert(ascending, places[is_new], few[is_new]) if is_new.any() else ascending


def _runs_at_each(below: NDArray[np.uint64], total: int) -> Floats:
    """Turn the runs below each grade into the runs at it."""
    runs = np.empty(len(below))
    np.subtract(below[1:], below[:-1], out=runs[:-1])
    runs[-1:] = total - below[-1:]
    return runs


def shares_below(runs: Floats) -> Floats:
    """Give each grade the share of these runs that lie below it, with ties counting half."""
    shares = runs.cumsum()
    shares *= 2
    shares -= runs
    shares /= max(2 * runs.sum(), 1)
    return shares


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
            no=_runs_at_each(counts.no_below, counts.no_runs),
            yes=_runs_at_each(counts.yes_below, counts.yes_runs),
        )

    @cached_property
    def candidates(self) -> Floats:
        """Where a line may lie: at each grade, and at each point of the 0.01 grid."""
        return including(self.grades, GRID)

    @cached_property
    def yes_share(self) -> float:
        return float(ratio(self.yes.sum(), self.yes.sum() + self.no.sum()))

    def auc(self) -> float | None:
        """Return the chance that a yes is graded above a no, with ties counting half."""
        # Twice the wins, so that the sums are of whole numbers.
        wins = 2 * np.einsum("g,g", self.yes, self.no.cumsum()) - np.einsum(
            "g,g", self.yes, self.no
        )
        return optional(ratio(wins, 2 * self.yes.sum() * self.no.sum()))

    def reliability(self) -> tuple[Bin, ...]:
        edges = np.arange(BINS + 1) / BINS
        starts = self.grades.searchsorted(edges[1:-1])
        grades, noes, yeses = (np.split(each, starts) for each in (self.grades, self.no, self.yes))
        yes = [part.sum() for part in yeses]
        count = [part.sum() + own for part, own in zip(noes, yes, strict=True)]
        total = [(g * (n + y)).sum() for g, n, y in zip(grades, noes, yeses, strict=True)]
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
