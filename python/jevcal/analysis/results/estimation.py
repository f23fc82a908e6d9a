"""Defines the result of `estimate`."""

from dataclasses import dataclass
from typing import Any

from jevcal.analysis.estimation import QuestionEstimate
from jevcal.analysis.results.origin import Sourced
from jevcal.analysis.results.presented import Presented
from jevcal.base.result import ENDS, columns_of, result_type

_COUNTS = ("labels_saved", "labels_needed", "cases", "labelled", "bad")


@dataclass(frozen=True, kw_only=True)
class ExportedSheet:
    """Where a sheet was written, and how many cases it asks labels for."""

    path: str
    cases: int


@result_type
class Estimation(Sourced, Presented):
    """The result of `estimate`: under `questions`, each question's true share of bad cases."""

    confidence: float
    by: str | None
    width: float | None
    exported: ExportedSheet | None
    questions: dict[str, QuestionEstimate]
    _is_suite: bool

    def _headline(self) -> dict[str, Any]:
        return {name: q.fail_rate.value for name, q in list(self.questions.items())[:5]}

    def _columns(self) -> dict[str, Any]:
        rows = [
            {
                "question": name,
                "slice": part,
                **{
                    measure + suffix: getattr(getattr(rate, measure), end)
                    for measure in ("fail_rate", "labels_alone")
                    for suffix, end in ENDS.items()
                },
                **{key: getattr(rate, key) for key in ("grader_alone", *_COUNTS)},
            }
            for name, whole in self.questions.items()
            for part, rate in [(None, whole), *whole.slices.items()]
        ]
        return columns_of(rows)

    def _repr_html_(self) -> str:
        return self._presenter.notebook_view(self)
