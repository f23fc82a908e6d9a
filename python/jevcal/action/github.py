"""What the Action asks of GitHub's API: its comment, a pull request's head, and its artifacts."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import httpx

from jevcal.action.settings import ActionSettings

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

    def _own_name(self) -> str | None:
        """None for a workflow's or an App's token, which may not ask who it is."""
        with suppress(httpx.HTTPStatusError):
            return str(self._http.get("/user").raise_for_status().json()["login"])
        return None

    def head_of(self, number: int) -> str | None:
        """The commit that a pull request is at now, if the token may ask."""
        with suppress(httpx.HTTPStatusError, KeyError, TypeError):
            pull = self._http.get(f"{self._repository}/pulls/{number}").raise_for_status().json()
            return str(pull["head"]["sha"])
        return None

    def put_comment(self, number: int, marker: str, text: str) -> None:
        """Anyone can write the marker, so ours is known by its author too."""
        body = f"{marker}\n{text}"
        if len(body) > _MOST_COMMENT_CHARACTERS:
            body = body[: _MOST_COMMENT_CHARACTERS - len(CUT)] + CUT
        author = self._own_name()
        for comment in (
            each for page in self._pages(f"/issues/{number}/comments") for each in page
        ):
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
