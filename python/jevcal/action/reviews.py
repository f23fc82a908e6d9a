"""Finds the review that clears an escalation. Only what GitHub's API says now counts."""

from typing import Any

from jevcal.action.github import HostedRepository, PermissionLookupError, is_bot, login_of
from jevcal.base.reasons import Reason

# A review that only comments leaves its writer's earlier verdict standing, as it does on GitHub.
_VERDICTS = ("APPROVED", "CHANGES_REQUESTED", "DISMISSED")


def _standing_approvals(reviews: list[Any]) -> list[Any]:
    """Gives each person's latest review, where that is an approval that was not dismissed."""
    by_people = (each for each in reviews if login_of(each) and not is_bot(each))
    latest = {login_of(each): each for each in by_people if each["state"] in _VERDICTS}
    return [each for each in latest.values() if each["state"] == "APPROVED"]


def _why_refused(github: HostedRepository, pull: Any, review: Any, commit: str) -> str | None:
    if review["commit_id"] != pull["head"]["sha"]:
        return "it is of an earlier commit"
    if commit != pull["head"]["sha"]:
        return "this run is for another commit"
    if login_of(review).casefold() == login_of(pull).casefold():
        return "it is the author's own"
    if not github.may_write(login_of(review)):
        return "that takes write access"
    if any(at >= review["submitted_at"] for at in github.rewrites(pull["number"])):
        return "the branch was pushed to since, or got another base"
    return None


def find_reviewer(
    github: HostedRepository, number: int, commit: str
) -> tuple[str | None, list[Reason]]:
    """Names someone whose approval of this `commit` counts, or else says why each does not.

    Raises `GitHubError` where none is known to count, and GitHub failed to say if one does.
    """
    approvals = _standing_approvals(github.reviews(number))
    pull = github.pull(number) if approvals else None
    refusals, failure = [], None
    for review in approvals:
        try:
            why = _why_refused(github, pull, review, commit)
        except PermissionLookupError as error:
            failure = error
            continue
        if why is None:
            return login_of(review), []
        message = f"The review by {login_of(review)} does not count, since {why}."
        refusals.append(Reason.note(message))
    if failure:
        raise failure
    return None, refusals


def was_approved_by_a_person(github: HostedRepository, number: int, commit: str) -> bool:
    """Whether anyone may ever have approved this commit, even if that no longer stands."""
    return any(
        each["commit_id"] == commit and each["state"] in ("APPROVED", "DISMISSED")
        for each in github.reviews(number)
        if not is_bot(each)
    )
