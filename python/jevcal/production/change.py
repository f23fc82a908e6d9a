"""The change that is graded, and whatever of it the grader will not see."""

from pathlib import Path
from typing import Any

from jevcal.base.errors import InputError, quoted
from jevcal.base.reasons import Reason
from jevcal.base.text_files import decode
from jevcal.data.config import Setup
from jevcal.data.states import state_text
from jevcal.diffs.parser import names_a_binary_file
from jevcal.files.json import parse_json


def read_change(raw: bytes, name: str, *, is_json: bool) -> Any:
    text = state_text(decode(raw, name))
    if not text.strip():
        raise InputError(
            f"{name}: is empty, so there is no change to grade. Check how it was made."
        )
    return parse_json(text, name) if is_json else text


def state_from_git(
    setup: Setup, repo: Path, revisions: str, title: str | None, notes: list[Reason]
) -> str:
    from jevcal.readers.git.changes import remarks_on
    from jevcal.readers.git.history import read_range
    from jevcal.readers.git.repository import Repository

    change = read_range(Repository(repo), revisions, setup.config.git, title)
    if not change.state:
        filtered = " that the path filters keep" if change.remarks else ""
        raise InputError(
            f"{quoted(revisions)} changes no file{filtered}, so there is nothing to grade."
        )
    notes += remarks_on([change])
    if ".." not in revisions:
        message = f"Only the one commit was graded. For a branch, give BASE..{revisions}."
        notes.append(Reason("one_commit", message))
    return change.state


def has_binary_file(state: Any) -> bool:
    diff = state.get("diff") if isinstance(state, dict) else state
    return isinstance(diff, str) and names_a_binary_file(diff)
