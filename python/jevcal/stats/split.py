"""Assigns whole groups to tuning or validation."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from jevcal.stats.arrays import Flags
from jevcal.stats.texts import EndToEnd

if TYPE_CHECKING:
    import polars as pl

Sides = NDArray[np.int8]
Lots = NDArray[np.uint64]
FREE = -1
TUNING = 0
VALIDATION = 1

_REPAIR_CANDIDATES = 200
_NAMES_AT_ONCE = 2**17


def lottery(names: "Sequence[str] | pl.Series", seed: int) -> Lots:
    """Give each name a random number that depends only on the name and the seed."""
    lots = np.empty(len(names), np.uint64)
    for first in range(0, len(names), _NAMES_AT_ONCE):
        rows = slice(first, first + _NAMES_AT_ONCE)
        lots[rows] = EndToEnd.of(names[rows]).lots(f"{seed}:")
    return lots


def _sizes(strata: Flags) -> NDArray[np.intp]:
    """Count each stratum's groups, ten times as fast as a sum along the axis does."""
    return np.array([np.count_nonzero(members) for members in strata], np.intp)


def _assign_stratum(sides: Sides, members: Flags, lots: Lots, validation_share: float) -> None:
    """Give a side to the members that have none. Those with the lowest lots go to validation."""
    if not len(free := np.flatnonzero(members & (sides == FREE))):
        return
    total = int(np.count_nonzero(members))
    wanted = validation_share * total
    # An odd group goes to the side that is behind overall; a lone one is needed for tuning.
    behind = np.count_nonzero(sides == VALIDATION) < validation_share * np.count_nonzero(
        sides != FREE
    )
    target = int(np.ceil(wanted) if behind else wanted)
    target = min(max(target, 1), total - 1) if total > 1 else 0
    short = max(0, target - int(np.count_nonzero(members & (sides == VALIDATION))))
    if short >= len(free):
        sides[free] = VALIDATION
        return
    own = lots[free]
    sides[free] = np.where(own < np.partition(own, short)[short], np.int8(VALIDATION), TUNING)


def _repair_one_sided(sides: Sides, strata: Flags, movable: Flags, lots: Lots) -> None:
    """Move one group, or swap two, for as long as that leaves fewer strata on only one side."""
    totals = _sizes(strata)

    def by_lot(flags: Flags) -> NDArray[np.intp]:
        groups = np.flatnonzero(flags)
        return groups[np.argsort(lots[groups], kind="stable")[:_REPAIR_CANDIDATES]]

    def one_sided(in_validation: NDArray[np.intp]) -> Flags:
        return np.asarray((totals > 1) & ((in_validation == 0) | (in_validation == totals)))

    def improve() -> bool:
        counts = _sizes(strata & (sides == VALIDATION))
        stuck = one_sided(counts)
        for group in by_lot(strata[stuck].any(axis=0) & movable):
            moved = counts + strata[:, group] * (1 if sides[group] == TUNING else -1)
            if one_sided(moved).sum() < stuck.sum():
                sides[group] ^= 1
                return True
            others = strata[one_sided(moved)].any(axis=0) & movable & (sides != sides[group])
            for other in by_lot(others):
                swapped = moved + strata[:, other] * (1 if sides[other] == TUNING else -1)
                if one_sided(swapped).sum() < stuck.sum():
                    sides[[group, other]] ^= 1
                    return True
        return False

    while improve():
        pass


def split_groups(
    names: "Sequence[str] | pl.Series",
    strata: Flags,
    fixed: Sides,
    *,
    seed: int,
    validation_share: float,
) -> Sides:
    """Assign each group to a side, keeping the sides that `fixed` already gives.

    A stratum is a question and a label, and `strata[s, g]` says that group g has a case in stratum
    s. The rarest strata are assigned first, since the common ones balance themselves.
    """
    if (fixed != FREE).all():
        return fixed
    lots = lottery(names, seed)
    sides = fixed.copy()
    for stratum in np.argsort(_sizes(strata), kind="stable"):
        _assign_stratum(sides, strata[stratum], lots, validation_share)
    _assign_stratum(sides, np.ones(len(sides), np.bool_), lots, validation_share)
    _repair_one_sided(sides, strata, fixed == FREE, lots)
    return sides
