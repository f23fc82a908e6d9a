"""Measures what the whole gate does to the labelled changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jevcal.certify.whole_gate import Cap, Joint, Member
from jevcal.data.labels import LabelTable
from jevcal.stats.arrays import Flags, Resampling
from jevcal.stats.rates import Rate, Ratio, estimate


@dataclass(frozen=True, kw_only=True)
class GateRates:
    """Says what the whole gate does to the labelled changes.

    `questions` are those that may block or approve, each in its mode. The first three rates use
    their labels. The last four use the labels of every question, those in shadow included.
    """

    questions: tuple[str, ...]
    cap: Cap | None
    false_pass_rate: Rate
    false_fail_rate: Rate
    escalation_rate: Rate
    unguarded_rate: Rate
    good_blocked_rate: Rate
    bad_escalated_rate: Rate
    good_escalated_rate: Rate


def measure_gate(
    labels: LabelTable,
    everyone: Mapping[str, Member],
    gated: Sequence[str],
    cap: Cap | None,
    plan: Resampling,
) -> GateRates:
    gate = Joint(labels, [everyone[name] for name in gated])
    whole = Joint(labels, list(everyone.values()))
    usable = gate.is_evidence if gated else whole.is_evidence
    found = gate.outcomes()
    passed = found.calls - found.failed - found.escalated

    def share(count: Any, of: Any, among: Flags, why: str) -> Ratio:
        x, m = ((part * among)[usable] for part in (count, of))
        return Ratio.of_cases(x, m, labels.groups[usable], why)

    good = (gate.good if gated else whole.good) & ~whole.bad
    no_bad = "no graded case is labelled fail"
    no_good = "no graded case is labelled pass throughout"
    own_good = gate.good & bool(gated)
    no_own = None if gated else "no question may block or approve"
    undecided = np.maximum(passed, found.failed) < found.calls
    counted_good, labelled = own_good & ~found.refused, gate.bad | own_good
    no_grade = "no labelled case has a grade"
    ratios = {
        "false_pass_rate": share(passed, found.calls, gate.bad & ~found.refused, no_own or no_bad),
        "false_fail_rate": share(found.failed, found.calls, counted_good, no_own or no_good),
        "escalation_rate": share(undecided, found.calls > 0, labelled, no_own or no_grade),
        "unguarded_rate": share(passed, found.calls, whole.bad, no_bad),
        "good_blocked_rate": share(found.failed, found.calls, good, no_good),
        "bad_escalated_rate": share(found.escalated, found.calls, whole.bad, no_bad),
        "good_escalated_rate": share(found.escalated, found.calls, good, no_good),
    }
    return GateRates(questions=tuple(gated), cap=cap, **estimate([ratios], plan)[0])
