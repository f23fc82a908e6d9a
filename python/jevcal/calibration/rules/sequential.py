"""Tests lines in order, strictest first, on every case that had no part in the wording.

Errors only grow as a line loosens, so the tests cost no confidence and no case is held out
(fixed-sequence testing: Bates et al. 2021, Angelopoulos et al. 2021).
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from jevcal.calibration.rules.certificate import Certificate
from jevcal.calibration.rules.claims import Claims
from jevcal.calibration.rules.known_bad import KnownBad
from jevcal.calibration.rules.line_errors import LineErrors
from jevcal.calibration.rules.line_search import Searches, midway
from jevcal.calibration.rules.measures import ERROR_RATES, MEASURES, Tallied
from jevcal.calibration.rules.rule import CertifyOptions, Evidence
from jevcal.stats.arrays import NO, Flags, Floats
from jevcal.stats.bounds import least
from jevcal.stats.lines import ByAnswer, Lines
from jevcal.stats.rates import Ratio
from jevcal.stats.sample import Sample
from jevcal.stats.scores import including
from jevcal.stats.walk import Budget, Mixture, Shares, Walk, stops

# An error rate nearer to its tolerance than the last of these takes too many labels to prove.
_SHARES_OF_A_TOLERANCE = (0, 0.25, 0.5, 0.625, 0.75, 0.9)


class Sequential(ABC):
    allows_growth: bool

    def selects(self, parts: NDArray[np.int8], fresh: Flags) -> Flags:
        return fresh

    def evidence_share(self, validation_share: float) -> float:
        return 1

    def lines_within_reach(
        self, evidence: Evidence, lines: Lines, options: CertifyOptions
    ) -> Iterator[Lines]:
        """Yields the loosest lines whose errors use up ever more of the tolerances.

        A line that already holds is never tightened.
        """
        tallied = Tallied.at(evidence.certified_on.condensed, lines)
        errors = (MEASURES[name].ratio(tallied) for name in ERROR_RATES)
        tolerances = options.policy.tolerances
        proven_rates = [
            each.sums.rate if self.upper_bound(each, options.confidence) <= tolerance else 0
            for each, tolerance in zip(errors, tolerances, strict=True)
        ]
        for share in _SHARES_OF_A_TOLERANCE:
            passes, fails = np.maximum(share * np.array(tolerances), proven_rates).tolist()
            policy = replace(options.policy, max_false_pass=passes, max_false_fail=fails)
            searches = Searches(evidence.certified_on, evidence.yes_means, policy)
            reached = searches.yes.observed(), searches.no.observed()
            yes, no = _pulled_back(evidence, searches, searches.candidates, reached)
            yield Lines.from_answers(evidence.yes_means, yes=yes, no=no)

    @abstractmethod
    def test(self, groups: int, tolerance: float, confidence: float) -> Budget | Mixture:
        """Returns the test that `holds` applies, in the form that the Rust core takes."""

    @abstractmethod
    def holds(self, errors: Shares, tolerance: float, confidence: float) -> bool: ...

    @abstractmethod
    def least_tolerance(self, errors: Shares, confidence: float) -> float: ...

    def upper_bound(self, errors: Ratio, confidence: float) -> float:
        """Returns the least tolerance that the errors prove, or their observed rate if higher."""
        if not errors.m.any():
            return math.nan
        return float(max(self.least_tolerance(Shares.of(errors), confidence), errors.sums.rate))

    def would_hold(self, errors: Ratio, factor: float, tolerance: float, confidence: float) -> bool:
        shares = Shares.of(errors)
        is_within = errors.sums.rate <= tolerance and shares.total < tolerance * shares.groups
        return is_within and self.holds(shares.times(factor), tolerance, confidence)

    def bound_of_singles(self, errors: int, cases: int, confidence: float) -> float:
        shares = Shares(np.ones(errors), np.ones(errors)).with_clean_groups(cases - errors)
        return self.least_tolerance(shares, confidence)

    def groups_needed(self, errors: Ratio, tolerance: float, confidence: float) -> int | None:
        shares = Shares.of(errors)
        sums = errors.sums
        size = errors.median_size()

        def is_enough(count: int) -> bool:
            is_within = sums.with_clean_groups(count, size).rate <= tolerance
            grown = shares.with_clean_groups(count)
            return bool(is_within) and self.holds(grown, tolerance, confidence)

        return least(is_enough) if tolerance > 0 else None

    def walk(self, sample: Sample, label: int, tolerance: float, confidence: float) -> Walk:
        counted = sample.condensed
        runs = counted.run_counts * (counted.labels == label)
        groups = int(counted.ratio(runs, runs).sums.groups)
        return Walk(
            grades=sample.grades,
            labels=sample.labels,
            groups=sample.dense_groups,
            label=label,
            tolerance=tolerance,
            test=self.test(groups, tolerance, confidence) if tolerance < 1 else Budget(math.inf),
        )

    def choose(self, evidence: Evidence, options: CertifyOptions) -> Lines:
        searches = Searches(evidence.certified_on, evidence.yes_means, options.policy)
        known_bad = evidence.known_bad.histogram.grades
        candidates = including(evidence.certified_on.histogram.candidates, known_bad)
        both = (searches.yes, searches.no)
        walks = [
            self.walk(evidence.certified_on, s.label, s.tolerance, options.confidence) for s in both
        ]
        reached = [
            LineErrors(evidence, search.label).loosest_past(candidates, stop)
            for search, stop in zip(both, stops(walks), strict=True)
        ]
        yes, no = _pulled_back(evidence, searches, candidates, reached)
        if yes is None or no is None:
            yes, no = _with_provisional(searches, LineErrors(evidence, NO), yes=yes, no=no)
        return Lines.from_answers(evidence.yes_means, yes=yes, no=no)

    def certified_lines(self, evidence: Evidence, options: CertifyOptions) -> Lines:
        """Returns the lines that `choose` gives, with None for any that is only provisional."""
        lines = self.choose(evidence, options)
        return Claims(self, evidence, lines, options).certified_lines()

    def certify(self, evidence: Evidence, lines: Lines, options: CertifyOptions) -> Certificate:
        return Claims(self, evidence, lines, options).certificate()


def _pulled_back(
    evidence: Evidence, searches: Searches, candidates: Floats, reached: Iterable[float | None]
) -> ByAnswer[float | None]:
    """Tightens the yes and the no line where that costs nothing, and joins them if they cross."""
    yes, no = (
        None if line is None else LineErrors(evidence, each.label).pulled_back(line, each.start)
        for each, line in zip((searches.yes, searches.no), reached, strict=True)
    )
    if yes is None or no is None or no <= yes:
        return ByAnswer(yes=yes, no=no)
    cutoff = midway(candidates, yes, no, evidence.yes_means)
    if not KnownBad.of(evidence.known_bad, Lines(evidence.yes_means, cutoff, cutoff)).not_failed:
        return ByAnswer(yes=cutoff, no=cutoff)
    # The middle would let a known-bad case through, so the pass line gives way to the fail line.
    if evidence.yes_means == "fail":
        return ByAnswer(yes=yes, no=yes)
    return ByAnswer(yes=LineErrors(evidence, NO).loosest_past(candidates, no), no=no)


def _with_provisional(
    searches: Searches, yes_side: LineErrors, *, yes: float | None, no: float | None
) -> ByAnswer[float | None]:
    """Fills in a provisional line for each line that could not be certified.

    It is the starting line, tightened until its observed rate is within tolerance and it does not
    cross the other line.
    """
    if no is None:
        no = searches.no.no_looser_than_start(searches.no.observed())
        if no is not None and yes is not None:
            no = min(no, yes)
    if yes is None:
        yes = searches.yes.no_looser_than_start(searches.yes.observed())
        if yes is not None and no is not None and yes < no:
            # It must lie past the certified line, since yes would win a grade that they shared.
            yes = yes_side.loosest_past(searches.candidates, no)
    return ByAnswer(yes=yes, no=no)
