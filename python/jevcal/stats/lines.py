"""Defines the pass line and the fail line, and the verdicts that they give."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Generic, Literal, NamedTuple, Self, TypeVar

from jevcal.base.errors import InputError

YesMeans = Literal["pass", "fail"]


GateVerdict = Literal["pass", "fail", "escalate"]
# Why a question escalates, where its grade lies between the lines.
IN_BAND = "the grade is in the band"


T = TypeVar("T")


class ByAnswer(NamedTuple, Generic[T]):
    yes: T
    no: T

    def by_verdict(self, yes_means: YesMeans) -> "ByVerdict[T]":
        return ByVerdict(*_swapped(self, yes_means))


class ByVerdict(NamedTuple, Generic[T]):
    passed: T
    failed: T

    def by_answer(self, yes_means: YesMeans) -> ByAnswer[T]:
        return ByAnswer(*_swapped(self, yes_means))


def _swapped(pair: tuple[T, T], yes_means: YesMeans) -> tuple[T, T]:
    """Turns (yes, no) into (pass, fail) or back, which is done nowhere else."""
    first, second = pair
    return (first, second) if yes_means == "pass" else (second, first)


@dataclass(frozen=True)
class Lines:
    """Holds a question's pass line and fail line.

    Both lines are inclusive. A line that is None decides nothing.
    """

    yes_means: YesMeans
    pass_line: float | None
    fail_line: float | None

    def __post_init__(self) -> None:
        if self.yes is not None and self.no is not None and self.no > self.yes:
            raise InputError(
                f"the pass line {self.pass_line} and the fail line {self.fail_line} cross: where "
                f"yes means {self.yes_means}, the {self.yes_means} line must be the higher one."
            )

    @classmethod
    def from_answers(cls, yes_means: YesMeans, *, yes: float | None, no: float | None) -> Self:
        return cls(yes_means, *ByAnswer(yes, no).by_verdict(yes_means))

    @property
    def yes(self) -> float | None:
        return ByVerdict(self.pass_line, self.fail_line).by_answer(self.yes_means).yes

    @property
    def no(self) -> float | None:
        return ByVerdict(self.pass_line, self.fail_line).by_answer(self.yes_means).no

    def decide(self, grade: float) -> GateVerdict:
        verdicts = ByVerdict[GateVerdict]("pass", "fail").by_answer(self.yes_means)
        if self.yes is not None and grade >= self.yes:
            return verdicts.yes
        if self.no is not None and grade <= self.no:
            return verdicts.no
        return "escalate"

    def as_veto(self) -> "Lines":
        """Returns the lines as a veto applies them: every grade that is not failed passes."""
        if self.fail_line is None or self.fail_line == self.pass_line:
            return self
        # Where yes means fail, yes wins the line itself.
        past = ByAnswer(yes=math.nextafter(self.fail_line, 2), no=self.fail_line)
        return replace(self, pass_line=past.by_verdict(self.yes_means).passed)


def overall(verdicts: Iterable[str]) -> GateVerdict:
    """Joins the questions' verdicts: any fail fails, and otherwise any escalation escalates."""
    given = set(verdicts)
    return "fail" if "fail" in given else "escalate" if "escalate" in given else "pass"
