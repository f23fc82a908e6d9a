"""What a gate would do to a team's changes."""

from dataclasses import dataclass

from jevcal.stats.rates import Estimate


@dataclass(frozen=True, kw_only=True)
class Flow:
    """Numbers of changes, then hours, then the grader's cost in dollars."""

    bad_let_through: Estimate | None
    good_blocked: Estimate | None
    to_a_person: Estimate | None
    review_hours: Estimate | None
    cost: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """`per_month` needs production's share of bad changes: `given`, or from the `journal`."""

    changes_per_month: float
    bad_share: Estimate | None
    bad_share_from: str | None
    review_minutes: float | None
    cost_per_month: Estimate | None
    per_month: Flow | None
    per_100_bad: Flow
    per_100_good: Flow
