"""Resamples several graders on the same groups, and turns the resamples into intervals."""

import math
from collections.abc import Sequence

import numpy as np

from jevcal.stats import _core, progress
from jevcal.stats.arrays import Floats, Resampling
from jevcal.stats.quantiles import student_reach
from jevcal.stats.sample import Sample


def resampled_aucs(samples: Sequence[Sample], plan: Resampling) -> list[Floats]:
    """Resample the AUC of each sample, drawing the same groups for all of them.

    The samples must hold the same cases in the same order.
    """
    graders = [(sample.grades, sample.labels) for sample in samples]
    groups = samples[0].dense_groups
    return _core.resample_auc(graders, groups, plan.resamples, plan.seed, progress.listener.get())


def reach_of(draws: Floats, size: float, confidence: float) -> float:
    """Return half the width of Student's interval, from resamples of `size` effective groups.

    Percentiles would need far more resamples at the high confidence that many tests call for.
    """
    defined = draws[np.isfinite(draws)]
    if size < 2 or len(defined) < 2:
        return np.inf
    error = defined.std(ddof=1) * np.sqrt(size / (size - 1))
    return float(student_reach(size - 1, confidence) * error)


def logit_interval(value: float, reach: float) -> tuple[float, float]:
    """Return `value` plus and minus `reach` on the logit scale, which is skewed near 0 and 1."""
    if not 0 < value < 1:
        return value, value
    odds = value / (1 - value)
    shrink = math.exp(-reach / (value * (1 - value)))
    return odds * shrink / (1 + odds * shrink), odds / (odds + shrink)
