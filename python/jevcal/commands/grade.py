"""Grades one change at the saved lines, and records it in the journal."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from jevcal.base.errors import InputError, quoted
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA
from jevcal.base.text_files import decode
from jevcal.certify.saved_lines import changed_git_settings, means_the_same
from jevcal.data.config import Service, Setup, config_path, read_config, service_settings
from jevcal.data.questions import Question
from jevcal.data.read_options import PathLike, unknown_version
from jevcal.data.states import check_state, state_text
from jevcal.files.json import parse_json
from jevcal.files.models import checked
from jevcal.files.storage import UnreadableRecordError
from jevcal.gate.decision import Decision, Gate
from jevcal.gate.model_names import is_alias, is_simulated
from jevcal.gate.states import StateShape, is_empty, names_a_binary_file
from jevcal.gate.thresholds import SavedQuestion, Thresholds, read_thresholds
from jevcal.grader.client import Client
from jevcal.grader.endpoint import Endpoint, choose_model, has_price, without_price
from jevcal.grader.tokens import TokenEstimate, tokens_in
from jevcal.grader.waiting import wait_for
from jevcal.results.grade import GradeResult
from jevcal.suites.cases.state_shapes import other_shape
from jevcal.suites.journal import Entry, JournalGrade, OldGrade, add_entry, journal_path
from jevcal.suites.runs.records import RequestRecord

# Someone is waiting on this one request, unlike a run's.
_RETRIES = 3
# With these, the grader has not read the change as it was calibrated to.
_NEVER_APPROVED = (
    "other_shape",
    "binary_files",
    "paths_left_out",
    "one_commit",
    "git_settings_changed",
)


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


def _decide(
    thresholds: Thresholds, asked: Mapping[str, Question], state: Any, outcome: RequestRecord
) -> Decision:
    """As `Gate` decides, with what only the suite and the request can tell."""
    calibrated = {
        name: question.request
        for name, question in asked.items()
        if name in thresholds.questions and means_the_same(thresholds.questions[name], question)
    }
    reply = {
        "model": outcome.model,
        "answers": {name: outcome.answers[name] for name in outcome.answered},
    }
    decision = Gate(thresholds).decide(reply, state=state, questions=calibrated)
    doubt = outcome.error.message if outcome.error else None
    if thresholds.model is None and thresholds.acting:
        doubt = doubt or "the thresholds name no model, so they may be for another"
    questions = {}
    for name, found in decision.questions.items():
        reason = doubt or outcome.errors.get(name)
        questions[name] = replace(found, verdict="escalate", reason=reason) if reason else found
    if doubt:
        return replace(decision, verdict="escalate", questions=questions, approved=False)
    return replace(decision, questions=questions)


def _cautions(folder: Path, saved: Thresholds, state: Any, model: str | None) -> Iterator[Reason]:
    if model and is_alias(model):
        yield unknown_version(model)
    # A file of the second schema has the shape itself, and its gate escalates.
    if saved.state_shape is None and (usual := other_shape(folder, state)):
        yield Reason(
            "other_shape",
            f"The state is {StateShape.of([state])}, but the suite's are {usual}, so its grades "
            "say little and approve nothing. Check --json-state.",
        )


def _has_binary_file(state: Any) -> bool:
    diff = state.get("diff") if isinstance(state, dict) else state
    return isinstance(diff, str) and names_a_binary_file(diff)


def _record(path: Path, entry: Entry) -> Iterator[Reason]:
    """The verdict stands, whatever becomes of the journal."""
    try:
        try:
            add_entry(path, entry)
        except UnreadableRecordError:
            add_entry(path, entry.model_copy(update={"state": None}))
            yield Reason(
                "not_journalled",
                "The change is too large for the journal, which has only its verdict.",
            )
    except InputError as error:
        yield Reason("not_journalled", f"The verdict is not in the journal. {error}")


async def _ask(
    endpoint: Endpoint, service: Service, state: Any, model: str, questions: list[Question]
) -> dict[str, Any]:
    async with Client(endpoint, service) as client:
        return await client.ask(state, model, questions, tokens=0)


def _from_git(
    setup: Setup, repo: Path, revisions: str, title: str | None, notes: list[Reason]
) -> str:
    from jevcal.readers.git.changes import remarks_on
    from jevcal.readers.git.history import read_range
    from jevcal.readers.git.repository import Repository

    change = read_range(Repository(repo), revisions, setup.config.git, title)
    if not change.state:
        filtered = " that the path filters keep" * bool(change.remarks)
        raise InputError(
            f"{quoted(revisions)} changes no file{filtered}, so there is nothing to grade."
        )
    notes += remarks_on([change])
    if ".." not in revisions:
        message = f"Only the one commit was graded. For a branch, give BASE..{revisions}."
        notes.append(Reason("one_commit", message))
    return change.state


def grade(
    suite: PathLike,
    state: Any = None,
    *,
    from_git: str | None = None,
    repo: PathLike = ".",
    title: str | None = None,
    id: str | None = None,
    shadow: bool = False,
    old_verdict: str | None = None,
    old_seconds: float | str | None = None,
    old_cost: float | str | None = None,
    thresholds: PathLike | None = None,
    journal: PathLike | None = None,
    model: str | None = None,
    base_url: str | None = None,
    timeout: float | None = None,
    retries: int | None = None,
) -> GradeResult:
    """Grades one change, given as a `state` or as a git range, and records it in the journal.

    The options are those of `jevcal grade`.
    """
    folder = Path(suite)
    old = checked(
        OldGrade,
        {"verdict": old_verdict, "seconds": old_seconds, "cost": old_cost},
        "the old grader's options",
    )
    setup = read_config(config_path(folder))
    endpoint = Endpoint.find(base_url, setup.config.service)
    notes: list[Reason] = []
    if (state is None) == (from_git is None) or (title and from_git is None):
        raise InputError("give a change or --from-git, and --title only with --from-git.")
    if from_git is not None:
        state = _from_git(setup, Path(repo), from_git, title, notes)
    service = {"timeout": timeout, "retries": retries}
    saved = _thresholds(setup, Path(thresholds) if thresholds else None, shadow=shadow, notes=notes)
    if from_git is not None:
        notes += changed_git_settings(saved, setup.config.git.in_words)
    state_hash = check_state(state, "the change")
    if is_empty(state):
        raise InputError(
            "the state is empty, so there is no change to grade. Check how it was made."
        )
    configured = setup.config.service
    settings = service_settings(
        configured.model_copy(update={"retries": min(configured.retries, _RETRIES)}), service
    )
    model = choose_model(settings, model, setup.config.model)
    if not (priced := has_price(settings, base_url, model)):
        settings = without_price(settings)
    questions = list(setup.asked.values())
    started = time.perf_counter()
    fields = wait_for(_ask(endpoint, settings, state, model, questions))
    outcome = RequestRecord(**fields, state_hash=state_hash)
    decision = _decide(saved, setup.asked, state, outcome)
    notes += _cautions(folder, saved, state, outcome.model)
    if from_git is None and _has_binary_file(state):
        notes.append(Reason("binary_files", "The change has a binary file, which no grader reads."))
    doubted = shadow or any(note.code in _NEVER_APPROVED for note in notes)
    tokens = outcome.input_tokens or (
        0 if outcome.error else TokenEstimate(questions, endpoint.route).of(tokens_in(state))
    )
    entry = Entry(
        **dict(outcome),
        id=(id or state_hash[:12]).encode(errors="backslashreplace").decode(),
        state=state,
        shadow=shadow,
        verdict=decision.verdict,
        approved=decision.approved and not doubted,
        questions={name: JournalGrade(**asdict(q)) for name, q in decision.questions.items()},
        seconds=round(time.perf_counter() - started, 3),
        cost=outcome.charge(settings, tokens),
        priced=priced or "cost" in outcome.usage,
        old=old,
    )
    notes += _record(path := journal_path(folder, Path(journal) if journal else None), entry)
    error = None
    if failure := outcome.error:
        error = Reason(failure.kind, f"{failure.message}. {endpoint.advice(failure.kind)}".strip())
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
