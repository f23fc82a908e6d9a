"""Defines the result of `compare`."""

from dataclasses import dataclass
from typing import Any

from jevcal.analysis.compared_questions import QuestionComparison
from jevcal.analysis.decisions import DecisionChanges
from jevcal.analysis.results.presented import Presented
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, columns_of, result_type
from jevcal.model.dataset import Dataset


@dataclass(frozen=True, kw_only=True)
class Grader:
    source: str
    model: str | None
    run: str | None


@result_type
class Comparison(Presented):
    """Holds the result of `compare`, with a verdict overall and one for each question.

    A verdict is `worse`, `mixed`, `cannot_tell` or `no_worse`.
    """

    schema: int = JSON_SCHEMA
    verdict: str
    better: bool
    passed: bool
    old: Grader
    new: Grader
    simulated: bool
    lines_from: str | None
    strict: bool
    tuning_only: bool
    confidence: float
    margin: float
    min_change: dict[str, float]
    decisions: DecisionChanges | None = None
    questions: dict[str, QuestionComparison]
    notes: tuple[Reason, ...]
    _dataset: Dataset

    def _headline(self) -> dict[str, Any]:
        models = {"old": self.old.model, "new": self.new.model}
        return {"verdict": self.verdict, **models, "passed": self.passed}

    def _columns(self) -> dict[str, Any]:
        rows = [
            {"question": name, "verdict": question.verdict, "measure": measure, **vars(change)}
            for name, question in self.questions.items()
            for measure, change in question.measures.items()
        ]
        return columns_of(rows) if rows else {}
