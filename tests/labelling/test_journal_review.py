"""Labelling the changes that the journal recorded."""

import csv

import pytest

from jevcal.grader.simulator.server import Reply
from jevcal.labelling.queue import Queue, QueueOptions
from jevcal.suite.journal import Journal
from jevcal.suite.suite import Suite
from journals import copies_of, keep_every_text
from support import (
    Server,
    answer,
    case,
    cli,
    edit,
    make_suite,
    read_jsonl,
    refusal,
    write_csv,
    write_jsonl,
)


@pytest.fixture
def journalled(tmp_path, server):
    keep_every_text(suite := make_suite(tmp_path / "suite", 0))
    for name, change in (("plain", "good one"), ("=cmd", "=odd \x1b[2J one")):
        server.grade(suite, change, "--shadow", "--id", name)
    return suite


def test_review_hides_the_grade_and_adds_the_case(journalled):
    done = cli(
        "review",
        journalled,
        "--sample-rate",
        0,
        "--reviewer",
        "me",
        stdin="maybe\nfail\ndrops a check\n",
    )
    assert all(text in done.out for text in ("odd", "Is it safe?", "Give one of"))
    assert not any(text in done.out for text in ("0.7", "\x1b", "band"))
    (added,) = read_jsonl(*journalled.glob("cases/*.jsonl"))
    (said,) = Suite(journalled).cases[0].opinions["q"]
    assert (said.verdict, said.reason, said.reviewer) == ("fail", "drops a check", "me")
    assert (added["origin"], added["probabilities"], added["model"]) == (
        "band",
        {"q": 0.7},
        "simulated-1.0.0",
    )
    assert cli("review", journalled, "--sample-rate", 0, "--json").json["waiting"] == 0


def test_the_sample_is_uniform_over_all_changes(tmp_path, server):
    server.grade(suite := make_suite(tmp_path, 0), "good", "--shadow")
    (entry,) = Journal(suite).entries([])
    undrawn = (each.as_json() for each in copies_of(entry, 2000, state="good", audit=None))
    write_jsonl(suite / "journal.jsonl", ({"schema": 1} | each for each in undrawn))
    assert cli("review", suite, "--json").json["waiting"] == pytest.approx(200, abs=40)


def test_a_higher_sample_rate_takes_no_band_case_for_a_sampled_one(tmp_path, server):
    suite = make_suite(tmp_path, 0)
    for change in ("good one", "odd one"):
        server.grade(suite, change, "--shadow")
    queue = Queue(Suite(suite), QueueOptions(sample_rate=1))
    assert [(i.case.state, i.case.origin) for i in queue.items.values()] == [("odd one", "band")]
    assert "raise audit_rate" in queue.notes[-1].message


def test_a_sheet_goes_out_blind_and_as_text_and_comes_back_once(journalled, tmp_path):
    sheet = tmp_path / "sheet.csv"
    cli("review", journalled, "--export", sheet, "--sample-rate", 1)
    assert "already exists" in refusal("review", journalled, "--export", sheet)
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert not any(cell.startswith("=") or cell == "0.7" for row in rows for cell in row.values())
    write_csv(sheet, [rows[0] | {"verdict": "pass"}, rows[1] | {"verdict": "LGTM"}])
    assert "line 3" in refusal("review", journalled, "--import", sheet)
    assert not Suite(journalled).cases
    write_csv(sheet, [row | {"verdict": "PASS"} for row in rows])
    assert [
        cli("review", journalled, "--import", sheet, "--json").json["added_labels"]
        for _ in range(2)
    ] == [2, 0]
    assert {(c.id, c.origin) for c in Suite(journalled).cases} == {
        ("plain", "sampled"),
        ("=cmd", "sampled"),
    }
    edit(journalled / "jevcal.toml", "Is it safe?", "Is it fine?")
    assert "reworded" in refusal("review", journalled, "--import", sheet)


def test_a_second_look_lists_tuning_labels_only(tmp_path):
    suite = make_suite(
        tmp_path, [case(1, split="tuning"), case(2, split="tuning"), case(3, split="validation")]
    )
    with Server(lambda request, _: answer(request, 0.98)) as server:
        server.run(suite)
    assert [
        c["case_id"] for c in cli("review", suite, "--second-look", "--json").json["contradicted"]
    ] == ["c001"]


def test_a_failed_or_other_regrade_does_not_hide_an_entry(journalled, server):
    with Server(lambda *_: Reply(401, {})) as broken:
        broken.grade(journalled, "=odd \x1b[2J one", "--shadow", "--old-seconds", "")
    assert cli("review", journalled, "--sample-rate", 0, "--json").json["waiting"] == 1
    server.grade(journalled, "good one", "--shadow", "--model", "simulated-2.0.0")
    assert cli("shadow", journalled, "--model", "simulated-1.0.0", "--json").json["changes"] == 2
