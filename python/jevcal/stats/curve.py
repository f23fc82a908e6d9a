"""One sample's errors over the cutoffs, and its escalations over the pairs of lines."""

from dataclasses import dataclass

import numpy as np

from jevcal.gate import YesMeans
from jevcal.stats.arrays import GRID, UNLABELLED, Floats, Resampling
from jevcal.stats.bootstrap import Interval, bootstrap, default_cutoffs
from jevcal.stats.sample import Sample
from jevcal.stats.sweep import sweep


@dataclass(frozen=True)
class Curve:
    """`escalation_rate[i][j]` is for `lines[i]` and `lines[j]`, in either order."""

    yes_means: YesMeans
    cases: int
    groups: int
    missing: int
    cutoffs: Floats
    cutoffs_thinned: bool
    agreement: Interval
    false_pass_rate: Interval
    false_fail_rate: Interval
    precision: Floats
    recall: Floats
    lines: Floats
    escalation_rate: Floats


def curve_of(
    sample: Sample,
    yes_means: YesMeans,
    plan: Resampling,
    cutoffs: Floats | None = None,
    lines: Floats = GRID,
) -> Curve:
    """Given `cutoffs` serve as the lines too. Otherwise the cutoffs always include `lines`."""
    if not len(sample):
        blank = np.full((1, 1), np.nan), np.full(1, UNLABELLED, np.uint8), np.zeros(1, np.uint32)
        grades, codes, groups = blank
    else:
        grades, codes, groups = sample.grades, sample.labels, sample.dense_groups
    thinned = False
    if cutoffs is None:
        distinct, thinned = default_cutoffs(grades[None], codes[None])
        cutoffs = np.union1d(lines, distinct)
    else:
        lines = cutoffs
    labels = np.where(codes == UNLABELLED, np.nan, codes)
    rates = bootstrap(
        grades, labels, yes_means=yes_means, groups=groups, cutoffs=cutoffs, **vars(plan)
    )
    swept, pairs = (
        sweep(grades, labels, yes_means=yes_means, cutoffs=at) for at in (cutoffs, lines)
    )
    escalation = pairs.escalation_rate
    if refused := int(sample.refused.sum()):
        graded = np.count_nonzero(sample.run_counts)
        escalation = (np.nan_to_num(escalation) * graded + refused) / (graded + refused)
    return Curve(
        yes_means,
        len(sample),
        sample.group_count,
        int(sample.incomplete.sum()),
        cutoffs,
        thinned,
        rates.agreement,
        rates.false_pass_rate,
        rates.false_fail_rate,
        swept.precision,
        swept.recall,
        pairs.lines,
        escalation,
    )
