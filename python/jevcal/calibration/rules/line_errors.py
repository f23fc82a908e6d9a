"""Counts one line's errors on the evidence, and tightens the line where that costs nothing."""

import numpy as np

from jevcal.calibration.rules.rule import Evidence
from jevcal.stats.arrays import NO, Floats
from jevcal.stats.rates import Ratio


class LineErrors:
    """Works with the line whose errors are on runs with this label.

    Internally, grades and lines are multiplied by a sign, so that stricter always means higher.
    """

    def __init__(self, evidence: Evidence, label: int) -> None:
        self._evidence = evidence
        self.label = label
        self._sign = 1 if label == NO else -1

    def is_stricter(self, line: float, other: float) -> bool:
        return self._sign * line > self._sign * other

    def _stricter_than(self, line: float, ascending: Floats, *, or_equal: bool) -> slice:
        if self.label == NO:
            return slice(ascending.searchsorted(line, "left" if or_equal else "right"), None)
        return slice(ascending.searchsorted(line, "right" if or_equal else "left"))

    def loosest_past(self, candidates: Floats, grade: float) -> float | None:
        past = candidates[self._stricter_than(grade, candidates, or_equal=False)]
        return float(past[:: self._sign][0]) if len(past) else None

    def errors(self, line: float) -> Ratio:
        sample = self._evidence.certified_on.condensed
        own = sample.labels == self.label
        is_past = sample.grades >= line if self.label == NO else sample.grades <= line
        wrong = np.einsum("cr->c", is_past, dtype=np.uint32)
        return sample.ratio(wrong * own, sample.run_counts * own)

    @property
    def strictest(self) -> float:
        return 1.0 if self.label == NO else 0.0

    def pulled_back(self, line: float, limit: float) -> float:
        """Tightens a line towards `limit`, as far as it can without losing a right decision."""
        if not self.is_stricter(limit, line):
            return line
        pulled = self._sign * limit
        for sample in (self._evidence.certified_on, self._evidence.known_bad):
            histogram = sample.histogram
            others = histogram.yes if self.label == NO else histogram.no
            past = self._stricter_than(line, histogram.grades, or_equal=True)
            right = self._sign * histogram.grades[past]
            pulled = right.min(initial=pulled, where=others[past] > 0)
        return float(self._sign * pulled)
