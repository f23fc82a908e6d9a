"""The distribution of a source's grades, with no use of labels."""

from typing import Any, Unpack

from jevcal.base.errors import InputError, listed
from jevcal.base.reasons import Reason
from jevcal.base.validation import share
from jevcal.data.dataset import KNOWN_BAD, Dataset
from jevcal.data.read_options import ReadOptions, TableOptions
from jevcal.data.scales import as_grade
from jevcal.report.presenter import PRESENTER
from jevcal.results.exploring import Diagnosis
from jevcal.results.origin import sourced
from jevcal.sources import load
from jevcal.stats.distribution import DEFAULT_THRESHOLD, describe

_LIMIT = Reason(
    "distribution_only",
    "This shows only a distribution. Without labels, nothing here says whether the grades are "
    "right.",
)


def _as_grade(threshold: float | None, dataset: Dataset) -> float:
    if threshold is None:
        return DEFAULT_THRESHOLD
    scale, *others = {question.scale for question in dataset.questions.values()}
    if others:
        raise InputError("--threshold is on one scale, and there are several. Give --question.")
    return share(as_grade(threshold, scale, "threshold"), "threshold")


def diagnose(
    source: Any, *, threshold: float | None = None, **options: Unpack[TableOptions]
) -> Diagnosis:
    """How the grades are distributed, with no use of labels.

    `threshold` is 0.7, or that far up a scale. The options are those of `jevcal diagnose`.
    """
    dataset, _ = load(source, ReadOptions(**options, with_labels=False, needs_yes_means=False))
    threshold = _as_grade(threshold, dataset)
    questions = {
        name: describe(asked.sample.take(~asked.within(KNOWN_BAD)), threshold)
        for name, asked in dataset.asked.items()
        if asked.has_grades
    }
    notes = [_LIMIT]
    if skipped := [name for name in dataset.asked if name not in questions]:
        message = (
            f"{listed(skipped)}: a choice or score needs probabilities and --passing to have a "
            "grade."
        )
        notes.append(Reason("no_grade", message))
    return Diagnosis(
        **sourced(dataset, *notes), threshold=threshold, questions=questions, _presenter=PRESENTER
    )
