"""Finds the top probability from which a choice's or a score's answers need no review."""

from dataclasses import dataclass, replace

import numpy as np

from jevcal.base.errors import at_most, listed, percent
from jevcal.base.reasons import Reason
from jevcal.base.result import optional
from jevcal.calibration.rules import anytime, exact
from jevcal.calibration.rules.sequential import Sequential
from jevcal.model.shown_lines import shown_line
from jevcal.stats.arrays import NO, Floats, Resampling
from jevcal.stats.bootstrap import default_cutoffs
from jevcal.stats.rates import Rate, Ratio, estimate
from jevcal.stats.sample import Sample
from jevcal.stats.walk import Shares

# A walk that started with fewer groups would mostly end at its first step.
_ERRORS_AT_THE_START = 2


@dataclass(frozen=True, kw_only=True)
class Automation:
    """Certifies that at most `max_error` of the accepted answers are wrong.

    An answer is accepted if its top probability is `cutoff` or more. If `cutoff` is None, no answer
    is accepted and `reason` says why.
    """

    max_error: float
    rule: str
    cutoff: float | None
    accepted_rate: Rate
    error_rate: Rate
    groups_to_start: int | None
    reason: Reason | None

    @property
    def in_words(self) -> str:
        if self.reason:
            return f"No answer can be accepted without review yet. {self.reason.message}"
        return (
            f"Accept answers with a probability of {shown_line(self.cutoff)} or more: that is "
            f"{percent(self.accepted_rate.value)} of them, and at most {percent(self.max_error)} "
            f"are wrong ({percent(self.error_rate.value)} here)."
        )

    @property
    def next_step(self) -> str:
        steps = {
            None: "Send the other answers to a person, and check each option's errors above.",
            "too_few_groups": "Label more cases, or allow more with --max-error.",
            "error_unproven": "Reword the question, or allow more with --max-error.",
            "missing_grades": "Get the missing grades, then calibrate again.",
        }
        return steps.get(self.reason.code if self.reason else None, "Label some cases.")


def _errors(sample: Sample, cutoff: float) -> Ratio:
    accepted = sample.tops >= cutoff
    wrong = accepted & (sample.choices != sample.labelled_options[:, None])
    per_case = (wrong.sum(axis=1), accepted.sum(axis=1))
    x, m = map(sample.per_group, per_case)
    return Ratio(x, m, "no answer is accepted")


def _candidates(sample: Sample, groups: int) -> Floats:
    """Lists the cutoffs to test, from the strictest that accepts `groups` groups to the loosest.

    The labels play no part in this choice.
    """
    highest = np.full(sample.group_count, -1.0)
    np.fmax.at(highest, sample.dense_groups, np.fmax.reduce(sample.tops, axis=1, initial=-1))
    if len(highest) < groups or (start := np.sort(highest)[-groups]) < 0:
        return np.empty(0)
    cutoffs, _ = default_cutoffs(sample.tops[None], np.full((1, len(sample)), NO, np.uint8))
    return np.union1d(cutoffs[(cutoffs < start) & (cutoffs >= np.nanmin(sample.tops))], start)[::-1]


def _loosest_certified(
    rule: Sequential, sample: Sample, candidates: Floats, max_error: float, confidence: float
) -> float | None:
    reached = None
    for cutoff in candidates.tolist():
        errors = _errors(sample, cutoff)
        if errors.sums.rate > max_error or not rule.holds(Shares.of(errors), max_error, confidence):
            break
        reached = cutoff
    return reached


def certify_automation(
    sample: Sample, max_error: float, *, grows: bool, plan: Resampling
) -> Automation:
    """Certifies a cutoff on `sample`, which is the evidence that is labelled with an option."""
    rule = anytime.RULE if grows else exact.RULE
    errors = Ratio.of_singles([1] * _ERRORS_AT_THE_START)
    clean = rule.groups_needed(errors, max_error, plan.confidence)
    groups = None if clean is None else clean + _ERRORS_AT_THE_START
    cutoff = reason = None
    if not len(sample):
        reason = Reason("no_labels", "No case of the evidence is labelled with an option.")
    elif np.isnan(sample.tops).all():
        reason = Reason("no_probabilities", "The answers have no probabilities.")
    elif missing := sample.names(sample.incomplete):
        reason = Reason("missing_grades", f"Grades are missing for {listed(missing)}.")
    elif groups is None:
        reason = Reason("too_few_groups", f"No number of labels proves {percent(max_error)}.")
    elif not len(candidates := _candidates(sample, groups)):
        reason = Reason(
            "too_few_groups",
            f"It takes {groups:,} groups of cases to prove {percent(max_error)}, and there are "
            f"{sample.group_count:,}.",
        )
    elif (
        cutoff := _loosest_certified(rule, sample, candidates, max_error, plan.confidence)
    ) is None:
        first = _errors(sample, candidates[0])
        reason = Reason(
            "error_unproven",
            f"Even among its surest answers, {percent(first.sums.rate)} are wrong, so their error "
            f"rate may be as high as {at_most(rule.upper_bound(first, plan.confidence))}.",
        )
    errors = _errors(sample, np.inf if cutoff is None else cutoff)
    answers = (sample.choices >= 0).sum(axis=1)
    data = sample.per_group(np.where(sample.refused, max(answers.max(initial=1), 1), answers))
    (rates,) = estimate([{"accepted": Ratio(errors.m, data), "wrong": errors}], plan)
    bound = optional(rule.upper_bound(errors, plan.confidence))
    return Automation(
        max_error=max_error,
        rule="anytime" if grows else "exact",
        cutoff=cutoff,
        accepted_rate=rates["accepted"],
        error_rate=replace(rates["wrong"], upper_bound=bound),
        groups_to_start=groups,
        reason=reason,
    )
