"""Runs the job that the event calls for, and tells GitHub what it found."""

import os
import sys
from collections.abc import Sequence

from jevcal.action.approval import act_on_verdict
from jevcal.action.change import gate_merge_group, gate_pull_request
from jevcal.action.comment import CUT, GateComment
from jevcal.action.github import PermissionLookupError
from jevcal.action.local import gate_locally
from jevcal.action.settings import PULL_REQUEST_EVENTS, ActionSettings
from jevcal.action.triggers import answer_comment, answer_review
from jevcal.action.upkeep import keep_up
from jevcal.base.errors import InputError, JevcalError, printable, safe_in_logs
from jevcal.base.process import collect_as_usual
from jevcal.base.reasons import Reason
from jevcal.gate.action_result import EXIT_CODES, ActionResult
from jevcal.git.github.client import GitHubError
from jevcal.report.action import action_blocks, annotations
from jevcal.report.markdown import markdown
from jevcal.suite.journal import entries_in

_TRIGGERS = {
    "issue_comment": answer_comment,
    "pull_request_review": answer_review,
    "workflow_run": answer_review,
}
# GitHub drops a larger summary whole.
_MOST_SUMMARY_BYTES = 1_000_000
_BROKEN = 2
_IF_REFUSED = (
    "That takes `actions: write`, and a run that is under 30 days old. An edit of the pull "
    "request's description starts a new one."
)


def _job(settings: ActionSettings) -> ActionResult:
    settings.scratch.mkdir(parents=True, exist_ok=True)
    if settings.event_name in PULL_REQUEST_EVENTS:
        return gate_pull_request(settings, settings.event()["pull_request"])
    if settings.event_name == "merge_group":
        return gate_merge_group(settings, settings.event()["merge_group"])
    if settings.event_name in ("schedule", "workflow_dispatch"):
        collect_as_usual()
        return keep_up(settings)
    raise InputError(
        f"there is nothing to do on {settings.event_name}. "
        "`jevcal init SUITE --workflows OWNER/jevcal@COMMIT` writes workflows that fit."
    )


def _write_comment(settings: ActionSettings, result: ActionResult) -> ActionResult:
    """Comments on the pull request. Gives the result, with a note if that failed."""
    text = markdown(action_blocks(result, reveal=settings.reveal))
    pull = settings.event()["pull_request"]
    try:
        graded = entries_in(settings.journal, [])
        comment = GateComment(settings, pull["number"])
        comment.write(text, pull["head"]["sha"], graded, is_blocked=bool(result.is_blocked))
    except JevcalError as error:
        is_refused = isinstance(error, GitHubError) and not error.may_work_later
        why = "That takes `pull-requests: write`, which forks lack." if is_refused else error
        return result.noting(Reason.note(f"No comment could be written. {why}"))
    return result


def _publish(settings: ActionSettings, result: ActionResult) -> None:
    if settings.comment and settings.event_name in PULL_REQUEST_EVENTS and not result.is_closed:
        result = _write_comment(settings, result)
    summary = markdown(action_blocks(result, reveal=settings.reveal)).encode()
    if len(summary) > _MOST_SUMMARY_BYTES:
        summary = (summary[:_MOST_SUMMARY_BYTES].decode(errors="ignore") + CUT).encode()
    settings.summary.write_bytes(summary)
    outputs = {
        "verdict": result.verdict,
        "approved": str(result.approved).lower(),
        "mode": result.mode,
        "commit": result.commit or "",
        "reason": result.reason.code if result.reason else "",
        "journal": result.journal or "",
        "renewed": result.renewed or "",
        "tag": settings.suite_tag,
    }
    with settings.output.open("a", encoding="utf-8") as file:
        file.writelines(f"{name}={value}\n" for name, value in outputs.items())
    for command in annotations(result):
        print(command)
    # Only our own words, since the runner obeys commands that it finds in the log.
    flag = "::warning::" if result.verdict == "escalate" else ""
    print(f"{flag}jevcal: {result.verdict}. The job's summary has the details.")


def _rerun_gate(settings: ActionSettings) -> int:
    try:
        said, code = _TRIGGERS[settings.event_name](settings), 0
    except PermissionLookupError as error:
        said, code = str(error), _BROKEN
    except GitHubError as error:
        cure = "Run this job again." if error.may_work_later else _IF_REFUSED
        said, code = f"The gate can't be run again. {error} {cure}", _BROKEN
    settings.summary.write_text(markdown([said]), "utf-8")
    return code


def _approve_or_withdraw(settings: ActionSettings) -> int:
    """A failure to approve leaves the check as it is. A failure to withdraw turns it red."""
    try:
        if settings.event_name in PULL_REQUEST_EVENTS:
            act_on_verdict(settings)
    except GitHubError as error:
        said = safe_in_logs(printable(str(error)))
        if settings.is_approved:
            print(f"::warning::jevcal could not approve or switch on auto-merge. {said}")
            return 0
        print(f"::error::jevcal could not withdraw any earlier approval. {said} Run it again.")
        return _BROKEN
    return 0


def main(arguments: Sequence[str] = ()) -> int:
    try:
        if arguments or "GITHUB_EVENT_NAME" not in os.environ:
            return gate_locally(arguments)
        settings = ActionSettings.from_environment()
    except JevcalError as error:
        print(f"error: {safe_in_logs(printable(str(error)))}", file=sys.stderr)
        return _BROKEN
    if settings.on_approval:
        return _approve_or_withdraw(settings)
    if settings.event_name in _TRIGGERS:
        return _rerun_gate(settings)
    try:
        result = _job(settings)
    except Exception as error:
        # The gate's mode may be unknown, so this is never green, and it replaces an older comment.
        message = str(error) if isinstance(error, JevcalError) else repr(error)
        reason = Reason("not_graded", message)
        _publish(settings, ActionResult(verdict="escalate", mode="", reason=reason))
        return _BROKEN
    _publish(settings, result)
    if result.verdict == "escalate" and settings.escalation == "flag":
        return 0
    return _BROKEN if result.lookup_error else EXIT_CODES[result.verdict]
