"""Planters on a real git history, and trials against stubs whose skill is known."""

import re
import shutil
import subprocess

import pytest

import jevcal
from jevcal.base.hashing import content_hash
from jevcal.drafting.planters import PLANTERS
from jevcal.drafting.samples import planted_samples
from jevcal.suite.sealing import sealed_list
from jevcal.suite.suite import Suite
from support import MODEL, Git, Server, add_cases, answer, budget_suite, cli, edit, refusal, words

PYTHON = """import os


def load_{n}(path):
{added}    text = read(path)
    if not text:
        raise ValueError(path)
    return text
"""
SCRIPT = """import fs from 'node:fs';

export function load{n}(path) {{
{added}  return fs.read(path);
}}
"""
TEST = "def test_load():\n    found = load('a')\n    assert found == 'a'\n{added}    close()\n"


def files(number, *, edited):
    tag = words(number).replace(" ", "_")
    python = f"    if stale(path):\n        refresh(path, '{tag}')\n" if edited else ""
    script = f"  if (stale(path)) {{\n    refresh(path, '{tag}');\n  }}\n" if edited else ""
    source = (
        (f"src/m{number}.ts", SCRIPT, script)
        if number % 2
        else (f"src/m{number}.py", PYTHON, python)
    )
    return {
        source[0]: source[1].format(n=number, added=source[2]),
        f"tests/test_m{number}.py": TEST.format(added="    assert fresh()\n" * edited),
        f"db/migrations/{number % 3}.sql": f"-- {tag * edited}\n",
    }


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    git = Git(tmp_path_factory.mktemp("history") / "repo")
    git.commit("Start", {k: v for n in range(24) for k, v in files(n, edited=False).items()})
    for number in range(24):
        title = " ".join(re.sub(r"\d", "x", words(-number)).split()[:4])
        git.commit(f"Refresh {title}", files(number, edited=True))
    suite = git.path.parent / "suite"
    jevcal.init(
        suite,
        repo=git.path,
        from_git="HEAD~24..HEAD",
        pull_requests=True,
        questions="leftover_debugging",
    )
    edit(suite / "jevcal.toml", "second = 20", "second = 5000")
    edit(suite / "jevcal.toml", "second = 100_000", "second = 1e9")
    edit(suite / "jevcal.toml", "[review]", "[grouping]\nnear_duplicates = false\n[review]")
    return git, suite


@pytest.fixture
def suite(history, tmp_path):
    return shutil.copytree(history[1], tmp_path / "suite")


def sees(request, _):
    is_there = re.search(
        r"breakpoint|here|pdb|debugger|>>>>",
        request["state"].replace("here.", "").replace("here f", ""),
    )
    return answer(request, 0.95 if is_there else 0.05)


def tried(suite, script, *options, code=0):
    with Server(script) as server:
        flags = ("--try", "--base-url", server.url, "--model", MODEL, "--json", *options)
        return cli("questions", suite, *flags, code=code).json


@pytest.mark.parametrize("planter", PLANTERS)
def test_every_planted_change_and_twin_applies_and_is_about_as_long(planter, history):
    git, suite = history
    samples = list(planted_samples(planter, Suite(suite).ordinary, 0))
    assert len(samples) >= 10
    for sample in samples[:4]:
        git("read-tree", f"{sample.case_id}^")
        assert len(set(sample.states.values())) >= len(sample.states) - 1
        assert sample.states["planted"] != sample.states["original"]
        assert len(sample.states["twin"]) == pytest.approx(len(sample.states["planted"]), rel=0.25)
        for state in sample.states.values():
            command = ["git", "-C", git.path, "apply", "--cached", "--check"]
            assert subprocess.run(command, input=state.encode()).returncode == 0, state


@pytest.mark.parametrize(
    ("script", "verdict", "auc"),
    [
        (sees, "keep", 1),
        (lambda request, _: answer(request, 0.4), "drop", 0.5),
        (lambda r, n: answer(r, 0.05) if "approved" in r["state"] else sees(r, n), "reword", 1),
    ],
)
def test_a_stub_gets_the_verdict_of_its_skill(script, verdict, auc, suite):
    trial = tried(suite, script)["questions"]["leftover_debugging"]["trial"]
    assert (trial["verdict"], trial["auc"], trial["planted"], trial["twins_flagged"]) == (
        verdict,
        auc,
        24,
        0,
    )


def test_a_stub_that_reads_only_the_length_is_not_kept(suite):
    edit(
        suite / "jevcal.toml",
        'yes_means = "fail"',
        'yes_means = "fail"\nplanter = "unrelated_work"',
    )
    found = tried(suite, lambda request, _: answer(request, len(request["state"]) / 5000))
    trial = found["questions"]["leftover_debugging"]["trial"]
    assert (trial["auc"] > 0.85, trial["verdict"]) == (True, "reword")


def test_wordings_are_tried_side_by_side(suite):
    edit(suite / "jevcal.toml", 'yes_means = "fail"', 'yes_means = "fail"\nwordings = ["Sharper?"]')
    found = tried(
        suite, lambda r, n: sees(r, n) if "Sharper" in str(r["questions"]) else answer(r, 0.5)
    )
    trial = found["questions"]["leftover_debugging"]["trial"]
    assert ([each["verdict"] for each in trial["wordings"]], trial["recommended"]) == (
        ["drop", "keep"],
        "Sharper?",
    )


def test_a_wording_that_should_be_dropped_is_not_recommended(suite):
    found = tried(suite, lambda request, _: answer(request, 0.5))
    assert found["questions"]["leftover_debugging"]["trial"]["recommended"] is None


def test_a_trial_stops_at_its_cost_and_resumes(suite):
    before = sorted(suite.rglob("*"))
    planned = tried(suite, sees, "--dry-run")["run"]["requests"]
    assert sorted(suite.rglob("*")) == before
    first = tried(suite, sees, "--max-cost", 0.001, code=3)["run"]
    assert 0 < first["requests"] == planned - first["remaining"] < planned
    assert [tried(suite, sees)["run"]["requests"] for _ in "ab"] == [first["remaining"], 0]


def test_a_teams_own_examples_are_tried_and_shown_as_text(suite):
    (suite / "bad").mkdir()
    (suite / "bad" / "one.diff").write_text("+<script>debugger</script>\n+a\n")
    edit(suite / "jevcal.toml", 'yes_means = "fail"', 'yes_means = "fail"\nexamples = "bad"')
    assert tried(suite, sees)["questions"]["leftover_debugging"]["trial"]["planted"] == 1
    page = (suite / "trials" / "report.html").read_text("utf-8")
    assert ("&lt;script&gt;debugger" in page, "<script" in page) == (True, False)


@pytest.mark.parametrize("rule", ["budget", "anytime", "exact", "observed"])
def test_no_planted_change_reaches_any_rules_evidence(rule, suite, tmp_path):
    if rule == "budget":
        edit(suite / "jevcal.toml", "max_escapes = 0.02", "max_escapes = 0.5")
    else:
        edit(suite / "jevcal.toml", 'rule = "budget"', "")
    own = {case.state_hash for case in Suite(suite).cases}
    originals = tried(suite, sees)["run"]["originals"]
    add_cases(suite, [{"id": "later", "state": "a later change"}])
    own.add(content_hash("a later change"))
    with Server(sees) as server:
        server.run(suite, "--model", MODEL)
    after = Suite(suite)
    assert {case.state_hash for case in after.cases} == own
    assert not any(case.labels for case in after.ordinary)
    assert not after.ledger.looks
    found = jevcal.calibrate(suite, rule=rule)
    assert found.questions["leftover_debugging"].labelled_cases == 0
    if rule == "budget":
        assert (originals, found.budget.rows, found.budget.labelled) == (19, 6, 0)
        assert not set(sealed_list(Suite(suite)).states) & after.ledger.tried


def test_a_sealed_list_lends_no_row_to_a_trial(approving, server):
    edit(approving / "jevcal.toml", "[questions.q]", '[questions.q]\nplanter = "exposes_secret"')
    assert "sealed list" in refusal("questions", approving, "--try", "--base-url", server.url)
    assert (server.bodies, jevcal.check(approving).passed) == ([], True)


def test_a_trial_that_plants_nothing_takes_no_change_off_the_list(tmp_path, server):
    suite = budget_suite(tmp_path, server)
    edit(suite / "jevcal.toml", "yes_means", 'planter = "weakens_tests"\nyes_means')
    assert jevcal.questions(suite, trial=True, base_url=server.url).run.originals == 0
    assert jevcal.calibrate(suite).budget.rows == 200
