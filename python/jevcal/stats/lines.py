"""Chooses the pass line and the fail line, on tuning cases alone."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from jevcal import _core
from jevcal.errors import InputError
from jevcal.gate import Lines, YesMeans
from jevcal.stats.arrays import GRID, NO, UNLABELLED, YES, Floats, one_of, share
from jevcal.stats.bounds import Sums, proves, upper_bound
from jevcal.stats.result import ratio
from jevcal.stats.sample import Sample

# How a line was found: the three steps of the bounded rule, the observed rule, or no way at all.
Basis = Literal["expected", "bounded", "start", "observed", "no_labels"]

# Tuning's rate is replaced by this upper bound when forecasting what validation will prove.
_FORECAST_CONFIDENCE = 0.9
_TESTED_AT_ONCE = 4096


@dataclass(frozen=True)
class Policy:
    """What a team asks of one question."""

    max_false_pass: float = 0.05
    max_false_fail: float = 0.10
    max_escalation: float | None = None
    rule: str = "bounded"
    start_pass_line: float | None = None
    start_fail_line: float | None = None

    def __post_init__(self) -> None:
        one_of(self.rule, "rule", ("bounded", "observed"))
        for name, value in vars(self).items():
            if name != "rule" and value is not None:
                object.__setattr__(self, name, share(value, name))

    def start(self, yes_means: YesMeans) -> Lines:
        usual = 0.9 if yes_means == "pass" else 0.1
        try:
            return Lines(
                yes_means,
                usual if self.start_pass_line is None else self.start_pass_line,
                0.5 if self.start_fail_line is None else self.start_fail_line,
            )
        except InputError as error:
            raise InputError(f"start_pass_line and start_fail_line: {error}") from None


@dataclass(frozen=True)
class Choice:
    lines: Lines
    pass_basis: Basis
    fail_basis: Basis
    observed: Lines


def error_sums(sample: Sample, lines: Floats, label: int) -> Sums:
    """At each of these ascending lines, the runs with this label that get the other answer."""
    labels = np.where(sample.labels == label, sample.labels, np.uint8(UNLABELLED))
    # A grade is at or below a line exactly when it is below the next float up.
    cutoffs = lines if label == NO else np.nextafter(lines, 2)
    (curves,) = _core.curves(
        sample.grades[None], labels[None], sample.dense_groups, cutoffs,
        escalation=False, resamples=0, seed=0, confidence=0.5, progress=None,
    )  # fmt: skip
    return Sums.of_curve(curves[1 + label])


class _Search:
    """For one line, whose errors are on runs with this label. Candidates go loosest first."""

    def __init__(
        self, tuning: Sample, candidates: Floats, label: int, tolerance: float, start: float
    ) -> None:
        self._tolerance, self._start, self._stricter = tolerance, start, max if label == NO else min
        histogram, runs, order = (
            tuning.histogram,
            np.zeros(len(candidates)),
            1 if label == NO else -1,
        )
        runs[np.searchsorted(candidates, histogram.grades)] = (
            histogram.no if label == NO else histogram.yes
        )
        runs, self._has_labels = runs[::order], runs.any()
        # Of candidates with the same errors only the loosest can win, and none can whose
        # observed rate is over the tolerance, since a bound is never below it.
        within = ratio(runs[::-1].cumsum()[::-1], runs.sum()) <= tolerance
        self._hopeful = candidates[::order][within & np.append(True, runs[:-1] > 0)]
        if len(self._hopeful):
            sums = error_sums(tuning, self._hopeful[::order].copy(), label)
            self._rate, self._size = sums.rate[::order], sums.effective_size[::order]

    def no_looser_than_start(self, line: float | None) -> float | None:
        return None if line is None else self._stricter(line, self._start)

    def observed(self) -> tuple[float | None, Basis]:
        if not self._has_labels:
            return self._start, "no_labels"
        return float(self._hopeful[0]) if len(self._hopeful) else None, "observed"

    def _first_proven(self, growth: float | None, confidence: float) -> float | None:
        for first in range(0, len(self._hopeful), _TESTED_AT_ONCE):
            rate, size = (
                part[first : first + _TESTED_AT_ONCE] for part in (self._rate, self._size)
            )
            if growth is not None:
                rate, size = upper_bound(rate, size, _FORECAST_CONFIDENCE), size * growth
            if (accepted := proves(rate, size, self._tolerance, confidence)).any():
                return float(self._hopeful[first + accepted.argmax()])
        return None

    def bounded(self, growth: float, confidence: float) -> tuple[float | None, Basis]:
        if not self._has_labels:
            return self._start, "no_labels"
        if growth > 0 and (line := self._first_proven(growth, confidence)) is not None:
            return line, "expected"
        if (line := self._first_proven(None, confidence)) is not None:
            return line, "bounded"
        return self.no_looser_than_start(self.observed()[0]), "start"


def _settle(
    yes_means: YesMeans,
    candidates: Floats,
    yes: tuple[float | None, Basis],
    no: tuple[float | None, Basis],
) -> Lines:
    """Lines that meet or cross become one cutoff, which is no looser than either."""
    (high, high_basis), (low, low_basis) = yes, no
    if high is not None and low is not None and low > high:
        if "no_labels" in (high_basis, low_basis):
            high = low = high if high_basis == "no_labels" else low
        else:
            between = candidates[(candidates >= high) & (candidates <= low)]
            # Of two that are equally near the middle, the one that passes less.
            between = between[::-1] if yes_means == "pass" else between
            distance = np.abs(between - (high + low) / 2).round(14)
            high = low = float(between[distance.argmin()])
    return Lines.from_answers(yes_means, yes=high, no=low)


def choose_lines(
    tuning: Sample, validation_groups: int, yes_means: YesMeans, policy: Policy, confidence: float
) -> Choice:
    """Of validation, only its number of groups is used."""
    start = policy.start(yes_means)
    assert start.yes is not None
    assert start.no is not None
    candidates = np.union1d(GRID, tuning.histogram.grades)
    in_order = 1 if yes_means == "pass" else -1
    yes_tolerance, no_tolerance = (policy.max_false_pass, policy.max_false_fail)[::in_order]
    searches = (
        _Search(tuning, candidates, NO, yes_tolerance, start.yes),
        _Search(tuning, candidates, YES, no_tolerance, start.no),
    )
    found = [search.observed() for search in searches]
    lines = observed = _settle(yes_means, candidates, *found)
    if policy.rule == "bounded":
        growth = validation_groups / max(tuning.group_count, 1)
        found = [search.bounded(growth, confidence) for search in searches]
        if any(basis in ("start", "no_labels") for _, basis in found):
            pairs = zip(searches, found, strict=True)
            found = [(search.no_looser_than_start(line), basis) for search, (line, basis) in pairs]
        lines = _settle(yes_means, candidates, *found)
    (_, pass_basis), (_, fail_basis) = found[::in_order]
    return Choice(lines, pass_basis, fail_basis, observed)
