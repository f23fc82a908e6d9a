"""A run's requests as coded columns. It is read line by line only to say what is wrong."""

import io
import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, reduce
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, TypeAdapter, ValidationError

from jevcal.base.errors import InputError
from jevcal.base.files.coded import Coded, paired
from jevcal.base.files.models import checked
from jevcal.base.files.storage import LOG_SCHEMA, is_torn, records_in, torn_note
from jevcal.base.reasons import Reason
from jevcal.stats.arrays import Flags
from jevcal.suite.cases.case import Case
from jevcal.suite.runs.files import files_of, log_content, log_stretches, packed
from jevcal.suite.runs.records import RunRecord
from jevcal.tables.records import ABSENT, Content, Records, split_records

# Each stretch parses its ids and hashes again, so they are large.
STRETCH_BYTES = 100_000_000
_FIELDS = RunRecord.model_fields
# These are checked, and then not kept: they differ in every line, and nothing reads them.
_DROPPED = ("latency_ms", "request_id", "attempts")


@cache
def _checker(name: str) -> TypeAdapter[list[Any]]:
    field = _FIELDS[name]
    kind: Any = Annotated[field.annotation, None, *field.metadata]
    return TypeAdapter(list[kind], config=ConfigDict(allow_inf_nan=False))


def _checked(records: Records) -> Records | None:
    """With each distinct value as a `RunRecord` would have it."""
    nothing = Coded([ABSENT], np.zeros(len(records.lines), np.uint32))
    if not records.columns.get("schema", nothing).where(lambda v: v == LOG_SCHEMA).all():
        return None
    columns = {}
    for name, field in _FIELDS.items():
        column = records.columns.get(name, nothing)
        *given, _ = column.values
        if field.is_required() and (column.codes == len(given)).any():
            return None
        try:
            values = _checker(name).validate_python(given)
        except ValidationError:
            return None
        if not field.is_required():
            values.append(field.get_default(call_default_factory=True, validated_data={}))
        if name not in _DROPPED:
            columns[name] = Coded(values, column.codes)
    return replace(records, columns=columns)


def _split(content: Content | memoryview) -> Records | None:
    records = split_records(content, opened="answers")
    return records and _checked(records)


def _read_carefully(content: Content, path: Path, notes: list[Reason]) -> Records:
    lines = []
    tidy = []
    for number, raw in records_in(io.BytesIO(content), path, notes):
        checked(RunRecord, raw, f"{path}, line {number}")
        lines.append(number)
        known = {key: raw[key] for key in ("schema", *_FIELDS) if key in raw}
        tidy.append(json.dumps(known, ensure_ascii=False, separators=(",", ":")))
    if (records := _split("\n".join(tidy).encode())) is None:
        raise InputError(f"{path}: has answers for more questions than a suite may have.")
    return replace(records, lines=np.array(lines, np.uint32))


def _read_file(path: Path, notes: list[Reason]) -> list[Records]:
    parts: list[Records] = []
    for before, content in log_stretches(path, STRETCH_BYTES):
        start = content.rfind(b"\n") + 1
        last_line = content[start:]
        is_cut = last_line and b"\r" not in last_line and is_torn(last_line, path)
        if (records := _split(memoryview(content)[: start if is_cut else None])) is None:
            parts.clear()
            break
        parts.append(replace(records, lines=records.lines + before))
        if is_cut:
            notes.append(torn_note(path, before + bytes(content).count(b"\n") + 1))
    if parts:
        return parts
    with log_content(path) as content:
        return [_read_carefully(content, path, notes)]


def _end_to_end(parts: Sequence[Coded[Any]]) -> Coded[Any]:
    if len(parts) == 1:
        return parts[0]
    firsts = np.cumsum([0, *(len(part.values) for part in parts)], dtype=np.uint32)
    codes = np.concatenate([part.codes + first for part, first in zip(parts, firsts, strict=False)])
    return Coded([value for part in parts for value in part.values], codes)


class CasePlaces:
    """Finds a logged case by its state, so that a renamed case keeps its grades.

    An id only tells apart cases that have the same state.
    """

    def __init__(self, keys: Sequence[tuple[str, str]]) -> None:
        """`keys` are the cases' ids and state hashes, which may all be shortened."""
        self._length = len(keys[0][1]) if keys else None
        self._exact = {key: at for at, key in enumerate(keys)}
        self._by_state = {state: at for at, (_, state) in reversed(list(enumerate(keys)))}

    @classmethod
    def of(cls, cases: Sequence[Case]) -> Self:
        return cls([(case.id, case.state_hash) for case in cases])

    def find(self, case_id: str, state_hash: str) -> int:
        """Gives a case's position, or -1 if none has this state."""
        state = state_hash[: self._length]
        return self._exact.get((case_id, state), self._by_state.get(state, -1))

    def of_lines(self, log: "RunLog") -> NDArray[np.intp]:
        """Does what `find` does, for each line of a log."""
        if len(self._by_state) < len(self._exact):
            pairs = paired(log["case_id"], log["state_hash"])
            return pairs.map(lambda pair: self.find(*pair)).per_row(np.intp)
        states = log["state_hash"]
        places = [self._by_state.get(state[: self._length], -1) for state in states.values]
        return Coded(places, states.codes).per_row(np.intp)


class RunLog:
    """`log[name]` is that field of every `RunRecord`, in the order of the log."""

    def __init__(self, path: Path) -> None:
        self.notes: list[Reason] = []
        self._files = files_of(path)
        # What was cut off in an earlier file has been asked again in a later one.
        by_file = [_read_file(f, self.notes if f == self._files[-1] else []) for f in self._files]
        self._ends = np.cumsum([sum(len(part.lines) for part in own) for own in by_file])
        parts = [part for own in by_file for part in own]
        self._lines = np.concatenate([part.lines for part in parts])
        self._columns = {n: _end_to_end([p.columns[n] for p in parts]) for n in parts[0].columns}
        absent = [(part.inner, Coded([ABSENT], np.zeros_like(part.lines))) for part in parts]
        self._answers = {
            name: _end_to_end([answers.get(name, none) for answers, none in absent])
            for name in dict.fromkeys(name for part in parts for name in part.inner)
        }

    def __len__(self) -> int:
        return len(self._lines)

    def __getitem__(self, field: str) -> Coded[Any]:
        return self._columns[field]

    def where(self, row: int) -> str:
        file = self._files[np.searchsorted(self._ends, row, side="right")]
        return f"{file if file.exists() else packed(file)}, line {self._lines[row]}"

    def record(self, row: int) -> RunRecord:
        fields = {name: column.at(row) for name, column in self._columns.items()}
        given = {name: column.at(row) for name, column in self._answers.items()}
        fields["answers"] = {name: answer for name, answer in given.items() if answer is not ABSENT}
        return RunRecord.model_construct(**fields)

    def answers(self, question: str) -> Coded[Any]:
        return self._answers.get(question, Coded([ABSENT], np.zeros_like(self._lines)))

    def wordings(self, question: str) -> Coded[str | None]:
        return self["question_hashes"].map(lambda hashes: hashes.get(question))

    def answered(self, question: str) -> Flags:
        """As `RunRecord.answered` has it."""
        is_asked = self["question_hashes"].where(lambda hashes: question in hashes)
        is_usable = self["errors"].where(lambda errors: question not in errors)
        return is_asked & is_usable & self.answers(question).where(lambda raw: raw is not ABSENT)

    @property
    def questions(self) -> list[str]:
        """Those that any line has an answer for."""
        return list(self._answers)

    @cached_property
    def has_answers(self) -> Flags:
        each = (self.answered(question) for question in self._answers)
        return reduce(np.logical_or, each, np.zeros(len(self), np.bool_))

    @property
    def has_errors(self) -> Flags:
        return self["error"].where(bool) | self["errors"].where(bool)

    def models(self, among: Flags | slice = slice(None)) -> Counter[str | None]:
        """Each one's lines, in the order in which they first appear."""
        return Counter(self["model"].per_row(object)[among].tolist())
