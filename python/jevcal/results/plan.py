"""The result of `plan`."""

from dataclasses import dataclass

from jevcal.base.result import Result, result_type


@dataclass(frozen=True, kw_only=True)
class Need:
    """Independent cases needed if validation shows this many errors; None if none would do."""

    errors: int
    in_validation: int | None
    in_all: int | None
    # The changes to label, good and bad, to find that many.
    changes: int | None
    proven_by_available: float | None


@dataclass(frozen=True, kw_only=True)
class LabelPlan:
    tolerance: float
    available: int | None
    available_in_validation: int | None
    needs: tuple[Need, ...]


@result_type
class Plan(Result):
    schema: int
    confidence: float
    validation_share: float
    labels: dict[str, LabelPlan]
    rule: str
    holds_out: bool
    bad_share: float | None
    # In all, if the grader makes no error: to block, and to approve too.
    changes_to_block: int | None
    changes_to_label: int | None
