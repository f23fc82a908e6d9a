"""The errors that jevcal raises, and the wording that its messages share."""

import math
import re
from collections.abc import Iterable


class JevcalError(Exception):
    """The base class of every error that jevcal raises on purpose.

    Catch it to handle both `InputError` and `ServiceError`.
    """


class InputError(JevcalError, ValueError):
    """A file, array or option can't be used.

    The message gives the place, the cause and the fix. This is also a `ValueError`.
    """


class ShapeError(InputError):
    """A table did not load, but it may with other options.

    `options` holds the command-line options with which it loads, if any were found.
    """

    def __init__(
        self, problem: str, options: str | None = None, *, has_several_graders: bool = False
    ) -> None:
        self.problem = problem
        self.options = options
        self.has_several_graders = has_several_graders
        command = "rank" if has_several_graders else "calibrate"
        super().__init__(self.with_command(f"jevcal {command} FILE {options}"))

    def with_command(self, command: str) -> str:
        if not self.options:
            return self.problem
        advice = "This reads it, but check the columns, what yes means and any scale"
        return f"{self.problem} {advice}: {command}"


class ServiceError(JevcalError):
    """The grading service failed, or a run could not be completed."""


def quoted(value: object) -> str:
    """Quote a user's value for a message, shortened and with control characters spelt out."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def listed(names: Iterable[object], most: int = 5) -> str:
    items = [str(name) for name in names]
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + rest


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def number(value: float | None, digits: int = 3) -> str:
    if value is None or math.isnan(value):
        return "n/a"
    if abs(value) >= 1e-4 or not value:
        return f"{value:.{digits}g}"
    return f"{value:.7f}".rstrip("0").ljust(3, "0")


def _percent_decimals(share: float) -> int:
    """Gives one decimal, or as many as show two digits of a share's distance from 0 or from 1."""
    distance = min(abs(share), abs(1 - share))
    return max(1, -1 - math.floor(math.log10(distance) + 1e-9)) if distance > 1e-12 else 1


def percent(share: float | None) -> str:
    """Format a share as a percentage, so that a small one never reads 0%, nor a large one 100%."""
    if share is None or share != share:
        return "n/a"
    return f"{share * 100:.{_percent_decimals(share)}f}".rstrip("0").removesuffix(".") + "%"


def at_most(bound: float | None) -> str:
    """Format an upper bound as a percentage, rounded up so that it still holds."""
    if bound is None or bound != bound:
        return "n/a"
    steps = 10 ** (_percent_decimals(bound) + 2)
    return percent(math.ceil(round(bound * steps, 6)) / steps)


def printable(text: object, keep: str = "") -> str:
    """Spell out control characters, so that users' text can't steer a terminal or a file."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() or c in keep else ascii(c)[1:-1] for c in text)


def safe_in_logs(text: str) -> str:
    """Break up what a CI runner would obey as a command, such as a file named `##[error]x.py`.

    GitHub's runner acts on `##[` anywhere in a line, and on `::` at its start.
    """
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1: ", text).replace("##[", "## [")


def near_miss(word: object, known: Iterable[str]) -> str | None:
    """Return the known word of which `word` is probably a misspelling, if there is one."""
    from difflib import get_close_matches

    return next(iter(get_close_matches(str(word).strip().lower(), list(known), 1, 0.75)), None)


def did_you_mean(word: object, known: Iterable[str]) -> str:
    return f"Did you mean {meant}?" if (meant := near_miss(word, known)) else ""
