"""The result of `compare`."""

from dataclasses import dataclass
from typing import Any

from jevcal.analysis.comparison import Paired
from jevcal.base.reasons import Reason
from jevcal.base.result import result_type
from jevcal.data.dataset import Dataset
from jevcal.data.pairing import Matched
from jevcal.gate.lines import Lines
from jevcal.results.presented import Presented


@dataclass(frozen=True, kw_only=True)
class Grader:
    source: str
    model: str | None
    run: str | None


@dataclass(frozen=True, kw_only=True)
class QuestionComparison(Paired):
    """The measures are those of the sampled cases. `verdict` allows for `band` too."""

    reasons: tuple[Reason, ...]
    advice: tuple[Reason, ...]
    mode: str | None
    old_lines: Lines | None
    new_lines: Lines | None
    suggested_lines: Lines | None
    band: Paired | None
    missing_cases: tuple[str, ...]
    passed: bool
    _matched: Matched


@result_type
class Comparison(Presented):
    schema: int
    verdict: str
    better: bool
    passed: bool
    old: Grader
    new: Grader
    simulated: bool
    lines_from: str
    strict: bool
    tuning_only: bool
    confidence: float
    margin: float
    min_change: dict[str, float]
    questions: dict[str, QuestionComparison]
    notes: tuple[Reason, ...]
    _dataset: Dataset

    def _headline(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "old": self.old.model,
            "new": self.new.model,
            "passed": self.passed,
        }

    def _columns(self) -> dict[str, Any]:
        rows = [
            {"question": name, "verdict": question.verdict, "measure": measure, **vars(change)}
            for name, question in self.questions.items()
            for measure, change in question.measures.items()
        ]
        return {key: [row[key] for row in rows] for key in (rows[0] if rows else ())}
