"""What the Action asks GitHub about its repository: comments, reviews, runs and artifacts."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from jevcal.action.settings import PULL_REQUEST_EVENTS, ActionSettings
from jevcal.base.errors import InputError
from jevcal.git.github.client import GitHubClient, GitHubError

_NO_SUCH_USER = 404
_REWRITES = ("head_ref_force_pushed", "base_ref_changed", "automatic_base_change_succeeded")


class Artifact(NamedTuple):
    id: int
    is_expired: bool


class WorkflowRun(NamedTuple):
    id: int
    # None until it has ended.
    conclusion: str | None

    @property
    def is_red(self) -> bool:
        return self.conclusion in ("failure", "cancelled", "timed_out")


class PermissionLookupError(GitHubError):
    """GitHub did not say what someone may do, which is not the same as saying that they may not."""


def login_of(item: Any) -> str:
    """Names who wrote a comment, a review or a pull request. Empty for a deleted account."""
    return str((item.get("user") or {}).get("login", ""))


def is_bot(item: Any) -> bool:
    """Whether an App wrote it. No person's name ends like an App's."""
    return (item.get("user") or {}).get("type") == "Bot" or login_of(item).endswith("[bot]")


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

    def __init__(self, settings: ActionSettings, *, as_app: bool = False) -> None:
        self._name = settings.repository
        self._path = f"/repos/{settings.repository}"
        token = settings.app_token if as_app else settings.token
        self._client = GitHubClient(settings.api_url, token)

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

    def _open_pulls(self) -> Iterator[Any]:
        pages = self._client.pages(f"{self._path}/pulls?state=open&sort=updated&direction=desc")
        return (pull for page in pages for pull in page)

    @_expecting_githubs_shapes()
    def open_pull_from(self, prefix: str) -> tuple[int, str] | None:
        """Finds an open pull request whose branch starts so, and gives its number and branch."""
        for pull in self._open_pulls():
            is_fork = (pull["head"]["repo"] or {}).get("full_name") != self._name
            if pull["head"]["ref"].startswith(prefix) and not is_fork:
                return int(pull["number"]), str(pull["head"]["ref"])
        return None

    @_expecting_githubs_shapes()
    def open_pull(self, branch: str, base: str, title: str, body: str) -> int:
        """Opens a pull request, and gives its number."""
        pull = {"head": branch, "base": base, "title": title, "body": body}
        return int(self._client.send("POST", f"{self._path}/pulls", pull).json()["number"])

    def describe_pull(self, number: int, body: str) -> None:
        self._client.send("PATCH", f"{self._path}/pulls/{number}", {"body": body})

    def approve(self, number: int, commit: str, body: str) -> None:
        review = {"commit_id": commit, "event": "APPROVE", "body": body}
        self._client.send("POST", f"{self._path}/pulls/{number}/reviews", review)

    def dismiss(self, number: int, review: int, message: str) -> None:
        path = f"{self._path}/pulls/{number}/reviews/{review}/dismissals"
        self._client.send("PUT", path, {"message": message})

    def enable_auto_merge(self, node_id: str, commit: str, method: str) -> None:
        """GitHub refuses this if the pull request's head is no longer that `commit`."""
        given = {"pullRequestId": node_id, "expectedHeadOid": commit, "mergeMethod": method.upper()}
        self._client.mutate("enablePullRequestAutoMerge", given)

    def disable_auto_merge(self, node_id: str) -> None:
        self._client.mutate("disablePullRequestAutoMerge", {"pullRequestId": node_id})

    @_expecting_githubs_shapes()
    def open_pull_at(self, commit: str) -> int | None:
        """Gives the number of the open pull request with this head that was last active."""
        pulls = self._open_pulls()
        return next((int(each["number"]) for each in pulls if each["head"]["sha"] == commit), None)

    @_expecting_githubs_shapes()
    def reviews(self, number: int) -> list[Any]:
        """Lists the submitted reviews, oldest first."""
        listed = self._listed(f"/pulls/{number}/reviews")
        submitted = (each for each in listed if each["state"] != "PENDING")
        return sorted(submitted, key=lambda each: each["submitted_at"])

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
            return login_of(comment) == own_login if own_login else is_bot(comment)

        marked = (each for each in self.comments(number) if (each["body"] or "").startswith(marker))
        return {each["id"]: each["body"] for each in marked if is_ours(each)}

    def add_comment(self, number: int, body: str) -> None:
        self._client.send("POST", f"{self._path}/issues/{number}/comments", {"body": body})

    def edit_comment(self, comment: int, body: str) -> None:
        self._client.send("PATCH", f"{self._path}/issues/comments/{comment}", {"body": body})

    def may_write(self, login: str) -> bool:
        """Whether someone has write access. Raises `PermissionLookupError` if that is unknown."""
        path = f"{self._path}/collaborators/{quote(login, safe='')}/permission"
        try:
            with _expecting_githubs_shapes():
                return self._client.get(path)["permission"] in ("admin", "write")
        except GitHubError as error:
            if error.status == _NO_SUCH_USER:
                return False
            raise PermissionLookupError(
                f"Whether {login} has write access could not be looked up. {error} "
                "Run this job again."
            ) from None

    @_expecting_githubs_shapes()
    def rewrites(self, number: int) -> list[str]:
        """Gives the time of each force push and change of base. Both alter what is merged."""
        events = self._listed(f"/issues/{number}/events")
        return [each["created_at"] for each in events if each["event"] in _REWRITES]

    @_expecting_githubs_shapes()
    def latest_run(self, commit: str, workflow: str) -> WorkflowRun | None:
        """Finds the latest run of the workflow at this path, for a pull request with this head."""
        listing = self._client.get(f"{self._path}/actions/runs?head_sha={commit}&per_page=100")
        runs = listing["workflow_runs"]
        of_pulls = (run for run in runs if run["event"] in PULL_REQUEST_EVENTS)
        own = (run for run in of_pulls if run["path"].partition("@")[0] == workflow)
        latest = max(own, key=lambda run: run["id"], default=None)
        return latest and WorkflowRun(int(latest["id"]), latest["conclusion"])

    def rerun(self, run: WorkflowRun) -> None:
        """Runs the failed jobs of a red run again, and all jobs of any other."""
        which = "rerun-failed-jobs" if run.is_red else "rerun"
        self._client.send("POST", f"{self._path}/actions/runs/{run.id}/{which}")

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
