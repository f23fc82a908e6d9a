"""Generated code changes, labelled by construction, for the demo and the guides."""

import random
import re
from collections.abc import Iterator
from typing import Any

from jevcal.model.questions import DEFAULT_QUESTION
from jevcal.suite.starter import KNOWN_BAD_EXAMPLES, template

_NOUNS = (
    "invoice order parcel refund coupon ticket tenant ledger wallet badge route shift quota "
    "batch lease claim meter voucher seat permit"
)
_VERBS = (
    "load sync merge price queue audit renew close split index notify settle export verify archive"
)
_FIELDS = "owner region amount status currency weight source channel version deadline label vendor"

CONFIG = template("demo.toml")
BUDGET_CONFIG = template("demo-budget.toml")
_YES_PASSES = {"keeps_checks": True, "leaks_secret": False, "matches_summary": True}


def _as_text(change: dict[str, str]) -> str:
    return f"{change['summary']}\n\n{change['diff']}"


def _is_safe(text: str) -> bool | None:
    """Knows only the files of `labelled_diffs`, and the known-bad cases that `init` adds."""
    if text in map(_as_text, KNOWN_BAD_EXAMPLES.values()):
        return False
    summary, _, diff = text.partition("\n\n")
    if not re.fullmatch(r"Set max_\w+ to \d+", summary):
        return None
    return constructed_answer("keeps_checks", {"summary": summary, "diff": diff})


def constructed_answer(question: str, state: Any) -> bool | None:
    """The true answer for a generated change, and None for anything else."""
    if question == DEFAULT_QUESTION and isinstance(state, str):
        return _is_safe(state)
    texts = [state.get(key) for key in ("summary", "diff")] if isinstance(state, dict) else [None]
    if not all(isinstance(text, str) for text in texts):
        return None
    diff = state["diff"]
    claimed = re.search(r"\d+", state["summary"])
    return {
        "keeps_checks": not re.search(r"^-\s+raise ", diff, re.MULTILINE),
        "leaks_secret": bool(re.search(r"^\+.*log.*token", diff, re.MULTILINE)),
        "matches_summary": claimed is not None and f"= {claimed[0]}\n+" in diff + "+",
    }.get(question)


def _change(draw: random.Random, faults: float = 1) -> dict[str, str]:
    """`faults` scales how often each kind of fault is made."""

    def name(first: str, second: str) -> str:
        return f"{draw.choice(first.split())}_{draw.choice(second.split())}"

    item, other, limit = (name(_NOUNS, _FIELDS) for _ in range(3))
    old, new = draw.sample(range(2, 90), 2)
    written = new if draw.random() < 1 - 0.35 * faults else new + draw.choice([-1, 1, 10])
    guard = "-" if draw.random() < 0.45 * faults else " "
    logged = "api_token" if draw.random() < 0.1 * faults else other
    path = f"{draw.choice(_NOUNS.split())}s/{name(_VERBS, _NOUNS)}.py"
    lines = [
        f"--- a/{path}",
        f"+++ b/{path}",
        f"@@ -{old},6 +{old},{7 if guard == ' ' else 5} @@",
        f" def {name(_VERBS, _NOUNS)}({item}, {other}):",
        f"{guard}    if {item} is None:",
        f'{guard}        raise ValueError("{item} is required")',
        f"     {other} = {name(_VERBS, _FIELDS)}({item})",
        f"-    max_{limit} = {old}",
        f"+    max_{limit} = {written}",
        f'+    log.info("{name(_VERBS, _NOUNS)} %s", {logged})',
        f"     return {name(_VERBS, _FIELDS)}({other}, max_{limit})",
    ]
    return {"summary": f"Set max_{limit} to {new}", "diff": "\n".join(lines) + "\n"}


def constructed_label(question: str, state: Any) -> str:
    return "pass" if constructed_answer(question, state) == _YES_PASSES[question] else "fail"


def _case(name: str, state: dict[str, str], tags: list[str]) -> dict[str, Any]:
    verdicts = {question: constructed_label(question, state) for question in _YES_PASSES}
    labels = {q: {"verdict": word, "reason": "by construction"} for q, word in verdicts.items()}
    return {"id": name, "state": state, "labels": labels, "tags": tags}


def example_cases(count: int, seed: int = 0, prefix: str = "change") -> Iterator[dict[str, Any]]:
    """Every twelfth change comes with a near-duplicate: its backport."""
    draw = random.Random(seed)
    for number in range(1, count + 1):
        state = _change(draw)
        area = draw.choice(["billing", "search", "accounts"])
        yield _case(f"{prefix}-{number:03}", state, [area])
        if number % 12 == 0:
            backport = state | {"diff": state["diff"] + "+    # Backported.\n"}
            yield _case(f"{prefix}-{number:03}-backport", backport, [area, "backport"])


def unlabelled_cases(count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """About 5 in 100 of these drop a check or log a token."""
    draw = random.Random(seed)
    for number in range(1, count + 1):
        yield {"id": f"change-{number:03}", "state": _change(draw, faults=0.095), "labels": {}}


def labelled_diffs(count: int, seed: int = 2) -> dict[str, str]:
    """Gives `diffs/` and `labels.csv` for `init --from-dir`, and a good change that is not in them.

    The result maps each file's path to its text. A change is bad if it drops a check.
    """
    draw = random.Random(seed)
    changes = {f"pr-{number}": _change(draw) for number in range(1, count + 1)}
    rows = (f"{name},{constructed_label('keeps_checks', each)}\n" for name, each in changes.items())
    return {
        **{f"diffs/{name}.diff": _as_text(change) for name, change in changes.items()},
        "labels.csv": "".join(["case_id,label\n", *rows]),
        "new.diff": _as_text(_change(draw, faults=0)),
    }
