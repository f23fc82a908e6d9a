"""Changes that history suggests were bad: reverted, or rewritten by a fix. Never labels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from jevcal.data.config import GitSettings
from jevcal.diffs.parser import parse_diff
from jevcal.readers.git.history import PULL_NUMBER, title_of
from jevcal.readers.git.repository import Commit, Repository

_REVERTS = re.compile(r"This reverts commit ([0-9a-f]{40,64})")
_REVERT_TITLE = re.compile(r'Revert "(.*)"')
_FIX = re.compile(r"\b(fix(e[sd])?|bug(fix)?|hotfix|regression)\b", re.IGNORECASE)
_COSMETIC = re.compile(r"\b(typos?|spelling|lint(ing)?|format(ting)?|docs?)\b", re.IGNORECASE)
# A fix that touches more files than this is a clean-up, and says little about any of them.
_MOST_FILES_IN_A_FIX = 20


def _with_their_commits(
    repository: Repository, steps: Sequence[Commit]
) -> Iterator[tuple[Commit, Commit]]:
    """Each step with itself, and a merge with each commit that it brought in."""
    if not steps:
        return
    # One listing serves every merge, since each brings what no earlier one has.
    boundary = f"{steps[0].parents[0]}.." if steps[0].parents else ""
    is_merging = any(len(step.parents) > 1 for step in steps)
    listing = repository.commits(boundary + steps[-1].id) if is_merging else []
    unclaimed = {commit.id: (at, commit) for at, commit in enumerate(listing)}

    def claim(tips: Iterable[str]) -> list[Commit]:
        found, waiting = [], list(tips)
        while waiting:
            if pair := unclaimed.pop(waiting.pop(), None):
                found.append(pair)
                waiting += pair[1].parents
        return [commit for _, commit in sorted(found)]

    for step in steps:
        yield step, step
        claim(step.parents[:1])
        yield from ((step, commit) for commit in claim(step.parents[1:]))


def _reverts(repository: Repository, steps: Sequence[Commit]) -> Iterator[tuple[str, str]]:
    step_of: dict[str, str] = {}
    for step, commit in _with_their_commits(repository, steps):
        title = title_of(commit)
        by_title = _REVERT_TITLE.fullmatch(title)
        named = _REVERTS.findall(commit.body) or (by_title.groups() if by_title else ())
        for name in named:
            # What a pull request takes back before it is merged never landed.
            if (earlier := step_of.get(PULL_NUMBER.sub("", name), name)) != step.id:
                yield earlier, f"Reverted by {step.id[:12]}"
        step_of[commit.id] = step_of[title] = step.id


def _rewritten_lines(diff: bytes) -> dict[str, list[str]]:
    """Per file, the ranges of its earlier lines, as `git blame` takes them."""
    found = {
        file.old_path: [f"-L{h.old_start},+{h.old_count}" for h in file.hunks if h.old_count]
        for file in parse_diff(diff.decode(errors="replace")).files
        if file.old_path
    }
    return {name: ranges for name, ranges in found.items() if ranges}


def _fixes(
    repository: Repository, steps: Sequence[Commit], settings: GitSettings
) -> Iterator[tuple[str, str]]:
    def rewritten_by(fix: Commit, diff: bytes) -> list[str]:
        files = _rewritten_lines(diff)
        blame = partial(repository.blamed, fix.parents[0], main_line=settings.pull_requests)
        each = files.items() if len(files) <= _MOST_FILES_IN_A_FIX else ()
        return [commit for name, ranges in each for commit in blame(name, ranges)]

    titles = {step.id: title_of(step) for step in steps}
    named_fixes = (step for step in steps if step.parents and _FIX.search(titles[step.id]))
    fixing = [step for step in named_fixes if not _COSMETIC.search(titles[step.id])]
    diffs = repository.diffs(fixing, "--unified=0")
    with ThreadPoolExecutor() as pool:
        found = pool.map(rewritten_by, fixing, diffs)
    for fix, commits in zip(fixing, found, strict=True):
        hint = f"Rewritten by the fix {fix.id[:12]}: {titles[fix.id]}"
        yield from ((commit, hint) for commit in commits)


def find_hints(
    repository: Repository, steps: Sequence[Commit], settings: GitSettings
) -> dict[str, list[str]]:
    """By a case's id, which may be that of a commit from before these steps."""
    hints: dict[str, dict[str, None]] = defaultdict(dict)
    for commit, hint in (*_reverts(repository, steps), *_fixes(repository, steps, settings)):
        hints[commit[:12]][hint] = None
    return {name: list(found) for name, found in hints.items()}
