"""What one calibration established: its certificates, and the warnings that go with them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from jevcal.base.reasons import Reason
from jevcal.calibration.budget import BudgetVerdict
from jevcal.calibration.certification import (
    Certified,
)
from jevcal.calibration.whole_gate import Cap
from jevcal.model.dataset import Dataset
from jevcal.model.thresholds import Mode


@dataclass(frozen=True, kw_only=True)
class Look:
    """Holds everything that one calibration established, before any of it is measured."""

    dataset: Dataset
    questions: dict[str, Certified]
    cap: Cap | None = None
    # Per question: what to warn of, and the name of the snapshot of what was seen.
    warnings: dict[str, list[Reason]] = field(default_factory=dict)
    snapshots: dict[str, str | None] = field(default_factory=dict)
    # Per question: its mode if nothing had been amended.
    unamended: dict[str, Mode] = field(default_factory=dict)
    budget: BudgetVerdict | None = None
    notes: Sequence[Reason] = ()
