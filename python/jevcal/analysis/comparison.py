"""Tests whether two graders differ on the same cases by more than chance."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from jevcal.analysis.graded_pair import Movement, Pair
from jevcal.base.result import optional
from jevcal.calibration.rules.measures import ERROR_RATES
from jevcal.stats.arrays import Floats, Resampling
from jevcal.stats.bounds import least
from jevcal.stats.quantiles import normal_quantile
from jevcal.stats.rates import Ratio, resampled
from jevcal.stats.shifts import Shift, shift_of_auc, shift_of_mean, shift_of_rate

ComparisonVerdict = Literal["worse", "mixed", "cannot_tell", "no_worse"]
VERDICTS_WORST_FIRST: tuple[ComparisonVerdict, ...] = ("worse", "mixed", "cannot_tell", "no_worse")


class ComparedMeasure(NamedTuple):
    title: str
    # A smaller change than this is never called worse or better, however certain it is.
    min_change: float
    is_rate: bool = True
    # The sign of a change for the worse.
    worsening: int = 1


COMPARED = {
    "auc": ComparedMeasure("AUC", 0.01, is_rate=False, worsening=-1),
    "accuracy": ComparedMeasure("Accuracy", 0.01, worsening=-1),
    "brier": ComparedMeasure("Brier score", 0.005, is_rate=False),
    "false_pass_rate": ComparedMeasure("Bad cases that pass", 0.01),
    "false_fail_rate": ComparedMeasure("Good cases that fail", 0.01),
    "escalation_rate": ComparedMeasure("Cases that go to a person", 0.02),
    "agreement": ComparedMeasure("Agreement where decided", 0.01, worsening=-1),
    "refusal_rate": ComparedMeasure("Cases refused", 0.02),
    "variance": ComparedMeasure("Variance between runs", 0.0002, is_rate=False),
}
MIN_CHANGE = {name: measure.min_change for name, measure in COMPARED.items()}
_TESTED_WITHOUT_LINES = ("auc", "brier", "accuracy", "refusal_rate")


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
    # The error rates that were within tolerance for OLD, and are certainly over it for NEW.
    over_tolerance: dict[str, float]
    # For `cannot_tell`: about how many more cases like these would settle it.
    labels_needed: int | None
    movement: Movement | None
    variance_ratio: float | None
    changed_cases: tuple[str, ...]
    changed_by_noise: int | None


@dataclass(frozen=True, kw_only=True)
class _Standard:
    """What a change must reach to count: the statistic `z`, and the measure's `min_change`."""

    z: float
    min_change: Mapping[str, float]
    margin: float
    confidence: float

    def is_worse(self, name: str, shift: Shift) -> bool:
        return bool(shift.loss > self.min_change[name] and shift.statistic >= self.z)

    def is_better(self, name: str, shift: Shift) -> bool:
        return bool(-shift.loss > self.min_change[name] and -shift.statistic >= self.z)

    def rules_out_a_loss(self, shifts: Mapping[str, Shift], held: Collection[str]) -> bool:
        return all(name in shifts and shifts[name].worse_by_at_most <= self.margin for name in held)


def _tested(pair: Pair) -> list[str]:
    """Names the measures that can make the verdict."""
    if pair.at_lines:
        return list(pair.ratios)
    measured = [*pair.ratios, "auc"] if pair.lines else pair.ratios
    return [name for name in _TESTED_WITHOUT_LINES if name in measured]


def held_to_margin(pair: Pair) -> tuple[str, ...]:
    """Names the measures in which `no_worse` rules out a loss."""
    if pair.lines is None:
        return ("accuracy",)
    return ("agreement", *ERROR_RATES) if pair.at_lines else ("auc", "brier")


def _shifts(pair: Pair, draws: Mapping[str, Floats], confidence: float) -> dict[str, Shift]:
    found = {}
    for name, measure in COMPARED.items():
        if name == "auc" and name in _tested(pair):
            old, new = pair.answered_by_both
            found[name] = shift_of_auc(old, new, confidence)
        elif name in pair.ratios and measure.is_rate:
            changes = draws[f"new {name}"] - draws[f"old {name}"]
            found[name] = shift_of_rate(*pair.ratios[name], changes, measure.worsening, confidence)
        elif name in pair.ratios:
            found[name] = shift_of_mean(*pair.ratios[name], confidence, is_score=name == "brier")
    return found


def _change(pair: Pair, name: str, shift: Shift, standard: _Standard) -> Change:
    is_tested = name in _tested(pair)
    certain = is_tested and bool(shift.loss > 0 and shift.statistic >= standard.z)
    better = is_tested and standard.is_better(name, shift)
    if certain or better:
        shift = shift.apart_from_zero(standard.confidence)
    # What would be a loss the other way round is a gain, or each grader could be the worse.
    if not pair.at_lines and name in pair.tolerances:
        old_errors, new_errors = pair.ratios[name]
        better = _breaks(pair.tolerances[name], new_errors, old_errors, standard.confidence)
    old, new = pair.aucs if name == "auc" else (optional(r.sums.rate) for r in pair.ratios[name])
    return Change(
        old=old,
        new=new,
        change=optional(shift.change),
        low=optional(shift.low),
        high=optional(shift.high),
        statistic=optional(shift.statistic),
        worse_by_at_most=optional(shift.worse_by_at_most),
        certain=certain,
        worse=is_tested and standard.is_worse(name, shift),
        better=better,
    )


def _breaks(tolerance: float, before: Ratio, after: Ratio, confidence: float) -> bool:
    """Says whether an error rate was within its tolerance, and is now certainly over it."""
    return before.sums.rate <= tolerance < after.sums.lower(confidence)


def _over_tolerance(pair: Pair, standard: _Standard) -> dict[str, float]:
    """Finds what a paired test can miss where errors are few, or the questions many."""
    found = {}
    for name, tolerance in pair.tolerances.items():
        old, new = pair.ratios[name]
        counts = not pair.at_lines or new.sums.rate - old.sums.rate > standard.min_change[name]
        if counts and _breaks(tolerance, old, new, standard.confidence):
            found[name] = tolerance
    return found


def _labels_needed(pair: Pair, shifts: Mapping[str, Shift], standard: _Standard) -> int | None:
    """Counts the further cases like these that would show a loss or rule it out."""
    if not (cases := len(pair.old)):
        return None

    def would_settle(more: int) -> bool:
        times = 1 + more / cases
        then = {n: shifts[n].with_more_groups(times, standard.confidence) for n in _tested(pair)}
        is_worse = any(standard.is_worse(*each) for each in then.items())
        return more > 0 and (is_worse or standard.rules_out_a_loss(then, held_to_margin(pair)))

    if (more := least(would_settle)) is None:
        return None
    # It is only a projection, so the total is rounded up to two digits.
    step = 10 ** max(len(str(cases + more)) - 2, 0)
    return int(more + -(cases + more) % step)


def verdict_on_a_loss(
    changes: Collection[Change], *, may_be_mixed: bool
) -> Literal["worse", "mixed"] | None:
    """Gives None if nothing got worse. A gain beside a loss is `mixed`, where that is allowed."""
    if not any(change.worse for change in changes):
        return None
    return "mixed" if may_be_mixed and any(change.better for change in changes) else "worse"


def _judged(pair: Pair, draws: Mapping[str, Floats], standard: _Standard) -> Paired:
    shifts = _shifts(pair, draws, standard.confidence)
    changes = {name: _change(pair, name, shift, standard) for name, shift in shifts.items()}
    for name in (over_tolerance := _over_tolerance(pair, standard)):
        changes[name] = replace(changes[name], certain=True, worse=True)
    loss = verdict_on_a_loss(changes.values(), may_be_mixed=not (pair.at_lines or over_tolerance))
    is_safe = standard.rules_out_a_loss(shifts, held_to_margin(pair))
    verdict: ComparisonVerdict = loss or ("no_worse" if is_safe else "cannot_tell")
    variance = changes.get("variance")
    changed, by_noise = pair.changed()
    return Paired(
        verdict=verdict,
        better=not loss and any(change.better for change in changes.values()),
        cases=len(pair.old),
        groups=pair.old.group_count,
        measures=changes,
        over_tolerance=over_tolerance,
        labels_needed=_labels_needed(pair, shifts, standard) if verdict == "cannot_tell" else None,
        movement=pair.movement(),
        variance_ratio=(variance.new or 0) / variance.old if variance and variance.old else None,
        changed_cases=changed,
        changed_by_noise=by_noise,
    )


def compare_pairs(
    pairs: Sequence[Pair], plan: Resampling, margin: float, min_change: Mapping[str, float]
) -> list[Paired]:
    """Compares each pair, with a correction for the number of measures tested in all of them."""
    tests = sum(len(_tested(pair)) for pair in pairs)
    standard = _Standard(
        z=float(normal_quantile(1 - (1 - plan.confidence) / max(tests, 1))),
        min_change=min_change,
        margin=margin,
        confidence=plan.confidence,
    )
    rates = [
        {
            f"{side} {name}": rate
            for name, two in pair.ratios.items()
            if COMPARED[name].is_rate
            for side, rate in zip(("old", "new"), two, strict=True)
        }
        for pair in pairs
    ]
    drawn = iter(resampled([each for each in rates if each], plan))
    return [
        _judged(pair, next(drawn) if own else {}, standard)
        for pair, own in zip(pairs, rates, strict=True)
    ]
