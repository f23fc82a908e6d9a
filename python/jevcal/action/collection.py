"""Collects the journal's entries from the artifacts that the pull requests' jobs uploaded."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from jevcal.action.github import HostedRepository
from jevcal.action.settings import ActionSettings
from jevcal.base.errors import InputError, counted
from jevcal.gate.collecting import collect_entries, pack_journal
from jevcal.git.github.client import GitHubError
from jevcal.suite.journal import Entry, Journal, entries_in
from jevcal.suite.journal_entry import JournalCollection
from jevcal.suite.suite import Suite

# An artifact may be listed some time after it was made, and clocks differ.
_MARGIN = timedelta(days=1)
_GONE = (404, 410)


def _with_cure(error: GitHubError) -> str:
    if error.wait is not None:
        return f"{error} Commit what was collected, and run the job again in an hour."
    cure = "Run the job again." if error.may_work_later else "Grant the job `actions: read`."
    return f"{error} {cure}"


class _Downloads:
    """Downloads artifacts, and keeps what has arrived even if GitHub then fails."""

    def __init__(self, settings: ActionSettings) -> None:
        self._settings = settings
        self._github = HostedRepository(settings)
        self.entries: list[Entry] = []
        self.read: list[int] = []
        self.lost: list[int] = []
        self.failure = ""

    def _read(self, artifact: int) -> None:
        file = self._settings.journal
        try:
            file.write_bytes(self._github.file_in(artifact, file.name))
            entries = entries_in(file, [])
        except InputError:
            entries = []
        except GitHubError as error:
            if error.status not in _GONE:
                raise
            entries = []
        self.entries += entries
        (self.read if entries else self.lost).append(artifact)

    def fetch_new(self, earlier: list[JournalCollection]) -> None:
        """Fetches each artifact that the `earlier` collections have not dealt with."""
        done = {artifact for collection in earlier for artifact in collection.artifacts}
        clean = [c.at - _MARGIN for c in earlier if c.failure is None and c.artifacts]
        name = f"{self._settings.suite_tag}-journal"
        try:
            for artifact in self._github.artifacts(name, since=max(clean, default=None)):
                if artifact.id in done:
                    continue
                if artifact.is_expired:
                    self.lost.append(artifact.id)
                else:
                    self._read(artifact.id)
        except GitHubError as error:
            self.failure = _with_cure(error)


def collect_artifacts(settings: ActionSettings, folder: Path) -> tuple[int, JournalCollection]:
    """Adds new entries to the suite's journal. Gives their number, and the record of the attempt.

    An artifact that is lost for good spoils only this collection, so that the next can be clean.
    """
    started = datetime.now(UTC)
    downloads = _Downloads(settings)
    downloads.fetch_new(Journal(folder).collections())
    failures = [downloads.failure] if downloads.failure else []
    if downloads.lost:
        failures.append(
            f"{counted(len(downloads.lost), 'artifact')} expired or could not be read, and any "
            "audits in them are lost. Commit this record of it, and run the job again."
        )
    collection = JournalCollection(
        at=started,
        artifacts=sorted([*downloads.read, *downloads.lost]),
        failure=" ".join(failures) or None,
    )
    pack_journal(folder)
    return collect_entries(Suite(folder), downloads.entries, collection), collection
