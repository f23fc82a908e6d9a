"""Writes the GitHub workflows that run a suite's gate, and lists the settings that they need."""

import json
import os
import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from jevcal.base.errors import InputError, quoted
from jevcal.base.files.storage import replace_file
from jevcal.base.text_files import read_bytes
from jevcal.git.repository import Repository
from jevcal.grader.routes import route_of
from jevcal.grader.routes.route import Route
from jevcal.model.config import Config

_NAMES = ("jevcal-gate.yml", "jevcal-review.yml", "jevcal-rerun.yml", "jevcal-upkeep.yml")
_PINNED_ACTION = re.compile(r"[A-Za-z0-9][\w-]*/[\w.-]+@[0-9a-f]{40}", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class Workflows:
    """The workflows' `files`, and the `settings` that the repository needs on GitHub."""

    files: tuple[str, ...]
    settings: tuple[str, ...]


def _repository_around(suite: Path) -> Path:
    nearest = next(folder for folder in (suite, *suite.parents) if folder.is_dir())
    try:
        top = Repository(nearest).top.resolve()
    except InputError:
        top = suite
    if top == suite:
        raise InputError(
            f"{suite}: --workflows needs the suite in a folder of its own inside a git repository, "
            "as in `jevcal init grader --workflows OWNER/jevcal@COMMIT`."
        )
    return top


def _as_yaml(folder: str) -> str:
    """Quotes a folder's name, unless YAML can only read it as that text."""
    if "${{" in folder:
        raise InputError(f"GitHub would read {quoted(folder)} as an expression. Rename the folder.")
    return folder if folder == "grader" else json.dumps(folder, ensure_ascii=False)


def _settings(suite: str, route: Route) -> tuple[str, ...]:
    return (
        f"Add the secret {route.key_variable}. For a server of your own, add the variable "
        f"{route.url_variable} too.",
        "Require the check `grade` on the default branch, and one approving review. Dismiss stale "
        "approvals when new commits are pushed.",
        f"Require a code owner's review for /.github/ and /{suite}/.",
        "In a public repository, allow the event `pull_request_target`.",
        "Create a GitHub App that may write Contents and Pull requests, and install it on the "
        "repository. Add its client ID as the variable JEVCAL_APP_CLIENT_ID.",
        "Create the environment `jevcal`, and limit it to the default branch. Add the App's "
        "private key there, as the secret JEVCAL_APP_KEY.",
        "Optional: set the variable JEVCAL_ON_APPROVAL to `approve`, and the App gives each "
        "approved commit its review. Set it to `squash`, `merge` or `rebase`, and allow "
        "auto-merge, to have that commit merged too.",
    )


class WorkflowDraft:
    """A suite's workflows before they are written. Making one refuses whatever would stop that."""

    def __init__(self, suite: Path, action: str, config: Config) -> None:
        if not _PINNED_ACTION.fullmatch(action := action.strip()):
            raise InputError(
                f"--workflows takes OWNER/jevcal@COMMIT, and got {quoted(action)}. Give the "
                "commit's whole id of 40 characters, since a tag or a branch can be moved."
            )
        top = _repository_around(suite := suite.resolve())
        self._suite = suite.relative_to(top).as_posix()
        self._route = route_of(config.service)
        self._texts = {
            Path(os.path.relpath(top / ".github" / "workflows" / name)): self._filled(name, action)
            for name in _NAMES
        }
        for path, text in self._texts.items():
            if os.path.lexists(path) and read_bytes(path).splitlines() != text.splitlines():
                raise InputError(
                    f"{path}: already exists with other contents, so nothing was written. "
                    "Move it away to get a new one."
                )

    def _filled(self, name: str, action: str) -> bytes:
        """Gives a template with this suite's values in place of those of the docs' example."""
        values = {
            "OWNER/jevcal@COMMIT": action,
            "suite: grader": f"suite: {_as_yaml(self._suite)}",
            "TYPESAFE_API_KEY": self._route.key_variable,
            "TYPESAFE_BASE_URL": self._route.url_variable,
        }
        template = (files("jevcal.gate") / "templates" / name).read_text("utf-8")
        return re.sub("|".join(values), lambda found: values[found[0]], template).encode()

    def write(self) -> Workflows:
        """Writes the files that are not there yet."""
        for path, text in self._texts.items():
            if not path.exists():
                replace_file(path, text)
        return Workflows(
            files=tuple(map(str, self._texts)), settings=_settings(self._suite, self._route)
        )
