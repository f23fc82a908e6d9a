"""Ranks any number of graders on the same cases, and tests which differ beyond chance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from jevcal.base.result import optional
from jevcal.calibration.rules.measures import MEASURES, Tallied
from jevcal.stats.arrays import Floats, Resampling
from jevcal.stats.bounds import Sums
from jevcal.stats.lines import Lines
from jevcal.stats.paired import logit_interval, reach_of, resampled_aucs
from jevcal.stats.rates import Estimate, Ratio, corrected, percentiles, resampled
from jevcal.stats.sample import Sample, condense
from jevcal.stats.shifts import groups_of_rarer_label

# `decided` is not tested, since it depends largely on the luck of each grader's lines.
TESTED = ("auc", "brier", "variance", "accuracy")
RANKED_MEASURES = ("auc", "brier", "variance", "decided", "accuracy")


@dataclass(frozen=True, kw_only=True)
class Answered:
    """The share that a grader answered of all labelled cases, and of the bad and the good ones."""

    cases: float = 1
    bad_cases: float = 1
    good_cases: float = 1


@dataclass(frozen=True, kw_only=True)
class Entrant:
    """Holds one grader's answers to the shared cases, and those of its lines that are certified."""

    sample: Sample
    lines: Lines
    answered: Answered

    def kept_after_blanks(self, measure: str) -> float:
        """Gives the share of its AUC or accuracy that remains if every blank counts as wrong."""
        shares = self.answered
        return shares.bad_cases * shares.good_cases if measure == "auc" else shares.cases


@dataclass(frozen=True, kw_only=True)
class Gap(Estimate):
    """Estimates the first grader's measure minus the second's.

    The interval is corrected for the number of tests.
    """

    apart: bool


@dataclass(frozen=True, kw_only=True)
class Difference:
    """Says how two graders differ on each measure, and whether any tested one sets them `apart`."""

    first: str
    second: str
    apart: bool
    auc: Gap
    brier: Gap
    variance: Gap
    decided: Gap
    accuracy: Gap


@dataclass(frozen=True, kw_only=True)
class Standing:
    """Holds one grader's measures and rank.

    Its true rank lies between `best_rank` and `worst_rank`. `answered` is its share of all the
    labelled cases. The others count against its rank and its share `decided`.
    """

    rank: int
    best_rank: int
    worst_rank: int
    tied_with: tuple[str, ...]
    answered: float
    auc: Estimate
    brier: Estimate
    variance: Estimate
    decided: Estimate
    accuracy: Estimate
    pass_line: float | None
    fail_line: float | None


@dataclass(frozen=True, kw_only=True)
class Standings:
    """Lists the graders on one set of cases, from best to worst by the measure in `ranked_by`."""

    cases: int
    groups: int
    ranked_by: str
    graders: dict[str, Standing]
    differences: tuple[Difference, ...]


@dataclass(frozen=True, kw_only=True)
class _Drawn:
    """Holds a measure's value, its value in each resample, and its effective number of groups."""

    value: float
    draws: Floats
    size: float
    # Only a share has sums, which widen its interval in the same way as a rate's.
    sums: Sums | None = None

    def estimate(self, confidence: float) -> Estimate:
        low, high = percentiles(self.draws, confidence)
        if self.sums is not None:
            low, high = self.sums.widened(low, high, confidence)
        else:
            ends = logit_interval(self.value, reach_of(self.draws, self.size, confidence))
            low, high = np.fmin(low, ends[0]), np.fmax(high, ends[1])
        return Estimate(value=optional(self.value), low=optional(low), high=optional(high))


def _ratios(entrant: Entrant, runs: NDArray[np.intp]) -> dict[str, Ratio]:
    """Returns a grader's measures as sums per group.

    More runs leave more cases undecided, so `decided` uses the same `runs` for every grader.
    """
    tallied = Tallied.at(entrant.sample, entrant.lines)
    trimmed = Tallied.at(entrant.sample.trimmed(runs), entrant.lines)
    undecided = MEASURES["escalation_rate"].ratio(trimmed)
    return {
        **{name: MEASURES[name].ratio(tallied) for name in ("brier", "variance", "accuracy")},
        "decided": replace(undecided, x=(undecided.m - undecided.x) * entrant.answered.cases),
    }


def _auc(sample: Sample, draws: Floats) -> _Drawn:
    size = groups_of_rarer_label(sample)
    value = np.nan if (found := sample.histogram.auc()) is None else found
    # An AUC of 0 or 1 is the same in every resample, so it is bounded as a share instead.
    whole = Sums(groups=size, m=size, mm=size, x=value * size, xx=value * size, xm=value * size)
    return _Drawn(value=value, draws=draws, size=size, sums=whole if value in (0, 1) else None)


class Contest:
    """Compares several graders on the same labelled cases, in the same order and groups."""

    def __init__(self, entrants: Mapping[str, Entrant], plan: Resampling) -> None:
        self._entrants = entrants
        self._plan = plan
        self._samples = [entrant.sample for entrant in entrants.values()]

    @cached_property
    def _drawn(self) -> dict[str, dict[str, _Drawn]]:
        samples = condense(self._samples)
        pairs = zip(self._entrants.items(), samples, strict=True)
        entrants = {name: replace(entrant, sample=sample) for (name, entrant), sample in pairs}
        runs = np.maximum(np.min([sample.run_counts for sample in samples], axis=0), 1)
        ratios = {name: _ratios(entrant, runs) for name, entrant in entrants.items()}
        together = {f"{m} {name}": r for name, own in ratios.items() for m, r in own.items()}
        (draws,) = resampled([together], self._plan)
        aucs = dict(zip(ratios, resampled_aucs(samples, self._plan), strict=True))
        return {
            name: {
                "auc": _auc(entrants[name].sample, aucs[name]),
                **{
                    measure: _Drawn(
                        value=each.sums.rate,
                        draws=draws[f"{measure} {name}"],
                        size=each.sums.size_limit,
                        sums=each.sums if measure in ("decided", "accuracy") else None,
                    )
                    for measure, each in own.items()
                },
            }
            for name, own in ratios.items()
        }

    def _graders_with(self, measure: str) -> int:
        return sum(bool(np.isfinite(own[measure].value)) for own in self._drawn.values())

    @property
    def tests(self) -> int:
        return sum(math.comb(self._graders_with(measure), 2) for measure in TESTED)

    def _gap(self, first: str, second: str, measure: str, confidence: float) -> Gap:
        one = self._drawn[first][measure]
        other = self._drawn[second][measure]
        # Rounded, or float noise between equal graders would be a difference with no spread.
        value = np.round(one.value - other.value, 12)
        size = min(one.size, other.size)
        reach = reach_of(one.draws - other.draws, size, confidence)
        # Among very few groups, all may favour one grader by luck, and then every resample does.
        if 2 * 0.5**size > 1 - confidence or np.isinf(reach):
            reach = np.nan
        # A variance is at most 0.5, and every other measure at most 1.
        most = 0.5 if measure == "variance" else 1
        low, high = np.clip([value - reach, value + reach], -most, most)
        return Gap(
            value=optional(value),
            low=optional(low),
            high=optional(high),
            apart=measure in TESTED and bool(abs(value) > reach),
        )

    def _difference(self, first: str, second: str, confidence: float) -> Difference:
        gaps = {name: self._gap(first, second, name, confidence) for name in RANKED_MEASURES}
        apart = any(gap.apart for gap in gaps.values())
        return Difference(first=first, second=second, apart=apart, **gaps)

    def standings(self, tests: int) -> Standings:
        """Ranks the graders, correcting for the number of `tests` in all tables ranked together."""
        drawn = self._drawn
        by = "accuracy" if self._graders_with("accuracy") > self._graders_with("auc") else "auc"
        # Blanks count as wrong, or a grader would gain by skipping the cases that it gets wrong.
        for_blanks = {
            name: drawn[name][by].value * (1 - entrant.kept_after_blanks(by))
            for name, entrant in self._entrants.items()
        }
        merit = {
            name: round(np.nan_to_num(drawn[name][by].value - for_blanks[name], nan=-1), 12)
            for name in drawn
        }
        order = sorted(drawn, key=lambda name: -merit[name])
        confidence = corrected(self._plan.confidence, tests)
        differences = [self._difference(*pair, confidence) for pair in combinations(order, 2)]
        ahead = {
            (each.first, each.second)
            for each in differences
            if (gap := getattr(each, by)).apart and gap.low > for_blanks[each.first]
        }
        graders = {
            name: Standing(
                rank=1 + sum(bool(merit[other] > merit[name]) for other in order),
                best_rank=1 + sum((other, name) in ahead for other in order),
                worst_rank=len(order) - sum((name, other) in ahead for other in order),
                tied_with=tuple(
                    other
                    for other in order
                    if other != name and not {(name, other), (other, name)} & ahead
                ),
                answered=self._entrants[name].answered.cases,
                **{m: each.estimate(self._plan.confidence) for m, each in drawn[name].items()},
                pass_line=self._entrants[name].lines.pass_line,
                fail_line=self._entrants[name].lines.fail_line,
            )
            for name in order
        }
        return Standings(
            cases=len(self._samples[0]),
            groups=self._samples[0].group_count,
            ranked_by=by,
            graders=graders,
            differences=tuple(differences),
        )


def rank_together(fields: Sequence[Contest]) -> list[Standings]:
    tests = sum(field.tests for field in fields)
    return [field.standings(tests) for field in fields]
