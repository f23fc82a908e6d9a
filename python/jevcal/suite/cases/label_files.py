"""`labels/*.jsonl`: every answer that was given in `review`."""

import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field

from jevcal.base.files.models import Moment, checked
from jevcal.base.files.storage import appending, new_part, read_log
from jevcal.base.reasons import Reason
from jevcal.suite.cases.opinions import Opinion, standing


class LabelRecord(Opinion):
    """With `undoes`, it takes back the record of that id, and says nothing itself."""

    id: str = Field(default_factory=lambda: secrets.token_hex(8))
    at: Moment = Field(default_factory=lambda: datetime.now(UTC))
    case_id: str
    state_hash: str
    question: str
    undoes: str | None = None


class LabelFiles:
    def __init__(self, folder: Path, notes: list[Reason]) -> None:
        self._folder = folder / "labels"
        self.own_path = new_part(self._folder)
        self._sizes: dict[Path, int] = {}
        self._records: dict[str, dict[str, LabelRecord]] = defaultdict(dict)
        self.refresh(notes)

    def paths(self) -> list[Path]:
        # People sort these files into folders, as by reviewer.
        return sorted(self._folder.rglob("[!.]*.jsonl"))

    def refresh(self, notes: list[Reason]) -> set[str]:
        """Reads what other reviewers have added, and gives the states that it is about."""
        changed = set()
        for path in self.paths():
            if path != self.own_path and self._sizes.get(path) != (size := path.stat().st_size):
                self._sizes[path] = size
                for where, raw in read_log(path, notes):
                    record = checked(LabelRecord, raw, where)
                    if self._records[record.state_hash].setdefault(record.id, record) is record:
                        changed.add(record.state_hash)
        return changed

    def of(self, state_hash: str) -> dict[str, list[LabelRecord]]:
        """Per question, in the order given."""
        records = self._records.get(state_hash, {}).values()
        undone = {record.undoes for record in records}
        found = defaultdict(list)
        for record in sorted(records, key=lambda record: record.at):
            if record.undoes is None and record.id not in undone:
                found[record.question].append(record)
        return found

    def cases_outside(self, states: Collection[str]) -> list[str]:
        """The ids under which any other state has a label."""
        others = (self.of(state).values() for state in self._records if state not in states)
        return sorted({each[-1].case_id for own in others for each in own if standing(each)})

    def add(self, records: Sequence[LabelRecord]) -> None:
        """They are on disk when this returns. No other process writes this file."""
        with appending(self.own_path) as log:
            for record in records:
                log.add(record.model_dump(mode="json", exclude_defaults=True))
                self._records[record.state_hash][record.id] = record
