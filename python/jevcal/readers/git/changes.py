"""A commit or a range as a state, with a word on whatever of it the text can't show."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from jevcal.base.errors import listed
from jevcal.base.reasons import Reason
from jevcal.diffs.parser import MARKS, FileDiff, parse_diff
from jevcal.gate.doubts import Harmless
from jevcal.readers.git.repository import Repository

_FULL_INDEX = re.compile(r"^index (\w{7})\w+\.\.(\w{7})\w+", re.MULTILINE)
_CARRIAGE_RETURN = "\u240d"
_REMARKS = {
    "binary_files": "Binary files are named in the state, but their content is not",
    "not_utf8": "Bytes that are not UTF-8 are spelt out, as in \\xe9",
    "paths_left_out": "Files were left out by the path filters",
    "ineligible": "A skipped author wrote it, so it is never approved",
    "gate_edited": "The suite's own files were changed, and are left out of the state",
}


@dataclass(frozen=True, kw_only=True)
class GitChange:
    """`remarks` are the codes of what its state doesn't show as it was."""

    id: str
    state: str
    remarks: tuple[str, ...]


def _with_line_ends_shown(file: FileDiff) -> str:
    """Where every line ends in CR LF, that is no part of the change. Any other CR is."""
    is_uniform = all(line.endswith("\r") for line in file.lines if line[:1] in MARKS)
    text = file.text.replace("\r\n", "\n") if is_uniform else file.text
    return text.replace("\r", _CARRIAGE_RETURN)


def change_between(
    repository: Repository,
    base: str | None,
    head: str,
    *,
    title: str | None = None,
    paths: Sequence[str] = (),
    suite: Sequence[str] = (),
) -> GitChange:
    """Builds the state from the files that git's pathspecs `paths` keep, without the `suite`'s."""
    own = [f":(top,literal,exclude){path}" for path in suite]
    raw = repository.diff(base, head, "--unified=3", paths=[*paths, *own])
    text = raw.decode(errors="backslashreplace")
    # Git abbreviates a hash by the number of objects in the clone.
    files = parse_diff(_FULL_INDEX.sub(r"index \1..\2", text)).files
    diff = "".join(map(_with_line_ends_shown, files))
    names = partial(repository.diff, base, head, "--name-only", "--no-renames")
    found = {
        "binary_files": any(file.is_binary for file in files),
        "not_utf8": text.encode() != raw,
        "paths_left_out": paths and names(paths=own) != names(paths=[*paths, *own]),
        "gate_edited": own and names(paths=[f":(top,literal){path}" for path in suite]),
    }
    return GitChange(
        id=head[:12],
        state=f"{title}\n\n{diff}" if title and diff else diff,
        remarks=tuple(code for code, is_found in found.items() if is_found),
    )


def remarks_on(changes: Sequence[GitChange]) -> Iterator[Reason]:
    for code, remark in _REMARKS.items():
        if ids := [change.id for change in changes if code in change.remarks]:
            # Bytes that are spelt out are still read by the grader.
            kind = Harmless if code == "not_utf8" else Reason
            yield kind(code, f"{remark}: {listed(ids)}.")
