"""A certificate carries its evidence, and an objection outlasts every edit of today's files."""

import shutil
from pathlib import Path

import pytest

import jevcal
from support import (
    Git,
    add_cases,
    bad_changes,
    calibrated,
    case,
    causes,
    cli,
    codes,
    edit,
    frame_of,
    grading,
    label_queue,
    log_of,
    make_suite,
    read_jsonl,
    rows_of,
    write_csv,
    write_jsonl,
)

MISSED = bad_changes(range(1, 40, 2))


def drop(suite, states):
    cases = read_jsonl(suite / "cases.jsonl")
    write_jsonl(suite / "cases.jsonl", [c for c in cases if c["state"] not in states])


def verdict(suite):
    return jevcal.calibrate(suite, resamples=1).questions["q"].verdict


@pytest.fixture(scope="module")
def roomy_original(tmp_path_factory):
    planted = [
        {"id": f"k{n}", "state": f"bad planted {n}", "labels": {"q": "fail"}} for n in (1, 2)
    ]
    suite = make_suite(tmp_path_factory.mktemp("roomy"), 200, repeats=1, known_bad=planted)
    with grading({}) as server:
        server.run(suite)
    cli("calibrate", suite, "--write", "--resamples", 1)
    return suite


@pytest.fixture
def roomy(roomy_original, tmp_path):
    """A certified suite that is still proven without twenty of its bad changes."""
    return shutil.copytree(roomy_original, tmp_path / "suite")


def test_errors_that_check_showed_are_held_when_their_cases_go(roomy):
    with grading(MISSED) as drifted:
        drifted.run(roomy, "--new")
    drop(roomy, MISSED)
    assert causes(roomy) == {"drifted"}
    assert verdict(roomy) != "proven"
    jevcal.labels(roomy, withdraw=[f"c{n:03}" for n in range(1, 40, 2)], reason="Generated")
    assert jevcal.check(roomy).passed


def test_a_red_run_that_a_merge_brings_in_counts_though_it_is_older_than_the_lines(roomy, server):
    git = Git(roomy.parent)
    git.commit("The suite", {".gitignore": ".jevcal.lock\n"})
    git("checkout", "-qb", "upkeep")
    with grading(MISSED) as drifted:
        drifted.run(roomy, "--new")
    red = log_of(roomy)
    git.commit("A red run")
    git("checkout", "-q", "main")
    server.run(roomy, "--new")
    cli("calibrate", roomy, "--write", "--resamples", 1)
    git.commit("New lines")
    assert jevcal.check(roomy).passed
    git("merge", "--no-edit", "upkeep")
    assert causes(roomy) == {"drifted"}
    red.rename(aside := roomy.parent / "aside")
    assert causes(roomy) == {"grades_missing"}
    aside.rename(red)
    for _ in range(2):
        assert "leave that run behind" in " ".join(cli("calibrate", roomy).out.split())
        assert causes(roomy) == {"drifted"}
        server.run(roomy, "--new")
    cli("calibrate", roomy, "--write", "--resamples", 1)
    assert jevcal.check(roomy).passed


def test_errors_on_cases_labelled_since_outlast_those_cases(roomy):
    add_cases(roomy, [case(n) for n in range(201, 241, 2)])
    with grading(later := bad_changes(range(201, 241, 2))) as drifted:
        drifted.run(roomy)
    drop(roomy, later)
    assert causes(roomy) == {"drifted"}


@pytest.mark.parametrize("look_first", [True, False])
def test_a_known_bad_case_that_slipped_is_held_until_it_is_withdrawn(roomy, look_first):
    with grading({"bad planted 1": 0.97}) as drifted:
        drifted.run(roomy, "--new")
    assert not look_first or verdict(roomy) != "proven"
    write_jsonl(roomy / "known-bad.jsonl", read_jsonl(roomy / "known-bad.jsonl")[1:])
    assert verdict(roomy) != "proven"
    jevcal.labels(roomy, withdraw=["k1"], reason="It was not bad after all")
    assert verdict(roomy) == "proven"


def test_a_deleted_log_is_an_objection_until_the_next_calibration(roomy, server):
    server.run(roomy, "--new")
    log_of(roomy).unlink()
    assert causes(roomy) == {"grades_missing"}
    server.run(roomy, "--new")
    assert "run_passed_over" in cli("calibrate", roomy, "--write", "--json").out
    assert jevcal.check(roomy).passed


def test_deleting_the_log_of_an_older_wording_makes_no_case_fresh(tmp_path, server):
    suite = make_suite(tmp_path, 40, repeats=1)
    server.run(suite)
    first = log_of(suite)
    edit(suite / "jevcal.toml", "Is it safe?", "Safe?")
    jevcal.labels(suite, keep="q")
    server.run(suite, "--new")
    first.unlink()
    assert jevcal.calibrate(suite).questions["q"].evidence.cases == 20


def test_check_fails_once_most_cases_are_gone_or_their_groups_are_joined(roomy):
    cases = read_jsonl(roomy / "cases.jsonl")
    write_jsonl(roomy / "cases.jsonl", [c for at, c in enumerate(cases) if at % 2 and at < 190])
    assert causes(roomy) == {"not_proven"}
    write_jsonl(roomy / "cases.jsonl", [c | {"group": "one"} for c in cases])
    assert causes(roomy) == {"not_proven"}


@pytest.mark.parametrize("step", ["jevcal.suite.audit.ledger.Ledger.add", "pathlib.Path.replace"])
def test_a_look_that_is_interrupted_leaves_no_gap(roomy, monkeypatch, step):
    from jevcal.suite.audit.ledger import Ledger

    drop(roomy, {"good change 0"})
    original = Ledger.add if step.endswith("add") else Path.replace

    def interrupted(own, given):
        given = given if isinstance(own, Path) else list(given)
        if (".draft" in str(own) and ".tmp" not in str(own)) or "LookEvent" in str(given):
            raise KeyboardInterrupt
        return original(own, given)

    with monkeypatch.context() as patched:
        patched.setattr(step, interrupted)
        with pytest.raises(KeyboardInterrupt):
            verdict(roomy)
    assert list(roomy.glob("looks/*.draft"))
    assert jevcal.check(roomy).passed
    assert (verdict(roomy), list(roomy.glob("looks/*.draft"))) == ("proven", [])


def test_known_bad_cases_earn_no_veto():
    rows = rows_of([0.97] * 3, [0.97] * 100) + rows_of([0.03] * 6, prefix="k", origin="known_bad")
    found = calibrated(rows, rule="anytime")
    assert (found.may_block, "no_better_than_chance" in codes(found.reasons)) == (False, True)


def test_the_cap_covers_every_question_in_the_gate_and_names_the_one_that_sets_it(tmp_path):
    rows = rows_of([0.03] * 10, [0.97] * 60, question="sharp")
    rows += rows_of([0.03] * 10, [0.0] * 20 + [0.97] * 40, question="blunt")
    options = {"yes_means": "pass", "rule": "exact", "max_gate_false_fail": 0.1}
    found = jevcal.calibrate(frame_of(rows), **options)
    assert (found.gate.cap.questions, found.gate.cap.set_by) == (("blunt", "sharp"), "blunt")
    assert not found.questions["sharp"].may_block
    (config := tmp_path / "jevcal.toml").write_text("[questions.blunt]\nin_gate = false\n")
    found = jevcal.calibrate(frame_of(rows), config=config, **options)
    assert (found.gate.cap.questions, found.questions["sharp"].mode) == (("sharp",), "veto")


def test_unreadable_dates_never_pass_as_today(tmp_path):
    table = write_csv(tmp_path / "t.csv", rows_of([0.03] * 70, [0.97] * 70, graded_at="15/01/2020"))
    cli("calibrate", table, "--yes-means", "pass", "--rule", "exact", "--out", tmp_path)
    assert causes(table, "--thresholds", tmp_path / "thresholds.toml") == {"too_old"}


def test_renamed_cases_keep_their_grades_and_are_not_asked_again(roomy, server):
    with grading(MISSED) as drifted:
        drifted.run(roomy, "--new")
    edit(roomy / "cases.jsonl", '"id": "c0', '"id": "x0')
    assert server.run(roomy, "--json").json["plan"]["requests"] == 0
    assert (causes(roomy), verdict(roomy) == "proven") == ({"drifted"}, False)


def test_of_two_answers_to_one_request_the_first_counts(roomy):
    with grading(MISSED) as drifted:
        drifted.run(roomy, "--new")
    lines = read_jsonl(log_of(roomy))
    right = {"answers": {"q": {"type": "noul", "noul": 0.03}}}
    again = [line | right for line in lines if line["case_id"][-1] in "13579"]
    write_jsonl(log_of(roomy), [*lines, *again])
    assert causes(roomy) == {"drifted"}


def test_more_repeats_do_not_dilute_a_run_that_has_drifted(roomy, server):
    with grading({f"good change {n}": 0.03 for n in range(0, 22, 2)}) as drifted:
        drifted.run(roomy, "--new")
    server.run(roomy, "--repeats", 8)
    (cause,) = jevcal.check(roomy).questions["q"].causes
    assert "when it had 1 repeat, false fails are 11%" in cause.message
    assert "run_passed_over" in codes(jevcal.calibrate(roomy, resamples=1).questions["q"].warnings)


@pytest.mark.parametrize("undoing", ["cases", "labels", "group"])
def test_an_objection_from_a_review_outlasts_its_cases_its_labels_and_a_join(roomy, undoing):
    numbers = range(201, 241, 2)
    add_cases(roomy, [case(n, labels={}) for n in numbers])
    with grading(later := bad_changes(numbers)) as drifted:
        drifted.run(roomy)
    label_queue(roomy, unlabelled=True)
    if undoing == "cases":
        drop(roomy, later)
    elif undoing == "labels":
        shutil.rmtree(roomy / "labels")
        assert codes(jevcal.labels(roomy).notes) == ["evidence_changed"]
    else:
        edit(roomy / "cases.jsonl", '"labels": {}', '"labels": {}, "group": "one"')
    assert causes(roomy) == {"drifted", *["ledger_incomplete"] * (undoing == "labels")}


def test_more_repeats_do_not_dilute_an_extension_of_the_calibrated_run(roomy, server):
    with grading({f"good change {n}": 0.03 for n in range(0, 44, 2)}) as drifted:
        drifted.run(roomy, "--repeats", 2)
    server.run(roomy, "--repeats", 12)
    assert causes(roomy) == {"drifted"}
    cli("calibrate", roomy, "--write", "--resamples", 1)
    assert jevcal.check(roomy).passed


@pytest.mark.parametrize("numbers", [range(0, 40, 2), range(200, 240, 2)])
def test_a_corrected_label_objects_after_its_case_is_gone(roomy, server, numbers):
    add_cases(roomy, [case(n) for n in numbers if n >= 200])
    server.run(roomy)
    states = {f"good change {n}" for n in numbers}
    cases = read_jsonl(roomy / "cases.jsonl")
    failed = {"labels": {"q": "fail"}}
    write_jsonl(roomy / "cases.jsonl", [c | failed if c["state"] in states else c for c in cases])
    server.run(roomy)
    drop(roomy, states)
    assert causes(roomy) == {"drifted"}


def test_a_label_that_was_corrected_before_the_look_is_no_objection(tmp_path, server):
    mistaken = [case(n, labels={"q": "fail"}) if n < 40 else case(n) for n in range(200)]
    server.run(suite := make_suite(tmp_path, mistaken, repeats=1))
    write_jsonl(suite / "cases.jsonl", map(case, range(200)))
    cli("calibrate", suite, "--write", "--resamples", 1)
    assert jevcal.check(suite).passed
