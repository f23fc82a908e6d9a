"""Measures a sample's errors at each cutoff, and its escalations at each pair of lines."""

from dataclasses import dataclass

import numpy as np

from jevcal.stats import _core
from jevcal.stats.arrays import GRID, NO, UNLABELLED, YES, Floats, Resampling
from jevcal.stats.bootstrap import Interval, bootstrap, default_cutoffs
from jevcal.stats.distribution import unsteady_cases
from jevcal.stats.lines import YesMeans
from jevcal.stats.sample import Sample
from jevcal.stats.sweep import sweep


@dataclass(frozen=True)
class Curve:
    """One question's rates at each cutoff, and its escalation rate at each pair of lines.

    `escalation_rate[i][j]` belongs to `lines[i]` and `lines[j]`, in either order.
    """

    yes_means: YesMeans
    cases: int
    groups: int
    missing: int
    mean_variance: float | None
    unsteady_cases: tuple[str, ...]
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
    """Compute a sample's curve.

    If `cutoffs` are given, they serve as the lines too. Otherwise the cutoffs are the default ones
    together with `lines`.
    """
    # One blank case makes every rate undefined, where no case at all would be refused.
    blank = np.full((1, 1), np.nan), np.full(1, UNLABELLED, np.uint8), np.zeros(1, np.uint32)
    grades, codes, groups = (sample.grades, sample.labels, sample.dense_groups) if sample else blank
    thinned = False
    if cutoffs is None:
        distinct, thinned = default_cutoffs(grades[None], codes[None])
        cutoffs = np.union1d(lines, distinct)
    else:
        lines = cutoffs
    is_unlabelled = codes == UNLABELLED
    labels = np.where(is_unlabelled, np.nan, codes) if is_unlabelled.any() else codes == YES
    rates = bootstrap(
        grades, labels, yes_means=yes_means, groups=groups, cutoffs=cutoffs, **vars(plan)
    )
    swept = sweep(grades, labels, yes_means=yes_means, cutoffs=cutoffs)
    pairs = sweep(grades, labels, yes_means=yes_means, cutoffs=lines)
    escalation = pairs.escalation_rate
    if refused := int(sample.refused.sum()):
        graded = np.count_nonzero(sample.run_counts)
        escalation = (np.nan_to_num(escalation) * graded + refused) / (graded + refused)
    return Curve(
        yes_means=yes_means,
        cases=len(sample),
        groups=sample.group_count,
        missing=int(sample.incomplete.sum()),
        mean_variance=sample.mean_variance if sample.grades.shape[1] > 1 else None,
        unsteady_cases=unsteady_cases(sample),
        cutoffs=cutoffs,
        cutoffs_thinned=thinned,
        agreement=rates.agreement,
        false_pass_rate=rates.false_pass_rate,
        false_fail_rate=rates.false_fail_rate,
        precision=swept.precision,
        recall=swept.recall,
        lines=pairs.lines,
        escalation_rate=escalation,
    )


def error_curve(sample: Sample, lines: Floats, label: int) -> _core.RateCurve:
    """Count the runs with this label that get the opposite answer, at each ascending line."""
    labels = np.where(sample.labels == label, sample.labels, np.uint8(UNLABELLED))
    # A grade is at or below a line exactly when it is below the next float up.
    cutoffs = lines if label == NO else np.nextafter(lines, 2)
    (curves,) = _core.error_curves(
        sample.grades[None],
        labels[None],
        sample.dense_groups,
        cutoffs,
        resamples=0,
        seed=0,
        confidence=0.5,
        widen=False,
        progress=None,
    )
    return curves.false_yes if label == NO else curves.false_no
