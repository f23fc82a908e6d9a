"""Grades one change at the saved lines, gathers the doubts about it, and journals the decision."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jevcal.base.errors import InputError
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, result_type
from jevcal.gate.change import state_from_git, without_suite
from jevcal.gate.decision import Decision, ProposedChange, QuestionDecision, decide
from jevcal.gate.first_grades import EarlierJobs, FirstGrades
from jevcal.git.history import read_range
from jevcal.git.repository import Repository
from jevcal.git.snapshot import commit_working_tree
from jevcal.grader.client import Client
from jevcal.grader.endpoint import Endpoint, GraderChoice
from jevcal.grader.simulator.standing_in import service_to_ask, simulator_if_asked
from jevcal.grader.tokens import TokenEstimate, tokens_in
from jevcal.grader.waiting import wait_for
from jevcal.model.answers import grade_in, is_probability
from jevcal.model.config import (
    Setup,
    changed_git_settings,
    config_path,
    read_config,
    service_settings,
)
from jevcal.model.diffs.contents import content_doubts, moving_doubts, suite_paths
from jevcal.model.diffs.credentials import mask_credentials
from jevcal.model.doubts import Escalation, Harmless, withholds_approval
from jevcal.model.model_names import is_alias, is_simulated, is_stand_in
from jevcal.model.questions import Question
from jevcal.model.read_options import PathLike, unknown_version
from jevcal.model.state_shapes import is_empty
from jevcal.model.states import check_state
from jevcal.model.status import DEFAULT_MAX_AGE_DAYS, Status, require_age_limit
from jevcal.model.thresholds import SavedQuestion, Thresholds
from jevcal.model.thresholds_reader import read_thresholds
from jevcal.suite.journal import Journal
from jevcal.suite.journal_entry import (
    Entry,
    JournalGrade,
    OldGrade,
    Override,
    in_sample,
    is_too_long_to_keep,
)
from jevcal.suite.runs.records import RequestRecord

if TYPE_CHECKING:
    from jevcal.gate.feedback import Feedback

# Someone is waiting on this one request, unlike a run's.
_RETRIES = 3


@dataclass(frozen=True, kw_only=True)
class GradeOptions:
    """The options of `grade`, which describes them."""

    suite: PathLike
    state: Any = None
    from_git: str | None = None
    repo: PathLike = "."
    title: str | None = None
    id: str | None = None
    shadow: bool = False
    old: OldGrade = field(default_factory=OldGrade)
    thresholds: PathLike | None = None
    journal: PathLike | None = None
    model: str | None = None
    base_url: str | None = None
    simulate: bool = False
    timeout: float | None = None
    retries: int | None = None
    uncommitted: bool = False
    locate: bool = True
    max_age_days: float = DEFAULT_MAX_AGE_DAYS
    # A person's override of this change, which the journal keeps.
    override: Override | None = None
    # Where the suite lies in the repository, if `suite` is only a copy of it.
    suite_in_repo: str | None = None
    # The suite's status, if the caller has computed it already.
    status: Status | None = None
    earlier: EarlierJobs = field(default_factory=EarlierJobs)


@result_type
class GradeResult(Result):
    """The result of `grade`. Only `approved` lets a change go without review.

    `verdict` counts the questions in block and veto mode, and `verdict_of_all` counts every one.
    """

    schema: int = JSON_SCHEMA
    id: str
    verdict: str
    approved: bool
    verdict_of_all: str
    shadow: bool
    model: str | None
    simulated: bool
    questions: Mapping[str, QuestionDecision]
    error: Reason | None
    service_failed: bool
    journal: str
    # For each question that failed the change: what to tell its author.
    objections: tuple["Feedback", ...] = ()
    notes: tuple[Reason, ...]


def lines_in_force(
    setup: Setup, path: Path | None, *, shadow: bool, notes: list[Reason]
) -> Thresholds:
    usual = setup.path.with_name("thresholds.toml")
    if path is not None or usual.exists():
        thresholds = read_thresholds(path or usual)
    elif shadow:
        message = "There is no thresholds.toml yet, so these are the starting lines."
        notes.append(Harmless("starting_lines", message))
        starts = {
            name: SavedQuestion(
                lines=q.policy.start(q.yes_means),
                mode="shadow",
                passing=q.passing,
                question_hash=q.hash,
            )
            for name, q in setup.questions.items()
            if q.yes_means
        }
        thresholds = Thresholds(questions=starts)
    else:
        raise InputError(
            f"{usual}: not there yet. "
            "Write it with `jevcal calibrate --write`, or grade with --shadow."
        )
    if not thresholds.questions:
        raise InputError(
            f"{path or usual}: no question has lines. Give one yes_means or passing, and calibrate."
        )
    if not shadow and not thresholds.acting:
        message = "No question is in block or veto mode, so none can stop a change."
        notes.append(Harmless.note(message))
    return thresholds


def _decide(
    status: Status, setup: Setup, state: Any, record: RequestRecord, doubts: Sequence[Reason]
) -> Decision:
    """Decides as `Gate` does, with what only the suite and the request can tell."""
    saved = status.thresholds
    calibrated = {
        name: question.request
        for name, question in setup.questions.items()
        if name in saved.questions and question.means_as_saved(saved.questions[name])
    }
    failures = [Escalation(record.error.kind, record.error.message)] if record.error else []
    reply = {"model": record.model, "answers": {n: record.answers[n] for n in record.answered}}
    change = ProposedChange(state=state, questions=calibrated, doubts=[*failures, *doubts])
    decision = decide(status, change, reply)
    # An unusable answer has escalated already, and the record knows better why.
    explained = {
        name: replace(found, reason=record.errors[name])
        for name, found in decision.questions.items()
        if name in record.errors and not failures
    }
    return replace(decision, questions={**decision.questions, **explained})


def _status(options: GradeOptions, setup: Setup, saved: Thresholds) -> Status:
    max_age_days = require_age_limit(options.max_age_days)
    if setup.gate_policy.vouches_for(saved.model):
        saved = replace(saved, model_is_vouched=True)
    if not saved.acting:
        # Lines that neither block nor approve have nothing to lose, so the suite stays unread.
        return Status(thresholds=saved)
    from jevcal.gate.status import status_of_suite

    folder = Path(options.suite)
    journal = Journal(folder, options.journal).other
    now = datetime.now(UTC)
    return status_of_suite(folder, saved, now, max_age_days=max_age_days, journal=journal)


def _open_verdicts(saved: Thresholds, record: RequestRecord) -> Iterator[Reason]:
    """Where a server listed only some answers, the others may hold enough to change a verdict."""
    for name in set(record.answered) & set(saved.acting):
        answer, question = record.answers[name], saved.questions[name]
        if not is_probability(unlisted := answer.get("unlisted")):
            continue
        if (grade := grade_in(answer, question.passing)) is not None:
            least = grade * (1 - unlisted)
            if question.lines.decide(least) != question.lines.decide(least + unlisted):
                yield Reason(
                    "verdict_open",
                    f"The server did not list every answer to {name}, so its grade may be anywhere "
                    f"from {least:.2f} to {least + unlisted:.2f}.",
                )


def _write_entry(journal: Journal, entry: Entry) -> Iterator[Reason]:
    """Adds an entry to the journal, and yields the doubt that a failure to do so raises."""
    try:
        journal.add(entry)
    except InputError as error:
        message = f"The change is not in the journal, so it is not approved. {error}"
        yield Reason("not_journalled", message)


async def _ask(client: Client, state: Any, model: str, questions: list[Question]) -> dict[str, Any]:
    async with client:
        return await client.ask(state, model, questions, tokens=0)


def _state_of(
    options: GradeOptions, setup: Setup, of_change: list[Reason]
) -> tuple[Any, str | None]:
    """Gives the state and its commit, and adds the doubts that its making gives rise to."""
    state, from_git = options.state, options.from_git
    folder = Path(options.suite)
    if options.uncommitted:
        from_git = from_git or "HEAD"
    if (state is None) == (from_git is None) or (options.title and from_git is None):
        raise InputError("give a change or --from-git, and --title only with --from-git.")
    if from_git is None:
        check_state(state, "the change")
        state = mask_credentials(without_suite(state, suite_paths(folder), of_change))
        if setup.config.git.skip_authors:
            message = "Its author is unknown, and may be one that is skipped. Give --from-git."
            of_change.append(Reason("ineligible", message))
    else:
        repository = Repository(Path(options.repo), suite=folder)
        if options.uncommitted:
            base, _, head = from_git.replace("...", "..").partition("..")
            if head not in ("", "HEAD"):
                raise InputError("--uncommitted grades your files, so give --from-git only a base.")
            from_git = f"{base}..{commit_working_tree(repository)}"
            message = (
                "Work that is not committed is never approved. A new file is graded only once "
                "you `git add` it."
            )
            of_change.append(Reason("ineligible", message))
        own = [options.suite_in_repo] if options.suite_in_repo else repository.suite_paths
        change = read_range(repository, from_git, setup.config.git, options.title, own or None)
        if options.uncommitted and not change.state:
            raise InputError(
                "no tracked or staged file has changed, so there is nothing to grade. "
                "A new file needs `git add`."
            )
        return state_from_git(change, from_git, of_change), change.commit
    return state, None


def grade_change(options: GradeOptions, doubts: Sequence[Reason] = ()) -> GradeResult:
    """`doubts` are what the caller knows against approving the change."""
    setup = read_config(config_path(Path(options.suite)))
    with simulator_if_asked(options, setup.config) as options:
        return _grade(options, setup, doubts)


def _grade(options: GradeOptions, setup: Setup, doubts: Sequence[Reason]) -> GradeResult:
    folder = Path(options.suite)
    configured = service_to_ask(setup.config, simulate=options.simulate)
    endpoint = Endpoint.find(options.base_url, configured, sends_key=not options.simulate)
    notes: list[Reason] = []
    # The doubts that lie in the change itself, whatever the gate's state.
    of_change: list[Reason] = []
    state, commit = _state_of(options, setup, of_change)
    path = Path(options.thresholds) if options.thresholds else None
    saved = lines_in_force(setup, path, shadow=options.shadow, notes=notes)
    status = options.status or _status(options, setup, saved)
    saved = status.thresholds
    # Any objection of the status says the same.
    if options.state is None and not status.objections:
        notes += changed_git_settings(saved.git_settings, setup.config.git.in_words)
    state_hash = check_state(state, "the change")
    if is_empty(state):
        raise InputError(
            "the state is empty, so there is no change to grade. Check how it was made."
        )
    service = service_settings(
        configured.model_copy(update={"retries": min(configured.retries, _RETRIES)}),
        {"timeout": options.timeout, "retries": options.retries},
    )
    grader = GraderChoice.of(service, options.base_url, options.model or setup.config.model)
    stands_in = is_stand_in(grader.model)
    questions = list(setup.questions.values())
    started = time.perf_counter()
    journal = Journal(folder, options.journal)
    first = FirstGrades(journal, options.earlier, state, setup.hashes)
    if known := first.complete_entry(grader.model, saved.model):
        record = first.in_place_of(known)
    else:
        reply = wait_for(_ask(Client(endpoint, service), state, grader.model, questions))
        record = first.in_place_of(RequestRecord(**reply, state_hash=state_hash))
    seconds = known.seconds if known else round(time.perf_counter() - started, 3)
    notes += first.notes(record.model)
    notes += (*status.doubts, *status.doubts_about(state))
    if (saved.model_is_known or not saved.acting) and not saved.model_is_vouched:
        notes += [unknown_version(record.model)] if record.model and is_alias(record.model) else []
    rules = (setup.gate_policy.eligibility, saved.approve)
    unseen = list(content_doubts(state))
    of_change += unseen if unseen or options.state is None else moving_doubts(state)
    of_change += dict.fromkeys(doubt for each in rules for doubt in each.doubts(state))
    notes += (*of_change, *_open_verdicts(saved, record))
    if is_too_long_to_keep(state):
        message = "The change is too large for the journal, so it can't be audited or approved."
        notes.append(Reason("not_journalled", message))
    if options.shadow:
        doubts = [*doubts, Reason("shadow", "In shadow, nothing is approved.")]
    decision = _decide(status, setup, state, record, [*doubts, *notes])
    if decision.verdict == "pass" and (earlier := list(first.doubts(saved))):
        notes += earlier
        decision = _decide(status, setup, state, record, [*doubts, *notes])
    estimate = 0 if record.error else TokenEstimate(questions, endpoint.route).of(tokens_in(state))
    entry = Entry(
        # To the microsecond, since the order of a change's entries decides which grades stand.
        **dict(record.model_copy(update={"at": datetime.now(UTC)})),
        id=(options.id or state_hash[:12]).encode(errors="backslashreplace").decode(),
        state=state,
        edit_hash=first.edit_hash,
        diff_hash=first.diff_hash,
        shadow=options.shadow,
        verdict=decision.verdict,
        approved=decision.approved,
        questions={name: JournalGrade(**asdict(q)) for name, q in decision.questions.items()},
        seconds=seconds,
        first_grades_lost=first.are_lost,
        cost=record.charge(grader.service, record.input_tokens or estimate),
        priced=grader.is_priced or "cost" in record.usage,
        old=options.old,
        override=options.override,
        commit=commit,
        audit=not stands_in and bool(in_sample([state_hash], setup.config.review.audit_rate)[0]),
        eligible=not withholds_approval(of_change) and all(d.code != "ineligible" for d in doubts),
        seal=saved.budget.seal if saved.budget else None,
        certificate=saved.budget.certificate if saved.budget else None,
    )
    # Drafts would otherwise join the audit's sample.
    is_recorded = options.journal is not None or not options.uncommitted
    if stands_in and journal.other is None:
        is_recorded = False
        message = "Simulated grades stay out of the suite's journal. Keep them with --journal FILE."
        notes.append(Harmless.note(message))
    if is_recorded:
        stored = entry.as_stored(under_budget=setup.config.gate.rule == "budget")
        if unwritten := list(_write_entry(journal, stored)):
            notes += unwritten
            decision = replace(decision, approved=False)
    objected: tuple[Feedback, ...] = ()
    failing = (name for name, each in decision.questions.items() if each.objection == "fail")
    if failed := {name: setup.questions[name] for name in failing}:
        from jevcal.gate.feedback import feedback_on, locate

        found = {}
        if options.locate and not options.shadow:
            # A retry would be one more request, and someone is waiting.
            client = Client(endpoint, service.model_copy(update={"retries": 0}))
            found = wait_for(locate(client, state, grader.model, failed, saved))
        objected = tuple(feedback_on(saved, failed, found))
    error = None
    if failure := record.error:
        error = Reason(failure.kind, f"{failure.message}. {endpoint.advice(failure.kind)}".strip())
    return GradeResult(
        id=entry.id,
        verdict=decision.verdict,
        approved=decision.approved,
        verdict_of_all=entry.verdict_of_all,
        shadow=options.shadow,
        model=record.model,
        simulated=is_simulated(record.model),
        questions=decision.questions,
        error=error,
        service_failed=error is not None and not record.refused,
        journal=str(journal.path) if is_recorded else "",
        objections=objected,
        notes=tuple(notes),
    )
