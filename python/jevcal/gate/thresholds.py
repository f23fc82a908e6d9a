"""Reads `thresholds.toml`. Standard library only."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal, NamedTuple

from jevcal.base.errors import InputError, did_you_mean, listed, quoted
from jevcal.base.text_files import parse_toml, read_settings
from jevcal.base.validation import share, whole_number
from jevcal.gate.answers import is_probability
from jevcal.gate.eligibility import Eligibility
from jevcal.gate.lines import Lines
from jevcal.gate.model_names import is_pinned
from jevcal.gate.states import StateShape

# A file takes a later schema only if it uses what that added, so that older gates refuse it.
SCHEMAS = (1, 2, 3)
TOLERANCES = ("max_false_pass", "max_false_fail", "max_escalation")
Mode = Literal["shadow", "veto", "block"]
# From the least power to the most.
MODES: tuple[Mode, ...] = ("shadow", "veto", "block")


def mode_for(verdict: object, may_block: object) -> Mode:
    return "block" if verdict == "proven" else "veto" if may_block else "shadow"


@dataclass(frozen=True)
class SavedQuestion:
    lines: Lines
    mode: Mode
    passing: tuple[str, ...] | None = None
    question_hash: str | None = None
    max_false_pass: float | None = None
    max_false_fail: float | None = None
    max_escalation: float | None = None
    verdict: str | None = None
    # The second schema's. `look` names the cases that the certificate rests on.
    rule: str | None = None
    may_block: bool | None = None
    may_approve: bool | None = None
    look: str | None = None
    # Of a table's scores, as in "0:4". The lines are shares of it.
    scale: str | None = None


@dataclass(frozen=True)
class SavedBudget:
    """The `[budget]` table: what was certified for the gate as a whole."""

    max_escapes: float
    max_wrong_blocks: float
    # For a suite: its sealed list, and the certificate in its ledger.
    seal: str | None = None
    certificate: str | None = None


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    model: str | None = None
    graded_at: datetime | None = None
    known_bad_hash: str | None = None
    questions: Mapping[str, SavedQuestion]
    # How a grade table was split and judged, so that `check` reads the same validation cases.
    seed: int = 0
    validation_share: float = 0.5
    confidence: float = 0.95
    # The second schema's.
    run: str | None = None
    max_gate_false_fail: float | None = None
    gate_questions: tuple[str, ...] | None = None
    state_kinds: tuple[str, ...] | None = None
    state_keys: tuple[str, ...] | None = None
    git_settings: tuple[str, ...] | None = None
    model_is_vouched: bool | None = None
    # The third schema's.
    budget: SavedBudget | None = None
    approve: Eligibility = field(default_factory=Eligibility)

    @property
    def may_approve(self) -> bool:
        """A mode that was set by hand can block, but only a certificate approves."""
        # A budget is certified for all of its questions together, so none may be switched off.
        if self.budget and any(
            q.may_approve and q.mode != "block" for q in self.questions.values()
        ):
            return False
        return any(
            question.mode == "block"
            and question.may_approve is not False
            and question.verdict not in ("unproven", "failed")
            for question in self.questions.values()
        )

    @property
    def model_is_known(self) -> bool:
        """Whether the model's name is sure to mean the version that was calibrated."""
        return self.model is not None and (is_pinned(self.model) or self.model_is_vouched is True)

    @property
    def acting(self) -> list[str]:
        """The questions that can stop a change."""
        return [name for name, question in self.questions.items() if question.mode != "shadow"]

    @property
    def state_shape(self) -> StateShape | None:
        return StateShape(self.state_kinds, self.state_keys or ()) if self.state_kinds else None


class _Kind(NamedTuple):
    """A kind of value: how to know one, and what to say of any other."""

    fits: Callable[[Any], bool]
    advice: str


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


_RESTORE = "Restore what `jevcal calibrate` wrote."
_TEXT = _Kind(lambda value: isinstance(value, str), "Write it as text, in quotes.")
_RATE = _Kind(is_probability, "Give a number from 0 to 1.")
_FLAG = _Kind(lambda value: isinstance(value, bool), "Give true or false.")
_SHARE = _Kind(is_probability, _RESTORE)
_TEXTS = _Kind(_is_texts, _RESTORE)
_QUESTION_KEYS = {
    **dict.fromkeys(("pass_line", "fail_line", *TOLERANCES), _RATE),
    **dict.fromkeys(("yes_means", "mode", "question_hash", "verdict", "rule", "look"), _TEXT),
    **{"scale": _TEXT, "may_block": _FLAG, "may_approve": _FLAG},
}
_TOP_KEYS = {
    **dict.fromkeys(("model", "known_bad_hash", "run"), _TEXT),
    **dict.fromkeys(("validation_share", "confidence", "max_gate_false_fail"), _SHARE),
    **dict.fromkeys(("gate_questions", "state_kinds", "state_keys", "git_settings"), _TEXTS),
    "seed": _Kind(lambda value: type(value) is int and value >= 0, _RESTORE),
}


def _values(table: Mapping[str, Any], kinds: Mapping[str, _Kind], *others: str) -> dict[str, Any]:
    """Checks and gives the values of these `kinds`. The caller checks the `others`."""
    # A misspelt key would otherwise switch a line or a guard off.
    known = dict.fromkeys([*others, *kinds])
    if unknown := [key for key in table if key not in known]:
        advice = did_you_mean(unknown[0], known) or f"The keys are {listed(known, 20)}."
        raise InputError(f"unknown key {quoted(unknown[0])}. {advice}")
    found = {key: table[key] for key in kinds if key in table}
    for key, value in found.items():
        if not kinds[key].fits(value):
            raise InputError(f"{key} is {quoted(value)}. {kinds[key].advice}")
    return {key: tuple(value) if kinds[key] is _TEXTS else value for key, value in found.items()}


def _saved_question(table: Any) -> SavedQuestion:
    if not isinstance(table, dict):
        raise InputError("must be a table.")
    values = _values(table, _QUESTION_KEYS, "passing")
    passing = table.get("passing")
    if passing is not None and not (isinstance(passing, list) and passing):
        raise InputError("passing must list the options or levels that pass.")
    yes_means = values.pop("yes_means", "pass" if passing else None)
    if yes_means not in (("pass",) if passing else ("pass", "fail")):
        raise InputError('needs yes_means = "pass" or "fail", or else the passing options.')
    if values.get("mode") not in MODES:
        raise InputError('needs mode = "block", "veto" or "shadow".')
    lines = Lines(yes_means, values.pop("pass_line", None), values.pop("fail_line", None))
    return SavedQuestion(lines, passing=tuple(map(str, passing)) if passing else None, **values)


def _moment(value: object) -> datetime | None:
    if value is None:
        return None
    try:
        moment = datetime.fromisoformat(
            value.isoformat() if isinstance(value, date) else f"{value}"
        )
    except ValueError:
        raise InputError(f"graded_at is {quoted(value)}. Write it as 2026-01-31.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _saved_budget(table: Any) -> SavedBudget | None:
    if table is None:
        return None
    budgets = ("max_escapes", "max_wrong_blocks")
    if not isinstance(table, dict) or not all(is_probability(table.get(key)) for key in budgets):
        raise InputError(f"[budget] needs max_escapes and max_wrong_blocks. {_RESTORE}")
    ids = _values(table, {"seal": _TEXT, "certificate": _TEXT}, *budgets)
    escapes, wrong_blocks = (share(table[key], key, ends=False) for key in budgets)
    return SavedBudget(escapes, wrong_blocks, **ids)


def _eligibility(table: Any) -> Eligibility:
    if not (isinstance(table, dict) and _is_texts(never := table.get("never", []))):
        raise InputError("[approve] takes max_lines, and a list of patterns in never.")
    _values(table, {}, "max_lines", "never")
    if (most := table.get("max_lines")) is not None:
        whole_number(most, "max_lines", 1, 10**9)
    return Eligibility(most, tuple(never))


def read_thresholds(path: Path) -> Thresholds:
    document = parse_toml(read_settings(path), path)
    where = f"{path}"
    questions = {}
    try:
        if document.get("schema") not in SCHEMAS:
            raise InputError(
                f"schema is {quoted(document.get('schema'))}, and this jevcal reads up to "
                f"{SCHEMAS[-1]}. Upgrade jevcal, or write the file with `jevcal calibrate`."
            )
        values = _values(document, _TOP_KEYS, "schema", *(each.name for each in fields(Thresholds)))
        values["graded_at"] = _moment(document.get("graded_at"))
        values["budget"] = _saved_budget(document.get("budget"))
        values["approve"] = _eligibility(document.get("approve", {}))
        if not isinstance(tables := document.get("questions", {}), dict):
            raise InputError("questions must hold one [questions.<id>] table per question.")
        for name, table in tables.items():
            where = f"{path}, question {quoted(name)}"
            questions[name] = _saved_question(table)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    is_vouched = document.get("model_is_vouched") is True
    return Thresholds(questions=questions, model_is_vouched=is_vouched or None, **values)
