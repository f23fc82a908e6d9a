"""What the GitHub Action found."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from jevcal.analysis.results.comparison import Comparison
from jevcal.base.reasons import Reason
from jevcal.gate.check_result import Check
from jevcal.gate.grading import GradeResult
from jevcal.gate.overrides import Overrides
from jevcal.model.thresholds import SavedQuestion
from jevcal.suite.journal import Override

OVERRIDE_COMMAND = "/jevcal override"
ActionVerdict = Literal["pass", "fail", "escalate", "shadow"]

EXIT_CODES = {"pass": 0, "shadow": 0, "fail": 1, "escalate": 4}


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
    # The number of the pull request that has the renewed suite.
    upkeep_pull: int | None = None
    # The override that let this commit through, and for upkeep the count of all.
    override: Override | None = None
    overrides: Overrides | None = None
    authors_may_override: bool = False
    # Whether the grader has ever blocked this commit. None where GitHub could not be asked.
    is_blocked: bool | None = False
    # What would turn the check green.
    needs_override: bool = False
    needs_review: bool = False
    # Whose approving review cleared an escalation.
    reviewer: str | None = None
    # Why GitHub could not say whether a review or an override counts.
    lookup_error: str | None = None
    # Whether the pull request is closed, so that its comment is left as it is.
    is_closed: bool = False

    def noting(self, *notes: Reason) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    def because(self, reason: Reason) -> Self:
        """Gives the verdict a new reason, and keeps the earlier one as a note."""
        return replace(self.noting(self.reason) if self.reason else self, reason=reason)

    @property
    def approved(self) -> bool:
        is_passed = self.verdict == "pass" and self.override is None and self.reviewer is None
        # A change that brings evidence against the gate may be merged, but not on the gate's word.
        if self.new_check and not self.new_check.passed:
            return False
        return is_passed and self.graded is not None and self.graded.approved
