"""Warns where a line rests on luck, or where a grader may have found a shortcut."""

from collections.abc import Iterator

import numpy as np

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.model.dataset import Dataset
from jevcal.model.states import readable
from jevcal.stats.lines import Lines
from jevcal.stats.sample import Sample
from jevcal.stats.scores import auc_between

_FEWEST_OF_A_LABEL = 5
_TELLING_AUC = 0.7
_ABOUT_AS_WELL = 0.05


def near_lines(sample: Sample, lines: Lines) -> Iterator[Reason]:
    """Names the cases that a line gets right, but by less than two deviations of their repeats."""
    if not sample.mean_variance:
        return
    sign = 1 if lines.yes_means == "pass" else -1
    spread = sample.spread
    ends = sign * spread.minimum, sign * spread.maximum
    noise = 2 * np.sqrt(np.fmax(spread.variance, 0))
    bad = sample.is_bad(lines.yes_means)
    for kind, label, line in (("pass", "fail", lines.pass_line), ("fail", "pass", lines.fail_line)):
        if line is None:
            continue
        if kind == "pass":
            is_right = bad & (np.maximum(*ends) < sign * line)
        else:
            is_right = sample.labelled & ~bad & (np.minimum(*ends) > sign * line)
        is_near = np.abs(line - spread.mean) <= noise
        if names := sample.names(is_right & is_near):
            yield Reason.note(
                f"The {kind} line is within repeat noise of {counted(len(names), 'case')} labelled "
                f"{label}, which another run may {kind}: {listed(names)}.",
            )


def length_shortcut(dataset: Dataset, sample: Sample, lines: Lines) -> Iterator[Reason]:
    if not dataset.states:
        return
    sizes = np.array([len(readable(dataset.states.get(name) or "")) for name in sample.ids])
    is_usable = (sizes > 0) & ~np.isnan(sample.spread.mean)
    bad = sample.is_bad(lines.yes_means) & is_usable
    good = sample.labelled & ~bad & is_usable
    if min(bad.sum(), good.sum()) < _FEWEST_OF_A_LABEL:
        return
    scores = sample.spread.mean * (1 if lines.yes_means == "pass" else -1)
    grader = auc_between(scores[good], scores[bad]) or 0
    longer = auc_between(sizes[bad], sizes[good]) or 0
    if (length := max(longer, 1 - longer)) >= max(_TELLING_AUC, grader - _ABOUT_AS_WELL):
        yield Reason.note(
            f"Length alone predicts the labels with an AUC of {length:.2f}, and the grader with "
            f"{grader:.2f}: bad cases are {'longer' if longer > 0.5 else 'shorter'}. Add good "
            "and bad cases of like length to see whether it reads more.",
        )
