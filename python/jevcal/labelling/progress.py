"""How far the labels alone have come towards a verdict, and how well reviewers agree."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from jevcal.calibration.evidence import can_be_evidence, groups_needed_without_errors
from jevcal.model.questions import Question
from jevcal.stats.agreement import Agreement, agreement_of
from jevcal.suite.cases.case import Case
from jevcal.suite.cases.opinions import independent
from jevcal.suite.suite import Suite


@dataclass(frozen=True, kw_only=True)
class LabelProgress:
    """Counts the labelled groups that can be evidence, and those that a faultless grader needs."""

    bad: int
    bad_needed: int | None
    good: int
    good_needed: int | None
    agreement: Agreement


def reviewer_agreement(suite: Suite, cases: Iterable[Case], question: Question) -> Agreement:
    shared = (case for case in cases if len(case.history.get(question.id, ())) > 1)
    kept = (case for case in shared if suite.statuses.of(case, question.id) != "withdrawn")
    return agreement_of(
        [
            question.label(said.word)
            for said in independent(case.history[question.id])
            if said.question_hash in (None, question.hash)
        ]
        for case in kept
    )


class GroupCounts:
    """Follows the label table as answers come, so that a large suite is seldom read again."""

    def __init__(self, suite: Suite) -> None:
        self._read(suite)

    def _read(self, suite: Suite) -> None:
        self._suite = suite
        self._is_outdated = False
        labels = suite.labels
        self._rows = {name: row for row, name in enumerate(labels.ids.tolist())}
        questions = {name: q for name, q in suite.questions.items() if q.yes_means}
        self._usable = {name: can_be_evidence(labels, q) for name, q in questions.items()}
        self._verdicts = {
            (name, verdict): labels.verdicts(name, verdict)
            for name in questions
            for verdict in ("fail", "pass")
        }
        self._needed = {n: groups_needed_without_errors(q.policy) for n, q in questions.items()}
        self._shared = {case.id: case for case in suite.cases if _has_several_opinions(case)}
        # Changes from the journal that became cases since: each is a group of its own.
        self._added: dict[str, Case] = {}

    def _verdict(self, case: Case, name: str) -> str | None:
        is_current = self._suite.statuses.of(case, name) == "current"
        return case.labels[name].verdict if is_current else None

    def update(self, case: Case) -> None:
        if _has_several_opinions(case):
            self._shared[case.id] = case
        if (row := self._rows.get(case.id)) is None:
            self._added[case.id] = case
        elif self._suite.history.was_missed(case):
            # Only the whole table can say whether such a label is held or amended.
            self._is_outdated = True
        else:
            for (name, verdict), flags in self._verdicts.items():
                flags[row] = self._verdict(case, name) == verdict

    def _groups(self, name: str, verdict: str) -> int:
        groups = self._suite.labels.groups[self._verdicts[name, verdict] & self._usable[name]]
        added = (case for case in self._added.values() if case.origin == "sampled")
        return len(np.unique(groups)) + sum(self._verdict(case, name) == verdict for case in added)

    def progress(self) -> dict[str, LabelProgress]:
        if self._is_outdated:
            self._read(Suite(self._suite.folder))
        suite = self._suite
        return {
            name: LabelProgress(
                bad=self._groups(name, "fail"),
                bad_needed=needed.passed,
                good=self._groups(name, "pass"),
                good_needed=needed.failed,
                agreement=reviewer_agreement(suite, self._shared.values(), suite.questions[name]),
            )
            for name, needed in self._needed.items()
        }


def _has_several_opinions(case: Case) -> bool:
    return any(len(history) > 1 for history in case.history.values())
