"""Whether a change has the shape of a suite's states, without reading the whole suite."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from jevcal.base.errors import InputError
from jevcal.files.json import parse_record
from jevcal.gate.states import StateShape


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
