"""The result of `check`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from jevcal.base.reasons import Reason
from jevcal.base.result import Result, result_type
from jevcal.data.scales import Scale
from jevcal.gate.lines import Lines
from jevcal.results.amendments import Amendments
from jevcal.rules.measures import Measures


@dataclass(frozen=True, kw_only=True)
class QuestionCheck:
    """A question in shadow mode can't block a merge, so its causes don't fail the check."""

    mode: str
    passed: bool
    causes: tuple[Reason, ...]
    lines: Lines
    scale: Scale | None
    validation: Measures | None
    evidence: Measures | None
    amendments: Amendments
    rule: str
    max_false_pass: float
    max_false_fail: float
    max_escalation: float | None


@result_type
class Check(Result):
    schema: int
    passed: bool
    source: str
    thresholds: str
    model: str | None
    simulated: bool
    run: str | None
    calibrated_run: str | None
    graded_at: datetime | None
    require: str
    confidence: float
    max_age_days: float
    max_gate_false_fail: float | None
    causes: tuple[Reason, ...]
    questions: dict[str, QuestionCheck]
    notes: tuple[Reason, ...]

    def _columns(self) -> dict[str, Any]:
        each = self.questions.values()
        return {
            "question": list(self.questions),
            **{name: [getattr(q, name) for q in each] for name in ("mode", "rule", "passed")},
            "causes": [", ".join(cause.code for cause in q.causes) for q in each],
        }
