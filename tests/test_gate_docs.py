"""The scripts and files on the gate's reference pages, and a suite's life after the guides."""

import json
import shlex
import shutil

import pytest
import yaml

import jevcal
from support import Git, answer, by_first_word, cli, edit
from test_docs import bash, blocks, needs_bash


@needs_bash
def test_the_plain_commands_for_ci_run(proven, tmp_path, server):
    shutil.move(proven, tmp_path / "grader")
    git = Git(tmp_path)
    base = git.commit("Add the suite")
    git.commit("Change", {"a.txt": "1"})
    server.script = lambda request, n: (
        answer(request, 0.97) if "diff --git" in request["state"] else by_first_word(request, n)
    )
    variables = {"TYPESAFE_BASE_URL": server.url, "BASE": base, "TITLE": "A title", "JOB": "1"}
    (outline,) = (text for _, text in blocks("reference/action.md") if text.startswith("jobs:"))
    jobs = yaml.safe_load(outline)["jobs"].values()
    script = "\n".join(step["run"] for job in jobs for step in job["steps"])
    output = bash(script, tmp_path, **variables)
    assert all(text in output for text in ("jevcal check: passed", "jevcal compare:"))
    assert (tmp_path / "entries" / "1.jsonl").exists()


@needs_bash
def test_the_pre_push_hook_stops_only_a_fail(certified, tmp_path, server):
    git = Git(tmp_path / "repo")
    shutil.move(certified, git.path / "grader")
    git("update-ref", "refs/remotes/origin/main", git.commit("Add the suite"))
    hook = shlex.quote(dict(blocks("reference/action.md"))["sh"])
    for grade, is_stopped in ((0.03, True), (0.7, False), (0.97, False)):
        # A change keeps its first grades, so each grade needs a change of its own.
        git("checkout", "-qB", "topic", "main")
        commit = git.commit("Change", {"a.txt": str(grade)})
        git("checkout", "-q", "main")
        server.script = lambda request, _, grade=grade: answer(request, grade)
        push = f"echo refs/heads/topic {commit} refs/heads/topic 0 | sh -c {hook} || echo STOPPED"
        assert ("STOPPED" in bash(push, git.path, TYPESAFE_BASE_URL=server.url)) == is_stopped


def test_the_documented_files_are_a_valid_suite(tmp_path):
    found = dict(blocks("reference/suites.md"))
    (tmp_path / "jevcal.toml").write_text(found["toml"])
    (tmp_path / "cases.jsonl").write_text(found["json"])
    assert cli("run", tmp_path, "--dry-run", "--json").json["plan"]["requests"] == 20


@pytest.mark.long
def test_a_suite_lives_through_shadow_a_new_version_and_a_rewording(tmp_path):
    suite = tmp_path / "suite"
    jevcal.demo(suite)

    def said(command, *options, **how):
        return " ".join(cli(command, suite, *options, **how).out.split())

    def run_and_calibrate(*options):
        ran = said("run", "--simulate")
        return ran + said("calibrate", *options)

    change = json.loads((suite / "guide" / "change.json").read_text())
    jevcal.grade(suite, change, shadow=True, old_verdict="pass", simulate=True)
    answers = "pass\nkeeps the check\npass\nlogs no secret\npass\nthe numbers match\n"
    assert "Added 1 case and 3 labels." in said("review", stdin=answers)
    assert "Right, of 1 labelled" in said("shadow")
    output = run_and_calibrate("--write")
    assert "Sent 5 requests" in output
    assert "keeps_checks proven" in output
    assert jevcal.check(suite).passed

    said("run", "--simulate", "--model", "simulated-2.0.0")
    compared = said("compare", suite, code=1)
    assert "keeps_checks: worse" in compared
    assert "so move the lines" in compared
    assert "model_changed" in said("check", code=1)
    assert "Pinned simulated-2.0.0" in said("calibrate", "--model", "simulated-2.0.0", "--write")

    edit(suite / "jevcal.toml", "keep every check", "leave in place each check")
    said("labels", "--keep", "keeps_checks")
    output = run_and_calibrate()
    assert "keeps_checks unproven" in output
    assert "It was reworded after a look" in output

    with (suite / "cases.jsonl").open("a") as cases:
        cases.write((suite / "guide" / "fresh-cases.jsonl").read_text())
    assert "keeps_checks proven" in run_and_calibrate("--write")
    assert jevcal.check(suite).passed
