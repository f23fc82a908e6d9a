"""Sends a run's remaining requests, a few at a time, and logs each outcome as it arrives."""

import asyncio
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from jevcal.base.files.storage import Appender, WriteError
from jevcal.base.reasons import Reason
from jevcal.grader.client import Client
from jevcal.grader.endpoint import Endpoint, GraderChoice
from jevcal.grader.failures import FATAL, NO_LOGPROBS
from jevcal.grader.tokens import TokenEstimate, tokens_in
from jevcal.grader.waiting import wait_for
from jevcal.model.questions import Question
from jevcal.model.states import with_nonce
from jevcal.suite.cases.case import Case
from jevcal.suite.runs.coverage import RunCoverage
from jevcal.suite.runs.records import Failure, RequestRecord, RunRecord

Job = tuple[Case, int, list[str]]

_FAILURES_IN_A_ROW = 20
_BLOCKS_WITH_NO_ANSWER = 10
_REPLIES_WITH_NO_GRADE = 8
_HARMLESS_STATE = "Fix a typo."


@dataclass
class Tally:
    """The requests, tokens, cost and errors of this process so far."""

    planned: int
    done: int = 0
    tokens: int = 0
    cost: float = 0.0
    errors: Counter[str] = field(default_factory=Counter)
    retries: Counter[str] = field(default_factory=Counter)
    at_once: int = 1
    first_error: str | None = None
    stopped: Reason | None = None
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started


class _StopError(Exception):
    """Raised in a worker to cancel the other requests in flight."""


@dataclass(kw_only=True)
class Runner:
    endpoint: Endpoint
    grader: GraderChoice
    max_cost: float | None
    tally: Tally
    questions: Mapping[str, Question]
    coverage: RunCoverage
    repeats: int = 1
    nonce: bool = False

    def __post_init__(self) -> None:
        self._estimate = TokenEstimate(self.questions.values(), self.endpoint.route)
        self._estimated = self._counted = self._reserved = 0.0
        self._failures_in_a_row = self._gradeless_replies = 0

    def _stop(self, code: str, message: str) -> None:
        self.tally.stopped = self.tally.stopped or Reason(code, message)

    def _add_to_tally(self, record: RunRecord, estimate: int) -> None:
        tally = self.tally
        tally.done += 1
        tokens = record.input_tokens or 0
        if record.error is None:
            tokens = tokens or estimate
            self._estimated += estimate
            self._counted += tokens
        tally.tokens += tokens
        tally.cost += record.charge(self.grader.service, tokens)
        error = record.error
        faults = [f"{q}: {why}" for q, why in record.errors.items() if q not in record.declined]
        if (error or faults) and not record.refused:
            tally.errors[error.kind if error else "bad_answer"] += 1
            cause = error.message if error else faults[0]
            tally.first_error = tally.first_error or f"{record.case_id}: {cause}"
        self._failures_in_a_row = self._failures_in_a_row + 1 if error and not record.refused else 0
        self._show(tally)

    def _stop_if_hopeless(self, record: RunRecord, client: Client) -> None:
        error = record.error
        if self.tally.done == 1 and NO_LOGPROBS in record.errors.values():
            error = Failure(kind="unsupported", message=NO_LOGPROBS)
        elif not (error or record.answered or record.declined or self.coverage.models):
            self._gradeless_replies += 1
            if self._gradeless_replies >= _REPLIES_WITH_NO_GRADE:
                why = next(iter(record.errors.values()))
                message = f"{_REPLIES_WITH_NO_GRADE} replies gave no grade. In the last, {why}"
                error = Failure(kind="unsupported", message=message)
        if error is None:
            return
        # Once any request has been answered, a rejection says nothing of the next one.
        is_about_the_case = error.kind == "rejected" and self.coverage.models
        is_often_blocked = len(self.coverage.refused) >= _BLOCKS_WITH_NO_ANSWER
        if error.kind in FATAL:
            advice = self.endpoint.advice(error.kind)
            self._stop(error.kind, f"{error.message.rstrip('.')}. {advice}")
        elif error.kind == "connection" and not client.has_reached_server:
            message = f"{self.endpoint.base_url} can't be reached ({error.message})."
            self._stop("unreachable", message)
        elif error.kind == "blocked" and is_often_blocked and not self.coverage.models:
            self._stop(
                "all_blocked",
                "Every request was blocked, so a proxy may be refusing them all. Once that is "
                "fixed, start again with --new.",
            )
        elif self._failures_in_a_row >= _FAILURES_IN_A_ROW and not is_about_the_case:
            self._stop(
                "failing",
                f"{_FAILURES_IN_A_ROW} requests in a row failed; the last with {error.message}.",
            )
        else:
            return
        raise _StopError

    async def _probe_is_answered(self, client: Client, names: Sequence[str]) -> bool:
        """Whether the server answers a harmless state.

        A blocked case is never asked again, so a block counts only if the server is not blocking
        everything.
        """
        estimate = self._estimate.of(tokens_in(_HARMLESS_STATE), names)
        questions = [self.questions[name] for name in names]
        fields = await client.ask(_HARMLESS_STATE, self.grader.model, questions, estimate)
        if (probe := RequestRecord(**fields, state_hash="")).error is None:
            self.tally.tokens += (tokens := probe.input_tokens or estimate)
            self.tally.cost += probe.charge(self.grader.service, tokens)
        return probe.error is None

    async def _send(self, client: Client, log: Appender, job: Job) -> None:
        case, run, names = job
        estimate = self._estimate.of(tokens_in(case.state), names)
        tokens = estimate * (self._counted / self._estimated if self._estimated else 1)
        tally = self.tally
        price = tally.cost / tally.tokens if tally.tokens else self.grader.service.cost(1)
        # Without rounding, float error in the sum could stop a request that fits the budget.
        committed = round(tally.cost + price * (self._reserved + tokens), 12)
        if self.max_cost is not None and committed > self.max_cost:
            self._stop("budget", f"The next request would exceed the budget of ${self.max_cost:g}.")
            return
        nonce = uuid.uuid4().hex if self.nonce else None
        self._reserved += tokens
        questions = [self.questions[name] for name in names]
        fields = await client.ask(
            with_nonce(case.state, nonce), self.grader.model, questions, tokens
        )
        self._reserved -= tokens
        error = fields.get("error")
        if error and error.kind == "blocked" and not await self._probe_is_answered(client, names):
            fields["error"] = error.model_copy(update={"kind": "outage"})
        record = RunRecord(
            **fields,
            case_id=case.id,
            run=run,
            repeats=self.repeats,
            state_hash=case.state_hash,
            nonce=nonce,
        )
        try:
            log.add(record.as_json())
        except WriteError as error:
            self._stop("cannot_write", str(error))
            raise _StopError from None
        self.coverage.add(record)
        tally.at_once = client.slots.limit
        self._add_to_tally(record, estimate)
        self._stop_if_hopeless(record, client)

    async def _work(self, client: Client, log: Appender, jobs: Iterator[Job]) -> None:
        while self.tally.stopped is None and (job := next(jobs, None)):
            await self._send(client, log, job)

    async def _run(self, log: Appender, jobs: Iterator[Job]) -> None:
        def on_retry(failure: Failure) -> None:
            self.tally.retries[failure.kind] += 1
            self.tally.at_once = client.slots.limit
            self._show(self.tally)

        async with Client(self.endpoint, self.grader.service, on_retry) as client:
            try:
                # The first request goes alone: a bad key then costs only one, and its token count
                # corrects the estimates before the budget and the pace depend on them.
                if first := next(jobs, None):
                    await self._send(client, log, first)
                async with asyncio.TaskGroup() as workers:
                    for _ in range(client.slots.most):
                        workers.create_task(self._work(client, log, jobs))
            except* _StopError:
                pass

    def run(self, log: Appender, jobs: Iterator[Job]) -> None:
        def interrupted() -> None:
            self._stop("interrupted", "Interrupted.")

        try:
            with watcher.get().asking() as self._show:
                wait_for(self._run(log, jobs), interrupted)
        except KeyboardInterrupt:
            interrupted()


class Watcher:
    """Follows a run. This one shows nothing."""

    def planned(self, plan: Any) -> None: ...

    def asking(self) -> AbstractContextManager[Callable[[Tally], None]]:
        return nullcontext(lambda _: None)


_UNWATCHED = Watcher()


watcher: ContextVar[Watcher] = ContextVar("watcher", default=_UNWATCHED)
