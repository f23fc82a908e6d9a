"""Errors at every cutoff, and escalation at every pair of lines."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from jevcal.base.result import Result, plain, result_type
from jevcal.base.validation import whole_number
from jevcal.stats import _core
from jevcal.stats.arrays import (
    POSITIVE_CLASS,
    Floats,
    Grades,
    ascending_cutoffs,
    long_columns,
    ratio,
)
from jevcal.stats.lines import ByAnswer, YesMeans

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

_RATES = ("agreement", "false_pass_rate", "false_fail_rate", "precision", "recall")
# Turns one question's numbers into figures. The caller gives it, since statistics draw nothing.
Draw = Callable[[dict[str, Any]], dict[str, dict[str, Any]]]
_MOST_POINTS = 2000


@result_type
class Sweep(Result):
    """The result of `sweep`: errors at each cutoff, and escalation at each pair of lines.

    Errors are counted in runs, and their rates are computed when first read. Grades with a question
    axis add a leading axis to all but `cutoffs` and `lines`. What is undefined is NaN.

    Attributes
    ----------
    cutoffs : ndarray
        The cutoffs. A run's answer is yes when its grade is at or above the cutoff.
    false_passes, false_fails : ndarray
        At each cutoff, the runs of bad cases that pass, and of good cases that fail.
    labelled_fail, labelled_pass : int
        The total runs of bad cases and of good cases.
    agreement : ndarray
        At each cutoff, the share of labelled runs whose answer matches the label.
    false_pass_rate, false_fail_rate : ndarray
        `false_passes` over `labelled_fail`, and `false_fails` over `labelled_pass`.
    precision, recall : ndarray
        Precision and recall at each cutoff, with fail as the positive class.
    positive_class : str
        Always "fail".
    lines : ndarray
        The distinct cutoffs in ascending order, or the 0.01 grid if there are more than 512.
    escalation_rate : ndarray
        At `[i, j]`, the share of cases that escalate with the lines `lines[i]` and `lines[j]`.
    """

    cutoffs: Floats
    false_passes: NDArray[np.int64]
    false_fails: NDArray[np.int64]
    labelled_fail: Any
    labelled_pass: Any
    lines: Floats
    escalation_rate: Floats
    positive_class: str = POSITIVE_CLASS
    _meanings: Sequence[YesMeans]
    _draw: Draw | None

    def _rate(self, count: Any, size: Any) -> Floats:
        rate: Floats = ratio(count, size)
        rate.flags.writeable = False
        return rate

    @property
    def _bad_runs(self) -> Any:
        return np.expand_dims(self.labelled_fail, -1)

    @property
    def _good_runs(self) -> Any:
        return np.expand_dims(self.labelled_pass, -1)

    @cached_property
    def agreement(self) -> Floats:
        runs = self._bad_runs + self._good_runs
        return self._rate(runs - self.false_passes - self.false_fails, runs)

    @cached_property
    def false_pass_rate(self) -> Floats:
        return self._rate(self.false_passes, self._bad_runs)

    @cached_property
    def false_fail_rate(self) -> Floats:
        return self._rate(self.false_fails, self._good_runs)

    @cached_property
    def precision(self) -> Floats:
        caught = self._bad_runs - self.false_passes
        return self._rate(caught, caught + self.false_fails)

    @cached_property
    def recall(self) -> Floats:
        return self._rate(self._bad_runs - self.false_passes, self._bad_runs)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {name: plain(getattr(self, name)) for name in _RATES}

    def _columns(self) -> dict[str, Any]:
        names = (*_RATES, "false_passes", "false_fails")
        columns = long_columns("cutoff", self.cutoffs, {n: getattr(self, n) for n in names})
        return columns | {"positive_class": np.full(len(columns["cutoff"]), self.positive_class)}

    def figures(self, question: int = 0) -> dict[str, "Figure"]:
        """Returns Plotly figures by name: the `rates` at each cutoff, and the `roc` curve.

        `question` is a position on the grades' question axis, if they have one.
        """
        from plotly.graph_objects import Figure

        assert self._draw is not None
        whole_number(question, "question", 0, len(self._meanings) - 1)
        order = np.argsort(self.cutoffs)
        shown = order[np.linspace(0, len(order) - 1, min(len(order), _MOST_POINTS)).astype(int)]
        rates = {name: np.atleast_2d(getattr(self, name))[question, shown] for name in _RATES}
        numbers = {
            "lines": self.cutoffs[shown].tolist(),
            "rates": {name: {"value": plain(values)} for name, values in rates.items()},
            "roc": roc_points(rates["false_fail_rate"], rates["recall"]),
        }
        return {name: Figure(figure) for name, figure in self._draw(numbers).items()}


def roc_points(false_fail_rate: Floats, recall: Floats) -> dict[str, list[float]]:
    """Orders the rates at some cutoffs into a ROC curve, from corner to corner."""
    if np.isnan(false_fail_rate).any() or np.isnan(recall).any():
        return {"x": [], "y": []}
    order = np.lexsort((recall, false_fail_rate))
    return {"x": [0, *false_fail_rate[order].tolist(), 1], "y": [0, *recall[order].tolist(), 1]}


def sweep(
    grades: Any,
    labels: Any,
    *,
    yes_means: str | Sequence[str],
    cutoffs: Any = None,
    draw: Draw | None = None,
) -> Sweep:
    """Count errors at each cutoff. `jevcal.sweep` calls this for arrays, and documents it."""
    given = Grades.of(grades)
    meanings = given.meanings(yes_means)
    ascending, order = (None, slice(None)) if cutoffs is None else ascending_cutoffs(cutoffs)
    swept = _core.sweep(given.values, given.label_codes(labels, meanings), ascending)
    width = len(swept.lines)
    rows = []
    for meaning, counts in zip(meanings, swept.questions, strict=True):
        no_below = counts.no_below.view(np.int64)[order]
        errors = ByAnswer(
            yes=np.subtract(counts.no_runs, no_below, out=no_below),
            no=counts.yes_below.view(np.int64)[order],
        ).by_verdict(meaning)
        runs = ByAnswer(yes=counts.yes_runs, no=counts.no_runs).by_verdict(meaning)
        escalated = counts.escalated.view(np.int64).astype(np.float64)
        rows.append(
            {
                "false_passes": errors.passed,
                "false_fails": errors.failed,
                "labelled_fail": runs.failed,
                "labelled_pass": runs.passed,
                "escalation_rate": ratio(escalated, float(counts.cases)).reshape(width, width),
            }
        )
    return Sweep(
        cutoffs=swept.cutoffs[order],
        lines=swept.lines,
        _meanings=meanings,
        _draw=draw,
        **given.gather_fields(rows),
    )
