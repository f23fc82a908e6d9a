"""The one status of a gate, by which `check`, `grade`, `Gate` and the Action all go."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from jevcal.base.errors import InputError
from jevcal.base.reasons import Reason
from jevcal.gate.audits import Audits, read_audits
from jevcal.gate.checks.record import Record, load_suite
from jevcal.gate.checks.suite_check import verify_suite
from jevcal.gate.checks.verification import Verification, verify_table
from jevcal.gate.unaudited import audit_findings
from jevcal.model.dataset import Dataset
from jevcal.model.eligibility import Eligibility
from jevcal.model.status import DEFAULT_MAX_AGE_DAYS, Objection, Status, too_old, unreadable
from jevcal.model.thresholds import Thresholds
from jevcal.suite.label_history import LabelHistory
from jevcal.suite.sealing import SealedList, SealError


@dataclass(frozen=True, kw_only=True)
class CheckedStatus(Status):
    """A status, with what was found on the way to it."""

    found: Verification
    graded_at: datetime | None
    audits: Audits | None = None
    notes: tuple[Reason, ...] = ()
    # The name and the hash of each file that the suite's ledger has ever listed.
    listed_files: frozenset[tuple[str, str]] = frozenset()


def _strictest(*rules: Eligibility) -> Eligibility:
    limits = [each.max_lines for each in rules if each.max_lines is not None]
    never = dict.fromkeys(pattern for each in rules for pattern in each.never)
    return Eligibility(min(limits, default=None), tuple(never))


def _sealed_list(record: Record) -> SealedList | None:
    try:
        return record.sealed
    except SealError:
        # The check of the list has objected to it.
        return None


def status(
    record: Record,
    now: datetime,
    *,
    max_age_days: float = DEFAULT_MAX_AGE_DAYS,
    journal: Path | None = None,
    accept_observed: bool = False,
) -> CheckedStatus:
    """Says what a suite's saved lines may do at this moment. It writes nothing.

    The audits of another `journal` count beside the suite's own.
    """
    saved, suite = record.saved, record.suite
    found = verify_suite(record, accept_observed=accept_observed)
    graded_at = found.graded_at(saved, now)
    objections = [*too_old(graded_at, now, max_age_days, "Renew it with `jevcal run --new`.")]
    sealed = _sealed_list(record)
    audits = read_audits(sealed, journal, now) if sealed else None
    if audits and saved.may_approve:
        objections += audits.objections
    findings = audit_findings(suite.folder, sealed, saved, now, max_age_days)
    objections += (each for each in findings if isinstance(each, Objection))
    # Stricter rules in jevcal.toml apply at once, since they only take approvals away.
    approve = _strictest(saved.approve, suite.setup.gate_policy.eligibility)
    return CheckedStatus(
        thresholds=replace(saved, approve=approve),
        objections=(*objections, *found.standing_against(saved)),
        is_of_suite=True,
        found=found,
        graded_at=graded_at,
        audits=audits,
        notes=(*found.notes, *(each for each in findings if not isinstance(each, Objection))),
        listed_files=suite.listed_files,
        failed_changes=frozenset(LabelHistory(suite, suite.questions).failed_changes()),
        skips_authors=bool(suite.config.git.skip_authors),
    )


def status_of_suite(
    folder: Path,
    saved: Thresholds,
    now: datetime,
    *,
    max_age_days: float = DEFAULT_MAX_AGE_DAYS,
    journal: Path | None = None,
) -> Status:
    """Gives the status of these lines in a suite. If that can't be read, they only block."""
    try:
        record = load_suite(folder, saved)
        return status(record, now, max_age_days=max_age_days, journal=journal)
    except InputError as error:
        return unreadable(saved, error)


def _undated(saved: Thresholds) -> Reason:
    message = "The table doesn't date its grades, so no age limit applies to this check."
    if saved.graded_at:
        message += " `Gate` still applies one, from the day on which the lines were saved."
    return Reason.note(message)


def status_of_table(
    table: Dataset,
    saved: Thresholds,
    now: datetime,
    *,
    max_age_days: float = DEFAULT_MAX_AGE_DAYS,
    accept_observed: bool = False,
) -> CheckedStatus:
    """Says whether a grade table proves these lines."""
    found = verify_table(table, saved, accept_observed=accept_observed)
    is_dated = table.provenance.graded_at is not None or table.provenance.has_unreadable_dates
    graded_at = found.graded_at(saved, now) if is_dated else None
    cure = "Grade the cases again, and calibrate on those grades."
    old = too_old(graded_at, now, max_age_days, cure) if is_dated else ()
    return CheckedStatus(
        thresholds=saved,
        objections=(*old, *found.standing_against(saved)),
        found=found,
        graded_at=graded_at,
        notes=(*found.notes, *(() if is_dated else [_undated(saved)])),
    )
