"""The result of `grade`."""

from collections.abc import Mapping

from jevcal.base.reasons import Reason
from jevcal.base.result import Result, result_type
from jevcal.gate.decision import (
    QuestionDecision,
)


@result_type
class GradeResult(Result):
    """`verdict` counts the questions in block and veto mode; `verdict_of_all` counts every one."""

    schema: int
    id: str
    verdict: str
    approved: bool
    verdict_of_all: str
    shadow: bool
    model: str | None
    simulated: bool
    questions: Mapping[str, QuestionDecision]
    error: Reason | None
    service_failed: bool
    journal: str
    notes: tuple[Reason, ...]
