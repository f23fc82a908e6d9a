"""Entries reach the suite's journal through artifacts, and approval stops when they don't."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

import jevcal
from hub import CHANGE, outcome
from journals import journal_of, keep_every_text

CLEAN = (0, "pass", "false", "")
FAILED = (1, "fail", "false", "not_collected")


def run_ids(hub):
    """Upkeep packs a log, which changes its ending."""
    return {path.name.partition(".")[0] for path in hub.suite.glob("runs/2*")}


def keep_up(hub):
    """Runs upkeep, and commits what it leaves."""
    done = hub.job("schedule", {})
    shutil.copytree(done.workspace / "grader", hub.suite, dirs_exist_ok=True)
    hub.git.commit("Upkeep")
    return done


def test_a_change_whose_entry_is_not_uploaded_is_not_approved(hub, server):
    hub.api.is_full = True
    assert outcome(hub.pull_request("good idea", CHANGE)) == (0, "pass", "false", "")
    (comment,) = hub.api.comments
    assert ("no objection" in comment["body"], "could not be uploaded" in comment["body"]) == (
        True,
        True,
    )
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    ("path", "fault", "cure"),
    [
        ("/artifacts", (403, {}), "actions: read"),
        ("/artifacts", (200, b"<html>"), "Run the job again"),
        ("/1/zip", (429, {}), "in an hour"),
    ],
)
def test_upkeep_that_cannot_collect_is_red_and_renews_nothing(hub, path, fault, cure):
    for title in ("good idea", "good plan"):
        hub.pull_request(title, CHANGE)
    runs = run_ids(hub)
    hub.api.fault = lambda asked: asked.endswith(path) and fault
    done = keep_up(hub)
    assert (outcome(done), cure in done.summary) == (FAILED, True)
    assert run_ids(hub) == runs
    hub.api.fault = lambda _: None
    assert outcome(keep_up(hub)) == CLEAN
    assert (len(journal_of(hub.suite)), hub.api.downloads) == (2, 2)


def test_an_artifact_that_expired_uncollected_spoils_one_upkeep(hub):
    hub.pull_request("good idea", CHANGE)
    hub.api.artifacts[0]["expired"] = True
    done = keep_up(hub)
    assert (outcome(done), "1 artifact expired" in done.summary) == (FAILED, True)
    done = hub.pull_request("good plan", CHANGE)
    assert (done.approved, "clean upkeep" in done.summary) == ("false", True)
    assert outcome(keep_up(hub)) == CLEAN
    assert hub.pull_request("good thought", CHANGE).approved == "true"


def test_the_record_of_a_failure_and_of_its_end_can_both_be_merged(hub):
    for fault in ((403, {}), None):
        hub.api.fault = lambda path, fault=fault: "artifacts" in path and fault
        renewed = hub.job("schedule", {}).workspace
        files = (file for file in renewed.glob("grader/**/*") if file.is_file())
        done = hub.pull_request("Upkeep", {f.relative_to(renewed): f.read_bytes() for f in files})
        assert outcome(done) == (0, "pass", "false", "empty_change")
        hub.git("merge", "--no-edit", done.commit)
        assert jevcal.check(hub.suite).passed == (fault is None)


def test_upkeep_lists_only_its_own_recent_artifacts(hub):
    api = hub.api
    hub.pull_request("good idea", CHANGE)
    keep_up(hub)
    long_ago = (datetime.now(UTC) - timedelta(days=100)).isoformat()
    old = api.artifacts[0] | {"expired": True, "created_at": long_ago}
    api.artifacts[:0] = [old | {"id": number} for number in range(-41, 0)]
    api.artifacts += [api.artifacts[-1] | {"name": "coverage"}] * 40
    hub.pull_request("good plan", CHANGE)
    api.listings = 0
    assert (outcome(keep_up(hub)), api.listings, len(journal_of(hub.suite))) == (CLEAN, 2, 2)


def test_a_blocked_credential_never_reaches_the_default_branch(hub, server):
    keep_every_text(hub.suite)
    hub.git.commit("Audit every change")
    assert hub.pull_request("bad idea", {"a.py": 'password = "invented-0000"\n'}).verdict == "fail"
    keep_up(hub)
    jevcal.pack(hub.suite, unpack=True)
    assert "[MASKED: literal" in journal_of(hub.suite)[0]["state"]
    stored = [file.read_bytes() for file in hub.suite.rglob("*") if file.is_file()]
    assert not any(b"invented-0000" in each for each in (*stored, *server.bodies))
