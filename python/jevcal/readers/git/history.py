"""A range of history as changes, and one pull request as the same kind of state."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from jevcal.base.errors import InputError, counted, quoted
from jevcal.base.reasons import Reason
from jevcal.data.config import GitSettings
from jevcal.readers.git.changes import GitChange, change_between, remarks_on
from jevcal.readers.git.repository import Commit, Repository

_MERGE_SUBJECT = re.compile(r"Merge (pull request #\d+|branch '.*'|remote-tracking branch|PR )")
PULL_NUMBER = re.compile(r" \(#\d+\)$")


def title_of(commit: Commit) -> str:
    """A pull request's, which forges put in a merge's body, or before a squash's number."""
    lines = [line for line in commit.body.splitlines() if line.strip()]
    if len(commit.parents) > 1 and lines and _MERGE_SUBJECT.match(commit.subject):
        return lines[0].strip()
    return PULL_NUMBER.sub("", commit.subject)


def pathspecs(settings: GitSettings) -> list[str]:
    """As in .gitignore: a pattern with no slash inside it matches at any depth."""

    def specs(pattern: str, magic: str) -> list[str]:
        if (pattern := pattern.strip()).startswith("!"):
            raise InputError(
                f"{quoted(pattern)}: a path filter can't be negated. Narrow the others."
            )
        name = pattern.rstrip("/")
        name = name.lstrip("/") if "/" in name else f"**/{name}"
        as_file = [] if pattern.endswith("/") else [f":({magic}){name}"]
        return [*as_file, f":({magic}){name}/**"]

    return [
        *(spec for pattern in settings.include for spec in specs(pattern, "top,glob")),
        *(spec for pattern in settings.exclude for spec in specs(pattern, "top,glob,exclude")),
    ]


@dataclass(frozen=True, kw_only=True)
class GitHistory:
    """`steps` are the commits that were read, and `changes` those of them that left a state."""

    steps: list[Commit]
    changes: list[GitChange]
    notes: list[Reason]


def read_history(repository: Repository, revisions: str, settings: GitSettings) -> GitHistory:
    """A change per commit or, for pull requests, per step of the main line."""
    commits = repository.commits(revisions, *(["--first-parent"] if settings.pull_requests else []))
    cut_off = [commit for commit in commits if repository.is_cut_off(commit)]
    merges = [c for c in commits if len(c.parents) > 1 and not settings.pull_requests]
    skipped = {commit.id for commit in (*cut_off, *merges)}
    steps = [commit for commit in commits if commit.id not in skipped]

    suite = repository.suite_paths

    def change_of(commit: Commit) -> GitChange:
        title = title_of(commit) if settings.pull_requests else None
        base = next(iter(commit.parents), None)
        return change_between(
            repository, base, commit.id, title=title, paths=pathspecs(settings), suite=suite
        )

    # The time goes to waiting for git.
    with ThreadPoolExecutor() as pool:
        found = list(pool.map(change_of, steps))
    notes = list(remarks_on(found))
    if merges:
        message = f"Skipped {counted(len(merges), 'merge')}. --pull-requests makes a case of each."
        notes.append(Reason("merges_skipped", message))
    if cut_off:
        message = (
            f"Skipped {counted(len(cut_off), 'commit')} whose parents this shallow clone lacks."
        )
        notes.append(Reason("shallow_clone", message))
    if empty := sum(not change.state for change in found):
        kept = " that the path filters keep" if pathspecs(settings) else ""
        notes.append(
            Reason("empty_commits", f"Skipped {counted(empty, 'commit')} with no changes{kept}.")
        )
    if not (changes := [change for change in found if change.state]):
        raise InputError(
            f"{quoted(revisions)} holds no commits with changes. Give a range such as "
            f"main~50..main. {' '.join(note.message for note in notes)}".strip()
        )
    return GitHistory(steps=steps, changes=changes, notes=notes)


def read_range(
    repository: Repository,
    revisions: str,
    settings: GitSettings,
    title: str | None,
    suite: Sequence[str],
) -> GitChange:
    """What HEAD adds since it left BASE, for `BASE..HEAD`; or one commit's own step."""
    base, dots, head = revisions.replace("...", "..").rpartition("..")
    head = head or "HEAD"
    if not (found := repository.commits(head, "--max-count=1")):
        raise InputError(f"{quoted(head)} is no commit. Give a range such as main..HEAD.")
    (commit,) = found
    if dots:
        start = repository.text("merge-base", "--end-of-options", base or "HEAD", commit.id)
    elif repository.is_cut_off(commit):
        raise InputError(
            f"this shallow clone lacks the parent of {quoted(head)}. Fetch more history."
        )
    else:
        start = next(iter(commit.parents), repository.empty_tree)
    title = (title or title_of(commit)).strip() if settings.pull_requests else None
    return change_between(
        repository, start, commit.id, title=title, paths=pathspecs(settings), suite=suite
    )
