"""One reviewer's pass over the queue: answers, skips, going back and undoing."""

import getpass
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from jevcal.base.errors import InputError, quoted
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, result_type
from jevcal.calibration.rounds import Round
from jevcal.gate.collecting import collect_entries
from jevcal.gate.revocation import record_revocation
from jevcal.git.repository import Repository
from jevcal.labelling.progress import GroupCounts, LabelProgress
from jevcal.labelling.queue import Item, Queue, QueueOptions
from jevcal.labelling.rounds import current_round
from jevcal.model.eligibility import changed_lines
from jevcal.model.questions import require_question
from jevcal.suite.cases.opinions import Opinion
from jevcal.suite.journal import Journal, entries_in, require_entries
from jevcal.suite.sealing import sealed_list
from jevcal.suite.suite import Suite, editing
from jevcal.suite.writer import NewOpinion, Undo, Writer


@result_type
class Reviewed(Result):
    """The result of `review`: what still waits, what was added, and each question's progress."""

    schema: int = JSON_SCHEMA
    waiting: int
    disputes: int
    unlabelled: int
    questions: dict[str, LabelProgress]
    added_cases: int = 0
    added_labels: int = 0
    exported: str | None = None
    # Under `budget`: the current round.
    round: Round | None = None
    notes: tuple[Reason, ...] = ()


# Under `budget`, this is what a reviewer is asked, before any of the grader's questions.
WOULD_YOU_MERGE = "Would you let this change merge with no review?"


class Verdicts(NamedTuple):
    """A reviewer's answers about one change, by question."""

    item: Item
    words: Mapping[str, str]
    reason: str = ""
    settles: bool = False
    # A sheet's row may name another than the session's.
    reviewer: str = ""


class _Step(NamedTuple):
    item: Item
    questions: tuple[str, ...]
    settles: bool
    undo: Undo


def default_reviewer(folder: Path) -> str:
    """Git's name for the user, or else the system's."""
    with suppress(InputError):
        return Repository(folder).text("config", "user.name")
    with suppress(OSError, KeyError):
        return getpass.getuser()
    raise InputError("say who you are with --reviewer NAME.")


def _case_line(item: Item, *, with_grades: bool) -> dict[str, Any]:
    case = item.case
    assert item.entry is not None
    grades = {name: question.grade for name, question in item.entry.questions.items()}
    return {
        "id": case.id,
        "state": case.state,
        "labels": {},
        "origin": case.origin,
        **({"tags": list(case.tags)} if case.tags else {}),
        "state_hash": case.state_hash,
        "model": item.entry.model,
    } | ({"probabilities": grades} if with_grades else {})


class Session:
    """One reviewer's pass over the queue. Every answer is on disk as soon as it is given."""

    def __init__(self, folder: Path, options: QueueOptions) -> None:
        self.suite = Suite(folder)
        # Labels that merge must say whose they are.
        self.reviewer = options.reviewer.strip()
        if not self.reviewer:
            self.reviewer = default_reviewer(folder)
        options = replace(options, reviewer=self.reviewer)
        if other := Journal(folder, options.journal).other:
            require_entries(entries := entries_in(other, []), other)
            # `check` and `grade` see only the audits that are in the suite.
            if self.suite.config.gate.rule == "budget" and collect_entries(self.suite, entries):
                self.suite = Suite(folder)
        self.queue = Queue(self.suite, options)
        self._round: Round | None = None
        self._added_cases = 0
        if self.queue.is_budget:
            self._serve_round(options)
        self._writer = Writer(self.suite)
        self.counts = GroupCounts(self.suite)
        self.waiting: set[str] = set()
        self.disputes: set[str] = set()
        self._skipped: set[str] = set()
        self._revealed: set[str] = set()
        self._steps: list[_Step] = []
        for item in self.queue.items.values():
            self._file(item)

    def _add_cases(self, items: Sequence[Item]) -> None:
        self.queue.remember(items)
        lines = [_case_line(item, with_grades=not self.queue.is_budget) for item in items]
        self._writer.add_cases(lines)
        self._added_cases += len(items)
        for item in items:
            item.is_new = False

    def _serve_round(self, options: QueueOptions) -> None:
        # An audit joins the list before it is read, so that skipping it can't keep it off.
        self._writer = Writer(self.suite)
        items = self.queue.items.values()
        audits = [item for item in items if item.is_new and item.case.origin == "sampled"]
        self._add_cases(audits)
        notes: list[Reason] = []
        self._round, states = current_round(self.suite.folder, notes, opens_next=options.unlabelled)
        self.suite = Suite(self.suite.folder)
        self.queue = Queue(self.suite, options, states)
        self.queue.notes += notes
        if sealed := sealed_list(self.suite):
            self.queue.further = sealed.further_questions

    @property
    def round(self) -> Round | None:
        """The current round, with the answers given since the session began."""
        if self._round is None:
            return None
        cases = (item.case for key in self.queue.in_round if (item := self.queue.items.get(key)))
        names = self.queue.needed_questions
        left = [
            case
            for case in cases
            if not all(case.opinions.get(name) for name in names)
            and not any(case.labels[n].verdict == "fail" for n in names if n in case.labels)
        ]
        done = self._round.size - len(left)
        return replace(
            self._round,
            done=done,
            lines=sum(changed_lines(case.state) for case in left),
            alternatives=() if done else self._round.alternatives,
        )

    def _file(self, item: Item) -> None:
        is_open, is_disputed = self.queue.open_questions(item), self.queue.disputed_questions(item)
        (self.waiting.add if is_open else self.waiting.discard)(item.key)
        (self.disputes.add if is_disputed else self.disputes.discard)(item.key)

    def _update(self, item: Item) -> None:
        item.case = self._writer.current(item.case)
        self.counts.update(item.case)
        self._file(item)

    def pending(self, *, disputes: bool = False) -> Iterator[Item]:
        """In order, allowing for what others have labelled in this folder meanwhile."""
        for key in self.suite.label_files.refresh([]) & self.queue.items.keys():
            self._update(self.queue.items[key])
        keys = self.disputes if disputes else self.waiting
        items = self.queue.items.values()
        return (item for item in items if item.key in keys and item.key not in self._skipped)

    def skip(self, item: Item) -> None:
        self._skipped.add(item.key)

    def bring_back_skipped(self) -> None:
        self._skipped.clear()

    def own_answers(self, item: Item) -> dict[str, Opinion]:
        return {
            name: said
            for name, opinions in item.case.opinions.items()
            for said in opinions
            if said.is_by(self.reviewer) and not self.suite.statuses.is_stale(item.case, name)
        }

    def reveal(self, item: Item) -> list[str]:
        """What was hidden, once the reviewer has answered. A later answer is then not blind.

        The suite's own grades are never shown: reading those is a look, which `calibrate` records.
        """
        if item.key in self.waiting or item.held or not self.own_answers(item):
            return []
        said: list[str] = []
        for name, opinions in item.case.opinions.items():
            said += (in_words(each, name) for each in opinions if not each.is_by(self.reviewer))
        if item.entry and not self.queue.is_budget:
            grades = item.entry.questions.items()
            said += (
                f"{name} was graded {q.grade:.2f}" for name, q in grades if q.grade is not None
            )
        if said:
            self._revealed.add(item.key)
        return said

    def _answers(self, given: Verdicts) -> Iterator[NewOpinion]:
        item = given.item
        for name, word in given.words.items():
            require_question(name, self.suite.questions)
            question = self.suite.questions[name]
            if (label := question.label(word)) is None:
                raise InputError(
                    f"{quoted(word)} is not a label for {name}. Give one of "
                    f"{question.label_choices}."
                )
            said = Opinion(
                verdict=label.word,
                reason=given.reason.strip() or None,
                reviewer=given.reviewer or self.reviewer or None,
                blind=not (given.settles or item.key in self._revealed),
                settles=given.settles or self.suite.statuses.is_stale(item.case, name),
            )
            yield NewOpinion(item.case, name, said)

    def _rest_of_stopped_changes(self, given: Sequence[Verdicts]) -> Iterator[Verdicts]:
        """`other` is said of a whole change, so it also answers the questions that are left."""
        answered = {(each.item.key, name) for each in given for name in each.words}
        for each in given:
            labels = (self.suite.questions[name].label(word) for name, word in each.words.items())
            if any(label and label.other for label in labels):
                left = self.queue.disputed_questions if each.settles else self.queue.open_questions
                words = {
                    question.id: question.other_word
                    for question in left(each.item)
                    if question.other_word and (each.item.key, question.id) not in answered
                }
                answered |= {(each.item.key, name) for name in words}
                yield each._replace(words=words)

    def answer(self, *given: Verdicts) -> None:
        """Everything is checked first, and is on disk when this returns."""
        if not (answers := [answer for each in given for answer in self._answers(each)]):
            return
        for each in self._rest_of_stopped_changes(given):
            answers += self._answers(each)
        items = list({each.item.key: each.item for each in given}.values())
        self._add_cases([item for item in items if item.is_new])
        undo = self._writer.add(answers)
        questions = tuple(answer.question for answer in answers)
        self._steps.append(_Step(items[-1], questions, settles=given[-1].settles, undo=undo))
        for item in items:
            self._update(item)
            self._skipped.discard(item.key)
            if given[-1].settles:
                self._revealed.add(item.key)

    def undo(self) -> tuple[Item, bool] | None:
        """Takes back the last answer. Gives its change, and whether it had settled a dispute."""
        if not self._steps:
            return None
        (step := self._steps[-1]).undo()
        self._steps.pop()
        self._update(step.item)
        self._skipped.discard(step.item.key)
        return step.item, step.settles

    def result(self, exported: Path | None = None) -> Reviewed:
        # New cases get their sides together, so that the sides stay balanced. Labels on graded
        # cases are recorded too, so that an objection which they raise outlasts them.
        if self._added_cases or (self._steps and self.suite.logs.paths):
            with editing(self.suite.folder):
                (suite := Suite(self.suite.folder)).save()
                if self.queue.is_budget and (sealed := sealed_list(suite)):
                    self.queue.notes += record_revocation(sealed)
            self.queue.notes += suite.notes if self._added_cases else ()
        return Reviewed(
            waiting=len(self.waiting | self.disputes),
            disputes=len(self.disputes),
            unlabelled=sum(
                not (item.is_new or any(item.case.opinions.values()))
                for item in self.queue.items.values()
            ),
            questions=self.counts.progress(),
            added_cases=self._added_cases,
            added_labels=sum(len(step.questions) for step in self._steps),
            exported=None if exported is None else str(exported),
            round=self.round,
            notes=tuple(dict.fromkeys(self.queue.notes)),
        )


def in_words(said: Opinion, question: str = "") -> str:
    about = f" for {question}" if question else ""
    why = f": {said.reason}" if said.reason else ""
    return f"{said.reviewer or 'Someone'} said {said.word}{about}{why}"
