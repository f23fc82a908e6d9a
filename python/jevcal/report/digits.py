"""Prints a value and its interval, with as many digits as the interval's width calls for."""

import math
from typing import NamedTuple

from jevcal.base.errors import percent

_MOST_DECIMALS = 8


class Printed(NamedTuple):
    value: str
    interval: str

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


def decimals_for(width: float, least: int) -> int:
    """Counts the decimals that show two digits of an interval's width."""
    if not 0 < width < math.inf:
        return least
    return min(max(1 - math.floor(math.log10(width)), least), _MOST_DECIMALS)


def printed(
    value: float | None, low: float | None, high: float | None, *, is_share: bool
) -> Printed:
    """Shows two digits of the interval's width, and rounds its ends outwards.

    >>> str(printed(0.0002, 0.000024, 0.000722, is_share=True))
    '0.020% (0.002% to 0.073%)'
    >>> str(printed(0.9621, 0.9412, 0.9768, is_share=False))
    '0.962 (0.941 to 0.977)'
    """
    if value is None or math.isnan(value):
        return Printed("n/a", "")
    if low is None or high is None or not high - low > 0:
        return Printed(percent(value) if is_share else f"{value:.3g}", "")
    scale, unit = (100, "%") if is_share else (1, "")
    decimals = decimals_for(scale * (high - low), 0 if is_share else 2)
    # A value that is neither 0 nor 1 must not read as one of them.
    while 0 < value < 1 and round(scale * value, decimals) in (0, scale):
        if decimals == _MOST_DECIMALS:
            break
        decimals += 1
    steps = scale * 10**decimals

    def text(number: float) -> str:
        return f"{scale * number:z.{0 if number in (0, 1) else decimals}f}{unit}"

    ends = math.floor(round(low * steps, 6)) / steps, math.ceil(round(high * steps, 6)) / steps
    return Printed(text(value), " to ".join(map(text, ends)))
