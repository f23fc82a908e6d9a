"""Approval lasts only while audits arrive, and `review` serves every audit that counts."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from scipy.stats import fisher_exact

import jevcal
from jevcal.gate.collecting import collect_entries
from jevcal.gate.unaudited import SHIFT_RISK, WINDOW, chance_of_at_least, silent_journal
from jevcal.suite.journal import Journal
from jevcal.suite.journal_entry import JournalCollection
from jevcal.suite.sealing import sealed_list
from jevcal.suite.suite import Suite
from journals import copies_of
from support import MODEL, add_cases, causes, cli, label_queue, words

GOOD = "good probe\n+a\n"


def approvals(suite, server, tmp_path):
    """Whether `check` passes, `grade` approves and `Gate` approves."""
    reply = {"model": MODEL, "answers": {"q": {"type": "noul", "noul": 0.97}}}
    (aside := tmp_path / "aside.jsonl").unlink(missing_ok=True)
    return {
        jevcal.check(suite).passed,
        jevcal.grade(suite, GOOD, base_url=server.url, journal=aside).approved,
        jevcal.Gate.load(suite / "thresholds.toml").decide(reply, state=GOOD).approved,
    }


@pytest.mark.parametrize("name", ["approving", "certified"])
def test_a_failed_collection_stops_approval_until_a_clean_one(request, name, server, tmp_path):
    suite = request.getfixturevalue(name)
    collect_entries(Suite(suite), [], JournalCollection(failure="GitHub was down."))
    assert (approvals(suite, server, tmp_path), causes(suite)) == ({False}, {"not_collected"})
    (record,) = suite.glob("journal/collections/*")
    content = record.read_bytes()
    record.unlink()
    assert approvals(suite, server, tmp_path) == {False}
    record.write_bytes(content)
    collect_entries(Suite(suite), [], JournalCollection())
    assert approvals(suite, server, tmp_path) == {True}


def test_approval_ends_when_nothing_reaches_the_journal(approving, server, tmp_path):
    later = datetime.now(UTC) + timedelta(days=40)

    def objects():
        return bool(list(silent_journal(sealed_list(Suite(approving)), later, 31)))

    assert objects()
    assert "not_collected" in causes(approving, "--max-age-days", 1e-9)
    jevcal.grade(approving, GOOD, base_url=server.url)
    assert objects()
    (entry,) = Journal(approving).entries([])
    Journal(approving).add(entry.model_copy(update={"at": later - timedelta(days=30)}))
    assert not objects()
    later += timedelta(days=2)
    assert objects()
    collect_entries(Suite(approving), [], JournalCollection(at=later))
    assert objects()


def test_a_rise_in_approvals_suspends_them_until_a_window_passes(approving, server, tmp_path):
    for change in (GOOD, "bad probe\n+a\n"):
        jevcal.grade(approving, change, base_url=server.url, journal=tmp_path / "examples.jsonl")
    good, bad = Journal(approving, tmp_path / "examples.jsonl").entries([])

    def bring_window(number, bad_every):
        # None was approved, as during a suspension, which must not hide the rise.
        plain = {"audit": False, "approved": False, "at": good.at + timedelta(seconds=number)}
        pairs = zip(copies_of(good, WINDOW, **plain), copies_of(bad, WINDOW, **plain), strict=True)
        mixed = (pair[at % bad_every == 0] for at, pair in enumerate(pairs))
        own = ({"state_hash": f"{number}{at:031x}"} for at in range(WINDOW))
        entries = [entry.model_copy(update=each) for entry, each in zip(mixed, own, strict=True)]
        collect_entries(Suite(approving), entries)

    bring_window(1, bad_every=100)
    assert (approvals(approving, server, tmp_path), causes(approving)) == (
        {False},
        {"share_shifted"},
    )
    bring_window(2, bad_every=4)
    assert approvals(approving, server, tmp_path) == {True}
    bring_window(3, bad_every=1)
    assert approvals(approving, server, tmp_path) == {True}
    assert "have shifted" in cli("check", approving).out


@pytest.mark.parametrize(
    "counts", [(180, 200, 420, 600), (3, 3, 0, 10), (0, 5, 7, 9), (9, 9, 4, 4)]
)
def test_the_chance_is_fishers(counts):
    hits, count, other_hits, other_count = counts
    table = [[hits, count - hits], [other_hits, other_count - other_hits]]
    assert chance_of_at_least(*counts) == pytest.approx(fisher_exact(table, "greater").pvalue)


def test_chance_alone_rarely_suspends_a_gate():
    """Each of 400 simulated gates approves 70% of a list of 600, and then of 2,000 changes."""
    random = np.random.default_rng(0)
    suspended = 0
    for _ in range(400):
        listed = int(random.binomial(600, 0.7))
        most = np.convolve(random.random(2000) < 0.7, np.ones(WINDOW, int), "valid").max()
        suspended += chance_of_at_least(int(most), WINDOW, listed, 600) < SHIFT_RISK
    assert suspended <= 8


@pytest.mark.parametrize("is_withdrawn", [False, True])
def test_an_audit_is_served_whatever_became_of_its_case(approving, server, is_withdrawn):
    change = f"good {words(1)}\n+a\n"
    assert jevcal.grade(approving, change, base_url=server.url).approved
    add_cases(approving, [{"id": "merged", "state": change, "labels": {}}])
    if is_withdrawn:
        cli("labels", approving, "--withdraw", "merged", "--reason", "Not typical")
    assert jevcal.check(approving).audits.waiting == 1
    assert label_queue(approving, "fail") == ["merged"]
    found = jevcal.check(approving).audits
    assert (found.waiting, len(found.escapes)) == (0, 1)
