"""A one-sided permutation test of ranks, for scores that take few values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_PERMUTATIONS = 9999
# Up to this many values, drawing each one is quicker than drawing a count for each score.
_MOST_DRAWN_SINGLY = 500


def chance_of_ranks_as_low(some: NDArray[Any], others: NDArray[Any]) -> float:
    """Gives the p-value for `some` scores ranking lower than the `others`, which are whole numbers.

    It is the share of random picks from all the scores whose ranks sum to as little. The normal
    approximation would be too lax where scores are tied. The seed is fixed, so that a check finds
    what the calibration found.
    """
    if not (len(some) and len(others)):
        return 1.0
    counts = np.bincount(np.concatenate([some, others]))
    # Tied scores share their mean rank. Doubled, it is a whole number, so equal sums stay equal.
    ranks = 2 * counts.cumsum() - counts + 1
    picks = np.random.default_rng(0).multivariate_hypergeometric(
        counts[counts > 0],
        len(some),
        _PERMUTATIONS,
        method="count" if len(some) <= _MOST_DRAWN_SINGLY else "marginals",
    )
    as_low = int((picks @ ranks[counts > 0] <= ranks[some].sum()).sum())
    return (as_low + 1) / (_PERMUTATIONS + 1)
