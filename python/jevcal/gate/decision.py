"""Decides on one change. `decide` is the only place that grants approval."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

from jevcal.base.hashing import content_hash
from jevcal.base.reasons import Reason
from jevcal.model.answers import BadAnswerError, read_answer
from jevcal.model.diffs.contents import content_doubts
from jevcal.model.doubts import Escalation, withholds_approval
from jevcal.model.state_shapes import StateShape, is_empty
from jevcal.model.status import Status
from jevcal.model.thresholds import SavedQuestion, Thresholds
from jevcal.stats.lines import IN_BAND, GateVerdict, overall

OTHER_WORDING = "the question is not the one that was calibrated"
FAILS_TOO_OFTEN = "it fails this change, but has been shown to fail too many good ones"


@dataclass(frozen=True, kw_only=True)
class ProposedChange:
    """What is known of a change, beside the grader's reply. None stands for unknown."""

    state: object = None
    # The questions as they were asked.
    questions: Mapping[str, Any] | None = None
    # The caller's word on what the state can't show, such as a table's `eligible` column.
    is_eligible: bool | None = None
    # What the caller knows against approving it.
    doubts: Sequence[Reason] = ()


@dataclass(frozen=True)
class QuestionDecision:
    """One question's verdict on a change, with its grade and, if it escalates, the reason."""

    verdict: GateVerdict
    mode: str
    grade: float | None
    reason: str | None = None

    @property
    def objection(self) -> GateVerdict:
        """What it adds to the overall verdict. A veto objects to a fail, and to no answer."""
        if self.mode == "shadow" or (self.mode == "veto" and self.reason == IN_BAND):
            return "pass"
        return self.verdict


@dataclass(frozen=True)
class Decision:
    """The gate's answer.

    A `verdict` of pass is only no objection, unless `approved` is true too. `doubts` say what
    would keep a pass from being approved.
    """

    verdict: GateVerdict
    questions: Mapping[str, QuestionDecision]
    model: str | None
    approved: bool = False
    doubts: tuple[Reason, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Returns the decision as plain dicts and tuples."""
        return asdict(self)


def _decide_answer(question: SavedQuestion, raw: object) -> QuestionDecision:
    try:
        if question.scale:
            raise BadAnswerError(f"the lines are for scores on the scale {question.scale}")
        answer = read_answer(raw, None if question.passing else "noul")
        if question.passing and answer.type == "noul":
            raise BadAnswerError("the answer is a noul, not a choice or a score")
        if (grade := answer.grade(question.passing)) is None:
            raise BadAnswerError("the answer has no probabilities")
    except BadAnswerError as error:
        return QuestionDecision("escalate", question.mode, grade=None, reason=str(error))
    verdict = question.lines.decide(grade)
    reason = IN_BAND if verdict == "escalate" else None
    return QuestionDecision(verdict=verdict, mode=question.mode, grade=grade, reason=reason)


def _is_calibrated(saved: SavedQuestion, asked: Any) -> bool:
    """A wording with no saved hash can't be verified, so it is not the calibrated one."""
    given = asked.model_dump() if hasattr(asked, "model_dump") else asked
    if not isinstance(given, Mapping):
        return False
    parts = ("type", "instructions", "criteria")
    request = {key: given[key] for key in parts if given.get(key) is not None}
    return content_hash(request) == saved.question_hash


def _doubts_about(
    thresholds: Thresholds, model: object, change: ProposedChange
) -> Iterator[Reason]:
    calibrated, state = thresholds.model, change.state
    if calibrated is not None and model != calibrated:
        message = f"{model or 'no model'} answered, but the lines are for {calibrated}"
        yield Escalation("model_changed", message)
    if state is not None and is_empty(state):
        yield Escalation("empty_change", "the state is empty")
    elif state is not None and (shape := thresholds.state_shape) and not shape.fits(state):
        message = f"the state is {StateShape.of([state])}, but the lines are for {shape}"
        yield Escalation("other_shape", message)
    yield from (*thresholds.approve.doubts(state), *content_doubts(state))
    if change.is_eligible is False:
        yield Reason("ineligible", "The change was given as not eligible.")
    elif change.is_eligible is None and thresholds.budget and thresholds.budget.only_if_eligible:
        yield Reason(
            "ineligible",
            "The lines hold only for changes that the table's `eligible` column would let in. "
            "Say that this is one with `eligible=True`.",
        )


def decide(status: Status, change: ProposedChange, reply: Mapping[str, Any]) -> Decision:
    """Gives the verdict on a reply, and approves a pass only if nothing puts it in doubt."""
    model = reply.get("model")
    answers = reply["answers"] if isinstance(reply.get("answers"), Mapping) else {}
    doubts = [*change.doubts, *_doubts_about(status.thresholds, model, change), *status.doubts]
    doubts += status.doubts_about(change.state)
    escalation = next((doubt for doubt in doubts if isinstance(doubt, Escalation)), None)
    asked = change.questions
    decisions = {}
    for name, question in status.thresholds.questions.items():
        decision = _decide_answer(question, answers.get(name))
        if escalation:
            decision = replace(decision, verdict="escalate", reason=escalation.message)
        elif asked is not None and not _is_calibrated(question, asked.get(name)):
            decision = replace(decision, verdict="escalate", grade=None, reason=OTHER_WORDING)
        elif decision.verdict == "fail" and status.has_stopped_blocking(name):
            decision = replace(decision, verdict="escalate", reason=FAILS_TOO_OFTEN)
        decisions[name] = decision
    verdict = "escalate" if escalation else overall(each.objection for each in decisions.values())
    return Decision(
        verdict=verdict,
        questions=decisions,
        model=model,
        approved=verdict == "pass" and status.may_approve and not withholds_approval(doubts),
        doubts=tuple(dict.fromkeys(doubt for doubt in doubts if withholds_approval([doubt]))),
    )
