"""Converts scores on any scale to grades, and ratings to verdicts."""

import operator
import re
from dataclasses import dataclass
from typing import Any, Self

from jevcal.base.errors import InputError, quoted

# Rounding error may put a score past an end by this share of the scale's length.
_SLACK = 1e-5
_NUMBER = r"\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*"
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


@dataclass(frozen=True)
class Scale:
    """Holds the lowest and the highest score of a grader that gives no probabilities."""

    low: float
    high: float

    @classmethod
    def of(cls, given: object, option: str) -> Self:
        """Reads a scale from text such as `0:4`, or from a pair of numbers."""
        text = ":".join(map(str, given)) if isinstance(given, list | tuple) else str(given)
        ends = re.fullmatch(f"{_NUMBER}:{_NUMBER}", text)
        if not ends or not float(ends[1]) < float(ends[2]):
            raise InputError(
                f"{option} is {quoted(given)}. Give the lowest and the highest, as in 0:4."
            )
        return cls(float(ends[1]), float(ends[2]))

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}"

    def holds(self, scores: Any) -> Any:
        slack = _SLACK * (self.high - self.low)
        return (scores >= self.low - slack) & (scores <= self.high + slack)

    def grade(self, scores: Any) -> Any:
        """Rescales scores to grades, which lie from 0 to 1 apart from rounding error."""
        return (scores - self.low) / (self.high - self.low)

    def score(self, grade: float) -> float:
        return float(f"{self.low + grade * (self.high - self.low):.12g}")


def as_score(grade: float | None, scale: Scale | None) -> float | None:
    return None if grade is None or scale is None else scale.score(grade)


def as_grade(value: float, scale: Scale | None, option: str) -> float:
    """Converts a line that the user gave on the scores' own scale to a grade."""
    if scale is None:
        return value
    if not scale.low <= value <= scale.high:
        raise InputError(f"{option} is {value:g}. Give a score on the scale {scale}.")
    return float(scale.grade(value))


@dataclass(frozen=True)
class PassRule:
    """Says which ratings count as a pass."""

    scale: Scale
    comparison: str
    rating: float

    @classmethod
    def of(cls, pass_if: str | None, scale: object) -> Self | None:
        if pass_if is None and scale is None:
            return None
        if pass_if is None or scale is None:
            raise InputError(
                "ratings need both their scale and a rule, as in --label-scale 1:5 --pass-if '>=4'."
            )
        if not (parts := re.fullmatch(rf"\s*([<>]=?){_NUMBER}", str(pass_if))):
            raise InputError(f"--pass-if is {quoted(pass_if)}. Write it as '>=4' or '<2'.")
        rule = cls(Scale.of(scale, "--label-scale"), parts[1], float(parts[2]))
        if rule.verdict(rule.scale.low) == rule.verdict(rule.scale.high):
            raise InputError(
                f"--pass-if {quoted(pass_if)} gives every rating on {rule.scale} the same verdict."
            )
        return rule

    def verdict(self, rating: float) -> str:
        return "pass" if _COMPARISONS[self.comparison](rating, self.rating) else "fail"
