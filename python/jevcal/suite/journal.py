"""The journal: every change that `jevcal grade` was asked about.

    journal/              entries that were not drawn for audit, compressed
    journal/recent/       the same, in a file each, until they are joined
    journal/audits/       entries that were drawn for audit
    journal/collections/  a record of each time that entries were fetched from CI

Approval rests on the last two, so their files are written once, and never changed or packed.
A suite may also have a single `journal.jsonl`, which is read too, until `pack` splits it.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from jevcal.base.errors import InputError
from jevcal.base.files.models import checked
from jevcal.base.files.outputs import require_free
from jevcal.base.files.storage import appending, locked, parts_in, writing
from jevcal.base.reasons import Reason
from jevcal.model.read_options import PathLike
from jevcal.suite.audit.ledger import list_new_files
from jevcal.suite.journal_entry import (
    Audit,
    Entry,
    JournalCollection,
    OldGrade,
    Override,
    in_sample,
    once_each,
)
from jevcal.suite.journal_files import files_in, read_records, time_in_name, write_records
from jevcal.suite.runs.files import packed
from jevcal.suite.runs.packing import PackedFile, convert_log

__all__ = ["Entry", "Journal", "OldGrade", "Override", "entries_in", "once_each", "require_entries"]

# `grade` writes a file for each change, and joins them once there are this many.
_MOST_LOOSE_FILES = 200
_COLLECTIONS = "collections"
_BUSY = "another jevcal is writing here"


def _files_at(path: Path) -> list[Path]:
    """Lists a journal that is one file, or a folder such as a CI system's downloaded artifacts."""
    if not path.is_dir():
        return [path] if path.exists() else []
    return [file for file in files_in(path, at_any_depth=True) if file.parent.name != _COLLECTIONS]


def _entries(
    files: Iterable[Path], notes: list[Reason], containing: Collection[str] = ("",)
) -> Iterator[Entry]:
    for file in files:
        for where, record in read_records(file, notes, containing):
            yield checked(Entry, record, where)


def _in_order(entries: Iterable[Entry]) -> list[Entry]:
    """Sorts by time, and drops copies: an entry may have been downloaded or packed twice."""
    return sorted({entry.identity: entry for entry in entries}.values(), key=lambda e: e.at)


def entries_in(path: Path, notes: list[Reason]) -> list[Entry]:
    """Reads a journal that lies outside a suite, oldest entry first and credentials masked."""
    return _in_order(entry.masked() for entry in _entries(_files_at(path), notes))


def require_entries(entries: Sequence[Entry], path: Path) -> None:
    if not entries:
        raise InputError(
            f"{path}: no changes have been graded yet. Start with `jevcal grade --shadow`."
        )


class Journal:
    """The journal of the suite in `folder`, read together with any `other` that the user names.

    A new entry goes to the other one, if there is one.
    """

    def __init__(self, folder: Path, other: PathLike | None = None) -> None:
        self._folder = folder / "journal"
        self._recent = self._folder / "recent"
        self._audits = self._folder / "audits"
        self._collections = self._folder / _COLLECTIONS
        self._single_file = folder / "journal.jsonl"
        own = (self._folder.resolve(), self._single_file.resolve())
        self.other = Path(other) if other and Path(other).resolve() not in own else None

    @property
    def path(self) -> Path:
        """Where a new entry goes."""
        return self.other or self._folder

    def _unsorted_files(self) -> list[Path]:
        """The files that mix audits with other entries, and whose names say nothing of times."""
        return [*_files_at(self._single_file), *(_files_at(self.other) if self.other else ())]

    def _dated_files(self) -> list[Path]:
        folders = (self._folder, self._recent, self._audits)
        return sorted((file for each in folders for file in files_in(each)), key=lambda p: p.name)

    def _own_files(self) -> list[Path]:
        return [*_files_at(self._single_file), *self._dated_files()]

    def evidence_files(self) -> list[Path]:
        """Lists the files that approval rests on. None of them ever changes."""
        return [*parts_in(self._audits), *parts_in(self._collections)]

    def entries(self, notes: list[Reason]) -> list[Entry]:
        """Reads every entry, oldest first. The cost grows with the journal."""
        others = entries_in(self.other, notes) if self.other else []
        return _in_order([*others, *_entries(self._own_files(), notes)])

    def of_state(self, *hashes: str) -> list[Entry]:
        """Finds the entries of one change by any of its hashes, oldest first."""
        found = _entries([*self._unsorted_files(), *self._dated_files()], [], containing=hashes)
        return _in_order(entry for entry in found if entry.is_known_by(hashes))

    def audits(self, rate: float, also: Collection[str] = ()) -> list[Audit]:
        """Reads the entries that were drawn for audit, oldest first.

        An entry that doesn't say whether it was drawn is drawn now, at this `rate`, or if its state
        hash is in `also`. An approval that has no text is left out, since nobody could label it.
        """
        files = [*self._unsorted_files(), *files_in(self._audits)]
        records = (pair for file in files for pair in read_records(file, []))
        found = (
            checked(Audit, record, where)
            for where, record in records
            if _is_audit(record, rate, also)
            and (record.get("state") is not None or not record.get("approved"))
        )
        return sorted(dict.fromkeys(found), key=lambda audit: audit.at)

    def latest(self, count: int) -> list[Entry]:
        """Reads an entry for each of the last `count` changes, oldest first and without text."""
        found: dict[str, Entry] = {}

        def keep_latest(file: Path) -> None:
            for entry in _entries([file], []):
                known = found.get(entry.state_hash)
                if known is None or known.at <= entry.at:
                    found[entry.state_hash] = entry.without_text()
                if len(found) > 2 * count:
                    for old in _in_order(found.values())[:-count]:
                        del found[old.state_hash]

        for file in self._unsorted_files():
            keep_latest(file)
        for file in reversed(self._dated_files()):
            times = sorted(entry.at for entry in found.values())
            if len(times) >= count and file.name < time_in_name(times[-count]):
                break
            keep_latest(file)
        return _in_order(found.values())[-count:]

    def first_graded_since(self, start: datetime) -> dict[str, datetime]:
        """Gives, by state hash, when each change was first graded from this moment on."""
        dated = (file for file in self._dated_files() if file.name >= time_in_name(start))
        found: dict[str, datetime] = {}
        for entry in _entries([*self._unsorted_files(), *dated], []):
            if entry.at >= start:
                found[entry.state_hash] = min(entry.at, found.get(entry.state_hash, entry.at))
        return found

    def collections(self) -> list[JournalCollection]:
        """Reads the record of each collection, oldest first."""
        return self._read_collections(parts_in(self._collections))

    def last_collection(self) -> JournalCollection | None:
        files = parts_in(self._collections)
        # A name gives only the second, and a record knows its time better.
        last = [file for file in files if file.name[:15] == files[-1].name[:15]]
        return next(reversed(self._read_collections(last)), None)

    @staticmethod
    def _read_collections(files: Sequence[Path]) -> list[JournalCollection]:
        records = (pair for file in files for pair in read_records(file, []))
        found = (checked(JournalCollection, record, where) for where, record in records)
        return sorted(found, key=lambda collection: collection.at)

    def add(self, entry: Entry) -> None:
        """Writes one entry. It needs no lock on the suite, which a long command may hold."""
        if self.other:
            require_free(self.other, "journal.jsonl")
            # Git ignores the lock by its name.
            lock = self.other.with_name(".journal") / ".jevcal.lock"
            with locked(lock, wait=10, busy=_BUSY), appending(self.other) as log:
                log.add(entry.as_json())
            return
        dated = [(entry.at, entry.as_json())]
        if entry.audit:
            list_new_files(self._folder.parent, write_records(self._audits, dated))
            return
        # As plain text, entries are so alike that git would take one that was joined away for
        # the old name of a later one, and report a conflict when two branches merge.
        write_records(self._recent, dated, pack=True)
        if len(files_in(self._recent)) >= _MOST_LOOSE_FILES:
            # The entry is safe, and the next one tries again.
            with suppress(InputError), self._packing_lock():
                self._join_recent_files()

    def collect(self, entries: Iterable[Entry]) -> int:
        """Copies entries from elsewhere into the suite's own journal, and counts the new ones."""
        known = {entry.identity for entry in _entries(self._own_files(), [])}
        new = _in_order(entry for entry in entries if entry.identity not in known)
        write_records(self._audits, ((e.at, e.as_json()) for e in new if e.audit))
        write_records(self._folder, ((e.at, e.as_json()) for e in new if not e.audit), pack=True)
        return len(new)

    def record_collection(self, collection: JournalCollection) -> None:
        write_records(self._collections, [(collection.at, collection.as_json())])

    def _packing_lock(self) -> AbstractContextManager[None]:
        return locked(self._folder / ".jevcal.lock", wait=0, busy=_BUSY)

    def _join_recent_files(self) -> list[PackedFile]:
        loose = files_in(self._recent)
        records = (pair for file in loose for pair in read_records(file, []))
        dated = ((checked(Entry, record, where).at, record) for where, record in records)
        forms = [form for file in loose for form in (file, packed(file)) if form.exists()]
        return _replace(forms, write_records(self._folder, dated, pack=True))

    def _split_single_file(self, rate: float, also: Collection[str]) -> list[PackedFile]:
        def records(*, drawn: bool) -> Iterator[tuple[Any, dict[str, Any]]]:
            for where, record in read_records(self._single_file, []):
                at = checked(Entry, record, where).at
                if _is_audit(record, rate, also) == drawn:
                    yield at, record | {"audit": True} if drawn else record

        if not self._single_file.is_file():
            return []
        written = write_records(self._audits, records(drawn=True))
        written += write_records(self._folder, records(drawn=False), pack=True)
        return _replace([self._single_file], written)

    def pack(self, rate: float, also: Collection[str] = ()) -> list[PackedFile]:
        """Joins the loose entries into compressed files, and splits any `journal.jsonl`.

        Nothing is lost. `rate` and `also` are as for `audits`.
        """
        if not (self._folder.is_dir() or self._single_file.is_file()):
            return []
        with self._packing_lock():
            done = (convert_log(file, unpack=False) for file in files_in(self._folder))
            return [
                *filter(None, done),
                *self._split_single_file(rate, also),
                *self._join_recent_files(),
            ]

    def unpack(self) -> list[PackedFile]:
        """Restores the compressed files as plain ones."""
        files = [*files_in(self._folder), *files_in(self._recent)]
        done = (convert_log(file, unpack=True) for file in files)
        return list(filter(None, done))


def _is_audit(record: dict[str, Any], rate: float, also: Collection[str]) -> bool:
    if (drawn := record.get("audit")) is not None:
        return bool(drawn)
    state_hash = str(record.get("state_hash"))
    return state_hash in also or bool(in_sample([state_hash], rate)[0])


def _replace(old: Sequence[Path], new: Sequence[Path]) -> list[PackedFile]:
    """Removes the `old` files, whose records are now in the `new` ones, and gives the sizes."""
    before = sum(file.stat().st_size for file in old)
    for file in old:
        with writing(file):
            file.unlink()
    # The old files don't map to single new ones, so the first stands for their whole size.
    return [
        PackedFile(
            path=str(file), bytes_before=0 if at else before, bytes_after=file.stat().st_size
        )
        for at, file in enumerate(new)
    ]
