"""The workflows that `init --workflows` writes, and their steps that act on GitHub."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import jevcal
from hub import APP, APP_TOKEN, CHANGE, outcome
from support import ROOT, Git, Reply, cli, edit, installed, label_queue, refusal
from team import ACTION_PIN

APPROVED = (0, "pass", "true", "")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.chdir(Git(tmp_path / "repo").path)
    return Path.cwd()


def written(repo):
    return {file.name: file.read_text() for file in repo.glob(".github/workflows/*")}


def test_the_docs_show_the_files_and_the_settings_that_init_gives(repo):
    result = jevcal.init("grader", workflows=ACTION_PIN)
    page = (ROOT / "docs" / "reference" / "action.md").read_text("utf-8")
    shown = re.findall(r"(?ms)^### (\S+\.yml)\n\n```yaml\n(.*?)^```", page)
    pinned = {name: text.replace("OWNER/jevcal@COMMIT", ACTION_PIN) for name, text in shown}
    assert (pinned, len(pinned)) == (written(repo), len(result.workflows.files))
    setting_up = page.partition("## Setting up")[2].partition("\n## ")[0]
    assert re.findall(r"(?m)^\d\. (.*)", setting_up) == list(result.workflows.settings)


def test_actionlint_and_zizmor_accept_them_and_this_projects_own(repo, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    cli("init", "grader", "--workflows", ACTION_PIN)
    shutil.copytree(ROOT / ".github", repo / ".github", dirs_exist_ok=True)
    shutil.copy(ROOT / "action.yml", repo)

    def findings(tool, *options):
        done = subprocess.run([installed(tool), *options], capture_output=True, text=True)
        return done.returncode and done.stdout + done.stderr

    assert findings("zizmor", "--offline", "--strict-collection", ".") == 0
    # As a local Action, its inputs are checked too.
    for name, text in written(repo).items():
        (repo / ".github" / "workflows" / name).write_text(text.replace(ACTION_PIN, "./"))
    assert findings("actionlint") == 0


def test_the_workflows_fit_an_existing_suite_and_leave_it_alone(repo, monkeypatch):
    cli("init", suite := repo / "ci" / "our: gate")
    edit(suite / "jevcal.toml", "[service]", '[service]\nroute = "chat"')
    before = {file: file.read_bytes() for file in suite.rglob("*") if file.is_file()}
    monkeypatch.chdir(suite)
    assert "OPENAI_API_KEY" in cli("init", "--workflows", ACTION_PIN).out
    step = yaml.safe_load(written(repo)["jevcal-gate.yml"])["jobs"]["grade"]["steps"][-1]
    assert step["with"]["suite"] == "ci/our: gate"
    assert step["env"]["OPENAI_API_KEY"] == "${{ secrets.OPENAI_API_KEY }}"
    assert before == {file: file.read_bytes() for file in suite.rglob("*") if file.is_file()}
    assert cli("init", "--workflows", ACTION_PIN, "--json").json["done"] == "kept"


def test_a_refusal_writes_nothing(repo, tmp_path):
    assert "whole id" in refusal("init", "grader", "--workflows", "o/jevcal@v1")
    for folder in (".", tmp_path / "outside"):
        assert "inside a git repository" in refusal("init", folder, "--workflows", ACTION_PIN)
    Git(repo).commit("Mine", {".github/workflows/jevcal-upkeep.yml": "mine"})
    assert "nothing was written" in refusal("init", "grader", "--workflows", ACTION_PIN)
    assert (written(repo), (repo / "grader").exists()) == ({"jevcal-upkeep.yml": "mine"}, False)


def standing(team):
    approvals = [r["commit_id"] for r in team.api.reviews if r["state"] == "APPROVED"]
    return approvals, (team.api.pull.get("auto_merge") or {}).get("how")


def test_approval_is_off_until_enabled_and_never_outlives_its_commit(team):
    api = team.api
    assert (outcome(team.open("good idea", CHANGE)), standing(team)) == (APPROVED, ([], None))
    team.vars["JEVCAL_ON_APPROVAL"] = "approve"
    for _ in range(2):
        team.push()
        assert standing(team) == ([api.head], None)
    team.vars["JEVCAL_ON_APPROVAL"] = "rebase"
    first = api.head
    team.push({"a.py": "print(3)\n"})
    assert standing(team) == ([first, api.head], "REBASE")

    # This is too long to be approved, and is green all the same.
    api.fault = lambda asked: asked.startswith("PUT") and (502, {})
    assert team.push({"b.py": "print(2)\n" * 20}).code == 2
    api.fault = lambda _: None
    assert (outcome(team.push()), standing(team)) == ((0, "pass", "false", ""), ([], None))

    api.add_review("maintainer")
    api.pull["auto_merge"] = {"enabled_by": {"login": "maintainer"}, "how": "MERGE"}
    team.push()
    assert standing(team) == ([api.head], "MERGE")


def test_what_a_person_has_undone_stays_undone_for_that_commit(team):
    api = team.api
    team.vars["JEVCAL_ON_APPROVAL"] = "squash"
    team.open("good idea", CHANGE)

    def after(action):
        team.emit("pull_request_target", team._pull_event(action))
        return standing(team)

    api.pull["auto_merge"] = None
    assert after("edited") == ([api.head], None)
    assert after("ready_for_review") == ([api.head], "SQUASH")
    api.reviews[-1]["state"] = "DISMISSED"
    assert after("edited") == ([], None)
    team.push({"a.py": "print(2)\n"})
    assert standing(team) == ([api.head], "SQUASH")


def test_a_job_that_is_run_again_grades_the_present_title(hub):
    assert outcome(hub.pull_request("good idea", CHANGE)) == APPROVED
    hub.api.head = hub.event["pull_request"]["head"]["sha"]
    hub.api.pull["title"] = "odd idea"
    assert outcome(hub.job("pull_request_target", hub.event))[:2] == (4, "escalate")


def test_what_was_not_journalled_or_cannot_be_approved_stays_green_and_unapproved(team):
    team.vars["JEVCAL_ON_APPROVAL"] = "squash"
    team.api.is_full = True
    assert (team.open("good idea", CHANGE).code, standing(team)) == (0, ([], None))
    team.api.is_full = False
    team.api.fault = lambda asked: asked.startswith("POST") and "reviews" in asked and (422, {})
    done = team.push({"a.py": "print(2)\n"})
    assert (done.code, "could not approve" in done.log, standing(team)) == (0, True, ([], None))


def test_a_fork_or_a_pull_request_that_was_edited_meanwhile_gets_no_review(hub):
    hub.api.head = hub.pull_request("good idea", CHANGE).commit
    head = hub.event["pull_request"]["head"]
    for source, base, reviews in (("f/r", "main", 0), ("o/r", "side", 0), ("o/r", "main", 1)):
        head["repo"]["full_name"] = source
        hub.api.pull |= {"title": "good idea", "base": {"ref": base}}
        done = hub.job("pull_request_target", hub.event, on_approval="approve", app_token=APP_TOKEN)
        assert (outcome(done), len(hub.api.reviews)) == (APPROVED, reviews)


def test_upkeep_adds_to_its_open_pull_request_and_keeps_the_labels_there(team, server):
    api, working = team.api, server.script
    team.open("good idea", CHANGE)
    team.review()
    team.merge()
    server.script = lambda *_: Reply(401, {})
    assert team.emit("schedule", {}).code == 1
    assert (api.pull["user"]["login"], "incomplete" in api.pull["body"]) == (APP, True)
    assert team.check.reason == "check_failed"
    server.script = working
    team.emit("workflow_dispatch", {})
    assert team.push().code == 0
    team.push(lambda: label_queue(team.suite))
    team.git.commit("Meanwhile", {"other.txt": "1"})
    done = team.emit("schedule", {})
    assert (done.code, "pull request 2" in done.summary, api.downloads) == (0, True, 1)
    team.push()
    team.review()
    team.merge()
    assert (jevcal.check(team.suite).passed, label_queue(team.suite)) == (True, [])
