"""The checkpoints of an error budget, and the bounds that a checkpoint gives."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jevcal.stats import _core
from jevcal.stats.arrays import Flags
from jevcal.stats.quantiles import beta_quantile, normal_quantile

WholeNumbers = NDArray[np.intp]
# Scores and lines are whole steps of 0.01.
TOP_STEP = 100
_NOT_COUNTED = 255
# The exact bound is slow, so among very many checkpoints only the likeliest get one.
_MOST_EXACT = 256


@lru_cache(maxsize=64)
def checkpoints(budgets: tuple[float, ...], confidence: float, rows: int) -> list[WholeNumbers]:
    """Gives, for each budget, the number of rows n(k) in which a line may have k errors."""
    return [
        np.array(each, np.intp) for each in _core.checkpoints(list(budgets), 1 - confidence, rows)
    ]


def first_checkpoint(budget: float, confidence: float) -> int:
    return math.ceil(math.log(0.7 * (1 - confidence)) / math.log1p(-budget))


def least_budget(rows: int, confidence: float) -> float:
    """Gives the smallest budget whose first checkpoint lies within this many rows."""
    return float(1 - (0.7 * (1 - confidence)) ** (1 / rows))


def lowest_lines(steps: NDArray[Any], counted: Flags, points: WholeNumbers) -> WholeNumbers:
    """Gives, for each checkpoint k, the lowest line that at most k counted rows reach."""
    errors = np.where(counted, steps, _NOT_COUNTED).astype(np.uint8)
    lines = _core.lowest_lines(errors, points.astype(np.uint64))
    return np.frombuffer(lines, np.uint8).astype(np.intp)


def _risk(k: Any, confidence: float) -> Any:
    """Gives checkpoint k its share of the risk. The shares of all checkpoints sum to the whole."""
    return (1 - confidence) / ((k + 1) * (k + 2))


def least_miss_bound(k: WholeNumbers, bad: WholeNumbers, confidence: float) -> tuple[int, float]:
    """Gives the checkpoint that best bounds the share of bad rows missed, and that bound.

    At each checkpoint `k[i]`, at most that many of `bad[i]` bad rows were missed.
    """
    risk = _risk(k, confidence)
    rate = (k + 1) / (bad + 1)
    deviations = np.array([normal_quantile(each) for each in risk.tolist()])
    rough = rate - deviations * np.sqrt(rate * (1 - rate) / bad)
    best = np.sort(np.argsort(rough)[:_MOST_EXACT])
    bounds = beta_quantile(k[best] + 1, bad[best] - k[best], 1 - risk[best])
    return int(k[best[bounds.argmin()]]), float(bounds.min())


def least_share(k: int, bad: int, rows: int, confidence: float) -> float:
    """Gives the lower bound on the share of bad rows, from the `rows` up to checkpoint k."""
    return float(beta_quantile(bad, rows - bad + 1, _risk(k, confidence))) if bad else 0.0
