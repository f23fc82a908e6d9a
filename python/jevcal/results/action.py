"""What the GitHub Action found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from jevcal.base.reasons import Reason
from jevcal.gate.thresholds import SavedQuestion
from jevcal.production.grading import GradeResult
from jevcal.results.check import Check
from jevcal.results.comparison import Comparison

ActionVerdict = Literal["pass", "fail", "escalate", "shadow"]


@dataclass(frozen=True, kw_only=True)
class ActionResult:
    """`reason` says why a verdict is not simply the grader's."""

    verdict: ActionVerdict
    mode: str = "shadow"
    # The commit that was graded or checked.
    commit: str | None = None
    reason: Reason | None = None
    graded: GradeResult | None = None
    saved: Mapping[str, SavedQuestion] = field(default_factory=dict)
    # Of the base branch's suite, and of the suite as the change or the new run leaves it.
    base_check: Check | None = None
    new_check: Check | None = None
    drift: Comparison | None = None
    notes: Sequence[Reason] = ()
    journal: Path | None = None
    renewed: Path | None = None

    @property
    def approved(self) -> bool:
        return self.verdict == "pass" and self.graded is not None and self.graded.approved
