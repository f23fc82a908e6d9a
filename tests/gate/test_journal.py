"""What `grade` writes to the journal, and what it does without one."""

import shutil

import pytest

import jevcal
from jevcal.base.files.storage import locked
from jevcal.grader.simulator.server import Reply
from jevcal.suite import journal, journal_entry, journal_files
from jevcal.suite.journal import Journal
from journals import copies_of, journal_of, keep_every_text, remove_journal
from support import Git, cli, codes, edit, set_key, words, write_jsonl


def test_with_nothing_blocking_the_output_and_the_journal_agree(proven, server):
    set_key(proven, "mode", '"shadow"')
    out = server.grade(proven, "bad one").out
    assert all(text in out for text in ("no objection", "would be fail", "approves nothing"))
    assert "not counted" in out
    assert "would fail in block mode" in out
    (entry,) = journal_of(proven)
    assert (entry["verdict"], entry["approved"]) == ("pass", False)


def test_grade_needs_no_lock_and_without_a_journal_approves_nothing(proven, server):
    with locked(proven / ".jevcal.lock", wait=0, busy=""):
        assert server.grade(proven, "good", "--json").json["approved"]
    remove_journal(proven)
    (proven / "journal").write_text("a file, where the folder should be")
    for change, code, verdict in (("bad", 1, "fail"), ("good", 0, "pass")):
        found = server.grade(proven, change, "--json", code=code).json
        assert (found["verdict"], found["approved"]) == (verdict, False)
        assert "not_journalled" in codes(found["notes"])


def test_only_a_change_that_someone_will_review_keeps_its_text(certified, server):
    changes = [f"{kind} {words(number)}" for kind in ("good", "bad", "odd") for number in range(12)]
    edit(certified / "jevcal.toml", "[grouping]", "[review]\naudit_rate = 0.4\n[grouping]")
    for change in changes:
        jevcal.grade(certified, change, base_url=server.url, locate=False)
    kept = {(e["verdict"], e["audit"], e["state"] is not None) for e in journal_of(certified)}
    assert kept == {
        *((verdict, True, True) for verdict in ("pass", "fail", "escalate")),
        ("pass", False, False),
        ("fail", False, False),
        ("escalate", False, True),
    }


def test_a_change_that_is_too_long_leaves_no_text_even_as_an_audit(proven, server, monkeypatch):
    keep_every_text(proven)
    monkeypatch.setattr(journal_entry, "LONGEST_TEXT", 50_000)
    found = server.grade(proven, "good " * 12_000, "--json", "--id", "half \udcff").json
    assert (found["approved"], codes(found["notes"])) == (False, ["not_journalled"])
    server.script = lambda *_: Reply(413, {"error": {"message": "too long"}})
    server.grade(proven, "good, but refused", code=4)
    assert [entry["state"] for entry in journal_of(proven)] == [None, None]


def test_two_branches_that_grade_and_pack_merge_whole(proven, server, tmp_path):
    git = Git(tmp_path / "repository")
    suite = shutil.copytree(proven, git.path / "grader")
    server.grade(suite, "good at the start")
    git.commit("Add the suite")
    for branch in ("one", "two"):
        git("checkout", "-qb", branch, "main")
        server.grade(suite, f"good on {branch}")
        jevcal.pack(suite)
        server.grade(suite, f"good later on {branch}")
        git.commit("Grade")
    git("merge", "--no-edit", "one")
    assert len(journal_of(suite)) == 5


def test_loose_entries_are_packed_as_they_pile_up(proven, server, monkeypatch):
    monkeypatch.setattr(journal, "_MOST_LOOSE_FILES", 4)
    edit(proven / "jevcal.toml", "[grouping]", "[review]\naudit_rate = 1e-9\n[grouping]")
    for number in range(9):
        jevcal.grade(proven, f"good {number}", base_url=server.url)
    folders = sorted(file.parent.name for file in proven.glob("journal/**/2*"))
    assert (folders, len(journal_of(proven))) == (["journal", "journal", "recent"], 9)


@pytest.fixture
def single_file(proven, server):
    """A `journal.jsonl` of 300 changes, each with its text, and none yet drawn or passed over."""
    server.grade(proven, "good")
    (entry,) = Journal(proven).entries([])
    remove_journal(proven)
    entries = copies_of(entry, 300, state="good " * 200, audit=None)
    write_jsonl(proven / "journal.jsonl", ({"schema": 1} | each.as_json() for each in entries))
    return proven


def test_a_single_file_opens_whole_and_is_split_with_nothing_lost(single_file, monkeypatch):
    def held():
        opened = Journal(single_file)
        entries = [entry | {"audit": None} for entry in journal_of(single_file)]
        return entries, [e.id for e in opened.audits(0.1)], [e.id for e in opened.latest(50)]

    before = held()
    assert (len(before[0]), before[2]) == (300, [f"pr-{number}" for number in range(250, 300)])
    assert 15 < len(before[1]) < 45
    monkeypatch.setattr(journal_files, "_BYTES_IN_A_FILE", 20_000)
    cli("pack", single_file)
    assert (held(), (single_file / "journal.jsonl").exists()) == (before, False)
    cli("pack", single_file, "--unpack")
    assert held() == before
    assert max(file.stat().st_size for file in single_file.glob("journal/**/2*")) < 25_000


def test_a_job_reads_only_the_audits_the_latest_entries_and_its_own(single_file, monkeypatch):
    monkeypatch.setattr(journal_files, "_RECORDS_IN_A_FILE", 20)
    jevcal.pack(single_file)
    parsed = []
    original = journal.checked
    monkeypatch.setattr(journal, "checked", lambda *given: parsed.append(1) or original(*given))
    opened = Journal(single_file)
    audits = len(opened.audits(0.1))
    assert [entry.id for entry in opened.of_state(f"{7:032x}")] == ["pr-7"]
    assert len(parsed) == audits + 1
    assert len(opened.latest(10)) == 10
    assert len(parsed) <= audits + 1 + 2 * 20


def test_a_change_from_another_model_is_not_a_band_case(certified, server):
    server.grade(certified, "good one", "--model", "simulated-2.0.0", code=4)
    server.grade(certified, "odd one", code=4)
    assert jevcal.review(certified, sample_rate=0).waiting == 1
