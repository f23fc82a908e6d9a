"""Assigns whole groups to tuning or validation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from jevcal.stats import _core
from jevcal.stats.arrays import Flags

Sides = NDArray[np.int8]
FREE = -1
TUNING = 0
VALIDATION = 1

_REPAIR_CANDIDATES = 200


def lottery(names: Sequence[str], seed: int) -> NDArray[np.uint64]:
    """Give each name a random number that depends only on the name and the seed."""
    return _core.lottery(list(names), f"{seed}:")


def _assign_stratum(sides: Sides, members: Flags, validation_share: float) -> None:
    free = np.flatnonzero(members & (sides == FREE))
    total = int(members.sum())
    wanted = validation_share * total
    # An odd group goes to the side that is behind overall; a lone one is needed for tuning.
    behind = (sides == VALIDATION).sum() < validation_share * (sides != FREE).sum()
    target = int(np.ceil(wanted) if behind else wanted)
    target = min(max(target, 1), total - 1) if total > 1 else 0
    short = max(0, target - int((sides[members] == VALIDATION).sum()))
    sides[free[:short]] = VALIDATION
    sides[free[short:]] = TUNING


def _repair_one_sided(sides: Sides, strata: Flags, movable: Flags) -> None:
    """Move one group, or swap two, for as long as that leaves fewer strata on only one side."""
    totals = strata.sum(axis=1)

    def one_sided(in_validation: NDArray[np.intp]) -> Flags:
        return np.asarray((totals > 1) & ((in_validation == 0) | (in_validation == totals)))

    def improve() -> bool:
        counts = strata[:, sides == VALIDATION].sum(axis=1)
        stuck = one_sided(counts)
        for group in np.flatnonzero(strata[stuck].any(axis=0) & movable)[:_REPAIR_CANDIDATES]:
            moved = counts + strata[:, group] * (1 if sides[group] == TUNING else -1)
            if one_sided(moved).sum() < stuck.sum():
                sides[group] ^= 1
                return True
            others = strata[one_sided(moved)].any(axis=0) & movable & (sides != sides[group])
            for other in np.flatnonzero(others)[:_REPAIR_CANDIDATES]:
                swapped = moved + strata[:, other] * (1 if sides[other] == TUNING else -1)
                if one_sided(swapped).sum() < stuck.sum():
                    sides[[group, other]] ^= 1
                    return True
        return False

    while improve():
        pass


def split_groups(
    names: Sequence[str], strata: Flags, fixed: Sides, *, seed: int, validation_share: float
) -> Sides:
    """Assign each group to a side, keeping the sides that `fixed` already gives.

    A stratum is a question and a label, and `strata[s, g]` says that group g has a case in stratum
    s. The rarest strata are assigned first, since the common ones balance themselves.
    """
    if (fixed != FREE).all():
        return fixed
    order = np.argsort(lottery(names, seed), kind="stable")
    sides = fixed[order]
    strata = np.ascontiguousarray(strata[:, order])
    movable = sides == FREE
    for stratum in np.argsort(strata.sum(axis=1), kind="stable"):
        _assign_stratum(sides, strata[stratum], validation_share)
    _assign_stratum(sides, np.ones_like(movable), validation_share)
    _repair_one_sided(sides, strata, movable)
    return sides[np.argsort(order)]
