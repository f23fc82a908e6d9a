"""Upkeep's pull request, which brings the renewed suite and its audits to the team."""

import secrets
import shlex
from datetime import UTC, datetime

from jevcal.action.github import HostedRepository
from jevcal.action.settings import ActionSettings
from jevcal.base.errors import InputError
from jevcal.gate.action_result import ActionResult
from jevcal.git.repository import Repository
from jevcal.git.snapshot import fetch_whole
from jevcal.report.action import action_blocks
from jevcal.report.blocks import Block, Command
from jevcal.report.markdown import markdown

_AUTHOR = ("-c", "user.name=jevcal", "-c", "user.email=jevcal@example.invalid")
_MOST_CHARACTERS = 60_000


class UpkeepPull:
    """One pull request is open at a time, and its branch is only ever added to.

    So labels that the team has pushed there are never lost, and no entry is collected twice.
    """

    def __init__(self, settings: ActionSettings) -> None:
        self._settings = settings
        self._github = HostedRepository(settings, as_app=True)
        self._git = Repository(settings.workspace)
        prefix = f"{settings.suite_tag}/upkeep-"
        new = f"{prefix}{datetime.now(UTC):%Y-%m-%d}-{secrets.token_hex(2)}"
        found = self._github.open_pull_from(prefix)
        self._number = found[0] if found else None
        self._branch = found[1] if found else new

    def merge_unmerged_work(self) -> None:
        """Merges the branch of a pull request that is still open into the workspace."""
        if self._number is None:
            return
        fetch_whole(self._git, f"refs/heads/{self._branch}")
        try:
            self._git.run(*_AUTHOR, "merge", "--no-edit", "--no-gpg-sign", "FETCH_HEAD")
        except InputError:
            raise InputError(
                f"Upkeep's pull request #{self._number} conflicts with its base. Resolve that or "
                "close it, and run this job again."
            ) from None

    def _description(self, result: ActionResult) -> str:
        suite = shlex.quote(self._settings.suite)
        commands = (
            f"git fetch && git switch {shlex.quote(self._branch)}",
            f"jevcal review {suite} --web",
            f"git add {suite} && git commit -m 'Label the audits' && git push",
        )
        blocks: list[Block] = [
            "Label this week's audits, and merge. Merge it even if upkeep failed: what it found "
            "acts only once it is merged. If its run was left unfinished, as in an outage, the "
            "check stays red until you run upkeep again, which adds to this pull request.",
            Command("\n".join(commands)),
            *action_blocks(result, reveal=self._settings.reveal),
        ]
        return markdown(blocks)[:_MOST_CHARACTERS]

    def publish(self, result: ActionResult) -> int:
        """Commits and pushes the suite, opens or updates the pull request, and gives its number."""
        title = f"Renew the suite in {self._settings.suite}"
        # The ledger lists the suite's files, so the repository's ignore rules must drop none.
        self._git.run("add", "--force", "--", *self._suite_files())
        self._git.run(*_AUTHOR, "commit", "--no-verify", "--no-gpg-sign", "--message", title)
        self._git.run("push", "--quiet", "origin", f"HEAD:refs/heads/{self._branch}")
        body = self._description(result)
        if self._number is None:
            return self._github.open_pull(self._branch, self._settings.branch, title, body)
        self._github.describe_pull(self._number, body)
        return self._number

    def _suite_files(self) -> tuple[str, ...]:
        return f":(literal){self._settings.suite}", ":(exclude,glob)**/.jevcal.lock"
