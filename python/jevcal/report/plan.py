"""Puts the result of `plan` into words."""

from collections.abc import Iterator

from jevcal.base.errors import at_most, counted, percent
from jevcal.calibration.planning import BudgetPlan, LabelPlan, Plan
from jevcal.report.blocks import Block, Grid, Heading


def _count(count: int | None) -> str:
    return "never" if count is None else f"{count:,}"


def _table(result: Plan, plan: LabelPlan) -> Grid:
    columns = {"Errors seen": [str(need.errors) for need in plan.needs]}
    in_all = [_count(need.in_all) for need in plan.needs]
    if result.uses_every_label:
        columns["Needed"] = in_all
    else:
        columns["In validation"] = [_count(need.in_validation) for need in plan.needs]
        columns["In all"] = in_all
    if result.bad_share is not None:
        columns["Changes to label"] = [_count(need.changes) for need in plan.needs]
    if plan.available is not None:
        held = f" ({plan.available_in_validation:,} in validation)"
        title = f"Your {plan.available:,}{'' if result.uses_every_label else held} prove"
        columns[title] = [at_most(need.proven_by_available) for need in plan.needs]
    return Grid(list(columns), list(zip(*columns.values(), strict=True)))


def _budget_blocks(found: BudgetPlan, confidence: float) -> Iterator[Block]:
    yield (
        f"The first round takes at most {counted(found.first_round, 'label')}, however rare bad "
        "changes are. Changes that [gate.approve] rules out need none, so it often takes fewer."
    )
    counts = (map(_count, each) for each in (found.escape_checkpoints, found.block_checkpoints))
    header = [
        "Errors seen",
        f"Changes, for {percent(found.max_escapes)} escapes",
        f"Changes, for {percent(found.max_wrong_blocks)} wrong blocks",
    ]
    yield Grid(header, list(zip(map(str, range(4)), *counts, strict=False)))
    yield (
        f"These counts are for the rule budget, with {percent(confidence)} confidence. Collect 500 "
        "changes or more: only the round's need labels."
    )


def plan_blocks(result: Plan) -> Iterator[Block]:
    if result.budget:
        yield from _budget_blocks(result.budget, result.confidence)
        return
    if result.changes_to_label:
        to_block = (
            f"{_count(result.changes_to_block)} changes to block bad ones, and "
            if result.changes_to_block != result.changes_to_label
            else ""
        )
        yield (
            f"If {percent(result.bad_share)} "
            "of your changes are bad and the grader makes no error, "
            f"label about {to_block}{counted(result.changes_to_label, 'change')} for a full proof."
        )
    for (label, plan), kind in zip(result.labels.items(), ("pass", "fail"), strict=True):
        yield Heading(
            f"Cases labelled {label}, to prove a false-{kind} rate of {percent(plan.tolerance)}"
        )
        yield _table(result, plan)
    held = f", and {percent(result.validation_share)} of cases in validation"
    yield (
        f"These counts hold with {percent(result.confidence)} "
        f"confidence{'' if result.uses_every_label else held}. "
        "Cases must be independent: repeats and near-duplicates count once."
    )
