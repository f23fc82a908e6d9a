"""The Action decides on a change's first grades, however the change comes back."""

import re

import pytest

from hub import CHANGE, outcome
from support import Reply, answer

APPROVED = (0, "pass", "true", "")
ESCALATED = (4, "escalate", "false", "")
NOT_APPROVED = (0, "pass", "false", "")


def grade_all(server, grade):
    server.script = lambda request, _: answer(request, grade)


def again(hub, action="opened", attempt=1, **more):
    hub.variables["GITHUB_RUN_ATTEMPT"] = str(attempt)
    return hub.job("pull_request", hub.event | {"action": action} | more, "merged")


def push(hub, files=None):
    """Adds a commit to the pull request, which is empty unless there are files."""
    head = hub.event["pull_request"]["head"]
    hub.git("checkout", "-q", "change")
    hub.git.commit("More", files) if files else hub.git("commit", "--allow-empty", "-m", "Again")
    before, head["sha"] = head["sha"], hub.git("rev-parse", "HEAD")
    hub.git("checkout", "-q", "main")
    return again(hub, "synchronize", before=before)


@pytest.fixture
def escalated(hub, server):
    """A pull request that was graded in the band, by a grader that would now pass anything."""
    assert outcome(hub.pull_request("odd idea", CHANGE)) == ESCALATED
    grade_all(server, 0.97)
    return hub


def test_only_a_new_change_is_graded_afresh(escalated, server):
    assert outcome(again(escalated, attempt=2)) == ESCALATED
    assert outcome(again(escalated, "edited", changes={"body": {}})) == ESCALATED
    assert (outcome(push(escalated)), len(server.bodies)) == (ESCALATED, 1)
    assert outcome(push(escalated, {"a.py": "print(2)\n"})) == APPROVED
    assert outcome(again(escalated, attempt=2)) == APPROVED
    assert (outcome(push(escalated, CHANGE)), len(server.bodies)) == (ESCALATED, 2)


def test_no_rerun_is_approved_without_the_first_grades(escalated):
    escalated.api.comments.clear()
    done = again(escalated, attempt=2)
    assert (outcome(done), "were not kept" in done.summary) == (NOT_APPROVED, True)
    # The grades of that rerun don't become the first ones.
    assert outcome(push(escalated)) == NOT_APPROVED
    assert outcome(push(escalated, {"a.py": "print(2)\n"})) == APPROVED


def test_an_empty_commit_is_a_rerun_where_the_comment_missed_the_grades(hub, server):
    hub.pull_request("odd idea", CHANGE)
    hub.api.is_read_only = True
    assert outcome(push(hub, {"b.py": "1\n"})) == ESCALATED
    grade_all(server, 0.97)
    assert outcome(push(hub)) == NOT_APPROVED


def test_grades_that_were_pasted_into_the_comment_do_not_count(escalated):
    (comment,) = escalated.api.comments
    escalated.api.comments.clear()
    escalated.event["pull_request"]["number"] = 8
    assert outcome(again(escalated)) == APPROVED
    good = re.search("<!-- grades .*", escalated.api.comments[0]["body"])[0]
    escalated.api.comments[:] = [
        comment | {"body": re.sub("<!-- grades .*", good, comment["body"])}
    ]
    escalated.event["pull_request"]["number"] = 7
    assert outcome(again(escalated, "edited")) == NOT_APPROVED


def test_an_outage_is_no_grade(hub, server):
    server.script = lambda *_: Reply(503, {}, (("Retry-After", "0"),))
    assert hub.pull_request("good idea", CHANGE).reason == "unavailable"
    grade_all(server, 0.97)
    assert outcome(again(hub, attempt=2)) == APPROVED


def test_a_closed_pull_request_is_neither_graded_nor_commented_on(hub, server):
    assert outcome(hub.pull_request("good idea", CHANGE)) == APPROVED
    said = hub.api.comments[0]["body"]
    hub.event["pull_request"] |= {"state": "closed", "merged_at": "2027-01-01T10:00:00Z"}
    assert outcome(again(hub, "edited")) == (0, "pass", "false", "not_graded")
    # A job that is run again has its old event, and only GitHub knows better.
    hub.event["pull_request"] |= {"state": "open", "merged_at": None}
    hub.api.head, hub.api.pull = "c" * 40, {"state": "closed"}
    assert outcome(again(hub, attempt=2)) == (4, "escalate", "false", "not_graded")
    assert (hub.api.comments[0]["body"], len(server.bodies), len(hub.api.artifacts)) == (said, 1, 1)


@pytest.mark.parametrize("reply", [b"<html>Down for now</html>", {"status": "unexpected"}])
def test_a_strange_reply_from_github_costs_the_comment_and_not_the_verdict(hub, reply):
    hub.api.fault = lambda _: (200, reply)
    done = hub.pull_request("good idea", CHANGE)
    assert (outcome(done), "No comment could be written" in done.summary) == (APPROVED, True)
