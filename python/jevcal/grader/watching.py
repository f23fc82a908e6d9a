"""Lets the command line follow a run, while Python's callers see nothing."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from typing import Any

from jevcal.grader.runner import Tally


class Watcher:
    """Follows a run. This one shows nothing."""

    def planned(self, plan: Any) -> None: ...

    def asking(self) -> AbstractContextManager[Callable[[Tally], None]]:
        return nullcontext(lambda _: None)


_UNWATCHED = Watcher()


watcher: ContextVar[Watcher] = ContextVar("watcher", default=_UNWATCHED)
