"""A run log's usable answers for today's states, under each model and wording."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.coded import Coded, first_rows, paired
from jevcal.model.answers import BadAnswerError, read_answer
from jevcal.model.config import Config
from jevcal.model.dataset import GRADE_COLUMNS
from jevcal.model.model_names import VIA, is_simulated
from jevcal.model.questions import Graded, Question, graded
from jevcal.suite.runs.log import RunLog
from jevcal.suite.runs.records import RequestRecord


class AnswerOrigin(NamedTuple):
    model: str | None
    question: str
    wording: str


class Places(NamedTuple):
    """Which case each line of a log is about, or -1, and how many cases there are."""

    of_lines: NDArray[np.intp]
    cases: int


class _AnsweredRows(NamedTuple):
    """The log's rows, and what each answered."""

    rows: NDArray[np.intp]
    grades: Coded[Graded]


def _as_it_was(question: Question, wording: str, meant: Any) -> Question:
    """A wording's grades mean what they did when it was asked."""
    if wording == question.hash or not meant:
        return question
    if isinstance(meant, str):
        return replace(question, yes_means="pass" if meant == "pass" else "fail", passing=None)
    return replace(question, yes_means="pass", passing=tuple(meant))


class Answers:
    def __init__(
        self, log: RunLog, places: Places, questions: Mapping[str, Question], config: Config
    ) -> None:
        self._places, self._case_count = places
        self._service = config.service
        self._log = log
        self._questions = questions
        self._runs = log["run"].per_row(np.intp)
        self.repeats: int = log["repeats"].at(-1) if len(log) else config.repeats
        self.earlier_repeats = tuple(sorted({n for n in log["repeats"].values if n < self.repeats}))
        self.with_nonce = bool(len(log)) and log["nonce"].at(-1) is not None
        self.requested_model: str | None = log["requested_model"].at(-1) if len(log) else None
        self.meant: dict[tuple[str, str], Question] = {}
        found = [pair for question in questions.values() for pair in self._read(question)]
        self._found = dict(sorted(found, key=lambda pair: pair[1].rows[0]))

    def _read(self, question: Question) -> Iterator[tuple[AnswerOrigin, _AnsweredRows]]:
        log = self._log
        name = question.id
        rows = np.flatnonzero(log.answered(name) & (self._places >= 0))
        wordings = log.wordings(name).take(rows)
        asked = paired(wordings, log["meanings"].take(rows))
        asked = asked.map(lambda pair: (pair[0], _as_it_was(question, pair[0], pair[1].get(name))))
        for code in np.argsort(first_rows(asked.codes)).tolist():
            wording, meant = asked.values[code]
            self.meant[name, wording] = meant
        grades = self._graded(question, paired(asked, log.answers(name).take(rows)), rows)
        pairs = paired(log["model"].take(rows), asked)
        origins = pairs.map(lambda pair: AnswerOrigin(pair[0], name, pair[1][0]))
        for origin in dict.fromkeys(origins.values):
            own = origins.where(origin.__eq__) & grades.where(lambda each: each != Graded())
            if own.any():
                yield origin, _AnsweredRows(rows[own], grades.take(own))

    def _graded(self, question: Question, given: Coded[Any], rows: Any) -> Coded[Graded]:
        """An impossible answer to an older wording is only left out."""
        values = []
        for code, ((wording, meant), raw) in enumerate(given.values):
            is_current = wording == question.hash
            try:
                offered = question.options if is_current and question.options else None
                values.append(graded(read_answer(raw, question.type, offered), meant))
            except BadAnswerError as error:
                if is_current:
                    where = self._log.where(rows[np.argmax(given.codes == code)])
                    raise InputError(
                        f"{where}: for {quoted(question.id)}, {error}. "
                        "Remove the line to ask again."
                    ) from None
                values.append(Graded())
        return Coded(values, given.codes)

    @property
    def origins(self) -> list[AnswerOrigin]:
        """In the order in which they first appear."""
        return list(self._found)

    def first_at(self, origin: AnswerOrigin) -> datetime:
        first: datetime = self._log["at"].at(self._found[origin].rows[0])
        return first

    def costs(self) -> list[float]:
        """In dollars: each case's last request for all the questions, where the price is known."""
        log = self._log
        service = self._service

        def cost(model: str | None, usage: dict[str, Any]) -> float:
            outcome = RequestRecord.model_construct(usage=usage, at=None)
            is_jev = VIA not in (model or "") and ("jev" in (model or "") or is_simulated(model))
            is_priced = is_jev or service.names_a_price or "cost" in usage
            tokens = outcome.input_tokens
            return outcome.charge(service, tokens) if tokens and is_priced else np.nan

        each = paired(log["model"], log["usage"]).map(lambda pair: cost(*pair)).per_row(np.float64)
        is_whole = log["question_hashes"].where(lambda asked: len(asked) == len(self._questions))
        kept = is_whole & ~log["error"].where(bool) & (self._places >= 0) & ~np.isnan(each)
        by_case = dict(zip(self._places[kept].tolist(), each[kept].tolist(), strict=True))
        return list(by_case.values())

    def _refused(self, wordings: Mapping[str, str]) -> dict[str, list[int]]:
        refused = defaultdict(list)
        for row in np.flatnonzero(self._log.has_errors & (self._places >= 0)).tolist():
            record = self._log.record(row)
            asked = record.question_hashes
            whole = asked if record.refused and asked.items() <= wordings.items() else ()
            declined = (n for n in record.declined if (n, asked.get(n)) in wordings.items())
            for name in (*whole, *declined):
                refused[name].append(self._places[row])
        return refused

    def _columns(
        self, position: int, found: _AnsweredRows, refused: list[int]
    ) -> dict[str, NDArray[Any]]:
        """A row for each run that should exist. Later runs, from when there were more, count."""
        runs = self._runs[found.rows]
        width = max(self.repeats, int(runs.max(initial=0)) + 1)
        unanswered = len(found.grades.values)
        codes = np.full((self._case_count, width), unanswered, np.uint32)
        # Of two answers to one request, the first stays.
        cells, first = np.unique(self._places[found.rows] * width + runs, return_index=True)
        codes.flat[cells] = found.grades.codes[first]
        cases, runs = np.nonzero((codes != unanswered) | (np.arange(width) < self.repeats))
        codes = codes[cases, runs]
        # A missing value becomes NaN here, and null in the frame.
        distinct = np.array([*found.grades.values, Graded()], np.float64).T
        return {
            **{name: each[codes] for name, each in zip(Graded._fields, distinct, strict=True)},
            "question": np.full(len(cases), position, np.uint32),
            "case": cases.astype(np.uint32),
            "run": runs.astype(np.uint32),
            "refused": (codes == unanswered) & np.isin(cases, refused),
        }

    def grades(self, model: str | None, wordings: Mapping[str, str]) -> pl.DataFrame:
        refused = self._refused(wordings)
        nothing = _AnsweredRows(np.empty(0, np.intp), Coded([], np.empty(0, np.uint32)))
        found = {
            n: self._found.get(AnswerOrigin(model, n, w), nothing) for n, w in wordings.items()
        }
        parts = [self._columns(at, found[n], refused[n]) for at, n in enumerate(wordings)]
        # One column at a time, so that a large run is never in memory twice.
        columns = (np.concatenate([each.pop(name) for each in parts]) for name in GRADE_COLUMNS)
        return pl.DataFrame(
            [
                pl.Series(name, values, kind, nan_to_null=True)
                for (name, kind), values in zip(GRADE_COLUMNS.items(), columns, strict=True)
            ]
        )
