"""Works on two items at once, for work that is mostly done by NumPy, polars or the core."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from threading import Event
from typing import TypeVar

from jevcal.stats import progress

T = TypeVar("T")
U = TypeVar("U")
# Each item already uses every core for part of its time, and more would only take more memory.
_AT_ONCE = 2


def map_in_threads(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Does what `map` does, and so raises the first item's error first. It reads little ahead."""
    items = iter(items)
    if len(first := list(islice(items, _AT_ONCE))) < _AT_ONCE:
        yield from map(work, first)
        return
    show, has_ended = progress.listener.get(), Event()

    def listen(share: float) -> None:
        # Ctrl-C reaches only the main thread. This is how the core learns of it in the others.
        if has_ended.is_set():
            raise CancelledError
        if show:
            show(share)

    def listened(item: T) -> U:
        progress.listener.set(listen)
        return work(item)

    with ThreadPoolExecutor(_AT_ONCE) as pool:
        futures = (pool.submit(copy_context().run, listened, each) for each in chain(first, items))
        try:
            started = deque(islice(futures, _AT_ONCE))
            while started:
                started.extend(islice(futures, 1))
                yield started.popleft().result()
        finally:
            has_ended.set()
            pool.shutdown(cancel_futures=True)
