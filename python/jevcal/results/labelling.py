"""The results of `labels` and of `review --second-look`."""

from dataclasses import dataclass

from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, result_type
from jevcal.results.origin import Sourced
from jevcal.stats.agreement import Agreement


@dataclass(frozen=True, kw_only=True)
class QuestionLabels:
    current: int
    stale: tuple[str, ...]
    disputed: tuple[str, ...]
    spent: int
    unlabelled: int
    agreement: Agreement
    # MissedCase in a look and changed since, so still counted as they were.
    held: tuple[str, ...]
    withdrawn: tuple[str, ...]
    # The labels that a verdict counts: `current`, with the held ones as they were first seen.
    bad: int
    good: int


@result_type
class LabelStatus(Result):
    """The result of `labels`: how many labels of each status every question has."""

    schema: int = JSON_SCHEMA
    source: str
    questions: dict[str, QuestionLabels]
    notes: tuple[Reason, ...]


@dataclass(frozen=True, kw_only=True)
class Contradiction:
    case_id: str
    question: str
    label: str
    mean_grade: float


@result_type
class SecondLook(Sourced):
    """The result of `second_look`: the tuning labels that the grader confidently contradicts."""

    contradicted: tuple[Contradiction, ...]
