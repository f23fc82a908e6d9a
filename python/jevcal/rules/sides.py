"""One line's side of the evidence: the runs that it can get wrong, and those it can get right."""

from jevcal.rules.rule import Cases
from jevcal.stats.arrays import NO, Floats
from jevcal.stats.rates import Ratio


class Side:
    """For the line whose errors are on runs with this label.

    Inside, grades and lines carry a sign by which a stricter line is always a higher one.
    """

    def __init__(self, cases: Cases, label: int) -> None:
        self._cases = cases
        self.label = label
        self._sign = 1 if label == NO else -1

    def is_stricter(self, line: float, other: float) -> bool:
        return self._sign * line > self._sign * other

    def loosest_past(self, candidates: Floats, grade: float) -> float | None:
        past = candidates[self._sign * candidates > self._sign * grade]
        return float(past[:: self._sign][0]) if len(past) else None

    def errors(self, line: float) -> Ratio:
        sample = self._cases.evidence
        own = sample.labels == self.label
        wrong = (self._sign * sample.grades >= self._sign * line).sum(axis=1)
        return Ratio(sample.per_group(wrong * own), sample.per_group(sample.run_counts * own))

    @property
    def strictest(self) -> float:
        return 1.0 if self.label == NO else 0.0

    def pulled_back(self, line: float, limit: float) -> float:
        """Stricter, up to `limit`, as long as no right decision is lost."""
        if not self.is_stricter(limit, line):
            return line
        pulled = self._sign * limit
        for histogram in (self._cases.evidence.histogram, self._cases.known_bad.histogram):
            others = histogram.yes if self.label == NO else histogram.no
            right = self._sign * histogram.grades[others > 0]
            pulled = right[right >= self._sign * line].min(initial=pulled)
        return float(self._sign * pulled)
