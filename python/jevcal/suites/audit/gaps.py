"""Whether a ledger is whole, by the files that were written beside it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jevcal.base.errors import InputError, counted
from jevcal.base.reasons import Reason
from jevcal.files.thresholds import read_thresholds
from jevcal.suites.audit.ledger import Ledger
from jevcal.suites.audit.looks import LookSnapshots
from jevcal.suites.cases.case import Case
from jevcal.suites.runs.logs import logged_states

# Fewer graded cases with no side may have been known-bad ones, which get none.
_UNSIDED_BY_CHANCE = 4


@dataclass(frozen=True)
class LedgerGap:
    what: str
    after_a_look: bool
    in_ledger: bool = True

    @property
    def reason(self) -> Reason:
        return Reason(
            "ledger_incomplete",
            f"The ledger is missing or was shortened: {self.what}. Restore it from git, or accept "
            "the loss with `jevcal labels --restart-ledger --reason TEXT`.",
        )


def unmatched_snapshots(ledger: Ledger, looks: LookSnapshots) -> set[str]:
    """Looks that only the ledger or only the looks folder knows, or that a later one lacks."""
    extended = {snapshot.extends for snapshot in looks.all.values() if snapshot.extends}
    return (ledger.snapshots ^ set(looks.all)) | (extended - set(looks.all))


def _has_lines_with_no_look(folder: Path, ledger: Ledger, hashes: Mapping[str, str]) -> bool:
    try:
        saved = read_thresholds(folder / "thresholds.toml")
    except InputError:
        return False
    if saved.budget:
        known = {None, *(event.id for event in ledger.budget_events)}
        return not ledger.restarts and saved.budget.certificate not in known
    looked_at = {look.question_hash for look in ledger.looks}
    return not ledger.restarts and any(
        question.verdict == "proven"
        and question.question_hash == hashes.get(name, "")
        and question.question_hash not in looked_at
        for name, question in saved.questions.items()
    )


def find_gap(
    folder: Path,
    ledger: Ledger,
    looks: LookSnapshots,
    cases: Sequence[Case],
    hashes: Mapping[str, str],
) -> LedgerGap | None:
    accepted = {name for restart in ledger.restarts for name in restart.sights}
    if lost := unmatched_snapshots(ledger, looks) - accepted:
        what = f"it and the looks folder disagree on {counted(len(lost), 'look')}"
        return LedgerGap(what, after_a_look=True, in_ledger=bool(lost & set(looks.all)))
    if _has_lines_with_no_look(folder, ledger, hashes):
        return LedgerGap("it lacks the look that thresholds.toml came from", after_a_look=True)
    if ledger.losses:
        what = f"gaps were found on {ledger.losses[0].at:%Y-%m-%d}"
        return LedgerGap(what, after_a_look=any(loss.after_a_look for loss in ledger.losses))
    if unsided := {case.state_hash for case in cases if ledger.side_of(case) is None}:
        graded = len(unsided & logged_states(folder))
        if graded > _UNSIDED_BY_CHANCE or graded == len(cases):
            what = f"it lacks {counted(graded, 'case')} that were graded"
            return LedgerGap(what, after_a_look=False)
    return None
