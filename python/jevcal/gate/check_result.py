"""The result of `check`."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from jevcal.base.errors import listed
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, question_columns, result_type
from jevcal.calibration.rules.measures import Measures
from jevcal.gate.audits import Audits
from jevcal.gate.checks.recheck import Rechecked
from jevcal.gate.status import CheckedStatus
from jevcal.model.amendments import Amendments
from jevcal.model.model_names import is_simulated
from jevcal.model.scales import Scale
from jevcal.model.status import Objection
from jevcal.model.thresholds import SavedBudget, SavedQuestion
from jevcal.stats.arrays import Resampling
from jevcal.stats.lines import Lines


@dataclass(frozen=True, kw_only=True)
class QuestionCheck:
    """Says whether one question's saved lines still hold. In shadow, its causes fail nothing."""

    mode: str
    passed: bool
    causes: tuple[Objection, ...]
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
    """The result of `check`. `passed` needs no `causes` here, and none in a question that acts.

    `may_approve` and `may_block` say what the gate may do now, and `summary` says why. Lines
    that were given as options are no gate, and may do neither.
    """

    schema: int = JSON_SCHEMA
    passed: bool
    may_approve: bool
    may_block: bool
    summary: str
    source: str
    # The file of lines, or None where they were given as options.
    thresholds: str | None
    model: str | None
    simulated: bool
    run: str | None
    calibrated_run: str | None
    graded_at: datetime | None
    require: str
    confidence: float
    max_age_days: float
    max_gate_false_fail: float | None
    causes: tuple[Objection, ...]
    # Under `budget`: the saved budgets, and what the audits have found.
    budget: SavedBudget | None = None
    audits: Audits | None = None
    questions: dict[str, QuestionCheck]
    notes: tuple[Reason, ...]
    _status: CheckedStatus

    def _columns(self) -> dict[str, Any]:
        causes = [", ".join(cause.code for cause in q.causes) for q in self.questions.values()]
        return question_columns(self.questions, "mode", "rule", "passed") | {"causes": causes}


def _question_check(
    saved: SavedQuestion, found: Rechecked, amendments: Amendments, plan: Resampling
) -> QuestionCheck:
    return QuestionCheck(
        mode=saved.mode,
        passed=not found.objections or saved.mode == "shadow",
        causes=tuple(dict.fromkeys(found.objections)),
        lines=saved.lines,
        scale=found.data.question.scale if found.data else None,
        **found.measures(saved.lines, plan),
        amendments=replace(amendments, holds_without=found.holds_unamended),
        rule=found.options.policy.rule,
        **found.options.policy.limits,
    )


def check_result(
    status: CheckedStatus, source: str, thresholds: str | None, require: str, max_age_days: float
) -> Check:
    """Describes a status, with each question's rates at its saved lines."""
    saved, newest = status.thresholds, status.found.newest
    asked = newest.questions if newest else {}
    plan = Resampling(confidence=saved.confidence)
    # Given lines approve nothing anyway, so what would stop their approvals is of no interest.
    doubts = status.doubts if thresholds else []
    notes = [*status.notes, *(each for each in doubts if each not in status.objections)]
    questions = {}
    for name, each in status.found.questions.items():
        amendments = newest.labels.amendments(name) if newest and name in asked else Amendments()
        questions[name] = _question_check(saved.questions[name], each, amendments, plan)
        amended = questions[name].amendments.reasons()
        notes += (*each.notes, *(Reason(r.code, f"{name}: {r.message}") for r in amended))
    if unsaved := [name for name in asked if name not in saved.questions]:
        message = f"Not in the thresholds, so not checked: {listed(unsaved)}."
        notes.append(Reason("not_calibrated", message))
    model = newest.model if newest else None
    summary = status.summary
    if thresholds is None:
        summary = f"The labels {'do not ' if status.objections else ''}support the given lines."
    return Check(
        passed=not status.objections,
        may_approve=status.may_approve,
        may_block=status.may_block and thresholds is not None,
        summary=summary,
        source=source,
        thresholds=thresholds,
        model=model,
        simulated=is_simulated(model),
        run=newest.run if newest else None,
        calibrated_run=status.found.calibrated_run,
        graded_at=status.graded_at,
        require=require,
        confidence=saved.confidence,
        max_age_days=max_age_days,
        max_gate_false_fail=saved.max_gate_false_fail,
        causes=tuple(each for each in status.objections if each.question is None),
        budget=saved.budget,
        audits=status.audits,
        questions=questions,
        notes=tuple(notes),
        _status=status,
    )
