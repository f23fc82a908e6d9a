"""Writes `thresholds.toml`, keeping the comments and modes that its reviewers gave it."""

import re
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from jevcal.base.errors import InputError, listed, printable
from jevcal.base.files.outputs import require_free
from jevcal.base.files.storage import replace_file
from jevcal.base.reasons import Reason
from jevcal.base.text_files import parse_toml, read_settings
from jevcal.model.thresholds import (
    MODES,
    TOLERANCES,
    Mode,
    SavedQuestion,
    Thresholds,
    mode_for,
)
from jevcal.model.thresholds_reader import SCHEMA, SCHEMAS

_TABLES = ("questions", "budget", "approve")
_IN_FILE_ORDER = (
    *("question_hash", "scale", "pass_line", "fail_line", *TOLERANCES),
    *("rule", "look", "verdict", "may_block", "may_approve", "blocks_right", "blocks_labelled"),
)
_COMMENT_PREFIX = "# jevcal: "
# Up to schema 3, this comment stands in the place of the key `mode_set_by_hand`.
_SET_BY_HAND = re.compile(r"\s*#? ?\(set by hand to (\w+)\)")
_OUR_COMMENTS = re.compile(f"^[ \t]*{_COMMENT_PREFIX}.*\n", re.MULTILINE)


def _table_values(question: SavedQuestion) -> dict[str, Any]:
    values = vars(question) | vars(question.lines)
    return {
        "yes_means": None if question.passing else question.lines.yes_means,
        "passing": question.passing and list(question.passing),
        **{name: values[name] for name in _IN_FILE_ORDER},
    }


def _update(table: Any, values: Mapping[str, Any]) -> None:
    for key, value in values.items():
        if value is not None:
            table[key] = value
        elif key in table:
            comment = table.item(key).trivia.comment
            del table[key]
            if comment:
                table.add(tomlkit.comment(comment.lstrip("# ")))


def _chosen_mode(old: Any) -> Mode | None:
    """Return the mode that a reviewer set by hand, if any.

    A mode counts as set by hand if it is marked so, or if the old verdict would give another.
    """
    if (was := old.get("mode")) not in MODES:
        return None
    marked = _SET_BY_HAND.search(old.item("mode").trivia.comment)
    by_hand = old.get("mode_set_by_hand") or (marked and marked[1])
    usual = mode_for(old.get("verdict"), old.get("may_block"))
    return MODES[MODES.index(was)] if was != usual or by_hand == was else None


def _set_mode(name: str, table: Any, new: SavedQuestion, chosen: Mode | None) -> Iterator[Reason]:
    was = table.get("mode")
    if chosen and new.verdict == "failed" and MODES.index(chosen) > MODES.index(new.mode):
        chosen = None
    mode = table["mode"] = chosen or new.mode
    # The mark outlasts a verdict that happens to give the same mode.
    _update(table, {"mode_set_by_hand": chosen})
    if isinstance(table, tomlkit.items.Table):
        item: Any = table.item("mode")
        item.trivia.comment = _SET_BY_HAND.sub("", item.trivia.comment)
    if was in MODES and was != mode:
        message = f"{name} is now {new.verdict}, and goes from {was} to {mode} mode."
        yield Reason.note(message)
    elif mode != new.mode:
        message = f"{name} is {new.verdict}, and stays in {mode} mode as the file had it."
        yield Reason.note(message)


def _commented_out(text: str, kept: Collection[str]) -> str:
    """Comment out the questions that are not in `kept`.

    This works line by line, so that every comment stays beside what it was written for.
    """
    lines = []
    dropping = False
    for line in text.split("\n"):
        if line.lstrip().startswith("["):
            with suppress(tomllib.TOMLDecodeError):
                names = tomllib.loads(line).get("questions", ())
                dropping = any(name not in kept for name in names)
        lines.append(f"# {line}" if dropping and line.strip()[:1] not in "#" else line)
    return "\n".join(lines)


def _existing_document(path: Path, kept: Collection[str], notes: list[Reason]) -> Any:
    if not path.exists():
        return tomlkit.document()
    text = read_settings(path)
    old = parse_toml(text, path)
    require_free(path, "thresholds.toml")
    if old.get("schema", 1) not in SCHEMAS:
        raise InputError(f"{path}: has a newer schema, so it was left alone. Upgrade jevcal.")
    tables = old.get("questions", {})
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise InputError(
            f"{path}: questions must hold one [questions.<id>] table each. "
            "Correct or remove the file."
        )
    # Lines that were not recalibrated came from other grades, but would look like this model's.
    for name in (name for name in tables if name not in kept):
        message = f"{name} was not calibrated, so it is commented out in {path}."
        notes.append(Reason.note(message))
    try:
        return tomlkit.parse(_commented_out(_OUR_COMMENTS.sub("", text.rstrip("\n") + "\n"), kept))
    except TOMLKitError as error:
        raise InputError(f"{path}: {error}. Correct or remove the file.") from None


def write_thresholds(
    path: Path, thresholds: Thresholds, comments: Mapping[str, str]
) -> list[Reason]:
    notes: list[Reason] = []
    document = _existing_document(path, thresholds.questions, notes)
    top = {name: value for name, value in vars(thresholds).items() if name not in _TABLES}
    _update(document, {"schema": SCHEMA, **top})
    for name in _TABLES[1:]:
        values = vars(given) if (given := getattr(thresholds, name)) else {}
        _update(document, {name: {key: value for key, value in values.items() if value} or None})
    tables = document.setdefault("questions", tomlkit.table(is_super_table=True))
    if inline := [name for name in tables if name not in thresholds.questions]:
        raise InputError(
            f"{path}: {listed(inline)} was not calibrated, and is written inline. Remove it."
        )
    for name, question in thresholds.questions.items():
        table = tables.setdefault(name, tomlkit.table())
        chosen = _chosen_mode(table)
        _update(table, _table_values(question))
        notes += _set_mode(name, table, question, chosen)
    # Parsing again settles each header's white space before a comment is added to it.
    document = tomlkit.parse(tomlkit.dumps(document))
    for name, comment in comments.items():
        if isinstance(table := document["questions"][name], tomlkit.items.Table):
            table.trivia.indent = f"{_COMMENT_PREFIX}{printable(comment)}\n{table.trivia.indent}"
    replace_file(path, tomlkit.dumps(document))
    return notes
