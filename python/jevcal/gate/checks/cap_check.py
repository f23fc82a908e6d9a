"""Checks the cap on the good changes that all of a gate's questions together may block."""

from collections.abc import Iterator, Mapping

import numpy as np

from jevcal.base.errors import listed, percent
from jevcal.base.reasons import Reason
from jevcal.calibration.whole_gate import Joint, Member, certify_cap
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.labels import LabelTable
from jevcal.model.status import Objection, ObjectionKind, objection
from jevcal.model.thresholds import Thresholds
from jevcal.stats.arrays import Flags, ratio

_CURE = "Calibrate again, which tightens the fail lines to fit."


def _members(saved: Thresholds, found: Mapping[str, QuestionData]) -> dict[str, Member]:
    return {
        name: Member(found[name], saved.questions[name].lines, saved.questions[name].mode)
        for name in dict.fromkeys((*(saved.gate_questions or ()), *saved.acting))
        if name in found
    }


def cap_unproven(
    saved: Thresholds, labels: LabelTable, found: Mapping[str, QuestionData], kind: ObjectionKind
) -> Iterator[Objection]:
    """Objects if the evidence that was `found` for each question does not prove the cap."""
    members = _members(saved, found)
    # A question whose cases could not be found has an objection of its own.
    if saved.max_gate_false_fail is None or not saved.acting or set(saved.acting) - set(members):
        return
    # The cap is judged in the groups that the evidence has.
    groups = labels.groups + np.uint32(max(len(labels.groups), labels.groups.max(initial=0) + 1))
    for member in members.values():
        groups[member.data.rows] = member.data.sample.groups
    cap = certify_cap(labels, members, saved.max_gate_false_fail, saved.confidence, groups=groups)
    if loose := [name for name in saved.acting if not cap.allows(saved.questions[name].lines)]:
        problem = (
            f"At the fail lines of {listed(loose)}, the whole gate is not proven to block at most "
            f"{percent(cap.tolerance)} of good changes."
        )
        yield objection(kind, "not_proven", problem, _CURE)


def cap_broken_in(run: Dataset, saved: Thresholds, counted: Flags) -> Iterator[Objection]:
    """Each question may stay within its own tolerance while their errors add up past the cap."""
    found = {name: run.by_question[name] for name in saved.acting if name in run.questions}
    if (cap := saved.max_gate_false_fail) is None or not found:
        return
    joint = Joint(run.labels, list(_members(saved, found).values()))
    good = joint.good & counted
    if (rate := ratio(joint.outcomes().failed[good].sum(), joint.calls[good].sum())) > cap:
        problem = (
            f"In run {run.run_in_words}, the whole gate blocks {percent(rate)} of good changes, "
            f"over its cap of {percent(cap)}."
        )
        yield objection("contradicted", "drifted", problem, _CURE, ends_blocking=True)


def picked_cap(saved: Thresholds, dataset: Dataset) -> Iterator[Reason]:
    left_out = [
        name
        for name, each in saved.questions.items()
        if each.lines.fail_line is not None
        and name not in (saved.gate_questions or saved.questions)
        and name in dataset.questions
        and dataset.questions[name].in_gate
    ]
    if left_out:
        yield Reason(
            "cap_picked",
            f"The gate's cap leaves out {listed(left_out)}, "
            "for how they did on these same labels, so it may be too hopeful. "
            "Calibrate again, with in_gate = false for any that you drop.",
        )
