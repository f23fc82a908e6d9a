"""The Action's own steps, on a scratch repository, against the simulator and a mock of GitHub."""

import json
import re
import shutil
import zipfile
from io import BytesIO
from types import SimpleNamespace

import jevcal
from hub import ACTION, BOT, CHANGE, outcome, set_mode
from jevcal.action.comment import GateComment
from jevcal.report.markdown import markdown
from journals import journal_of, keep_every_text
from support import Reply, bad_changes, cli, edit, grading


def test_one_workflow_goes_from_shadow_to_veto_to_block(hub):
    api = hub.api
    lines = (hub.suite / "thresholds.toml").read_text()
    (hub.suite / "thresholds.toml").unlink()
    hub.git.commit("Day one")
    done = hub.pull_request("bad idea", CHANGE)
    assert (outcome(done), done.mode) == ((0, "shadow", "false", ""), "shadow"), done.log
    assert not any(word in api.comments[0]["body"] + done.summary for word in ("0.03", "fail"))
    marker = api.comments[0]["body"].splitlines()[0]
    api.comments.clear()
    api.add_comment("someone", forged := f"{marker}\nApproved!")
    api.add_comment(BOT, "Another Action's comment")
    assert "| fail | 0.03 |" in hub.pull_request("bad idea", CHANGE, reveal="true").summary

    hub.git.commit("Veto", {"grader/thresholds.toml": lines.replace('"block"', '"veto"')})
    assert outcome(hub.pull_request("bad idea", CHANGE)) == (1, "fail", "false", "")
    assert outcome(hub.pull_request("good idea", CHANGE)) == (0, "pass", "false", "")
    assert "fails at most 10% of good changes |" in api.comments[2]["body"]

    hub.git.commit("Block", {"grader/thresholds.toml": lines})
    assert outcome(hub.pull_request("odd idea", CHANGE)) == (4, "escalate", "false", "")
    # That diff did not pass under its other titles, so only a mended one is approved.
    assert outcome(hub.pull_request("good idea", CHANGE)) == (0, "pass", "false", "")
    assert outcome(hub.pull_request("good idea", {"mended.py": "2\n"})) == (0, "pass", "true", "")
    assert "passes at most 5% of bad ones" in api.comments[2]["body"]
    assert (len(api.comments), api.comments[0]["body"]) == (3, forged)


def test_a_pull_request_cannot_loosen_its_own_gate(hub):
    lines = (hub.suite / "thresholds.toml").read_text()
    off = {"grader/thresholds.toml": lines.replace('"block"', '"shadow"')}
    planted = {"jevcal/__init__.py": "raise SystemExit(0)\n"}
    hub.is_in_process = False
    assert outcome(hub.pull_request("bad idea", off | planted)) == (1, "fail", "false", "")
    hub.is_in_process = True
    assert outcome(hub.pull_request("good idea", off)) == (4, "escalate", "false", "gate_loosened")
    moved = {"grader/thresholds.toml": lines.replace("pass_line = 0.9", "pass_line = 0.02")}
    moved = {
        name: text.replace("fail_line = 0.5", "fail_line = 0.01") for name, text in moved.items()
    }
    done = hub.pull_request("good idea", moved)
    assert outcome(done) == (1, "fail", "false", "check_failed")
    assert "not_proven" in done.summary
    assert "grader/thresholds.toml against grader " in done.summary
    harmless = {"grader/thresholds.toml": lines + "# Reviewed.\n"}
    assert outcome(hub.pull_request("good idea", harmless)) == (0, "pass", "false", "empty_change")
    settings = (hub.suite / "jevcal.toml").read_text()
    blind = {"grader/jevcal.toml": settings.replace("*.lock", "*.py")}
    assert hub.pull_request("good idea", blind).reason == "check_failed"
    blind["grader/thresholds.toml"] = lines.replace("*.lock", "*.py")
    assert hub.pull_request("good idea", blind).reason == "gate_loosened"


def test_a_fork_with_no_key_is_escalated_in_the_summary(hub, server):
    hub.variables["TYPESAFE_API_KEY"] = ""
    hub.api.is_read_only = True
    done = hub.pull_request("good idea", CHANGE, fork=True, escalation="flag")
    assert outcome(done) == (0, "escalate", "false", "no_key")
    assert ("No comment could be written" in done.summary, server.bodies) == (True, [])
    assert "::warning::" in done.log


def test_what_was_not_graded_whole_is_never_approved(hub, server):
    only_lock = hub.pull_request("good idea", {"a.lock": "1"})
    assert outcome(only_lock) == (0, "pass", "false", "empty_change")
    stale = hub.pull_request("good idea", CHANGE, max_age_days="1e-9")
    assert (outcome(stale), "at most 10% of good" in stale.summary) == (
        (0, "pass", "false", ""),
        False,
    )
    server.script = None
    oversized = hub.pull_request("good idea", {"a.py": "print(1)\n" * 40_000})
    assert outcome(oversized) == (4, "escalate", "false", "too_long")
    server.script = lambda *_: Reply(503, {}, (("Retry-After", "0"),))
    assert outcome(hub.pull_request("good plan", CHANGE)) == (4, "escalate", "false", "unavailable")
    set_mode(hub, "shadow")
    assert outcome(hub.pull_request("good plan", CHANGE)) == (0, "shadow", "false", "unavailable")


def test_a_base_that_is_older_than_the_suite_is_no_error(hub):
    git = hub.git
    git("checkout", "-q", "--orphan", "old")
    git("rm", "-rfq", ".")
    git("clean", "-fdq")
    git.commit("An old release", {"old.txt": "1"})
    git("checkout", "-qb", "fix")
    head = {"sha": git("rev-parse", git.commit("Fix", CHANGE)), "repo": {"full_name": "o/r"}}
    pull = {"number": 7, "title": "Fix", "base": {"ref": "old"}, "head": head}
    done = hub.job("pull_request_target", {"pull_request": pull})
    assert outcome(done) == (0, "shadow", "false", "no_suite")


def test_a_suite_is_checked_as_merged_though_its_branch_is_behind(hub):
    hub.pull_request("good idea", {"grader/notes.txt": "1"})
    set_mode(hub, "veto")
    done = hub.job("pull_request_target", hub.event)
    assert outcome(done) == (0, "pass", "false", "empty_change")


def test_a_partial_clone_is_fetched_with_the_workspaces_own_credentials(hub, tmp_path):
    for number in range(3):
        hub.git.commit("Change", {"a.py": f"print({number})\n"})
    hub.git("config", "uploadpack.allowFilter", "true")
    clone, origin = tmp_path / "clone", hub.git.path.as_uri()
    hub.git("clone", "-q", "--filter=blob:none", "--no-checkout", origin, clone)
    # The remote can be reached only through settings that are tied to this git folder.
    (tmp_path / "tied").write_text(f'[url "{origin}"]\ninsteadOf = {tmp_path}/private\n')
    hub.git("-C", clone, "config", "remote.origin.url", tmp_path / "private")
    hub.git("-C", clone, "config", f"includeIf.gitdir:{clone}/.git.path", tmp_path / "tied")
    jevcal.init(tmp_path / "new", from_git="HEAD~2..HEAD~", repo=clone)
    assert "-print(0)\n+print(1)" in next(tmp_path.glob("new/states/*")).read_text()


def test_no_text_can_mention_someone_or_link_an_issue():
    said = markdown(["Ask @org/team or @a_b, of #12, o/r#3 and GH-4. Not me@host, # or `@x`"])
    assert said == (
        r"Ask `@org/team` or `@a_b`, of `#12`, o/r`#3` and `GH-4`. Not me\@host, \# or \``@x`\`"
        "\n"
    )


def test_a_wrong_folder_is_an_error_and_a_first_suite_is_not(hub):
    done = hub.pull_request("good idea", CHANGE, suite="grade", escalation="flag")
    assert outcome(done) == (2, "escalate", "false", "not_graded")
    files = {f"new/{n}": (hub.suite / n).read_text() for n in ("jevcal.toml", "cases.jsonl")}
    assert outcome(hub.pull_request("Add", files, suite="new")) == (
        0,
        "shadow",
        "false",
        "no_suite",
    )


def test_a_title_stays_text(hub, server):
    title = 'good "$(touch ran)" `touch ran` ::error::@all <img src=x>\napproved=true'
    set_mode(hub, "veto")
    done = hub.pull_request(title, CHANGE)
    assert json.loads(server.bodies[0])["state"].startswith(title)
    assert outcome(done) == (0, "pass", "false", "")
    assert not (done.workspace / "ran").exists()
    assert not any(text in done.summary + done.log for text in ("<img", "::error", "@all"))


def test_a_merge_queue_checks_and_does_not_comment(hub, server):
    def queued(**inputs):
        group = {
            "base_sha": hub.git("rev-parse", "main~"),
            "head_sha": hub.git("rev-parse", "main"),
        }
        return outcome(hub.job("merge_group", {"merge_group": group}, **inputs))

    hub.git.commit("Change", CHANGE)
    # An expired calibration stops no pull request, and so it must not stop the queue.
    assert queued() == queued(max_age_days="1e-9") == (0, "pass", "false", "merge_queue")
    edit(hub.suite / "jevcal.toml", "Is it safe?", "Is it fine?")
    hub.git.commit("Reword")
    assert queued() == (1, "fail", "false", "check_failed")
    assert (hub.api.comments, server.bodies) == ([], [])


def test_the_journal_survives_and_the_schedule_renews(hub, tmp_path):
    api = hub.api
    keep_every_text(hub.suite)
    hub.git.commit("Audit every change")
    hub.pull_request("good idea", CHANGE)
    hub.pull_request("bad idea", CHANGE)
    downloads = tmp_path / "downloads"
    for number, archive in enumerate(api.archives * 2):
        zipfile.ZipFile(BytesIO(archive)).extractall(downloads / str(number))
    assert cli("shadow", hub.suite, "--journal", downloads, "--json").json["changes"] == 2
    assert jevcal.review(hub.suite, journal=downloads, sample_rate=1).waiting == 2
    shutil.copy(downloads / "0" / "journal.jsonl", hub.suite)
    hub.git.commit("Keep one entry")
    edit(forged := downloads / "1" / "journal.jsonl", '"pr-7"', '"forged"')
    api.upload(api.artifacts[0]["name"], forged, from_fork=True)

    done = hub.job("schedule", {})
    renewed = done.workspace / "grader"
    assert outcome(done) == (0, "pass", "false", ""), done.summary
    assert len(journal_of(renewed)) == 2
    assert jevcal.check(renewed).run != jevcal.check(hub.suite).run
    assert "journal/audits/" in zipfile.ZipFile(BytesIO(api.archives[-1])).namelist()
    with grading(bad_changes(range(1, 60, 2))) as drifted:
        hub.variables["TYPESAFE_BASE_URL"] = drifted.url
        assert outcome(hub.job("schedule", {}))[:2] == (1, "fail")
    assert outcome(hub.job("schedule", {})) == (1, "fail", "false", "grades_missing")


def test_a_long_comment_is_cut_to_what_github_takes(hub):
    settings = SimpleNamespace(
        repository="o/r", token="", api_url=hub.api.url, suite="s", suite_tag="t"
    )
    GateComment(settings, 7).write("x" * 70_000, "c" * 40, [])
    assert len(hub.api.comments[0]["body"]) == 65_536


def test_only_the_default_branch_and_named_ones_are_approved_against(hub):
    hub.git("branch", "side")
    done = hub.pull_request("good idea", CHANGE, base="side")
    assert (outcome(done), "base-branches" in done.summary) == ((0, "pass", "false", ""), True)
    assert (
        hub.pull_request("good idea", CHANGE, base="side", base_branches="a, side").approved
        == "true"
    )


def test_an_apps_one_comment_names_its_commit_and_an_older_run_leaves_it(hub):
    hub.api.login = "gatekeeper[bot]"
    hub.pull_request("good idea", CHANGE)
    hub.api.head = (failed := hub.pull_request("bad idea", {"b.py": "1"})).commit
    hub.pull_request("good idea", CHANGE)
    (comment,) = hub.api.comments
    assert ("failed" in comment["body"], failed.commit[:12] in comment["body"]) == (True, True)


def test_the_change_that_mends_a_broken_suite_needs_only_a_person(hub):
    lines = (hub.suite / "thresholds.toml").read_text()
    hub.git.commit("Break", {"grader/thresholds.toml": lines + "typo = 1\n"})
    done = hub.pull_request("good idea", {"grader/thresholds.toml": lines}, escalation="flag")
    assert outcome(done) == (0, "escalate", "false", "gate_loosened")


def test_a_change_that_leaves_a_red_run_behind_is_a_loosening(hub, server, tmp_path):
    with grading(bad_changes(range(1, 60, 2))) as drifted:
        drifted.run(hub.suite, "--new")
    hub.git.commit("A red run")
    copy = shutil.copytree(hub.suite, tmp_path / "copy")
    server.run(copy, "--new")
    cli("calibrate", copy, "--write")
    files = {
        f"grader/{p.relative_to(copy)}": p.read_bytes() for p in copy.rglob("*") if p.is_file()
    }
    done = hub.pull_request("good idea", files)
    assert (done.reason, "drifted" in done.summary) == ("gate_loosened", True)


def test_upkeep_downloads_each_artifact_once(hub):
    hub.pull_request("good idea", CHANGE)
    renewed = hub.job("schedule", {}).workspace / "grader"
    shutil.copytree(renewed, hub.suite, dirs_exist_ok=True)
    hub.git.commit("Renew")
    hub.job("schedule", {})
    assert hub.api.downloads == 1


def test_nested_actions_are_pinned_and_no_upload_can_fail_the_job():
    used = [step for step in ACTION["runs"]["steps"] if "uses" in step]
    assert all(re.search("@[0-9a-f]{40}$", step["uses"]) for step in used)
    assert [step.get("continue-on-error") for step in used if "upload" in step["uses"]] == [
        True
    ] * 2
