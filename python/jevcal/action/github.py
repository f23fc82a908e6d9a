"""What the Action asks of GitHub's API: comments, permissions, runs and artifacts."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote

import httpx

from jevcal.action.settings import ActionSettings

_MOST_COMMENT_CHARACTERS = 65_536
_REWRITES = ("head_ref_force_pushed", "base_ref_changed", "automatic_base_change_succeeded")
CUT = "\n\nThe rest was cut off."
# Loading the certificates is slow, and a job makes several clients.
_trusted = cache(httpx.create_ssl_context)


class GitHub:
    """Its methods raise `httpx.HTTPError`."""

    def __init__(self, settings: ActionSettings) -> None:
        self._repository = f"/repos/{settings.repository}"
        headers = {"Accept": "application/vnd.github+json"}
        if settings.token:
            headers["Authorization"] = f"Bearer {settings.token}"
        self._http = httpx.Client(
            base_url=settings.api_url,
            headers=headers,
            timeout=30,
            follow_redirects=True,
            verify=_trusted(),
        )

    def _pages(self, path: str) -> Iterator[Any]:
        url: str | None = f"{self._repository}{path}?per_page=100"
        while url:
            response = self._http.get(url).raise_for_status()
            yield response.json()
            url = response.links.get("next", {}).get("url")

    def _own_name(self) -> str | None:
        """None for a workflow's or an App's token, which may not ask who it is."""
        with suppress(httpx.HTTPStatusError):
            return str(self._http.get("/user").raise_for_status().json()["login"])
        return None

    def _get(self, path: str) -> Any:
        return self._http.get(f"{self._repository}{path}").raise_for_status().json()

    def pull(self, number: int) -> Any:
        return self._get(f"/pulls/{number}")

    def comments(self, number: int) -> list[Any]:
        return [each for page in self._pages(f"/issues/{number}/comments") for each in page]

    def permission_of(self, login: str) -> str:
        try:
            found = self._get(f"/collaborators/{quote(login, safe='')}/permission")
            return str(found["permission"])
        except httpx.HTTPStatusError:
            # One unknown name must not hide another's override.
            return "none"

    def rewrites(self, number: int) -> list[str]:
        """Gives the time of each force push and change of base. Both alter what is merged."""
        events = (each for page in self._pages(f"/issues/{number}/events") for each in page)
        return [each["created_at"] for each in events if each["event"] in _REWRITES]

    def rerun_failed(self, commit: str, workflow: str) -> bool:
        """Runs the workflow's latest run for this commit again, if that failed."""
        runs = self._get(f"/actions/runs?head_sha={commit}&per_page=100")["workflow_runs"]
        of_pulls = (run for run in runs if run["event"].startswith("pull_request"))
        own = (run for run in of_pulls if run["path"].partition("@")[0] == workflow)
        latest = max(own, key=lambda run: run["id"], default=None)
        if latest is None or latest["conclusion"] != "failure":
            return False
        url = f"{self._repository}/actions/runs/{latest['id']}/rerun-failed-jobs"
        self._http.post(url).raise_for_status()
        return True

    def head_of(self, number: int) -> str | None:
        """The commit that a pull request is at now, if the token may ask."""
        with suppress(httpx.HTTPStatusError, KeyError, TypeError):
            return str(self.pull(number)["head"]["sha"])
        return None

    def put_comment(self, number: int, marker: str, text: str) -> None:
        """Anyone can write the marker, so ours is known by its author too."""
        body = f"{marker}\n{text}"
        if len(body) > _MOST_COMMENT_CHARACTERS:
            body = body[: _MOST_COMMENT_CHARACTERS - len(CUT)] + CUT
        author = self._own_name()
        for comment in self.comments(number):
            login = (comment["user"] or {}).get("login", "")
            # No person's name ends like an App's.
            is_ours = login == author if author else login.endswith("[bot]")
            if is_ours and comment["body"].startswith(marker):
                url = f"{self._repository}/issues/comments/{comment['id']}"
                if self._http.patch(url, json={"body": body}).is_success:
                    return
        url = f"{self._repository}/issues/{number}/comments"
        self._http.post(url, json={"body": body}).raise_for_status()

    def artifacts(self, prefix: str) -> list[int]:
        """Never a fork's, which can upload what it likes."""
        return [
            artifact["id"]
            for page in self._pages("/actions/artifacts")
            for artifact in page["artifacts"]
            if artifact["name"].startswith(prefix)
            and not artifact["expired"]
            and (run := artifact.get("workflow_run"))
            and run["head_repository_id"] == run["repository_id"]
        ]

    def file_in(self, artifact: int, name: str) -> bytes:
        path = f"{self._repository}/actions/artifacts/{artifact}/zip"
        archive = self._http.get(path).raise_for_status().content
        return zipfile.ZipFile(io.BytesIO(archive)).read(name)
