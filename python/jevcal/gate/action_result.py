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
    # The override that let this commit through, and for upkeep the count of all.
    override: Override | None = None
    overrides: Overrides | None = None
    authors_may_override: bool = False
    # Whether the pull request is closed, so that its comment is left as it is.
    is_closed: bool = False

    def noting(self, *notes: Reason) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    @property
    def approved(self) -> bool:
        is_passed = self.verdict == "pass" and self.override is None
        # A change that brings evidence against the gate may be merged, but not on the gate's word.
        if self.new_check and not self.new_check.passed:
            return False
        return is_passed and self.graded is not None and self.graded.approved

    @property
    def can_be_overridden(self) -> bool:
        """Only the grader's own block or doubt can be, and never a broken or loosened gate."""
        if self.graded is None or self.verdict not in ("fail", "escalate"):
            return False
        is_graders = self.reason is None or self.reason is self.graded.error
        is_loosened = any(note.code == "gate_loosened" for note in self.notes)
        return is_graders and not (self.graded.service_failed or is_loosened)
