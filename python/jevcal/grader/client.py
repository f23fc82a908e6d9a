"""Sends requests to a grading server, with pacing and retries."""

import asyncio
import ssl
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, Self

import httpx
from tenacity import AsyncRetrying, RetryCallState, retry_if_result, wait_exponential, wait_random

from jevcal.grader import failures
from jevcal.grader.endpoint import Endpoint
from jevcal.grader.failures import Response
from jevcal.grader.pacing import Pacer
from jevcal.grader.routes.route import Request
from jevcal.grader.slots import Slots
from jevcal.model.config import Service
from jevcal.model.questions import Question
from jevcal.suite.runs.records import Failure

_BACKOFF = wait_exponential(multiplier=0.5, max=5) + wait_random(0, 0.25)
_LONGEST_WAIT = 300
_TRIES_BEFORE_FIRST_CONTACT = 3
# Shorter keys are not masked in replies, since a placeholder like "test" may be in an answer.
_SHORTEST_REAL_KEY = 12
_LONGEST_MESSAGE = 300


@dataclass(frozen=True)
class _Attempt:
    failure: Failure | None
    response: Response | None = None
    latency_ms: float | None = None
    request_id: str | None = None
    retry_after: float | None = None

    @property
    def worth_retrying(self) -> bool:
        return self.failure is not None and self.failure.kind in failures.RETRIED


def _last_attempt(state: RetryCallState) -> _Attempt:
    assert state.outcome is not None
    attempt: _Attempt = state.outcome.result()
    return attempt


def _wait(state: RetryCallState) -> float:
    asked = _last_attempt(state).retry_after
    return _BACKOFF(state) if asked is None else asked


class Client:
    def __init__(
        self,
        endpoint: Endpoint,
        service: Service,
        on_retry: Callable[[Failure], None] = lambda _: None,
    ) -> None:
        self.slots = Slots(service)
        self._on_retry = on_retry
        self._endpoint = endpoint
        self.route = endpoint.route
        self._service = service
        self.has_reached_server = False
        self._pacer = Pacer(service.requests_per_second, service.tokens_per_second)
        headers = {
            "Content-Type": "application/json",
            "Accept": "application/json",
            "User-Agent": f"jevcal/{version('jevcal-toolkit')}",
        } | ({"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {})
        is_plain = endpoint.is_loopback and endpoint.base_url.startswith("http:")
        self._http = httpx.AsyncClient(
            headers=headers,
            timeout=None,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=None),
            trust_env=not endpoint.is_loopback,
            # Plain HTTP with no proxy needs no certificates. This context would trust no server.
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if is_plain else True,
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._http.aclose()

    async def _attempt(self, request: Request, tokens: float) -> _Attempt:
        async with self.slots.taken():
            await self._pacer.wait(tokens)
            started = time.monotonic()
            attempt = await self._exchange(request)
            if attempt.failure is None:
                self.slots.answered(time.monotonic() - started)
            elif attempt.failure.kind == "timeout" or attempt.failure.status == 503:
                self.slots.overloaded(time.monotonic() - started)
        return attempt

    def _report_retry(self, state: RetryCallState) -> None:
        if failure := _last_attempt(state).failure:
            self._on_retry(failure)

    async def _exchange(self, request: Request) -> _Attempt:
        started = time.perf_counter()
        scrubbed, timeout = self._endpoint.scrubbed, self._service.timeout
        try:
            # The timeout covers the whole exchange, so a trickling reply can't hold a slot.
            async with asyncio.timeout(timeout):
                response = await self._http.post(request.url, content=request.body)
        except TimeoutError:
            return _Attempt(Failure(kind="timeout", message=f"no reply within {timeout:g} s"))
        except (httpx.RequestError, httpx.InvalidURL) as error:
            self.has_reached_server |= not isinstance(error, httpx.ConnectError | httpx.InvalidURL)
            return _Attempt(Failure(kind="connection", message=f"{type(error).__name__}: {error}"))
        self.has_reached_server = True
        is_secret = len(self._endpoint.key or "") >= _SHORTEST_REAL_KEY
        text = scrubbed(response.text) if is_secret else response.text
        if response.status_code == 429:
            self._pacer.throttled()
        elif response.is_success:
            self._pacer.accepted()
        route = self.route
        request_id = response.headers.get(route.request_id_header)
        received = Response(response.status_code, text, failures.retry_after(response.headers))
        return _Attempt(
            failure=route.failure(received) or route.cut_short(request, received),
            response=received,
            latency_ms=round((time.perf_counter() - started) * 1000, 1),
            request_id=scrubbed(request_id) if request_id and is_secret else request_id,
            retry_after=received.retry_after,
        )

    def _should_stop(self, state: RetryCallState) -> bool:
        last = _last_attempt(state)
        tries = state.attempt_number
        cannot_connect = last.failure is not None and last.failure.kind == "connection"
        unreachable = cannot_connect and not self.has_reached_server
        return (
            (last.retry_after or 0) > _LONGEST_WAIT
            or tries > self._service.retries
            or (unreachable and tries >= _TRIES_BEFORE_FIRST_CONTACT)
        )

    async def _send(self, request: Request, tokens: float) -> tuple[_Attempt, int]:
        """Send a request with retries. Return the last attempt and the number of attempts."""
        retrying = AsyncRetrying(
            retry=retry_if_result(lambda attempt: attempt.worth_retrying),
            wait=_wait,
            stop=self._should_stop,
            before_sleep=self._report_retry,
            retry_error_callback=_last_attempt,
        )
        attempt: _Attempt = await retrying(self._attempt, request, tokens)
        return attempt, retrying.statistics["attempt_number"]

    async def ask(
        self, state: Any, model: str, questions: Sequence[Question], tokens: float
    ) -> dict[str, Any]:
        """Ask about one state, and return the fields of a `RequestRecord` except `state_hash`."""
        route = self._endpoint.route
        requests = route.requests(self._endpoint.base_url, state, model, questions)
        fields: dict[str, Any] = {
            "requested_model": route.grader(model),
            "question_hashes": {question.id: question.hash for question in questions},
            "meanings": {q.id: q.passing or q.yes_means for q in questions if q.yes_means},
            "attempts": 0,
        }
        responses: list[Response] = []
        for request in requests:
            attempt, tries = await self._send(request, tokens / len(requests))
            fields["attempts"] += tries
            fields |= {"latency_ms": attempt.latency_ms, "request_id": attempt.request_id}
            if attempt.failure:
                message = self._endpoint.scrubbed(attempt.failure.message)[:_LONGEST_MESSAGE]
                if responses:
                    # The questions before this one were answered, and so billed.
                    fields["usage"] = route.read(responses, questions[: len(responses)]).usage
                return fields | {"error": attempt.failure.model_copy(update={"message": message})}
            assert attempt.response is not None
            responses.append(attempt.response)
        answered = route.read(responses, questions)
        return fields | {
            "model": route.grader(answered.model),
            "answers": answered.answers,
            "usage": answered.usage,
            "errors": failures.answer_errors(answered.answers, questions) | dict(answered.errors),
        }
