"""A range of history as changes, and one pull request as the same kind of state."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from jevcal.base.errors import InputError, counted, quoted
from jevcal.base.reasons import Reason
from jevcal.git.changes import GitChange, changes_of, remarks_on
from jevcal.git.repository import Commit, Repository
from jevcal.git.snapshot import suites_in
from jevcal.model.config import GitSettings
from jevcal.model.diffs.path_patterns import matches

_MERGE_SUBJECT = re.compile(r"Merge (pull request #\d+|branch '.*'|remote-tracking branch|PR )")
_PULL_NUMBER = re.compile(r" \(#\d+\)$")


def title_of(commit: Commit) -> str:
    """A pull request's, which forges put in a merge's body, or before a squash's number."""
    lines = [line for line in commit.body.splitlines() if line.strip()]
    if len(commit.parents) > 1 and lines and _MERGE_SUBJECT.match(commit.subject):
        return lines[0].strip()
    return _PULL_NUMBER.sub("", commit.subject)


def is_kept(settings: GitSettings, path: str) -> bool:
    """Whether `include` and `exclude` leave this file in a change."""
    is_included = not settings.include or any(matches(each, path) for each in settings.include)
    return is_included and not any(matches(each, path) for each in settings.exclude)


@dataclass(frozen=True, kw_only=True)
class GitHistory:
    """The changes of a range, and notes on the commits that gave none."""

    changes: list[GitChange]
    notes: list[Reason]


def _has_skipped_author(
    repository: Repository, base: str, head: Commit, settings: GitSettings
) -> bool:
    """A merge's own author is whoever merged it, so the commits that it brings count too."""
    if not settings.skip_authors:
        return False
    is_single = head.parents == [base] or not head.parents
    commits = [head] if is_single else repository.commits(f"{base}..{head.id}")
    return any(settings.skips(commit.author) for commit in commits)


def read_history(repository: Repository, revisions: str, settings: GitSettings) -> GitHistory:
    """A change per commit or, for pull requests, per step of the main line."""
    commits = repository.commits(revisions, *(["--first-parent"] if settings.pull_requests else []))
    cut_off = [commit for commit in commits if repository.is_cut_off(commit)]
    merges = [c for c in commits if len(c.parents) > 1 and not settings.pull_requests]
    later = (commit for commit in commits if commit.parents)
    bots = [c for c in later if _has_skipped_author(repository, c.parents[0], c, settings)]
    skipped = {commit.id for commit in (*cut_off, *merges, *bots)}
    steps = [commit for commit in commits if commit.id not in skipped]

    titles = [title_of(step) if settings.pull_requests else None for step in steps]
    keeps = partial(is_kept, settings)
    found = changes_of(repository, steps, titles, keeps=keeps, suite=repository.suite_paths)
    notes = list(remarks_on(found))
    if merges:
        message = f"Skipped {counted(len(merges), 'merge')}. --pull-requests makes a case of each."
        notes.append(Reason.note(message))
    if bots:
        message = (
            f"Skipped {counted(len(bots), 'change')} by skipped authors. "
            "The gate never approves theirs."
        )
        notes.append(Reason.note(message))
    if cut_off:
        count = counted(len(cut_off), "commit")
        message = f"Skipped {count} whose parents this shallow clone lacks."
        notes.append(Reason.note(message))
    if empty := sum(not change.state for change in found):
        kept = " that the path filters keep" if settings.include or settings.exclude else ""
        message = f"Skipped {counted(empty, 'commit')} with no changes{kept}."
        notes.append(Reason.note(message))
    if not (changes := [change for change in found if change.state]):
        raise InputError(
            f"{quoted(revisions)} holds no commits with changes. Give a range such as "
            f"main~50..main. {' '.join(note.message for note in notes)}".strip()
        )
    return GitHistory(changes=changes, notes=notes)


def _last_with_changes(repository: Repository, commit: Commit) -> Commit:
    """Passes over empty commits, whose subjects would make a new change of the same diff."""
    while len(commit.parents) == 1:
        trees = repository.text("rev-parse", f"{commit.id}^{{tree}}", f"{commit.id}~^{{tree}}")
        if len(set(trees.split())) > 1:
            break
        (commit,) = repository.commits(commit.parents[0], "--max-count=1")
    return commit


def _edits_a_moved_file(repository: Repository, start: str, base: str, head: Commit) -> bool:
    """Whether the branch changes a file that the base no longer has. Git would follow a move."""

    def paths(end: str, kinds: str) -> set[bytes]:
        options = ("-r", "-z", "--name-only", "--no-renames", f"--diff-filter={kinds}")
        return set(repository.run("diff-tree", *options, start, end).split(b"\0")[:-1])

    tip = repository.text("rev-parse", "--verify", "--end-of-options", f"{base}^{{commit}}")
    return tip != start and not paths(tip, "D").isdisjoint(paths(head.id, "MT"))


def read_range(
    repository: Repository,
    revisions: str,
    settings: GitSettings,
    title: str | None,
    suite: Sequence[str] | None,
) -> GitChange:
    """What HEAD adds since it left BASE, for `BASE..HEAD`; or one commit's own step.

    Where the `suite`'s paths are not known, those of any suite in BASE are left out.
    """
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
    title = (
        (title or title_of(_last_with_changes(repository, commit))).strip()
        if settings.pull_requests
        else None
    )
    suite = suites_in(repository, start) if suite is None else suite
    step = commit._replace(parents=[start]) if dots else commit
    keeps = partial(is_kept, settings)
    (change,) = changes_of(repository, [step], [title], keeps=keeps, suite=suite)
    found_too = {
        "ineligible": _has_skipped_author(repository, start, commit, settings),
        "moved_on_base": dots and _edits_a_moved_file(repository, start, base or "HEAD", commit),
    }
    return replace(change, remarks=(*change.remarks, *filter(found_too.get, found_too)))
