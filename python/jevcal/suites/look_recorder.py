"""Keeps count of the looks at a suite's evidence, and of what each saw."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from jevcal.base.reasons import Reason
from jevcal.data.dataset import Dataset, QuestionData
from jevcal.files.storage import WriteError
from jevcal.gate.lines import Lines
from jevcal.rules.rule import rule_named
from jevcal.stats.arrays import Flags
from jevcal.stats.split import TUNING
from jevcal.suites.audit.ledger import LookEvent
from jevcal.suites.audit.looks import MissedCase, SeenCase, short
from jevcal.suites.cases.case import Case
from jevcal.suites.suite import Suite


class Looks:
    """One question's, on one run's grades."""

    def __init__(self, suite: Suite, dataset: Dataset, asked: QuestionData) -> None:
        self._suite = suite
        self._dataset = dataset
        self._asked = asked
        self._question = asked.question
        self._rule = rule_named(asked.question.policy.rule)
        evidence = asked.evidence(holds_out=self._rule.holds_out) & asked.labelled
        self._read = evidence & asked.sample.answered
        self._counted = (
            evidence & asked.sample.labelled & (asked.sample.answered | asked.sample.refused)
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
        if not (self._rule.holds_out and self._read.any()):
            return 1
        return len(self._suite.ledger.attempts(self._event(lines, {})))

    def _own_cases(self, among: Flags) -> dict[int, Case]:
        """By position in the sample. A restored case is not among the suite's."""
        cases = self._suite.cases
        rows = self._asked.rows.tolist()
        return {
            at: cases[rows[at]] for at in np.flatnonzero(among).tolist() if rows[at] < len(cases)
        }

    @cached_property
    def _labels(self) -> list[Any]:
        return list(
            np.where(self._asked.sample.is_bad(self._question.polarity), "fail", "pass").tolist()
        )

    def _seen(self) -> dict[str, SeenCase]:
        sample = self._asked.sample
        rows = np.flatnonzero(self._counted)
        states = self._dataset.cases["state_hash"].gather(self._asked.rows[rows]).to_list()
        first: dict[int, str] = {}
        each = zip(
            rows.tolist(), sample.ids[rows], states, sample.groups[rows].tolist(), strict=True
        )
        return {
            name: SeenCase(short(state), self._labels[at], first.setdefault(group, name))
            for at, name, state, group in each
        }

    def _missed(self, lines: Lines) -> dict[str, MissedCase]:
        """Those not yet on record, or that are now graded worse than on record."""
        sample = self._asked.sample
        outcomes = sample.outcomes(lines)
        wrong = outcomes.false_pass | outcomes.false_fail | outcomes.escalated
        known = self._suite.sights.missed(self._question, self._suite.questions)
        found = {}
        for at, case in self._own_cases(wrong & self._counted).items():
            missed = MissedCase(
                state_hash=case.state_hash,
                label=self._labels[at],
                grades=sample.grades[at, : sample.run_counts[at]].tolist(),
                side="tuning" if self._asked.parts[at] == TUNING else "validation",
                group=case.group,
                reviewers=[
                    said.reviewer for said in case.opinions[self._question.id] if said.reviewer
                ],
            )
            earlier = known.get((case.id, case.state_hash, missed.label))
            if earlier is None or missed.replaces(earlier, self._question.polarity):
                found[case.id] = missed
        return found

    def warnings(self) -> Iterator[Reason]:
        if self._rule.holds_out or self._rule.allows_growth:
            return
        sights = self._suite.sights
        own = (
            k
            for k in self._suite.ledger.looks
            if k.grades[:2] == (self._question.id, self._question.hash)
        )
        first = next((len(sights.cases(k.saw) or k.cases) for k in own), None)
        if first and (now := int(self._counted.sum())) > first:
            yield Reason(
                "set_grown",
                f"The set has grown from {first:,} to {now:,} cases since an earlier look. exact "
                'holds only for a size that was fixed beforehand: use rule = "anytime".',
            )

    def record(self, lines: Lines) -> str | None:
        """Gives the name of what was seen. The caller is `editing` the suite."""
        if not self._read.any():
            return None
        suite = self._suite
        cases = list(self._own_cases(self._read).values())
        earlier = set(suite.ledger.seen(self._question, cases, reworded=False))
        known = set(suite.sights.all)
        saw = suite.sights.add(
            self._question,
            self._seen(),
            self._missed(lines),
            suite.ledger.latest_sight(self._question),
        )
        new = {case.id: case.state_hash for case in cases if case.id not in earlier}
        try:
            suite.ledger.add([self._event(lines, cases=new, saw=saw)])
        except WriteError:
            # A sight with no look would read as a ledger that was shortened.
            if saw not in known:
                suite.sights.remove(saw)
            raise
        return saw
