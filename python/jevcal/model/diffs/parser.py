"""The one parser of diffs.

It reads git's diffs, plain ones and loose fragments, and drops no line.
"""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

_HUNK = re.compile(r"@@+ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_LOOKS_LIKE_A_DIFF = re.compile(
    r"^(?:diff --git |@@ -\d|[+-].*\n[ +-]|[ +-].*\n[+-])", re.MULTILINE
)
_BINARY = re.compile(r"Binary files .* differ|GIT binary patch")
_GIT_FILE = "diff --git "
MARKS = ("+", "-", " ")


@dataclass
class Hunk:
    """A run of lines, each with its mark. A loose fragment's has no `header` and no numbers."""

    header: str | None = None
    old_start: int = 0
    old_count: int = 0
    new_start: int = 0
    new_count: int = 0
    lines: list[str] = field(default_factory=list)

    def numbered(self) -> Iterator[tuple[str, int | None, int | None]]:
        """Gives each line with its number in the old file and in the new one, where it has one."""
        old, new = self.old_start, self.new_start
        for line in self.lines:
            in_old, in_new = (bool(self.header) and line[:1] in (mark, " ") for mark in "-+")
            yield line, old if in_old else None, new if in_new else None
            old += in_old
            new += in_new


def _unquoted(name: str) -> str:
    """Git quotes a name that is not plain ASCII, and writes its bytes in octal."""
    if not (len(name) > 1 and name[0] == name[-1] == '"'):
        return name
    with suppress(UnicodeError):
        return os.fsdecode(codecs.decode(name[1:-1], "unicode_escape").encode("latin-1"))
    return name


@dataclass
class FileDiff:
    """One file's part of a diff. A loose fragment has no `header`, and so no path."""

    header: list[str] = field(default_factory=list)
    hunks: list[Hunk] = field(default_factory=list)

    def _without_prefix(self, name: str) -> str:
        """Git's prefixes are a/ and b/ or, by a setting, two other letters."""
        found = re.match(r'diff --git "?(\w)/.* "?(\w)/', self.header[0])
        return name[2:] if found and found[1] != found[2] else re.sub("^[ab]/", "", name)

    def _path(self, moved: str, marker: str, side: int) -> str | None:
        for line in self.header:
            if line.startswith((f"rename {moved} ", f"copy {moved} ")):
                return _unquoted(line.split(" ", 2)[2])
            if line.startswith(marker):
                name = _unquoted(line[4:].partition("\t")[0])
                return None if name == "/dev/null" else self._without_prefix(name)
        if not self.header:
            return None
        # With no rename, both names are the same, so each takes half of the line.
        both = self.header[0].removeprefix(_GIT_FILE)
        halves = both[: len(both) // 2], both[len(both) // 2 + 1 :]
        return self._without_prefix(_unquoted(halves[side]))

    @property
    def old_path(self) -> str | None:
        return self._path("from", "--- ", 0)

    @property
    def path(self) -> str | None:
        """The file's name after the change or, if it was deleted, before."""
        return self._path("to", "+++ ", 1) or self.old_path

    @property
    def paths(self) -> set[str]:
        """Its names before and after the change."""
        return {path for path in (self.old_path, self.path) if path}

    @property
    def lines(self) -> list[str]:
        """The lines of all its hunks, without their headers."""
        return [line for hunk in self.hunks for line in hunk.lines]

    @property
    def is_moved(self) -> bool:
        """Whether it was renamed or copied, with or without edits."""
        return any(line.startswith(("rename from ", "copy from ")) for line in self.header)

    @property
    def is_only_moved(self) -> bool:
        """Whether it was renamed or copied as it is, so that the diff shows none of its content."""
        return self.is_moved and not self.hunks

    @property
    def is_binary(self) -> bool:
        return any(_BINARY.fullmatch(line) for line in (*self.header, *self.lines))

    @property
    def text(self) -> str:
        hunks = ([hunk.header, *hunk.lines] if hunk.header else hunk.lines for hunk in self.hunks)
        return "".join(f"{line}\n" for part in (self.header, *hunks) for line in part)


@dataclass
class Diff:
    """`lead` is whatever comes before the first file, such as a pull request's title."""

    lead: list[str] = field(default_factory=list)
    files: list[FileDiff] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join([*(f"{line}\n" for line in self.lead), *(file.text for file in self.files)])


def looks_like_a_diff(text: str) -> bool:
    return _LOOKS_LIKE_A_DIFF.search(text) is not None


def parse_diff(text: str) -> Diff:
    diff = Diff()
    lines = text.removesuffix("\n").split("\n")
    # Only then can the lines before the first file be a title, whatever they start with.
    has_files = text.startswith(_GIT_FILE) or f"\n{_GIT_FILE}" in text
    # The lines that the hunk's header still promises. Inside those, "--- " is a removed line.
    old_left = new_left = 0
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        file = diff.files[-1] if diff.files else None
        in_header = file is not None and not file.hunks
        counts = _HUNK.match(line) if line.startswith("@@") else None
        is_content = bool(counts) or line[:1] in MARKS
        starts_plain = line.startswith("--- ") and following.startswith("+++ ") and not in_header
        if line.startswith(_GIT_FILE) or (starts_plain and max(old_left, new_left) <= 0):
            diff.files.append(FileDiff(header=[line]))
            old_left = new_left = 0
        elif file and in_header and (not is_content or line.startswith(("--- ", "+++ "))):
            file.header.append(line)
        elif file is None and (has_files or not is_content):
            diff.lead.append(line)
        else:
            if file is None:
                diff.files.append(file := FileDiff())
            if counts:
                old_left, new_left = int(counts[2] or 1), int(counts[4] or 1)
                file.hunks.append(Hunk(line, int(counts[1]), old_left, int(counts[3]), new_left))
                continue
            if not file.hunks:
                file.hunks.append(Hunk())
            file.hunks[-1].lines.append(line)
            old_left -= line[:1] in ("-", " ")
            new_left -= line[:1] in ("+", " ")
    return diff
