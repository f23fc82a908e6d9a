"""Puts the results of `review` and `labels` into words."""

from collections.abc import Iterator

from jevcal.base.errors import counted, number
from jevcal.base.result import SIMULATED
from jevcal.labelling.results import LabelStatus, SecondLook
from jevcal.labelling.session import Reviewed
from jevcal.report.blocks import Block, Facts, Grid, notes
from jevcal.report.budget import round_blocks
from jevcal.stats.agreement import Agreement


def towards(have: int, needed: int | None, kind: str) -> str:
    if needed is None or have >= needed:
        return counted(have, f"{kind} change")
    return f"{have:,} of {needed:,} {kind} changes"


def agreement_in_words(found: Agreement) -> str:
    if not found.cases:
        return ""
    alpha = "" if found.alpha is None else f" (alpha {found.alpha:.2f})"
    return f"Reviewers agree on {found.agreed:,} of {found.cases:,}{alpha}"


def review_blocks(result: Reviewed, *, shows_unlabelled: bool) -> Iterator[Block]:
    if result.exported:
        yield (
            f"Wrote {counted(result.waiting, 'change')} to {result.exported}. Fill in verdict and "
            "reason, then read it back with --import."
        )
    else:
        added = (
            f"Added {counted(result.added_cases, 'case')} and "
            f"{counted(result.added_labels, 'label')}. "
        )
        command = "calibrate" if result.round and not result.added_cases else "run"
        disputed = f", {result.disputes:,} of them disputed" if result.disputes else ""
        yield (
            (added if result.added_labels else "")
            + f"Waiting for review: {counted(result.waiting, 'change')}{disputed}."
            + (f" Next: `jevcal {command}`." if result.added_labels else "")
        )
    if result.unlabelled and not shows_unlabelled:
        yield (
            f"The suite has {counted(result.unlabelled, 'unlabelled case')}: "
            "add --unlabelled, or use --web."
        )
    rows = [
        (
            name,
            f"{towards(p.good, p.good_needed, 'good')} to block, "
            f"{towards(p.bad, p.bad_needed, 'bad')} to approve. {agreement_in_words(p.agreement)}",
        )
        for name, p in result.questions.items()
    ]
    yield from round_blocks(result.round) if result.round else [Facts(rows)]
    yield from notes(result.notes)


def second_look_blocks(result: SecondLook) -> Iterator[Block]:
    yield (
        (f"{SIMULATED} " if result.simulated else "") + "The grader confidently contradicts "
        f"{counted(len(result.contradicted), 'tuning label')}. "
        "Either the grader or the label may be wrong."
    )
    each = result.contradicted
    if rows := [[c.case_id, c.question, c.label, number(c.mean_grade, 2)] for c in each]:
        yield Grid(["Case", "Question", "Label", "Mean grade"], rows)
    yield from notes(result.notes)


def labels_blocks(result: LabelStatus) -> Iterator[Block]:
    yield from (note.message for note in result.notes)
    rows = [
        [
            name,
            *(f"{n:,}" for n in (q.current, q.unlabelled, len(q.stale), len(q.disputed))),
            *(f"{n:,}" for n in (len(q.withdrawn), q.spent, len(q.held))),
        ]
        for name, q in result.questions.items()
    ]
    statuses = ["Current", "Unlabelled", "Stale", "Disputed", "Withdrawn", "Spent", "Held"]
    yield Grid(["Question", *statuses], rows)
    each = result.questions.items()
    if agreed := [(name, agreement_in_words(q.agreement)) for name, q in each if q.agreement.cases]:
        yield Facts(agreed)
    if stale := [name for name, question in result.questions.items() if question.stale]:
        yield (
            "Stale labels are not counted. If the question was reworded but means the same, use "
            f"--keep {stale[0]}. Otherwise use --relabel or --prune."
        )
