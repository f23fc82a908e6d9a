"""The one client for GitHub's API, REST and GraphQL. Every failure becomes a `GitHubError`."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any, Self

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt

from jevcal.base.errors import InputError, ServiceError
from jevcal.stats.progress import tell

_ATTEMPTS = 6
_LONGEST_WAIT = 3700
# What GitHub advises where it names no time.
_USUAL_WAIT = 60
# Loading the certificates is slow, and a job makes several clients.
_trusted_certificates = cache(httpx.create_ssl_context)


class GitHubError(ServiceError):
    """GitHub gave no usable answer.

    `status` is set where it refused the request, and `wait` is the seconds until its rate limit
    ends, where that was the cause.
    """

    def __init__(self, message: str, status: int | None = None, wait: float | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait

    @property
    def may_work_later(self) -> bool:
        return self.status is None


def _rate_limit_error(headers: httpx.Headers) -> GitHubError:
    wait: float = _USUAL_WAIT
    reset = headers.get("x-ratelimit-reset", "")
    if (seconds := headers.get("retry-after", "")).isdecimal():
        wait = float(seconds)
    elif headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        wait = max(float(reset) - time.time() + 1, 0)
    return GitHubError("GitHub's rate limit was reached.", wait=wait)


def _error_in(response: httpx.Response) -> GitHubError:
    status, headers = response.status_code, response.headers
    said = f"status {status}"
    with suppress(ValueError, KeyError, TypeError):
        said = str(response.json()["message"])
    is_used_up = "retry-after" in headers or headers.get("x-ratelimit-remaining") == "0"
    if status == 429 or (status == 403 and (is_used_up or "rate limit" in said)):
        return _rate_limit_error(headers)
    if status >= 500:
        return GitHubError(f"GitHub answered with status {status}.")
    return GitHubError(f"GitHub says: {said.rstrip('.')}.", status)


def _json_in(response: httpx.Response) -> Any:
    try:
        return response.json()
    except ValueError:
        raise GitHubError("GitHub's reply is not JSON.") from None


def graphql_url(api_url: str) -> str:
    """Takes the address of GraphQL or, as Actions and Enterprise Server give it, of REST."""
    return api_url.rstrip("/").removesuffix("/graphql").removesuffix("/v3") + "/graphql"


class GitHubClient:
    def __init__(self, api_url: str, token: str) -> None:
        self._api_url = api_url
        headers = {"Accept": "application/vnd.github+json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        self._http = httpx.Client(
            base_url=api_url,
            headers=headers,
            timeout=60,
            follow_redirects=True,
            verify=_trusted_certificates(),
        )

    @classmethod
    def from_environment(cls, api_url: str | None) -> Self:
        """Takes the token, and the address unless it is given, from the usual variables."""
        token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InputError(
                "GITHUB_TOKEN is not set. Give a token that may read pull requests and contents."
            )
        url = (api_url or os.environ.get("GITHUB_API_URL") or "https://api.github.com").strip()
        if not url.startswith(("https://", "http://")):
            raise InputError("--github-url must look like https://HOST/api/v3.")
        return cls(url, token)

    def send(self, method: str, path: str, body: Any = None) -> httpx.Response:
        """Sends one request, with no retry, and gives its response if that is a success."""
        try:
            response = self._http.request(method, path, json=body)
        except httpx.HTTPError as error:
            raise GitHubError(f"GitHub can't be reached ({type(error).__name__}).") from None
        if not response.is_success:
            raise _error_in(response)
        return response

    def get(self, path: str) -> Any:
        return _json_in(self.send("GET", path))

    def pages(self, path: str) -> Iterator[Any]:
        """Yields each page of a listing, and asks for the next only when it is wanted."""
        url: str | None = f"{path}{'&' if '?' in path else '?'}per_page=100"
        while url:
            response = self.send("GET", url)
            yield _json_in(response)
            url = response.links.get("next", {}).get("url")

    def mutate(self, name: str, given: dict[str, Any]) -> None:
        """Sends the GraphQL mutation of this `name` once, with `given` as its input."""
        kind = f"{name[0].upper()}{name[1:]}Input"
        query = f"mutation($input: {kind}!) {{ {name}(input: $input) {{ clientMutationId }} }}"
        body = {"query": query, "variables": {"input": given}}
        match _json_in(self.send("POST", graphql_url(self._api_url), body)):
            case {"errors": [{"message": said}, *_]}:
                raise GitHubError(f"GitHub says: {str(said).rstrip('.')}.", 200)
            case {"data": dict()}:
                return
        raise GitHubError("GitHub's reply is not that of its GraphQL API.", 200)

    def _query_once(self, query: str, variables: dict[str, Any]) -> Any:
        body = {"query": query, "variables": variables}
        response = self.send("POST", graphql_url(self._api_url), body)
        if not isinstance(reply := _json_in(response), dict):
            raise GitHubError("GitHub's reply is not that of its GraphQL API.", 200)
        errors = reply.get("errors") or []
        if any(str(error.get("type")).startswith("RATE_LIMIT") for error in errors):
            raise _rate_limit_error(response.headers)
        if forbidden := [error for error in errors if error.get("type") == "FORBIDDEN"]:
            raise GitHubError(
                f"GitHub says: {str(forbidden[0].get('message')).rstrip('.')}. The token needs "
                'read access to both "Pull requests" and "Contents".',
                403,
            )
        # Other errors beside the data are about single fields, such as a deleted fork's.
        repository = (reply.get("data") or {}).get("repository")
        if repository and all(repository.values()):
            return repository
        said = str(errors[0].get("message")) if errors else "no such repository"
        # GitHub gives a query that timed out an error with no type.
        timed_out = errors and not any("type" in error for error in errors)
        raise GitHubError(f"GitHub says: {said.rstrip('.')}.", None if timed_out else 200)

    def query_repository(self, query: str, variables: dict[str, Any]) -> Any:
        """Gives the `repository` of a GraphQL query, and waits out rate limits and outages."""
        retrying = Retrying(
            retry=retry_if_exception(lambda e: isinstance(e, GitHubError) and e.may_work_later),
            wait=_announce_wait,
            stop=stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        try:
            return retrying(self._query_once, query, variables)
        except GitHubError as error:
            if error.may_work_later:
                raise GitHubError(f"{error} Run the same command again to resume.") from None
            raise InputError(f"{error} Check OWNER/REPO, GITHUB_TOKEN and --github-url.") from None


def _announce_wait(state: RetryCallState) -> float:
    """Chooses the seconds to wait before the next attempt, and tells the user."""
    told = getattr(state.outcome and state.outcome.exception(), "wait", None)
    seconds = min(2 ** (state.attempt_number - 2) if told is None else told, _LONGEST_WAIT)
    tell(f"waiting {seconds:.0f} s for GitHub")
    return float(seconds)
