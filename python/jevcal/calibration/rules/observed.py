"""Implements `rule = "observed"`: chooses lines on tuning, and proves them on validation."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from jevcal.calibration.rules.certificate import Certificate
from jevcal.calibration.rules.claims import Claims
from jevcal.calibration.rules.line_search import Searches
from jevcal.calibration.rules.rule import CertifyOptions, Evidence
from jevcal.stats.arrays import Flags
from jevcal.stats.bounds import groups_needed
from jevcal.stats.lines import Lines
from jevcal.stats.rates import Ratio
from jevcal.stats.split import VALIDATION


class Observed:
    allows_growth = False

    def selects(self, parts: NDArray[np.int8], fresh: Flags) -> Flags:
        return fresh & np.equal(parts, VALIDATION)

    def evidence_share(self, validation_share: float) -> float:
        return validation_share

    def choose(self, evidence: Evidence, options: CertifyOptions) -> Lines:
        """Returns the loosest lines whose observed error rates on tuning are within tolerance."""
        return Searches(evidence.tuning, evidence.yes_means, options.policy).observed()

    def lines_within_reach(
        self, evidence: Evidence, lines: Lines, options: CertifyOptions
    ) -> Iterable[Lines]:
        # The lines are frozen before validation is read, so validation can't move them.
        return [lines]

    def certify(self, evidence: Evidence, lines: Lines, options: CertifyOptions) -> Certificate:
        return Claims(self, evidence, lines, options).certificate()

    def upper_bound(self, errors: Ratio, confidence: float) -> float:
        return errors.sums.upper(confidence)

    def would_hold(self, errors: Ratio, factor: float, tolerance: float, confidence: float) -> bool:
        grown = errors.times(factor).sums
        return errors.sums.rate < tolerance and grown.upper(confidence) <= tolerance

    def bound_of_singles(self, errors: int, cases: int, confidence: float) -> float:
        sums = Ratio.of_singles(np.ones(errors)).sums.with_clean_groups(cases - errors, 1)
        return sums.upper(confidence)

    def groups_needed(self, errors: Ratio, tolerance: float, confidence: float) -> int | None:
        """Counts the further error-free groups needed, assuming that each has the median size."""
        return groups_needed(errors.sums, errors.median_size(), tolerance, confidence)


RULE = Observed()
