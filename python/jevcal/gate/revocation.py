"""Makes a revocation last: the ledger keeps it, with the escapes that caused it."""

from contextlib import suppress
from pathlib import Path

from jevcal.base.reasons import Reason
from jevcal.calibration.budget_list import highest_steps
from jevcal.gate.audits import read_audits
from jevcal.gate.escapes import approved_step
from jevcal.model.dataset import Dataset
from jevcal.stats.checkpoints import TOP_STEP
from jevcal.suite.journal import Journal
from jevcal.suite.sealing import SealedList, SealError, sealed_list
from jevcal.suite.suite import Suite, editing


def steps_of_past_escapes(sealed: SealedList, dataset: Dataset) -> list[int]:
    """Gives the highest step of each escape that revoked an earlier list, then or in this run."""
    if not (then := sealed.past_escapes(dataset.model)):
        return []
    states = dataset.cases["state_hash"]
    steps = highest_steps(dataset, states.is_in(list(then)).to_numpy(), dataset.gate_questions)
    now = {states[case]: step for case, step in steps.items()}
    # The journal keeps the text of few reported escapes, and the rest can't be graded again.
    now = (
        dict.fromkeys(sealed.suite.reported_escapes - sealed.suite.ledger.first_ids.keys(), -1)
        | now
    )
    return [max(step, now.get(state, TOP_STEP)) for state, step in then.items()]


def record_revocation(sealed: SealedList) -> list[Reason]:
    """Writes to the ledger that labelled escapes have revoked approval, if they have.

    No edit of the journal can then undo it. Returns the objection, or nothing.
    """
    if not (audits := read_audits(sealed)).needs_new_seal:
        return []
    approvals = {(each.state_hash, each.at) for each in audits._escapes}
    entries = Journal(sealed.suite.folder).of_state(*(state for state, _ in approvals))
    escapes = [entry for entry in entries if (entry.state_hash, entry.at) in approvals]
    for model in dict.fromkeys(entry.model for entry in escapes if audits._is_revoked_by_audits):
        own = (entry for entry in escapes if entry.model == model)
        sealed.record_revocation(
            model, {entry.state_hash: approved_step(entry, sealed) for entry in own}
        )
    return [*audits.objections]


def record_revocation_in(folder: Path) -> None:
    """Does so before the suite in this folder is resealed, unless its list is damaged.

    A revocation by reported escapes is only written now. Until then, withdrawing a mistaken report
    lifts it.
    """
    with editing(folder), suppress(SealError):
        if sealed := sealed_list(Suite(folder)):
            record_revocation(sealed)
            for each in sealed.reported if read_audits(sealed)._is_revoked_by_reports else ():
                sealed.record_revocation(each.model, {each.state_hash: each.step})
