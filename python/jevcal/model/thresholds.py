"""The lines in use, with the claims that were certified for them, as `thresholds.toml` has them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from jevcal.model.eligibility import Eligibility
from jevcal.model.model_names import is_pinned
from jevcal.model.state_shapes import StateShape
from jevcal.stats.lines import Lines

TOLERANCES = ("max_false_pass", "max_false_fail", "max_escalation")
# With weekly runs, these reach back well past the age limit.
EARLIER_RUNS_KEPT = 10
Mode = Literal["shadow", "veto", "block"]
# From the least power to the most.
MODES: tuple[Mode, ...] = ("shadow", "veto", "block")


def mode_for(verdict: object, may_block: object) -> Mode:
    return "block" if verdict == "proven" else "veto" if may_block else "shadow"


@dataclass(frozen=True)
class SavedQuestion:
    lines: Lines
    mode: Mode
    passing: tuple[str, ...] | None = None
    question_hash: str | None = None
    max_false_pass: float | None = None
    max_false_fail: float | None = None
    max_escalation: float | None = None
    verdict: str | None = None
    rule: str | None = None
    may_block: bool | None = None
    may_approve: bool | None = None
    # The id of the look, which names the cases that the certificate rests on.
    look: str | None = None
    # Of a table's scores, as in "0:4". The lines are shares of it.
    scale: str | None = None
    # When it was calibrated, it blocked `blocks_labelled` labelled cases. `blocks_right` were bad.
    blocks_right: int = 0
    blocks_labelled: int = 0
    # Whether the lines were given to `check` as options. Such lines are never in a file.
    is_given: bool = False


@dataclass(frozen=True)
class SavedBudget:
    """The `[budget]` table: what was certified for the gate as a whole."""

    max_escapes: float
    max_wrong_blocks: float
    # For a suite: its sealed list, and the certificate in its ledger.
    seal: str | None = None
    certificate: str | None = None
    # Whether the lines hold only for the rows that a table's `eligible` column let in.
    only_if_eligible: bool = False
    # Whether a bad change is one that a reviewer would stop for any reason, and not only one that
    # fails a question.
    covers_any_reason: bool = False


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    model: str | None = None
    graded_at: datetime | None = None
    known_bad_hash: str | None = None
    questions: Mapping[str, SavedQuestion]
    # How a grade table was split and judged, so that `check` reads the same validation cases.
    seed: int = 0
    validation_share: float = 0.5
    confidence: float = 0.95
    run: str | None = None
    # The last few runs before that one, of those that the calibration knew. None if not recorded.
    earlier_runs: tuple[str, ...] | None = None
    max_gate_false_fail: float | None = None
    gate_questions: tuple[str, ...] | None = None
    state_kinds: tuple[str, ...] | None = None
    state_keys: tuple[str, ...] | None = None
    git_settings: tuple[str, ...] | None = None
    model_is_vouched: bool | None = None
    budget: SavedBudget | None = None
    approve: Eligibility = field(default_factory=Eligibility)

    @property
    def may_approve(self) -> bool:
        """A mode that was set by hand can block, but only a certificate approves."""
        # A budget is certified for all of its questions together, so none may be switched off.
        if self.budget and any(
            q.may_approve and q.mode != "block" for q in self.questions.values()
        ):
            return False
        return any(
            question.mode == "block"
            and question.verdict == "proven"
            and question.may_approve is not False
            for question in self.questions.values()
        )

    def overlooked(self, run: str) -> bool:
        """Whether a run is older than the calibrated one, and came in later, as by a merge."""
        if self.earlier_runs is None or run in self.earlier_runs:
            return False
        is_whole_list = len(self.earlier_runs) < EARLIER_RUNS_KEPT
        return run < (self.run or "") and (is_whole_list or run > self.earlier_runs[0])

    @property
    def are_from_a_suite(self) -> bool:
        """Only a suite has runs, looks and seals to name."""
        has_look = any(question.look for question in self.questions.values())
        return bool(self.run or has_look or (self.budget and self.budget.seal))

    @property
    def model_is_known(self) -> bool:
        """Whether the model's name is sure to mean the version that was calibrated."""
        return self.model is not None and (is_pinned(self.model) or self.model_is_vouched is True)

    @property
    def acting(self) -> list[str]:
        """The questions that can stop a change."""
        return [name for name, question in self.questions.items() if question.mode != "shadow"]

    @property
    def state_shape(self) -> StateShape | None:
        return StateShape(self.state_kinds, self.state_keys or ()) if self.state_kinds else None
