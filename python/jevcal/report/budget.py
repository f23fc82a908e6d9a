"""Puts the verdict, the rounds and the audits of the rule `budget` into words."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from jevcal.base.errors import at_most, counted, listed, percent
from jevcal.calibration.budget import BudgetVerdict
from jevcal.calibration.rounds import Round, RoundCost
from jevcal.report.blocks import Block, Fact, Grid

if TYPE_CHECKING:
    from jevcal.gate.audits import Audits

LEGEND = (
    "Each of the three claims holds with {} confidence. The questions' own rates are of the "
    "labelled changes, which favour low scores, so they certify nothing."
)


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


def _misses(found: BudgetVerdict) -> str:
    bad = counted(found.sample_bad, "bad change")
    if found.miss_bound is None:
        return f"The sample has {bad} so far, which puts no bound on what it would miss."
    stopped = f"{found.sample_bad - found.sample_missed:,} of" if found.sample_missed else "all"
    which = "the one bad change" if found.sample_bad == 1 else f"{stopped} {bad}"
    return f"It stopped {which} in the sample, but may miss up to {at_most(found.miss_bound)}."


def four_sentences(found: BudgetVerdict) -> str:
    approves = f"It approves no change yet, for a budget of {in_hundred(found.max_escapes)}."
    if found.may_approve:
        approves = (
            f"It approves {percent(found.approved_share)} of changes, and at most "
            f"{in_hundred(found.max_escapes)} changes are bad and approved."
        )
    blocks = "It blocks no change."
    if found.may_block:
        blocks = (
            f"It blocks {percent(found.blocked_share)} of changes: of those labelled, "
            f"{found.blocked_bad:,} were bad and {found.blocked_good:,} good."
        )
    return " ".join((approves, _against_approving_everything(found), _misses(found), blocks))


def verdict_facts(found: BudgetVerdict) -> Iterator[Fact]:
    yield "Next", found.next_step
    yield from (("Why", reason.message) for reason in found.reasons)
    yield "Checked", what_was_checked(found.questions, covers_any_reason=found.covers_any_reason)
    yield "Labelled", f"{found.labelled:,} of the list's {counted(found.rows, 'change')}"
    lines = []
    if found.approve_line is not None:
        lines.append(f"approves at {found.approve_line:g} or more")
    if found.block_line is not None:
        wrong = in_hundred(found.max_wrong_blocks)
        lines.append(f"blocks at {found.block_line:g} or less (at most {wrong} wrongly)")
    if lines:
        yield "Lines", f"By a change's worst score, where 1 is best, it {' and '.join(lines)}."
    if found.holds_back_most:
        yield "Holds back", f"{found.holds_back_most} keeps the most good changes from approval."
    if (missed := found.known_bad_not_blocked) and lines:
        yield "Known-bad", f"These are not blocked, and go to a person: {listed(missed)}."


def progress(current: Round) -> str:
    return f"{current.done:,} of {current.size:,}"


def _cost_row(cost: RoundCost) -> list[str]:
    limit = str(cost.max_lines or "no limit")
    return [limit, f"{cost.changes:,}", f"{cost.lines:,}", percent(cost.could_approve)]


def round_blocks(current: Round) -> Iterator[Block]:
    left = counted(current.size - current.done, "change")
    reading = "" if current.lines is None else f", with {counted(current.lines, 'line')} to read"
    cost = f" That leaves {left}{reading}." if current.done < current.size else ""
    yield f"Round {current.number}: {progress(current)} labelled.{cost}"
    if current.alternatives:
        yield (
            f"{percent(current.eligible_share)} of changes are eligible, so the gate could approve "
            f"up to {percent(0.9 * current.eligible_share)}. Another max_lines, under "
            "[gate.approve] in jevcal.toml, is free to choose until you calibrate with labels:"
        )
        rows = list(map(_cost_row, current.alternatives))
        yield Grid(["max_lines", "Changes to label", "Lines to read", "Could approve"], rows)


def audit_facts(found: "Audits") -> Iterator[Fact]:
    escapes = f" ({listed(found.escapes)})" if found.escapes else ""
    yield (
        "Audits",
        f"{found.audits:,} since the certificate, with {counted(len(found.escapes), 'escape')}"
        f"{escapes} and {found.waiting:,} still to label. The level is {found.level:.0f}, and "
        f"approval is revoked at {found.revoked_at:.0f}.",
    )
