"""Holds two graders' answers to the same labelled cases, and measures both alike."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jevcal.base.result import optional
from jevcal.gate.lines import Lines
from jevcal.rules.measures import ERROR_RATES, MEASURES, Tallied
from jevcal.stats.arrays import ratio
from jevcal.stats.rates import Ratio
from jevcal.stats.sample import Sample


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
        """Gives OLD's and NEW's samples, without the answers to cases that the other refused."""
        if not self._is_refused.any():
            return [self.old, self.new]
        return [
            replace(
                _keep_runs(sample, self._runs[:, None] > 0),
                labelled_options=np.where(self._is_refused, -1, sample.labelled_options),
            )
            for sample in (self.old, self.new)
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
            cases = whole.per_group(np.ones(len(whole)))
            found["refusal_rate"] = Ratio(whole.per_group(whole.refused), cases)
        return found

    @cached_property
    def ratios(self) -> dict[str, tuple[Ratio, Ratio]]:
        """Gives each measure but the AUC as sums per group, for OLD and for NEW."""
        sides = zip(self.answered_by_both, self._trimmed, self.lines or (None, None), strict=True)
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
        after = self.new.spread.mean if new_means == old_means else 1 - self.new.spread.mean
        moves = (after - self.old.spread.mean).round(12)
        if not (graded := ~np.isnan(moves) & self.old.labelled).any():
            return None
        bad = self.old.is_bad(old_means)
        bad_cases, good_cases = (
            optional(ratio(moves[rows].sum(), rows.sum())) for rows in (graded & bad, graded & ~bad)
        )
        distance = float(np.abs(moves[graded]).mean())
        return Movement(distance=distance, bad_cases=bad_cases, good_cases=good_cases)

    def changed(self) -> tuple[tuple[str, ...], int | None]:
        """Names the cases whose verdict changed, and estimates how many noise alone changes.

        The estimate counts the cases on which two halves of OLD's runs disagree.
        """
        if self.lines is None:
            return (), None
        old, new = (
            s.outcomes(lines).verdicts for s, lines in zip(self._trimmed, self.lines, strict=True)
        )
        changed = self.old.names(old != new)
        if not (half := self.old.run_counts[:, None] // 2).any():
            return changed, None
        run = np.arange(self.old.grades.shape[1])
        halves = (run < half, (run >= half) & (run < 2 * half))
        first, second = (
            _keep_runs(self.old, kept).outcomes(self.lines[0]).verdicts for kept in halves
        )
        return changed, int((first != second).sum())
