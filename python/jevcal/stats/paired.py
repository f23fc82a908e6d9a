"""Resamples several graders on the same groups, and turns the resamples into intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from jevcal.stats import _core, progress
from jevcal.stats.arrays import NO, YES, Floats, Resampling
from jevcal.stats.quantiles import student_reach
from jevcal.stats.rates import Ratio, resampled
from jevcal.stats.sample import Sample
from jevcal.stats.scores import shares_below


class Placements(NamedTuple):
    """Each group's share in the AUC, after DeLong and, for groups, Obuchowski (1997).

    `yes` has the runs labelled yes, and the share of all noes that each outgrades. `no` has the
    runs labelled no, and the share of all yeses that outgrade each. Either's rate is the AUC.
    """

    yes: Ratio
    no: Ratio

    @classmethod
    def of(cls, sample: Sample) -> Self:
        counts = sample.histogram
        # A missing run has the place 0.
        places = _core.grade_bins(sample.grades.ravel(), counts.grades).reshape(sample.grades.shape)

        def of_label(label: int, others: Floats) -> Ratio:
            runs = (places > 0) & (sample.labels == label)[:, None]
            shares = shares_below(others)[places[runs] - 1]
            groups = np.broadcast_to(sample.dense_groups[:, None], runs.shape)[runs]
            won = np.bincount(groups, shares if label == YES else 1 - shares, sample.group_count)
            size = np.bincount(groups, minlength=sample.group_count)
            return Ratio(won.astype(np.float64), size.astype(np.float64), copies=sample.copies)

        return cls(yes=of_label(YES, counts.no), no=of_label(NO, counts.yes))

    def pulls(self) -> Floats:
        """Return how far each group pulls the AUC. Their squares add up to its variance."""
        yes, no = (each.pulls() for each in self)
        return yes + no


def has_many_groups(sample: Sample) -> bool:
    return sample.copies is not None or sample.group_count > _core.MOST_GROUPS_DRAWN


def auc_of_placements(sample: Sample, yes: Floats, no: Floats) -> Floats:
    """Return the AUC in each resample, from the two rates of `Placements` in it."""
    return np.clip(yes + no - (sample.histogram.auc() or 0), 0, 1)


def resampled_aucs(samples: Sequence[Sample], plan: Resampling) -> list[Floats]:
    """Resample the AUC of each sample, drawing the same groups for all of them.

    The samples must hold the same cases in the same order. With many groups, the AUC moves as its
    placements do, and those are resampled like any rate. What that leaves out falls with the number
    of groups, where the interval's width falls only with its root.
    """
    if not has_many_groups(samples[0]):
        graders = [(sample.grades, sample.labels) for sample in samples]
        groups, listener = samples[0].dense_groups, progress.listener.get()
        return _core.resample_auc(graders, groups, plan.resamples, plan.seed, listener)
    rates = [rate for sample in samples for rate in Placements.of(sample)]
    (drawn,) = resampled([{str(at): rate for at, rate in enumerate(rates)}], plan)
    draws = list(drawn.values())
    return [
        auc_of_placements(sample, yes, no)
        for sample, yes, no in zip(samples, draws[::2], draws[1::2], strict=True)
    ]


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
