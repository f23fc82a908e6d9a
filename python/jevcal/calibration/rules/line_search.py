"""Searches the candidates for each line by its observed errors."""

from bisect import bisect_left, bisect_right

import numpy as np

from jevcal.model.policy import Policy
from jevcal.stats.arrays import NO, YES, Floats, ratio
from jevcal.stats.lines import ByAnswer, Lines, YesMeans
from jevcal.stats.sample import Sample


class Search:
    """Searches, loosest first, for the line whose errors are on runs with this label."""

    def __init__(self, sample: Sample, *, label: int, tolerance: float, start: float) -> None:
        self.label = label
        self.tolerance = tolerance
        self.start = start
        self._order = 1 if label == NO else -1
        histogram = sample.histogram
        runs = (histogram.no if label == NO else histogram.yes)[:: self._order]
        self.has_labels = bool(runs.any())
        errors = runs[::-1].cumsum()[::-1]
        first = bisect_left(errors, True, key=lambda wrong: ratio(wrong, errors[0]) <= tolerance)
        within = histogram.candidates[:: self._order]
        if first:
            # Every line that is stricter than this grade leaves its runs out of the errors.
            too_loose = self._order * histogram.grades[:: self._order][first - 1]
            within = within[bisect_right(within, too_loose, key=lambda line: self._order * line) :]
        self._loosest = float(within[0]) if len(within) else None

    def no_looser_than_start(self, line: float | None) -> float | None:
        stricter = max if self.label == NO else min
        return None if line is None else stricter(line, self.start)

    def observed(self) -> float | None:
        """Returns the loosest line within tolerance, or the starting line if no label can say."""
        return self._loosest if self.has_labels else self.start


def midway(candidates: Floats, low: float, high: float, yes_means: YesMeans) -> float:
    between = candidates[(candidates >= low) & (candidates <= high)]
    # If two candidates are equally near the middle, the one that passes less wins.
    between = ByAnswer(yes=between[::-1], no=between).by_verdict(yes_means).passed
    return float(between[np.abs(between - (high + low) / 2).round(14).argmin()])


class Searches:
    """Holds the searches for the yes line and the no line, on one sample."""

    def __init__(self, sample: Sample, yes_means: YesMeans, policy: Policy) -> None:
        self._yes_means = yes_means
        self.candidates = sample.histogram.candidates
        start = policy.start(yes_means)
        assert start.yes is not None
        assert start.no is not None
        tolerances = policy.tolerances.by_answer(yes_means)
        self.yes = Search(sample, label=NO, tolerance=tolerances.yes, start=start.yes)
        self.no = Search(sample, label=YES, tolerance=tolerances.no, start=start.no)

    def observed(self) -> Lines:
        """Returns the loosest lines within tolerance, or one cutoff between them if they cross."""
        yes, no = self.yes.observed(), self.no.observed()
        if yes is not None and no is not None and no > yes:
            if not self.yes.has_labels:
                no = yes
            elif not self.no.has_labels:
                yes = no
            else:
                yes = no = midway(self.candidates, yes, no, self._yes_means)
        return Lines.from_answers(self._yes_means, yes=yes, no=no)
