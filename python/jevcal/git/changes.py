"""A commit or a range as a state, with a word on whatever of it the text can't show."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from jevcal.base.errors import listed
from jevcal.base.reasons import Reason
from jevcal.git.repository import Commit, Repository
from jevcal.model.diffs.contents import is_pointer
from jevcal.model.diffs.credentials import mask_credentials
from jevcal.model.diffs.parser import MARKS, FileDiff, parse_diff
from jevcal.model.doubts import Harmless

_FULL_INDEX = re.compile(r"^index (\w{7})\w+\.\.(\w{7})\w+", re.MULTILINE)
_CARRIAGE_RETURN = "\u240d"
_REMARKS = {
    "binary_files": "Binary files are named in the state, but their content is not",
    "pointer_files": "A binary file, a link or a pointer was moved, and its content is not shown",
    "not_utf8": "Bytes that are not UTF-8 are spelt out, as in \\xe9",
    "paths_left_out": "Files were left out by the path filters",
    "moved_on_base": (
        "The base has since moved or deleted a file that it changes, so merging it would change "
        "other paths than were graded. Update the branch"
    ),
    "ineligible": "A skipped author wrote it, so it is never approved",
    "gate_edited": "The suite's own files were changed, and are left out of the state",
}


@dataclass(frozen=True, kw_only=True)
class GitChange:
    """`remarks` are the codes of what its state doesn't show as it was."""

    id: str
    commit: str
    state: str
    remarks: tuple[str, ...]


def _with_line_ends_shown(file: FileDiff) -> str:
    """Where every line ends in CR LF, that is no part of the change. Any other CR is."""
    is_uniform = all(line.endswith("\r") for line in file.lines if line[:1] in MARKS)
    text = file.text.replace("\r\n", "\n") if is_uniform else file.text
    return text.replace("\r", _CARRIAGE_RETURN)


def _moves_unreadable_file(repository: Repository, step: Commit, files: Sequence[FileDiff]) -> bool:
    """The diff of a move doesn't say what kind of file it is, so git is asked again."""
    if not (moved := {file.path for file in files if file.is_only_moved}):
        return False
    (whole,) = repository.diffs([step], "--patch", "--no-renames", "--diff-filter=A")
    added = parse_diff(whole.decode(errors="replace")).files
    return any(file.path in moved and (file.is_binary or is_pointer(file)) for file in added)


def _literal(paths: Sequence[str], *, exclude: bool = False) -> list[str]:
    """Name these paths to git, so that no character in them is a wildcard."""
    return [f":(top,literal{',exclude' if exclude else ''}){path}" for path in paths]


def _kept_diffs(
    repository: Repository,
    steps: Sequence[Commit],
    keeps: Callable[[str], bool],
    suite: Sequence[str],
) -> Iterator[tuple[bytes, bool]]:
    """Give each step's diff of the files that are kept, and whether any file was left out."""
    but_suite = _literal(suite, exclude=True)
    listings = repository.diffs(steps, "--name-only", "--no-renames", "-z", paths=but_suite)
    touched = [os.fsdecode(each).removeprefix("\0\n").split("\0") for each in listings]
    dropped = [[path for path in paths if path and not keeps(path)] for paths in touched]
    unfiltered = [step for step, paths in zip(steps, dropped, strict=True) if not paths]
    whole = iter(repository.diffs(unfiltered, "--unified=3", paths=but_suite))
    for step, paths, left_out in zip(steps, touched, dropped, strict=True):
        if not left_out:
            yield next(whole), False
        elif kept := sorted({*paths} - {*left_out, ""}):
            # The shorter list, since a vendored folder could overflow git's command line.
            named = min(_literal(kept), _literal(left_out, exclude=True), key=len)
            yield repository.diffs([step], "--unified=3", paths=[*named, *but_suite])[0], True
        else:
            yield b"", True


def changes_of(
    repository: Repository,
    steps: Sequence[Commit],
    titles: Sequence[str | None],
    *,
    keeps: Callable[[str], bool] = lambda _: True,
    suite: Sequence[str] = (),
) -> list[GitChange]:
    """Builds each step's state, against its first parent.

    It has the files that `keeps` accepts, without the `suite`'s. Credentials are
    masked.
    """
    suite_edits = [b""] * len(steps)
    if suite:
        suite_edits = repository.diffs(steps, "--name-only", "--no-renames", paths=_literal(suite))
    diffs = _kept_diffs(repository, steps, keeps, suite)
    changes = []
    for step, title, (raw, has_left_out), edited_suite in zip(
        steps, titles, diffs, suite_edits, strict=True
    ):
        text = raw.decode(errors="backslashreplace")
        # Git abbreviates a hash by the number of objects in the clone.
        files = parse_diff(_FULL_INDEX.sub(r"index \1..\2", text)).files
        diff = "".join(map(_with_line_ends_shown, files))
        found = {
            "binary_files": any(file.is_binary for file in files),
            "pointer_files": _moves_unreadable_file(repository, step, files),
            "not_utf8": text.encode() != raw,
            "paths_left_out": has_left_out,
            "gate_edited": edited_suite,
        }
        state = mask_credentials(f"{title}\n\n{diff}" if title and diff else diff)
        remarks = tuple(code for code, is_found in found.items() if is_found)
        changes.append(GitChange(id=step.id[:12], commit=step.id, state=state, remarks=remarks))
    return changes


def remarks_on(changes: Sequence[GitChange]) -> Iterator[Reason]:
    for code, remark in _REMARKS.items():
        if ids := [change.id for change in changes if code in change.remarks]:
            # Bytes that are spelt out are still read by the grader.
            kind = Harmless if code == "not_utf8" else Reason
            yield kind(code, f"{remark}: {listed(ids)}.")
