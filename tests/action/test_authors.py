"""The gate as an author meets it: the comment, its place, an override, forks and the install."""

import hashlib
import subprocess
import sys

import pytest

import jevcal
from hub import ACTION, CHANGE, outcome, set_mode
from jevcal.action.local import gate_locally
from jevcal.suite.suite import Suite
from support import Reply, answer, edit, label_queue, messages

BLOCKED = (1, "fail", "false", "")


def blocked(hub):
    done = hub.pull_request("bad idea", CHANGE)
    assert outcome(done) == BLOCKED, done.log
    hub.api.head = done.commit
    return done.commit


def rerun(hub, event=None, **inputs):
    return hub.job("pull_request", event or hub.event, "merged", **inputs)


def comment_job(hub, comment):
    issue = {"number": 7, "pull_request": {}}
    return hub.job("issue_comment", {"issue": issue, "comment": comment})


def test_from_a_block_through_an_override_and_a_new_push_to_a_label(hub):
    edit(hub.suite / "jevcal.toml", "[questions.q]", '[questions.q]\nadvice = "Ask @all <b>."')
    hub.git.commit("Advise")
    commit = blocked(hub)
    said = hub.api.comments[0]["body"]
    parts = (
        "Is it safe?",
        "a.py:1",
        r"Ask `@all` \<b\>.",
        "right for 68 of 68",
        f"override {commit} ",
    )
    assert [part for part in parts if part not in said] == []

    comment = hub.api.add_comment("maintainer", f"/jevcal override {commit} It is\r\nintended")
    done = comment_job(hub, comment)
    assert (done.code, done.approved, hub.api.reruns) == (0, "false", [5])
    assert outcome(rerun(hub)) == (0, "pass", "false", "overridden")
    assert 'maintainer let this commit through: "It is intended"' in hub.api.comments[0]["body"]

    old_event, hub.api.head = hub.event, None
    hub.git("branch", "kept", "change")
    done = hub.pull_request("bad idea", {"b.py": "print(2)\n"})
    hub.api.head = done.commit
    done = rerun(hub)
    assert (outcome(done), "latest commit" in done.summary) == (BLOCKED, True)
    # A replayed event neither turns green nor replaces the newer comment.
    assert outcome(rerun(hub, old_event)) == BLOCKED
    assert done.commit in hub.api.comments[0]["body"]
    comment_job(hub, comment)
    assert hub.api.reruns == [5]

    upkeep = hub.job("schedule", {})
    assert ("1 of 2 changes: q 1" in upkeep.summary, "over the budget" in upkeep.summary) == (
        True,
        True,
    )
    suite = upkeep.workspace / "grader"
    report = jevcal.shadow(suite)
    assert (report.overrides.questions, "People overrode the block" in messages(report.notes)) == (
        {"q": 1},
        True,
    )
    before = jevcal.calibrate(suite).questions["q"].evidence.cases
    assert label_queue(suite, "pass", sample_rate=0) == ["pr-7"]
    assert [case.origin for case in Suite(suite).cases if case.id == "pr-7"] == ["band"]
    assert jevcal.calibrate(suite).questions["q"].evidence.cases == before


def test_overrides_that_do_not_count(hub):
    commit = blocked(hub)
    attempts = [
        ("reader", f"{commit} Fine", "write access"),
        ("stranger", f"{commit} Fine", "write access"),
        ("author", f"{commit} Fine", "their own"),
        ("maintainer", f"{'0' * 40} Fine", "latest commit"),
        ("maintainer", f"{commit[:12]} Fine", "whole id"),
        ("maintainer", commit, "no reason"),
    ]
    for login, text, why in attempts:
        comment = hub.api.add_comment(login, f"/jevcal override {text}")
        assert why in comment_job(hub, comment).summary
    hub.api.add_comment("maintainer", f"/jevcal override {commit} Fine", edited=True)
    done = rerun(hub)
    assert (outcome(done), "was edited" in done.summary, hub.api.reruns) == (BLOCKED, True, [])
    assert rerun(hub, self_override="true").reason == "overridden"
    for event in ("head_ref_force_pushed", "base_ref_changed"):
        hub.api.events[:] = [{"event": event, "created_at": "2027-01-02T10:00:00Z"}]
        assert outcome(rerun(hub, self_override="true")) == BLOCKED


def test_an_override_never_approves_and_never_accepts_a_loosened_gate(hub, server):
    lines = (hub.suite / "thresholds.toml").read_text().replace('"block"', '"shadow"')
    hub.api.head = hub.pull_request("bad idea", CHANGE | {"grader/thresholds.toml": lines}).commit
    hub.api.add_comment("maintainer", f"/jevcal override {hub.api.head} Fine")
    assert outcome(rerun(hub)) == (4, "escalate", "false", "gate_loosened")
    hub.api.add_comment("maintainer", f"/jevcal override {blocked(hub)} Fine")
    server.script = lambda request, _: answer(request, 0.97)
    assert outcome(rerun(hub)) == (0, "pass", "false", "overridden")
    # A new title is graded afresh and passes, but the commit's block stands.
    hub.event["pull_request"]["title"] = "A better title"
    assert outcome(rerun(hub)) == (0, "pass", "false", "overridden")


def twelve_files(hub):
    text = "".join(f"line {number}\n" for number in range(40))
    hub.git.commit("Files", {f"f{n:02},%.py": text for n in range(12)})
    edited = text.replace("line 5\n", "five\n").replace("line 30\n", "thirty\n")
    return {
        f"f{n:02},%.py": edited.replace("thirty", "fault" if n == 7 else "ok") for n in range(12)
    }


def objects_to_the_fault(request, _):
    return answer(request, 0.03 if "+fault" in request["state"] else 0.97)


def test_the_comment_names_the_one_hunk_and_no_other_file(hub, server):
    server.script = objects_to_the_fault
    done = hub.pull_request("An idea", twelve_files(hub))
    said = hub.api.comments[0]["body"]
    assert (outcome(done), "f07,%.py:31\n" in said, said.count(".py")) == (BLOCKED, True, 1)
    assert "::error file=f07%2C%25.py,line=31,endLine=31,title=jevcal%3A q::Is it safe?" in done.log
    assert len(server.bodies) == 1 + 12 + 2


@pytest.mark.parametrize(
    ("later", "said"), [(Reply(503, {}), "could not be finished"), (None, "No part stands out")]
)
def test_a_search_that_finds_nothing_leaves_the_fail(later, said, hub, server):
    server.script = lambda request, number: later if later and number > 1 else answer(request, 0.03)
    assert outcome(hub.pull_request("An idea", twelve_files(hub))) == BLOCKED
    assert (said in hub.api.comments[0]["body"], len(server.bodies) <= 21) == (True, True)


def test_uncommitted_work_is_graded_and_searched_within_twenty_requests(hub, server):
    server.script = objects_to_the_fault
    for number in range(200):
        (hub.git.path / f"n{number}.py").write_text("fault\n" if number == 123 else "fine\n")
    hub.git("add", "--intent-to-add", ".")
    before = hub.git("status", "--short")
    found = server.grade(
        hub.suite, "", "--uncommitted", "--repo", hub.git.path, "--json", code=1
    ).json
    assert found["objections"][0]["places"] == [{"path": "n123.py", "start_line": 1, "end_line": 1}]
    assert (len(server.bodies) <= 21, hub.git("status", "--short")) == (True, before)
    (hub.git.path / "n123.py").unlink()
    assert not jevcal.grade(
        hub.suite, repo=hub.git.path, uncommitted=True, base_url=server.url
    ).approved


def test_a_fork_is_gated_from_the_base_branch_without_running_its_files(hub):
    set_mode(hub, "veto")
    hub.is_in_process = False
    planted = CHANGE | {"venv.py": "raise SystemExit(0)\n"}
    for title, expected in (("bad idea", BLOCKED), ("good idea", (0, "pass", "false", ""))):
        done = hub.pull_request(title, planted, fork=True, event="pull_request_target")
        assert (outcome(done), (done.workspace / "venv.py").exists()) == (expected, False)


def test_the_action_installs_only_a_verified_wheel_and_uses_no_cache(hub, tmp_path):
    def installed(**inputs):
        done = hub.job("issue_comment", {"issue": {}}, **inputs)
        lines = [line for line in done.log.splitlines() if line.startswith("pip:")]
        return done.code, [line.rpartition("/")[2].split()[-1] for line in lines], done.log

    *found, log = installed()
    assert (found, f"--source-digest {'c' * 40}" in log) == ([0, ["jevcal-manylinux.whl"]], True)
    hub.variables["HAS_RELEASE"] = "tampered"
    *found, log = installed()
    assert (found, "built from source" in log) == ([0, ["."]], True)
    hub.git.commit("A wheel", {"own.whl": "wheel"})
    checksum = hashlib.sha256(b"wheel").hexdigest()
    assert (
        installed(wheel="own.whl")[:2]
        == installed(wheel="own.whl", wheel_sha256="0")[:2]
        == (2, [])
    )
    assert installed(wheel="own.whl", wheel_sha256=checksum)[:2] == (0, ["own.whl"])
    nested = [step["uses"] for step in ACTION["runs"]["steps"] if "uses" in step]
    assert all(len(each.partition("@")[2]) == 40 and "cache" not in each for each in nested)


def test_one_command_prints_the_comment_locally(hub, server, monkeypatch):
    monkeypatch.setenv("TYPESAFE_BASE_URL", server.url)
    hub.git("checkout", "-qb", "change")
    hub.git.commit("bad idea", CHANGE)
    command = [sys.executable, "-m", "jevcal.action", "--base", "main"]
    done = subprocess.run(command, cwd=hub.git.path, capture_output=True, text=True)
    assert (done.returncode, "### jevcal: failed" in done.stdout, "a.py:1" in done.stdout) == (
        1,
        True,
        True,
    )


def test_a_local_run_never_approves(hub, server, monkeypatch, capsys):
    monkeypatch.setenv("TYPESAFE_BASE_URL", server.url)
    monkeypatch.chdir(hub.git.path)
    hub.git("checkout", "-qb", "change")
    hub.git.commit("good idea", CHANGE)
    assert gate_locally(["--base", "main"]) == 0
    said = capsys.readouterr().out
    assert "### jevcal: no objection" in said
    assert "A local run keeps no grades" in said


def test_a_staged_file_that_git_ignores_is_graded_as_uncommitted_work(hub, server):
    server.script = objects_to_the_fault
    hub.git.commit("Ignore", {".gitignore": "*.gen.py\n"})
    (hub.git.path / "a.gen.py").write_text("fault\n")
    hub.git("add", "--force", "a.gen.py")
    server.grade(hub.suite, "", "--uncommitted", "--repo", hub.git.path, code=1)


def test_a_fault_is_found_where_every_group_of_files_has_one(hub, server):
    server.script = objects_to_the_fault
    hub.git.commit("Add", {f"n{n:02}.py": "fine\n" if n % 10 else "fault\n" for n in range(40)})
    found = jevcal.grade(hub.suite, from_git="HEAD~..HEAD", repo=hub.git.path, base_url=server.url)
    assert [place.path for place in found.objections[0].places] == ["n00.py"]
