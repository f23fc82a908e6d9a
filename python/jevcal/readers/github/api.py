"""Asks GitHub's GraphQL API, and waits out its rate limits."""

import os
import time
from typing import Any

import httpx
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from jevcal.base.errors import InputError, ServiceError
from jevcal.stats.progress import tell

_ATTEMPTS = 6
_LONGEST_WAIT = 3700
# What GitHub advises where it names no time.
_USUAL_WAIT = 60


class _LaterError(ServiceError):
    """The same request may work later, after `seconds` if GitHub has said how many."""

    def __init__(self, message: str, seconds: float | None = None) -> None:
        super().__init__(f"{message} Run the same command again to resume.")
        self.seconds = seconds


def graphql_url(given: str | None) -> str:
    """Takes the address of GraphQL or, as Actions and Enterprise Server give it, of REST."""
    url = given or os.environ.get("GITHUB_API_URL") or "https://api.github.com"
    url = url.strip().rstrip("/")
    if not url.startswith(("https://", "http://")):
        raise InputError("--github-url must look like https://HOST/api/v3.")
    return url.removesuffix("/graphql").removesuffix("/v3") + "/graphql"


def _wait_in(headers: httpx.Headers) -> float | None:
    if (seconds := headers.get("retry-after", "")).isdecimal():
        return float(seconds)
    reset = headers.get("x-ratelimit-reset", "")
    is_used_up = headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal()
    return max(float(reset) - time.time() + 1, 0) if is_used_up else None


class GraphQl:
    def __init__(self, url: str | None) -> None:
        token = (os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise InputError(
                "GITHUB_TOKEN is not set. Set it to a token that may read pull requests."
            )
        self._url = graphql_url(url)
        self._headers = {"Authorization": f"Bearer {token}"}

    def _ask_once(self, query: str, variables: dict[str, Any]) -> Any:
        try:
            body = {"query": query, "variables": variables}
            response = httpx.post(self._url, json=body, headers=self._headers, timeout=60)
        except httpx.HTTPError as error:
            raise _LaterError(f"GitHub can't be reached ({type(error).__name__}).") from None
        status, wait = response.status_code, _wait_in(response.headers)
        try:
            reply = dict(response.json())
        except (ValueError, TypeError):
            reply = {}
        errors = reply.get("errors") or []
        said = str(errors[0].get("message") if errors else reply.get("message", f"status {status}"))
        is_limited = any(str(error.get("type")).startswith("RATE_LIMIT") for error in errors)
        is_held_off = status == 403 and (wait is not None or "rate limit" in said)
        if is_limited or status == 429 or is_held_off:
            seconds = _USUAL_WAIT if wait is None else wait
            raise _LaterError("GitHub's rate limit was reached.", seconds)
        if status >= 500:
            raise _LaterError(f"GitHub answered with status {status}.")
        # Errors beside the data are about single fields, such as a deleted fork's.
        repository = (reply.get("data") or {}).get("repository")
        if not (repository and all(repository.values())):
            # GitHub gives a query that timed out an error with no type.
            if status == 200 and errors and not any("type" in error for error in errors):
                raise _LaterError(f"GitHub says: {said.rstrip('.')}.")
            raise InputError(
                f"GitHub says: {said.rstrip('.')}. Check OWNER/REPO, GITHUB_TOKEN and --github-url."
            )
        return repository

    def _wait(self, state: RetryCallState) -> float:
        told = getattr(state.outcome and state.outcome.exception(), "seconds", None)
        seconds = min(2 ** (state.attempt_number - 2) if told is None else told, _LONGEST_WAIT)
        tell(f"waiting {seconds:.0f} s for GitHub")
        return float(seconds)

    def repository(self, query: str, variables: dict[str, Any]) -> Any:
        retrying = Retrying(
            retry=retry_if_exception_type(_LaterError),
            wait=self._wait,
            stop=stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        return retrying(self._ask_once, query, variables)
