"""The two things that the Action asks of GitHub's API: its comment, and its artifacts."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx

from jevcal.action.settings import ActionSettings

_WORKFLOW_BOT = "github-actions[bot]"
_MOST_COMMENT_CHARACTERS = 65_536
CUT = "\n\nThe rest was cut off."


class GitHub:
    """Its methods raise `httpx.HTTPError`."""

    def __init__(self, settings: ActionSettings) -> None:
        self._repository = f"/repos/{settings.repository}"
        headers = {"Accept": "application/vnd.github+json"}
        if settings.token:
            headers["Authorization"] = f"Bearer {settings.token}"
        self._http = httpx.Client(
            base_url=settings.api_url, headers=headers, timeout=30, follow_redirects=True
        )

    def _pages(self, path: str) -> Iterator[Any]:
        url: str | None = f"{self._repository}{path}?per_page=100"
        while url:
            response = self._http.get(url).raise_for_status()
            yield response.json()
            url = response.links.get("next", {}).get("url")

    def _own_name(self) -> str:
        # The workflow's own token may not ask who it is.
        with suppress(httpx.HTTPStatusError):
            return str(self._http.get("/user").raise_for_status().json()["login"])
        return _WORKFLOW_BOT

    def put_comment(self, number: int, marker: str, text: str) -> None:
        """Anyone can write the marker, so ours is known by its author too."""
        body = f"{marker}\n{text}"
        if len(body) > _MOST_COMMENT_CHARACTERS:
            body = body[: _MOST_COMMENT_CHARACTERS - len(CUT)] + CUT
        author = self._own_name()
        ours = (
            comment["id"]
            for page in self._pages(f"/issues/{number}/comments")
            for comment in page
            if (comment["user"] or {}).get("login") == author and comment["body"].startswith(marker)
        )
        if earlier := next(ours, None):
            method, path = "PATCH", f"/issues/comments/{earlier}"
        else:
            method, path = "POST", f"/issues/{number}/comments"
        self._http.request(method, self._repository + path, json={"body": body}).raise_for_status()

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
