"""What a run has settled for today's states and wordings."""

import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import compress
from typing import Self

import numpy as np

from jevcal.stats.arrays import Flags
from jevcal.suite.cases.case import Case
from jevcal.suite.runs.log import CasePlaces, RunLog
from jevcal.suite.runs.records import RunRecord


class RunCoverage:
    def __init__(self, cases: Sequence[Case], hashes: Mapping[str, str]) -> None:
        self.cases = cases
        self.hashes = hashes
        self.repeats = 0
        self.requested_model: str | None = None
        self.with_nonce = False
        self.models: dict[str, int] = {}
        self.refused: dict[str, str] = {}
        self._places = CasePlaces.of(cases)
        self._questions = {name: at for at, name in enumerate(hashes)}
        # By case and question: those that are refused for good, and each run's answered ones.
        self._final = np.zeros((len(cases), len(hashes)), np.bool_)
        self._answered: dict[int, Flags] = defaultdict(lambda: np.zeros_like(self._final))

    def read(self, log: RunLog) -> Self:
        if not len(log):
            return self
        for row in np.flatnonzero(log.has_errors).tolist():
            self._add_refusals(log.record(row))
        self._follow(log.record(len(log) - 1))
        places = self._places.of_lines(log)
        current = np.zeros((len(log), len(self.hashes)), np.bool_)
        for at, (name, wording) in enumerate(self.hashes.items()):
            has_wording = log.wordings(name).where(partial(operator.eq, wording))
            current[:, at] = log.answered(name) & has_wording
        current[places < 0] = False
        runs = log["run"].per_row(np.intp)
        for run in np.unique(runs).tolist():
            own = np.flatnonzero(runs == run)
            rows, questions = np.nonzero(current[own])
            self._answered[run][places[own[rows]], questions] = True
        counts = log.models(np.asarray(current.any(axis=1)))
        self.models = {model: count for model, count in counts.items() if model}
        return self

    def _follow(self, record: RunRecord) -> None:
        self.repeats = record.repeats
        self.requested_model = record.requested_model
        self.with_nonce = record.nonce is not None

    def _current(self, record: RunRecord, names: Iterable[str]) -> list[int]:
        """Those of these questions that the record has in today's wording, for today's state."""
        if self._places.find(record.case_id, record.state_hash) < 0:
            return []
        asked = record.question_hashes
        return [self._questions[n] for n in names if n in asked and self.hashes.get(n) == asked[n]]

    def _add_refusals(self, record: RunRecord) -> None:
        if (place := self._places.find(record.case_id, record.state_hash)) < 0:
            return
        asked = self._current(record, record.question_hashes)
        # Any one question may have caused a refusal, so an edit to any of them lifts it.
        if record.error and record.refused and len(asked) == len(record.question_hashes):
            self.refused[self.cases[place].id] = record.error.kind
            self._final[place, asked] = True
        if declined := self._current(record, record.declined):
            self.refused.setdefault(self.cases[place].id, "declined")
            self._final[place, declined] = True

    def add(self, record: RunRecord) -> None:
        self._follow(record)
        self._add_refusals(record)
        if answered := self._current(record, record.answered):
            place = self._places.find(record.case_id, record.state_hash)
            self._answered[record.run][place, answered] = True
            if record.model:
                self.models[record.model] = self.models.get(record.model, 0) + 1

    def open_requests(
        self, cases: Sequence[Case], repeats: int
    ) -> Iterator[tuple[Case, int, list[str]]]:
        """Run by run, so that a stopped log covers many cases and a refusal is met only once."""
        places = np.array([self._places.find(c.id, c.state_hash) for c in cases], np.intp)
        for run in range(repeats):
            is_open = ~(self._final | self._answered[run])[places].all(axis=1)
            for at in np.flatnonzero(is_open).tolist():
                settled = self._final[places[at]] | self._answered[run][places[at]]
                if questions := list(compress(self.hashes, ~settled)):
                    yield cases[at], run, questions

    @property
    def complete(self) -> bool:
        """Grades of two models are never pooled, so each of them would lack answers."""
        is_usable = self.repeats > 0 and len(self.models) < 2
        return is_usable and not any(self.open_requests(self.cases, self.repeats))
