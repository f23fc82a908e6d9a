"""Gives each of a suite's labels its status, and builds the suite's label table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import polars as pl

from jevcal.model.dataset import GRADE_COLUMNS
from jevcal.model.labels import (
    KNOWN_BAD,
    LABEL_COLUMNS,
    OPINION_COLUMNS,
    SIDES,
    STATUS_COLUMNS,
    LabelTable,
    Status,
)
from jevcal.model.questions import Graded, Question
from jevcal.model.state_shapes import is_empty
from jevcal.suite.audit.changed import CaseHistory, ChangedCase
from jevcal.suite.audit.ledger import Ledger
from jevcal.suite.audit.looks import MissedCase
from jevcal.suite.cases.case import Case
from jevcal.suite.cases.opinions import independent


class LabelStatuses:
    """Decides the status that a label has by itself, before looks are taken into account."""

    def __init__(
        self, cases: Sequence[Case], questions: Mapping[str, Question], ledger: Ledger
    ) -> None:
        self._cases = cases
        self._questions = questions
        self._ledger = ledger

    @cached_property
    def unrecorded(self) -> list[Case]:
        """The few cases with a label that the ledger lacks under today's wording."""
        wording_of = self._ledger.wording_of
        return [
            case
            for case in self._cases
            if not case.is_known_bad
            and any(wording_of(case, name) != self._questions[name].hash for name in case.labels)
        ]

    @cached_property
    def _recorded(self) -> dict[str, Case]:
        """The other cases by id. None of their labels is stale, so the ledger need not be asked."""
        unrecorded = {case.id for case in self.unrecorded}
        return {case.id: case for case in self._cases if case.id not in unrecorded}

    def is_withdrawn(self, case: Case) -> bool:
        return not case.is_known_bad and case.state_hash in self._ledger.withdrawn

    def is_stale(self, case: Case, question: str) -> bool:
        return self.of(case, question) == "stale"

    def of(self, case: Case, question: str) -> Status | None:
        """None where the case has no label for the question, or nothing to be labelled."""
        if self.is_withdrawn(case):
            return "withdrawn"
        if question in case.disputed:
            return "disputed"
        if question not in case.labels or (not case.is_known_bad and is_empty(case.state)):
            return None
        if self._recorded.get(case.id) is case:
            return "current"
        return "stale" if self._ledger.is_stale(case, self._questions[question]) else "current"

    def stale(self, question: str) -> list[Case]:
        return [case for case in self.unrecorded if self.is_stale(case, question)]

    def disputed(self) -> list[tuple[Case, str]]:
        pairs = ((case, name) for case in self._cases for name in case.disputed)
        return [pair for pair in pairs if self.of(*pair) == "disputed"]


def _todays_rows(
    cases: Sequence[Case],
    statuses: LabelStatuses,
    question: Question,
    changed: Sequence[ChangedCase],
) -> Iterator[tuple[Any, ...]]:
    # What a missed case has become counts only once its change was accepted.
    became = {each.now.id: "amended" for each in changed if each.now}
    became |= {each.now.id: "held" for each in changed if each.now and each.status == "held"}
    for row, case in enumerate(cases):
        status: str | None = statuses.of(case, question.id)
        if status == "current" and (label := question.label(case.labels[question.id].word)):
            option = question.option_code(label)
            status = status if case.is_known_bad else became.get(case.id, status)
            yield row, label.verdict, option, case.reason(question.id), status, None
        elif status == "stale":
            yield row, case.labels[question.id].verdict, -1, "", status, None
        elif status not in (None, "current"):
            yield row, None, -1, "", status, None


def _opinion_rows(
    cases: Sequence[Case], statuses: LabelStatuses, questions: Mapping[str, Question]
) -> Iterator[tuple[Any, ...]]:
    position = {name: at for at, name in enumerate(questions)}
    for row, case in enumerate(cases):
        for name, history in case.history.items():
            is_shared = len(history) > 1 and name in position
            if is_shared and statuses.of(case, name) not in ("stale", "withdrawn"):
                for said in independent(history):
                    if label := questions[name].label(said.word):
                        yield position[name], row, said.reviewer, label.vote, None


def _with_restored(frame: pl.DataFrame, changed: Iterable[ChangedCase]) -> pl.DataFrame:
    first_group = int(frame["group"].to_numpy().max(initial=0)) + 1
    groups: dict[str, int] = {}
    restored: dict[str, dict[str, Any]] = {}
    for each in changed:
        missed = each.missed
        group = groups.setdefault(missed.group or missed.state_hash, first_group + len(groups))
        side = KNOWN_BAD if missed.is_known_bad else SIDES[missed.side]
        described = {"group": group, "side": side, "state_hash": missed.state_hash}
        row = {"id": each.restored_id, "origin": "restored", "tags": [], **described}
        restored.setdefault(each.restored_id, row)
    return pl.concat([frame, pl.DataFrame(list(restored.values()), frame.schema)])


def recorded_grades(question: int, case: int, missed: MissedCase) -> list[tuple[Any, ...]]:
    """Gives a missed case's rows of a dataset's grades. One with no grades was refused."""
    runs: list[float | None] = [*missed.grades] or [None]
    return [(question, case, run, *Graded(grade), grade is None) for run, grade in enumerate(runs)]


def build_label_table(
    history: CaseHistory, statuses: LabelStatuses, questions: Mapping[str, Question]
) -> tuple[LabelTable, pl.DataFrame]:
    """Gives the table, and the grades that the looks recorded for its restored cases."""
    cases = list(history.index.by_id.values())
    changed = {name: list(history.changed_after_looks(q)) for name, q in questions.items()}
    frame = _with_restored(history.frame, (each for own in changed.values() for each in own))
    row_of = {name: len(cases) + at for at, name in enumerate(frame["id"][len(cases) :])}
    rows: list[tuple[Any, ...]] = []
    grades: list[tuple[Any, ...]] = []
    for position, (name, question) in enumerate(questions.items()):
        rows += ((position, *row) for row in _todays_rows(cases, statuses, question, changed[name]))
        for each in changed[name]:
            row = row_of[each.restored_id]
            reason = f"It was {each.how} after a look."
            rows.append((position, row, each.missed.label, -1, reason, each.status, each.case_id))
            grades += recorded_grades(position, row, each.missed)
    opinions = list(_opinion_rows(cases, statuses, history.questions))
    table = LabelTable(
        questions=tuple(questions),
        cases=frame,
        rows=pl.DataFrame(rows, LABEL_COLUMNS | STATUS_COLUMNS, orient="row"),
        opinions=pl.DataFrame(opinions, OPINION_COLUMNS, orient="row"),
    )
    return table, pl.DataFrame(grades, GRADE_COLUMNS, orient="row")
