"""What a new grader would change in the gate's approvals and blocks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from jevcal.base.errors import percent
from jevcal.base.reasons import Reason
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.labels import sides_read
from jevcal.model.pairing import Matched
from jevcal.model.thresholds import Thresholds
from jevcal.stats.arrays import Flags
from jevcal.stats.lines import Lines


@dataclass(frozen=True, kw_only=True)
class DecisionChanges:
    """Counts the `changes`, labelled or not, that NEW's first run would decide otherwise."""

    changes: int
    newly_approved: int
    no_longer_approved: int
    newly_blocked: int
    no_longer_blocked: int
    bad_newly_approved: int
    good_newly_blocked: int
    # Under `budget`: the budgets that NEW's labelled errors break.
    over_budget: tuple[Reason, ...]

    @property
    def differ(self) -> bool:
        approvals = self.newly_approved + self.no_longer_approved
        return approvals + self.newly_blocked + self.no_longer_blocked > 0


def _passed_and_failed(data: QuestionData, lines: Lines, count: int) -> tuple[Flags, Flags]:
    sign = 1 if lines.yes_means == "pass" else -1
    scores = np.full(count, np.nan)
    scores[data.rows] = sign * data.sample.grades[:, 0]
    return (
        scores >= (np.inf if lines.pass_line is None else sign * lines.pass_line),
        scores <= (-np.inf if lines.fail_line is None else sign * lines.fail_line),
    )


def _over_budget(
    saved: Thresholds | None, errors: list[list[Flags]], count: int
) -> Iterator[Reason]:
    if saved is None or saved.budget is None:
        return
    budgets = {
        "bad and approved": saved.budget.max_escapes,
        "good and blocked": saved.budget.max_wrong_blocks,
    }
    for (kind, budget), (old, new) in zip(budgets.items(), errors, strict=True):
        if new.sum() > max(old.sum(), budget * count):
            yield Reason(
                "over_tolerance",
                f"With NEW, {percent(new.sum() / count)} of the labelled changes are {kind}, over "
                f"the budget of {percent(budget)}. Calibrate NEW: it keeps the labels.",
            )


def compare_decisions(
    old: Dataset,
    at_lines: Mapping[str, tuple[Matched, tuple[Lines, Lines]]],
    saved: Thresholds | None,
    *,
    tuning_only: bool,
) -> DecisionChanges | None:
    """With no saved question that acts, every question counts as if it could approve."""
    acting = saved.acting if saved and saved.acting else old.gate_questions
    if not (names := [name for name in at_lines if name in acting]):
        return None
    count = len(old.cases)
    is_read = np.zeros(count, np.bool_)
    passed, blocked = np.ones((2, count), np.bool_), np.zeros((2, count), np.bool_)
    for name in names:
        matched, lines = at_lines[name]
        rows = matched.old.rows
        is_read[rows[matched.old.within(*sides_read(tuning_only))]] = True
        for side, data in enumerate((matched.old, matched.new)):
            passes, fails = _passed_and_failed(replace(data, rows=rows), lines[side], count)
            is_veto = saved and name in saved.acting and saved.questions[name].mode == "veto"
            passed[side] &= ~fails if is_veto else passes
            blocked[side] |= fails & is_read
    approved = passed & is_read & bool(not (saved and saved.acting) or saved.may_approve)
    for case in np.flatnonzero(approved.any(axis=0)).tolist() if saved and old.states else ():
        if saved and (state := old.states.get(old.labels.ids[case])) is not None:
            approved[:, case] &= saved.approve.allows(state)
    bad, good = old.labels.whole_changes(names)
    errors = [list(approved & bad), list(blocked & good)]
    return DecisionChanges(
        changes=int(is_read.sum()),
        newly_approved=int((approved[1] & ~approved[0]).sum()),
        no_longer_approved=int((approved[0] & ~approved[1]).sum()),
        newly_blocked=int((blocked[1] & ~blocked[0]).sum()),
        no_longer_blocked=int((blocked[0] & ~blocked[1]).sum()),
        bad_newly_approved=int((approved[1] & ~approved[0] & bad).sum()),
        good_newly_blocked=int((blocked[1] & ~blocked[0] & good).sum()),
        over_budget=tuple(_over_budget(saved, errors, int(((bad | good) & is_read).sum()))),
    )
