"""Grades a trial's changes, and resumes from its own log, which no calibration reads."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jevcal.base.files.models import checked
from jevcal.base.files.storage import appending, new_part, parts_in, read_log
from jevcal.base.hashing import content_hash
from jevcal.grader.runner import Job, Runner
from jevcal.model.answers import grade_in
from jevcal.model.questions import Question
from jevcal.suite.cases.case import Case
from jevcal.suite.runs.coverage import RunCoverage
from jevcal.suite.runs.records import RunRecord

TRIALS = "trials"


def _as_case(state: Any) -> Case:
    key = content_hash(state)
    return Case(id=key[:16], state=state, state_hash=key, origin="known_bad")


class TrialLog:
    """The answers that one model has given in a suite's trials, by state and wording."""

    def __init__(self, suite: Path, requested_model: str) -> None:
        self.folder = suite / TRIALS
        self.models: set[str] = set()
        self._answers: dict[tuple[str, str], Any] = {}
        for where, raw in (line for path in parts_in(self.folder) for line in read_log(path, [])):
            if (record := checked(RunRecord, raw, where)).requested_model == requested_model:
                self._add(record)

    def _add(self, record: RunRecord) -> None:
        # A refusal is final, and leaves no answer.
        refused = record.question_hashes if record.refused else record.declined
        answers = dict.fromkeys(refused) | {name: record.answers[name] for name in record.answered}
        for name, answer in answers.items():
            self._answers[record.state_hash, record.question_hashes[name]] = answer
        self.models |= {record.model} if record.model else set()

    def has(self, state: Any, question: Question) -> bool:
        return (content_hash(state), question.hash) in self._answers

    def fault(self, state: Any, question: Question) -> float | None:
        """Gives the grade, turned so that high means that the grader sees the fault."""
        if (answer := self._answers.get((content_hash(state), question.hash or ""))) is None:
            return None
        grade = grade_in(answer, question.passing)
        return grade if grade is None or question.yes_means == "fail" else round(1 - grade, 12)


@dataclass(frozen=True)
class TrialBatch:
    """One wording of each of several questions, and the requests that they still need."""

    questions: dict[str, Question]
    jobs: list[Job]


def open_batches(
    log: TrialLog, asked: Iterable[tuple[int, Question, Iterable[Any]]]
) -> list[TrialBatch]:
    """`asked` gives each wording's number, its question and its states."""
    questions: dict[int, dict[str, Question]] = defaultdict(dict)
    jobs: dict[int, dict[str, Job]] = defaultdict(dict)
    for number, question, states in asked:
        questions[number][question.id] = question
        for case in (_as_case(state) for state in states if not log.has(state, question)):
            names = jobs[number].setdefault(case.state_hash, (case, 0, []))[2]
            names += [] if question.id in names else [question.id]
    return [
        TrialBatch(questions[number], list(own.values())) for number, own in jobs.items() if own
    ]


def ask_batches(
    log: TrialLog, batches: Iterable[TrialBatch], runner: Callable[..., Runner]
) -> None:
    """`runner` makes a `Runner` from the questions and the coverage."""
    with appending(new_part(log.folder)) as file:
        for batch in batches:
            hashes = {name: question.hash or "" for name, question in batch.questions.items()}
            coverage = RunCoverage([case for case, _, _ in batch.jobs], hashes)
            if (own := runner(questions=batch.questions, coverage=coverage)).tally.stopped is None:
                own.run(file, iter(batch.jobs))
