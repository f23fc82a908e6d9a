"""`cases.jsonl` and `known-bad.jsonl`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from jevcal.data.questions import Label, Question, plain_word
from jevcal.data.states import check_state, state_text
from jevcal.errors import InputError, listed, near_miss, quoted
from jevcal.files.csv import cell_text
from jevcal.files.json import json_line, parse_record, read_records
from jevcal.files.models import Name, Record, checked
from jevcal.files.storage import replace_file
from jevcal.subjects import StateShape
from jevcal.textfile import read_bytes, read_text


class Said(Record):
    """One opinion. `blind` is set by `review`, for an answer given with no grade on show."""

    verdict: Annotated[str | None, BeforeValidator(cell_text)]
    reason: str | None = None
    reviewer: Name | None = None
    blind: bool = False


def _opinions(given: Any) -> list[Any]:
    each = given if isinstance(given, list) else [given]
    return [item if isinstance(item, dict) else {"verdict": item} for item in each]


def _word(given: Any) -> Any:
    return given.strip().lower() or None if isinstance(given, str) else given


class _CaseLine(Record):
    id: Name
    state: Any = None
    state_file: str | None = None
    labels: dict[str, Annotated[list[Said], BeforeValidator(_opinions)]] | None = None
    group: Name | None = None
    tags: Annotated[
        list[Name] | None, BeforeValidator(lambda t: [t] if isinstance(t, str) else t)
    ] = None
    split: Annotated[Literal["tuning", "validation"] | None, BeforeValidator(_word)] = None
    origin: Annotated[Literal["sampled", "band", "known_bad"] | None, BeforeValidator(_word)] = None


@dataclass(frozen=True)
class Case:
    id: str
    state: Any
    state_hash: str
    labels: Mapping[str, Label]
    # Each label as written, which a change of `yes_means` leaves alone.
    typed: Mapping[str, str]
    reasons: Mapping[str, str]
    opinions: Mapping[str, Sequence[Said]]
    disputed: tuple[str, ...]
    # Labels for questions that the suite doesn't ask.
    unasked: tuple[str, ...]
    group: str | None
    tags: tuple[str, ...]
    split: str | None
    origin: str
    # Keys that are ignored, and the known ones that they are close to.
    slips: tuple[tuple[str, str], ...]


@cache
def _meant(key: str, model: type[Record]) -> str | None:
    return (
        None if key in (*model.model_fields, "state_hash") else near_miss(key, model.model_fields)
    )


def _slips(raw: Mapping[str, Any]) -> tuple[tuple[str, str], ...]:
    opinions = (each for given in (raw.get("labels") or {}).values() for each in _opinions(given))
    parts: list[tuple[Mapping[str, Any], type[Record]]] = [
        (raw, _CaseLine),
        *((each, Said) for each in opinions),
    ]
    return tuple(
        (key, meant)
        for part, model in parts
        for key in part
        if (meant := _meant(key, model)) and meant not in part
    )


def _state(line: _CaseLine, folder: Path, where: str) -> Any:
    if (line.state is None) == (line.state_file is None):
        raise InputError(f"{where}: give a state or a state_file, and only one of them.")
    if line.state_file is None:
        return line.state
    path = folder / line.state_file.replace("\\", "/").replace("\0", "")
    # A case from a pull request must not be able to send any file on the machine to the service.
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{where}: {quoted(line.state_file)} is outside the suite. Move it in.")
    try:
        return state_text(read_text(path))
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def _case(
    raw: dict[str, Any], path: Path, where: str, questions: Mapping[str, Question], known_bad: bool
) -> Case:
    line = checked(_CaseLine, raw, where)
    if not line.id:
        raise InputError(f"{where}: the id is empty. Give each case its own.")
    if "labels" not in raw and (
        near := [key for key in raw if key.strip().lower() in ("label", "labels")]
    ):
        raise InputError(
            f'{where}: {quoted(near[0])} is not read. Write "labels": {{"<question>": "fail"}}.'
        )
    state = _state(line, path.parent, where)
    labels = {}
    typed = {}
    reasons = {}
    disputed = []
    for name, opinions in (line.labels or {}).items():
        if (question := questions.get(name)) is None:
            continue
        given = {
            word: question.label(word) for o in opinions if (word := (o.verdict or "").strip())
        }
        for word, label in given.items():
            if label is None:
                raise InputError(
                    f"{where}: {quoted(word)} is not a label for {quoted(name)}. Use one of "
                    f"{question.label_choices}."
                )
            if known_bad and label.verdict != "fail":
                raise InputError(
                    f"{where}: a known-bad case must be labelled fail, and {quoted(word)} is not. "
                    "Move it to cases.jsonl."
                )
        if len(found := {label for label in given.values() if label}) > 1:
            disputed.append(name)
        elif found:
            labels[name] = found.pop()
            typed[name] = plain_word(next(iter(given)))
            said = (
                f"{o.reason} ({o.reviewer})" if o.reviewer else o.reason
                for o in opinions
                if o.reason
            )
            reasons[name] = "; ".join(map(str, said))
    unasked = tuple(name for name in line.labels or () if name not in questions)
    if known_bad and not labels and not unasked:
        raise InputError(
            f"{where}: a known-bad case needs a fail label for one of {listed(questions)}."
        )
    origin = "known_bad" if known_bad else line.origin or "sampled"
    return Case(
        id=line.id,
        state=state,
        state_hash=check_state(state, where),
        labels=labels,
        typed=typed,
        reasons=reasons,
        opinions=line.labels or {},
        slips=_slips(raw),
        disputed=tuple(disputed),
        unasked=unasked,
        group=line.group or None,
        tags=tuple(line.tags or ()),
        split=line.split,
        origin=origin,
    )


def read_cases(folder: Path, questions: Mapping[str, Question]) -> list[Case]:
    """Both files' cases, sorted by id."""
    cases: dict[str, tuple[Case, str]] = {}
    for path in (folder / "cases.jsonl", folder / "known-bad.jsonl"):
        is_known_bad = path.name != "cases.jsonl"
        for number, raw in read_records(path) if path.exists() or not is_known_bad else ():
            where = f"{path}, line {number}"
            case = _case(
                raw, path, where, questions, is_known_bad or _word(raw.get("origin")) == "known_bad"
            )
            if case.id in cases:
                raise InputError(
                    f"{where}: the id {quoted(case.id)} is also at {cases[case.id][1]}. Rename one."
                )
            cases[case.id] = case, where
    return [cases[name][0] for name in sorted(cases)]


class CaseFile:
    """Edits `cases.jsonl`, and leaves every untouched line as its author wrote it."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "cases.jsonl"
        self._lines = read_bytes(self._path).splitlines(keepends=True)
        self._place = {
            checked(_CaseLine, raw, self._path).id: at
            for at, line in enumerate(self._lines)
            if (raw := parse_record(line, self._path, at + 1))
        }

    def get(self, case_id: str) -> dict[str, Any]:
        at = self._place[case_id]
        return parse_record(self._lines[at], self._path, at + 1) or {}

    def put(self, case_id: str, raw: Mapping[str, Any]) -> None:
        if case_id not in self._place:
            if self._lines and not self._lines[-1].endswith((b"\n", b"\r")):
                self._lines[-1] += b"\n"
            self._place[case_id] = len(self._lines)
            self._lines.append(b"")
        self._lines[self._place[case_id]] = json_line(raw).encode()

    def save(self) -> None:
        replace_file(self._path, b"".join(self._lines).decode())


def other_shape(folder: Path, state: Any) -> StateShape | None:
    """The suite's shape, if no case's is this state's. Mostly the first case settles it."""
    path = folder / "cases.jsonl"
    states = []
    with suppress(OSError, InputError), path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if raw := parse_record(line, path, number):
                states.append(raw.get("state") or "")
                if StateShape.of(states[-1:]).fits(state):
                    return None
    return shape if states and not (shape := StateShape.of(states)).fits(state) else None
