"""All of a suite's runs. Each is read at most once."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from jevcal.base.errors import InputError
from jevcal.base.files.json import parse_json
from jevcal.model.model_names import is_stand_in
from jevcal.suite.cases.case import Case
from jevcal.suite.runs.coverage import RunCoverage
from jevcal.suite.runs.files import files_of, log_paths, log_stretches
from jevcal.suite.runs.log import CasePlaces, RunLog

_STRETCH_BYTES = 2**22
_KEY = b'"question_hashes"'
_WORDINGS = re.compile(_KEY + rb"(?:: ?(\{[^{}]*\}))?")


def _wordings_in(path: Path) -> set[bytes]:
    """Gives each distinct text of a log's `question_hashes`, and b"" for one it can't delimit."""
    found: set[bytes] = set()
    for file in files_of(path):
        for _, content in log_stretches(file, _STRETCH_BYTES):
            first = _WORDINGS.search(text := bytes(content))
            # Nearly always, every line asks the same, and counting is much quicker than matching.
            is_uniform = first and first[1] and text.count(first[0]) == text.count(_KEY)
            found.update([first[1]] if first and is_uniform else _WORDINGS.findall(text))
    return found


class RunLogs:
    def __init__(self, folder: Path, cases: Sequence[Case], hashes: Mapping[str, str]) -> None:
        self.folder = folder
        self.cases = cases
        self._hashes = hashes
        self._read: dict[Path, RunLog] = {}
        self._only: dict[str, Path] | None = None

    @cached_property
    def places(self) -> CasePlaces:
        return CasePlaces.of(self.cases)

    def limit_to(self, runs: Collection[str]) -> None:
        """From now on, treats every other run as if its log were gone."""
        self._only = {run: path for run, path in self.by_name.items() if run in runs}

    @property
    def by_name(self) -> dict[str, Path]:
        """Each run's log, oldest first."""
        if self._only is not None:
            return self._only
        return {path.stem: path for path in log_paths(self.folder)}

    @property
    def paths(self) -> list[Path]:
        return list(self.by_name.values())

    @property
    def names(self) -> list[str]:
        return list(self.by_name)

    def named(self, run: str | None) -> RunLog:
        return self[self.folder / "runs" / f"{run}.jsonl"]

    def coverage(self, path: Path) -> RunCoverage:
        return RunCoverage(self.cases, self._hashes).read(self[path])

    def is_of_stand_in(self, path: Path) -> bool:
        return any(map(is_stand_in, self[path]["requested_model"].values))

    @property
    def end_in_simulation(self) -> bool:
        """Whether the newest run is one of `--simulate`, in the place of a real model."""
        return any(map(self.is_of_stand_in, self.paths[-1:]))

    def __getitem__(self, path: Path) -> RunLog:
        if path not in self._read:
            self._read[path] = RunLog(path)
        return self._read[path]

    def _holds_only(self, path: Path, hashes: Mapping[str, str]) -> bool:
        """A quick look for other wordings, which most logs don't have."""
        if self._only is not None:
            # A status parses these logs anyway, and reports a damaged one when it gets there.
            with suppress(InputError):
                self[path]
        if path in self._read:
            asked = self[path]["question_hashes"].values
        elif b"" in (found := _wordings_in(path)):
            return False
        else:
            asked = [parse_json(text.decode(errors="replace"), path) for text in found]
        return all(hashes.get(name) == wording for each in asked for name, wording in each.items())

    @cached_property
    def worded(self) -> dict[str, list[str]]:
        """Per question, the cases that any log has answers for under another wording."""
        hashes = self._hashes
        marks: dict[str, set[str]] = defaultdict(set)
        logs = (self[path] for path in self.paths if not self._holds_only(path, hashes))
        for log, name in ((each, name) for each in logs for name in each.questions):
            wordings = log["question_hashes"]
            for code, asked in enumerate(wordings.values):
                # A question that is gone may be any of today's under an earlier id.
                todays = [name] if name in hashes else hashes.keys() - asked.keys()
                if others := [today for today in todays if hashes[today] != asked.get(name)]:
                    rows = log.answered(name) & (wordings.codes == code)
                    columns = log["case_id"], log["state_hash"]
                    found = {mark for each in columns for mark in each.take(rows).per_row(object)}
                    for today in others if found else ():
                        marks[today] |= found
        return {
            name: [case.id for case in self.cases if case.id in found or case.state_hash in found]
            for name, found in marks.items()
        }
