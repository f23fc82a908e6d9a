"""The result of `check`."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, question_columns, result_type
from jevcal.certify.recheck import Rechecked
from jevcal.data.amendments import Amendments
from jevcal.data.scales import Scale
from jevcal.gate.lines import Lines
from jevcal.gate.thresholds import SavedBudget, SavedQuestion
from jevcal.production.audits import Audits
from jevcal.rules.measures import Measures
from jevcal.stats.arrays import Resampling


@dataclass(frozen=True, kw_only=True)
class QuestionCheck:
    """Says whether one question's saved lines still hold. In shadow, its causes fail nothing."""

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
    """The result of `check`. `passed` needs no `causes` here, and none in a question that acts."""

    schema: int = JSON_SCHEMA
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
    # Under `budget`: the saved budgets, and what the audits have found.
    budget: SavedBudget | None = None
    audits: Audits | None = None
    questions: dict[str, QuestionCheck]
    notes: tuple[Reason, ...]

    def _columns(self) -> dict[str, Any]:
        causes = [", ".join(cause.code for cause in q.causes) for q in self.questions.values()]
        return question_columns(self.questions, "mode", "rule", "passed") | {"causes": causes}


def question_check(
    saved: SavedQuestion, found: Rechecked, amendments: Amendments, plan: Resampling
) -> QuestionCheck:
    return QuestionCheck(
        mode=saved.mode,
        passed=not found.causes or saved.mode == "shadow",
        causes=tuple(dict.fromkeys(found.causes)),
        lines=saved.lines,
        scale=found.data.question.scale if found.data else None,
        **found.measures(saved.lines, plan),
        amendments=replace(amendments, holds_without=found.holds_unamended),
        rule=found.options.policy.rule,
        **found.options.policy.limits,
    )
