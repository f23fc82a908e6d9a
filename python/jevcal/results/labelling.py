"""The results of `review` and `labels`."""

from dataclasses import dataclass

from jevcal.base.reasons import Reason
from jevcal.base.result import Result, result_type
from jevcal.results.origin import Sourced
from jevcal.stats.agreement import Agreement


@dataclass(frozen=True, kw_only=True)
class LabelProgress:
    """Groups that can be evidence, and how many a grader with no errors needs."""

    bad: int
    bad_needed: int | None
    good: int
    good_needed: int | None
    agreement: Agreement


@result_type
class Reviewed(Result):
    schema: int
    waiting: int
    disputes: int
    unlabelled: int
    questions: dict[str, LabelProgress]
    added_cases: int = 0
    added_labels: int = 0
    exported: str | None = None
    notes: tuple[Reason, ...] = ()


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


@result_type
class LabelStatus(Result):
    schema: int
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
    contradicted: tuple[Contradiction, ...]
