"""What the verdict on a whole gate says, and what it leaves out as biased by the rounds."""

import re
import subprocess

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

import jevcal
from jevcal.gate.audit_delay import mean_audits_to_revoke
from jevcal.gate.audits import watch
from support import BUDGET, Git, cli, edit, label_queue, make_suite, noul, rare_case, refusal


def change(path, lines):
    return f"--- a/{path}\n+++ b/{path}\n@@ -0,0 +1,{lines} @@\n" + "+x\n" * lines


@pytest.fixture
def graded(tmp_path):
    """In every 20 changes: 1 is blocked, 4 are long, 2 are protected and 3 get a middling grade."""
    kinds = [("a.py", 30, 0.02, "fail"), *[("db/a.sql", 30, 0.9, "pass")] * 4]
    kinds += [*[("db/a.sql", 1, 0.9, "pass")] * 2, ("a.py", 1, 0.5, "other")]
    kinds += [*[("a.py", 1, 0.5, "pass")] * 2, *[("a.py", 1, 0.9, "pass")] * 10]
    rows = [
        (f"c{at}", f"c{at}", "q", change(path, lines) + f"+{at}\n", grade, label, at)
        for at, (path, lines, grade, label) in enumerate(kinds * 20)
    ]
    names = ["case_id", "group", "question", "state", "probability", "label", "position"]
    pl.DataFrame(rows, names, orient="row").write_csv(tmp_path / "t.csv")
    rules = '[gate]\nrule = "budget"\n[gate.approve]\nmax_lines = 10\nnever = ["db/"]\n'
    (tmp_path / "jevcal.toml").write_text(rules + noul("q"))
    return "calibrate", tmp_path / "t.csv", "--config", tmp_path / "jevcal.toml"


def test_the_verdict_gives_three_shares_and_why_changes_go_to_a_person(graded):
    said = cli(*graded, "--changes-per-month", 200, "--review-minutes", 10).out
    assert re.search(r"50% approved.+45% go to a person.+5% blocked", said)
    assert "20% are too long, 15% have a doubtful grade, 10% touch protected paths" in said
    assert re.search(r"Of 200 cases, 90 \(.+\) sent to a person, taking 15 ", said)
    assert "at most 4 bad ones approved and 10 good ones blocked" in said
    assert not re.search(r"(?i)stopped|proven|AUC|of those labelled", said)
    assert said.splitlines()[-1].startswith("Next: Add --out")


def test_the_report_opens_alike_and_lists_the_changes_to_look_at(graded, browser, tmp_path):
    cli(*graded, "--out", tmp_path / "out")
    page, errors = browser.new_page(), []
    page.on("pageerror", errors.append)
    page.goto((tmp_path / "out" / "report.html").as_uri())
    expect(page.locator(".bar")).to_have_attribute("aria-label", re.compile("50% approved, 45%"))
    expect(page.locator(".chart")).to_have_count(1)
    assert not re.search(r"(?i)proven|AUC|ROC", page.locator("main").inner_text())
    page.get_by_text("Bad and left to a person: 20").click()
    expect(page.locator("#cases-list summary").first).to_have_text(
        "c7 · labelled other · score 0.5"
    )
    assert errors == []


def test_slices_of_a_rounds_sample_are_refused(graded):
    assert "--by does nothing under the rule budget" in refusal(*graded, "--by", "tags")


def test_stricter_rules_move_approvals_to_a_person(approving):
    edit(approving / "jevcal.toml", "max_lines = 10", "max_lines = 1")
    found = jevcal.calibrate(approving, resamples=1).budget
    assert (found.approved_share, found.why_to_a_person) == (0, {"too_long": 0.9})


def test_a_block_gives_no_share_of_right_ones(approving, server):
    assert "right for" not in server.grade(approving, "bad change", code=1).out
    assert "blocks_right = " not in (approving / "thresholds.toml").read_text().replace(
        "blocks_right = 0", ""
    )


@pytest.mark.parametrize("budget", [0.05, 0.002])
def test_the_forecast_of_audits_agrees_with_the_level_itself(budget):
    random, counts = np.random.default_rng(0), []
    for _ in range(300):
        escapes = (random.random(round(30 / budget)) < 3 * budget).tolist()
        ends = (at + 1 for at in np.flatnonzero(escapes))
        counts.append(next(end for end in ends if watch(escapes[:end], budget)[1]))
    assert mean_audits_to_revoke(3 * budget, budget) == pytest.approx(np.mean(counts), rel=0.1)


def test_the_teams_pace_comes_from_its_commits_unless_it_is_given(tmp_path, server):
    git = Git(tmp_path / "repo")
    daily = "".join(
        f"commit refs/heads/daily\ncommitter A <a@example.invalid> {86400 * day} +0000\ndata 0\n"
        for day in range(1, 201)
    )
    run = {"cwd": git.path, "check": True, "text": True, "capture_output": True}
    subprocess.run(["git", "fast-import"], input=daily, **run)
    commits = subprocess.run(["git", "rev-list", "daily"], **run).stdout.split()
    cases = [rare_case(at) | {"id": commit[:12]} for at, commit in enumerate(commits)]
    suite = make_suite(git.path / "suite", cases, questions=BUDGET + noul("q"), repeats=1)
    server.run(suite)
    label_queue(suite)
    said = cli("calibrate", suite).out
    assert "If 15 in 100 changes were bad and approved" in said
    days = 10 * mean_audits_to_revoke(0.15, 0.05)
    assert f"That is {days / 30.44:.0f} months at your 30 changes a month." in said
    said = cli("calibrate", suite, "--changes-per-month", 304).out
    assert f"That is {days / 70:.0f} weeks at your 304 changes a month." in said
