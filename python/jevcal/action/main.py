"""Runs the job that the event calls for, and tells GitHub what it found."""

import os
import sys
from collections.abc import Sequence

from jevcal.action.change import gate_merge_group, gate_pull_request
from jevcal.action.comment import CUT, GateComment
from jevcal.action.local import gate_locally
from jevcal.action.override import answer_comment
from jevcal.action.settings import ActionSettings
from jevcal.action.upkeep import keep_up
from jevcal.base.errors import InputError, JevcalError, printable, safe_in_logs
from jevcal.base.process import collect_as_usual
from jevcal.base.reasons import Reason
from jevcal.gate.action_result import EXIT_CODES, ActionResult
from jevcal.git.github.client import GitHubError
from jevcal.report.action import action_blocks, annotations
from jevcal.report.markdown import markdown
from jevcal.suite.journal import entries_in

_PULL_REQUESTS = ("pull_request", "pull_request_target")
# GitHub drops a larger summary whole.
_MOST_SUMMARY_BYTES = 1_000_000
_BROKEN = 2


def _job(settings: ActionSettings) -> ActionResult:
    settings.scratch.mkdir(parents=True, exist_ok=True)
    if settings.event_name in _PULL_REQUESTS:
        return gate_pull_request(settings, settings.event()["pull_request"])
    if settings.event_name == "merge_group":
        return gate_merge_group(settings, settings.event()["merge_group"])
    if settings.event_name in ("schedule", "workflow_dispatch"):
        collect_as_usual()
        return keep_up(settings)
    raise InputError(
        f"there is nothing to do on {settings.event_name}. Use pull_request, merge_group, "
        "issue_comment, schedule or workflow_dispatch."
    )


def _write_comment(settings: ActionSettings, result: ActionResult) -> ActionResult:
    """Comments on the pull request. Gives the result, with a note if that failed."""
    text = markdown(action_blocks(result, reveal=settings.reveal))
    pull = settings.event()["pull_request"]
    try:
        graded = entries_in(settings.journal, [])
        GateComment(settings, pull["number"]).write(text, pull["head"]["sha"], graded)
    except JevcalError as error:
        is_refused = isinstance(error, GitHubError) and not error.may_work_later
        why = "That takes `pull-requests: write`, which forks lack." if is_refused else error
        return result.noting(Reason.note(f"No comment could be written. {why}"))
    return result


def _publish(settings: ActionSettings, result: ActionResult) -> None:
    if settings.comment and settings.event_name in _PULL_REQUESTS and not result.is_closed:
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


def _on_comment(settings: ActionSettings) -> int:
    try:
        said, code = answer_comment(settings), 0
    except GitHubError as error:
        cure = "Run this job again." if error.may_work_later else "Grant this job `actions: write`."
        said, code = f"The gate can't be run again. {error} {cure}", _BROKEN
    settings.summary.write_text(markdown([said]), "utf-8")
    return code


def main(arguments: Sequence[str] = ()) -> int:
    try:
        if arguments or "GITHUB_EVENT_NAME" not in os.environ:
            return gate_locally(arguments)
        settings = ActionSettings.from_environment()
    except JevcalError as error:
        print(f"error: {safe_in_logs(printable(str(error)))}", file=sys.stderr)
        return _BROKEN
    if settings.event_name == "issue_comment":
        return _on_comment(settings)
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
    return EXIT_CODES[result.verdict]
