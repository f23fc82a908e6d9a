"""A folder as a commit has it, whatever is checked out."""

import os
import re
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from jevcal.base.errors import InputError
from jevcal.git.repository import Repository
from jevcal.model.diffs.contents import paths_of_suite_at


def folder_id(repository: Repository, commit: str, folder: str) -> str | None:
    """Equal for equal contents, and None where the commit has no such folder."""
    listing = repository.text("ls-tree", "-d", "--full-tree", "--object-only", commit, "--", folder)
    return listing or None


def _run_in_copy(repository: Repository, place: Path, *arguments: str, stdin: str = "") -> bytes:
    """A link becomes a plain file, so nothing outside the folder can be read through it."""
    own = {"GIT_INDEX_FILE": f"{place}.index", "GIT_WORK_TREE": str(place)}
    plainly = ("-c", "core.symlinks=false", "-c", "core.sparseCheckout=false")
    return repository.run(*plainly, *arguments, stdin=stdin, **own)


def index_folder(repository: Repository, tree: str, place: Path) -> list[str]:
    """Starts an empty copy of a folder at `place`, and names the files that it can be given."""
    place.mkdir(parents=True)
    _run_in_copy(repository, place, "read-tree", tree)
    return os.fsdecode(_run_in_copy(repository, place, "ls-files", "-z")).split("\0")[:-1]


def write_files(repository: Repository, place: Path, names: Iterable[str]) -> None:
    """Writes these files into a copy that `index_folder` started."""
    listing = "".join(f"{name}\0" for name in names)
    on_every_core = ("-c", "checkout.workers=0")
    _run_in_copy(
        repository, place, *on_every_core, "checkout-index", "-z", "--stdin", stdin=listing
    )


def suites_in(repository: Repository, commit: str) -> list[str]:
    """Gives the paths that the suites in this commit take up."""
    listing = repository.run("ls-tree", "-r", "-z", "--full-tree", "--name-only", commit)
    files = map(PurePosixPath, os.fsdecode(listing).split("\0"))
    folders = (file.parent for file in files if file.name == "jevcal.toml")
    return [path for folder in folders for path in paths_of_suite_at(folder)]


def has_commit(repository: Repository, commit: str) -> bool:
    with suppress(InputError):
        return repository.text("cat-file", "-t", "--end-of-options", commit) == "commit"
    return False


def merged_tree(repository: Repository, base: str, head: str) -> str | None:
    """Merges two commits without checking anything out. None where they conflict."""
    with suppress(InputError):
        return repository.text("merge-tree", "--write-tree", "--end-of-options", base, head)
    return None


def fetch_whole(repository: Repository, *refspecs: str) -> None:
    """With all history, since a shallow clone can't tell where two branches parted."""
    options = ["--quiet", "--no-tags", *(["--unshallow"] if repository.is_shallow else [])]
    repository.run("fetch", *options, "--end-of-options", "origin", *refspecs)


def default_branch(repository: Repository) -> str | None:
    listing = repository.text("ls-remote", "--symref", "origin", "HEAD")
    found = re.match(r"ref: refs/heads/(\S+)", listing)
    return found[1] if found else None


def commit_working_tree(repository: Repository) -> str:
    """Gives a commit of the tracked and staged files as they are, with HEAD's subject.

    An untracked file, such as a `.env`, stays out. No branch and no index moves.
    """
    with tempfile.TemporaryDirectory(prefix="jevcal-") as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        # A file that git ignores counts too, once it is staged.
        staged = os.fsdecode(repository.run("ls-files", "--stage", "--full-name", "-z", ":/"))
        top = str(repository.top)
        repository.run("-C", top, "update-index", "-z", "--index-info", stdin=staged, **index)
        repository.run("add", "--update", ":/", **index)
        tree = repository.run("write-tree", **index).decode().strip()
    who = ("-c", "user.name=jevcal", "-c", "user.email=jevcal@example.invalid")
    subject = repository.commits("HEAD", "--max-count=1")[0].subject
    return repository.text(*who, "commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", subject, tree)
