"""Puts the result of `shadow` into words."""

from collections.abc import Iterator, Sequence

from jevcal.base.errors import counted, listed, percent
from jevcal.base.result import SIMULATED
from jevcal.gate.shadow import VERDICTS, ApprovedChange, Performance, ShadowReport
from jevcal.report import phrases
from jevcal.report.blocks import Block, Facts, Grid, Heading
from jevcal.report.budget import audit_facts
from jevcal.report.objections import override_facts

_ACTIONS = ("Let through", "Blocked", "Sent to a person")
_APPROVALS_SHOWN = 20


def _column(grader: Performance, labelled: int) -> list[str]:
    counts = (grader.right, grader.false_passes, grader.false_fails, grader.escalated)
    return [
        *(f"{grader.per_hundred[v]:.1f}" if grader.per_hundred else "n/a" for v in VERDICTS),
        phrases.duration(grader.median_seconds),
        phrases.dollars(grader.mean_cost),
        *(f"{count:,}" for count in counts if labelled),
    ]


def _approvals(approved: Sequence[ApprovedChange]) -> Iterator[Block]:
    if not approved:
        return
    shown = approved[-_APPROVALS_SHOWN:]
    more = f" These are the last {len(shown)}, and --json has all." if shown != approved else ""
    yield f"The gate approved {counted(len(approved), 'change')}.{more}"
    rows = [
        [each.id, (each.commit or "")[:12], f"{each.at:%Y-%m-%d}", "yes" if each.escaped else ""]
        for each in shown
    ]
    yield Grid(["Approved", "Commit", "Date", "Escaped"], rows)


def shadow_blocks(result: ShadowReport) -> Iterator[Block]:
    yield Heading(
        f"{counted(result.changes, 'change')} in {result.journal} "
        f"({phrases.grades_from(result.model, None)})"
    )
    agreement = result.agreement
    agreed = (
        f"They agree on {agreement.count:,} of the {agreement.of:,} that both decided: "
        f"{phrases.interval(agreement)}, "
        f"with {percent(result.undecided_share)} sent to a person by either."
    )
    yield (f"{SIMULATED} " if result.simulated else "") + (
        agreed
        if agreement.of
        else "No change was decided by both. Record the old grader with `jevcal grade "
        "--old-verdict`."
    )
    names = [*(f"{action}, per 100" for action in _ACTIONS), "Median time", "Mean cost"]
    if labelled := result.labelled:
        names.append(f"Right, of {labelled:,} labelled")
        names += ["Bad ones passed", "Good ones failed", "To a person"]
    columns = (names, _column(result.jev, labelled), _column(result.old, labelled))
    yield Grid(["", "Jev", "Old grader"], list(zip(*columns, strict=True)))
    if result.paired:
        yield Grid(
            ["Jev \\ old", *VERDICTS],
            [[jev, *(f"{n:,}" for n in row.values())] for jev, row in result.table.items()],
        )
    yield from _approvals(result.approved_changes)
    facts = list(audit_facts(result.audits)) if result.audits else []
    facts += override_facts(result.overrides)
    of_all = result.per_hundred_if_all_block
    if of_all != result.jev.per_hundred:
        outcome = (
            f"with every question in block mode, {of_all['fail']:.1f} per 100 would be blocked "
            f"and {of_all['escalate']:.1f} sent to a person"
        )
        facts.append(("If all blocked", outcome))
    if result.disagreements:
        facts.append(("They differ on", listed(row.id for row in result.disagreements)))
    if not result.labelled:
        facts.append(("Who was right", "not known yet: label some changes with `jevcal review`"))
    yield Facts(facts + [("Note", note.message) for note in result.notes])
