"""Selects a question's evidence from a dataset, as the question's rule asks."""

import numpy as np

from jevcal.base.reasons import Reason
from jevcal.data.dataset import QuestionData
from jevcal.data.labels import KNOWN_BAD, LabelTable
from jevcal.data.questions import Question
from jevcal.gate.lines import ByVerdict, Lines
from jevcal.rules.policy import Policy
from jevcal.rules.rule import CertifyOptions, Evidence, rule_named
from jevcal.stats.arrays import Flags
from jevcal.stats.rates import Ratio
from jevcal.stats.split import TUNING, VALIDATION


def why_no_lines(data: QuestionData) -> Reason | None:
    if data.question.type != "noul" and not data.question.passing:
        message = "No options are declared as passing, so there is only accuracy."
        return Reason("no_passing_options", message)
    if not data.has_grades and (data.sample.choices >= 0).any():
        message = "The answers have no probabilities, so there is only accuracy."
        return Reason("no_probabilities", message)
    if not (data.sample.labelled & data.within(TUNING, VALIDATION)).any():
        return Reason("no_labels", "No sampled case has a label, so there is only a distribution.")
    return None


def select_evidence(data: QuestionData, *, tuning_only: bool = False) -> Evidence:
    sample = data.sample
    tuning = data.part(TUNING)
    # Groups are counted whether or not they have labels, so validation's can't sway the lines.
    groups = [
        int(np.count_nonzero(np.bincount(sample.groups[data.within(side)])))
        for side in (TUNING, VALIDATION)
    ]
    holds_out = rule_named(data.question.policy.rule).holds_out
    chosen = data.is_evidence
    needed = np.ones_like(chosen) if holds_out else chosen | data.within(KNOWN_BAD)
    if tuning_only:
        # A rule that holds nothing out then finds its lines on tuning, which proves nothing.
        chosen = data.within(TUNING) & (not holds_out)
        needed = ~data.within(VALIDATION)
    missing = sample.names(sample.incomplete & data.labelled & needed)
    return Evidence(
        yes_means=data.question.polarity,
        tuning=tuning,
        certified_on=sample.take(chosen & sample.labelled),
        known_bad=sample.take(data.within(KNOWN_BAD) & sample.is_bad(data.question.polarity)),
        validation_groups=round(tuning.group_count * groups[1] / max(groups[0], 1)),
        missing=list(dict.fromkeys((*missing, *data.ungraded))),
    )


def tuned_lines(data: QuestionData, confidence: float) -> Lines:
    """The lines that tuning alone gives."""
    options = CertifyOptions(policy=data.question.policy, confidence=confidence)
    rule = rule_named(options.policy.rule)
    return rule.choose(select_evidence(data, tuning_only=True), options).lines


def can_be_evidence(labels: LabelTable, question: Question) -> Flags:
    """The cases that the question's rule would certify on, once labelled and graded."""
    return rule_named(question.policy.rule).selects(*labels.placement(question.id))


def groups_needed_without_errors(policy: Policy, confidence: float = 0.95) -> ByVerdict[int | None]:
    """How many bad groups it takes to approve, and good ones to block, if none is misgraded."""
    none = Ratio.of_singles([])
    rule = rule_named(policy.rule)
    return ByVerdict(*(rule.groups_needed(none, each, confidence) for each in policy.tolerances))
