"""What `grade` writes to the journal, and what it does without one."""

import jevcal
from jevcal.base import limits
from jevcal.files.storage import locked
from support import (
    cli,
    codes,
    read_jsonl,
    set_key,
)


def test_with_nothing_blocking_the_output_and_the_journal_agree(proven, server):
    set_key(proven, "mode", '"shadow"')
    out = server.grade(proven, "bad one").out
    assert all(text in out for text in ("no objection", "it would fail", "approves nothing"))
    (entry,) = read_jsonl(proven / "journal.jsonl")
    assert (entry["verdict"], entry["approved"]) == ("pass", False)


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


def test_a_change_from_another_model_is_not_a_band_case(certified, server):
    server.grade(certified, "good one", "--model", "simulated-2.0.0", code=4)
    server.grade(certified, "odd one", code=4)
    assert jevcal.review(certified, sample_rate=0).waiting == 1
