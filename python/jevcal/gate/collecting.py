"""Brings entries from CI into the suite's own journal, and keeps that journal small."""

from collections.abc import Iterable
from pathlib import Path

from jevcal.suite.journal import Journal
from jevcal.suite.journal_entry import Entry, JournalCollection, in_sample
from jevcal.suite.runs.packing import PackedFile
from jevcal.suite.suite import Suite, editing


def _save_ledger(folder: Path) -> None:
    """Lets the ledger list the journal's new files, so that their loss is noticed."""
    with editing(folder):
        Suite(folder).save()


def picked_as_audits(suite: Suite) -> set[str]:
    """Gives the state hashes that `review` has taken from the journal as its random sample."""
    return {state for state, why in suite.queued.items() if why == "sampled"}


def collect_entries(
    suite: Suite, entries: Iterable[Entry], collection: JournalCollection | None = None
) -> int:
    """Adds the entries that the suite's journal lacks, records the `collection`, and counts them.

    With no `collection`, a clean one is recorded if any entry was new.
    """

    def as_stored(entry: Entry) -> Entry:
        if entry.audit is None:
            is_drawn = in_sample([entry.state_hash], suite.config.review.audit_rate)[0]
            entry = entry.model_copy(update={"audit": bool(is_drawn)})
        return entry.as_stored(under_budget=suite.config.gate.rule == "budget")

    journal = Journal(suite.folder)
    added = journal.collect(map(as_stored, entries))
    if added or collection:
        journal.record_collection(collection or JournalCollection())
        _save_ledger(suite.folder)
    return added


def pack_journal(folder: Path) -> list[PackedFile]:
    """Compresses the journal's loose files, and splits a `journal.jsonl` into the usual ones."""
    suite, journal = Suite(folder), Journal(folder)
    evidence = journal.evidence_files()
    done = journal.pack(suite.config.review.audit_rate, picked_as_audits(suite))
    if journal.evidence_files() != evidence:
        _save_ledger(folder)
    return done
