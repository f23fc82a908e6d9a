"""The decision rule, and the reader of `thresholds.toml`. Standard library only."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal, Self

from jevcal.answers import BadAnswerError, is_probability, read_answer
from jevcal.errors import InputError, listed, quoted
from jevcal.lines import Lines, Outcome
from jevcal.textfile import parse_toml, read_settings

THRESHOLDS_SCHEMA = 1


@dataclass(frozen=True)
class SavedQuestion:
    lines: Lines
    mode: Literal["block", "shadow"]
    passing: tuple[str, ...] | None = None
    question_hash: str | None = None
    max_false_pass: float | None = None
    max_false_fail: float | None = None
    max_escalation: float | None = None
    verdict: str | None = None


@dataclass(frozen=True)
class Thresholds:
    model: str | None
    graded_at: datetime | None
    known_bad_hash: str | None
    questions: Mapping[str, SavedQuestion]
    # How a grade table was split and judged, so that `check` reads the same validation cases.
    seed: int = 0
    validation_share: float = 0.5
    confidence: float = 0.95


_RATES = ("pass_line", "fail_line", "max_false_pass", "max_false_fail", "max_escalation")
_WORDS = ("yes_means", "mode", "question_hash", "verdict")


def _require_known(table: Mapping[str, Any], known: list[str]) -> None:
    """A misspelt key would otherwise switch a line or a guard off."""
    if unknown := [key for key in table if key not in known]:
        raise InputError(f"unknown key {quoted(unknown[0])}. The keys are {listed(known, 20)}.")


def _require_text(table: Mapping[str, Any], keys: Iterable[str]) -> None:
    for key in keys:
        if not isinstance(table.get(key, ""), str):
            raise InputError(f"{key} is {quoted(table[key])}. Write it as text, in quotes.")


def _saved_question(table: Any) -> SavedQuestion:
    if not isinstance(table, dict):
        raise InputError("must be a table.")
    _require_known(table, [*_RATES, *_WORDS, "passing"])
    _require_text(table, _WORDS)
    for key in _RATES:
        if not is_probability(table.get(key, 0)):
            raise InputError(f"{key} is {quoted(table[key])}. Give a number from 0 to 1.")
    passing = table.get("passing")
    if passing is not None and not (isinstance(passing, list) and passing):
        raise InputError("passing must list the options or levels that pass.")
    yes_means: Any = table.get("yes_means", "pass" if passing else None)
    if yes_means not in (("pass",) if passing else ("pass", "fail")):
        raise InputError('needs yes_means = "pass" or "fail", or else the passing options.')
    if table.get("mode") not in ("block", "shadow"):
        raise InputError('needs mode = "block" or "shadow".')
    return SavedQuestion(
        Lines(yes_means, table.get("pass_line"), table.get("fail_line")),
        table["mode"],
        tuple(map(str, passing)) if passing else None,
        **{key: table.get(key) for key in (*_RATES[2:], *_WORDS[2:])},
    )


def _moment(value: object) -> datetime | None:
    if value is None:
        return None
    try:
        moment = datetime.fromisoformat(
            value.isoformat() if isinstance(value, date) else f"{value}"
        )
    except ValueError:
        raise InputError(f"graded_at is {quoted(value)}. Write it as 2026-01-31.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def read_thresholds(path: Path) -> Thresholds:
    document = parse_toml(read_settings(path), path)
    where = f"{path}"
    questions = {}
    try:
        if document.get("schema") != THRESHOLDS_SCHEMA:
            raise InputError(
                f"schema is {quoted(document.get('schema'))}, and this jevcal reads "
                f"{THRESHOLDS_SCHEMA}. Upgrade jevcal, or write the file with `jevcal calibrate`."
            )
        _require_known(document, ["schema", *(field.name for field in fields(Thresholds))])
        _require_text(document, ("model", "known_bad_hash"))
        graded_at = _moment(document.get("graded_at"))
        method = {
            k: document[k] for k in ("seed", "validation_share", "confidence") if k in document
        }
        for key, value in method.items():
            if not (type(value) is int and value >= 0 if key == "seed" else is_probability(value)):
                raise InputError(
                    f"{key} is {quoted(value)}. Restore what `jevcal calibrate` wrote."
                )
        if not isinstance(tables := document.get("questions", {}), dict):
            raise InputError("questions must hold one [questions.<id>] table per question.")
        for name, table in tables.items():
            where = f"{path}, question {quoted(name)}"
            questions[name] = _saved_question(table)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    return Thresholds(
        model=document.get("model"),
        graded_at=graded_at,
        known_bad_hash=document.get("known_bad_hash"),
        questions=questions,
        **method,
    )


@dataclass(frozen=True)
class QuestionDecision:
    verdict: Outcome
    mode: str
    grade: float | None
    reason: str | None = None


@dataclass(frozen=True)
class Decision:
    """`verdict` is the overall one, in which only questions in `block` mode count."""

    verdict: Outcome
    questions: Mapping[str, QuestionDecision]
    model: str | None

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
    reason = "the grade is in the band" if verdict == "escalate" else None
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
        blocking = (d.verdict for d in decisions.values() if d.mode == "block")
        return Decision(overall(blocking), decisions, model)
