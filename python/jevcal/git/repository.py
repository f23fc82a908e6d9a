"""Runs git, with every setting that could change a diff pinned."""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from jevcal.base.errors import InputError
from jevcal.model.diffs.contents import suite_paths

_PINNED = (
    f"core.attributesFile={os.devnull}",
    "core.bigFileThreshold=512m",
    "core.quotePath=true",
    "diff.suppressBlankEmpty=false",
    "i18n.logOutputEncoding=UTF-8",
    "advice.graftFileDeprecated=false",
    # This names a driver with no settings, which every file is then given.
    "diff.jevcal-plain.cachetextconv=false",
)
_DIFF = (
    *("diff-tree", "-r", "--no-ext-diff", "--no-textconv", "--no-color", "--full-index"),
    *("--find-renames", "-l1000", "--diff-algorithm=myers", "--indent-heuristic"),
    *("--inter-hunk-context=0", "--src-prefix=a/", "--dst-prefix=b/", "--ignore-submodules=none"),
)
# The fields of `Commit`, in order.
_COMMIT_FORMAT = "%x00%H%x00%P%x00%s%x00%b%x00%an <%ae>%x00"
_EACH_STEP = ("--stdin", "--root", "--always", "--no-show-signature")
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
    author: str


class Repository:
    """Runs git in one repository. The files of the `suite` are kept out of every change."""

    def __init__(self, path: Path, suite: Path | None = None) -> None:
        self._path = path
        self._suite = suite
        self._environment = {name: os.environ[name] for name in os.environ.keys() - _UNSET}
        self._environment |= {
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_GRAFT_FILE": os.devnull,
        }

    def run(self, *arguments: str, stdin: str = "", **variables: str) -> bytes:
        settings = [part for setting in _PINNED for part in ("-c", setting)]
        try:
            done = subprocess.run(
                ["git", "-C", str(self._path), *settings, *arguments],
                capture_output=True,
                input=os.fsencode(stdin),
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
    def top(self) -> Path:
        """The top folder of the working tree."""
        return Path(os.fsdecode(self.run("rev-parse", "--show-toplevel").rstrip(b"\n")))

    def files_at(self, commit: str) -> list[str]:
        """Lists a commit's files from the top of the repository, but for the suite's own."""
        listing = self.run("ls-tree", "-r", "-z", "--name-only", "--full-tree", commit)
        own = tuple(f"{path.rstrip('/')}/" for path in self.suite_paths)
        paths = listing.decode(errors="backslashreplace").split("\0")
        return [path for path in paths if path and not f"{path}/".startswith(own)]

    def commits(self, revisions: str, *options: str) -> list[Commit]:
        """Oldest first."""
        shown = ("--reverse", "--encoding=UTF-8", f"--format={_COMMIT_FORMAT}")
        listing = self.text("rev-list", *shown, *options, "--end-of-options", revisions, "--")
        cells = listing.split("\0")
        rows = (cells[at : at + 5] for at in range(1, len(cells) - 1, 6))
        return [Commit(name, parents.split(), *texts) for name, parents, *texts in rows]

    @property
    def is_shallow(self) -> bool:
        return self.text("rev-parse", "--is-shallow-repository") == "true"

    def is_cut_off(self, commit: Commit) -> bool:
        """Whether it has parents that this shallow clone lacks."""
        header = "" if commit.parents else self.text("cat-file", "commit", commit.id)
        return "\nparent " in header.partition("\n\n")[0]

    @cached_property
    def suite_paths(self) -> tuple[str, ...]:
        with suppress(InputError):
            if self._suite:
                return suite_paths(self._suite, self.top)
        return ()

    @cached_property
    def _bare_view(self) -> Path:
        """A git folder that shares this one's objects and remotes, but not its attributes."""
        common = self.run("rev-parse", "--path-format=absolute", "--git-common-dir").rstrip(b"\n")
        real = Path(os.fsdecode(common))
        view = Path(tempfile.mkdtemp(prefix="jevcal-"))
        weakref.finalize(self, shutil.rmtree, view, ignore_errors=True)
        config = json.dumps(str(real / "config"), ensure_ascii=False)
        contents = {
            "HEAD": "ref: refs/heads/main\n",
            "config": (
                "[core]\nrepositoryformatversion = 1\n"
                f"[extensions]\nobjectformat = {self.text('rev-parse', '--show-object-format')}\n"
                f"[include]\npath = {config}\n"
            ),
            "info/attributes": "* diff=jevcal-plain\n",
        }
        for folder in ("info", "refs", "empty"):
            (view / folder).mkdir()
        for name, content in contents.items():
            (view / name).write_bytes(os.fsencode(content))
        self._environment.setdefault("GIT_OBJECT_DIRECTORY", str(real / "objects"))
        return view

    @cached_property
    def _is_partial_clone(self) -> bool:
        """Whether it fetches files only when they are needed, as after `clone --filter`."""
        with suppress(InputError):
            return bool(self.text("config", "--get-regexp", r"\.(promisor|partialclone)$"))
        return False

    def diffs(
        self, steps: Sequence[Commit], *options: str, paths: Sequence[str] = ()
    ) -> list[bytes]:
        """Compares each step with its first parent, whatever attributes the clone has set."""
        # No file can hold this mark, and so pose as the start of the next diff.
        mark = secrets.token_hex(16)
        pairs = "".join(" ".join([step.id, *step.parents[:1]]) + "\n" for step in steps)
        marked = (*_EACH_STEP, f"--format=tformat:{mark}")
        if self._is_partial_clone:
            # This fetches the missing files. The view can't where the credentials are tied to the
            # real git folder, as actions/checkout ties them.
            self.run(*_DIFF, *options, *_EACH_STEP, "--", *paths, stdin=pairs)
        view = self._bare_view
        found = self.run(
            *("-C", str(view / "empty"), *_DIFF, *options, *marked, "--", *paths),
            stdin=pairs,
            GIT_DIR=str(view),
            GIT_COMMON_DIR=str(view),
            GIT_WORK_TREE=str(view / "empty"),
            GIT_INDEX_FILE=str(view / "index"),
        )
        return [each.lstrip(b"\n") for each in found.split(mark.encode())[1:]]
