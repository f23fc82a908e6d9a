"""Housekeeping of labels: stale ones, withdrawn cases and a lost ledger."""

from collections.abc import Sequence
from pathlib import Path

from jevcal.base.errors import InputError, counted, did_you_mean, quoted
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA
from jevcal.data.questions import require_question
from jevcal.data.read_options import PathLike
from jevcal.labelling.progress import reviewer_agreement
from jevcal.results.labelling import LabelStatus, QuestionLabels
from jevcal.suites.audit.changed import changed_after_looks
from jevcal.suites.audit.gaps import unmatched_sights
from jevcal.suites.audit.ledger import RestartEvent, WithdrawnEvent, WordingEvent
from jevcal.suites.cases.case import Case
from jevcal.suites.cases.opinions import Opinion
from jevcal.suites.suite import Suite, editing
from jevcal.suites.writer import NewOpinion, writer_for


def label_status(folder: Path, *notes: Reason) -> LabelStatus:
    suite = Suite(folder)
    questions = {}
    for name, question in suite.questions.items():
        stale = tuple(suite.stale.get(name, ()))
        labelled = sum(name in case.labels and case.origin != "known_bad" for case in suite.cases)
        disputed = tuple(case.id for case in suite.cases if name in case.disputed)
        spent = len(suite.spent(question))
        questions[name] = QuestionLabels(
            current=labelled - len(stale),
            stale=stale,
            disputed=disputed,
            spent=spent,
            unlabelled=sum(
                case.origin != "known_bad" and not case.opinions.get(name) for case in suite.cases
            ),
            agreement=reviewer_agreement(suite.cases, question),
            held=tuple(
                each.case_id
                for each in changed_after_looks(suite, question)
                if each.status == "held"
            ),
        )
    return LabelStatus(schema=JSON_SCHEMA, source=str(folder), questions=questions, notes=notes)


def stale_cases(suite: Suite, question: str) -> list[Case]:
    require_question(question, suite.questions)
    return [case for case in suite.cases if suite.is_stale(case, question)]


def _keep(folder: Path, question: str) -> int:
    with editing(folder):
        suite = Suite(folder)
        if words := {case.id: case.typed(question) for case in stale_cases(suite, question)}:
            wording = suite.setup.hashes[question]
            suite.ledger.add([WordingEvent(question=question, question_hash=wording, labels=words)])
    return len(words)


def _prune(folder: Path, question: str) -> int:
    """The labels are kept in `archive.jsonl`, or in the history under `labels/`."""
    cases = stale_cases(suite := Suite(folder), question)
    writer_for(suite).add(
        [NewOpinion(case, question, Opinion(verdict=None, settles=True)) for case in cases]
    )
    return len(cases)


def _require_reason(reason: str | None, option: str) -> str:
    if not (reason and reason.strip()):
        raise InputError(f"{option} needs --reason, which is kept in the ledger.")
    return reason.strip()


def _withdraw(folder: Path, case_ids: Sequence[str], reason: str | None, reviewer: str) -> int:
    """Takes cases out of the evidence: as a look saw them, if they have changed since."""
    reason = _require_reason(reason, "--withdraw")
    with editing(folder):
        suite = Suite(folder)
        changed = [each for q in suite.questions.values() for each in changed_after_looks(suite, q)]
        current = {case.id: case.state_hash for case in suite.cases if case.origin != "known_bad"}
        events = []
        for name in dict.fromkeys(case_ids):
            states = {each.missed.state_hash for each in changed if each.case_id == name}
            if not states and name not in current:
                advice = did_you_mean(name, current) or "Give its id."
                raise InputError(f"{folder}: has no case {quoted(name)} to withdraw. {advice}")
            events += [
                WithdrawnEvent(
                    case_id=name, state_hash=state, reason=reason, reviewer=reviewer or None
                )
                for state in sorted(states or [current[name]])
            ]
        suite.save()
        suite.ledger.add(events)
    return len(set(case_ids))


def _restart_ledger(folder: Path, reason: str | None) -> None:
    reason = _require_reason(reason, "--restart-ledger")
    with editing(folder):
        if not (suite := Suite(folder)).gap:
            raise InputError(f"{folder}: its ledger is whole, so there is nothing to restart.")
        suite.save()
        lost = sorted(unmatched_sights(suite.ledger, suite.sights))
        suite.ledger.add([RestartEvent(reason=reason, sights=lost)])


def labels(
    suite: PathLike,
    *,
    keep: str | None = None,
    prune: str | None = None,
    withdraw: Sequence[str] = (),
    restart_ledger: bool = False,
    reason: str | None = None,
    reviewer: str = "",
) -> LabelStatus:
    """The state of a suite's labels, after any one of the options of `jevcal labels`."""
    folder = Path(suite)
    if sum(map(bool, (keep, prune, withdraw, restart_ledger))) > 1:
        raise InputError(
            "give only one of --keep, --relabel, --prune, --withdraw and --restart-ledger."
        )
    done = []
    if keep:
        done.append(
            Reason("kept", f"Kept {counted(_keep(folder, keep), 'label')} for the new wording.")
        )
    elif prune:
        done.append(
            Reason(
                "pruned",
                f"Pruned {counted(_prune(folder, prune), 'label')}. Their history is kept.",
            )
        )
    elif withdraw:
        names = [withdraw] if isinstance(withdraw, str) else withdraw
        count = _withdraw(folder, names, reason, reviewer)
        done.append(
            Reason("withdrawn", f"Withdrew {counted(count, 'case')}. Every verdict will say so.")
        )
    elif restart_ledger:
        _restart_ledger(folder, reason)
        done.append(Reason("ledger_restarted", "Restarted the ledger. Every verdict will say so."))
    return label_status(folder, *done)
