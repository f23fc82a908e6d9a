"""Builds each past pull request's state from git, as the gate would have seen it."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from jevcal.base.errors import InputError, counted, listed
from jevcal.base.reasons import Reason
from jevcal.git.changes import GitChange, remarks_on
from jevcal.git.github.pulls import FirstReview
from jevcal.git.history import read_range
from jevcal.git.repository import Repository
from jevcal.git.snapshot import has_commit
from jevcal.model.config import GitSettings
from jevcal.stats.progress import tell

_FETCHED_AT_ONCE = 50


def case_id(pull: FirstReview) -> str:
    return f"pr-{pull.number}"


def _fetch(repository: Repository, names: Sequence[str]) -> bool:
    """Brings the objects, and writes no ref."""
    with suppress(InputError):
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--refmap=")
        repository.run("fetch", *options, "origin", *names, GIT_TERMINAL_PROMPT="0")
        return True
    return False


def _fetch_missing(repository: Repository, pulls: Sequence[FirstReview]) -> None:
    def missing(among: Iterable[FirstReview]) -> list[str]:
        commits = {commit for pull in among if pull.head for commit in (pull.head, pull.base)}
        return sorted(commit for commit in commits if not has_commit(repository, commit))

    if not (wanted := missing(pulls)) or _fetch(repository, wanted):
        return
    # One lost commit fails the whole fetch. A pull request's own ref outlives even its fork.
    for pull in pulls:
        if missing([pull]):
            _fetch(repository, [f"refs/pull/{pull.number}/head"])
        for commit in missing([pull]):
            _fetch(repository, [commit])


def _change_of(
    repository: Repository, pull: FirstReview, settings: GitSettings
) -> GitChange | None:
    # Where the base already holds the pull request, the line before its merge does not.
    for base in (pull.base, *([f"{pull.merge}^"] if pull.merge else [])) if pull.head else ():
        with suppress(InputError):
            if repository.text("merge-base", base, pull.head or "") != pull.head:
                revisions, suite = f"{base}..{pull.head}", repository.suite_paths
                change = read_range(repository, revisions, settings, pull.title, suite)
                return replace(change, id=case_id(pull))
    return None


def read_pulls(
    repository: Repository, pulls: Sequence[FirstReview], settings: GitSettings
) -> tuple[list[GitChange], list[Reason]]:
    if repository.is_shallow:
        raise InputError(
            "a shallow clone can't tell where branches parted. Run `git fetch --unshallow`."
        )
    kept = [pull for pull in reversed(pulls) if not settings.skips(pull.author)]
    found: list[GitChange | None] = []
    for start in range(0, len(kept), _FETCHED_AT_ONCE):
        tell(f"{start:,} of {len(kept):,} pull requests read from git")
        _fetch_missing(repository, batch := kept[start : start + _FETCHED_AT_ONCE])
        with ThreadPoolExecutor() as pool:
            found += pool.map(lambda pull: _change_of(repository, pull, settings), batch)
    changes = [change for change in found if change and change.state]
    notes = list(remarks_on(changes))
    if lost := [case_id(pull) for pull, change in zip(kept, found, strict=True) if change is None]:
        message = (
            f"Could not recover {counted(len(lost), 'pull request')} as first reviewed, since "
            f"GitHub or the clone's origin lacks a commit: {listed(lost)}."
        )
        notes.append(Reason.note(message))
    if bots := len(pulls) - len(kept):
        message = f"Skipped {counted(bots, 'pull request')} by skipped authors."
        notes.append(Reason.note(message))
    if empty := len(kept) - len(lost) - len(changes):
        message = f"Skipped {counted(empty, 'pull request')} with no changes to grade."
        notes.append(Reason.note(message))
    return changes, notes
