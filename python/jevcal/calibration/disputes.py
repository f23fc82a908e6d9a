"""Counts disputed cases against a claim, wherever the grader may have got them wrong."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.calibration.evidence import select_evidence
from jevcal.calibration.rules.certificate import Certificate, ClaimName, Obstacle
from jevcal.calibration.rules.rule import CertifyOptions, rule_named
from jevcal.model.dataset import QuestionData
from jevcal.model.disputes import disputed_as
from jevcal.model.labels import LabelTable
from jevcal.stats.arrays import LABEL_CODES
from jevcal.stats.split import TUNING, VALIDATION


def disputed_misses(
    data: QuestionData, labels: LabelTable, certificate: Certificate, options: CertifyOptions
) -> Iterator[Obstacle]:
    """Stands against each claim that holds only because disputed cases are left out.

    Otherwise the hardest cases, on which a grader errs and a reviewer wavers, would never count.
    """
    codes = LABEL_CODES.by_verdict(data.question.polarity)
    sides: tuple[tuple[ClaimName, str, int], ...] = (
        ("approve", "fail", codes.failed),
        ("block", "pass", codes.passed),
    )
    for claim, verdict, code in sides:
        disputed = disputed_as(labels, data.question, verdict)
        if not (certificate.grants(claim) and disputed.any()):
            continue
        sample = data.sample
        rows = disputed[data.rows] & data.within(TUNING, VALIDATION) & ~sample.labelled
        as_if = replace(sample, labels=np.where(rows, np.uint8(code), sample.labels))
        outcomes = as_if.outcomes(certificate.lines)
        if not (missed := rows & (outcomes.false_pass | outcomes.false_fail)).any():
            continue
        worst = replace(sample, labels=np.where(missed, np.uint8(code), sample.labels))
        evidence = select_evidence(replace(data, sample=worst))
        rule = rule_named(options.policy.rule)
        if not rule.certify(evidence, certificate.lines, options).grants(claim):
            graded = "passes" if verdict == "fail" else "fails"
            message = (
                f"The grader {graded} {counted(int(missed.sum()), 'disputed case')} that half or "
                f"more of the reviewers label {verdict}: {listed(sample.names(missed), 3)}. "
                "As errors, they would break your limit, so settle them first."
            )
            yield Obstacle(Reason("disputed_labels", message), (claim,))
