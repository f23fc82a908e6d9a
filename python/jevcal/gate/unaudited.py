"""Approval lasts only while audits arrive, and while the changes are like those of the list."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from math import comb
from pathlib import Path

from jevcal.base.errors import counted, percent
from jevcal.base.reasons import Reason
from jevcal.model.status import Objection, objection
from jevcal.model.thresholds import Thresholds
from jevcal.suite.journal import Entry, Journal
from jevcal.suite.sealing import SealedList

WINDOW = 200
# Small, since the window is tested anew at every change.
SHIFT_RISK = 0.0001
_NOT_COLLECTED = "not_collected"


def _failed_collection(folder: Path) -> Iterator[Objection]:
    """Objects if the last attempt to fetch the journal's entries from CI missed any."""
    if (last := Journal(folder).last_collection()) and last.failure:
        problem = f"On {last.at:%Y-%m-%d} upkeep could not collect every audit. {last.failure}"
        cure = "Approval returns once the files of a clean upkeep are committed."
        yield objection("unaudited", _NOT_COLLECTED, problem, cure)


def silent_journal(sealed: SealedList, now: datetime, max_age_days: float) -> Iterator[Objection]:
    """Objects if nothing has reached the suite's own journal within the age limit.

    Nobody notices an audit that never arrives, so approval needs a sign that they do.
    """
    if not sealed.certificates:
        return
    journal = Journal(sealed.suite.folder)

    def signs() -> Iterator[datetime]:
        # Only the first certificate counts, or calibrating again would stand in for audits.
        yield min(each.at for each in sealed.certificates)
        # A collection that finds nothing is no sign: another job may be deleting the artifacts.
        yield from (entry.at for entry in journal.latest(1))

    if all((now - at) / timedelta(days=1) > max_age_days for at in signs()):
        problem = (
            f"No graded change has reached the suite's journal for over {max_age_days:g} days, so "
            "nobody audits its approvals."
        )
        cure = (
            "Commit the files of the Action's upkeep, of `jevcal review --journal FOLDER`, or of "
            "`jevcal grade` with no --journal."
        )
        yield objection("unaudited", _NOT_COLLECTED, problem, cure)


def chance_of_at_least(hits: int, count: int, other_hits: int, other_count: int) -> float:
    """Fisher's one-sided test: the chance of so many hits, if both samples have the same share.

    It is spelt out because importing scipy.stats would double the time of a pull request's job.
    """
    all_hits, total = hits + other_hits, count + other_count
    ways = (comb(all_hits, k) * comb(total - all_hits, count - k) for k in range(hits, count + 1))
    return sum(ways) / comb(total, count)


def _would_approve(entry: Entry, saved: Thresholds) -> bool:
    """Whether its grades pass today's lines. A suspension must not lower the share that ends it."""
    grades = {name: each.grade for name, each in entry.questions.items()}
    return entry.eligible is not False and all(
        (grade := grades.get(name)) is not None
        and saved.questions[name].lines.decide(grade) == "pass"
        for name in saved.acting
    )


def _shifted_share(sealed: SealedList, saved: Thresholds, latest: Sequence[Entry]) -> Reason | None:
    """Compares the share of the `latest` changes that the lines approve with that of the list.

    A rise beyond chance gives an `Objection`, and a fall only a note.
    """
    in_use = saved.budget.certificate if saved.budget else None
    listed = next((each for each in sealed.certificates if each.id == in_use), None)
    certified = (each for each in latest if each.seal == sealed.id and each.certificate)
    # An entry from before a question joined has no grade for it.
    asked = (each for each in certified if each.questions.keys() >= set(saved.acting))
    window = [each for each in asked if each.model == saved.model and not each.shadow]
    if listed is None or not window:
        return None
    count, approved = len(window), sum(_would_approve(entry, saved) for entry in window)
    problem = (
        f"The lines approve {percent(approved / count)} of the last {counted(count, 'change')}, "
        f"and {percent(listed.approved / listed.rows)} of their list. The changes or their grades "
        "have shifted, so the list may no longer stand for them."
    )
    if chance_of_at_least(approved, count, listed.approved, listed.rows) < SHIFT_RISK:
        cure = (
            f"Approval returns once the last {WINDOW} changes are like the list again. If the "
            "shift lasts, add recent changes with `jevcal init --add`, run, review and calibrate."
        )
        return objection("unaudited", "share_shifted", problem, cure)
    others = count - approved, count, listed.rows - listed.approved, listed.rows
    return Reason("share_shifted", problem) if chance_of_at_least(*others) < SHIFT_RISK else None


def audit_findings(
    folder: Path,
    sealed: SealedList | None,
    saved: Thresholds,
    now: datetime,
    max_age_days: float,
) -> list[Reason]:
    """Gives the *unaudited* objections to lines that approve, and any note on a shift.

    Only the suite's own journal counts, so that every caller gets the same answer.
    """
    if not saved.may_approve:
        return []
    found: list[Reason | None] = [*_failed_collection(folder)]
    if sealed:
        found += silent_journal(sealed, now, max_age_days)
        found.append(_shifted_share(sealed, saved, Journal(folder).latest(WINDOW)))
    return list(filter(None, found))
