"""Selects a question's evidence from a dataset, as the question's rule asks."""

from jevcal.base.reasons import Reason
from jevcal.calibration.rules.rule import CertifyOptions, Evidence, rule_named
from jevcal.model.dataset import QuestionData
from jevcal.model.labels import KNOWN_BAD, LabelTable, sides_read
from jevcal.model.policy import Policy
from jevcal.model.questions import Question
from jevcal.stats.arrays import Flags
from jevcal.stats.lines import ByVerdict, Lines
from jevcal.stats.rates import Ratio
from jevcal.stats.split import TUNING, VALIDATION


def why_no_lines(data: QuestionData) -> Reason | None:
    if data.question.type != "noul" and not data.question.passing:
        message = "No options are named as passing, so there are no pass and fail lines."
        return Reason("no_passing_options", message)
    if not data.has_grades and (data.sample.choices >= 0).any():
        message = "The answers have no probabilities, so there is only accuracy."
        return Reason("no_probabilities", message)
    if not (data.sample.labelled & data.within(TUNING, VALIDATION)).any():
        return Reason("no_labels", "No sampled case has a label, so there is only a distribution.")
    return None


def select_evidence(data: QuestionData, *, tuning_only: bool = False) -> Evidence:
    sample = data.sample
    sampled = data.within(*sides_read(tuning_only))
    # With `tuning_only`, the lines are found and measured on tuning, which proves nothing.
    chosen = sampled if tuning_only else evidence_flags(data)
    certified_on = sample.take(chosen & sample.labelled)
    is_all = not (sampled & ~chosen & sample.labelled).any()
    missing = sample.names(sample.incomplete & data.labelled & (sampled | data.within(KNOWN_BAD)))
    return Evidence(
        yes_means=data.question.polarity,
        tuning=data.part(TUNING),
        certified_on=certified_on,
        labelled=certified_on if is_all else sample.take(sampled & sample.labelled),
        known_bad=sample.take(data.within(KNOWN_BAD) & sample.is_bad(data.question.polarity)),
        missing=list(dict.fromkeys((*missing, *data.ungraded))),
    )


def tuned_lines(data: QuestionData, confidence: float) -> Lines:
    """The lines that tuning alone gives."""
    options = CertifyOptions(policy=data.question.policy, confidence=confidence)
    rule = rule_named(options.policy.rule)
    return rule.choose(select_evidence(data, tuning_only=True), options)


def can_be_evidence(labels: LabelTable, question: Question) -> Flags:
    """The cases that the question's rule would certify on, once labelled and graded."""
    return rule_named(question.policy.rule).selects(*labels.placement(question.id))


def groups_needed_without_errors(policy: Policy, confidence: float = 0.95) -> ByVerdict[int | None]:
    """How many bad groups it takes to approve, and good ones to block, if none is misgraded."""
    none = Ratio.of_singles([])
    rule = rule_named(policy.rule)
    return ByVerdict(*(rule.groups_needed(none, each, confidence) for each in policy.tolerances))


def evidence_flags(data: QuestionData) -> Flags:
    """Flags the cases that the question's rule certifies on."""
    return rule_named(data.question.policy.rule).selects(data.parts, data.fresh)
