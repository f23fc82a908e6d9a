"""Limits the requests in flight to as many as the server answers well within the timeout."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from jevcal.model.config import Service

_FEWEST_BY_DEFAULT = 4
_MOST_BY_DEFAULT = 64
# These two waits are shares of the timeout.
_TARGET_WAIT = 1 / 4
_RISKY_WAIT = 1 / 2
# A reply within this multiple of the fastest one is taken not to have queued.
_UNQUEUED = 1.5


class Slots:
    def __init__(self, service: Service) -> None:
        a_seconds_worth = math.ceil(service.requests_per_second)
        self.most = service.concurrency or min(
            max(a_seconds_worth, _FEWEST_BY_DEFAULT), _MOST_BY_DEFAULT
        )
        self._adapts = service.concurrency is None
        self._timeout = service.timeout
        self._limit = 1.0 if self._adapts else float(self.most)
        self._busy = 0
        self._last_cut = -math.inf
        self._fastest = math.inf
        self._too_many = math.inf
        self._freed = asyncio.Condition()

    @property
    def limit(self) -> int:
        return int(self._limit)

    @asynccontextmanager
    async def taken(self) -> AsyncIterator[None]:
        async with self._freed:
            await self._freed.wait_for(lambda: self._busy < self.limit)
            self._busy += 1
        try:
            yield
        finally:
            self._busy -= 1
            async with self._freed:
                self._freed.notify(max(self.limit - self._busy, 0))

    def answered(self, seconds: float) -> None:
        if not self._adapts:
            return
        self._fastest = min(self._fastest, seconds)
        # This many more requests would meet the target, even if the server takes one at a time.
        more = _TARGET_WAIT * self._timeout / max(seconds, 1e-6) - 1
        if seconds <= _UNQUEUED * self._fastest:
            more = max(more, self.limit + 1 < self._too_many)
        elif seconds > _RISKY_WAIT * self._timeout:
            self.overloaded(seconds)
        self._limit = min(self._limit + max(more, 0) / self._limit, self.most)

    def overloaded(self, seconds: float) -> None:
        # A request that was sent before the limit was last cut says nothing about the new limit.
        if self._adapts and (now := time.monotonic()) - seconds >= self._last_cut:
            self._too_many = max(self.limit, 2)
            self._limit = max(self._limit / 2, 1)
            self._last_cut = now
