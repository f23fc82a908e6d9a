"""The quantiles behind intervals and bounds. Each takes numbers, or arrays that broadcast."""

import math
from typing import Any

import numpy as np

from jevcal.stats import _core

normal_quantile = _core.normal_quantile


def _for_each(function: Any, *values: Any) -> Any:
    rows = np.empty((*np.broadcast(*values).shape, 3))
    rows[..., 0], rows[..., 1], rows[..., 2] = values
    return function(rows.reshape(-1, 3)).reshape(rows.shape[:-1])


def beta_share(a: Any, b: Any, x: Any) -> Any:
    """Gives the chance that a beta(a, b) variable is at most x. It is NaN unless a, b > 0."""
    return _for_each(_core.beta_shares, a, b, x)


def beta_quantile(a: Any, b: Any, share: Any) -> Any:
    return _for_each(_core.beta_quantiles, a, b, share)


def upper_bound(rate: Any, size: Any, confidence: float) -> Any:
    """Gives the Clopper-Pearson bound on a rate with this effective sample size."""
    return _for_each(_core.upper_bounds, rate, size, confidence)


def student_reach(degrees: float, confidence: float) -> float:
    """Gives the t for which Student's distribution has this share between -t and t."""
    part = float(beta_quantile(0.5, degrees / 2, confidence))
    rest = float(beta_quantile(degrees / 2, 0.5, 1 - confidence))
    return math.sqrt(degrees * part / rest)
