"""What each group's runs come to at one pair of lines."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from jevcal import _core
from jevcal.gate import Lines
from jevcal.stats.arrays import Flags, Floats, GroupCodes, LabelCodes
from jevcal.stats.rates import Ratio


@dataclass(frozen=True)
class GroupTotals:
    """Each array has a value per group. `bad` and `good` are runs labelled fail and pass."""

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
        ).T.copy()
        # The core orders labels and decisions from no to yes.
        runs = columns[:6] if lines.yes_means == "pass" else columns[5::-1]
        return cls(*runs, *columns[6:])

    @property
    def bad(self) -> Floats:
        return self.bad_failed + self.bad_in_band + self.bad_passed

    @property
    def good(self) -> Floats:
        return self.good_failed + self.good_in_band + self.good_passed

    @property
    def runs(self) -> Floats:
        return self.bad + self.good

    def ratios(self) -> dict[str, Ratio]:
        right, runs = self.bad_failed + self.good_passed, self.runs
        failed, decided = self.bad_failed + self.good_failed, runs - self.bad_in_band
        no_fails, no_grades = "no graded case is labelled fail", "no labelled case has a grade"
        return {
            "agreement": Ratio(right, decided - self.good_in_band, "no run was decided"),
            "false_pass_rate": Ratio(self.bad_passed, self.bad, no_fails),
            "false_fail_rate": Ratio(
                self.good_failed, self.good, "no graded case is labelled pass"
            ),
            "escalation_rate": Ratio(self.escalated, self.cases, no_grades),
            "band_rate": Ratio(self.bad_in_band + self.good_in_band, runs, no_grades),
            "precision": Ratio(self.bad_failed, failed, "no run was failed"),
            "recall": Ratio(self.bad_failed, self.bad, no_fails),
            "brier": Ratio(self.squared_error, runs, no_grades),
        }
