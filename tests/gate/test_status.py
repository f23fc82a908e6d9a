"""One status: what each caller does under an objection, and that each objection's cure works."""

import shutil
from datetime import UTC, datetime, timedelta

import pytest

import jevcal
from jevcal.gate.checks.record import load_suite
from jevcal.gate.status import status
from jevcal.suite.runs import log as run_log
from jevcal.suite.runs.files import log_paths
from journals import backdate_audits, remove_journal
from support import (
    MODEL,
    bad_changes,
    both_sides,
    causes,
    cli,
    edit,
    grading,
    label_queue,
    log_of,
    rare_case,
    set_key,
    words,
    write_csv,
)

MISSES = bad_changes(range(1, 99, 2)) | {rare_case(n)["state"]: 0.97 for n in range(0, 200, 10)}
both_kinds = pytest.mark.parametrize("fixture", ["certified", "approving"])


def reply(grade=0.97, model=MODEL):
    return {"model": model, "answers": {"q": {"type": "noul", "noul": grade}}}


def approvals(suite, server):
    """What `check`, `grade` and `Gate` say of a good change."""
    state = "good probe\n+a\n"
    aside = suite.parent / "aside.jsonl"
    aside.unlink(missing_ok=True)
    return {
        jevcal.check(suite).may_approve,
        jevcal.grade(suite, state, base_url=server.url, journal=aside).approved,
        jevcal.Gate.load(suite / "thresholds.toml").decide(reply(), state=state).approved,
    }


def kinds(suite):
    return {each.kind for each in status(load_suite(suite), datetime.now(UTC)).objections}


def bring_escapes(suite, server, count):
    for number in range(count):
        assert jevcal.grade(suite, f"good {words(number)}\n+a\n", base_url=server.url).approved


@both_kinds
def test_nobody_approves_after_a_run_that_drifted_until_new_lines_hold(request, fixture, server):
    suite = request.getfixturevalue(fixture)
    assert approvals(suite, server) == {True}
    with grading(MISSES) as drifted:
        drifted.run(suite, "--new")
    assert (approvals(suite, server), kinds(suite)) == ({False}, {"contradicted"})
    server.grade(suite, "bad one", code=1)
    said = cli("check", suite, code=1).out
    assert "may not approve, since the evidence contradicts its lines. It may block" in said
    server.run(suite, "--new")
    assert approvals(suite, server) == {False}
    cli("calibrate", suite, "--write", "--resamples", 1)
    assert approvals(suite, server) == {True}


@both_kinds
def test_a_gate_that_blocks_too_many_good_changes_escalates_instead(request, fixture, server):
    suite = request.getfixturevalue(fixture)
    good = [*(f"good change {n}" for n in range(200)), *(rare_case(n)["state"] for n in range(200))]
    with grading(dict.fromkeys(good, 0.03)) as harsh:
        harsh.run(suite, "--new")
    assert not jevcal.check(suite).may_block
    assert "too many good ones" in server.grade(suite, "bad one", "--json", code=4).out
    assert jevcal.Gate.load(suite / "thresholds.toml").decide(reply(0.03)).verdict == "escalate"


def test_a_running_gate_sees_a_revocation(approving, server):
    gate = jevcal.Gate.load(approving / "thresholds.toml")
    bring_escapes(approving, server, 3)
    assert gate.decide(reply(), state="+a\n").approved
    label_queue(approving, "fail")
    decision = gate.decide(reply(), state="+a\n")
    assert (decision.approved, "revoked" in kinds(approving)) == (False, True)
    assert "Approval is revoked" in decision.doubts[0].message


@pytest.mark.parametrize("labelled", [True, False])
def test_clearing_out_the_journal_forgets_no_audit(approving, server, labelled):
    bring_escapes(approving, server, 2)
    if labelled:
        label_queue(approving, "fail")
    remove_journal(approving)
    assert ("damaged" in kinds(approving), approvals(approving, server)) == (True, {False})


def test_deleting_overdue_audits_lifts_nothing(approving, server):
    bring_escapes(approving, server, 3)
    backdate_audits(approving, days=15)
    server.run(approving)
    assert kinds(approving) == {"unaudited"}
    remove_journal(approving)
    assert kinds(approving) == {"damaged"}


@both_kinds
def test_every_caller_keeps_to_the_age_limit_and_a_new_run_renews_it(request, fixture, server):
    suite = request.getfixturevalue(fixture)
    set_key(suite, "graded_at", (datetime.now(UTC) - timedelta(days=40)).isoformat())
    assert (approvals(suite, server), kinds(suite)) == ({False}, {"stale"})
    assert server.grade(suite, "good\n+a\n", "--max-age-days", 50, "--json").json["approved"]
    gate = jevcal.Gate.load(suite / "thresholds.toml", max_age_days=50)
    assert gate.decide(reply(), state="+a\n").approved
    server.run(suite, "--new")
    assert approvals(suite, server) == {True}


def test_an_undated_table_has_no_age_and_its_lines_still_do(tmp_path):
    table = write_csv(tmp_path / "g.csv", both_sides([0.1] * 70, [0.95] * 70, model="m-1.0.0"))
    cli("calibrate", table, "--yes-means", "pass", "--out", tmp_path)
    saved = tmp_path / "thresholds.toml"
    assert jevcal.Gate.load(saved).decide(reply(model="m-1.0.0")).approved
    set_key(tmp_path, "graded_at", "2020-01-01")
    assert "no age limit applies" in cli("check", table, "--thresholds", saved).out
    decision = jevcal.Gate.load(saved).decide(reply(model="m-1.0.0"))
    assert (decision.verdict, decision.approved) == ("pass", False)
    assert "past the limit of 31" in decision.doubts[0].message


@pytest.mark.parametrize("name", ["jevcal.toml", "cases.jsonl", "ledger.jsonl", "thresholds.toml"])
def test_a_suite_that_has_lost_a_file_blocks_and_does_not_approve(certified, name):
    gate = jevcal.Gate.load(certified / "thresholds.toml")
    (certified / name).unlink()
    for each in [gate] if name == "thresholds.toml" else [gate, gate.load(gate._path)]:
        assert (each.decide(reply()).approved, each.decide(reply(0.0)).verdict) == (False, "fail")


def test_gate_needs_the_callers_word_where_authors_are_skipped(certified):
    edit(certified / "jevcal.toml", "[grouping]", '[git]\nskip_authors = ["[bot]"]\n[grouping]')
    gate = jevcal.Gate.load(certified / "thresholds.toml")
    said = [gate.decide(reply(), eligible=each).approved for each in (None, False, True)]
    assert said == [False, False, True]


@both_kinds
def test_no_status_writes_a_file(request, fixture, server):
    suite = request.getfixturevalue(fixture)
    with grading(MISSES) as drifted:
        drifted.run(suite, "--new")
    before = {path: path.is_file() and path.read_bytes() for path in suite.rglob("*")}
    approvals(suite, server)
    assert {path: path.is_file() and path.read_bytes() for path in suite.rglob("*")} == before


@both_kinds
def test_only_the_calibrated_and_the_newest_run_are_read(request, fixture, server, monkeypatch):
    suite = request.getfixturevalue(fixture)
    for _ in range(4):
        server.run(suite, "--new")
    read = set()
    original = run_log.log_stretches
    for module in ("runs.log", "runs.logs", "audit.listing"):
        monkeypatch.setattr(
            f"jevcal.suite.{module}.log_stretches",
            lambda path, size: read.add(path) or original(path, size),
        )
    assert jevcal.check(suite).may_approve
    first, *between, newest = log_paths(suite)
    assert read & {first, *between, newest} == {first, newest}
    for path in between:
        path.unlink()
    assert jevcal.check(suite).may_approve


@both_kinds
def test_a_red_run_stays_red_once_its_log_is_deleted(request, fixture, server):
    suite = request.getfixturevalue(fixture)
    with grading(MISSES) as drifted:
        drifted.run(suite, "--new")
    red = log_of(suite)
    server.run(suite, "--new")
    red.unlink()
    assert causes(suite) == {"drifted"}


def test_a_red_run_that_the_ledger_never_judged_is_read(certified, server, tmp_path):
    other = shutil.copytree(certified, tmp_path / "other")
    with grading(MISSES) as drifted:
        drifted.run(other, "--new")
    server.run(certified, "--new")
    shutil.copy(log_of(other), certified / "runs")
    assert causes(certified) == {"drifted"}
