"""One threshold's measures, with yes as the positive class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jevcal.base.result import Result, optional, result_type
from jevcal.base.validation import share
from jevcal.gate.lines import Lines
from jevcal.stats.arrays import NO, UNLABELLED, Floats, Grades, LabelCodes, ratio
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
    """Numbers or None; arrays, with NaN, for grades with a question axis."""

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
    reasons: Mapping[str, str]

    def _columns(self) -> dict[str, Any]:
        names = (*_WHY_UNDEFINED, "missing", "unlabelled")
        columns = {name: np.atleast_1d(np.asarray(getattr(self, name), float)) for name in names}
        return columns | {name: columns[name].astype(np.int64) for name in names[-2:]}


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
    grades: Any, labels: Any = None, *, threshold: float, baseline_rate: float | None = None
) -> Evaluation:
    """Flags each grade >= threshold, and measures the flags against the labels (1 for yes).

    Without labels only the distribution is set. `baseline_brier` is the Brier score of always
    answering `baseline_rate`; fix that rate on other cases. What can't be computed is None, and
    `reasons` says why. `missing` counts NaN grades and `unlabelled` cases with no label.

    >>> result = evaluate([0.9, 0.8, 0.6, 0.1], [1, 0, 1, 0], threshold=0.7, baseline_rate=0.5)
    >>> result.precision, result.recall, round(result.brier, 3), result.baseline_brier
    (0.5, 0.5, 0.205, 0.25)
    """
    at = share(threshold, "threshold")
    baseline = np.nan if baseline_rate is None else share(baseline_rate, "baseline_rate")
    given = Grades.of(grades)
    codes = np.uint8(UNLABELLED) if labels is None else given.label_codes(labels)
    each = np.broadcast_to(codes, given.values.shape[:2]).copy()
    table = np.array([_measures(*q, at, baseline) for q in zip(given.values, each, strict=True)])
    columns = dict(zip(_WHY_UNDEFINED, table.T, strict=True))
    return Evaluation(
        **{n: c if given.has_question_axis else optional(c[0]) for n, c in columns.items()},
        missing=given.gather(np.isnan(given.values).sum(axis=(1, 2)).tolist()),
        unlabelled=given.gather((each == UNLABELLED).sum(axis=1).tolist()),
        threshold=at,
        reasons={
            name: "no labels were given" if labels is None and why != _NO_GRADES else why
            for name, why in _WHY_UNDEFINED.items()
            if np.isnan(columns[name]).any()
        },
    )
