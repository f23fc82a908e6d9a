"""`--simulate` stands in for a real model, and leaves nothing that counts for or against one."""

import shutil

import pytest

import jevcal
from jevcal.labelling.rounds import forecast
from jevcal.suite.journal import Journal
from jevcal.suite.sealing import rows_to_retire
from jevcal.suite.suite import Suite
from support import (
    BUDGET,
    DirectServer,
    Server,
    answer,
    by_first_word,
    causes,
    cli,
    edit,
    label_queue,
    make_suite,
    messages,
    noul,
    rare_case,
    refusal,
)

REAL = "jev-1.14.0"


@pytest.fixture
def real():
    with DirectServer(by_first_word) as server:
        yield server


@pytest.fixture
def unlabelled(tmp_path):
    cases = [rare_case(number) for number in range(200)]
    return make_suite(tmp_path / "a", cases, questions=BUDGET + noul("q"), repeats=1, model=REAL)


def test_a_simulated_journey_leaves_the_real_one_as_it_would_have_been(unlabelled, real, tmp_path):
    suite, twin = unlabelled, shutil.copytree(unlabelled, tmp_path / "b")
    settings = (suite / "jevcal.toml").read_bytes()
    assert "is simulated" in cli("run", suite, "--simulate").out
    labelled = label_queue(suite)
    assert "Simulated grades can show no more" in cli("calibrate", suite, "--write").out
    # A grader that answers at random earns no line, and that is all that `check` finds.
    assert causes(suite) <= {"nothing_to_check", "not_proven"}
    checked = cli("check", suite, "--json", code=1).json
    assert (checked["simulated"], checked["may_approve"]) == (True, False)
    assert rows_to_retire(Suite(suite)) == set()
    assert label_queue(suite) == []

    assert "Every label is kept" in " ".join(real.run(suite).out.split())
    assert not (suite / "thresholds.toml").exists()
    labelled += label_queue(suite)
    real.run(twin)
    assert sorted(labelled) == sorted(label_queue(twin))
    ours, theirs = (cli("calibrate", each, "--write", "--json").json for each in (suite, twin))
    assert ours["budget"] | {"round": None} == theirs["budget"] | {"round": None}
    assert ours["budget"]["may_approve"]
    assert ours["notes"] == theirs["notes"]
    assert cli("check", suite, "--json").json["may_approve"]
    assert (suite / "jevcal.toml").read_bytes() == settings


def test_the_forecast_says_which_changes_a_simulated_round_has(unlabelled):
    expected = forecast(Suite(unlabelled), [])
    cli("run", unlabelled, "--simulate")
    served = cli("calibrate", unlabelled, "--json").json["budget"]["round"]
    assert (served["size"], served["picked_later"]) == (expected.size - expected.picked_later, 20)
    assert {each["changes"] for each in served["alternatives"]} == {served["size"]}


def test_a_simulated_look_uses_up_no_label_of_a_question(real, tmp_path):
    suite = make_suite(tmp_path, 160, repeats=1, model=REAL)
    jevcal.run(suite, simulate=True)
    cli("calibrate", suite, "--write")
    assert causes(suite) <= {"nothing_to_check", "not_proven"}
    cli("pack", suite)
    real.run(suite)
    opened = Suite(suite)
    assert (opened.ledger.looks, opened.gap, opened.models) == ([], None, [REAL])
    assert cli("calibrate", suite, "--write", "--json").json["questions"]["q"]["may_approve"]
    assert cli("check", suite, "--json").json["may_approve"]


def test_simulated_lines_approve_nothing_even_if_they_are_proven(real, tmp_path):
    suite = make_suite(tmp_path, 160, repeats=1, model=REAL)
    real.run(suite, "--model", f"simulated/{REAL}")
    assert cli("calibrate", suite, "--write", "--json").json["questions"]["q"]["may_approve"]
    assert not cli("check", suite, "--json").json["may_approve"]
    with Server(lambda request, _: answer(request, 0.99)) as server:
        graded = jevcal.grade(suite, "good change", base_url=server.url)
        assert (graded.verdict, graded.approved) == ("escalate", False)
        graded = jevcal.grade(suite, "good one", base_url=server.url, model=f"simulated/{REAL}")
        assert (graded.verdict, graded.approved) == ("pass", False)


def test_simulated_grades_stay_out_of_a_real_gate(real, tmp_path):
    suite = make_suite(tmp_path / "suite", 160, repeats=1, model=REAL)
    edit(suite / "jevcal.toml", "[grouping]", "[review]\naudit_rate = 1\n[grouping]")
    real.run(suite)
    cli("calibrate", suite, "--write")
    assert f"already has grades from {REAL}" in refusal("run", suite, "--simulate")
    graded = jevcal.grade(suite, "good change", simulate=True)
    assert (graded.simulated, graded.verdict, graded.journal) == (True, "escalate", "")
    assert not (suite / "journal").exists()

    named = tmp_path / "trial.jsonl"
    for _ in range(2):
        graded = jevcal.grade(suite, "good change", simulate=True, shadow=True, journal=named)
    assert "those grades stand" not in messages(graded.notes)
    assert jevcal.shadow(suite, journal=named).simulated
    assert Journal(suite, named).audits(1) == []


def test_it_needs_no_key_or_server_whatever_the_route(tmp_path, monkeypatch):
    suite = make_suite(tmp_path, 4, model="qwen2.5:7b")
    edit(suite / "jevcal.toml", "[service]\n", '[service]\nroute = "chat"\n')
    monkeypatch.setenv("TYPESAFE_API_KEY", "not a key")
    with Server() as other:
        monkeypatch.setenv("TYPESAFE_BASE_URL", other.url)
        result = jevcal.run(suite, simulate=True)
        assert "--base-url" in refusal("run", suite, "--simulate", "--base-url", other.url)
    assert (result.complete, list(result.models)) == (True, ["simulated/qwen2.5:7b"])
    assert other.bodies == []
