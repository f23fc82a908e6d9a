"""The result of `shadow`."""

from dataclasses import dataclass

from jevcal.base.reasons import Reason
from jevcal.base.result import Result, result_type
from jevcal.stats.rates import Rate

VERDICTS = ("pass", "fail", "escalate")


@dataclass(frozen=True, kw_only=True)
class Performance:
    """One grader. The four counts are over the labelled changes that both graders saw."""

    per_hundred: dict[str, float]
    median_seconds: float | None
    mean_cost: float | None
    right: int
    false_passes: int
    false_fails: int
    escalated: int


@dataclass(frozen=True, kw_only=True)
class Disagreement:
    id: str
    jev: str
    old: str
    label: str | None


@result_type
class ShadowReport(Result):
    """`table[jev][old]` counts changes. Agreement is among those that both decided."""

    schema: int
    journal: str
    model: str | None
    simulated: bool
    changes: int
    paired: int
    labelled: int
    agreement: Rate
    undecided_share: float | None
    approved: int
    table: dict[str, dict[str, int]]
    jev: Performance
    old: Performance
    per_hundred_if_all_block: dict[str, float]
    disagreements: tuple[Disagreement, ...]
    notes: tuple[Reason, ...]
