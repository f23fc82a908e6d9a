"""Adds cases and opinions to a suite."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from jevcal.base.files.storage import appending, new_part
from jevcal.suite.cases.case import Case
from jevcal.suite.cases.label_files import LabelRecord
from jevcal.suite.cases.opinions import Opinion
from jevcal.suite.suite import Suite

Undo = Callable[[], None]


class NewOpinion(NamedTuple):
    case: Case
    question: str
    said: Opinion


class Writer:
    """Writes only to files of its own, so that branches merge and older files stay as they are."""

    def __init__(self, suite: Suite) -> None:
        self._suite = suite
        self._cases = new_part(suite.folder / "cases")

    def add_cases(self, lines: Sequence[Mapping[str, Any]]) -> None:
        if lines:
            with appending(self._cases) as log:
                for line in lines:
                    log.add(line)
            self._suite.ledger.list_files([self._cases])

    def _save(self, records: Sequence[LabelRecord]) -> None:
        if records:
            self._suite.label_files.add(records)
            self._suite.ledger.list_files([self._suite.label_files.own_path])

    def add(self, answers: Sequence[NewOpinion]) -> Undo:
        """Saves the opinions to disk, and returns a function that takes them back."""
        records = [
            LabelRecord(
                **said.model_dump(exclude={"question_hash", "id", "replaces"}),
                replaces=[o.id for o in case.history.get(question, ()) if o.id],
                question_hash=self._suite.setup.hashes[question],
                case_id=case.id,
                state_hash=case.state_hash,
                question=question,
            )
            for case, question, said in answers
        ]
        self._save(records)
        keys = {"case_id", "state_hash", "question", "reviewer"}
        return lambda: self._save(
            [LabelRecord(**r.model_dump(include=keys), verdict=None, undoes=r.id) for r in records]
        )

    def current(self, case: Case) -> Case:
        """Returns the case with the opinions that it has now."""
        return case.labelled(self._suite.questions, self._suite.label_files.of(case.state_hash))
