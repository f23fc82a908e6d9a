"""A one-sided permutation test of ranks, for scores that take few values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from jevcal.stats.arrays import Flags

_PERMUTATIONS = 9999
# Up to this many values, drawing each one is quicker than drawing a count for each score.
_MOST_DRAWN_SINGLY = 500


def chance_of_ranks_as_low(scores: NDArray[Any], is_picked: Flags) -> float:
    """Gives the p-value for the picked `scores`, which are whole numbers, ranking below the others.

    It is the share of random picks whose ranks sum to as little. The normal approximation would be
    too lax where scores are tied. The scores, in their shuffled order, are the seed, so that a
    check finds what the calibration found. One seed for all would err the same way in every list
    of a size: the lowest of 96 scores would always pass at 0.01.
    """
    some = scores[is_picked]
    if not 0 < len(some) < len(scores):
        return 1.0
    counts = np.bincount(scores)
    # Tied scores share their mean rank. Doubled, it is a whole number, so equal sums stay equal.
    ranks = 2 * counts.cumsum() - counts + 1
    picks = np.random.default_rng(scores.astype(np.uint32)).multivariate_hypergeometric(
        counts[counts > 0],
        len(some),
        _PERMUTATIONS,
        method="count" if len(some) <= _MOST_DRAWN_SINGLY else "marginals",
    )
    as_low = int((picks @ ranks[counts > 0] <= ranks[some].sum()).sum())
    return (as_low + 1) / (_PERMUTATIONS + 1)
