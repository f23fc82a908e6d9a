"""Tells a change's author why it failed or needs a person. The terminal and the Action share it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jevcal.base.errors import counted, listed
from jevcal.gate.decision import QuestionDecision
from jevcal.report.blocks import Block, Fact, Facts, Heading
from jevcal.stats.lines import IN_BAND

if TYPE_CHECKING:
    from jevcal.gate.feedback import Feedback
    from jevcal.gate.grading import GradeResult
    from jevcal.gate.overrides import Overrides

# Fewer labelled blocks than this say nothing of how often a block is right.
_FEWEST_BLOCKS = 10
_NO_PLACE = {
    "nothing_stands_out": "No part stands out, so it may lie in the change as a whole.",
    "unfinished": "The search for the place could not be finished.",
}


def shown_verdict(found: QuestionDecision) -> str:
    return "no objection" if found.mode == "veto" and found.objection == "pass" else found.verdict


def _facts(objection: "Feedback") -> Iterator[Fact]:
    yield "Question", objection.text
    if objection.places:
        yield "Likeliest place", ", ".join(map(str, objection.places))
    elif objection.search in _NO_PLACE:
        yield "Place", _NO_PLACE[objection.search]
    if objection.advice:
        yield "What to do", objection.advice
    if objection.blocks_labelled >= _FEWEST_BLOCKS:
        blocked = counted(objection.blocks_labelled, "labelled change")
        yield "How sure", f"Such a block was right for {objection.blocks_right:,} of {blocked}."


def explanation_blocks(result: "GradeResult") -> Iterator[Block]:
    for objection in result.objections:
        yield Heading(objection.question, "fail")
        yield Facts(list(_facts(objection)))
    each = result.questions.items()
    unsure = [name for name, q in each if q.objection == "escalate" and q.reason == IN_BAND]
    if result.verdict != "escalate":
        return
    if unsure:
        yield (
            f"The grader is unsure about {listed(unsure, 12)}: "
            "it neither passes nor fails this change."
        )
    if result.error and result.error.code == "too_long":
        yield "The change is too long for the grader to read. Split it up, or have it reviewed."
    elif not result.error:
        others = (q.reason for _, q in each if q.objection == "escalate" and q.reason != IN_BAND)
        yield from (f"No grade can be used, since {why}." for why in dict.fromkeys(others))


def override_facts(found: "Overrides") -> Iterator[Fact]:
    if found.blocks:
        each = ", ".join(f"{name} {count:,}" for name, count in found.questions.items())
        yield "Overridden", f"{found.blocks:,} of {counted(found.changes, 'change')}: {each}"
