"""Measures what the whole gate does to the labelled changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jevcal.base import limits
from jevcal.calibration.whole_gate import Cap, Joint, Member
from jevcal.model.labels import LabelTable
from jevcal.stats.alike import are_worth_counting, kinds_of, without_gaps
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
    whole = gate if len(gated) == len(everyone) else Joint(labels, list(everyone.values()))
    usable = gate.is_evidence if gated else whole.is_evidence
    found = gate.outcomes()
    good = (gate.good if gated else whole.good) & ~whole.bad
    own_good = gate.good & bool(gated)
    groups = without_gaps(labels.groups[usable])
    rows: NDArray[Any] = usable
    copies = None
    if are_worth_counting(groups):
        # The three counts, as the digits of one number.
        counts = np.zeros((len(groups), 1))
        for each in (found.calls, found.failed, found.escalated):
            counts *= limits.RUNS + 1
            counts += each[usable, None]
        flags = [each[usable] for each in (gate.bad, whole.bad, good, own_good, found.refused)]
        if kinds := kinds_of([(counts, flags)]):
            rows, copies = np.flatnonzero(usable)[kinds.rows], kinds.copies
            groups = np.arange(len(rows), dtype=np.uint32)
    calls, failed, escalated = (each[rows] for each in (found.calls, found.failed, found.escalated))
    passed = calls - failed - escalated
    places = groups.astype(np.intp)

    def share(count: Any, of: Any, among: Flags, why: str) -> Ratio:
        own = among[rows]
        x, m = (np.bincount(places, part * own).astype(float, copy=False) for part in (count, of))
        return Ratio(x, m, why, copies)

    no_bad = "no graded case is labelled fail"
    no_good = "no graded case is labelled pass throughout"
    no_own = None if gated else "no question may block or approve"
    undecided = np.maximum(passed, failed) < calls
    counted_good, labelled = own_good & ~found.refused, gate.bad | own_good
    no_grade = "no labelled case has a grade"
    ratios = {
        "false_pass_rate": share(passed, calls, gate.bad & ~found.refused, no_own or no_bad),
        "false_fail_rate": share(failed, calls, counted_good, no_own or no_good),
        "escalation_rate": share(undecided, calls > 0, labelled, no_own or no_grade),
        "unguarded_rate": share(passed, calls, whole.bad, no_bad),
        "good_blocked_rate": share(failed, calls, good, no_good),
        "bad_escalated_rate": share(escalated, calls, whole.bad, no_bad),
        "good_escalated_rate": share(escalated, calls, good, no_good),
    }
    return GateRates(questions=tuple(gated), cap=cap, **estimate([ratios], plan)[0])
