"""Defines the results of `labels` and of `review --second-look`."""

from dataclasses import dataclass

from jevcal.analysis.results.origin import Sourced
from jevcal.base.reasons import Reason
from jevcal.base.result import JSON_SCHEMA, Result, result_type
from jevcal.stats.agreement import Agreement


@dataclass(frozen=True, kw_only=True)
class QuestionLabels:
    current: int
    stale: tuple[str, ...]
    disputed: tuple[str, ...]
    spent: int
    unlabelled: int
    agreement: Agreement
    # Cases that the grader got wrong in a look and that changed since. They count as they were.
    held: tuple[str, ...]
    withdrawn: tuple[str, ...]
    # The labels that a verdict counts: `current`, with the held ones as they were first seen.
    bad: int
    good: int


@result_type
class LabelStatus(Result):
    """Holds the result of `labels`: how many labels of each status every question has."""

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
    """Holds the result of `second_look`: tuning labels that the grader confidently contradicts."""

    contradicted: tuple[Contradiction, ...]
