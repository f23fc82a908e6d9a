"""The decision rule. Standard library only."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from jevcal.answers import BadAnswerError, read_answer
from jevcal.errors import InputError, quoted
from jevcal.lines import Outcome
from jevcal.saved import SavedQuestion, Thresholds, read_thresholds

IN_BAND = "the grade is in the band"


@dataclass(frozen=True)
class QuestionDecision:
    verdict: Outcome
    mode: str
    grade: float | None
    reason: str | None = None

    @property
    def objection(self) -> Outcome:
        """What it adds to the overall verdict. A veto objects to a fail, and to no answer."""
        if self.mode == "shadow" or (self.mode == "veto" and self.reason == IN_BAND):
            return "pass"
        return self.verdict


@dataclass(frozen=True)
class Decision:
    """An overall `verdict` of pass is only no objection, unless the change is `approved` too."""

    verdict: Outcome
    questions: Mapping[str, QuestionDecision]
    model: str | None
    approved: bool = False

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def overall(verdicts: Iterable[str]) -> Outcome:
    given = set(verdicts)
    return "fail" if "fail" in given else "escalate" if "escalate" in given else "pass"


def _decide_answer(question: SavedQuestion, raw: object) -> QuestionDecision:
    try:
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

    def decide(self, reply: Any) -> Decision:
        """Takes the reply as a dict or as the official SDK's object.

        A missing or impossible answer escalates its question. A reply from any model but the
        calibrated one escalates everything.
        """
        body = reply.model_dump() if hasattr(reply, "model_dump") else reply
        if not isinstance(body, Mapping):
            raise InputError(f"a reply must be a dict or the SDK's object, not {quoted(reply)}.")
        model = body.get("model")
        calibrated = self._thresholds.model
        answers = body["answers"] if isinstance(body.get("answers"), Mapping) else {}
        decisions = {
            name: _decide_answer(question, answers.get(name))
            for name, question in self._thresholds.questions.items()
        }
        if calibrated is not None and model != calibrated:
            reason = f"{model or 'no model'} answered, but the lines are for {calibrated}"
            doubted = {
                name: QuestionDecision(
                    verdict="escalate", mode=decision.mode, grade=decision.grade, reason=reason
                )
                for name, decision in decisions.items()
            }
            return Decision("escalate", doubted, model)
        verdict = overall(decision.objection for decision in decisions.values())
        blocks = any(decision.mode == "block" for decision in decisions.values())
        return Decision(verdict, decisions, model, approved=blocks and verdict == "pass")
