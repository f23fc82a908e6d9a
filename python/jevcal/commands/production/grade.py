"""Grades one change at the saved lines, and records it in the journal."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jevcal.commands.saved_lines import means_the_same
from jevcal.commands.suite.run import service_settings
from jevcal.data.config import Service, Setup, read_config
from jevcal.data.dataset import is_simulated
from jevcal.data.questions import Question
from jevcal.data.states import check_state, state_text
from jevcal.errors import InputError
from jevcal.files.json import parse_json
from jevcal.gate import Decision, Gate, QuestionDecision, overall
from jevcal.grader.client import Client
from jevcal.grader.endpoint import Endpoint, choose_model
from jevcal.grader.failures import FATAL
from jevcal.grader.tokens import TokenEstimate, tokens_in
from jevcal.reasons import Reason
from jevcal.result import JSON_SCHEMA
from jevcal.results.grade import GradeResult
from jevcal.saved import SavedQuestion, Thresholds, read_thresholds
from jevcal.suites.journal import Entry, Graded, OldGrade, add_entry, journal_path
from jevcal.suites.run_log import Outcome
from jevcal.suites.suite import config_path
from jevcal.textfile import decode

# Someone is waiting on this one request, unlike a run's.
_RETRIES = 3


def read_change(raw: bytes, name: str, *, is_json: bool) -> Any:
    text = state_text(decode(raw, name))
    if not text.strip():
        raise InputError(
            f"{name}: is empty, so there is no change to grade. Check how it was made."
        )
    return parse_json(text, name) if is_json else text


def _thresholds(
    setup: Setup, path: Path | None, *, shadow: bool, notes: list[Reason]
) -> Thresholds:
    usual = setup.path.with_name("thresholds.toml")
    if path is not None or usual.exists():
        thresholds = read_thresholds(path or usual)
    elif shadow:
        notes.append(
            Reason(
                "starting_lines",
                "There is no thresholds.toml yet, so these are the starting lines.",
            )
        )
        starts = {
            name: SavedQuestion(
                lines=q.policy.start(q.yes_means),
                mode="shadow",
                passing=q.passing,
                question_hash=q.hash,
            )
            for name, q in setup.asked.items()
            if q.yes_means
        }
        thresholds = Thresholds(model=None, graded_at=None, known_bad_hash=None, questions=starts)
    else:
        raise InputError(
            f"{usual}: not there yet. Write it with `jevcal calibrate --write`, or grade with "
            "--shadow."
        )
    if not thresholds.questions:
        raise InputError(
            f"{path or usual}: no question has lines. Give one yes_means or passing, and calibrate."
        )
    if not shadow and not thresholds.acting:
        notes.append(
            Reason(
                "nothing_blocks", "No question is in block or veto mode, so none can stop a change."
            )
        )
    return thresholds


def _decide(thresholds: Thresholds, asked: Mapping[str, Question], outcome: Outcome) -> Decision:
    answers = {name: outcome.answers[name] for name in outcome.answered}
    decision = Gate(thresholds).decide({"model": outcome.model, "answers": answers})
    questions = dict(decision.questions)
    for name, saved in thresholds.questions.items():
        question = asked.get(name)
        reason = outcome.error.message if outcome.error else outcome.errors.get(name)
        if (
            question is None
            or saved.question_hash not in (None, question.hash)
            or not means_the_same(saved, question)
        ):
            reason = "the question is not the one that was calibrated"
        if reason:
            questions[name] = QuestionDecision(
                verdict="escalate", mode=saved.mode, grade=None, reason=reason
            )
    doubted = outcome.error is not None or thresholds.model not in (None, outcome.model)
    verdict = "escalate" if doubted else overall(q.objection for q in questions.values())
    return replace(
        decision,
        verdict=verdict,
        questions=questions,
        approved=decision.approved and verdict == "pass",
    )


async def _ask(
    endpoint: Endpoint, service: Service, state: Any, model: str, questions: list[Question]
) -> dict[str, Any]:
    async with Client(endpoint, service) as client:
        return await client.ask(state, model, questions, tokens=0)


def grade(
    folder: Path,
    state: Any,
    endpoint: Endpoint,
    *,
    change_id: str | None,
    thresholds: Path | None,
    journal: Path | None,
    model: str | None,
    shadow: bool,
    old: OldGrade,
    service: Mapping[str, Any],
) -> GradeResult:
    setup = read_config(config_path(folder))
    notes = list[Reason]()
    saved = _thresholds(setup, thresholds, shadow=shadow, notes=notes)
    state_hash = check_state(state, "the change")
    configured = setup.config.service
    settings = service_settings(
        configured.model_copy(update={"retries": min(configured.retries, _RETRIES)}), service
    )
    questions = list(setup.asked.values())
    started = time.perf_counter()
    fields = asyncio.run(
        _ask(endpoint, settings, state, choose_model(model, setup.config.model), questions)
    )
    outcome = Outcome(**fields, state_hash=state_hash)
    decision = _decide(saved, setup.asked, outcome)
    tokens = (
        0
        if outcome.error
        else outcome.input_tokens or TokenEstimate(questions).of(tokens_in(state))
    )
    entry = Entry(
        **dict(outcome),
        id=change_id or state_hash[:12],
        state=state,
        shadow=shadow,
        verdict=decision.verdict,
        approved=decision.approved and not shadow,
        questions={name: Graded(**asdict(q)) for name, q in decision.questions.items()},
        seconds=round(time.perf_counter() - started, 3),
        cost=settings.cost(tokens),
        old=old,
    )
    add_entry(path := journal_path(folder, journal), entry)
    error = None
    if failure := outcome.error:
        error = Reason(failure.kind, f"{failure.message}. {FATAL.get(failure.kind, '')}".strip())
    return GradeResult(
        schema=JSON_SCHEMA,
        id=entry.id,
        verdict=entry.verdict,
        approved=bool(entry.approved),
        verdict_of_all=entry.verdict_of_all,
        shadow=shadow,
        model=outcome.model,
        simulated=is_simulated(outcome.model),
        questions=decision.questions,
        error=error,
        service_failed=error is not None and not outcome.refused,
        journal=str(path),
        notes=tuple(notes),
    )
