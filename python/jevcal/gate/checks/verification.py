"""What checking a `thresholds.toml` finds, and the check against a grade table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from jevcal.base.reasons import Reason
from jevcal.gate.checks import freshness
from jevcal.gate.checks.budget_check import check_table_budget
from jevcal.gate.checks.cap_check import cap_unproven, picked_cap
from jevcal.gate.checks.recheck import Rechecked, SavedClaim, recheck_on_table
from jevcal.model.dataset import Dataset
from jevcal.model.status import CLOCK_SKEW, Objection, objection
from jevcal.model.thresholds import Thresholds


@dataclass(frozen=True, kw_only=True)
class Verification:
    """What the evidence holds against the file as a whole, and against each of its questions."""

    objections: Sequence[Objection]
    newest: Dataset | None = None
    calibrated_run: str | None = None
    notes: Sequence[Reason] = ()
    questions: Mapping[str, Rechecked] = field(default_factory=dict)
    # For each later run that could be judged in full: those of the objections that it gave rise to.
    by_run: Mapping[str, Sequence[Objection]] = field(default_factory=dict)

    def standing_against(self, saved: Thresholds) -> tuple[Objection, ...]:
        """Gives the objections that bear on the gate. A question in shadow has no say in it."""
        own = (self.questions[name].objections for name in saved.acting if name in self.questions)
        return tuple(dict.fromkeys((*self.objections, *(each for part in own for each in part))))

    def graded_at(self, saved: Thresholds, now: datetime) -> datetime | None:
        """Gives the grades' date. The file's can make it older, unless a newer run renewed it."""
        if self.newest is None:
            return saved.graded_at
        if self.newest.provenance.has_unreadable_dates:
            return None
        own = self.newest.provenance.graded_at
        if self.calibrated_run and self.calibrated_run < (self.newest.run or ""):
            return own
        if own is None or saved.graded_at is None or saved.graded_at > now + CLOCK_SKEW:
            return saved.graded_at
        return min(own, saved.graded_at)


def faults_of_the_file(saved: Thresholds) -> Iterator[Objection]:
    if not saved.acting:
        problem = "No question is in block or veto mode, so there is nothing to check."
        cure = "`jevcal calibrate` says what each question still needs."
        yield objection("stale", "nothing_to_check", problem, cure)
    if not saved.budget and any(each.rule == "budget" for each in saved.questions.values()):
        problem = "The file has lost its [budget] table."
        yield objection("damaged", "not_proven", problem, "Restore it, or calibrate again.")


def verify_table(table: Dataset, saved: Thresholds, *, accept_observed: bool) -> Verification:
    claims = (SavedClaim.of(saved, n, accept_observed=accept_observed) for n in saved.questions)
    found = {claim.question: recheck_on_table(claim, saved, table) for claim in claims}
    objections = [*faults_of_the_file(saved), *freshness.changed_grader(saved, table, None)]
    if saved.budget and not any(each.objections for each in found.values()):
        objections += check_table_budget(saved, saved.budget, table)
    elif not accept_observed:
        evidence = {name: each.data for name, each in found.items() if each.data}
        objections += cap_unproven(saved, table.labels, evidence, "contradicted")
    return Verification(
        objections=[*objections, *freshness.unrecorded_wordings(saved, table)],
        newest=table,
        notes=[*table.notes, *(() if saved.budget else picked_cap(saved, table))],
        questions=found,
    )
