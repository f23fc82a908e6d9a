"""Searches the candidates for each line by its observed errors."""

from bisect import bisect_left
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from jevcal.gate.lines import ByAnswer, Lines, YesMeans
from jevcal.rules.policy import Policy
from jevcal.stats.arrays import NO, YES, Floats, ratio
from jevcal.stats.curve import error_curve
from jevcal.stats.sample import Sample


class Found(NamedTuple):
    """Holds a line, and the `basis` on which it was chosen.

    `expected`, `bounded` and `start` are the bounded rule's three steps. `observed` means that the
    observed rate chose it, and `no_labels` that there was nothing to go by.
    """

    line: float | None
    basis: Literal["expected", "bounded", "start", "observed", "no_labels"]


class Search:
    """Searches, loosest first, for the line whose errors are on runs with this label."""

    def __init__(self, sample: Sample, *, label: int, tolerance: float, start: float) -> None:
        self.sample = sample
        self.label = label
        self.tolerance = tolerance
        self.start = start
        self._order = 1 if label == NO else -1
        histogram = sample.histogram.with_grid
        runs = (histogram.no if label == NO else histogram.yes)[:: self._order]
        self.has_labels = bool(runs.any())
        # Of candidates with the same errors only the loosest can win, and none can whose
        # observed rate is over the tolerance, since a bound is never below it.
        errors = runs[::-1].cumsum()[::-1]
        first = bisect_left(errors, True, key=lambda wrong: ratio(wrong, errors[0]) <= tolerance)
        is_loosest = np.append(True, runs[:-1] > 0)[first:]
        self.hopeful = histogram.grades[:: self._order][first:][is_loosest]

    @cached_property
    def rates_and_sizes(self) -> tuple[Floats, Floats]:
        """Returns the error rate and the effective size at each hopeful candidate."""
        curve = error_curve(self.sample, self.hopeful[:: self._order].copy(), self.label)
        return curve.value[:: self._order], curve.effective_size[:: self._order]

    def no_looser_than_start(self, line: float | None) -> float | None:
        stricter = max if self.label == NO else min
        return None if line is None else stricter(line, self.start)

    def observed(self) -> Found:
        if not self.has_labels:
            return Found(self.start, "no_labels")
        return Found(float(self.hopeful[0]) if len(self.hopeful) else None, "observed")


def midway(candidates: Floats, low: float, high: float, yes_means: YesMeans) -> float:
    between = candidates[(candidates >= low) & (candidates <= high)]
    # If two candidates are equally near the middle, the one that passes less wins.
    between = ByAnswer(yes=between[::-1], no=between).by_verdict(yes_means).passed
    return float(between[np.abs(between - (high + low) / 2).round(14).argmin()])


class Searches:
    """Holds the searches for the yes line and the no line, on one sample."""

    def __init__(self, sample: Sample, yes_means: YesMeans, policy: Policy) -> None:
        self._yes_means = yes_means
        self.candidates = sample.histogram.with_grid.grades
        start = policy.start(yes_means)
        assert start.yes is not None
        assert start.no is not None
        tolerances = policy.tolerances.by_answer(yes_means)
        self.yes = Search(sample, label=NO, tolerance=tolerances.yes, start=start.yes)
        self.no = Search(sample, label=YES, tolerance=tolerances.no, start=start.no)

    def settle(self, yes: Found, no: Found) -> Lines:
        """Joins two lines into a pair, or into one cutoff no looser than either if they cross."""
        if yes.line is None or no.line is None or no.line <= yes.line:
            return Lines.from_answers(self._yes_means, yes=yes.line, no=no.line)
        if "no_labels" in (yes.basis, no.basis):
            cutoff = yes.line if yes.basis == "no_labels" else no.line
        else:
            cutoff = midway(self.candidates, yes.line, no.line, self._yes_means)
        return Lines.from_answers(self._yes_means, yes=cutoff, no=cutoff)

    def observed(self) -> Lines:
        return self.settle(self.yes.observed(), self.no.observed())
