"""Checks the values of single options. Uses only the standard library."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

from jevcal.base.errors import InputError, quoted


def _is_number(value: object) -> bool:
    return not isinstance(value, bool) and isinstance(value, Real)


def share(value: Any, name: str, *, ends: bool = True) -> float:
    """Check that `value` is a number from 0 to 1. With `ends=False`, 0 and 1 are refused."""
    if not _is_number(value) or not (0 <= value <= 1 if ends else 0 < value < 1):
        span = "from 0 to 1, such as 0.05 for 5%" if ends else "between 0 and 1, not a percentage"
        raise InputError(f"{name} is {quoted(value)}. Give a number {span}.")
    # NumPy's float32 0.7 is read as the decimal that it prints.
    return float(str(value) if hasattr(value, "dtype") else value)


def whole_number(value: Any, name: str, least: int, most: int) -> int:
    is_whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not is_whole or not least <= int(value) <= most:
        raise InputError(
            f"{name} is {quoted(value)}. Give a whole number from {least} to {most:,}."
        )
    return int(value)


def one_of(value: object, name: str, words: Collection[str]) -> None:
    if value not in list(words):
        raise InputError(f"{name} is {quoted(value)}. Give {' or '.join(words)}.")


def positive(value: Any, name: str) -> float:
    if not (_is_number(value) and 0 < value < 1e15):
        raise InputError(f"{name} is {quoted(value)}. Give a number above 0.")
    return float(value)
