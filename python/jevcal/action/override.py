"""Overrides. Only what GitHub's API says now counts, since an event's payload can be replayed."""

import re
from typing import Any

from jevcal.action.github import HostedRepository, PermissionLookupError, login_of
from jevcal.action.settings import ActionSettings
from jevcal.base.reasons import Reason
from jevcal.gate.action_result import OVERRIDE_COMMAND
from jevcal.git.github.client import GitHubError
from jevcal.suite.journal import Override

_COMMAND = re.compile(rf"\s*{OVERRIDE_COMMAND}\b\s*(\S*)\s*(.*)", re.DOTALL)
_LONGEST_REASON = 500


def is_override(comment: Any) -> bool:
    return _COMMAND.match(comment["body"] or "") is not None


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
    if override.by.casefold() == login_of(pull).casefold() and not settings.self_override:
        return "authors can't override their own changes"
    github = HostedRepository(settings)
    if not override.by or not github.may_write(override.by):
        return "that takes write access"
    if any(at >= comment["created_at"] for at in github.rewrites(pull["number"])):
        return "the branch was pushed to since, or got another base"
    return None


def find_override(
    settings: ActionSettings, number: int, commit: str | None
) -> tuple[Override | None, list[Reason]]:
    """Gives the override in force for the pull request's head, if that is still this `commit`.

    Without one, it says why the latest attempt was refused, or raises `PermissionLookupError`.
    """
    refusal, failure = None, None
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
            override = Override(by=login_of(comment), commit=found[1].lower(), reason=reason)
            try:
                why = _why_refused(settings, pull, comment, override)
            except PermissionLookupError as error:
                # One failed look-up must not hide another's override.
                failure = error
                continue
            if why is None and commit not in (None, override.commit):
                why = "this run is for another commit"
            if why is None:
                return override, []
            refusal = refusal or f"The override by {override.by} does not count, since {why}."
    except (GitHubError, AttributeError, KeyError, TypeError, ValueError):
        unknown = "GitHub did not say who may override, so no override counts."
        refusal = unknown if is_attempted else None
    if failure:
        raise failure
    return None, [Reason("override_refused", refusal)] if refusal else []
