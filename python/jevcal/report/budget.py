"""Puts the verdict, the rounds and the audits of the rule `budget` into words."""

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from jevcal.analysis.results.calibration import Calibration
from jevcal.base.errors import at_most, counted, listed, percent
from jevcal.calibration.budget import AuditDelay, BudgetVerdict
from jevcal.calibration.rounds import Round, RoundCost
from jevcal.model.model_names import is_stand_in
from jevcal.report.blocks import Bar, Block, Fact, Grid, Lead

if TYPE_CHECKING:
    from jevcal.gate.audits import Audits

_CAUSES = {
    "too_long": "are too long",
    "protected_path": "touch protected paths",
    "ineligible": "are not eligible in another way",
    "no_grade": "have no grade",
    "doubtful_grade": "have a doubtful grade",
    "no_approval": "need a person until approval is proven",
}
TO_LOOK_AT = {
    "bad_approved": "Bad and approved",
    "good_blocked": "Good and blocked",
    "bad_to_a_person": "Bad and left to a person",
}
_WEEKS_IN_A_MONTH = 365.25 / 12 / 7


def in_hundred(share: float) -> str:
    return f"{100 * share:.3g} in 100"


def what_was_checked(questions: Sequence[str], *, covers_any_reason: bool) -> str:
    asked = f"The grader checks only {listed(questions, 12)}."
    if covers_any_reason:
        return f"{asked} A change counts as bad if a reviewer would stop it, for any reason."
    them = "that question" if len(questions) == 1 else "those questions"
    return f"{asked} The budget covers only {them}, and no change that is bad for another reason."


def headline(found: BudgetVerdict) -> str:
    if found.may_approve:
        return f"The gate may approve{' and block' if found.may_block else ''} changes."
    if found.may_block:
        return "The gate may block changes, but not yet approve them."
    return "The gate may neither approve nor block changes yet."


def _against_approving_everything(found: BudgetVerdict) -> str:
    if found._least_bad_share <= found.max_escapes:
        return "Approving everything may meet this budget too."
    # A lower bound is rounded down.
    least = int(found._least_bad_share * 1000) / 1000
    return f"Approving everything would let through at least {in_hundred(least)}."


def shares(found: BudgetVerdict) -> Lead:
    parts = found.approved_share, found.to_a_person_share, found.blocked_share
    caption = "{} approved, {} go to a person, {} blocked".format(*map(percent, parts))
    return Lead([], Bar(*parts, caption))


def _promise(found: BudgetVerdict, confidence: float) -> str:
    escapes, blocks = (f"{100 * each:.3g}" for each in (found.max_escapes, found.max_wrong_blocks))
    are = {True: "is", False: "are"}
    bad = "a reviewer would stop them" if found.covers_any_reason else "they fail a question"
    said = []
    if found.may_approve:
        said.append(f"at most {escapes} {are[escapes == '1']} approved though {bad}")
    if found.may_block:
        said.append(f"at most {blocks} {are[blocks == '1']} blocked though they are fine")
    sure = f"{'each ' if said[1:] else ''}{percent(confidence)} sure"
    return f"Of 100 changes like these, {', and '.join(said)} ({sure})."


def claims(found: BudgetVerdict, confidence: float) -> Iterator[str]:
    """Yields what the gate promises, what that rests on, and what it may miss."""
    if found.may_approve or found.may_block:
        yield _promise(found, confidence)
    if not found.labelled:
        yield f"None of the {counted(found.rows, 'change')} is labelled yet."
        return
    bad = f"{found.labelled_bad:,} {'was' if found.labelled_bad == 1 else 'were'} bad"
    yield f"You labelled {found.labelled:,} of {counted(found.rows, 'change')}, and {bad}."
    if found.miss_bound is not None:
        only = "only " if found.miss_bound > 0.1 else ""
        yield (
            f"It could miss up to {at_most(found.miss_bound)} of bad changes, because the random "
            f"sample held {only}{found.sample_bad:,} of them."
        )
    elif found.may_approve:
        yield "The random sample holds too few bad changes to tell what share of them it misses."


def _about(amount: float) -> str:
    return f"{float(f'{amount:.2g}'):,.0f}"


def _audit_delay(found: AuditDelay) -> str:
    trouble = f"If {in_hundred(found.escape_share)} changes were bad and approved"
    changes = f"about {_about(found.changes)} changes ({_about(found.audits)} audits)"
    if found.months is None or found.changes_per_month is None:
        pace = "Give --changes-per-month to see how long that is."
    else:
        weeks = max(round(found.months * _WEEKS_IN_A_MONTH), 1)
        time = counted(weeks, "week") if found.months < 3 else counted(round(found.months), "month")
        pace = f"That is {time} at your {found.changes_per_month:,.0f} changes a month."
        if found.months >= 3:
            pace += " A higher audit_rate, under [review], notices sooner."
    return f"{trouble}, audits would end approval after {changes}. {pace}"


def next_step(result: Calibration, *, is_saved: bool) -> str:
    """Unless `is_saved`, a gate that may approve is first to be saved."""
    assert result.budget is not None
    if is_stand_in(result.model) and not result.budget.next_cases:
        return "Simulated grades can show no more. Get real ones with `jevcal run`: labels stay."
    if not result.budget.may_approve:
        return result.budget.next_step
    if not result.looks_tracked:
        saving = "Add --out DIR to save these lines and a report."
        return "Apply thresholds.toml with `jevcal.Gate.load`." if is_saved else saving
    if not is_saved:
        return "Add --write to save these lines, and --out DIR for a report."
    return (
        f"Commit the folder {result.source}, with the thresholds.toml that --write saves there, "
        f"and run `jevcal init {result.source} --workflows OWNER/jevcal@COMMIT`."
    )


def verdict_facts(found: BudgetVerdict) -> Iterator[Fact]:
    if why := [
        f"{percent(share)} {_CAUSES[name]}" for name, share in found.why_to_a_person.items()
    ]:
        yield "Why to a person", f"Of all changes, {', '.join(why)}."
    yield from (("Why not", reason.message) for reason in found.reasons)
    yield "Checked", what_was_checked(found.questions, covers_any_reason=found.covers_any_reason)
    if found.audit_delay:
        yield "Audits", _audit_delay(found.audit_delay)
    if found.may_approve:
        yield "With no gate", _against_approving_everything(found)
    lines = []
    if found.approve_line is not None:
        lines.append(f"approves at {found.approve_line:g} or more")
    if found.block_line is not None:
        lines.append(f"blocks at {found.block_line:g} or less")
    if lines:
        yield "Lines", f"By a change's worst score, where 1 is best, it {' and '.join(lines)}."
    if found.only_hold_back:
        yield (
            "Added",
            f"{listed(found.only_hold_back)} can only hold changes back from approval, until "
            "enough changes that were listed later prove that it may block.",
        )
    if found.holds_back_most:
        yield "Holds back", f"{found.holds_back_most} keeps the most good changes from approval."
    if (missed := found.known_bad_not_blocked) and lines:
        yield "Known-bad", f"These are not blocked, and go to a person: {listed(missed)}."


def progress(current: Round) -> str:
    return f"{current.done:,} of {current.size:,}"


def _lines_to_read(cost: RoundCost | Round) -> str:
    if cost.least_lines is None:
        return f"{cost.lines:,}"
    return " to ".join(dict.fromkeys(map(_about, (cost.least_lines, cost.lines or 0))))


def _cost_row(cost: RoundCost) -> list[str]:
    limit = str(cost.max_lines or "no limit")
    return [limit, f"{cost.changes:,}", _lines_to_read(cost), percent(cost.could_approve)]


def round_blocks(current: Round) -> Iterator[Block]:
    left, later = counted(current.size - current.done, "change"), current.picked_later
    if current.least_lines is None:
        lines = current.lines
        reading = "" if lines is None else f", with {counted(lines, 'line')} to read"
        cost = f" That leaves {left}{reading}." if current.done < current.size else ""
        more = f" Real grades will add up to {later} changes that they score lowest." * bool(later)
        yield f"Round {current.number}: {progress(current)} labelled.{cost}{more}"
    else:
        picks = (
            f" {current.size - later:,} of them are known, and are all that you get with "
            f"--simulate. Real grades add the {later} that they score lowest, so the reading is at "
            "the low end if the grader ignores length, and at the high end if it doubts long "
            "changes. After `jevcal run`, `jevcal review` has the exact number."
        )
        yield (
            f"The first round is {left} to label, with about {_lines_to_read(current)} lines to "
            f"read.{picks if later else ''}"
        )
    if current.alternatives:
        yield (
            f"{percent(current.eligible_share)} of changes are eligible, so the gate could approve "
            f"up to {percent(0.9 * current.eligible_share)}. To approve longer or only "
            "shorter changes, set max_lines in jevcal.toml before you label. The choices:"
        )
        rows = list(map(_cost_row, current.alternatives))
        yield Grid(["max_lines", "Changes to label", "Lines to read", "Could approve"], rows)


def _until_revoked(found: "Audits", level: float) -> str:
    if found.revoked:
        return ""
    left = math.ceil(round((found.revoked_at - level) / found.step, 9))
    if left == 1:
        return " One more bad one soon would end approval."
    return f" {left} {'more ' if level else ''}bad ones close together would end approval."


def audit_facts(found: "Audits") -> Iterator[Fact]:
    escapes = "No audited change was bad and approved."
    if found.escapes:
        escapes = f"Bad and approved: {listed(found.escapes)}."
    counts = f"{found.audits:,} since the gate was proven, with {found.waiting:,} still to label."
    yield "Audits", f"{counts} {escapes}{_until_revoked(found, found.level)}"
    if found.reported:
        yield "Reported", f"Bad and approved: {listed(found.reported)}.{reports_left(found)}"


def reports_left(found: "Audits") -> str:
    """Says, after a space, how many more reported escapes would revoke approval."""
    return _until_revoked(found, found.reported_level)
