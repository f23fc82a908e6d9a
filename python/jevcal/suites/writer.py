"""Adds cases and opinions to a suite, in whichever layout it has."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

from jevcal.data.labels import SOUGHT
from jevcal.files.models import now
from jevcal.files.storage import appending, new_part
from jevcal.suites.audit.events import WordingEvent
from jevcal.suites.cases.case import Case, case_of
from jevcal.suites.cases.case_file import CaseFile
from jevcal.suites.cases.label_files import LabelRecord
from jevcal.suites.cases.opinions import Opinion
from jevcal.suites.suite import Suite, editing

Undo = Callable[[], None]


class NewOpinion(NamedTuple):
    case: Case
    question: str
    said: Opinion


class Writer(Protocol):
    def add_cases(self, lines: Sequence[Mapping[str, Any]]) -> None: ...

    def add(self, answers: Sequence[NewOpinion]) -> Undo:
        """They are on disk when this returns."""

    def current(self, case: Case) -> Case:
        """With the opinions that it has now."""


class _InParts:
    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._cases = new_part(suite.folder / "cases")

    def add_cases(self, lines: Sequence[Mapping[str, Any]]) -> None:
        if lines:
            with appending(self._cases) as log:
                for line in lines:
                    log.add(line)

    def add(self, answers: Sequence[NewOpinion]) -> Undo:
        files = self._suite.label_files
        records = [
            LabelRecord(
                **said.model_dump(exclude={"question_hash", "id", "replaces"}),
                replaces=[o.id for o in case.history.get(question, ()) if o.id]
                if said.settles
                else None,
                question_hash=self._suite.setup.hashes[question],
                case_id=case.id,
                state_hash=case.state_hash,
                question=question,
            )
            for case, question, said in answers
        ]
        if records:
            files.add(records)
        keys = {"case_id", "state_hash", "question", "reviewer"}
        return lambda: files.add(
            [LabelRecord(**r.model_dump(include=keys), verdict=None, undoes=r.id) for r in records]
        )

    def current(self, case: Case) -> Case:
        return case.labelled(self._suite.questions, self._suite.label_files.of(case.state_hash))


class _InPlace:
    """The first layout: opinions go into the case's own line, and their wording in the ledger."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._lines: dict[str, dict[str, Any]] = {}

    @contextmanager
    def _editing(self) -> Iterator[CaseFile]:
        with editing(self._suite.folder):
            file = CaseFile(self._suite.folder)
            yield file
            file.save()

    def add_cases(self, lines: Sequence[Mapping[str, Any]]) -> None:
        if lines:
            with self._editing() as file:
                for line in lines:
                    file.put(line["id"], line)

    def _archive(self, case: Case, question: str, label: Any) -> None:
        with appending(self._suite.folder / "archive.jsonl") as archive:
            archive.add(
                {
                    "at": now().isoformat(),
                    "case_id": case.id,
                    "state_hash": case.state_hash,
                    "question": question,
                    "question_hash": self._suite.ledger.wording_of(case, question),
                    "label": label,
                }
            )

    def _put(self, raw: dict[str, Any], answer: NewOpinion) -> None:
        case, question, said = answer
        labels = raw["labels"] = raw.get("labels") or {}
        new = said.model_dump(exclude_defaults=True, exclude={"sought"})
        if said.sought:
            raw["tags"] = list(dict.fromkeys((*case.own_tags, SOUGHT)))
        # Only an amendment needs to be known as blind.
        if not case.history.get(question):
            new.pop("blind", None)
        if self._suite.ledger.is_stale(case, self._suite.questions[question]):
            self._archive(case, question, labels.pop(question))
            new.pop("settles", None)
            labels |= {question: new} if said.word else {}
        else:
            earlier = labels.get(question, [])
            labels[question] = [*(earlier if isinstance(earlier, list) else [earlier]), new]

    def _wording(self, case: Case, question: str, wording: str | None) -> WordingEvent:
        word = case.typed(question) if wording and question in case.labels else ""
        wording = wording or self._suite.setup.hashes[question]
        return WordingEvent(question=question, question_hash=wording, labels={case.id: word})

    def add(self, answers: Sequence[NewOpinion]) -> Undo:
        ledger = self._suite.ledger
        before = [
            self._wording(case, n, ledger.wording_of(case, n) if n in case.labels else None)
            for case, n, _ in answers
        ]
        originals: dict[str, dict[str, Any]] = {}
        with self._editing() as file:
            for answer in answers:
                originals.setdefault(answer.case.id, file.get(answer.case.id))
                raw = self._lines[answer.case.id] = file.get(answer.case.id)
                self._put(raw, answer)
                file.put(answer.case.id, raw)
        with editing(self._suite.folder):
            hashes = self._suite.setup.hashes
            ledger.add(
                self._wording(self.current(case), name, hashes[name]) for case, name, _ in answers
            )

        def undo() -> None:
            with self._editing() as file:
                for name, raw in originals.items():
                    file.put(name, raw)
                ledger.add(before)
            self._lines |= originals

        return undo

    def current(self, case: Case) -> Case:
        suite = self._suite
        if raw := self._lines.get(case.id):
            case = case_of(raw, suite.folder, case.id, suite.questions)
        return case.labelled(suite.questions, {})


def writer_for(suite: Suite) -> Writer:
    return _InParts(suite) if suite.ledger.in_parts else _InPlace(suite)
