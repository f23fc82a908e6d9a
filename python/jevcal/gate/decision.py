"""The decision rule. Standard library only."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

from jevcal.base.errors import InputError, quoted
from jevcal.base.hashing import content_hash
from jevcal.gate.answers import BadAnswerError, read_answer
from jevcal.gate.lines import GateVerdict
from jevcal.gate.model_names import is_moving
from jevcal.gate.states import StateShape, is_empty
from jevcal.gate.thresholds import SavedQuestion, Thresholds, read_thresholds

OTHER_WORDING = "the question is not the one that was calibrated"
IN_BAND = "the grade is in the band"


@dataclass(frozen=True)
class QuestionDecision:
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
    """An overall `verdict` of pass is only no objection, unless the change is `approved` too."""

    verdict: GateVerdict
    questions: Mapping[str, QuestionDecision]
    model: str | None
    approved: bool = False

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def overall(verdicts: Iterable[str]) -> GateVerdict:
    given = set(verdicts)
    return "fail" if "fail" in given else "escalate" if "escalate" in given else "pass"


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
        return QuestionDecision(
            verdict="escalate", mode=question.mode, grade=None, reason=str(error)
        )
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


class Gate:
    """Applies saved lines to API replies: `Gate.load("thresholds.toml").decide(reply).verdict`."""

    def __init__(self, thresholds: Thresholds) -> None:
        self._thresholds = thresholds

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        thresholds = read_thresholds(Path(path))
        if not thresholds.questions:
            raise InputError(f"{path}: has no questions. Write it with `jevcal calibrate`.")
        return cls(thresholds)

    def _doubt(self, model: object, state: object) -> str | None:
        """Why no grade of this reply can be trusted."""
        calibrated = self._thresholds.model
        if calibrated is not None and model != calibrated:
            return f"{model or 'no model'} answered, but the lines are for {calibrated}"
        if state is None:
            return None
        if is_empty(state):
            return "the state is empty"
        if (shape := self._thresholds.state_shape) and not shape.fits(state):
            return f"the state is {StateShape.of([state])}, but the lines are for {shape}"
        return None

    def decide(
        self, reply: Any, *, state: object = None, questions: Mapping[str, Any] | None = None
    ) -> Decision:
        """Takes the reply as a dict or as the official SDK's object.

        A missing or impossible answer escalates its question. A reply from any model but the
        calibrated one escalates everything. A reply doesn't say what was asked: give the request's
        `state` and `questions` too, and an empty state, another shape or another wording escalates.
        """
        body = reply.model_dump() if hasattr(reply, "model_dump") else reply
        if not isinstance(body, Mapping):
            raise InputError(f"a reply must be a dict or the SDK's object, not {quoted(reply)}.")
        model = body.get("model")
        answers = body["answers"] if isinstance(body.get("answers"), Mapping) else {}
        doubt = self._doubt(model, state)
        decisions = {}
        for name, question in self._thresholds.questions.items():
            decision = _decide_answer(question, answers.get(name))
            if doubt:
                decision = replace(decision, verdict="escalate", reason=doubt)
            elif questions is not None and not _is_calibrated(question, questions.get(name)):
                decision = replace(decision, verdict="escalate", grade=None, reason=OTHER_WORDING)
            decisions[name] = decision
        verdict = "escalate" if doubt else overall(each.objection for each in decisions.values())
        # A mode that was set by hand can block, but only a certificate approves.
        may_approve = any(
            question.mode == "block"
            and question.may_approve is not False
            and question.verdict not in ("unproven", "failed")
            for question in self._thresholds.questions.values()
        )
        # With no name, or behind an alias, the model may not be the one that was calibrated.
        is_pinned = self._thresholds.model is not None and not is_moving(self._thresholds.model)
        approved = verdict == "pass" and may_approve and is_pinned
        return Decision(verdict=verdict, questions=decisions, model=model, approved=approved)
