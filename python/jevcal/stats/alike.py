"""Finds the cases that are alike, so that a large set can be counted and not gone through."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jevcal.stats import _core
from jevcal.stats.arrays import Floats, GroupCodes

MOST_CASES_UNCOUNTED = _core.MOST_GROUPS_DRAWN
# Two graders on the grid make at most 20,402 kinds of labelled case.
_MOST_KINDS = 2**15


class Kinds(NamedTuple):
    """The first case of each kind, and how many cases of that kind there are."""

    rows: NDArray[np.intp]
    copies: Floats


def without_gaps(groups: GroupCodes) -> GroupCodes:
    """Renumber groups from 0, in the same order."""
    if (groups[1:] > groups[:-1]).all():
        has_no_gaps = not len(groups) or groups[-1] == len(groups) - 1
        return groups if has_no_gaps else np.arange(len(groups), dtype=np.uint32)
    is_used = np.zeros(int(groups.max()) + 1, np.bool_)
    is_used[groups] = True
    return (np.cumsum(is_used, dtype=np.uint32) - is_used)[groups]


def are_worth_counting(groups: GroupCodes) -> bool:
    """Whether the cases are many, and each is a group of its own. `groups` have no gaps."""
    return len(groups) > MOST_CASES_UNCOUNTED and int(groups.max()) + 1 == len(groups)


def kinds_of(parts: Sequence[tuple[Floats, Sequence[NDArray[Any]]]]) -> Kinds | None:
    """Sort cases into kinds, or return None if too few are alike for that to save work.

    Each part has numbers, as (cases, values), and up to eight flags for each case. Cases are of one
    kind if they agree in all of those.
    """
    coded = []
    for numbers, flags in parts:
        bits = np.zeros(len(numbers), np.uint8)
        for flag in flags:
            bits += bits + flag
        coded.append((numbers, bits))
    found = _core.alike_cases(coded, min(len(coded[0][0]) // 4, _MOST_KINDS))
    return None if found is None else Kinds(found[0].view(np.intp), found[1])
