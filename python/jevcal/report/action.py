"""The GitHub Action's comment, summary and annotations. Users' text stays text in each."""

from collections.abc import Iterator
from itertools import islice

from jevcal.base.errors import listed, percent, printable, safe_in_logs
from jevcal.base.result import SIMULATED
from jevcal.gate.action_result import OVERRIDE_COMMAND, ActionResult
from jevcal.report.blocks import Block, Command, Facts, Grid, Heading, notes
from jevcal.report.budget import in_hundred, what_was_checked
from jevcal.report.comparison import comparison_blocks
from jevcal.report.gates import check_blocks
from jevcal.report.objections import explanation_blocks, override_facts, shown_verdict

_HIDDEN = "hidden"


def _headline(result: ActionResult) -> tuple[str, str]:
    if result.verdict == "shadow":
        return "in shadow", "No grade can stop or approve a change yet."
    if result.reviewer:
        return "reviewed", f"{result.reviewer} approved this commit, which clears the check."
    if result.override and result.verdict == "pass":
        by, reason = result.override.by, result.override.reason
        return "overridden", f'{by} let this commit through: "{reason}". That approves nothing.'
    if result.verdict == "escalate":
        return "needs a person", "The gate could not decide, and approves nothing."
    if result.verdict == "fail":
        return "failed", "" if result.reason or not result.graded else "The grader objects."
    if result.approved:
        return "approved", "Every question that may approve passes this change."
    if result.drift:
        return "passed", ""
    return "no objection", "This approves nothing: the change still needs its usual review."


def _certified(result: ActionResult, name: str) -> str:
    saved = result.saved.get(name)
    checked = result.base_check.questions.get(name) if result.base_check else None
    if saved is None or saved.mode == "shadow":
        return "nothing yet"
    if checked is None or not checked.passed or (result.base_check and result.base_check.causes):
        return "nothing: see the check below"
    if result.base_check and (budget := result.base_check.budget):
        escapes = f"{in_hundred(budget.max_escapes)} changes are bad and approved, and "
        return (
            f"for the whole gate, at most {escapes if saved.mode == 'block' else ''}"
            f"{in_hundred(budget.max_wrong_blocks)} are good and blocked"
        )
    claims = [f"fails at most {percent(checked.max_false_fail)} of good changes"]
    if saved.mode == "block":
        claims.append(f"passes at most {percent(checked.max_false_pass)} of bad ones")
    return ", and ".join(claims)


def _questions(result: ActionResult, *, reveal: bool) -> Iterator[Block]:
    if result.graded is None or result.graded.error:
        return
    rows = []
    for name, found in result.graded.questions.items():
        verdict = grade = _HIDDEN
        if reveal or found.mode != "shadow":
            verdict = shown_verdict(found)
            grade = found.reason or "" if found.grade is None else f"{found.grade:.2f}"
        rows.append((name, found.mode, verdict, grade, _certified(result, name)))
    yield Grid(("Question", "Mode", "Verdict", "Grade", "Proven"), rows)
    acting = [name for name, saved in result.saved.items() if saved.mode != "shadow"]
    if acting and result.base_check and (budget := result.base_check.budget):
        yield what_was_checked(acting, covers_any_reason=budget.covers_any_reason)
    elif acting:
        yield f"The grader checks only {listed(acting, 12)}."
    if any(row[2] == _HIDDEN for row in rows):
        yield "Grades in shadow are hidden, so that reviewers' labels stay blind."
    if result.graded.simulated:
        yield SIMULATED


def _what_clears_it(result: ActionResult) -> Iterator[Block]:
    if result.lookup_error:
        yield f"Error: {result.lookup_error}"
    if result.needs_review:
        yield (
            "To clear this check, someone with write access, other than the author, gives this "
            "commit an approving review."
        )
    if result.needs_override:
        others = "" if result.authors_may_override else ", other than the author,"
        yield (
            "This needs an override, and a review does not clear it. "
            f"Anyone with write access{others} can let this commit through, by commenting:"
        )
        yield Command(f"{OVERRIDE_COMMAND} {result.commit} YOUR REASON")


def action_blocks(result: ActionResult, *, reveal: bool) -> Iterator[Block]:
    verdict, meaning = _headline(result)
    yield Heading("jevcal", verdict)
    why = result.reason.message if result.reason else ""
    if result.graded and result.reason and result.reason is result.graded.error:
        why = f"The grader gave no usable answer: {why}"
    if said := f"{meaning} {why}".strip():
        yield said
    if result.commit:
        yield f"This is about commit {result.commit[:12]}."
    if result.graded:
        yield from explanation_blocks(result.graded)
    yield from _what_clears_it(result)
    yield from _questions(result, reveal=reveal)
    if result.overrides:
        yield Facts(list(override_facts(result.overrides)))
    yield from notes([*result.notes, *(result.graded.notes if result.graded else ())])
    if result.upkeep_pull:
        yield f"The suite's new files are in pull request {result.upkeep_pull}."
    elif result.renewed:
        yield "Commit the suite's new files, which are in the workspace and in this run's artifact."
    if result.drift:
        yield from comparison_blocks(result.drift)
    if result.new_check:
        yield "The suite with its new files:"
        yield from check_blocks(result.new_check)
    if result.base_check and not result.base_check.passed:
        yield "The suite on the base branch:"
        yield from check_blocks(result.base_check)


# GitHub shows no more than this, for each level and step.
_MOST_ANNOTATIONS = 10
_LONGEST = 2000


def _data(text: str) -> str:
    return safe_in_logs(printable(text)[:_LONGEST].replace("%", "%25"))


def _property(value: object) -> str:
    return _data(str(value)).replace(":", "%3A").replace(",", "%2C")


def _annotations(result: ActionResult) -> Iterator[str]:
    level = "error" if result.verdict == "fail" else "warning"
    for objection in result.graded.objections if result.graded else ():
        message = _data(f"{objection.text} {objection.advice or ''}".strip())
        for place in objection.places:
            known = {
                "file": place.path,
                "line": place.start_line,
                "endLine": place.end_line,
                "title": f"jevcal: {objection.question}",
            }
            properties = (f"{name}={_property(value)}" for name, value in known.items() if value)
            yield f"::{level} {','.join(properties)}::{message}"


def annotations(result: ActionResult) -> list[str]:
    return list(islice(_annotations(result), _MOST_ANNOTATIONS))
