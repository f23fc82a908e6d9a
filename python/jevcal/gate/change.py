"""The change that is graded, and whatever of it the grader will not see."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.json import parse_json
from jevcal.base.reasons import Reason
from jevcal.base.text_files import decode
from jevcal.git.changes import GitChange, remarks_on
from jevcal.model.diffs.contents import is_within
from jevcal.model.diffs.parser import parse_diff
from jevcal.model.states import state_text

_COLOUR = r"\x1b\[[\d;]*m"
_COLOURED_DIFF = re.compile(f"^({_COLOUR})+(diff |--- )", re.MULTILINE)


def read_change(raw: bytes, name: str, *, is_json: bool) -> Any:
    text = state_text(decode(raw, name))
    if _COLOURED_DIFF.search(text):
        text = re.sub(_COLOUR, "", text)
    if not text.strip():
        raise InputError(
            f"{name}: is empty, so there is no change to grade. Check how it was made."
        )
    return parse_json(text, name) if is_json else text


def state_from_git(change: GitChange, revisions: str, notes: list[Reason]) -> str:
    if not change.state:
        filtered = " that the path filters keep, outside the suite" if change.remarks else ""
        raise InputError(
            f"{quoted(revisions)} changes no file{filtered}, so there is nothing to grade."
        )
    # A binary file is found in the state itself, wherever that came from.
    notes += (note for note in remarks_on([change]) if note.code != "binary_files")
    if ".." not in revisions:
        message = f"Only the one commit was graded. For a branch, give BASE..{revisions}."
        notes.append(Reason("one_commit", message))
    return change.state


def without_suite(state: Any, suite: Sequence[str], notes: list[Reason]) -> Any:
    """Takes the suite's own files out of a change that was given as text or as JSON."""
    if isinstance(state, dict):
        return {key: without_suite(part, suite, notes) for key, part in state.items()}
    if isinstance(state, list):
        return [without_suite(part, suite, notes) for part in state]
    if not (isinstance(state, str) and suite):
        return state
    diff = parse_diff(state)
    if len(kept := [file for file in diff.files if not is_within(file, suite)]) == len(diff.files):
        return state
    notes.append(Reason("gate_edited", "The suite's own files were changed, and were not graded."))
    return replace(diff, files=kept).text
