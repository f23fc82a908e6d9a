"""Checks the saved lines of the rule `budget` against the list that they were certified on."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jevcal.base.errors import InputError, counted, listed, percent
from jevcal.base.reasons import Reason
from jevcal.certify.budget import choose_lines, with_joined_rows_dropped
from jevcal.data.budget_list import known_bad_steps, scored_rows, table_list
from jevcal.data.dataset import Dataset
from jevcal.gate.thresholds import SavedBudget, SavedQuestion, Thresholds
from jevcal.rules.budget import UNKNOWN, Budgets, ScoredRows, steps_of
from jevcal.sources import Source
from jevcal.stats.arrays import ratio
from jevcal.stats.checkpoints import TOP_STEP

if TYPE_CHECKING:
    from jevcal.certify.history import RunHistory
    from jevcal.suites.sealing import SealedList

_AGAIN = "Calibrate again."


def saved_steps(saved: Thresholds) -> tuple[int | None, int | None]:
    """Gives the loosest step at which any saved question approves, and at which any blocks."""
    acting = [saved.questions[name] for name in saved.acting]

    def steps(kind: str, among: Iterable[SavedQuestion]) -> list[int]:
        lines = ((getattr(q.lines, kind), q.lines.yes_means) for q in among)
        return [int(steps_of(np.array(line), means)) for line, means in lines if line is not None]

    approving = steps("pass_line", (q for q in acting if q.mode == "block"))
    return min(approving, default=None), max(steps("fail_line", acting), default=None)


def _looser_than(saved: Thresholds, approve: int | None, block: int | None) -> Iterator[Reason]:
    own_approve, own_block = saved_steps(saved)
    if own_approve is not None and (approve is None or own_approve < approve):
        message = f"The labels don't certify its pass lines within max_escapes. {_AGAIN}"
        yield Reason("not_proven", message)
    if own_block is not None and (block is None or own_block > block):
        message = f"The labels don't certify its fail lines within max_wrong_blocks. {_AGAIN}"
        yield Reason("not_proven", message)


def _other_questions(saved: Thresholds, questions: Collection[str]) -> Iterator[Reason]:
    approving = {name for name, each in saved.questions.items() if each.mode == "block"}
    if set(saved.acting) - set(questions) or (approving and approving != set(questions)):
        yield Reason(
            "not_proven",
            f"The budget holds for {listed(questions)} together, "
            f"and the file gives them other modes. {_AGAIN}",
        )


def _limits(rows: ScoredRows, known_bad: Iterable[int]) -> tuple[int, int]:
    """Gives the loosest lines that hold, whether or not they would be chosen."""
    lowest = int(rows.approve_limits(rows.checkpoints.passed).min(initial=TOP_STEP + 1))
    return max((lowest, *(step + 1 for step in known_bad))), rows.block_limit


def _drift(
    sealed: "SealedList", run: Dataset, approve: int | None, block: int | None, count: int
) -> Iterator[str]:
    """Judges a later run by its observed rates, on the labels that were first shown."""
    listing = sealed.rows()
    rows = scored_rows(run, listing, sealed.budgets)
    is_gone = listing.cases < 0
    bad, good = sealed.shown_as("fail") | rows.bad, sealed.shown_as("pass") | rows.good
    max_escapes, max_wrong_blocks, _ = sealed.budgets
    kinds = {
        "bad and approved": (approve, bad & rows.eligible, rows.approved(approve), max_escapes),
        "good and blocked": (block, good, rows.blocked(block), max_wrong_blocks),
    }
    for kind, (line, labelled, decided, budget) in kinds.items():
        rate = ratio((labelled & (decided | is_gone))[:count].sum(), count)
        if line is not None and rate > budget:
            yield f"{percent(rate)} of changes are {kind}, over the budget of {percent(budget)}"
    above = (
        c for c, step in known_bad_steps(run).items() if approve is not None and approve <= step
    )
    if slipped := [run.labels.ids[case] for case in above if _was_asked(run, case)]:
        yield f"the known-bad case {listed(slipped)} is approved"


def _was_asked(run: Dataset, case: int) -> bool:
    return bool(run.grades.filter(case=case)["probability"].count())


def runs_left_behind(source: Source, sealed: "SealedList", dataset: Dataset) -> Iterator[Reason]:
    """Names the runs, since the last certificate, that contradicted it."""
    own = (each for each in sealed.certificates if each.model == dataset.model)
    earlier = [each for each in own if each.run != dataset.run]
    if not earlier:
        return
    last = earlier[-1]
    for name in sealed.suite.logs.names:
        if (last.run or "") < name < (dataset.run or ""):
            with suppress(InputError):
                run = source.picking(model=dataset.model, run=name).dataset()
                for what in _drift(sealed, run, last.approve, last.block, last.checkpoint):
                    message = f"In the earlier run {name}, {what}. New lines leave that run behind."
                    yield Reason("run_passed_over", message)


def _on_suite(
    saved: Thresholds, budget: SavedBudget, newest: Dataset, history: "RunHistory"
) -> Iterator[Reason]:
    from jevcal.suites.sealing import sealed_list, terms_of

    suite = history.suite
    sealed = sealed_list(suite)
    certificates = sealed.certificates if sealed and sealed.id == budget.seal else []
    found = next((each for each in certificates if each.id == budget.certificate), None)
    if sealed is None or found is None:
        message = f"The lines are not those of the suite's sealed list. {_AGAIN}"
        yield Reason("seal_changed", message)
        return
    if changed := sealed.changed_terms(terms_of(suite, suite.setup.gate_policy, saved.confidence)):
        yield changed
        return
    as_saved = Budgets(budget.max_escapes, budget.max_wrong_blocks, saved.confidence)
    if as_saved != sealed.budgets or not saved.approve.is_within(sealed.eligibility):
        message = "The file's budgets or its [approve] are not the sealed ones. Restore them."
        yield Reason("seal_changed", message)
    calibrated = history.calibrated
    if calibrated is None or (found.run, found.model) != (calibrated.run, calibrated.model):
        message = f"The calibrated run {found.run} is gone, or the file names another. {_AGAIN}"
        yield Reason("grades_missing", message)
        return
    yield from _other_questions(saved, sealed.terms.questions)
    yield from _looser_than(saved, found.approve, found.block)
    # Today's labels and cases can only add errors to those that the certificate counted.
    listing = sealed.rows()
    rows = scored_rows(calibrated, listing, sealed.budgets)
    rows = with_joined_rows_dropped(listing, rows, calibrated.labels.groups)
    planted = [
        step
        for each in certificates[certificates.index(found) :]
        for state, step in each.known_bad.items()
        if each.model == found.model and state not in suite.withdrawn
    ]
    planted += known_bad_steps(calibrated).values()
    yield from _looser_than(saved, *_limits(rows, planted))
    for run in history.since:
        for what in _drift(sealed, run, *saved_steps(saved), found.checkpoint):
            yield Reason("drifted", f"In run {run.run}, {what}.")
    steps = scored_rows(newest, listing, sealed.budgets).steps[: found.checkpoint]
    unasked = int(((steps == UNKNOWN) & (listing.cases[: len(steps)] >= 0)).sum())
    if unasked and newest.model == saved.model:
        message = f"Run {newest.run} lacks {counted(unasked, 'row')}. Resume it with `jevcal run`."
        yield Reason("grades_missing", message)


def budget_causes(saved: Thresholds, newest: Dataset, history: "RunHistory | None") -> list[Reason]:
    """Gives everything that stands against the saved budget. Audits are judged apart."""
    assert saved.budget is not None
    if history is not None:
        return list(dict.fromkeys(_on_suite(saved, saved.budget, newest, history)))
    questions = set(saved.gate_questions or ())
    if not questions or questions - set(newest.questions):
        return [Reason("grades_missing", "The table lacks a question of the gate.")]
    dataset = replace(
        newest,
        questions={n: replace(q, in_gate=n in questions) for n, q in newest.questions.items()},
        gate_policy=replace(newest.gate_policy, eligibility=saved.approve),
    )
    budgets = Budgets(saved.budget.max_escapes, saved.budget.max_wrong_blocks, saved.confidence)
    rows = scored_rows(dataset, table_list(dataset, saved.seed), budgets)
    found = choose_lines(rows, known_bad_steps(dataset).values())
    return [
        *_other_questions(saved, dataset.gate_questions),
        *_looser_than(saved, found.approve, rows.block_limit),
    ]
