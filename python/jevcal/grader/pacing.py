"""Limits requests and tokens per second, and slows down when the service throttles us."""

import asyncio

from aiolimiter import AsyncLimiter

# The steady rate and the burst together never exceed the limit within one second.
STEADY_SHARE = 0.95
_BURST_SHARE = 0.02
_SLOW_DOWN = 1.25
_SPEED_UP = 0.975
_SLOWEST = 16


def _limiter(per_second: float) -> AsyncLimiter:
    burst = 1 + _BURST_SHARE * per_second
    return AsyncLimiter(burst, burst / (STEADY_SHARE * per_second))


class Pacer:
    def __init__(self, requests_per_second: float, tokens_per_second: float) -> None:
        self._limiters = _limiter(requests_per_second), _limiter(tokens_per_second)
        self._turns = asyncio.Lock(), asyncio.Lock()
        self._slowdown = 1.0

    async def _pay(self, which: int, amount: float) -> None:
        limiter = self._limiters[which]
        async with self._turns[which]:
            # The amount is paid in parts, since one request may be larger than the whole burst.
            owed = amount * self._slowdown
            while owed > 0:
                await limiter.acquire(part := min(owed, max(1, limiter.max_rate / 2)))
                owed -= part

    async def wait(self, tokens: float) -> None:
        await self._pay(1, tokens)
        await self._pay(0, 1)

    def throttled(self) -> None:
        self._slowdown = min(self._slowdown * _SLOW_DOWN, _SLOWEST)

    def accepted(self) -> None:
        self._slowdown = max(self._slowdown * _SPEED_UP, 1)
