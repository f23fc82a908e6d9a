"""Whether a suite still has everything that its ledger rests on, and the ledger itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from jevcal.base.errors import InputError, counted, listed
from jevcal.model.status import Objection, objection
from jevcal.model.thresholds_reader import read_thresholds
from jevcal.suite.audit.ledger import Ledger
from jevcal.suite.audit.listing import is_intact
from jevcal.suite.audit.looks import LookSnapshots
from jevcal.suite.runs.files import log_paths, run_of

RESTORE_OR_ACCEPT = (
    "Restore it from git, or accept the loss with `jevcal labels --restart-ledger --reason TEXT`."
)


@dataclass(frozen=True)
class LedgerGap:
    what: str
    # Whether lines of the ledger are gone, and only files that may yet change give that away.
    must_be_remembered: bool = False

    @property
    def reason(self) -> Objection:
        problem = f"Part of the suite's record is lost: {self.what}."
        return objection("damaged", "ledger_incomplete", problem, RESTORE_OR_ACCEPT)


def damaged_files(folder: Path, ledger: Ledger, runs: Iterable[str | None]) -> list[str]:
    """Names the listed files of these runs that are not intact. The run None is all other files."""
    wanted = set(runs)
    own = ((name, each) for name, each in ledger.listed.items() if run_of(name) in wanted)
    return [name for name, each in own if not is_intact(folder, name, each)]


def gap_in_files(names: list[str]) -> LedgerGap | None:
    verb = "is" if len(names) == 1 else "are"
    return LedgerGap(f"{listed(names, 3)} {verb} missing, shortened or edited") if names else None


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
        return saved.budget.certificate not in known
    looked_at = {look.question_hash for look in ledger.looks}
    return any(
        question.verdict == "proven"
        and question.question_hash == hashes.get(name, "")
        and question.question_hash not in looked_at
        for name, question in saved.questions.items()
    )


def find_gap(
    folder: Path, ledger: Ledger, looks: LookSnapshots, hashes: Mapping[str, str]
) -> LedgerGap | None:
    """Looks for any loss but that of a run's log, which matters only to whoever reads that run."""
    if gap := gap_in_files(damaged_files(folder, ledger, [None])):
        return gap
    # No later file lists the ledger's last one, so its loss shows only in what it had led to.
    accepted = {name for restart in ledger.restarts for name in restart.sights}
    if lost := unmatched_snapshots(ledger, looks) - accepted:
        what = f"the ledger and the looks folder disagree on {counted(len(lost), 'look')}"
        return LedgerGap(what, must_be_remembered=bool(lost & set(looks.all)))
    if not ledger.restarts and _has_lines_with_no_look(folder, ledger, hashes):
        what = "the ledger lacks the look that thresholds.toml came from"
        return LedgerGap(what, must_be_remembered=True)
    if ledger.losses:
        return LedgerGap(f"gaps in the ledger were found on {ledger.losses[0].at:%Y-%m-%d}")
    if not (ledger.first_ids or ledger.runs or ledger.restarts) and log_paths(folder):
        return LedgerGap("the suite was graded, and its ledger is empty", must_be_remembered=True)
    return None
