"""Runs the gate's job again after an override or a review, and that job then finds either itself.

These jobs can turn nothing green: their checks are not the gate's, and a fork's gets no key.
"""

import time

from jevcal.action.github import HostedRepository, WorkflowRun
from jevcal.action.override import find_override, is_override
from jevcal.action.reviews import find_reviewer, was_approved_by_a_person
from jevcal.action.settings import ActionSettings
from jevcal.git.github.client import GitHubError

_SECONDS_BETWEEN_LOOKS = 10
_MOST_LOOKS = 90


def _finished_run(settings: ActionSettings, commit: str) -> WorkflowRun | None:
    """Waits for the gate's latest run on a commit, which may have looked too early for a review."""
    github = HostedRepository(settings)
    for _ in range(_MOST_LOOKS):
        run = github.latest_run(commit, settings.gate_workflow_path)
        if run is None or run.conclusion:
            return run
        time.sleep(_SECONDS_BETWEEN_LOOKS)
    raise GitHubError("Its last run has not ended.")


def _rerun_if_red(settings: ActionSettings, commit: str, what_counts: str) -> str:
    run = _finished_run(settings, commit)
    if run is None or not run.is_red:
        return f"{what_counts} counts, but the gate has no failed run on this commit to run again."
    HostedRepository(settings).rerun(run)
    return f"{what_counts} counts, and the gate is running again."


def answer_comment(settings: ActionSettings) -> str:
    """Runs the gate again if the comment is an override that counts, and says what it did."""
    event = settings.event()
    if "pull_request" not in event["issue"] or not is_override(event["comment"]):
        return "The comment is no override."
    override, refusals = find_override(settings, event["issue"]["number"], None)
    if override is None:
        return refusals[0].message if refusals else "The pull request has no override."
    return _rerun_if_red(settings, override.commit, "The override")


def answer_review(settings: ActionSettings) -> str:
    """Runs the gate again if a review may change its check either way, and says what it did."""
    event, github = settings.event(), HostedRepository(settings)
    if pull := event.get("pull_request"):
        commit, number = pull["head"]["sha"], pull["number"]
    else:
        # This event names no pull request where that is a fork's.
        commit = event["workflow_run"]["head_sha"]
        if (number := github.open_pull_at(commit)) is None:
            return "No open pull request ends at the reviewed commit."
    reviewer, refusals = find_reviewer(github, number, commit)
    if reviewer:
        return _rerun_if_red(settings, commit, f"The review by {reviewer}")
    if was_approved_by_a_person(github, number, commit):
        run = _finished_run(settings, commit)
        if run and not run.is_red:
            github.rerun(run)
            return "No approval counts any longer, so the gate is running again."
    return refusals[0].message if refusals else "No review approves the latest commit."
