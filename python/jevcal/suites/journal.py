"""`journal.jsonl`: every change that `jevcal grade` was asked about."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

from jevcal.base.errors import InputError
from jevcal.base.reasons import Reason
from jevcal.data.read_options import PathLike
from jevcal.files.models import Record, checked
from jevcal.files.storage import appending, locked, read_log
from jevcal.gate.decision import IN_BAND, overall
from jevcal.gate.lines import GateVerdict
from jevcal.suites.runs.records import RequestRecord


class JournalGrade(Record):
    verdict: GateVerdict
    mode: str
    grade: float | None
    reason: str | None = None


class OldGrade(Record):
    verdict: Literal["pass", "fail", "escalate"] | None = None
    seconds: float | None = None
    cost: float | None = None


class Override(Record):
    """Someone's decision to let one commit through, and their reason."""

    by: str
    commit: str
    reason: str


class Entry(RequestRecord):
    id: str
    state: Any
    shadow: bool
    verdict: GateVerdict
    approved: bool | None = None
    questions: dict[str, JournalGrade]
    seconds: float
    cost: float
    priced: bool = True
    old: OldGrade = OldGrade()
    # Whether the gate could have approved it at all, had its grades been good.
    eligible: bool | None = None
    # Under `budget`: the sealed list and the certificate behind the lines.
    seal: str | None = None
    certificate: str | None = None
    # Under `budget`: whether it was drawn as an audit. No later change of the rate undoes that.
    audit: bool | None = None
    override: Override | None = None
    # The Action's artifact that it was collected from.
    artifact: int | None = None

    @property
    def identity(self) -> tuple[object, ...]:
        return self.id, self.state_hash, self.at, self.seconds

    @property
    def in_band(self) -> bool:
        return any(question.reason == IN_BAND for question in self.questions.values())

    @property
    def verdict_of_all(self) -> GateVerdict:
        """As if every question were in block mode."""
        return overall(question.verdict for question in self.questions.values())

    @property
    def acting(self) -> list[str]:
        return [name for name, question in self.questions.items() if question.mode != "shadow"]

    @property
    def gated(self) -> list[str]:
        """The questions that can stop a change or, while there are none, all of them."""
        return self.acting or list(self.questions)

    @property
    def gate_verdict(self) -> GateVerdict:
        return self.verdict if self.acting else self.verdict_of_all


def journal_path(folder: Path, given: PathLike | None) -> Path:
    return Path(given) if given else folder / "journal.jsonl"


def journal_files(path: Path) -> list[Path]:
    """A journal is one file, or a folder of them, such as a CI system's downloaded artifacts."""
    if path.is_dir():
        return sorted(path.rglob("[!.]*.jsonl"))
    return [path] if path.exists() else []


def add_entry(path: Path, entry: Entry) -> None:
    # Not the suite's lock, which a long command may hold. Git ignores both by their name.
    lock = path.with_name(".journal") / ".jevcal.lock"
    with locked(lock, wait=10, busy="another jevcal is writing here"), appending(path) as log:
        log.add(entry.as_json())


def entries_in(path: Path, notes: list[Reason]) -> list[Entry]:
    records = (record for file in journal_files(path) for record in read_log(file, notes))
    entries = [checked(Entry, raw, where) for where, raw in records]
    if not path.is_dir():
        return entries
    # An entry may have been downloaded twice, and the files' names say nothing of their order.
    return sorted({entry.identity: entry for entry in entries}.values(), key=lambda e: e.at)


def read_journal(path: Path, notes: list[Reason]) -> list[Entry]:
    if not (entries := entries_in(path, notes)):
        raise InputError(
            f"{path}: no changes have been graded yet. Start with `jevcal grade --shadow`."
        )
    return entries


def once_each(entries: Iterable[Entry]) -> dict[str, Entry]:
    """By state hash: a change's latest entry that was answered, or else its latest."""
    answered_last = sorted(entries, key=lambda entry: entry.error is None)
    return {entry.state_hash: entry for entry in answered_last}
