"""Two graders on the same cases: what changed, and whether that is more than chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import ndtri

from jevcal.gate import Lines
from jevcal.stats.accuracy import accuracy_ratio
from jevcal.stats.arrays import Floats, Resampling
from jevcal.stats.bounds import Sums, lower_bound, upper_bound
from jevcal.stats.rates import Ratio, percentiles, resampled
from jevcal.stats.result import optional, ratio
from jevcal.stats.sample import Sample

Verdict = Literal["worse", "no_worse", "cannot_tell"]

# A change smaller than this is reported, but is never called worse.
MIN_CHANGE = {
    "agreement": 0.01,
    "false_pass_rate": 0.01,
    "false_fail_rate": 0.01,
    "escalation_rate": 0.02,
    "brier": 0.005,
    "variance": 0.0002,
    "accuracy": 0.01,
}
MEASURE_NAMES = {
    "agreement": "Agreement",
    "false_pass_rate": "False passes",
    "false_fail_rate": "False fails",
    "escalation_rate": "Escalation",
    "brier": "Brier",
    "variance": "Variance",
    "accuracy": "Accuracy",
}
_HIGHER_IS_BETTER = ("agreement", "accuracy")
_HELD_TO_MARGIN = ("agreement", "false_pass_rate", "false_fail_rate")
NO_SHARES = ("brier", "variance")


@dataclass(frozen=True)
class Change:
    """`change` is new minus old. `worse_by_at_most` is the bound that meets the margin."""

    old: float | None
    new: float | None
    change: float | None
    low: float | None
    high: float | None
    statistic: float | None
    worse_by_at_most: float | None
    certain: bool
    worse: bool


@dataclass(frozen=True)
class Paired:
    verdict: Verdict
    cases: int
    groups: int
    measures: dict[str, Change]
    variance_ratio: float | None
    changed_cases: tuple[str, ...]
    changed_by_noise: int | None


def _only(sample: Sample, kept: np.ndarray) -> Sample:
    return replace(sample, grades=np.where(kept, sample.grades, np.nan))


@dataclass(frozen=True)
class Pair:
    """Row by row the same labelled cases, in the same groups. Without lines, only accuracy."""

    old: Sample
    new: Sample
    lines: tuple[Lines, Lines] | None

    @cached_property
    def _runs(self) -> np.ndarray:
        return np.minimum(self.old.run_counts, self.new.run_counts)

    @cached_property
    def _trimmed(self) -> list[Sample]:
        """With equal numbers of runs. A case that one grader refused keeps a run of the other's."""
        return [sample.trimmed(np.maximum(self._runs, 1)) for sample in (self.old, self.new)]

    def _side(self, sample: Sample, trimmed: Sample, lines: Lines | None) -> dict[str, Ratio]:
        found = {}
        if lines is not None:
            both = _only(sample, self._runs[:, None] > 0).totals(lines).ratios()
            variance = trimmed.spread.variance
            found = {name: both[name] for name in _HELD_TO_MARGIN} | {
                "escalation_rate": trimmed.totals(lines).ratios()["escalation_rate"],
                "brier": both["brier"],
                "variance": Ratio(
                    sample.per_group(np.nan_to_num(variance)), sample.per_group(self._runs > 1)
                ),
            }
        if self.old.choices.size and self.new.choices.size:
            refused = self.old.refused | self.new.refused
            marked = replace(
                sample, labelled_options=np.where(refused, -1, sample.labelled_options)
            )
            found["accuracy"] = accuracy_ratio(marked)
        return found

    @cached_property
    def ratios(self) -> dict[str, tuple[Ratio, Ratio]]:
        sides = zip((self.old, self.new), self._trimmed, self.lines or (None, None), strict=True)
        old, new = (self._side(*side) for side in sides)
        return {name: (old[name], new[name]) for name in old}

    def changed(self) -> tuple[tuple[str, ...], int | None]:
        """The cases with a new verdict, and how many differ between halves of the old runs."""
        if self.lines is None:
            return (), None
        old, new = (
            s.outcomes(lines).verdicts for s, lines in zip(self._trimmed, self.lines, strict=True)
        )
        run, half = np.arange(self.old.grades.shape[1]), self.old.run_counts[:, None] // 2
        halves = (run < half, (run >= half) & (run < 2 * half))
        first, second = (_only(self.old, kept).outcomes(self.lines[0]).verdicts for kept in halves)
        return self.old.names(old != new), int((first != second).sum()) if half.any() else None


def _reach(worsening: Floats, size: Floats, confidence: float) -> tuple[float, float, float]:
    """The net worsening, and how far below and above it the truth may lie."""
    shares = [Sums.of_groups(np.maximum(sign * worsening, 0) * size, size) for sign in (1, -1)]
    (w, w_low, w_high), (b, b_low, b_high) = (
        (
            s.rate,
            *(bound(s.rate, s.effective_size, confidence) for bound in (lower_bound, upper_bound)),
        )
        for s in shares
    )
    return w - b, np.hypot(w - w_low, b_high - b), np.hypot(w_high - w, b - b_low)


def _change(
    name: str, old: Ratio, new: Ratio, draws: Floats, z: float, least: float, confidence: float
) -> Change:
    sign, both = -1 if name in _HIGHER_IS_BETTER else 1, (old.m > 0) & (new.m > 0)
    # Rounded, or float noise between equal means would count as a change in every group.
    worsening = sign * (new.x[both] / new.m[both] - old.x[both] / old.m[both]).round(12)
    change = new.sums.rate - old.sums.rate
    statistic = ratio(worsening.sum(), np.sqrt((worsening**2).sum()))
    (low, high), at_most = percentiles(draws, confidence), np.nan
    if name not in NO_SHARES:
        size = (old.m + new.m)[both] / 2
        below, above = _reach(worsening, size, (1 + confidence) / 2)[1:][::sign]
        low, high = np.fmin(low, max(change - below, -1)), np.fmax(high, min(change + above, 1))
        net, _, above = _reach(worsening, size, confidence)
        at_most = np.maximum(net, sign * change) + above
    certain = bool(sign * change > 0 and statistic >= z)
    return Change(
        optional(old.sums.rate),
        optional(new.sums.rate),
        optional(change),
        optional(low),
        optional(high),
        optional(statistic),
        optional(at_most),
        certain,
        certain and bool(sign * change > least),
    )


def _verdict(changes: Mapping[str, Change], margin: float) -> Verdict:
    if any(change.worse for change in changes.values()):
        return "worse"
    held = _HELD_TO_MARGIN if "agreement" in changes else ["accuracy"]
    bounds = [changes[name].worse_by_at_most if name in changes else None for name in held]
    return "no_worse" if all(b is not None and b <= margin for b in bounds) else "cannot_tell"


def compare_pairs(
    pairs: Sequence[Pair], plan: Resampling, margin: float, min_change: Mapping[str, float]
) -> list[Paired]:
    """The test is corrected for every measure of every pair."""
    tests = sum(len(pair.ratios) for pair in pairs)
    z, results = float(ndtri(1 - (1 - plan.confidence) / max(tests, 1))), []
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
                name,
                *two,
                draws[f"new {name}"] - draws[f"old {name}"],
                z,
                min_change[name],
                plan.confidence,
            )
            for name, two in pair.ratios.items()
        }
        variance = changes.get("variance")
        times = (variance.new or 0) / variance.old if variance and variance.old else None
        verdict = _verdict(changes, margin)
        results.append(
            Paired(verdict, len(pair.old), pair.old.group_count, changes, times, *pair.changed())
        )
    return results
