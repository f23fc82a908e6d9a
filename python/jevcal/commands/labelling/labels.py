"""Labels that were given against an older wording: keep, relabel or prune them."""

from collections.abc import Mapping
from pathlib import Path

from jevcal.commands.labelling.review import Opinion
from jevcal.data.questions import plain_word, require_question
from jevcal.files.models import now
from jevcal.files.storage import appending
from jevcal.reasons import Reason
from jevcal.result import JSON_SCHEMA
from jevcal.results.labelling import LabelStatus, QuestionLabels
from jevcal.suites.cases import CaseFile
from jevcal.suites.ledger import WordingEvent
from jevcal.suites.suite import Suite, editing


def label_status(folder: Path, *notes: Reason) -> LabelStatus:
    suite = Suite(folder)
    questions = {}
    for name, question in suite.questions.items():
        stale = tuple(suite.stale.get(name, ()))
        labelled = sum(name in case.labels and case.origin != "known_bad" for case in suite.cases)
        disputed = tuple(case.id for case in suite.cases if name in case.disputed)
        spent = len(suite.ledger.seen(question, suite.cases, reworded=True))
        questions[name] = QuestionLabels(
            current=labelled - len(stale), stale=stale, disputed=disputed, spent=spent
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
