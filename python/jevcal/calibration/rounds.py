"""Which rows to label next under `budget`, and what that costs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from jevcal.calibration.rules.budget import ScoredRows, round_rows
from jevcal.stats.arrays import Flags
from jevcal.stats.checkpoints import WholeNumbers

_LIMITS = (25, 50, 100, 200, 400, None)
_OTHERS_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class RoundCost:
    """What the first round takes with this `max_lines`, and the most that could be approved."""

    max_lines: int | None
    changes: int
    lines: int
    could_approve: float


@dataclass(frozen=True, kw_only=True)
class Round:
    """A round of labelling: `done` of its `size` changes are labelled. Rounds count from 1.

    `lines` are the changed lines left to read, where the states are known. Before the first
    label, `alternatives` gives the costs of other values of `max_lines`.
    """

    number: int
    size: int
    done: int
    lines: int | None
    eligible_share: float
    alternatives: tuple[RoundCost, ...] = ()


def round_costs(
    rows: ScoredRows, lines: WholeNumbers, allowed: Flags, limits: Iterable[int | None]
) -> Iterator[RoundCost]:
    """`allowed` are the rows that every rule but `max_lines` leaves eligible."""
    for limit in limits:
        other = replace(rows, eligible=allowed & (lines <= (limit or math.inf)))
        places = round_rows(other, 0, other.is_open)
        yield RoundCost(
            max_lines=limit,
            changes=len(places),
            lines=int(lines[places].sum()),
            # The lowest-scored tenth of the eligible rows is never approved.
            could_approve=0.9 * float(other.eligible.mean()),
        )


def other_limits(limit: int | None) -> list[int | None]:
    """Gives the usual values of `max_lines` that are nearest to this one, in order."""
    others = [each for each in _LIMITS if each != limit]
    nearest = sorted(others, key=lambda each: abs(math.log((each or 800) / (limit or 300))))
    return [each for each in others if each in nearest[:_OTHERS_SHOWN]]
