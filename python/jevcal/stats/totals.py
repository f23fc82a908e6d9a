"""Totals each group's runs at one pair of lines."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from jevcal.stats import _core
from jevcal.stats.arrays import Flags, Floats, GroupCodes, LabelCodes
from jevcal.stats.lines import ByAnswer, Lines


@dataclass(frozen=True)
class GroupTotals:
    """Totals at one pair of lines, with a value per group in each array.

    `bad` counts runs that are labelled fail, and `good` runs that are labelled pass.
    """

    bad_failed: Floats
    bad_in_band: Floats
    bad_passed: Floats
    good_failed: Floats
    good_in_band: Floats
    good_passed: Floats
    cases: Floats
    escalated: Floats
    squared_error: Floats

    @classmethod
    def at(
        cls,
        lines: Lines | None,
        grades: Floats,
        labels: LabelCodes,
        groups: GroupCodes | None,
        refused: Flags | None = None,
    ) -> Self:
        lines = lines or Lines("pass", None, None)
        columns = _core.totals_at_lines(
            grades,
            labels,
            np.arange(len(labels), dtype=np.uint32) if groups is None else groups,
            np.zeros(len(labels), dtype=np.bool_) if refused is None else refused,
            np.nan if lines.no is None else lines.no,
            np.nan if lines.yes is None else lines.yes,
        )
        # The core orders labels and decisions from no to yes.
        good, bad = ByAnswer(yes=columns[3:6], no=columns[:3]).by_verdict(lines.yes_means)
        passed, failed = ByAnswer(yes=2, no=0).by_verdict(lines.yes_means)
        return cls(
            bad_failed=bad[failed],
            bad_in_band=bad[1],
            bad_passed=bad[passed],
            good_failed=good[failed],
            good_in_band=good[1],
            good_passed=good[passed],
            cases=columns[6],
            escalated=columns[7],
            squared_error=columns[8],
        )

    @property
    def bad(self) -> Floats:
        return self.bad_failed + self.bad_in_band + self.bad_passed

    @property
    def good(self) -> Floats:
        return self.good_failed + self.good_in_band + self.good_passed

    @property
    def runs(self) -> Floats:
        return self.bad + self.good

    @property
    def right(self) -> Floats:
        return self.bad_failed + self.good_passed

    @property
    def failed(self) -> Floats:
        return self.bad_failed + self.good_failed

    @property
    def in_band(self) -> Floats:
        return self.bad_in_band + self.good_in_band
