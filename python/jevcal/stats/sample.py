"""One question's cases as arrays: what the line rules, measures and comparisons work on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jevcal.base.result import optional
from jevcal.stats.alike import are_worth_counting, kinds_of, without_gaps
from jevcal.stats.arrays import (
    LABEL_CODES,
    NO,
    UNLABELLED,
    YES,
    Flags,
    Floats,
    GroupCodes,
    LabelCodes,
    ratio,
)
from jevcal.stats.lines import ByAnswer, Lines, YesMeans
from jevcal.stats.rates import Ratio
from jevcal.stats.scores import Histogram
from jevcal.stats.spread import Spread
from jevcal.stats.texts import CaseIds
from jevcal.stats.totals import GroupTotals

VERDICTS = ("escalate", "pass", "fail", "missing")


@dataclass(frozen=True)
class Sample:
    """One question's cases, with a row per case in each array.

    A case's runs come first in its row, and NaN or -1 pads the rest. In what `condense` gives, a
    row stands for as many cases as `copies` says, each a group of its own.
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
    copies: Floats | None = None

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
        if rows.dtype == np.bool_:
            if rows.all():
                return self
            rows = np.flatnonzero(rows)
        given = ((each.name, getattr(self, each.name)) for each in fields(self))
        return replace(self, **{n: own.take(rows, axis=0) for n, own in given if own is not None})

    @cached_property
    def _condensed(self) -> "Sample | None":
        (found,) = condense([self])
        return None if found is self else found

    @property
    def condensed(self) -> "Sample":
        """The same cases with the alike ones counted, for sums over them. See `condense`."""
        return self._condensed or self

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
            return np.broadcast_to(np.intp(self.grades.shape[1]), len(self))
        return np.asarray(np.count_nonzero(~gaps, axis=1))

    @property
    def answered(self) -> Flags:
        return np.asarray((self.run_counts > 0) | (self.choices >= 0).any(axis=1))

    @cached_property
    def dense_groups(self) -> GroupCodes:
        """Each case's group, renumbered from 0 with no gaps."""
        return without_gaps(self.groups)

    @cached_property
    def group_count(self) -> int:
        return int(self.dense_groups.max()) + 1 if len(self) else 0

    def per_group(self, values: NDArray[Any]) -> Floats:
        return np.bincount(self.dense_groups, values, self.group_count).astype(
            np.float64, copy=False
        )

    def ratio(self, x: NDArray[Any], m: NDArray[Any], undefined: str = Ratio.undefined) -> Ratio:
        """Make a rate from each case's numerator and denominator."""
        return Ratio(self.per_group(x), self.per_group(m), undefined, self.copies)

    @cached_property
    def spread(self) -> Spread:
        if self.grades.shape[1] == 1:
            only, unknown = self.grades[:, 0], np.broadcast_to(np.nan, len(self))
            return Spread(mean=only, variance=unknown, minimum=only, maximum=only)
        return Spread.of(self.grades, (len(self),))

    @property
    def mean_variance(self) -> float | None:
        defined = self.spread.variance[~np.isnan(self.spread.variance)]
        return optional(defined.mean()) if len(defined) else None

    @cached_property
    def yes_share(self) -> float:
        """The share of labelled runs whose label is yes."""
        runs = self.run_counts if self.copies is None else self.run_counts * self.copies
        return float(ratio(runs.sum(where=self.labels == YES), runs.sum(where=self.labelled)))

    @cached_property
    def histogram(self) -> Histogram:
        if self.copies is None:
            return Histogram.of(self.grades, self.labels)
        graded = ~np.isnan(self.grades)
        grades, places = np.unique(self.grades[graded], return_inverse=True)
        copies = (self.copies * (self.labels == label) for label in (NO, YES))
        runs = (np.bincount(places, own.repeat(self.run_counts), len(grades)) for own in copies)
        return Histogram(grades, *(each.astype(np.float64) for each in runs))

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
        """Count how each case's runs are decided. A case with no label has no outcome."""
        no_runs = np.zeros(self.grades.shape, np.bool_)
        is_yes = no_runs if lines.yes is None else self.grades >= lines.yes
        is_no = no_runs if lines.no is None else (self.grades <= lines.no) & ~is_yes
        labelled, bad = self.labelled, self.is_bad(lines.yes_means)
        yes, no = (np.einsum("cr->c", runs, dtype=np.uint16) * labelled for runs in (is_yes, is_no))
        passed, failed = ByAnswer(yes=yes, no=no).by_verdict(lines.yes_means)
        return CaseOutcomes(
            passed=passed,
            failed=failed,
            false_pass=bad & (passed > 0),
            false_fail=~bad & (failed > 0),
            escalated=labelled & (self.refused | (np.maximum(yes, no) < self.run_counts)),
        )

    def names(self, chosen: Flags) -> tuple[str, ...]:
        return tuple(self.ids.take(chosen).tolist())


@dataclass(frozen=True)
class CaseOutcomes:
    """How many runs of each labelled case passed and failed, and the outcome that follows."""

    passed: NDArray[np.uint16]
    failed: NDArray[np.uint16]
    false_pass: Flags
    false_fail: Flags
    escalated: Flags

    @property
    def verdict_codes(self) -> NDArray[np.uint8]:
        """Each case's verdict, as a position in `VERDICTS`."""
        decided = [self.escalated, self.passed > 0, self.failed > 0]
        return np.select(decided, np.arange(3, dtype=np.uint8), np.uint8(3))

    @property
    def verdicts(self) -> NDArray[np.str_]:
        return np.array(VERDICTS)[self.verdict_codes]


def condense(samples: Sequence[Sample]) -> list[Sample]:
    """Keep one of each kind of case, with its number of `copies`, where that saves much work.

    The samples hold the same cases in the same order, and so do the results. A million cases with
    grades on the 0.01 grid become about 200 rows, which give the same ratios and histogram. Samples
    that are small, or that have groups, options or varied grades, come back as they are.
    """
    if not all(
        are_worth_counting(each.dense_groups) and each.copies is None and not each.choices.size
        for each in samples
    ):
        return list(samples)
    parts = [(s.grades, [s.labels == YES, s.labelled, s.refused, s.incomplete]) for s in samples]
    if (kinds := kinds_of(parts)) is None:
        return list(samples)
    groups = np.arange(len(kinds.rows), dtype=np.uint32)
    return [replace(each.take(kinds.rows), groups=groups, copies=kinds.copies) for each in samples]
