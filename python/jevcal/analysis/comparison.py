"""Tests whether two graders differ on the same cases by more than chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from jevcal.base.result import optional
from jevcal.gate.lines import Lines
from jevcal.rules.measures import MEASURES, Measure, Tallied
from jevcal.stats.arrays import Floats, Resampling
from jevcal.stats.paired import shift
from jevcal.stats.quantiles import normal_quantile
from jevcal.stats.rates import Ratio, resampled
from jevcal.stats.sample import Sample

ComparisonVerdict = Literal["worse", "no_worse", "cannot_tell"]

MIN_CHANGE = {name: m.min_change for name, m in MEASURES.items() if m.min_change is not None}


@dataclass(frozen=True)
class Change:
    """Says how one measure moved from OLD to NEW.

    `change` is the new value minus the old, and `worse_by_at_most` is a bound on any loss.
    """

    old: float | None
    new: float | None
    change: float | None
    low: float | None
    high: float | None
    statistic: float | None
    worse_by_at_most: float | None
    certain: bool
    worse: bool
    better: bool


@dataclass(frozen=True)
class Paired:
    verdict: ComparisonVerdict
    # Some measure is certainly better, and none is worse.
    better: bool
    cases: int
    groups: int
    measures: dict[str, Change]
    variance_ratio: float | None
    changed_cases: tuple[str, ...]
    changed_by_noise: int | None


def _keep_runs(sample: Sample, kept: np.ndarray) -> Sample:
    return replace(sample, grades=np.where(kept, sample.grades, np.nan))


@dataclass(frozen=True)
class Pair:
    """Holds two graders' samples of the same labelled cases, in the same order and groups.

    Without `lines`, only their accuracy can be compared.
    """

    old: Sample
    new: Sample
    lines: tuple[Lines, Lines] | None

    @cached_property
    def _runs(self) -> np.ndarray:
        return np.minimum(self.old.run_counts, self.new.run_counts)

    @cached_property
    def _trimmed(self) -> list[Sample]:
        """Trims both samples to the same number of runs for each case.

        Where one grader refused a case, the other keeps one run of it.
        """
        return [sample.trimmed(np.maximum(self._runs, 1)) for sample in (self.old, self.new)]

    def _side(self, sample: Sample, trimmed: Sample, lines: Lines | None) -> dict[str, Ratio]:
        shared = _keep_runs(sample, self._runs[:, None] > 0)
        refused = self.old.refused | self.new.refused
        shared = replace(shared, labelled_options=np.where(refused, -1, sample.labelled_options))
        has_options = self.old.choices.size and self.new.choices.size
        tallied = {False: Tallied.at(shared, lines), True: Tallied.at(trimmed, lines)}
        return {
            name: measure.ratio(tallied[measure.grows_with_runs])
            for name, measure in MEASURES.items()
            if name in MIN_CHANGE and (has_options if measure.needs_options else lines)
        }

    @cached_property
    def ratios(self) -> dict[str, tuple[Ratio, Ratio]]:
        sides = zip((self.old, self.new), self._trimmed, self.lines or (None, None), strict=True)
        old, new = (self._side(*side) for side in sides)
        return {name: (old[name], new[name]) for name in old}

    def changed(self) -> tuple[tuple[str, ...], int | None]:
        """Names the cases whose verdict changed, and estimates how many noise alone changes.

        The estimate counts the cases on which two halves of OLD's runs disagree.
        """
        if self.lines is None:
            return (), None
        old, new = (
            s.outcomes(lines).verdicts for s, lines in zip(self._trimmed, self.lines, strict=True)
        )
        run = np.arange(self.old.grades.shape[1])
        half = self.old.run_counts[:, None] // 2
        halves = (run < half, (run >= half) & (run < 2 * half))
        first, second = (
            _keep_runs(self.old, kept).outcomes(self.lines[0]).verdicts for kept in halves
        )
        return self.old.names(old != new), int((first != second).sum()) if half.any() else None


def _change(
    measure: Measure,
    old: Ratio,
    new: Ratio,
    draws: Floats,
    *,
    z: float,
    least: float,
    confidence: float,
) -> Change:
    sign = measure.worsening
    moved = shift(old, new, draws, sign=sign, is_share=measure.is_share, confidence=confidence)
    certain = bool(sign * moved.change > 0 and moved.statistic >= z)
    better = bool(-sign * moved.change > least and -moved.statistic >= z)
    if certain or better:
        moved = moved.apart_from_zero(confidence)
    return Change(
        old=optional(old.sums.rate),
        new=optional(new.sums.rate),
        **{name: optional(value) for name, value in vars(moved).items()},
        certain=certain,
        worse=certain and bool(sign * moved.change > least),
        better=better,
    )


def _verdict(changes: Mapping[str, Change], margin: float) -> ComparisonVerdict:
    if any(change.worse for change in changes.values()):
        return "worse"
    held = [name for name in changes if MEASURES[name].held_to_margin] or ["accuracy"]
    bounds = [changes[name].worse_by_at_most if name in changes else None for name in held]
    return "no_worse" if all(b is not None and b <= margin for b in bounds) else "cannot_tell"


def compare_pairs(
    pairs: Sequence[Pair], plan: Resampling, margin: float, min_change: Mapping[str, float]
) -> list[Paired]:
    """Compares each pair, with a correction for the number of measures tested in all of them."""
    tests = sum(len(pair.ratios) for pair in pairs)
    z = float(normal_quantile(1 - (1 - plan.confidence) / max(tests, 1)))
    results = []
    sets = [
        {
            f"{side} {name}": r
            for name, two in pair.ratios.items()
            for side, r in zip(("old", "new"), two, strict=True)
        }
        for pair in pairs
    ]
    drawn = iter(resampled([ratios for ratios in sets if ratios], plan))
    for pair in pairs:
        draws = next(drawn) if pair.ratios else {}
        changes = {
            name: _change(
                MEASURES[name],
                *two,
                draws[f"new {name}"] - draws[f"old {name}"],
                z=z,
                least=min_change[name],
                confidence=plan.confidence,
            )
            for name, two in pair.ratios.items()
        }
        variance = changes.get("variance")
        times = (variance.new or 0) / variance.old if variance and variance.old else None
        verdict = _verdict(changes, margin)
        changed, by_noise = pair.changed()
        results.append(
            Paired(
                verdict=verdict,
                better=verdict != "worse" and any(c.better for c in changes.values()),
                cases=len(pair.old),
                groups=pair.old.group_count,
                measures=changes,
                variance_ratio=times,
                changed_cases=changed,
                changed_by_noise=by_noise,
            )
        )
    return results
