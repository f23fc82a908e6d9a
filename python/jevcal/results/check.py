"""The result of `check`."""

from dataclasses import dataclass

from jevcal.lines import Lines
from jevcal.reasons import Reason
from jevcal.result import Result, result_type
from jevcal.rules.measures import Measures


@dataclass(frozen=True, kw_only=True)
class QuestionCheck:
    """A question in shadow mode can't block a merge, so its causes don't fail the check."""

    mode: str
    passed: bool
    causes: tuple[Reason, ...]
    lines: Lines
    validation: Measures | None


@result_type
class Check(Result):
    schema: int
    passed: bool
    source: str
    thresholds: str
    model: str | None
    simulated: bool
    run: str | None
    require: str
    causes: tuple[Reason, ...]
    questions: dict[str, QuestionCheck]
    notes: tuple[Reason, ...]
