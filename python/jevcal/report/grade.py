"""`grade` in words."""

from collections.abc import Iterator

from jevcal.base.result import SIMULATED
from jevcal.gate.decision import QuestionDecision
from jevcal.gate.grading import GradeResult
from jevcal.model.shown_lines import shown_line
from jevcal.report.blocks import Block, Grid, Heading, notes
from jevcal.report.objections import explanation_blocks, shown_verdict
from jevcal.stats.lines import IN_BAND


def _effect(found: QuestionDecision) -> str:
    """A row says what the question adds to the heading, so the two never seem to disagree."""
    return "not counted" if found.mode == "shadow" else shown_verdict(found)


def _remark(found: QuestionDecision) -> str:
    if _effect(found) == found.verdict:
        return found.reason or ""
    outcome = "go to a person" if found.verdict == "escalate" else found.verdict
    why = "" if found.reason in (None, IN_BAND) else f", since {found.reason}"
    return f"would {outcome} in block mode{why}"


def grade_blocks(result: GradeResult) -> Iterator[Block]:
    # A pass that approves nothing is never called one.
    verdict = "no objection" if result.verdict == "pass" and not result.approved else result.verdict
    yield Heading(result.id + (" (shadow: nothing is blocked)" if result.shadow else ""), verdict)
    rows = [
        [name, _effect(q), shown_line(q.grade), q.mode, _remark(q)]
        for name, q in result.questions.items()
    ]
    yield Grid(["Question", "Verdict", "Grade", "Mode", ""], rows)
    yield from explanation_blocks(result)
    if result.approved:
        yield "The change is approved."
    if result.verdict_of_all != result.verdict:
        yield (
            "A question in shadow mode is only recorded, and one in veto mode can only fail a "
            f"change. If all counted in full, the verdict would be {result.verdict_of_all}."
        )
    if result.verdict == "pass" and not result.approved and not result.shadow:
        yield "This approves nothing: the change still needs its usual review."
    yield from notes([*filter(None, [result.error]), *result.notes])
    if result.simulated:
        yield SIMULATED
