"""What the Action asks GitHub about its repository: comments, permissions, runs and artifacts."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from jevcal.action.settings import ActionSettings
from jevcal.base.errors import InputError
from jevcal.git.github.client import GitHubClient, GitHubError

_REWRITES = ("head_ref_force_pushed", "base_ref_changed", "automatic_base_change_succeeded")


class Artifact(NamedTuple):
    id: int
    is_expired: bool


@contextmanager
def _expecting_githubs_shapes() -> Iterator[None]:
    """Turns JSON of another shape than GitHub documents, as from a proxy, into a `GitHubError`."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError):
        raise GitHubError("GitHub's reply is not what its API describes.") from None


def _is_past(page: list[Any], since: datetime) -> bool:
    """Whether a listing runs from new to old, and this page of it is wholly before that time."""
    ids = [artifact["id"] for artifact in page]
    times = (artifact.get("created_at") for artifact in page)
    is_old = all(at and datetime.fromisoformat(at) < since for at in times)
    return is_old and len(ids) > 1 and ids == sorted(ids, reverse=True)


class HostedRepository:
    """The workflow's repository on GitHub. Its methods raise `GitHubError`."""

    def __init__(self, settings: ActionSettings) -> None:
        self._path = f"/repos/{settings.repository}"
        self._client = GitHubClient(settings.api_url, settings.token)

    def _listed(self, path: str) -> list[Any]:
        return [each for page in self._client.pages(self._path + path) for each in page]

    def _own_login(self) -> str | None:
        """None for a workflow's or an App's token, which may not ask who it is."""
        with suppress(GitHubError):
            return str(self._client.get("/user")["login"])
        return None

    def pull(self, number: int) -> Any:
        return self._client.get(f"{self._path}/pulls/{number}")

    def pull_if_readable(self, number: int) -> dict[str, Any]:
        """Gives the pull request as it is now, or nothing where GitHub does not say."""
        with suppress(GitHubError):
            return found if isinstance(found := self.pull(number), dict) else {}
        return {}

    @_expecting_githubs_shapes()
    def comments(self, number: int) -> list[Any]:
        return self._listed(f"/issues/{number}/comments")

    @_expecting_githubs_shapes()
    def own_comments(self, number: int, marker: str) -> dict[int, str]:
        """Gives, by id, the comments that start with the marker and that this token wrote.

        The author counts too, since anyone can write the marker.
        """
        own_login = self._own_login()

        def is_ours(comment: Any) -> bool:
            login = str((comment["user"] or {}).get("login", ""))
            # No person's name ends like an App's.
            return login == own_login if own_login else login.endswith("[bot]")

        marked = (each for each in self.comments(number) if (each["body"] or "").startswith(marker))
        return {each["id"]: each["body"] for each in marked if is_ours(each)}

    def add_comment(self, number: int, body: str) -> None:
        self._client.send("POST", f"{self._path}/issues/{number}/comments", {"body": body})

    def edit_comment(self, comment: int, body: str) -> None:
        self._client.send("PATCH", f"{self._path}/issues/comments/{comment}", {"body": body})

    @_expecting_githubs_shapes()
    def permission_of(self, login: str) -> str:
        path = f"{self._path}/collaborators/{quote(login, safe='')}/permission"
        try:
            return str(self._client.get(path)["permission"])
        except GitHubError as error:
            if error.may_work_later:
                raise
            # One unknown name must not hide another's override.
            return "none"

    @_expecting_githubs_shapes()
    def rewrites(self, number: int) -> list[str]:
        """Gives the time of each force push and change of base. Both alter what is merged."""
        events = self._listed(f"/issues/{number}/events")
        return [each["created_at"] for each in events if each["event"] in _REWRITES]

    @_expecting_githubs_shapes()
    def rerun_failed(self, commit: str, workflow: str) -> bool:
        """Runs the workflow's latest run for this commit again, if that failed."""
        listing = self._client.get(f"{self._path}/actions/runs?head_sha={commit}&per_page=100")
        runs = listing["workflow_runs"]
        of_pulls = (run for run in runs if run["event"].startswith("pull_request"))
        own = (run for run in of_pulls if run["path"].partition("@")[0] == workflow)
        latest = max(own, key=lambda run: run["id"], default=None)
        if latest is None or latest["conclusion"] not in ("failure", "cancelled", "timed_out"):
            return False
        self._client.send("POST", f"{self._path}/actions/runs/{latest['id']}/rerun-failed-jobs")
        return True

    @_expecting_githubs_shapes()
    def artifacts(self, name: str, since: datetime | None) -> list[Artifact]:
        """Lists the artifacts of this name, oldest first, at least as far back as `since`.

        A fork's are left out, since a fork can upload what it likes.
        """
        found = []
        for page in self._client.pages(f"{self._path}/actions/artifacts?name={quote(name)}"):
            # Expired artifacts stay listed for ever, so the whole list would use up the token.
            if since and _is_past(page["artifacts"], since):
                break
            found += [
                Artifact(int(artifact["id"]), bool(artifact["expired"]))
                for artifact in page["artifacts"]
                if artifact["name"].startswith(name)
                and (run := artifact.get("workflow_run"))
                and run["head_repository_id"] == run["repository_id"]
            ]
        return sorted(set(found))

    def file_in(self, artifact: int, name: str) -> bytes:
        """Downloads one file of an artifact. Raises `InputError` if the artifact lacks it."""
        response = self._client.send("GET", f"{self._path}/actions/artifacts/{artifact}/zip")
        try:
            return zipfile.ZipFile(io.BytesIO(response.content)).read(name)
        except KeyError:
            raise InputError(f"The artifact {artifact} has no {name}.") from None
        except (zipfile.BadZipFile, zlib.error):
            raise GitHubError("GitHub's reply is not a whole zip file.") from None
