"""Counts against approval the bad cases that are no evidence for it.

Cases from the band are a biased sample, and a stale label was given for another wording. Neither
can prove a line, but a line must not pass too many of them.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jevcal.base.errors import counted, listed, percent
from jevcal.base.reasons import Reason
from jevcal.calibration.rules.certificate import Obstacle
from jevcal.model.dataset import QuestionData
from jevcal.model.labels import BAND, LabelTable
from jevcal.stats.arrays import GRID, Flags, Floats
from jevcal.stats.lines import Lines
from jevcal.stats.split import TUNING, VALIDATION


class BadCases:
    """Every case that is labelled bad on one question, but for the planted ones."""

    def __init__(self, data: QuestionData, labels: LabelTable) -> None:
        self._data = data
        self._tolerance = data.question.policy.max_false_pass
        self._set_apart = self._bad = np.zeros(len(data.sample), np.bool_)
        stale = labels.stale_fails(data.question.id)[data.rows]
        if stale.any() or data.within(BAND).any():
            bad = data.sample.is_bad(data.question.polarity) | stale
            self._bad = bad & data.within(TUNING, VALIDATION, BAND)
            self._set_apart = self._bad & (stale | data.within(BAND))

    def _scores(self, cases: Flags, lines: Lines) -> Floats:
        """Gives the grade of every run of these cases, negated where a low one passes."""
        grades = self._data.sample.grades[cases]
        return np.asarray(grades[~np.isnan(grades)] * _sign(lines))

    def _passed_share(self, lines: Lines) -> float:
        """The share of their runs that pass, or 0 if none of those is of a case set apart."""
        if lines.pass_line is None:
            return 0
        line = lines.pass_line * _sign(lines)
        if not (self._scores(self._set_apart, lines) >= line).any():
            return 0
        return float((self._scores(self._bad, lines) >= line).mean())

    def tightened(self, lines: Lines) -> Lines:
        """Moves the pass line until it holds for these cases, unless it would then pass nothing."""
        if self._passed_share(lines) <= self._tolerance:
            return lines
        best_first = np.sort(self._scores(self._bad, lines))[::-1]
        must_stop = best_first[math.floor(self._tolerance * len(best_first))]
        good = self._scores(self._data.sample.labelled & ~self._bad, lines)
        steps = GRID * _sign(lines)
        usable = steps[(steps > must_stop) & (steps <= good.max(initial=-math.inf))]
        return replace(lines, pass_line=abs(float(usable.min()))) if len(usable) else lines

    def obstacles(self, lines: Lines) -> Iterator[Obstacle]:
        if (share := self._passed_share(lines)) > self._tolerance:
            sample = self._data.sample
            names = sample.names(self._set_apart & (sample.outcomes(lines).passed > 0))
            message = (
                f"The grader passes {counted(len(names), 'bad case')} from the band or with a "
                f"stale label: {listed(names, 3)}. With them, {percent(share)} of bad cases pass, "
                f"and you allow {percent(self._tolerance)}."
            )
            yield Obstacle(Reason("known_escapes", message), ("approve",))


def _sign(lines: Lines) -> int:
    return 1 if lines.yes_means == "pass" else -1
