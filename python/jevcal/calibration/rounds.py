"""Which rows to label next under `budget`, and what that costs."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from jevcal.calibration.rules.budget import ScoredRows, round_rows
from jevcal.stats.arrays import Flags
from jevcal.stats.checkpoints import TOP_STEP, WholeNumbers

_LIMITS = (25, 50, 100, 200, 400, None)
_OTHERS_SHOWN = 3
_LINES = attrgetter("lines")
# A longer change has more room for a fault. How closely a grader's doubts follow the logarithm of
# the length is unknown before it has graded, so a forecast tries these two correlations.
_LENGTH_CORRELATIONS = (0, 0.9)
_GRADERS_TRIED = 101


@dataclass(frozen=True, kw_only=True)
class RoundCost:
    """What the first round takes with this `max_lines`, and the most that could be approved."""

    max_lines: int | None
    changes: int
    lines: int
    could_approve: float
    # In a forecast, the low end of a range that ends at `lines`.
    least_lines: int | None = None


@dataclass(frozen=True, kw_only=True)
class Round:
    """A round of labelling: `done` of its `size` changes are labelled. Rounds count from 1.

    `lines` are the changed lines left to read, where the states are known. Before the first
    label, `alternatives` gives the costs of other values of `max_lines`. Before there are grades,
    the reading is a forecast, from `least_lines` to `lines`. Real grades will pick `picked_later`
    more changes for their low scores. A forecast counts those, and a simulated round doesn't.
    """

    number: int
    size: int
    done: int
    lines: int | None
    eligible_share: float
    alternatives: tuple[RoundCost, ...] = ()
    least_lines: int | None = None
    picked_later: int = 0


def round_costs(
    rows: ScoredRows, lines: WholeNumbers, allowed: Flags, limits: Iterable[int | None]
) -> Iterator[RoundCost]:
    """`allowed` are the rows that every rule but `max_lines` leaves eligible."""
    for limit in limits:
        other = replace(rows, eligible=allowed & (lines <= (limit or math.inf)))
        places = round_rows(other, 0, other.is_open, lines.item)
        yield RoundCost(
            max_lines=limit,
            changes=len(places),
            lines=int(lines[places].sum()),
            # The lowest-scored tenth of the eligible rows is never approved.
            could_approve=0.9 * float(other.eligible.mean()),
        )


def forecast_costs(
    rows: ScoredRows, lines: WholeNumbers, allowed: Flags, limits: Sequence[int | None]
) -> Iterator[RoundCost]:
    """Prices the first round of rows that have no grades yet, at each limit.

    The range runs from the median grader that ignores length to the median one whose doubts follow
    it. A row with a negative step is too long to grade, and so is never picked.
    """
    random = np.random.default_rng(0)
    length = np.log1p(lines)
    length = (length - length.mean()) / (length.std() or 1)

    def graded(correlation: float) -> ScoredRows:
        doubt = correlation * length + math.sqrt(1 - correlation**2) * random.normal(size=len(rows))
        steps = ((-doubt).argsort().argsort() * TOP_STEP // len(rows)).astype(np.int16)
        return replace(rows, steps=np.where(rows.steps < 0, rows.steps, steps))

    def medians(correlation: float) -> list[RoundCost]:
        drawn = [
            round_costs(graded(correlation), lines, allowed, limits) for _ in range(_GRADERS_TRIED)
        ]
        return [sorted(own, key=_LINES)[len(own) // 2] for own in zip(*drawn, strict=True)]

    for ends in zip(*map(medians, _LENGTH_CORRELATIONS), strict=True):
        least, most = sorted(ends, key=_LINES)
        yield replace(most, least_lines=least.lines)


def other_limits(limit: int | None) -> list[int | None]:
    """Gives the usual values of `max_lines` that are nearest to this one, in order."""
    others = [each for each in _LIMITS if each != limit]
    nearest = sorted(others, key=lambda each: abs(math.log((each or 800) / (limit or 300))))
    return [each for each in others if each in nearest[:_OTHERS_SHOWN]]
