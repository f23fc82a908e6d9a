"""`Gate`, which applies saved lines to replies that a program got by itself."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self

from jevcal.base.errors import InputError, quoted
from jevcal.base.reasons import Reason
from jevcal.gate.decision import Decision, ProposedChange, decide
from jevcal.model.status import (
    DEFAULT_MAX_AGE_DAYS,
    Status,
    require_age_limit,
    status_of_file,
    unreadable,
)
from jevcal.model.thresholds_reader import read_thresholds

# A suite's status is computed again after this long, even if none of its files has changed.
_KEPT_FOR = timedelta(minutes=1)
# In any other folder, only a new or removed file shows at once.
_WATCHED_FOLDERS = ("ledger", "labels", "cases", "runs", "journal", "looks")
_UNKNOWN_AUTHOR = Reason(
    "ineligible",
    "The suite skips some authors. Say that this change is by none of them with `eligible=True`.",
)


def _is_suite(folder: Path) -> bool:
    """Any one sign will do, so that losing a file never turns a suite's lines into bare ones."""
    has_cases = (folder / "jevcal.toml").exists() and (folder / "cases.jsonl").exists()
    return has_cases or (folder / "ledger.jsonl").exists() or (folder / "ledger").is_dir()


def _sizes_and_times(folder: str | Path) -> Iterator[tuple[str, int, int]]:
    """Describes a suite's files, so that any change to them shows without reading one."""
    with os.scandir(folder) as entries:
        for entry in (each for each in entries if not each.name.startswith(".")):
            if entry.is_dir(follow_symlinks=False) and entry.name in _WATCHED_FOLDERS:
                yield from _sizes_and_times(entry.path)
            else:
                found = entry.stat(follow_symlinks=False)
                yield entry.path, found.st_size, found.st_mtime_ns


class Gate:
    """Applies saved lines to API replies: `Gate.load("thresholds.toml").decide(reply).approved`.

    Lines that lie in a suite approve only while `check` passes on that suite. Any others
    approve by their certificate, within the age limit.
    """

    def __init__(self, path: Path, max_age_days: float) -> None:
        self._path = path.absolute()
        self._max_age_days = require_age_limit(max_age_days)
        self._saved = read_thresholds(path)
        if not self._saved.questions:
            raise InputError(f"{path}: has no questions. Write it with `jevcal calibrate`.")
        folders = [self._path.parent, path.resolve().parent]
        if self._saved.are_from_a_suite:
            # A copy further down, as `calibrate --out` writes one, is still that suite's.
            folders += path.resolve().parents
        self._suite = next(filter(_is_suite, folders), None)
        self._last: tuple[datetime, object, Status] | None = None

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], *, max_age_days: float = DEFAULT_MAX_AGE_DAYS
    ) -> Self:
        """Reads the `thresholds.toml` at `path`. Its lines approve for `max_age_days`."""
        return cls(Path(path), max_age_days)

    @property
    def status(self) -> Status:
        """What the lines may do now: `may_approve`, `may_block`, `objections` and `summary`."""
        now = datetime.now(UTC)
        if self._suite is None:
            return status_of_file(self._saved, now, self._max_age_days)
        try:
            files: object = sorted(_sizes_and_times(self._suite))
        except OSError:
            files = object()
        if self._last is None or self._last[1] != files or now - self._last[0] > _KEPT_FOR:
            self._last = now, files, self._status_in(self._suite, now)
        return self._last[2]

    def _status_in(self, suite: Path, now: datetime) -> Status:
        """Reads the lines again too, since they may have been saved anew."""
        # Lines with no suite need none of the libraries that reading one takes.
        from jevcal.gate.status import status_of_suite

        try:
            self._saved = read_thresholds(self._path)
        except InputError as error:
            return unreadable(self._saved, error)
        return status_of_suite(suite, self._saved, now, max_age_days=self._max_age_days)

    def decide(
        self,
        reply: Any,
        *,
        state: object = None,
        questions: Mapping[str, Any] | None = None,
        eligible: bool | None = None,
    ) -> Decision:
        """Decides on one `reply`, which is a dict or the official SDK's object.

        A missing or impossible answer escalates its question. A reply from any model but the
        calibrated one escalates everything. A reply doesn't say what was asked: give the request's
        `state` and `questions` too, and an empty state, another shape or another wording escalates.

        Lines that rest on a table's `eligible` column, or on a suite that skips authors, approve a
        change only if you say that it is `eligible`.
        """
        body = reply.model_dump() if hasattr(reply, "model_dump") else reply
        if not isinstance(body, Mapping):
            raise InputError(f"a reply must be a dict or the SDK's object, not {quoted(reply)}.")
        status = self.status
        doubts = [_UNKNOWN_AUTHOR] if status.skips_authors and eligible is None else []
        is_eligible = None if eligible is None else bool(eligible)
        change = ProposedChange(
            state=state, questions=questions, is_eligible=is_eligible, doubts=doubts
        )
        decision = decide(status, change, body)
        if decision.approved and state is not None and self._suite:
            from jevcal.gate.first_grades import EarlierJobs, FirstGrades
            from jevcal.suite.journal import Journal

            # A state that JSON can't hold is in no journal.
            with suppress(TypeError, ValueError):
                earlier = FirstGrades(Journal(self._suite), EarlierJobs(), state, {})
                doubts = list(earlier.doubts(status.thresholds))
                return decide(status, replace(change, doubts=doubts), body)
        return decision
