"""Defines the blocks of plain text that the terminal, Markdown and LaTeX each render."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from jevcal.base.reasons import Reason

Fact = tuple[str, str]


@dataclass(frozen=True)
class Heading:
    text: str
    verdict: str | None = None
    # A sentence that follows the verdict on its line.
    remark: str = ""


@dataclass(frozen=True)
class Bar:
    """The shares of cases that pass, go to a person and fail, and a caption that says them."""

    passed: float
    escalated: float
    failed: float
    caption: str


@dataclass(frozen=True)
class Lead:
    """Sentences under a heading, and the bar that they lead to."""

    sentences: Sequence[str]
    bar: Bar


@dataclass(frozen=True)
class Facts:
    rows: Sequence[Fact]


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Command(str):
    """Text to copy as it is. It holds jevcal's own words, and nothing from a change."""

    __slots__ = ()


Block = str | Heading | Lead | Facts | Grid


def notes(given: Iterable[Reason]) -> list[Block]:
    rows = [("Note", note.message) for note in given]
    return [Facts(rows)] if rows else []
