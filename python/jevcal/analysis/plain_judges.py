"""Measures judges that give no probability: those that pick an option, or only say yes or no."""

from dataclasses import dataclass

import numpy as np

from jevcal.calibration.rules.measures import MeasureRequest, measure
from jevcal.model.dataset import Dataset
from jevcal.model.questions import Question
from jevcal.stats.agreement import kappa
from jevcal.stats.arrays import Flags, Resampling
from jevcal.stats.lines import Lines
from jevcal.stats.rates import Estimate, Rate, Ratio, rate_of
from jevcal.stats.sample import Sample


@dataclass(frozen=True, kw_only=True)
class Picks:
    """How a judge picked on `cases`, by the first of its `runs`. `missing` ones have no pick.

    `right` of the `labelled` cases match their label, and a missing pick is not right.
    `order_changed` is the share of cases whose pick changed with the order of the candidates.
    """

    cases: int
    runs: int
    counts: dict[str, int]
    missing: tuple[str, ...]
    labelled: int
    right: int
    kappa: Estimate | None
    order_changed: Rate | None


@dataclass(frozen=True, kw_only=True)
class YesOrNo:
    """The error rates of a judge that only says yes or no, taken at its word on every label."""

    false_pass_rate: Rate
    false_fail_rate: Rate


def _order_changed(dataset: Dataset, question: str, plan: Resampling) -> Rate | None:
    if dataset.order_changed is None:
        return None
    own = dataset.order_changed.filter(question=list(dataset.questions).index(question))
    groups = dataset.labels.groups[own["case"].to_numpy()]
    why = "no case has a pick in both orders"
    return rate_of(Ratio.of_cases(own["changed"].to_numpy(), None, groups, why), plan)


def measure_picks(
    dataset: Dataset, name: str, plan: Resampling, read: Flags | None = None
) -> Picks | None:
    data = dataset.by_question[name]
    if not (options := data.question.options) or not data.sample.choices.size:
        return None
    sample = data.sample.take(dataset.labels.ordinary[data.rows] if read is None else read)
    picked, labelled = sample.choices[:, 0], sample.labelled_options
    both = np.flatnonzero((picked >= 0) & (labelled >= 0))
    counts = np.bincount(picked[picked >= 0], minlength=len(options)).tolist()
    groups = sample.take(both).dense_groups
    return Picks(
        cases=len(sample),
        runs=sample.choices.shape[1],
        counts=dict(zip(options, counts, strict=True)),
        missing=sample.names(picked < 0),
        labelled=int((labelled >= 0).sum()),
        right=int((picked == labelled)[both].sum()),
        kappa=kappa(labelled[both], picked[both, None], groups, plan) if len(both) else None,
        order_changed=_order_changed(dataset, name, plan),
    )


def word_lines(sample: Sample, question: Question) -> Lines | None:
    """Gives the lines that take a judge at its word, if its every grade is 0 or 1."""
    grades = sample.histogram.grades
    if not (len(grades) and question.yes_means and np.isin(grades, (0, 1)).all()):
        return None
    return Lines(question.yes_means, *((1.0, 0.0) if question.yes_means == "pass" else (0.0, 1.0)))


def measure_yes_or_no(sample: Sample, question: Question, plan: Resampling) -> YesOrNo | None:
    if (lines := word_lines(sample, question)) is None or not sample.labelled.any():
        return None
    (found,) = measure([MeasureRequest(sample.take(sample.labelled), lines=lines)], plan)
    return YesOrNo(false_pass_rate=found.false_pass_rate, false_fail_rate=found.false_fail_rate)
