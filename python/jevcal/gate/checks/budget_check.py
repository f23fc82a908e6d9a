"""Checks the saved lines of the rule `budget` against the lines that a list's labels prove."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from jevcal.base.errors import listed
from jevcal.calibration.budget import certify_table_budget
from jevcal.calibration.budget_list import rests_on_eligible_column
from jevcal.calibration.rules.budget import Budgets, steps_of
from jevcal.model.dataset import Dataset
from jevcal.model.status import Objection, ObjectionKind, objection
from jevcal.model.thresholds import SavedBudget, SavedQuestion, Thresholds

_AGAIN = "Calibrate again."


def saved_steps(saved: Thresholds) -> tuple[int | None, int | None]:
    """Gives the loosest step at which any saved question approves, and at which any blocks."""
    acting = [saved.questions[name] for name in saved.acting]

    def steps(kind: str, among: Iterable[SavedQuestion]) -> list[int]:
        lines = ((getattr(q.lines, kind), q.lines.yes_means) for q in among)
        return [int(steps_of(np.array(line), means)) for line, means in lines if line is not None]

    approving = steps("pass_line", (q for q in acting if q.mode == "block"))
    return min(approving, default=None), max(steps("fail_line", acting), default=None)


def looser_than(
    saved: Thresholds, approve: int | None, block: int | None, kind: ObjectionKind
) -> Iterator[Objection]:
    """Objects to any saved line that is looser than these steps."""
    own_approve, own_block = saved_steps(saved)
    if own_approve is not None and (approve is None or own_approve < approve):
        problem = "The labels don't prove its pass lines within max_escapes."
        yield objection(kind, "not_proven", problem, _AGAIN)
    if own_block is not None and (block is None or own_block > block):
        problem = "The labels don't prove its fail lines within max_wrong_blocks."
        yield objection(kind, "not_proven", problem, _AGAIN)


def other_modes(saved: Thresholds, questions: Collection[str]) -> Iterator[Objection]:
    """Objects unless the questions that were certified together act together, and no others do."""
    approving = {name for name, each in saved.questions.items() if each.mode == "block"}
    if set(saved.acting) - set(questions) or (approving and approving != set(questions)):
        problem = (
            f"The budget holds for {listed(questions)} together, "
            "and the file gives them other modes."
        )
        yield objection("damaged", "not_proven", problem, "Restore the modes that were saved.")


def check_table_budget(
    saved: Thresholds, budget: SavedBudget, table: Dataset
) -> Iterator[Objection]:
    questions = set(saved.gate_questions or ())
    if not questions or questions - set(table.questions):
        problem = "The table lacks a question of the gate."
        yield objection("stale", "grades_missing", problem, "Check the table that was calibrated.")
        return
    dataset = replace(
        table,
        questions={n: replace(q, in_gate=n in questions) for n, q in table.questions.items()},
        gate_policy=replace(table.gate_policy, eligibility=saved.approve),
    )
    budgets = Budgets(budget.max_escapes, budget.max_wrong_blocks, saved.confidence)
    found = certify_table_budget(dataset, budgets, saved.seed)
    block = min(found.rows.block_limit, found.rows.loosest_unrefuted_block)
    yield from other_modes(saved, dataset.gate_questions)
    yield from looser_than(saved, found.lines.approve, block, "contradicted")
    if saved.may_approve and not budget.only_if_eligible and rests_on_eligible_column(dataset):
        problem = "The lines rest on the table's column eligible, and the file doesn't say so."
        yield objection("damaged", "not_proven", problem, _AGAIN)
