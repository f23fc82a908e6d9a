"""Housekeeping of labels: stale ones, withdrawn cases and a lost ledger."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jevcal.commands.labelling.review import Opinion
from jevcal.data.questions import plain_word, require_question
from jevcal.errors import InputError, did_you_mean, quoted
from jevcal.files.models import now
from jevcal.files.storage import appending
from jevcal.reasons import Reason
from jevcal.result import JSON_SCHEMA
from jevcal.results.labelling import LabelStatus, QuestionLabels
from jevcal.suites.cases import CaseFile
from jevcal.suites.changed import changed_after_looks
from jevcal.suites.gaps import unmatched_sights
from jevcal.suites.ledger import RestartEvent, WithdrawnEvent, WordingEvent
from jevcal.suites.suite import Suite, editing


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
            held=tuple(
                each.case_id
                for each in changed_after_looks(suite, question)
                if each.status == "held"
            ),
        )
    return LabelStatus(schema=JSON_SCHEMA, source=str(folder), questions=questions, notes=notes)


def stale_cases(suite: Suite, question: str) -> list[str]:
    require_question(question, suite.questions)
    return suite.stale.get(question, [])


def _record(suite: Suite, question: str, words: dict[str, str]) -> int:
    if words:
        suite.ledger.add(
            [
                WordingEvent(
                    question=question, question_hash=suite.setup.hashes[question], labels=words
                )
            ]
        )
    return len(words)


def keep(folder: Path, question: str) -> int:
    with editing(folder):
        stale = set(stale_cases(suite := Suite(folder), question))
        return _record(
            suite, question, {c.id: c.typed[question] for c in suite.cases if c.id in stale}
        )


def replace_stale(folder: Path, question: str, given: Mapping[str, Opinion] | None) -> int:
    """Relabels the cases given or, with None, prunes all. The old labels are archived first."""
    with editing(folder):
        suite = Suite(folder)
        file = CaseFile(folder)
        stale = set(stale_cases(suite, question))
        if not (
            cases := [c for c in suite.cases if c.id in stale and (given is None or c.id in given)]
        ):
            return 0
        with appending(folder / "archive.jsonl") as archive:
            for case in cases:
                raw = file.get(case.id)
                archive.add(
                    {
                        "at": now().isoformat(),
                        "case_id": case.id,
                        "state_hash": case.state_hash,
                        "question": question,
                        "question_hash": suite.ledger.wording_of(case, question),
                        "label": raw["labels"].pop(question),
                    }
                )
                if given is not None:
                    raw["labels"][question] = given[case.id].as_json()
                file.put(case.id, raw)
        file.save()
        return _record(
            suite,
            question,
            {case.id: plain_word(given[case.id].label.word) if given else "" for case in cases},
        )


def _require_reason(reason: str | None, option: str) -> str:
    if not (reason and reason.strip()):
        raise InputError(f"{option} needs --reason, which is kept in the ledger.")
    return reason.strip()


def withdraw(folder: Path, case_ids: Sequence[str], reason: str | None, reviewer: str) -> int:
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


def restart_ledger(folder: Path, reason: str | None) -> None:
    reason = _require_reason(reason, "--restart-ledger")
    with editing(folder):
        if not (suite := Suite(folder)).gap:
            raise InputError(f"{folder}: its ledger is whole, so there is nothing to restart.")
        suite.save()
        lost = sorted(unmatched_sights(suite.ledger, suite.sights))
        suite.ledger.add([RestartEvent(reason=reason, sights=lost)])
