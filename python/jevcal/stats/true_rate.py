"""Estimates the share of bad cases from every case's grade and a few cases' labels.

Cases with like grades form a stratum. Its labels give its rate, and all its cases give its weight.
docs/concepts/true-rate.md has the formulas.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jevcal.stats.alike import without_gaps
from jevcal.stats.arrays import Flags, Floats, GroupCodes
from jevcal.stats.bounds import Sums, least
from jevcal.stats.rates import Estimate

Strata = NDArray[np.uint16]

LABELS_PER_STRATUM = 10
# Cases with no grade get this one, which puts them in a step of their own past the ten tenths.
NO_GRADE = 2.0
# Labels are taken to be picked if a random sample would look like them less often than this.
TOO_UNLIKELY = 0.001
_TENTHS = 10


def strata_of(grades: Floats, labelled: Flags, groups: GroupCodes | None = None) -> Strata:
    """Cut the grades into tenths, and join those until each stratum holds ten labelled cases.

    Labelled cases that share a group count as one. Otherwise a few groups could each fill a
    stratum of their own, and hide how much groups differ.

    >>> grades = np.repeat([0.05, 0.15, 0.55, 0.95], [6, 6, 10, 3])
    >>> strata_of(grades, np.ones(25, bool))[[0, 6, 12, 22]].tolist()
    [0, 0, 1, 1]
    """
    tenths = np.minimum((grades * _TENTHS).astype(np.uint8), _TENTHS - 1) + (grades == NO_GRADE)
    label_tenths = tenths[labelled]
    label_groups = None if groups is None else shared_groups(groups[labelled])
    joined = []
    full = first = 0
    for last in range(_TENTHS + 1):
        joined.append(full)
        held = (first <= label_tenths) & (label_tenths <= last)
        if held.any() and _independent_cases(held, label_groups) >= LABELS_PER_STRATUM:
            full, first = full + 1, last + 1
    strata: Strata = np.minimum(joined, max(full - 1, 0)).astype(np.uint16)[tenths]
    return strata


def shared_groups(groups: GroupCodes) -> GroupCodes | None:
    """Renumber the groups from 0, or return None if each case has one to itself."""
    dense = without_gaps(groups)
    return dense if len(dense) and int(dense.max()) + 1 < len(dense) else None


def _per_group(values: Floats, groups: GroupCodes | None) -> Floats:
    return values if groups is None else np.bincount(groups, values).astype(np.float64, copy=False)


def _squares(values: Floats) -> float:
    return float(np.einsum("i,i", values, values))


def _independent_cases(chosen: Flags, groups: GroupCodes | None) -> float:
    """Count what the chosen cases are worth if those of a group are all alike (Kish's size)."""
    count = int(np.count_nonzero(chosen))
    return (
        count if groups is None else count**2 / _squares(np.bincount(groups[chosen]).astype(float))
    )


def chance_of_labelling(
    values: Floats, labelled: Flags, groups: GroupCodes | None, strata: Strata | None = None
) -> float:
    """Bound the chance that random labelling leaves labelled and unlabelled values so unalike.

    It is Kolmogorov and Smirnov's test in each stratum, corrected for their number. Tied values
    only make it more cautious.
    """
    count = 1 if strata is None else int(strata.max(initial=0)) + 1
    smallest = 1.0
    for stratum in () if labelled.all() else range(count):
        within = True if strata is None else strata == stratum
        sides = labelled & within, ~labelled & within
        if not all(side.any() for side in sides):
            continue
        few, many = sorted((np.sort(values[side]) for side in sides), key=len)
        steps = np.unique(few)
        gap = max(
            np.abs(
                few.searchsorted(steps, end) / len(few) - many.searchsorted(steps, end) / len(many)
            ).max()
            for end in ("left", "right")
        )
        size = 1 / sum(1 / _independent_cases(side, groups) for side in sides)
        smallest = min(smallest, 2 * count * math.exp(-2 * size * gap**2))
    return smallest


def chance_of_strata(
    grades: Floats, labelled: Flags, groups: GroupCodes | None, strata: Strata
) -> float:
    """Bound the chance that labelling at random within each stratum gives labels like these."""
    within = chance_of_labelling(grades, labelled, groups, strata)
    if groups is None:
        return within
    # Few groups leave a stratum's test weak. Where the labels plainly follow the grades as a
    # whole, the strata lose that benefit of the doubt.
    as_a_whole = chance_of_labelling(grades, labelled, groups)
    return 2 * min(within, max(as_a_whole, chance_of_labelling(grades, labelled, None, strata)))


def _fitted_interval(rate: float, variance: float, confidence: float) -> tuple[float, float]:
    """Give the middle of the Beta law that has this mean and variance."""
    # With `mm` at 0, the group that `Sums` imagines is empty, and only its fit is left.
    return Sums(groups=1, m=1, mm=0, x=rate, xx=variance, xm=0).interval(confidence)


@dataclass(frozen=True)
class Stratified:
    """Cases in strata, with a row for each case. Every stratum needs a labelled case.

    `groups` is what `shared_groups` gives.
    """

    strata: Strata
    labelled: Flags
    bad: Flags
    groups: GroupCodes | None

    @cached_property
    def _label_strata(self) -> Strata:
        return self.strata[self.labelled]

    @cached_property
    def _label_groups(self) -> GroupCodes | None:
        return None if self.groups is None else shared_groups(self.groups[self.labelled])

    @cached_property
    def _weights(self) -> Floats:
        return np.bincount(self.strata) / len(self.strata)

    @cached_property
    def _labels(self) -> Floats:
        return np.bincount(self._label_strata).astype(float)

    @cached_property
    def _rates(self) -> Floats:
        bad = np.bincount(self.strata[self.labelled & self.bad], minlength=len(self._labels))
        return bad / self._labels

    @cached_property
    def value(self) -> float:
        return min(float(self._weights @ self._rates), 1.0)

    @cached_property
    def _squared_sizes(self) -> Floats:
        """For each stratum, the sum over groups of their labelled cases in it, squared."""
        if self._label_groups is None:
            return self._labels
        count = len(self._labels)
        pairs = self._label_groups.astype(np.int64) * count + self._label_strata
        cells, sizes = np.unique(pairs, return_counts=True)
        return np.bincount(cells % count, sizes**2, count).astype(np.float64)

    @cached_property
    def _typical_group(self) -> float:
        """How many labelled cases share the group of an average labelled case, itself included."""
        return float(self._labels.sum() / _independent_cases(self.labelled, self.groups))

    def _residuals(self, rates: Floats, scales: Floats) -> Floats:
        strata = self._label_strata
        return np.asarray((self.bad[self.labelled] - rates[strata]) * scales[strata])

    @cached_property
    def _variance_of_weights(self) -> float:
        """The variance that is left however many labels there are, as the cases are a sample."""
        pulls = (self._rates - self.value) / len(self.strata)
        if self.groups is None:
            return float(len(self.strata) * self._weights @ pulls**2)
        of_grades = _per_group(pulls[self.strata], self.groups)
        residuals = self._residuals(self._rates, self._weights / self._labels)
        # A group whose grades are bad may also be worse than its grades say.
        together = float(residuals @ of_grades[self.groups[self.labelled]])
        return _squares(of_grades) + 2 * max(together, 0)

    @cached_property
    def _has_whole_groups(self) -> bool:
        """Whether most labels are in groups that were labelled whole, and not case by case."""
        if self.groups is None:
            return True
        unlabelled = np.bincount(self.groups, ~self.labelled)
        return bool(np.mean(unlabelled[self.groups[self.labelled]] == 0) > 0.5)

    def _end(self, is_upper: bool, confidence: float, times: float) -> float:
        """Add a bad group where it raises the rate most, or a good one where it lowers it most."""
        # Labels that are drawn case by case meet in the same groups more often as they grow.
        crowding = 1 if times == 1 or self._has_whole_groups else times
        size = 1 + (self._typical_group - 1) * crowding
        labels, rates = times * self._labels, self._rates.copy()
        squared_sizes = labels + times * crowding * (self._squared_sizes - self._labels)
        shifts = (is_upper - rates) * size / (labels + size)
        worst = int(np.argmax(self._weights * np.abs(shifts)))
        rates[worst] += shifts[worst]
        labels[worst] += size
        squared_sizes[worst] += size**2
        scales = self._weights / np.sqrt(labels**2 + squared_sizes)
        per_label = self._rates * (1 - rates) ** 2 + (1 - self._rates) * rates**2
        apart = float(self._labels * per_label @ scales**2)
        shared = 0.0
        if self._label_groups is not None:
            shared = (
                _squares(_per_group(self._residuals(rates, scales), self._label_groups)) - apart
            )
        added = (size * (is_upper - rates[worst]) * scales[worst]) ** 2
        variance = times * (apart + shared * (crowding if shared > 0 else 1)) + added
        rate = float(self._weights @ rates)
        return _fitted_interval(rate, variance + self._variance_of_weights, confidence)[is_upper]

    def estimate(self, confidence: float, times: float = 1) -> Estimate:
        """Give the rate, with the interval that `times` as many labels like these would give."""
        low, high = (self._end(is_upper, confidence, times) for is_upper in (False, True))
        return Estimate(value=self.value, low=min(low, self.value), high=max(high, self.value))

    def labels_for_width(self, width: float, confidence: float) -> int | None:
        """Count the labels in all that would narrow the interval so far, or None if none would."""
        held, cases = int(self._labels.sum()), len(self.strata)

        def is_enough(more: int) -> bool:
            return width_of(self.estimate(confidence, min(held + more, cases) / held)) <= width

        return held + (least(is_enough) or 0) if is_enough(cases) else None


def width_of(found: Estimate) -> float:
    return math.nan if found.low is None or found.high is None else found.high - found.low


def from_labels_alone(bad: Flags, groups: GroupCodes | None, confidence: float) -> Estimate:
    """Give the share of these labelled cases that is bad, with the usual interval for a rate."""
    sums = Sums.of(
        _per_group(bad.astype(float), groups), _per_group(np.ones(len(bad)), groups), None
    )
    low, high = sums.interval(confidence)
    return Estimate(value=sums.rate, low=low, high=high)


def first_labels_for_width(width: float, confidence: float) -> int | None:
    """Count the labels that reach this width at the hardest rate, a half, with no grade's help."""

    def is_enough(count: int) -> bool:
        half = count / 2
        low, high = Sums(groups=count, m=count, mm=count, x=half, xx=half, xm=half).interval(
            confidence
        )
        return high - low <= width

    return least(is_enough)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Subtract the second of two independent rates, by MOVER (Zou and Donner, 2008)."""
    (a, a_low, a_high), (b, b_low, b_high) = (vars(each).values() for each in (first, second))
    return Estimate(
        value=a - b,
        low=a - b - math.hypot(a - a_low, b_high - b),
        high=a - b + math.hypot(a_high - a, b - b_low),
    )
