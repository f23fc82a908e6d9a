"""The acts that people take on a suite. The ledger records each of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from jevcal.base.errors import InputError, did_you_mean, quoted
from jevcal.base.files.coded import paired
from jevcal.base.files.storage import WriteError
from jevcal.model.questions import require_question
from jevcal.suite.audit.events import (
    CertificateEvent,
    EscapedEvent,
    QueuedEvent,
    RestartEvent,
    WithdrawnEvent,
    WordingEvent,
)
from jevcal.suite.audit.gaps import unmatched_snapshots
from jevcal.suite.audit.ledger import Ledger
from jevcal.suite.audit.listing import is_intact
from jevcal.suite.cases.opinions import Opinion
from jevcal.suite.suite import Suite, editing
from jevcal.suite.writer import NewOpinion, Writer


def keep_stale_labels(folder: Path, question: str) -> int:
    """Declares that a question's stale labels hold for its new wording, and counts them."""
    with editing(folder):
        require_question(question, (suite := Suite(folder)).questions)
        if words := {case.id: case.typed(question) for case in suite.statuses.stale(question)}:
            wording = suite.setup.hashes[question]
            suite.ledger.add([WordingEvent(question=question, question_hash=wording, labels=words)])
    return len(words)


def prune_stale_labels(folder: Path, question: str, reason: str | None) -> int:
    """Drops a question's stale labels. Their history is kept, with the reason."""
    require_question(question, (suite := Suite(folder)).questions)
    cases = suite.statuses.stale(question)
    has_fails = any(case.labels[question].verdict == "fail" for case in cases)
    if has_fails and (folder / "thresholds.toml").exists() and not (reason or "").strip():
        raise InputError(
            "some of these labels are fails, which count against the saved lines. "
            "Say why they no longer apply, with --reason TEXT."
        )
    dropped = Opinion(verdict=None, settles=True, reason=reason)
    Writer(suite).add([NewOpinion(case, question, dropped) for case in cases])
    return len(cases)


def require_reason(reason: str | None, option: str) -> str:
    if not (reason and reason.strip()):
        raise InputError(f"{option} needs --reason, which is kept in the ledger.")
    return reason.strip()


def _states_in_a_seal(suite: Suite, known_bad_id: str) -> set[str]:
    """A sealed list holds a known-bad case by its state alone, and the run logs know its id."""
    looks = (each for each in suite.ledger.budget_events if isinstance(each, CertificateEvent))
    if not (held := {state for look in looks for state in look.known_bad}):
        return set()
    logs = (suite.logs[path] for path in suite.logs.paths)
    pairs = (pair for log in logs for pair in paired(log["case_id"], log["state_hash"]).values)
    return {state for name, state in pairs if name == known_bad_id and state in held}


def withdraw_cases(folder: Path, case_ids: Sequence[str], reason: str | None, reviewer: str) -> int:
    """Takes cases out of the evidence: as a look saw them, if they have changed since."""
    reason = require_reason(reason, "--withdraw")
    with editing(folder):
        suite = Suite(folder)
        questions = suite.questions.values()
        changed = [each for q in questions for each in suite.history.changed_after_looks(q)]
        current = {case.id: case.state_hash for case in suite.ordinary}
        events = []
        for name in dict.fromkeys(case_ids):
            states = {each.missed.state_hash for each in changed if each.case_id == name}
            reports = (e for e in suite.ledger.budget_events if isinstance(e, EscapedEvent))
            states |= {each.state_hash for each in reports if each.change == name}
            if not states:
                states = {current[name]} if name in current else _states_in_a_seal(suite, name)
            if not states and name in suite.ledger.first_states:
                states = {suite.ledger.first_states[name]}
            if not states:
                advice = did_you_mean(name, current) or "Give its id."
                raise InputError(f"{folder}: has no case {quoted(name)} to withdraw. {advice}")
            withdrawn = partial(WithdrawnEvent, reason=reason, reviewer=reviewer or None)
            events += [withdrawn(case_id=name, state_hash=state) for state in sorted(states)]
        suite.save()
        suite.ledger.add(events)
    return len(set(case_ids))


def _lost_files(suite: Suite) -> list[tuple[str, str]]:
    """Gives each listing that no longer holds, and each lost run with no hash."""
    ledger = suite.ledger
    listings = ((name, each) for name in ledger.listed for each in ledger.fingerprints(name))
    lost = [(n, each.digest) for n, each in listings if not is_intact(suite.folder, n, each)]
    return [*lost, *((f"runs/{run}.jsonl", "") for run in suite.lost_runs())]


def accept_lost_ledger(folder: Path, reason: str | None) -> None:
    """Records that the team accepts the loss of whatever is missing from the suite's record."""
    reason = require_reason(reason, "--restart-ledger")
    with editing(folder):
        suite = Suite(folder)
        if not ((files := _lost_files(suite)) or suite.gap):
            raise InputError(f"{folder}: its ledger is whole, so there is nothing to restart.")
        suite.save()
        looks = sorted(unmatched_snapshots(suite.ledger, suite.looks))
        suite.ledger.add([RestartEvent(reason=reason, sights=looks, files=files)])
        suite.ledger.list_files(folder / name for name, _ in files)


def remember_picks(suite: Suite, origins: Mapping[str, str]) -> None:
    """Records why each state was picked from the journal, whatever sample rate comes later."""
    if new := {state: why for state, why in origins.items() if state not in suite.queued}:
        with editing(suite.folder):
            suite.ledger.add([QueuedEvent.model_validate({"origins": new})])


def record_run(suite: Suite, run: str) -> None:
    """Notes the wordings that a run asks, once its log exists."""
    known = suite.ledger.runs.get(run, {})
    with editing(suite.folder):
        suite.ledger.add(
            WordingEvent(question=name, question_hash=wording, labels={}, run=run)
            for name, wording in suite.setup.hashes.items()
            if (name, wording) not in known
        )


@contextmanager
def listed_afterwards(suite: Suite, log: Path) -> Iterator[None]:
    """Lists a run's file in the ledger once it is closed, even if the run was stopped."""
    try:
        yield
    finally:
        # On a full disk the run's own error says more, and the next command lists the file.
        with suppress(WriteError):
            # In a part of its own, which lists the one with the labels that the run has graded.
            Ledger(suite.folder, []).list_files([log])
