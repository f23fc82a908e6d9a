"""Cases that were changed after they were graded, and what still counts of them.

This guards against self-deception: whoever rewrites the ledger and the looks can undo it.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from jevcal.base.errors import listed
from jevcal.base.reasons import Reason
from jevcal.calibration.rules.rule import rule_named
from jevcal.model.labels import Status
from jevcal.model.questions import Question
from jevcal.stats.split import TUNING
from jevcal.suite.audit.ledger import Ledger
from jevcal.suite.audit.looks import LookSnapshots, MissedCase
from jevcal.suite.cases.case import Case
from jevcal.suite.cases.opinions import Opinion


@dataclass(frozen=True, kw_only=True)
class ChangedCase:
    """A case that the grader missed in a look, and that is no longer what it was then."""

    case_id: str
    missed: MissedCase
    how: str
    status: Status
    # What it has become, if anything.
    now: Case | None

    @property
    def restored_id(self) -> str:
        return restored_id(self.case_id, self.missed)


def restored_id(case_id: str, missed: MissedCase) -> str:
    return f"{case_id} (as seen: {missed.label}, {missed.state_hash[:6]})"


class CaseIndex:
    """Finds what a recorded case has become. A renamed case is known by its state."""

    def __init__(self, cases: Iterable[Case]) -> None:
        self.by_id = {case.id: case for case in cases}
        self.by_state: dict[str, list[Case]] = {}
        for case in self.by_id.values():
            self.by_state.setdefault(case.state_hash, []).append(case)

    def find(self, case_id: str, state_hash: str | None) -> list[Case]:
        """The unchanged case, or else those with its state, or else the one that has its id."""
        named = [self.by_id[case_id]] if case_id in self.by_id else []
        if named and named[0].state_hash == state_hash:
            return named
        return self.by_state.get(state_hash or "", named)


def reviewers_who_said(verdict: str, history: Iterable[Opinion], question: Question) -> set[str]:
    """Gives the names, in lower case, of those who ever gave this verdict."""
    named = ((said.reviewer, question.label(said.word)) for said in history)
    return {name.casefold() for name, label in named if name and label and label.verdict == verdict}


def _is_amended(case: Case, missed: MissedCase, question: Question) -> bool:
    """Whether a named reviewer, who saw no grade and gave no earlier label, made the change."""
    earlier = {name.casefold() for name in missed.reviewers}
    if case.state_hash == missed.state_hash:
        earlier |= reviewers_who_said(missed.label, case.history.get(question.id, ()), question)
    return any(
        said.blind
        and said.reviewer
        and said.reviewer.casefold() not in earlier
        and (label := question.label(said.verdict or "")) is not None
        and (label.verdict != missed.label or case.state_hash != missed.state_hash)
        for said in case.opinions.get(question.id, ())
    )


@dataclass(frozen=True, kw_only=True)
class CaseHistory:
    """Sets a suite's cases beside what its ledger and its looks recorded of them."""

    index: CaseIndex
    # Each case's id, group and side.
    frame: pl.DataFrame
    questions: Mapping[str, Question]
    ledger: Ledger
    looks: LookSnapshots

    @cached_property
    def _in_tuning(self) -> set[str]:
        return set(self.frame.filter(side=TUNING)["id"])

    def _how(self, case: Case, missed: MissedCase, question: Question) -> str | None:
        if case.state_hash != missed.state_hash:
            return "edited"
        if missed.is_known_bad:
            return None if case.is_known_bad and question.id in case.labels else "moved"
        label = None if self.ledger.is_stale(case, question) else case.labels.get(question.id)
        if label is None or label.verdict != missed.label:
            return "relabelled"
        left_validation = missed.side == "validation" and case.id in self._in_tuning
        uses_tuning = rule_named(question.policy.rule).selects(np.array(TUNING), np.array(True))
        if case.origin != "sampled" or (left_validation and not uses_tuning):
            return "moved"
        return "regrouped" if case.group not in (None, missed.group) else None

    def changed_after_looks(self, question: Question) -> Iterator[ChangedCase]:
        records = self.looks.missed(question, self.questions)
        for (name, state, _), missed in sorted(records.items(), key=lambda pair: pair[0]):
            candidates = self.index.find(name, state)
            hows = [self._how(case, missed, question) for case in candidates]
            now = next(iter(candidates), None)
            status: Status = "held"
            if state in self.ledger.withdrawn:
                status = "withdrawn"
            elif None in hows:
                continue
            elif now is not None and not missed.is_known_bad and _is_amended(now, missed, question):
                status = "amended"
            how = "deleted" if now is None else hows[0] or "withdrawn"
            yield ChangedCase(case_id=name, missed=missed, how=how, status=status, now=now)

    def has_changed(self, case_id: str, missed: MissedCase, question: Question) -> bool:
        """Whether no case of today still has this state and label, in the same part."""
        today = self.index.find(case_id, missed.state_hash)
        return all(self._how(case, missed, question) not in (None, "regrouped") for case in today)

    def was_missed(self, case: Case) -> bool:
        """Whether any look recorded a wrong grade for this case, under its id or its state."""
        return not self.looks.missed_marks.isdisjoint((case.id, case.state_hash))

    def _relabelled(self) -> Iterator[str]:
        for name, question in self.questions.items():
            for case_id, word in sorted(self.ledger.first_labels(question).items()):
                found = self.index.find(case_id, self.ledger.first_states.get(case_id))
                if word and found and found[-1].labels.get(name) != question.label(word):
                    yield case_id

    def _parted_groups(self) -> int:
        """How many more groups the cases that looks have seen now make."""
        groups = dict(self.frame.select("id", "group").iter_rows())
        parted = 0
        for snapshot in self.looks.all.values():
            cases = snapshot.cases.items()
            pairs = {(seen[2], groups[case]) for case, seen in cases if seen and case in groups}
            parted = max(parted, len(pairs) - len({then for then, _ in pairs}))
        return parted

    def notes(self) -> Iterator[Reason]:
        """Grades can be read without a look, so every change since the first `run` is named."""
        ledger = self.ledger
        by_id = self.index.by_id
        gone = [name for name, s in ledger.first_states.items() if s not in self.index.by_state]
        kinds = {
            "removed": [name for name in gone if name not in by_id],
            "edited": [name for name in gone if name in by_id],
            "relabelled": list(dict.fromkeys(self._relabelled())),
            "taken out of the sample": [
                case.id
                for case in by_id.values()
                if all(each.origin != "sampled" for each in self.index.by_state[case.state_hash])
                and (case.id in self.looks.ever_seen or case.state_hash in ledger.once_sampled)
            ],
            "withdrawn": list(dict.fromkeys(each.case_id for each in ledger.withdrawn.values())),
        }
        said = [f"{len(ids):,} {kind} ({listed(ids, 3)})" for kind, ids in kinds.items() if ids]
        if parted := self._parted_groups():
            said.append(f"groups parted into {parted:,} more")
        if said:
            message = f"Cases changed since they were first recorded: {'; '.join(said)}."
            yield Reason("evidence_changed", message)
