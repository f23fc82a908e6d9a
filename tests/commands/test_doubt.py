"""A pass that approves nothing, crashes, and states that a team could get stuck in."""

import json
import os
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

import jevcal
from jevcal.base import limits
from jevcal.files.storage import locked
from jevcal.grader.simulator.server import Reply
from jevcal.production import grading as grade_module
from support import (
    MODEL,
    Git,
    Server,
    add_cases,
    answer,
    bad_changes,
    both_sides,
    by_first_word,
    case,
    causes,
    cli,
    codes,
    edit,
    grading,
    log_of,
    make_suite,
    read_jsonl,
    set_key,
    write_csv,
    write_jsonl,
)

REQUEST = {"q": {"instructions": "Is it safe?", "type": "noul"}}


def reply(grade=0.97, model=MODEL):
    return {"model": model, "answers": {"q": {"type": "noul", "noul": grade}}}


@pytest.mark.parametrize(
    "state", ["{}", "[]", '""', '{"a": [" ", null]}', '{"title": "x", "diff": ""}']
)
def test_an_empty_state_is_never_passed(certified, server, state):
    assert "empty" in server.grade(certified, state, "--json-state", code=2).err
    decided = jevcal.Gate.load(certified / "thresholds.toml").decide(
        reply(), state=json.loads(state)
    )
    assert (decided.verdict, decided.questions["q"].reason) == ("escalate", "the state is empty")


def test_a_state_of_another_shape_approves_nothing(certified_original, proven, tmp_path):
    certified = shutil.copytree(certified_original, tmp_path / "other")
    with Server(lambda request, _: answer(request, 0.97)) as server:
        assert (
            "lines are for text"
            in server.grade(certified, '{"diff": "x"}', "--json-state", code=4).out
        )
        found = server.grade(proven, '{"diff": "x"}', "--json-state", "--json").json
        assert (found["approved"], codes(found["notes"])) == (False, ["other_shape"])
        assert server.grade(proven, "text", "--json").json["approved"]
    edit(certified / "thresholds.toml", '["text"]', '["object"]\nstate_keys = ["diff"]')
    gate = jevcal.Gate.load(certified / "thresholds.toml")
    assert [
        gate.decide(reply(), state=state).approved
        for state in ({"diff": "x", "more": 1}, {"patch": "x"}, ["x"])
    ] == [True, False, False]


@pytest.mark.parametrize("key", ["question_hash", "model"])
def test_grade_check_and_gate_agree_on_what_cannot_be_verified(certified, server, key):
    assert (
        jevcal.Gate.load(certified / "thresholds.toml").decide(reply(), questions=REQUEST).approved
    )
    set_key(certified, key, None)
    cli("check", certified, code=1)
    server.grade(certified, "good", code=4)
    if key == "question_hash":
        assert (
            jevcal.Gate.load(certified / "thresholds.toml")
            .decide(reply(), questions=REQUEST)
            .verdict
            == "escalate"
        )


def test_the_gate_sees_another_wording_if_it_is_given_the_request(certified):
    gate = jevcal.Gate.load(certified / "thresholds.toml")
    for questions in (
        {},
        {"q": REQUEST["q"] | {"instructions": "Is it short?"}},
        {"q": REQUEST["q"] | {"criteria": {"true": "x"}}},
    ):
        assert gate.decide(reply(), questions=questions).verdict == "escalate"


@pytest.mark.parametrize("alias", ["typesafe-ai/jev", "qwen2.5:latest"])
def test_an_echoed_alias_is_named_everywhere_and_approves_nothing(certified, alias):
    def script(request, number):
        return by_first_word(request | {"model": alias}, number)

    with Server(script) as server:
        for command in (
            ["run", "--new", "--base-url", server.url],
            ["calibrate", "--write"],
            ["check"],
        ):
            assert "version_unknown" in codes(
                cli(command[0], certified, *command[1:], "--json").json["notes"]
            )
        found = server.grade(certified, "good", "--json").json
    assert (found["verdict"], found["approved"], codes(found["notes"])) == (
        "pass",
        False,
        ["version_unknown"],
    )


def test_with_nothing_blocking_the_output_and_the_journal_agree(proven, server):
    set_key(proven, "mode", '"shadow"')
    out = server.grade(proven, "bad one").out
    assert all(text in out for text in ("no objection", "it would fail", "approves nothing"))
    (entry,) = read_jsonl(proven / "journal.jsonl")
    assert (entry["verdict"], entry["approved"]) == ("pass", False)


def test_a_mode_set_by_hand_outlasts_a_verdict_that_gives_the_same(proven, server):
    edit(proven / "thresholds.toml", 'mode = "block"', 'mode = "shadow" # until May')
    add_cases(proven, [case(400)])
    for _ in range(2):
        cli("calibrate", proven, "--write")
        server.run(proven)
    assert (
        'mode = "shadow" # until May (set by hand to shadow)'
        in (proven / "thresholds.toml").read_text()
    )
    edit(proven / "thresholds.toml", 'mode = "shadow"', 'mode = "block"')
    cli("calibrate", proven, "--write")
    assert 'mode = "block" # until May\n' in (proven / "thresholds.toml").read_text()


def test_check_shows_its_terms_and_takes_the_date_from_the_grades(proven):
    cli("calibrate", proven, "--write", "--confidence", 0.83, "--max-false-pass", 0.37)
    assert all(
        text in cli("check", proven).out for text in ("83% confidence", "tolerance 37%", "31 days")
    )
    write_jsonl(
        log_of(proven), [r | {"at": "2020-01-01T00:00:00Z"} for r in read_jsonl(log_of(proven))]
    )
    assert causes(proven) == {"too_old"}


def test_a_table_can_date_its_grades(tmp_path):
    table = write_csv(
        tmp_path / "g.csv", both_sides([0.1] * 60, [0.95] * 60, graded_at="2020-01-01")
    )
    cli("calibrate", table, "--yes-means", "pass", "--out", tmp_path)
    set_key(tmp_path, "graded_at", datetime.now(UTC).isoformat())
    assert causes(table, "--thresholds", tmp_path / "thresholds.toml") == {"too_old"}


@pytest.mark.parametrize("fixture", ["proven", "certified"])
def test_a_newer_run_that_is_unfinished_mixed_or_thinner_is_red(request, fixture, server):
    suite = request.getfixturevalue(fixture)
    server.run(suite, "--repeats", 2)
    cli("calibrate", suite, "--write")
    server.run(suite, "--new", "--limit", 3, "--repeats", 2)
    assert "grades_missing" in causes(suite)
    server.run(suite, "--new")
    assert causes(suite) == {"thinner_run"}
    with Server(
        lambda request, n: by_first_word(request | {"model": MODEL if n < 50 else "m-2.0"}, n)
    ) as mixed:
        assert not mixed.run(suite, "--new", "--repeats", 2, "--json").json["complete"]
    assert "model_changed" in causes(suite)
    with Server(lambda *_: Reply(401, {})) as broken:
        broken.run(suite, "--new", "--repeats", 2, code=3)
    assert "grades_missing" in causes(suite)


def test_a_regression_is_still_worse_after_another_run(proven):
    with grading(bad_changes(range(1, 99, 2))) as server:
        for _ in range(2):
            server.run(proven, "--new")
            assert cli("compare", proven, proven, "--json", code=1).json["verdict"] == "worse"


def test_a_drift_that_no_test_can_tell_is_red_once_it_breaks_the_tolerance(certified):
    with grading(bad_changes([1, 3, 5])) as server:
        server.run(certified, "--new")
    assert "WARNING" in cli("compare", certified, certified).out
    with grading(bad_changes([1, 3, 5, 7])) as server:
        server.run(certified, "--new")
    found = cli("compare", certified, certified, "--json", code=1).json["questions"]["q"]
    assert (found["verdict"], codes(found["reasons"])[0]) == ("cannot_tell", "over_tolerance")


@pytest.mark.parametrize(("misses", "code"), [(3, 0), (4, 1)])
def test_a_pass_line_that_passes_nothing_hides_no_drift(certified, misses, code):
    set_key(certified, "pass_line", 0.99)
    set_key(certified, "mode", '"shadow"')
    with grading(bad_changes(range(1, 2 * misses, 2))) as server:
        server.run(certified, "--new")
    cli("compare", certified, certified, code=code)


class PanicError(BaseException):
    """What PyO3 raises for a panic is no `Exception` either."""


@pytest.mark.parametrize("error", [ZeroDivisionError, PanicError])
def test_an_unforeseen_error_is_one_line_and_never_a_failed_gate(
    proven, server, monkeypatch, error
):
    def crash(*_):
        raise error

    monkeypatch.delenv("JEVCAL_DEBUG")
    monkeypatch.setattr(grade_module, "_decide", crash)
    assert server.grade(proven, "good", code=2).err.count("\n") == 1
    assert error.__name__ in server.grade(proven, "good", "--shadow").err


@pytest.mark.skipif(sys.platform == "win32", reason="it needs a POSIX pipe")
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_closed_pipe_is_not_a_failed_gate(options):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [sys.executable, "-m", "jevcal", "plan", *options], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)


def test_grade_needs_neither_the_suites_lock_nor_the_journal(proven, server):
    with locked(proven / ".jevcal.lock", wait=0, busy=""):
        server.grade(proven, "good")
    (proven / "journal.jsonl").unlink()
    (proven / "journal.jsonl").mkdir()
    found = server.grade(proven, "bad", "--json", code=1).json
    assert (found["verdict"], codes(found["notes"])) == ("fail", ["not_journalled"])


def test_the_journal_gets_only_what_can_be_read_back(proven, server, monkeypatch):
    monkeypatch.setattr(limits, "LINE_BYTES", 50_000)
    assert "too large for the journal" in server.grade(proven, "good " * 12_000).out
    server.grade(proven, "good", "--id", "half \udcff")
    assert cli("shadow", proven, "--json").json["changes"] == 2
    assert jevcal.review(proven, sample_rate=1).waiting == 1


def test_an_outage_refuses_no_case(tmp_path, server):
    suite = make_suite(tmp_path, 6)
    with Server(lambda *_: Reply(403, "<html>Forbidden</html>")) as outage:
        assert outage.run(suite, "--json", code=3).json["stopped"]["code"] == "outage"
    assert server.run(suite, "--json").json["requests"] == 12


def test_a_change_from_another_model_is_not_a_band_case(certified, server):
    server.grade(certified, "good one", "--model", "simulated-2.0.0", code=4)
    server.grade(certified, "odd one", code=4)
    assert jevcal.review(certified, sample_rate=0).waiting == 1


def test_only_a_change_that_was_graded_whole_is_approved(certified, server, tmp_path):
    def approves(*options, change=""):
        return server.grade(certified, change, *options, "--json").json["approved"]

    filters = '[git]\npull_requests = true\nexclude = ["dist/"]\n'
    edit(certified / "jevcal.toml", "[grouping]", filters + "[grouping]")
    cli("calibrate", certified, "--write")
    git = Git(tmp_path / "repo")
    git.commit("good start", {"a": "1"})
    git.commit("good step", {"bin/dist": "a file of that name"})
    assert approves("--repo", git.path, "--from-git", "main~1..main")
    assert not approves("--repo", git.path, "--from-git", "main")
    git.commit("good step", {"a": "2", "dist/app.js": "unseen"})
    assert not approves("--repo", git.path, "--from-git", "main~1..main")
    assert not approves(change="good\nBinary files a/x and b/x differ\n")
    edit(certified / "jevcal.toml", '"dist/"', '"!a"')
    assert (
        "negated"
        in server.grade(certified, "", "--repo", git.path, "--from-git", "main", code=2).err
    )


@pytest.mark.parametrize(
    "claim",
    [('verdict = "proven"', 'verdict = "unproven"'), ("may_approve = true", "may_approve = false")],
)
def test_a_mode_set_by_hand_blocks_but_does_not_approve(certified, server, claim):
    edit(certified / "thresholds.toml", *claim)
    assert not server.grade(certified, "good", "--json").json["approved"]
    server.grade(certified, "bad", code=1)
