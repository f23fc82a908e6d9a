"""Runs asynchronous requests from ordinary code, even inside another event loop."""

import asyncio
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_T = TypeVar("_T")


def _has_running_loop() -> bool:
    try:
        return bool(asyncio.get_running_loop())
    except RuntimeError:
        return False


def wait_for(work: Coroutine[Any, Any, _T], wind_down: Callable[[], None] = lambda: None) -> _T:
    """Run `work` to its end and return its result.

    If this thread already runs a loop, as in a notebook, `work` runs in another thread, and Ctrl-C
    calls `wind_down` to stop it.
    """
    if not _has_running_loop():
        return asyncio.run(work)
    with ThreadPoolExecutor(max_workers=1) as thread:
        try:
            return thread.submit(asyncio.run, work).result()
        except KeyboardInterrupt:
            # Ctrl-C reaches only this thread, and the other would go on spending.
            wind_down()
            raise
