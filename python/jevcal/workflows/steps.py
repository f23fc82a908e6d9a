"""The steps that calibrating, sweeping, comparing and checking share."""

import numpy as np

from jevcal.data.dataset import KNOWN_BAD, Asked
from jevcal.gate import Lines
from jevcal.stats.lines import Choice, choose_lines
from jevcal.stats.measures import Measures
from jevcal.stats.result import Reason
from jevcal.stats.sample import Sample
from jevcal.stats.split import TUNING, VALIDATION
from jevcal.stats.verdict import Evidence, KnownBad


def why_no_lines(asked: Asked) -> Reason | None:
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


def tune(asked: Asked, tuning: Sample, confidence: float) -> Choice:
    # Groups are counted whether or not they have labels, so validation's can't sway the lines.
    groups = [
        len(np.unique(asked.sample.groups[asked.within(side)])) for side in (TUNING, VALIDATION)
    ]
    expected = round(tuning.group_count * groups[1] / max(groups[0], 1))
    question = asked.question
    return choose_lines(tuning, expected, question.polarity, question.policy, confidence)


def evidence_of(asked: Asked, lines: Lines, validation: Measures, *parts: int) -> Evidence:
    """`parts` are where a labelled case may not lack its grades."""
    tuning_has_fails = (
        asked.sample.is_bad(lines.yes_means) & asked.within(TUNING) & (asked.sample.run_counts > 0)
    ).any()
    missing = asked.sample.names(asked.sample.incomplete & asked.labelled & asked.within(*parts))
    known_bad = asked.sample.take(asked.within(KNOWN_BAD) & asked.sample.is_bad(lines.yes_means))
    return Evidence(
        lines,
        asked.question.policy,
        validation,
        bool(tuning_has_fails),
        list(dict.fromkeys((*missing, *asked.ungraded))),
        KnownBad.of(known_bad, lines),
    )
