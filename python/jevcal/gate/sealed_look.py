"""A look at a suite's sealed list: certifies its gate, and records that in the ledger."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from jevcal.base.errors import InputError, counted
from jevcal.base.reasons import Reason
from jevcal.calibration.budget import (
    BudgetCertificate,
    BudgetVerdict,
    MustStop,
    budget_verdict,
    budgets_of,
    certify_budget,
)
from jevcal.calibration.budget_list import known_bad_steps, scored_rows
from jevcal.gate.audit_delay import forecast_audit_delay
from jevcal.gate.further_questions import with_further_questions
from jevcal.gate.revocation import steps_of_past_escapes
from jevcal.gate.sealed_rounds import open_next_round, places_left, suite_round
from jevcal.model.dataset import Dataset
from jevcal.model.model_names import is_stand_in
from jevcal.model.thresholds import SavedBudget
from jevcal.stats.arrays import Resampling
from jevcal.suite.sealing import SealedList, current_list, terms_of
from jevcal.suite.suite import Suite


def _known_bad(sealed: SealedList, dataset: Dataset) -> dict[str, int]:
    """Gives each known-bad case's step by its state, with those that left after a look saw them."""
    states = dataset.cases["state_hash"]
    steps = known_bad_steps(dataset, sealed.further_questions)
    today = {states[case]: step for case, step in steps.items()}
    own = (each for each in sealed.certificates if each.model == dataset.model)
    seen = {state: step for each in own for state, step in each.known_bad.items()}
    withdrawn = sealed.suite.withdrawn
    return {state: step for state, step in seen.items() if state not in withdrawn} | today


def _record_certificate(sealed: SealedList, dataset: Dataset, found: BudgetCertificate) -> str:
    rows = found.rows
    # Random scores tell nothing about a row, so showing them leaves its label free.
    shown = [] if is_stand_in(dataset.model) else sealed.states
    verdicts = zip(shown, rows.bad.tolist(), rows.good.tolist(), strict=False)
    return sealed.record_certificate(
        run=dataset.run,
        model=dataset.model,
        rows=len(sealed.states),
        labels={state: "fail" if bad else "pass" for state, bad, good in verdicts if bad or good},
        known_bad=_known_bad(sealed, dataset),
        approve=found.lines.approve,
        block=found.lines.block,
        checkpoint=found.checkpoint,
        approved=int(rows.approved(found.lines.approve).sum()),
    )


def take_sealed_look(
    suite: Suite,
    dataset: Dataset,
    plan: Resampling,
    record_revocation: Callable[[SealedList], Sequence[Reason]],
    notes: list[Reason],
) -> tuple[BudgetVerdict, SealedList]:
    """Seals the list if it must, certifies the gate, records that, and opens any round it needs.

    The caller is `editing` the suite.
    """
    if gap := suite.gap or suite.gap_in_runs([dataset.run or ""]):
        raise InputError(f"{suite.folder}: {gap.reason.message}")
    budgets = budgets_of(dataset, plan.confidence)
    terms = terms_of(suite, dataset.gate_policy, plan.confidence)
    suite.save()
    sealed = current_list(suite, terms, plan.seed, notes)
    revoked = record_revocation(sealed)
    listing = sealed.rows()
    escapes = steps_of_past_escapes(sealed, dataset)
    if untested := escapes.count(-1):
        message = (
            f"These lines could not be tried on {counted(untested, 'escape')} that revoked an "
            "earlier list, since the suite lacks the text. Add each to known-bad.jsonl."
        )
        notes.append(Reason.note(message))
    must_stop = MustStop(list(_known_bad(sealed, dataset).values()), escapes)
    found = certify_budget(listing, scored_rows(dataset, listing, budgets), must_stop, revoked)
    rows, found = found.rows, with_further_questions(sealed, dataset, found)
    certificate = _record_certificate(sealed, dataset, found)
    if not (found.lines.approval or revoked):
        open_next_round(sealed, listing, rows, found.lines.above)
    saved = SavedBudget(
        budgets.max_escapes,
        budgets.max_wrong_blocks,
        sealed.id,
        certificate,
        covers_any_reason=sealed.covers_any_reason,
    )
    to_label = places_left(sealed, listing), suite_round(sealed, listing, found.rows)
    verdict = budget_verdict(dataset, found, saved, to_label, plan.seed)
    delay = forecast_audit_delay(sealed) if verdict.may_approve else None
    return replace(verdict, audit_delay=delay), sealed
