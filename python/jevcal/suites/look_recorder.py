"""Keeps count of the looks at a suite's evidence, and of what each saw."""

from functools import cached_property
from typing import Any

import numpy as np

from jevcal.data.dataset import Dataset, QuestionData
from jevcal.files.storage import WriteError
from jevcal.gate.lines import Lines
from jevcal.gate.thresholds import Thresholds
from jevcal.stats.arrays import Flags
from jevcal.stats.split import TUNING
from jevcal.suites.audit.ledger import LookEvent
from jevcal.suites.audit.looks import MissedCase, SeenCase, short
from jevcal.suites.cases.case import Case
from jevcal.suites.suite import Suite


class LookRecorder:
    """Records each time that a question's evidence is read, and what that look saw."""

    def __init__(self, suite: Suite, dataset: Dataset, data: QuestionData) -> None:
        self._suite = suite
        self._dataset = dataset
        self._data = data
        self._question = data.question
        evidence = data.is_evidence & data.labelled
        self._read = evidence & data.sample.answered
        self._counted = (
            evidence & data.sample.labelled & (data.sample.answered | data.sample.refused)
        )

    def _event(self, lines: Lines, cases: dict[str, str], saw: str | None = None) -> LookEvent:
        question = self._question
        return LookEvent(
            question=question.id,
            question_hash=question.hash or "",
            run=self._dataset.run,
            model=self._dataset.model,
            pass_line=lines.pass_line,
            fail_line=lines.fail_line,
            passing=list(question.passing) if question.passing else None,
            cases=cases,
            saw=saw,
        )

    def tries(self, lines: Lines) -> int:
        """How many pairs of lines have been tried on these grades, this one included."""
        if not self._read.any():
            return 1
        return len(self._suite.ledger.attempts(self._event(lines, {})))

    def _own_cases(self, among: Flags) -> dict[int, Case]:
        """By position in the sample. A restored case is not among the suite's."""
        cases = self._suite.cases
        rows = self._data.rows.tolist()
        return {
            at: cases[rows[at]] for at in np.flatnonzero(among).tolist() if rows[at] < len(cases)
        }

    @cached_property
    def _labels(self) -> list[Any]:
        return list(
            np.where(self._data.sample.is_bad(self._question.polarity), "fail", "pass").tolist()
        )

    def _seen(self) -> dict[str, SeenCase]:
        sample = self._data.sample
        rows = np.flatnonzero(self._counted)
        states = self._dataset.cases["state_hash"].gather(self._data.rows[rows]).to_list()
        first: dict[int, str] = {}
        each = zip(
            rows.tolist(), sample.ids[rows], states, sample.groups[rows].tolist(), strict=True
        )
        return {
            name: SeenCase(short(state), self._labels[at], first.setdefault(group, name))
            for at, name, state, group in each
        }

    def _missed(self, lines: Lines) -> dict[str, MissedCase]:
        """Misgraded cases that no earlier look recorded, or recorded with better grades."""
        sample = self._data.sample
        outcomes = sample.outcomes(lines)
        wrong = outcomes.false_pass | outcomes.false_fail | outcomes.escalated
        known = self._suite.looks.missed(self._question, self._suite.questions)
        found = {}
        for at, case in self._own_cases(wrong & self._counted).items():
            missed = MissedCase(
                state_hash=case.state_hash,
                label=self._labels[at],
                grades=sample.grades[at, : sample.run_counts[at]].tolist(),
                side="tuning" if self._data.parts[at] == TUNING else "validation",
                group=case.group,
                reviewers=[
                    said.reviewer for said in case.opinions[self._question.id] if said.reviewer
                ],
            )
            earlier = known.get((case.id, case.state_hash, missed.label))
            if earlier is None or missed.replaces(earlier, self._question.polarity):
                found[case.id] = missed
        return found

    def tries_behind(self, saved: Thresholds, run: str | None) -> int:
        """How many pairs of lines had been tried when the saved ones were found in this run."""
        ledger = self._suite.ledger
        question = saved.questions[self._question.id]
        behind = ledger.looks_behind(self._question.id, question, saved.model)
        if look := next((each for each in behind if each.run == run), None):
            return len(ledger.attempts(look, only_before=True))
        return self.tries(question.lines)

    def sizes(self) -> tuple[int | None, int]:
        """How many cases the first look at this wording saw, and how many there are now."""
        wording = self._question.id, self._question.hash
        own = (look for look in self._suite.ledger.looks if look.grades[:2] == wording)
        first = next((len(self._suite.looks.cases(look.saw) or look.cases) for look in own), None)
        return first, int(self._counted.sum())

    def record(self, lines: Lines) -> str | None:
        """Records the look, and gives its snapshot's name. The caller is `editing` the suite."""
        if not self._read.any():
            return None
        suite = self._suite
        cases = list(self._own_cases(self._read).values())
        earlier = set(suite.ledger.seen(self._question, cases, reworded=False))
        known = set(suite.looks.all)
        saw = suite.looks.add(
            self._question,
            self._seen(),
            self._missed(lines),
            suite.ledger.latest_snapshot(self._question),
        )
        new = {case.id: case.state_hash for case in cases if case.id not in earlier}
        try:
            suite.ledger.add([self._event(lines, cases=new, saw=saw)])
        except WriteError:
            # A snapshot with no look would read as a ledger that was shortened.
            if saw not in known:
                suite.looks.remove(saw)
            raise
        return saw
