"""Tells a change's first job from one that meets the same change again."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from jevcal.action.comment import GateComment
from jevcal.action.github import HostedRepository
from jevcal.action.settings import ActionSettings
from jevcal.base.errors import JevcalError
from jevcal.gate.first_grades import EarlierJobs


def as_it_is_now(settings: ActionSettings, pull: Any) -> Any:
    """Gives the event's pull request with its present state and title, if GitHub says them.

    A job that is run again gets its old event, and must not clear what a new title gave.
    """
    now = HostedRepository(settings).pull_if_readable(pull["number"]) if settings.token else {}
    return pull | {key: now[key] for key in ("state", "merged_at", "title") if key in now}


def earlier_jobs(
    settings: ActionSettings, number: int, is_same_change: Callable[[str], bool]
) -> EarlierJobs:
    """Finds what earlier jobs graded, and whether one of them should have met this very change.

    `is_same_change` says whether a commit gives the same change as the pull request's head.
    """
    event = settings.event()
    entries = None
    if settings.comment:
        with suppress(JevcalError):
            entries = GateComment(settings, number).kept_entries()
    is_comment_lost = settings.comment and entries is None
    match event.get("action", "opened"):
        case "opened":
            is_new = True
        case "synchronize":
            is_new = not (is_comment_lost or is_same_change(event.get("before", "")))
        case "edited":
            # The title and the base are part of what is graded. The description is not.
            is_new = entries is not None and bool({"title", "base"} & {*event.get("changes", ())})
        case _:
            is_new = False
    return EarlierJobs(entries or (), is_rerun=settings.attempt > 1 or not is_new)
