"""Lets a caller follow long resampling without passing a callback through every function."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[float], None] | None] = ContextVar("listener", default=None)


# Is told in words how far work that has no known length has come.
narrator: ContextVar[Callable[[str], None]] = ContextVar("narrator", default=lambda _: None)


def tell(text: str) -> None:
    narrator.get()(text)
