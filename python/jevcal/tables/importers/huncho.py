"""Imports huncho's decision journal, with its separate file of labels."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from jevcal.base.errors import listed
from jevcal.base.files.json import parse_records
from jevcal.base.files.models import Moment, Name, Record, checked
from jevcal.base.files.storage import is_torn
from jevcal.base.text_files import read_bytes
from jevcal.model.model_names import is_alias
from jevcal.model.questions import LABEL_WORDS, plain_word
from jevcal.tables.importers.rows import Given, Rows, unknown_label


class _JournalEntry(Record):
    t: Moment
    id: Name | None = None
    huncho: Name
    key: Name
    model: str
    state_hash: str = Field(alias="stateHash")
    questions_hash: str = Field(alias="questionsHash")
    state: Any = None
    answers: dict[str, Any]


class _LabelEntry(Record):
    id: Name
    t: Moment
    truth: Any
    note: str | None = None


def _records(path: Path, rows: Rows) -> Iterator[tuple[str, dict[str, Any]]]:
    lines = read_bytes(path).splitlines(keepends=True)
    if lines and is_torn(lines[-1], path):
        rows.skipped["unfinished last lines"] += 1
        lines.pop()
    return ((f"{path}, line {number}", raw) for number, raw in parse_records(b"".join(lines), path))


def _label_word(given: Given, where: str, label: _LabelEntry, answer: Any) -> str | None:
    word = given.label(label.truth)
    options = answer.get("probabilities") if isinstance(answer, dict) else None
    # A string may name the outcome that was right, and not an option.
    is_option = isinstance(options, dict) and word in options
    if word and plain_word(word) not in LABEL_WORDS and not is_option:
        raise unknown_label(where, word)
    return word


def read(given: Given) -> Rows:
    rows = Rows()
    decisions = [checked(_JournalEntry, raw, where) for where, raw in _records(given.path, rows)]
    raw_labels = _records(given.labels, rows) if given.labels else ()
    entries = [(where, checked(_LabelEntry, raw, where)) for where, raw in raw_labels]
    # The latest label of a decision wins, and so does the latest wording of a huncho.
    labels = {label.id: (where, label) for where, label in sorted(entries, key=lambda e: e[1].t)}
    wordings = {d.huncho: d.questions_hash for d in sorted(decisions, key=lambda d: d.t)}
    first_keys: dict[str, str] = {}
    for decision in decisions:
        where, label = labels.pop(decision.id or "", ("", None))
        if decision.questions_hash != wordings[decision.huncho]:
            rows.skipped["decisions under an older wording"] += 1
            continue
        key = first_keys.setdefault(decision.state_hash, decision.key)
        case = f"{key}@{decision.state_hash[:12]}"
        prefix = f"{decision.huncho}/" if len(wordings) > 1 else ""
        answers = {prefix + name: answer for name, answer in decision.answers.items()}
        judged = label and (next(iter(answers)) if len(answers) == 1 else given.judged(answers))
        for name, answer in answers.items():
            said = {}
            if label and name == judged:
                said = {"label": _label_word(given, where, label, answer), "reason": label.note}
            rows.add(
                case,
                name,
                answer,
                model=given.model if given.model and is_alias(decision.model) else decision.model,
                # huncho gives the key "default" to all decisions without one, so it is no group.
                group=case if key == "default" else key,
                question_hash=decision.questions_hash,
                state=decision.state,
                **said,
            )
    models = sorted({decision.model for decision in decisions})
    if not given.model and (aliases := [model for model in models if is_alias(model)]):
        rows.cautions.append(
            f"huncho records the requested model name, and {listed(aliases)} is an alias. Say "
            "which version answered with --model."
        )
    if given.model and (kept := [m for m in models if not is_alias(m) and m != given.model]):
        rows.cautions.append(f"--model replaces only aliases, so {listed(kept)} stays as recorded.")
    rows.skipped["labels that match no decision"] += len(labels)
    if given.labels and (unnamed := sum(decision.id is None for decision in decisions)):
        rows.cautions.append(
            f"{unnamed:,} of the decisions have no id, so no label can be matched to them."
        )
    return rows
