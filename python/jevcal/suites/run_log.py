"""`runs/<id>.jsonl`: the outcome of every request."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from jevcal import limits
from jevcal.answers import is_refusal
from jevcal.data.config import Service
from jevcal.data.dataset import REFUSALS
from jevcal.files.json import parse_json
from jevcal.files.models import Moment, Record, checked, now
from jevcal.files.storage import read_log
from jevcal.lines import YesMeans
from jevcal.reasons import Reason
from jevcal.suites.cases import Case
from jevcal.suites.parts import parts_in
from jevcal.textfile import read_bytes


class Failure(Record):
    kind: str
    message: str
    status: int | None = None


class Outcome(Record):
    """One request. `answers` are as sent, and `errors` names those that can't be used."""

    at: Moment = Field(default_factory=now)
    requested_model: str
    model: str | None = None
    state_hash: str
    question_hashes: dict[str, str]
    # Per question: what yes meant, or the options that passed.
    meanings: dict[str, YesMeans | list[str]] = Field(default_factory=dict)
    answers: dict[str, Any] = Field(default_factory=dict)
    errors: dict[str, str] = Field(default_factory=dict)
    error: Failure | None = None
    usage: dict[str, Any] = Field(default_factory=dict)
    latency_ms: float | None = None
    request_id: str | None = None
    attempts: int = 1

    @property
    def refused(self) -> bool:
        return self.error is not None and self.error.kind in REFUSALS

    @property
    def input_tokens(self) -> int | None:
        count = self.usage.get("input_tokens")
        return count if type(count) is int and 0 <= count < 2**53 else None

    def charge(self, service: Service, tokens: float) -> float:
        """In dollars: a gateway's own figure, or else the price of the tokens."""
        stated = self.usage.get("cost")
        if not isinstance(stated, int | float) or isinstance(stated, bool) or not 0 <= stated < 1e9:
            return service.cost(tokens)
        # With the user's own key, the gateway states only its fee.
        return stated + (service.cost(tokens) if self.usage.get("is_byok") else 0)

    @property
    def declined(self) -> list[str]:
        """The questions that the model refused, which is final for them."""
        return [name for name in self.errors if is_refusal(self.answers.get(name))]

    @property
    def answered(self) -> list[str]:
        return [q for q in self.question_hashes if q in self.answers and q not in self.errors]


class RunRecord(Outcome):
    case_id: str
    run: Annotated[int, Field(ge=0, lt=limits.RUNS)]
    repeats: Annotated[int, Field(ge=1, le=limits.RUNS)]
    nonce: str | None = None


def log_paths(folder: Path) -> list[Path]:
    """Oldest first: the names are times."""
    return sorted((folder / "runs").glob("[!.]*.jsonl"), key=lambda path: path.stem)


def new_log_path(folder: Path, *, unique: bool) -> Path:
    """A `unique` name is one that no other branch takes."""
    if unique:
        return folder / "runs" / f"{datetime.now(UTC):%Y%m%dT%H%M%SZ-%f}.jsonl"
    name = f"{now():%Y%m%dT%H%M%SZ}"
    taken = {path.stem for path in log_paths(folder)}
    free = (name + (f"-{n:03}" if n > 1 else "") for n in range(1, len(taken) + 2))
    return folder / "runs" / f"{next(stem for stem in free if stem not in taken)}.jsonl"


def files_of(path: Path) -> list[Path]:
    """A log, and what later commands added to it in the folder of its name."""
    return [path, *parts_in(path.with_suffix(""))]


def read_run_log(path: Path, notes: list[Reason]) -> Iterator[tuple[str, RunRecord]]:
    files = files_of(path)
    for file in files:
        # What was cut off in an earlier file has been asked again in a later one.
        for where, raw in read_log(file, notes if file == files[-1] else []):
            yield where, checked(RunRecord, raw, where)


def _content(path: Path) -> bytes:
    return b"".join(map(read_bytes, files_of(path)))


@dataclass
class Coverage:
    """What a log has settled for today's states and wordings, in a few bytes per case."""

    cases: Sequence[Case]
    hashes: Mapping[str, str]
    repeats: int = 0
    requested_model: str | None = None
    with_nonce: bool = False
    models: dict[str, int] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    # Per case and question, a bit for each settled run.
    _settled: dict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))

    def __post_init__(self) -> None:
        self._states = {case.id: case.state_hash for case in self.cases}

    def read(self, path: Path, notes: list[Reason]) -> "Coverage":
        for _, record in read_run_log(path, notes):
            self.add(record)
        return self

    def add(self, record: RunRecord) -> None:
        self.repeats = record.repeats
        self.requested_model = record.requested_model
        self.with_nonce = record.nonce is not None
        if self._states.get(record.case_id) != record.state_hash:
            return
        current = {
            q for q, wording in record.question_hashes.items() if self.hashes.get(q) == wording
        }
        settled = self._settled[record.case_id]
        # Any one question may have caused a refusal, so an edit to any of them lifts it.
        if record.error and record.refused and len(current) == len(record.question_hashes):
            self.refused[record.case_id] = record.error.kind
            settled |= dict.fromkeys(current, -1)
        if declined := current.intersection(record.declined):
            self.refused.setdefault(record.case_id, "declined")
            settled |= dict.fromkeys(declined, -1)
        for question in current.intersection(record.answered):
            settled[question] = settled.get(question, 0) | 1 << record.run
        if record.model and current.intersection(record.answered):
            self.models[record.model] = self.models.get(record.model, 0) + 1

    def open_questions(self, case: Case, run: int) -> list[str]:
        settled = self._settled.get(case.id, {})
        return [q for q in self.hashes if not settled.get(q, 0) >> run & 1]

    def open_requests(
        self, cases: Sequence[Case], repeats: int
    ) -> Iterator[tuple[Case, int, list[str]]]:
        """Run by run, so that a stopped log covers many cases and a refusal is met only once."""
        for run in range(repeats):
            for case in cases:
                if questions := self.open_questions(case, run):
                    yield case, run, questions

    @property
    def complete(self) -> bool:
        """Grades of two models are never pooled, so each of them would lack answers."""
        return (
            self.repeats > 0
            and len(self.models) < 2
            and next(self.open_requests(self.cases, self.repeats), None) is None
        )


_WORDINGS = re.compile(rb'"question_hashes": ?(\{[^{}]*\})')


def _holds_only(path: Path, hashes: Mapping[str, str]) -> bool:
    """A quick look for other wordings, which most logs don't have."""
    raw = _content(path)
    found = _WORDINGS.findall(raw)
    if len(found) < raw.count(b'"question_hashes"'):
        return False
    asked = (parse_json(text.decode(errors="replace"), path) for text in set(found))
    return all(hashes.get(name) == wording for each in asked for name, wording in each.items())


def graded_in_other_words(
    folder: Path, cases: Sequence[Case], hashes: Mapping[str, str]
) -> dict[str, list[str]]:
    """Per question, the cases that any log has answers for under another wording."""
    marks: dict[str, set[str]] = defaultdict(set)
    for path in log_paths(folder):
        for _, record in () if _holds_only(path, hashes) else read_run_log(path, []):
            for name in record.answered:
                wording = record.question_hashes[name]
                # A question that is gone may be any of today's under an earlier id.
                for today in (
                    [name] if name in hashes else hashes.keys() - record.question_hashes.keys()
                ):
                    if hashes[today] != wording:
                        marks[today] |= {record.case_id, record.state_hash}
    return {
        name: [case.id for case in cases if case.id in found or case.state_hash in found]
        for name, found in marks.items()
    }


def logged_states(folder: Path) -> set[str]:
    """The hashes of every state that was ever asked about."""
    found = (re.findall(rb'"state_hash": ?"(\w+)"', _content(path)) for path in log_paths(folder))
    return {state.decode() for states in found for state in set(states)}
