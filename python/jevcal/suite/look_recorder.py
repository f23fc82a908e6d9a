"""Keeps count of the looks at a suite's evidence, and of what each saw."""

from collections.abc import Iterable

import numpy as np

from jevcal.calibration.evidence import evidence_flags
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.labels import KNOWN_BAD
from jevcal.model.pairing import answered
from jevcal.model.questions import Question
from jevcal.stats.arrays import LABEL_CODES, Flags
from jevcal.stats.lines import Lines
from jevcal.stats.split import TUNING
from jevcal.suite.audit.events import LookEvent
from jevcal.suite.audit.looks import MissedCase, SeenCase, short
from jevcal.suite.cases.case import Case
from jevcal.suite.suite import Suite


def look_event(
    question: Question, dataset: Dataset, lines: Lines, *, cases: dict[str, str], saw: str | None
) -> LookEvent:
    return LookEvent(
        question=question.id,
        question_hash=question.hash or "",
        run=dataset.run,
        model=dataset.model,
        pass_line=lines.pass_line,
        fail_line=lines.fail_line,
        passing=list(question.passing) if question.passing else None,
        cases=cases,
        saw=saw,
        repeats=dataset.provenance.stage or dataset.provenance.repeats,
    )


def misgraded(data: QuestionData, lines: Lines) -> Flags:
    """The evidence and the known-bad cases that some run got wrong or left undecided."""
    sample = data.sample
    outcomes = sample.outcomes(lines)
    is_judged = (evidence_flags(data) | data.within(KNOWN_BAD)) & sample.labelled
    wrong = outcomes.false_pass | outcomes.false_fail | outcomes.escalated
    return wrong & is_judged & answered(sample)


def missed_case(data: QuestionData, at: int, state_hash: str) -> MissedCase:
    sample = data.sample
    is_bad = sample.labels[at] == LABEL_CODES.by_verdict(data.question.polarity).failed
    return MissedCase(
        state_hash=state_hash,
        label="fail" if is_bad else "pass",
        grades=sample.grades[at, : sample.run_counts[at]].tolist(),
        side="tuning" if data.parts[at] == TUNING else "validation",
        is_known_bad=bool(data.parts[at] == KNOWN_BAD),
    )


def save_looks(suite: Suite, events: Iterable[LookEvent | None]) -> None:
    """Makes drafted looks count. The caller is `editing` the suite."""
    suite.ledger.add(filter(None, events))
    suite.looks.settle_drafts(suite.ledger.snapshots)


class LookRecorder:
    """Records each time that a question's evidence is read, and what that look saw."""

    def __init__(self, suite: Suite, dataset: Dataset, data: QuestionData) -> None:
        self._suite = suite
        self._dataset = dataset
        self._data = data
        self._question = data.question
        evidence = evidence_flags(data) & data.labelled
        self._read = evidence & data.sample.answered
        self._counted = evidence & data.sample.labelled & answered(data.sample)

    def _own_cases(self, among: Flags) -> dict[int, Case]:
        """By position in the sample. A restored case is not among the suite's."""
        cases = self._suite.cases
        rows = self._data.rows
        own = np.flatnonzero(among & (rows < len(cases))).tolist()
        return {at: cases[rows[at]] for at in own}

    def _seen(self) -> dict[str, SeenCase]:
        sample = self._data.sample
        rows = np.flatnonzero(self._counted)
        states = self._dataset.cases["state_hash"].gather(self._data.rows[rows]).to_list()
        first: dict[int, str] = {}
        labels = np.where(sample.is_bad(self._question.polarity)[rows], "fail", "pass").tolist()
        each = zip(sample.ids[rows], states, labels, sample.groups[rows].tolist(), strict=True)
        return {
            name: SeenCase(short(state), label, first.setdefault(group, name))
            for name, state, label, group in each
        }

    def _missed(self, lines: Lines) -> dict[str, MissedCase]:
        """Misgraded cases that no earlier look recorded, or recorded with better grades."""
        known = self._suite.looks.missed(self._question, self._suite.questions)
        found = {}
        for at, case in self._own_cases(misgraded(self._data, lines)).items():
            reviewers = [o.reviewer for o in case.opinions[self._question.id] if o.reviewer]
            missed = missed_case(self._data, at, case.state_hash)
            missed = missed.model_copy(update={"group": case.group, "reviewers": reviewers})
            earlier = known.get((case.id, case.state_hash, missed.label))
            if earlier is None or missed.replaces(earlier, self._question.polarity):
                found[case.id] = missed
        return found

    def sizes(self) -> tuple[int | None, int]:
        """How many cases the first look at this wording saw, and how many there are now."""
        wording = self._question.id, self._question.hash
        own = (look for look in self._suite.ledger.looks if look.grades[:2] == wording)
        first = next((len(self._suite.looks.cases(look.saw) or look.cases) for look in own), None)
        return first, int(self._counted.sum())

    def draft(self, lines: Lines) -> LookEvent | None:
        """Drafts the look's snapshot, and gives the event that makes it count."""
        if not self._read.any():
            return None
        suite, question = self._suite, self._question
        cases = list(self._own_cases(self._read).values())
        earlier = set(suite.ledger.seen(question, cases, reworded=False))
        recorded = suite.looks.known_bad(question, suite.questions)
        known_bad = self._own_cases(self._data.within(KNOWN_BAD) & self._data.labelled).values()
        saw = suite.looks.draft(
            question,
            self._seen(),
            self._missed(lines),
            extends=suite.ledger.latest_snapshot(question),
            known_bad={c.state_hash: c.id for c in known_bad if c.state_hash not in recorded},
        )
        new = {case.id: case.state_hash for case in cases if case.id not in earlier}
        return look_event(question, self._dataset, lines, cases=new, saw=saw)
