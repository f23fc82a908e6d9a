"""Reads and rewrites a suite's journal, for tests."""

import shutil
from datetime import UTC, datetime, timedelta

from jevcal.suite.journal import Journal
from support import read_jsonl, unlist_files, write_jsonl


def journal_of(suite):
    return [entry.as_json() for entry in Journal(suite).entries([])]


def keep_every_text(suite):
    """Draws every change for audit, for a suite whose settings have no [review] yet."""
    with (suite / "jevcal.toml").open("a", encoding="utf-8") as file:
        file.write("\n[review]\naudit_rate = 1\n")


def remove_journal(suite):
    shutil.rmtree(suite / "journal")


def backdate_audits(suite, days):
    unlist_files(suite)
    at = (datetime.now(UTC) - timedelta(days=days)).isoformat()
    for file in (suite / "journal" / "audits").iterdir():
        write_jsonl(file, [entry | {"at": at} for entry in read_jsonl(file)])


def copies_of(entry, count, **changed):
    """Entries of other changes, a minute apart, the last of which is as recent as `entry`."""
    for number in range(count):
        at = entry.at - timedelta(minutes=count - 1 - number)
        own = {"id": f"pr-{number}", "state_hash": f"{number:032x}", "at": at}
        yield entry.model_copy(update=own | changed)
