"""Measures grades at one threshold, with yes as the positive class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jevcal.base.result import Result, optional, result_type
from jevcal.base.validation import share
from jevcal.stats.arrays import NO, UNLABELLED, Floats, Grades, LabelCodes, ratio
from jevcal.stats.lines import Lines
from jevcal.stats.scores import constant_brier
from jevcal.stats.totals import GroupTotals

_NO_GRADES = "there are no grades"
_NO_LABELS = "no graded case has a label"
_WHY_UNDEFINED = {
    "fire_rate": _NO_GRADES,
    "median": _NO_GRADES,
    "maximum": _NO_GRADES,
    "precision": "no labelled grade reaches the threshold",
    "recall": "no graded case is labelled yes",
    "false_positive_rate": "no graded case is labelled no",
    "brier": _NO_LABELS,
    "baseline_brier": "no baseline_rate was given, or no graded case has a label",
}


@result_type
class Evaluation(Result):
    """The result of `evaluate`: measures at one threshold, with yes as the positive class.

    Each measure is a number, or None if it is undefined. For grades with a question axis, it is an
    array with a value per question, and NaN where it is undefined.

    Attributes
    ----------
    fire_rate : float
        The share of all grades that are flagged, which means at or above the threshold.
    median, maximum : float
        The median and the highest of all grades.
    precision : float
        The share of flagged, labelled grades whose label is yes.
    recall : float
        The share of grades labelled yes that are flagged.
    false_positive_rate : float
        The share of grades labelled no that are flagged.
    brier : float
        The mean squared difference between grade and label.
    baseline_brier : float
        The Brier score of always answering `baseline_rate`.
    missing : int
        The number of grades that are NaN.
    unlabelled : int
        The number of cases that have no label.
    threshold : float
        The threshold that was used.
    positive_class : str
        The class whose precision and recall are given: "yes", or what `yes_means`.
    reasons : mapping of str to str
        Why each undefined measure could not be computed.
    """

    fire_rate: Any
    median: Any
    maximum: Any
    precision: Any
    recall: Any
    false_positive_rate: Any
    brier: Any
    baseline_brier: Any
    missing: Any
    unlabelled: Any
    threshold: float
    positive_class: str
    reasons: Mapping[str, str]

    def _columns(self) -> dict[str, Any]:
        names = (*_WHY_UNDEFINED, "missing", "unlabelled")
        columns = {name: np.atleast_1d(np.asarray(getattr(self, name), float)) for name in names}
        columns |= {name: columns[name].astype(np.int64) for name in names[-2:]}
        return columns | {"positive_class": [self.positive_class] * len(columns["missing"])}


def _measures(grades: Floats, labels: LabelCodes, at: float, baseline: float) -> list[float]:
    one_group = np.zeros(len(labels), dtype=np.uint32)
    # Where yes means fail, "failed" is "flagged" and "bad" is "labelled yes".
    lines = Lines("fail", at, at)
    totals = GroupTotals.at(lines, grades, labels, one_group)
    # The core checks the range of labelled grades only.
    everything = GroupTotals.at(lines, grades, np.full_like(labels, NO), one_group)
    given = grades[~np.isnan(grades)]
    return [
        ratio(everything.good_failed[0], len(given)),
        np.median(given) if len(given) else np.nan,
        given.max() if len(given) else np.nan,
        ratio(totals.bad_failed[0], totals.failed[0]),
        ratio(totals.bad_failed[0], totals.bad[0]),
        ratio(totals.good_failed[0], totals.good[0]),
        ratio(totals.squared_error[0], totals.runs[0]),
        constant_brier(baseline, ratio(totals.bad[0], totals.runs[0])),
    ]


def evaluate(
    grades: Any,
    labels: Any = None,
    *,
    threshold: float,
    baseline_rate: float | None = None,
    yes_means: str | None = None,
) -> Evaluation:
    """Flag each grade at or above a threshold, and measure the flags against the labels.

    Parameters
    ----------
    grades : array_like
        Probabilities of yes, with the shape (cases,), (cases, runs) or (questions, cases, runs).
        NaN marks a missing grade.
    labels : array_like, optional
        1 for yes, 0 for no and NaN for no label, with the shape (cases,) or (questions, cases).
        With `yes_means`, they may be "pass" and "fail".
        Without labels, only `fire_rate`, `median` and `maximum` are measured.
    threshold : float
        The lowest grade that is flagged, from 0 to 1.
    baseline_rate : float, optional
        A constant grade whose Brier score is reported for comparison. Choose it on other cases.
    yes_means : "pass" or "fail", optional
        The label that a high grade stands for, which is then the positive class.

    Returns
    -------
    Evaluation
        The measures. One that can't be computed is None, and `reasons` says why.

    Raises
    ------
    InputError
        If an array or an option is invalid.

    Examples
    --------
    >>> result = evaluate([0.9, 0.8, 0.6, 0.1], [1, 0, 1, 0], threshold=0.7, baseline_rate=0.5)
    >>> result.precision, result.recall, round(result.brier, 3), result.baseline_brier
    (0.5, 0.5, 0.205, 0.25)
    """
    at = share(threshold, "threshold")
    baseline = np.nan if baseline_rate is None else share(baseline_rate, "baseline_rate")
    given = Grades.of(grades)
    meanings = None if yes_means is None else given.meanings(yes_means)
    codes = np.uint8(UNLABELLED) if labels is None else given.label_codes(labels, meanings)
    each = np.broadcast_to(codes, given.values.shape[:2]).copy()
    table = np.array([_measures(*q, at, baseline) for q in zip(given.values, each, strict=True)])
    columns = dict(zip(_WHY_UNDEFINED, table.T, strict=True))
    return Evaluation(
        **{n: c if given.has_question_axis else optional(c[0]) for n, c in columns.items()},
        missing=given.gather(np.isnan(given.values).sum(axis=(1, 2)).tolist()),
        unlabelled=given.gather((each == UNLABELLED).sum(axis=1).tolist()),
        threshold=at,
        positive_class=yes_means or "yes",
        reasons={
            name: "no labels were given" if labels is None and why != _NO_GRADES else why
            for name, why in _WHY_UNDEFINED.items()
            if np.isnan(columns[name]).any()
        },
    )
