"""Overrides. Only what GitHub's API says now counts, since an event's payload can be replayed."""

import re
from typing import Any

from jevcal.action.github import HostedRepository
from jevcal.action.settings import ActionSettings
from jevcal.base.reasons import Reason
from jevcal.gate.action_result import OVERRIDE_COMMAND
from jevcal.git.github.client import GitHubError
from jevcal.suite.journal import Override

_COMMAND = re.compile(rf"\s*{OVERRIDE_COMMAND}\b\s*(\S*)\s*(.*)", re.DOTALL)
_MAY_WRITE = ("admin", "write")
_LONGEST_REASON = 500


def _login(item: Any) -> str:
    return str((item.get("user") or {}).get("login", ""))


def _why_refused(
    settings: ActionSettings, pull: Any, comment: Any, override: Override
) -> str | None:
    # A prefix would not do: a new commit can be made to start with the same digits.
    if override.commit != pull["head"]["sha"]:
        return "it does not name the latest commit by its whole id"
    if override.reason in ("", "YOUR REASON"):
        return "it gives no reason"
    # Anyone with write access can edit another's comment.
    if comment["updated_at"] != comment["created_at"]:
        return "the comment was edited"
    if override.by.casefold() == _login(pull).casefold() and not settings.self_override:
        return "authors can't override their own changes"
    github = HostedRepository(settings)
    if not override.by or github.permission_of(override.by) not in _MAY_WRITE:
        return "that takes write access"
    if any(at >= comment["created_at"] for at in github.rewrites(pull["number"])):
        return "the branch was pushed to since, or got another base"
    return None


def find_override(
    settings: ActionSettings, number: int, commit: str | None
) -> tuple[Override | None, list[Reason]]:
    """Gives the override in force for the pull request's head, if that is still this `commit`.

    Without one, it says why the latest attempt was refused.
    """
    refusal = None
    is_attempted = False
    try:
        github = HostedRepository(settings)
        comments = reversed(github.comments(number))
        matches = ((each, _COMMAND.match(each["body"] or "")) for each in comments)
        attempts = [(each, found) for each, found in matches if found]
        if not (is_attempted := bool(attempts)):
            return None, []
        pull = github.pull(number)
        for comment, found in attempts:
            reason = " ".join(found[2].split())[:_LONGEST_REASON]
            override = Override(by=_login(comment), commit=found[1].lower(), reason=reason)
            why = _why_refused(settings, pull, comment, override)
            if why is None and commit not in (None, override.commit):
                why = "this run is for another commit"
            if why is None:
                return override, []
            refusal = refusal or f"The override by {override.by} does not count, since {why}."
    except (GitHubError, AttributeError, KeyError, TypeError, ValueError):
        unknown = "GitHub did not say who may override, so no override counts."
        refusal = unknown if is_attempted else None
    return None, [Reason("override_refused", refusal)] if refusal else []


def answer_comment(settings: ActionSettings) -> str:
    """Runs the gate again, which then finds the override itself.

    This job can turn nothing green.
    """
    event = settings.event()
    if "pull_request" not in event["issue"] or not _COMMAND.match(event["comment"]["body"] or ""):
        return "The comment is no override."
    override, refusals = find_override(settings, event["issue"]["number"], None)
    if override is None:
        return refusals[0].message if refusals else "The pull request has no override."
    if not HostedRepository(settings).rerun_failed(override.commit, settings.workflow_path):
        return "The override counts, but no failed run of this workflow is left to run again."
    return "The override counts, and the gate is running again."
