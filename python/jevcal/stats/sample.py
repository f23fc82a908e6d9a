"""One question's cases as arrays: what the line rules, measures and comparisons work on."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jevcal.base.result import optional
from jevcal.gate.lines import Lines, YesMeans
from jevcal.stats.arrays import LABEL_CODES, UNLABELLED, Flags, Floats, GroupCodes, LabelCodes
from jevcal.stats.scores import Histogram
from jevcal.stats.spread import Spread
from jevcal.stats.texts import CaseIds
from jevcal.stats.totals import GroupTotals


@dataclass(frozen=True)
class Sample:
    """One question's cases, with a row per case in each array.

    A case's runs come first in its row, and NaN or -1 pads the rest.
    """

    ids: CaseIds
    grades: Floats
    labels: LabelCodes
    groups: GroupCodes
    refused: Flags
    incomplete: Flags
    # Choices and scores keep each run's option, confidence and top probability, and the option
    # that each case is labelled with.
    choices: NDArray[np.int32]
    confidences: Floats
    tops: Floats
    labelled_options: NDArray[np.int32]

    @classmethod
    def of_grades(cls, grades: Floats, labels: LabelCodes, groups: GroupCodes) -> Self:
        cases = len(labels)
        return cls(
            ids=CaseIds(None, np.arange(cases, dtype=np.uint32)),
            grades=grades,
            labels=labels,
            groups=groups,
            refused=np.zeros(cases, dtype=np.bool_),
            incomplete=np.zeros(cases, dtype=np.bool_),
            choices=np.empty((cases, 0), np.int32),
            confidences=np.empty((cases, 0)),
            tops=np.empty((cases, 0)),
            labelled_options=np.full(cases, -1, np.int32),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def take(self, rows: NDArray[Any]) -> Self:
        rows = np.flatnonzero(rows) if rows.dtype == np.bool_ else rows
        return type(self)(
            **{f.name: getattr(self, f.name).take(rows, axis=0) for f in fields(self)}
        )

    def trimmed(self, runs: NDArray[np.intp]) -> Self:
        """Return the sample with only each case's first `runs` grades."""
        if (runs >= self.run_counts).all():
            return self
        kept = np.arange(self.grades.shape[1]) < runs[:, None]
        return replace(self, grades=np.where(kept, self.grades, np.nan))

    @property
    def labelled(self) -> Flags:
        return np.not_equal(self.labels, UNLABELLED)

    def is_bad(self, yes_means: YesMeans) -> Flags:
        return np.equal(self.labels, LABEL_CODES.by_verdict(yes_means).failed)

    @cached_property
    def run_counts(self) -> NDArray[np.intp]:
        if not (gaps := np.isnan(self.grades)).any():
            return np.full(len(self), self.grades.shape[1])
        return np.asarray(np.count_nonzero(~gaps, axis=1))

    @property
    def answered(self) -> Flags:
        return np.asarray((self.run_counts > 0) | (self.choices >= 0).any(axis=1))

    @cached_property
    def dense_groups(self) -> GroupCodes:
        """Each case's group, renumbered from 0 with no gaps."""
        numbers = np.cumsum(np.bincount(self.groups) > 0) - 1
        return numbers.astype(np.uint32)[self.groups]

    @cached_property
    def group_count(self) -> int:
        return int(self.dense_groups.max()) + 1 if len(self) else 0

    def per_group(self, values: NDArray[Any]) -> Floats:
        return np.bincount(self.dense_groups, values, self.group_count).astype(np.float64)

    @cached_property
    def spread(self) -> Spread:
        return Spread.of(self.grades, (len(self),))

    @property
    def mean_variance(self) -> float | None:
        defined = self.spread.variance[~np.isnan(self.spread.variance)]
        return optional(defined.mean()) if len(defined) else None

    @cached_property
    def histogram(self) -> Histogram:
        return Histogram.of(self.grades, self.labels)

    @cached_property
    def _last_totals(self) -> dict[Lines | None, GroupTotals]:
        return {}

    def totals(self, lines: Lines | None) -> GroupTotals:
        """Total each group's runs at these lines.

        The last result is cached, since certifying and measuring ask for the same lines.
        """
        if lines not in (last := self._last_totals):
            last.clear()
            last[lines] = GroupTotals.at(
                lines, self.grades, self.labels, self.dense_groups, self.refused
            )
        return last[lines]

    def outcomes(self, lines: Lines) -> "CaseOutcomes":
        each = GroupTotals.at(lines, self.grades, self.labels, None, self.refused)
        return CaseOutcomes(
            passed=each.bad_passed + each.good_passed,
            failed=each.failed,
            false_pass=each.bad_passed > 0,
            false_fail=each.good_failed > 0,
            escalated=each.escalated > 0,
        )

    def names(self, chosen: Flags) -> tuple[str, ...]:
        return tuple(self.ids.take(chosen).tolist())


@dataclass(frozen=True)
class CaseOutcomes:
    """How many runs of each labelled case passed and failed, and the outcome that follows."""

    passed: Floats
    failed: Floats
    false_pass: Flags
    false_fail: Flags
    escalated: Flags

    @property
    def verdicts(self) -> NDArray[np.str_]:
        decided = [self.escalated, self.passed > 0, self.failed > 0]
        return np.select(decided, ["escalate", "pass", "fail"], "missing")
