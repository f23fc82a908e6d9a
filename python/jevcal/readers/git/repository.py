"""Runs git, with every setting that could change a diff pinned."""

import os
import re
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from jevcal.base.errors import InputError

_PINNED = (
    f"core.attributesFile={os.devnull}",
    "core.bigFileThreshold=512m",
    "core.quotePath=true",
    "diff.suppressBlankEmpty=false",
)
_DIFF = (
    *("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--no-color", "--full-index"),
    *("--find-renames", "-l1000", "--diff-algorithm=myers", "--indent-heuristic"),
    *("--inter-hunk-context=0", "--src-prefix=a/", "--dst-prefix=b/", "--ignore-submodules=none"),
)
_UNSET = (
    "GIT_DIFF_OPTS",
    "GIT_ATTR_SOURCE",
    "GIT_EXTERNAL_DIFF",
    "GIT_LITERAL_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
)


class Commit(NamedTuple):
    id: str
    parents: list[str]
    subject: str
    body: str


class Repository:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._environment = {
            name: value for name, value in os.environ.items() if name not in _UNSET
        }
        self._environment |= {"GIT_ATTR_NOSYSTEM": "1", "GIT_NO_REPLACE_OBJECTS": "1"}

    def run(self, *arguments: str, **variables: str) -> bytes:
        settings = [part for setting in _PINNED for part in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", "-C", str(self._path), *settings, *arguments],
                capture_output=True,
                stdin=subprocess.DEVNULL,
                env=self._environment | variables,
            )
        except OSError as error:
            raise InputError(f"git can't be run: {error.strerror}. Install it.") from None
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0].rstrip(".")
            raise InputError(
                f"git says: {said or 'no such commit'}. Check --repo, and that `git log` accepts "
                "the range; a shallow clone may need `git fetch --unshallow`."
            )
        return done.stdout

    def text(self, *arguments: str) -> str:
        return self.run(*arguments).decode(errors="backslashreplace").strip()

    @cached_property
    def empty_tree(self) -> str:
        return self.text("hash-object", "-t", "tree", "--stdin")

    @cached_property
    def _git_dir(self) -> str:
        return os.fsdecode(self.run("rev-parse", "--absolute-git-dir").rstrip(b"\n"))

    def commits(self, revisions: str, *options: str) -> list[Commit]:
        """Oldest first."""
        listing = self.text(
            *("rev-list", "--reverse", "--encoding=UTF-8", "--format=%x00%H%x00%P%x00%s%x00%b%x00"),
            *(*options, "--end-of-options", revisions, "--"),
        ).split("\0")
        return [
            Commit(
                id=listing[at],
                parents=listing[at + 1].split(),
                subject=listing[at + 2],
                body=listing[at + 3],
            )
            for at in range(1, len(listing) - 1, 5)
        ]

    def is_cut_off(self, commit: Commit) -> bool:
        """Whether it has parents that this shallow clone lacks."""
        header = "" if commit.parents else self.text("cat-file", "commit", commit.id)
        return "\nparent " in header.partition("\n\n")[0]

    def diff(self, base: str | None, head: str, *options: str, paths: Sequence[str] = ()) -> bytes:
        # With an empty work tree and index, no .gitattributes can hide a file or retitle a hunk.
        with tempfile.TemporaryDirectory() as empty:
            return self.run(
                *("-c", f"attr.tree={self.empty_tree}", "-C", empty, *_DIFF, *options),
                *(base or self.empty_tree, head, "--", *paths),
                GIT_DIR=self._git_dir,
                GIT_WORK_TREE=empty,
                GIT_INDEX_FILE=str(Path(empty, "index")),
            )

    def blamed(self, commit: str, file: str, ranges: Sequence[str], *, main_line: bool) -> set[str]:
        """The commits that last wrote these lines. None, in a submodule."""
        options = [
            "--porcelain",
            "--no-textconv",
            "--ignore-revs-file=",
            *(["--first-parent"] if main_line else []),
        ]
        with suppress(InputError):
            found = self.run("-C", self._git_dir, "blame", *options, *ranges, commit, "--", file)
            return {name.decode() for name in re.findall(rb"(?m)^([0-9a-f]{40,64}) \d", found)}
        return set()
