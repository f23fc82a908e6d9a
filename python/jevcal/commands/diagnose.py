"""The distribution of a source's grades, with no use of labels."""

from typing import Any, Unpack

from jevcal.analysis.plain_judges import measure_picks
from jevcal.analysis.results.exploring import Diagnosis
from jevcal.analysis.results.origin import sourced
from jevcal.base.errors import InputError, listed
from jevcal.base.reasons import Reason
from jevcal.base.validation import share
from jevcal.model.dataset import Dataset
from jevcal.model.labels import KNOWN_BAD
from jevcal.model.read_options import ReadOptions, TableOptions, describes_read_options
from jevcal.model.scales import as_grade
from jevcal.report.presenter import PRESENTER
from jevcal.source import open_source
from jevcal.stats.arrays import Resampling
from jevcal.stats.distribution import DEFAULT_THRESHOLD, describe

_LIMIT = Reason.note(
    "This shows only a distribution. "
    "Without labels, nothing here says whether the grades are right.",
)


def _as_grade(threshold: float | None, dataset: Dataset) -> float:
    if threshold is None:
        return DEFAULT_THRESHOLD
    scale, *others = {question.scale for question in dataset.questions.values()}
    if others:
        raise InputError("--threshold is on one scale, and there are several. Give --question.")
    return share(as_grade(threshold, scale, "threshold"), "threshold")


@describes_read_options
def diagnose(
    source: Any, *, threshold: float | None = None, **options: Unpack[TableOptions]
) -> Diagnosis:
    """Shows how the grades are distributed, and uses no labels.

    Parameters
    ----------
    source : path or frame
        A suite's folder, a grade table's path or a frame.
    threshold : float
        A grade at or above this fires. The default is 0.7, or that far up a scale.
    {read_options}

    Returns
    -------
    Diagnosis

    Examples
    --------
    >>> diagnose("grades.csv").to_frame()  # doctest: +SKIP
    """
    opened = open_source(source, ReadOptions.of("diagnose", options, {}))
    dataset = opened.dataset(with_labels=False, needs_yes_means=False)
    threshold = _as_grade(threshold, dataset)
    questions = {
        name: describe(data.sample.take(~data.within(KNOWN_BAD)), threshold)
        for name, data in dataset.by_question.items()
        if data.has_grades
    }
    notes = [_LIMIT]
    if skipped := [name for name in dataset.by_question if name not in questions]:
        message = (
            f"{listed(skipped)}: "
            "a choice or score needs probabilities and --passing to have a grade."
        )
        notes.append(Reason.note(message))
    picks = {n: found for n in skipped if (found := measure_picks(dataset, n, Resampling()))}
    return Diagnosis(
        **sourced(dataset, *notes),
        threshold=threshold,
        questions=questions,
        picks=picks,
        _presenter=PRESENTER,
    )
