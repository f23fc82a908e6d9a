"""What a diff doesn't show the grader, and whether it edits the gate itself."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from hashlib import sha1, sha256
from pathlib import Path, PurePosixPath
from typing import Any

from jevcal.base.errors import listed, quoted
from jevcal.base.reasons import Reason
from jevcal.model.diffs.credentials import mask_credentials, masked_kinds
from jevcal.model.diffs.parser import Diff, FileDiff, Hunk, parse_diff
from jevcal.model.diffs.persuasion import text_for_reviewers

# Git's modes for a regular file and an executable one. Any other, such as a link's or a
# submodule's, stands for content that is somewhere else.
_PLAIN_MODES = ("100644", "100755")
_MODE = re.compile(r"(?:index \S+|(?:old|new|new file|deleted file) mode) (\d+)\s*")
_NEW_CONTENT_ID = re.compile(r"index [0-9a-f]+\.\.([0-9a-f]{7,})")
_POINTER = re.compile(
    r"[-+ ](Subproject commit [0-9a-f]{40}|version https://\S*(git-lfs|hawser)|"
    r"oid sha256:[0-9a-f]{64}\s*$|/annex/objects/)"
)
_SUBMODULE_SUMMARY = re.compile(r"Submodule \S+ [0-9a-f]+\.\.")
_ONLY_NAMED = re.compile(r"Only in .+: .+")
_STATISTICS = re.compile(r" \d+ files? changed(, \d+ \w+\([+-]\))*")
# An editor that trims blank lines can take this many from the end of a diff.
_CONTEXT_LINES = 3
_GATE_FILE = re.compile(
    r"(^|/)((CODEOWNERS|(jevcal|thresholds)\.toml|\.gitlab-ci\.yml)$"
    r"|\.(github|gitea|forgejo)/(workflows|actions)/)",
    re.IGNORECASE,
)
# What a suite keeps in its folder. They are named only for a suite at the top of a repository.
SUITE_FILES = (
    *("jevcal.toml", "thresholds.toml", "cases.jsonl", "known-bad.jsonl", "ledger.jsonl"),
    *("journal.jsonl", "archive.jsonl"),
    *("cases", "journal", "labels", "ledger", "looks", "runs", "states", "trials"),
)


# Each rule of eligibility asks about the same change in turn.
_parsed = lru_cache(maxsize=4)(parse_diff)


def diffs_in(state: Any) -> Iterator[Diff]:
    """Parses every text in a state, however deep it lies. Callers share what it gives."""
    if isinstance(state, str):
        yield _parsed(state)
    elif isinstance(state, dict | list):
        for part in state.values() if isinstance(state, dict) else state:
            yield from diffs_in(part)


def first_diff_in(state: Any) -> tuple[str | None, Diff]:
    """Gives a state's diff and, if the state is an object, the key that holds it."""
    texts = state.items() if isinstance(state, dict) else [(None, state)]
    diffs = ((key, parse_diff(text)) for key, text in texts if isinstance(text, str))
    with_files = (pair for pair in diffs if any(file.path for file in pair[1].files))
    return next(with_files, (None, Diff()))


def is_pointer(file: FileDiff) -> bool:
    modes = (found[1] for line in file.header if (found := _MODE.fullmatch(line)))
    is_plain = all(mode in _PLAIN_MODES for mode in modes)
    is_for_dvc = (file.path or "").endswith(".dvc")
    return not is_plain or is_for_dvc or any(map(_POINTER.match, file.lines))


def _is_shown_whole(file: FileDiff) -> bool:
    """Whether the lines in a diff are the whole new file, by the id that git gives its content."""
    ids = (found[1] for line in file.header if (found := _NEW_CONTENT_ID.match(line)))
    lines = [line for line in file.lines if line[:1] in ("+", " ")]
    text = "".join(f"{line[1:]}\n" for line in lines).encode(errors="replace")
    blobs = (b"blob %d\0%b" % (len(each), each) for each in (text, text.removesuffix(b"\n")))
    possible = [digest(blob).hexdigest() for blob in blobs for digest in (sha1, sha256)]
    return any(each.startswith(content_id) for content_id in ids for each in possible)


def _changes_kind_unseen(file: FileDiff) -> bool:
    """Whether a file gets another ending or becomes executable, and is not shown whole.

    A sample that is renamed to a script starts to run, lines that the diff leaves out included.
    """
    endings = {PurePosixPath(path).suffix for path in file.paths} if file.is_moved else set()
    becomes_executable = "new mode 100755" in file.header
    return (len(endings) > 1 or becomes_executable) and not _is_shown_whole(file)


def _added_credentials(state: Any) -> list[str]:
    """Names the kinds of credential in a change's title and in the lines that it adds."""
    lines = []
    for diff in diffs_in(mask_credentials(state)):
        lines += diff.lead
        for file in diff.files:
            # With no header, a line that begins with a space may be indented, and not context.
            old_marks = ("-", " ") if file.header else ("-",)
            lines += (line for line in file.lines if not line.startswith(old_marks))
    return sorted({kind for line in lines for kind in masked_kinds(line)})


def _is_cut_off(file: FileDiff) -> bool:
    """Whether a diff that git wrote ends before its last hunk does."""
    if not (file.hunks and any(line.startswith("index ") for line in file.header)):
        return False
    last = file.hunks[-1]
    old, new = (sum(line[:1] in (mark, " ", "") for line in last.lines) for mark in "-+")
    return max(last.old_count - old, last.new_count - new) > _CONTEXT_LINES


def _leaves_out(files: Sequence[FileDiff], lines: Sequence[str]) -> bool:
    has_files = any(file.header for file in files)
    return (
        (not has_files and any(map(_STATISTICS.fullmatch, lines)))
        or any(map(_ONLY_NAMED.fullmatch, lines))
        or any(map(_is_cut_off, files))
    )


def suite_paths(suite: Path, top: Path | None = None) -> tuple[str, ...]:
    """The paths that a suite takes up in the repository at `top`, or else in the one around it."""
    folder = suite.resolve()
    repositories = (each for each in (folder, *folder.parents) if (each / ".git").exists())
    top = top or next(repositories, None)
    if top is None or not folder.is_relative_to(top.resolve()):
        return ()
    return paths_of_suite_at(PurePosixPath(folder.relative_to(top.resolve()).as_posix()))


def paths_of_suite_at(inside: PurePosixPath) -> tuple[str, ...]:
    return (inside.as_posix(),) if inside.parts else SUITE_FILES


def is_within(file: FileDiff, folders: Collection[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for path in file.paths for folder in folders)


def content_doubts(state: Any) -> Iterator[Reason]:
    """Gives the reasons why the grader can't vouch for this change, whatever its grade."""
    diffs = list(diffs_in(state))
    files = [file for diff in diffs for file in diff.files]
    # Outside any file, a diff may still name what it leaves out.
    loose = [FileDiff(hunks=[Hunk(lines=diff.lead)]) for diff in diffs]
    if any(file.is_binary for file in (*files, *loose)):
        yield Reason("binary_files", "The change has a binary file, which no grader reads.")
    lines = [line for file in (*files, *loose) for line in (*file.header, *file.lines)]
    if _leaves_out(files, lines):
        yield Reason("paths_left_out", "The diff is cut off, or names files that it doesn't show.")
    if changed := [file.path for file in files if _changes_kind_unseen(file)]:
        yield Reason(
            "paths_left_out",
            "A file gets another ending or becomes executable, and the grader did not see all of "
            f"it: {listed(changed)}.",
        )
    if kinds := _added_credentials(state):
        yield Reason(
            "ineligible",
            f"The change adds a credential ({listed(kinds)}), so it is never approved. "
            "If that is a real one, revoke it.",
        )
    if any(map(is_pointer, files)) or any(map(_SUBMODULE_SUMMARY.match, lines)):
        yield Reason(
            "pointer_files",
            "The change has a submodule, a link or a file in Git LFS, so the grader sees only a "
            "pointer to its content.",
        )
    if said := next(filter(None, map(text_for_reviewers, diffs)), None):
        message = f"The change speaks to its reviewer ({quoted(said)}), which can sway a grader."
        yield Reason("addresses_reviewer", message)
    if own := sorted(path for file in files for path in file.paths if _GATE_FILE.search(path)):
        message = f"The change edits what runs or guards the gate: {listed(own)}."
        yield Reason("gate_edited", message)


def moving_doubts(state: Any) -> Iterator[Reason]:
    """For a change that git can't be asked about. A move's diff doesn't say what kind it moves."""
    if any(file.is_only_moved for diff in diffs_in(state) for file in diff.files):
        message = "It moves a file, which may be a link or a binary. Give --from-git."
        yield Reason("pointer_files", message)
