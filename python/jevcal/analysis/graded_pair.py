"""Holds two graders' answers to the same labelled cases, and measures both alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jevcal.base.result import optional
from jevcal.calibration.rules.measures import ERROR_RATES, MEASURES, Tallied
from jevcal.stats.lines import Lines
from jevcal.stats.rates import Ratio
from jevcal.stats.sample import Sample, condense


@dataclass(frozen=True, kw_only=True)
class Movement:
    """Says how far NEW's grades lie from OLD's, by each case's mean grade, on a scale of 0 to 1.

    `distance` is the mean size of the moves. `bad_cases` and `good_cases` are the mean moves of the
    cases with that label, and are positive where OLD's question was answered yes more strongly.
    """

    distance: float
    bad_cases: float | None
    good_cases: float | None


def _keep_runs(sample: Sample, kept: np.ndarray) -> Sample:
    return replace(sample, grades=np.where(kept, sample.grades, np.nan))


@dataclass(frozen=True)
class Pair:
    """Holds two graders' samples of the same labelled cases, in the same order and groups.

    `lines` are None for answers that have no probabilities. Unless `at_lines`, nobody chose the
    lines: they are the starting ones, and only the error rates are measured there.
    """

    old: Sample
    new: Sample
    lines: tuple[Lines, Lines] | None
    at_lines: bool
    # The tolerance for each error rate, where the cases are a fair sample to hold to one.
    tolerances: Mapping[str, float]

    @cached_property
    def condensed(self) -> "Pair":
        """The same pair with its alike cases counted, for everything but naming cases."""
        old, new = condense([self.old, self.new])
        return replace(self, old=old, new=new)

    @cached_property
    def _runs(self) -> np.ndarray:
        return np.minimum(self.old.run_counts, self.new.run_counts)

    @cached_property
    def _trimmed(self) -> list[Sample]:
        """Trims both samples to the same number of runs for each case.

        Where one grader refused a case, the other keeps one run of it.
        """
        return [sample.trimmed(np.maximum(self._runs, 1)) for sample in (self.old, self.new)]

    @cached_property
    def _is_refused(self) -> np.ndarray:
        return self.old.refused | self.new.refused

    @cached_property
    def answered_by_both(self) -> list[Sample]:
        """Gives both condensed samples, without the answers to cases that the other refused."""
        counted = self.condensed
        if not counted._is_refused.any():
            return [counted.old, counted.new]
        return [
            replace(
                _keep_runs(sample, counted._runs[:, None] > 0),
                labelled_options=np.where(counted._is_refused, -1, sample.labelled_options),
            )
            for sample in (counted.old, counted.new)
        ]

    @property
    def _measured(self) -> list[str]:
        names = []
        if self.lines and self.at_lines:
            names += ["agreement", *ERROR_RATES, "escalation_rate", "brier", "variance"]
        elif self.lines:
            names += ["brier", *ERROR_RATES, "variance"]
        if self.old.choices.size and self.new.choices.size:
            names.append("accuracy")
        return names

    def _side(self, whole: Sample, trimmed: Sample, lines: Lines | None) -> dict[str, Ratio]:
        tallied = {False: Tallied.at(whole, lines), True: Tallied.at(trimmed, lines)}
        measures = (MEASURES[name] for name in self._measured)
        found = {each.name: each.ratio(tallied[each.grows_with_runs]) for each in measures}
        # At lines, a refusal counts as an escalation.
        if not self.at_lines and self._is_refused.any():
            found["refusal_rate"] = whole.ratio(whole.refused, np.ones(len(whole)))
        return found

    @cached_property
    def ratios(self) -> dict[str, tuple[Ratio, Ratio]]:
        """Gives each measure but the AUC as sums per group, for OLD and for NEW."""
        trimmed = self.condensed._trimmed
        sides = zip(self.answered_by_both, trimmed, self.lines or (None, None), strict=True)
        old, new = (self._side(*side) for side in sides)
        return {name: (old[name], new[name]) for name in old}

    @property
    def aucs(self) -> tuple[float | None, float | None]:
        old, new = self.answered_by_both
        return old.histogram.auc(), new.histogram.auc()

    def movement(self) -> Movement | None:
        if self.lines is None:
            return None
        old_means, new_means = (lines.yes_means for lines in self.lines)
        old, new = self.condensed.old, self.condensed.new
        after = new.spread.mean if new_means == old_means else 1 - new.spread.mean
        moves = (after - old.spread.mean).round(12)
        graded = ~np.isnan(moves) & old.labelled

        def mean(values: np.ndarray, rows: np.ndarray) -> float | None:
            return optional(old.ratio(np.where(rows, values, 0), rows).sums.rate)

        if (distance := mean(np.abs(moves), graded)) is None:
            return None
        bad = old.is_bad(old_means)
        bad_cases, good_cases = mean(moves, graded & bad), mean(moves, graded & ~bad)
        return Movement(distance=distance, bad_cases=bad_cases, good_cases=good_cases)

    def changed(self) -> tuple[tuple[str, ...], int | None]:
        """Names the cases whose verdict changed, and estimates how many noise alone changes.

        The estimate counts the cases on which two halves of OLD's runs disagree.
        """
        if self.lines is None:
            return (), None
        old, new = (
            s.outcomes(lines).verdict_codes
            for s, lines in zip(self._trimmed, self.lines, strict=True)
        )
        changed = self.old.names(old != new)
        if self.old.run_counts.max(initial=0) < 2:
            return changed, None
        half = self.old.run_counts[:, None] // 2
        run = np.arange(self.old.grades.shape[1])
        halves = (run < half, (run >= half) & (run < 2 * half))
        first, second = (
            _keep_runs(self.old, kept).outcomes(self.lines[0]).verdict_codes for kept in halves
        )
        return changed, int((first != second).sum())
