"""Whether later grades, or later labels, contradict a certificate."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jevcal.base.errors import percent
from jevcal.calibration.rules.anytime import mixture
from jevcal.calibration.rules.measures import ERROR_RATES, MEASURES, Tallied
from jevcal.calibration.rules.rule import CertifyOptions
from jevcal.model.policy import Policy
from jevcal.model.thresholds import Mode
from jevcal.stats.arrays import ratio
from jevcal.stats.lines import Lines
from jevcal.stats.sample import Sample
from jevcal.stats.walk import Shares


class Drift(NamedTuple):
    """Says `what` was found, as a clause. If it `ends_blocking`, too many good changes fail."""

    what: str
    ends_blocking: bool = False


def held_to(policy: Policy, mode: Mode) -> dict[str, float]:
    """A veto answers only for the good changes that it fails."""
    tolerances = dict(zip(ERROR_RATES, policy.tolerances, strict=True))
    return {ERROR_RATES.failed: policy.max_false_fail} if mode == "veto" else tolerances


def over_tolerance(sample: Sample, lines: Lines, policy: Policy, mode: Mode) -> Iterator[Drift]:
    """By observed rates. In an unfinished run, cases with no grades yet count as right."""
    tallied = Tallied.at(sample, lines)
    is_bad = sample.is_bad(lines.yes_means)
    runs = np.where(sample.incomplete, sample.grades.shape[1], sample.run_counts)
    for name, tolerance in held_to(policy, mode).items():
        measure = MEASURES[name]
        planned = runs[is_bad if name == ERROR_RATES.passed else ~is_bad].sum()
        if (rate := ratio(measure.ratio(tallied).x.sum(), planned)) > tolerance:
            yield Drift(
                f"{measure.title.lower()} are {percent(rate)}, "
                f"over the limit of {percent(tolerance)}",
                ends_blocking=name == ERROR_RATES.failed,
            )


def no_longer_useful(
    sample: Sample, lines: Lines, terms: CertifyOptions, mode: Mode
) -> Iterator[Drift]:
    """A grader that stops deciding makes no errors, and is no gate either."""
    tallied = Tallied.at(sample, lines)
    caught = MEASURES["recall"].ratio(tallied).sums
    if caught.upper(terms.confidence) <= terms.policy.max_false_fail:
        yield Drift(f"it fails only {percent(caught.rate)} of bad changes")
    escalated = MEASURES["escalation_rate"].ratio(tallied).sums
    budget = terms.policy.escalation_budget
    if mode == "block" and escalated.lower(terms.confidence) > budget:
        yield Drift(
            f"{percent(escalated.rate)} of cases go to a person, "
            f"over the budget of {percent(budget)}"
        )


def contradicted(later: Sample, lines: Lines, terms: CertifyOptions, mode: Mode) -> Iterator[Drift]:
    """By an anytime test in the other direction, since these labels are watched as they come."""
    tallied = Tallied.at(later, lines)
    for name, tolerance in held_to(terms.policy, mode).items():
        errors = MEASURES[name].ratio(tallied)
        if mixture(terms.confidence).shows_above(Shares.of(errors), tolerance):
            yield Drift(
                f"{MEASURES[name].title.lower()} are {percent(errors.sums.rate)}, which is over "
                f"the limit of {percent(tolerance)} beyond chance",
                ends_blocking=name == ERROR_RATES.failed,
            )
