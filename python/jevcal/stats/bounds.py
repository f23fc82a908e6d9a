"""Says whether evidence proves a tolerance, and how much more it would take."""

from bisect import bisect_left
from collections.abc import Callable

from jevcal.stats import _core

_MOST_GROUPS = 2**50

Sums = _core.Sums


def least(is_enough: Callable[[int], bool]) -> int | None:
    """Find the smallest count that is enough, or None. Any larger count must be enough too."""
    short = -1
    enough = 0
    while not is_enough(enough):
        short = enough
        enough = 2 * enough + 1
        if enough > _MOST_GROUPS:
            return None
    return bisect_left(range(enough), True, lo=short + 1, key=is_enough)


def groups_needed(sums: Sums, group_size: float, tolerance: float, confidence: float) -> int | None:
    """Count the further error-free groups that would prove the tolerance, or None if none can."""

    def is_enough(count: int) -> bool:
        return sums.with_clean_groups(count, group_size).upper(confidence) <= tolerance

    return least(is_enough) if tolerance > 0 else None
