"""Measures a question's errors within each tag, or within each value of a column."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from jevcal.base.errors import percent, quoted
from jevcal.base.reasons import Reason
from jevcal.calibration.rules.measures import ERROR_RATES, ratios_at, with_bounds
from jevcal.calibration.rules.rule import CertifyOptions, rule_named
from jevcal.stats.lines import Lines
from jevcal.stats.rates import Rate, corrected, without_resampling
from jevcal.stats.sample import Sample
from jevcal.stats.summary import Summary
from jevcal.stats.walk import Shares


@dataclass(frozen=True, kw_only=True)
class Slice:
    """Holds a question's rates on one slice of its cases.

    The rates are at the question's lines, and those of the `summary` at the threshold.
    `over_tolerance` names the rates that exceed their tolerance by more than chance explains.
    """

    by: str
    cases: int
    groups: int
    false_pass_rate: Rate
    false_fail_rate: Rate
    escalation_rate: Rate
    over_tolerance: tuple[str, ...]
    summary: Summary | None = None

    def warnings(self, name: str) -> Iterator[Reason]:
        for measure in self.over_tolerance:
            rate = getattr(self, measure)
            wrong = "bad cases pass" if measure == ERROR_RATES.passed else "good cases fail"
            yield Reason(
                "slice_over_tolerance",
                f"In the slice {quoted(name)}, "
                f"{percent(rate.value)} of {wrong}, "
                "which exceeds your limit by more than chance explains.",
            )


def measure_slices(
    samples: Mapping[str, tuple[str, Sample]],
    lines: Lines,
    terms: CertifyOptions,
    summary_of: Callable[[Sample], Summary | None],
) -> dict[str, Slice]:
    """Measures each slice, with a correction for the number of tests.

    `samples` maps each slice's name to its column and its cases.
    """
    ratios = {name: ratios_at(sample, lines) for name, (_, sample) in samples.items()}
    tests = sum(bool(each[rate].m.any()) for each in ratios.values() for rate in ERROR_RATES)
    confidence = corrected(terms.confidence, tests)
    bound = rule_named(terms.policy.rule).upper_bound
    slices = {}
    for name, (by, sample) in samples.items():
        own = ratios[name]
        rates = {
            rate: without_resampling(own[rate], terms.confidence)
            for rate in (*ERROR_RATES, "escalation_rate")
        }
        slices[name] = Slice(
            by=by,
            cases=len(sample),
            groups=sample.group_count,
            summary=summary_of(sample),
            **rates | with_bounds(rates, own, bound, terms.confidence),
            over_tolerance=tuple(
                rate
                for rate, tolerance in zip(ERROR_RATES, terms.policy.tolerances, strict=True)
                if Shares.of(own[rate]).exact_lower(confidence) > tolerance
            ),
        )
    return slices
