"""The steps that calibrating, sweeping, comparing and checking share."""

import numpy as np

from jevcal.base.reasons import Reason
from jevcal.certify.whole_gate import Changes, Member
from jevcal.data.dataset import KNOWN_BAD, Dataset, QuestionData
from jevcal.gate.lines import Lines
from jevcal.gate.thresholds import Mode
from jevcal.rules.rule import CertifyOptions, Evidence, rule_named
from jevcal.stats.split import TUNING, VALIDATION


def why_no_lines(asked: QuestionData) -> Reason | None:
    if asked.question.type != "noul" and not asked.question.passing:
        return Reason(
            "no_passing_options", "No options are declared as passing, so there is only accuracy."
        )
    if not asked.has_grades and (asked.sample.choices >= 0).any():
        return Reason(
            "no_probabilities", "The answers have no probabilities, so there is only accuracy."
        )
    if not (asked.sample.labelled & asked.within(TUNING, VALIDATION)).any():
        return Reason("no_labels", "No sampled case has a label, so there is only a distribution.")
    return None


def cases_of(asked: QuestionData, *, tuning_only: bool = False) -> Evidence:
    sample = asked.sample
    tuning = asked.part(TUNING)
    # Groups are counted whether or not they have labels, so validation's can't sway the lines.
    groups = [
        np.count_nonzero(np.bincount(sample.groups[asked.within(side)]))
        for side in (TUNING, VALIDATION)
    ]
    holds_out = rule_named(asked.question.policy.rule).holds_out
    evidence = asked.evidence(holds_out=holds_out)
    needed = np.ones_like(evidence) if holds_out else evidence | asked.within(KNOWN_BAD)
    if tuning_only:
        # A rule that holds nothing out then finds its lines on tuning, which proves nothing.
        evidence = asked.within(TUNING) & (not holds_out)
        needed = ~asked.within(VALIDATION)
    missing = sample.names(sample.incomplete & asked.labelled & needed)
    return Evidence(
        yes_means=asked.question.polarity,
        tuning=tuning,
        evidence=sample.take(evidence & sample.labelled),
        known_bad=sample.take(asked.within(KNOWN_BAD) & sample.is_bad(asked.question.polarity)),
        validation_groups=round(tuning.group_count * int(groups[1]) / max(int(groups[0]), 1)),
        missing=list(dict.fromkeys((*missing, *asked.ungraded))),
    )


def tuned_lines(asked: QuestionData, confidence: float) -> Lines:
    """The lines that tuning alone gives."""
    policy = asked.question.policy
    terms = CertifyOptions(policy=policy, confidence=confidence)
    return rule_named(policy.rule).choose(cases_of(asked, tuning_only=True), terms).lines


def changes_of(dataset: Dataset) -> Changes:
    return Changes(
        groups=dataset.groups, partial=(dataset.cases["origin"] == "restored").to_numpy()
    )


def member_of(asked: QuestionData, lines: Lines, mode: Mode) -> Member:
    rule = asked.question.policy.rule
    return Member(
        sample=asked.sample,
        rows=asked.rows,
        is_evidence=asked.evidence(holds_out=rule_named(rule).holds_out),
        lines=lines,
        mode=mode,
        rule=rule,
    )
