"""Imports a jevassert pack with its recordings."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field

from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.files.json import read_records
from jevcal.base.files.models import Name, Record, checked
from jevcal.base.text_files import read_settings
from jevcal.tables.importers.rows import Given, Rows

_ROUND = re.compile(r"-r(?:un)?\d+$")


class _PackQuestion(Record):
    type: str
    levels: list[str] = Field(default_factory=list)


class _Pack(Record):
    questions: dict[str, _PackQuestion]


class _PackCase(Record):
    id: Name
    state: Any = None
    expect: dict[str, Any]


class _RecordedCase(Record):
    case_id: Name
    model: str | None = None
    answers: dict[str, Any] | None = None
    error: Any = None


def _pack(path: Path) -> _Pack:
    try:
        # BaseLoader reads everything as text, so a level called `no` doesn't become False.
        return checked(_Pack, yaml.load(read_settings(path), yaml.BaseLoader), path)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(
            f"{path}: not valid YAML: {' '.join(str(error).split())}. Correct it there."
        ) from None


def _recordings(given: Given, folder: Path, rows: Rows) -> list[Path]:
    """Find the first recording and its numbered repeats. Files with other names are skipped."""
    if len(given.recordings) > 1:
        return list(given.recordings)
    place = given.recordings[0].parent if given.recordings else folder
    found = [path for path in place.glob("*.jsonl") if path.name != "cases.jsonl"]
    found.sort(key=lambda path: (len(path.stem), path.stem))
    first = next(iter(given.recordings or found), None)
    if first is None or not (given.recordings or all(p.stem.startswith(first.stem) for p in found)):
        raise InputError(
            f"{folder}: say which recording to read with --recording FILE. Found: "
            f"{listed(p.name for p in found) or 'none'}."
        )
    repeats = [p for p in found if p.stem != first.stem and _ROUND.sub("", p.stem) == first.stem]
    others = [path.name for path in found[1:] if path not in repeats]
    if others and not given.recordings:
        kind = f"recordings that are no repeat of {first.name} ({listed(others)})"
        rows.skipped[kind] += len(others)
    return [first, *repeats]


def _by_id(path: Path, model: Any, key: str) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for number, raw in read_records(path):
        item = checked(model, raw, where := f"{path}, line {number}")
        if found.setdefault(getattr(item, key), item) is not item:
            raise InputError(f"{where}: {quoted(getattr(item, key))} appears twice. Keep one.")
    return found


def read(given: Given) -> Rows:
    folder = given.path.parent if given.path.name == "pack.yaml" else given.path
    rows = Rows()
    pack = _pack(folder / "pack.yaml")
    cases = _by_id(folder / "cases.jsonl", _PackCase, "id")
    for run, path in enumerate(_recordings(given, folder, rows)):
        recorded = _by_id(path, _RecordedCase, "case_id")
        rows.skipped["recorded cases that the pack lacks"] += len(recorded.keys() - cases.keys())
        model = next((line.model for line in recorded.values() if line.model), given.model)
        for case in cases.values():
            absent = _RecordedCase(case_id=case.id, error="not in the recording")
            line = recorded.get(case.id, absent)
            for name, question in pack.questions.items():
                label = given.label(case.expect.get(name))
                answer = (line.answers or {}).get(name)
                if question.levels and isinstance(answer, dict):
                    legend = {str(at): level for at, level in enumerate(question.levels)}
                    answer = answer | {"legend": legend}
                rows.add(
                    case.id,
                    name,
                    answer,
                    run=run,
                    model=line.model or model,
                    error=line.error,
                    label=question.levels.index(label) if label in question.levels else label,
                    state=None if run else case.state,
                )
    return rows
