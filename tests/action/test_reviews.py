"""A review clears an escalation, and only an override lifts a block."""

import pytest

from hub import CHANGE, outcome
from support import Reply, by_first_word

ESCALATED = (4, "escalate", "false", "")
REVIEWED = (0, "pass", "false", "reviewed")
OVERRIDDEN = (0, "pass", "false", "overridden")
STILL_BLOCKED = (1, "fail", "false", "blocked_before")


def opened(hub, title, files=CHANGE):
    hub.api.head = None
    done = hub.pull_request(title, files)
    hub.api.head = done.commit
    return done


def rerun(hub):
    hub.variables["GITHUB_RUN_ATTEMPT"] = "2"
    return hub.job("pull_request_target", hub.event)


def outage(*_):
    return Reply(503, {}, (("Retry-After", "0"),))


def override(hub):
    hub.api.add_comment("maintainer", f"/jevcal override {hub.api.head} It is intended")


def test_only_the_latest_approval_of_the_head_by_another_writer_counts(hub):
    api = hub.api
    done = opened(hub, "odd idea")
    assert ("approving review" in done.summary, "override" in done.summary) == (True, False)
    api.roles |= dict.fromkeys(("helper[bot]", "early", "wavering", "dismissed"), "admin")
    for login in ("author", "reader", "stranger", "helper[bot]", "wavering", "dismissed"):
        api.add_review(login)
    api.add_review("early", commit="0" * 40)
    api.add_review("wavering", "CHANGES_REQUESTED")
    api.add_review("dismissed", "DISMISSED")
    api.add_review("maintainer", "COMMENTED")
    assert outcome(rerun(hub)) == ESCALATED
    api.add_review("maintainer")
    api.add_review("maintainer", "COMMENTED")
    assert outcome(rerun(hub)) == REVIEWED
    assert "maintainer approved this commit" in api.comments[0]["body"]
    api.events.append({"event": "base_ref_changed", "created_at": "2027-01-02T10:00:00Z"})
    assert outcome(rerun(hub)) == ESCALATED


def test_a_review_accepts_a_loosened_gate_and_approves_nothing(hub):
    lines = (hub.suite / "thresholds.toml").read_text().replace('"block"', '"shadow"')
    files = CHANGE | {"grader/thresholds.toml": lines}
    assert opened(hub, "good idea", files).reason == "gate_loosened"
    hub.api.add_review("maintainer")
    assert outcome(rerun(hub)) == REVIEWED
    assert "needs an override" in opened(hub, "bad idea", files).summary
    hub.api.add_review("maintainer")
    assert rerun(hub).code == 1
    override(hub)
    assert outcome(rerun(hub)) == REVIEWED


def test_a_commit_that_was_blocked_stays_blocked_until_an_override(hub, server):
    assert "needs an override" in opened(hub, "bad idea").summary
    hub.api.add_review("maintainer")
    assert outcome(rerun(hub)) == (1, "fail", "false", "")
    hub.event["pull_request"]["title"] = "good idea"
    assert outcome(rerun(hub)) == STILL_BLOCKED
    hub.event["pull_request"]["title"] = "good plan"
    server.script, hub.variables["TYPESAFE_API_KEY"] = outage, "another key"
    assert outcome(rerun(hub)) == STILL_BLOCKED
    override(hub)
    assert outcome(rerun(hub)) == OVERRIDDEN


def test_a_review_clears_an_outage_unless_the_earlier_verdict_is_lost(hub, server):
    server.script = outage
    assert opened(hub, "good idea").reason == "unavailable"
    override(hub)
    assert rerun(hub).reason == "unavailable"
    hub.api.add_review("maintainer")
    assert outcome(rerun(hub)) == REVIEWED

    server.script = by_first_word
    opened(hub, "bad idea")
    hub.api.comments.clear()
    hub.api.add_review("maintainer")
    server.script = outage
    for _ in range(2):
        done = rerun(hub)
        assert (done.code, "needs an override" in done.summary) == (4, True)
    override(hub)
    assert outcome(rerun(hub)) == OVERRIDDEN


@pytest.mark.parametrize(("title", "status"), [("odd idea", 403), ("bad idea", 502)])
def test_a_failed_look_up_of_a_permission_is_an_error(hub, title, status):
    opened(hub, title)
    hub.api.add_review("maintainer")
    override(hub)
    hub.api.fault = lambda path: path.endswith("/permission") and (status, {})
    comment = {"issue": {"number": 7, "pull_request": {}}, "comment": hub.api.comments[-1]}
    for done in (
        rerun(hub),
        hub.job("pull_request_review", hub.event),
        hub.job("issue_comment", comment),
    ):
        assert (done.code, "could not be looked up" in done.summary) == (2, True)
        assert "does not count" not in done.summary


def test_a_reviews_job_runs_the_gate_again_when_that_may_change_its_check(hub, monkeypatch):
    api, run = hub.api, hub.api.runs[0]
    event = {"workflow_run": {"head_sha": opened(hub, "odd idea").commit}}
    api.add_review("reader")
    assert (hub.job("workflow_run", event).code, api.reruns) == (0, [])
    review = api.add_review("maintainer")
    # The run that missed the review is still going.
    run["conclusion"] = None
    monkeypatch.setattr("jevcal.action.triggers._SECONDS_BETWEEN_LOOKS", 0)
    looks = iter((None, None, "cancelled"))
    api.fault = lambda path: path.endswith("/runs") and run.update(conclusion=next(looks))
    hub.job("workflow_run", event)
    api.fault, run["conclusion"] = lambda _: None, "success"
    hub.job("workflow_run", event)
    assert api.reruns == [5]
    review["state"] = "DISMISSED"
    hub.job("pull_request_review", hub.event)
    assert api.reruns == [5, 5]
