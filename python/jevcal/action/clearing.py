"""What turns a red check green: a review clears an escalation, and an override lifts a block.

Neither approves the change.
"""

from collections.abc import Callable
from dataclasses import replace

from jevcal.action.comment import GateComment
from jevcal.action.github import HostedRepository, PermissionLookupError
from jevcal.action.override import find_override
from jevcal.action.reviews import find_reviewer
from jevcal.action.settings import ActionSettings
from jevcal.base.reasons import Reason
from jevcal.gate.action_result import ActionResult
from jevcal.git.github.client import GitHubError
from jevcal.suite.journal import Override, entries_in


def with_earlier_block(settings: ActionSettings, number: int, result: ActionResult) -> ActionResult:
    """Sets `is_blocked` if an earlier job blocked this commit, and to None if GitHub can't say."""
    if not settings.token or result.mode == "shadow":
        return result
    try:
        blocked = GateComment(settings, number).blocked_commits()
    except GitHubError:
        return replace(result, is_blocked=None)
    return replace(result, is_blocked=result.commit in blocked)


def _with_block_kept(settings: ActionSettings, result: ActionResult) -> ActionResult:
    """Fails a commit that was ever blocked, so that no outage or new title can lift the block."""
    if result.verdict == "fail":
        return replace(result, is_blocked=True, needs_override=True)
    if result.is_blocked:
        message = "The grader blocked this commit before, and that block stands."
        failed = result.because(Reason("blocked_before", message))
        return replace(failed, verdict="fail", needs_override=True)
    entries = entries_in(settings.journal, [])
    if result.graded and result.graded.service_failed and any(e.first_grades_lost for e in entries):
        message = "Its earlier grades are lost, so this commit may have been blocked before."
        return replace(result.noting(Reason.note(message)), needs_override=True)
    return result


def graded_with_override(
    settings: ActionSettings,
    number: int,
    result: ActionResult,
    grade: Callable[[Override | None], ActionResult],
) -> ActionResult:
    """Calls `grade` with any override, which the journal keeps, and then lets that override act."""
    if result.mode == "shadow":
        return grade(None)
    override, failure = None, None
    refusals: list[Reason] = []
    try:
        if settings.token:
            override, refusals = find_override(settings, number, result.commit)
    except PermissionLookupError as error:
        failure = str(error)
    result = _with_block_kept(settings, grade(override))
    is_graders_doubt = result.verdict == "escalate" and result.graded is not None
    if result.graded and result.graded.service_failed:
        is_graders_doubt = False
    if not (result.needs_override or is_graders_doubt):
        return result
    if override is None:
        return replace(result.noting(*refusals), lookup_error=failure)
    result = result.because(Reason("overridden", "The override holds for this commit alone."))
    return replace(result, verdict="pass", override=override, needs_override=False)


def with_review(settings: ActionSettings, number: int, result: ActionResult) -> ActionResult:
    """Turns an escalation into a pass, if someone else with write access approved the commit."""
    if result.verdict != "escalate" or result.needs_override:
        return result
    waiting = replace(result, needs_review=settings.escalation == "fail")
    if not (settings.token and result.commit):
        return waiting
    try:
        reviewer, refusals = find_reviewer(HostedRepository(settings), number, result.commit)
    except PermissionLookupError as error:
        return replace(waiting, lookup_error=str(error))
    except GitHubError as error:
        message = f"The reviews could not be read, so none counts yet. {error}"
        return waiting.noting(Reason.note(message))
    if reviewer is None:
        return waiting.noting(*refusals)
    if result.is_blocked is None:
        failure = "GitHub did not say whether this commit was blocked before. Run this job again."
        return replace(waiting, lookup_error=failure)
    result = result.because(Reason("reviewed", "The review holds for this commit alone."))
    return replace(result, verdict="pass", reviewer=reviewer, lookup_error=None)
