"""Reads `thresholds.toml`, in any of its schemas. A later schema only adds keys."""

from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictInt, model_validator

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.models import Moment, Settings, Share, checked
from jevcal.base.text_files import parse_toml, read_settings
from jevcal.model.eligibility import Eligibility
from jevcal.model.thresholds import Mode, SavedBudget, SavedQuestion, Thresholds
from jevcal.stats.lines import Lines, YesMeans

SCHEMA = 4
SCHEMAS = range(1, SCHEMA + 1)

_Count = Annotated[StrictInt, Field(ge=0)]
_Budget = Annotated[float, Field(gt=0, lt=1, strict=True)]
_Options = Annotated[
    list[Any], Field(min_length=1), AfterValidator(lambda options: tuple(map(str, options)))
]


def _as_text(value: object) -> str:
    """Keeps pydantic from taking a bare number, such as 2026, for seconds since 1970."""
    text = value.isoformat() if isinstance(value, date) else f"{value}"
    try:
        return datetime.fromisoformat(text).isoformat()
    except ValueError:
        raise ValueError(f"{quoted(value)} is no date. Write it as 2026-01-31.") from None


class _QuestionTable(Settings):
    mode: Mode
    yes_means: YesMeans | None = None
    passing: _Options | None = None
    question_hash: str | None = None
    scale: str | None = None
    pass_line: Share | None = None
    fail_line: Share | None = None
    max_false_pass: Share | None = None
    max_false_fail: Share | None = None
    max_escalation: Share | None = None
    rule: str | None = None
    look: str | None = None
    verdict: str | None = None
    may_block: StrictBool | None = None
    may_approve: StrictBool | None = None
    blocks_right: _Count = 0
    blocks_labelled: _Count = 0
    mode_set_by_hand: Mode | None = None

    @model_validator(mode="after")
    def _says_what_passes(self) -> Self:
        if self.yes_means == ("fail" if self.passing else None):
            raise ValueError('needs yes_means = "pass" or "fail", or else the passing options.')
        return self

    def saved(self, where: str) -> SavedQuestion:
        values = dict(self)
        del values["mode_set_by_hand"]
        yes_means: YesMeans = values.pop("yes_means") or "pass"
        try:
            lines = Lines(yes_means, values.pop("pass_line"), values.pop("fail_line"))
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        return SavedQuestion(lines, **values)


class _BudgetTable(Settings):
    max_escapes: _Budget
    max_wrong_blocks: _Budget
    seal: str | None = None
    certificate: str | None = None
    only_if_eligible: StrictBool = False
    covers_any_reason: StrictBool = False


class _ApproveTable(Settings):
    max_lines: Annotated[StrictInt, Field(ge=1)] | None = None
    never: tuple[str, ...] = ()


class _ThresholdsFile(Settings):
    model: str | None = None
    model_is_vouched: StrictBool | None = None
    graded_at: Annotated[Moment, BeforeValidator(_as_text)] | None = None
    known_bad_hash: str | None = None
    seed: _Count = 0
    validation_share: Share = 0.5
    confidence: Share = 0.95
    run: str | None = None
    earlier_runs: tuple[str, ...] | None = None
    max_gate_false_fail: Share | None = None
    gate_questions: tuple[str, ...] | None = None
    state_kinds: tuple[str, ...] | None = None
    state_keys: tuple[str, ...] | None = None
    git_settings: tuple[str, ...] | None = None
    budget: _BudgetTable | None = None
    approve: _ApproveTable = _ApproveTable()
    questions: dict[str, _QuestionTable] = Field(default_factory=dict)


def read_thresholds(path: Path) -> Thresholds:
    """Reads the file. It refuses an unknown key, since a misspelt one would switch a guard off."""
    document = parse_toml(read_settings(path), path)
    if (schema := document.pop("schema", None)) not in SCHEMAS:
        raise InputError(
            f"{path}: schema is {quoted(schema)}, and this jevcal reads up to {SCHEMA}. "
            "Upgrade jevcal, or write the file with `jevcal calibrate`."
        )
    file = checked(_ThresholdsFile, document, path)
    try:
        approve = Eligibility(**dict(file.approve))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    tables: dict[str, Any] = {
        "model_is_vouched": file.model_is_vouched or None,
        "budget": file.budget and SavedBudget(**dict(file.budget)),
        "approve": approve,
        "questions": {
            name: table.saved(f"{path}, question {quoted(name)}")
            for name, table in file.questions.items()
        },
    }
    return Thresholds(**dict(file) | tables)
