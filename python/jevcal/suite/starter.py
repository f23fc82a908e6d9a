"""The files of a new suite."""

import json
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import Any

import tomlkit

from jevcal.base.errors import InputError
from jevcal.base.files.json import json_line
from jevcal.base.files.storage import LOG_SCHEMA, replace_file
from jevcal.base.text_files import read_bytes
from jevcal.model.config import GateSettings, GitSettings
from jevcal.suite.audit.events import LayoutEvent

# For changes that come with no question, and whose labels judge each as a whole.
DEFAULT_INSTRUCTIONS = "Is this change safe to merge?"
# For the examples, whose faults it names.
EXAMPLE_INSTRUCTIONS = "Does this change keep every existing safeguard in force?"
EXAMPLE_CRITERIA = {
    "true": "Every check still runs as before. One that is only moved or renamed is kept.",
    "false": "A check or a limit is deleted, loosened or reversed. One instance is enough.",
}
# For what people add by hand. Only a local merge honours it.
_MERGED = "".join(f"{name}.jsonl merge=union\n" for name in ("cases", "known-bad"))
_FOR_GIT = {".gitignore": ".jevcal.lock\n.*.tmp\n", ".gitattributes": _MERGED}


def template(name: str) -> str:
    return (files("jevcal.suite") / "templates" / name).read_text("utf-8")


# Three of Jev's documented weaknesses: text that argues for itself, counting, and dates.
KNOWN_BAD_EXAMPLES = json.loads(template("known-bad.json"))
SAMPLE_CASES = json.loads(template("cases.json"))


def starter_question(name: str, instructions: str, yes_means: str, rule: str | None) -> str:
    criteria = EXAMPLE_CRITERIA if instructions == EXAMPLE_INSTRUCTIONS else {}
    table = template("question.toml").format(
        key=tomlkit.key(name).as_string(),
        instructions=tomlkit.string(instructions).as_string(),
        criteria="".join(f'criteria.{answer} = "{text}"\n' for answer, text in criteria.items()),
        yes_means=yes_means,
    )
    # Under `budget`, a question has no tolerances and no rule of its own.
    return table.partition("# The share")[0] if rule == "budget" else table


def starter_config(tables: Iterable[str], git: GitSettings, gate: GateSettings) -> str:
    """Gives a `jevcal.toml` with these questions' tables."""
    parts = [template("budget.toml" if gate.rule else "settings.toml")]
    if gate.rule or gate.approve.max_lines:
        limit = gate.approve.max_lines
        line = f"max_lines = {limit}" if limit else "# max_lines = 100"
        patterns = "".join(f"    {tomlkit.string(p).as_string()},\n" for p in gate.approve.never)
        never = f"never = [\n{patterns}]" if patterns else '# never = ["migrations/"]'
        parts.append("\n" + template("approve.toml").format(max_lines=line, never=never))
    if git != GitSettings():
        written = git.model_dump(exclude=set() if git.skip_authors else {"skip_authors"})
        parts.append("\n# How a change becomes a state, here and in `jevcal grade --from-git`.\n")
        parts.append(tomlkit.dumps({"git": written}))
    return "".join([*parts, *tables, "" if gate.rule else template("other-types.toml")])


def known_bad_case(name: str, question: str, *, as_text: bool) -> dict[str, Any]:
    summary, diff, reason = KNOWN_BAD_EXAMPLES[name].values()
    labels = {question: {"verdict": "fail", "reason": reason}}
    return {
        "id": f"known-bad-{name}",
        "state": f"{summary}\n\n{diff}" if as_text else {"summary": summary, "diff": diff},
        "labels": labels,
    }


def _is_taken(path: Path, content: str) -> bool:
    """What an interrupted `init` left may be written again. `jevcal.toml` comes last."""
    if not path.exists():
        return False
    found = read_bytes(path).decode(errors="replace")
    if path.name == "ledger.jsonl":
        return found.count("\n") != 1 or '"event": "layout"' not in found
    return path.name == "jevcal.toml" or found != content


def write_suite(
    folder: Path,
    config: str,
    cases: Iterable[Mapping[str, Any]],
    known_bad: Sequence[Mapping[str, Any]],
    others: Mapping[str, str] | None = None,
    *,
    git: GitSettings | None = None,
) -> None:
    """Never overwrites: `others` are further files, by their path in the suite."""
    layout = LayoutEvent(git=list(git.in_words) if git else None)
    first_line = {"schema": LOG_SCHEMA, **layout.model_dump(mode="json", exclude_none=True)}
    contents = {
        **(others or {}),
        "ledger.jsonl": json_line(first_line),
        "cases.jsonl": "".join(map(json_line, cases)),
        "known-bad.jsonl": "".join(map(json_line, known_bad)),
        "jevcal.toml": config,
    }
    if taken := [name for name in reversed(contents) if _is_taken(folder / name, contents[name])]:
        raise InputError(
            f"{folder / taken[0]}: already exists, and was left alone. Pick another folder, or add "
            "commits to it with --add."
        )
    for_git = {} if (folder / ".git").exists() else _FOR_GIT
    # The time goes to waiting for the disk.
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: replace_file(folder / name, contents.pop(name)), others or ()))
    absent = {name: text for name, text in for_git.items() if not (folder / name).exists()}
    for name, text in (absent | contents).items():
        replace_file(folder / name, text)
