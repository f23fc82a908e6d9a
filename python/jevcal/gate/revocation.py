"""Makes a revocation last: the ledger keeps it, with the escapes that caused it."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from jevcal.base.reasons import Reason
from jevcal.calibration.rules.budget import steps_of
from jevcal.gate.audits import read_audits
from jevcal.suite.journal import Entry
from jevcal.suite.sealing import SealedList, SealError, sealed_list
from jevcal.suite.suite import Suite, editing


def _step(entry: Entry, sealed: SealedList) -> int:
    """Gives the score at which a change was approved: its worst among the gate's questions."""
    steps = [
        int(steps_of(np.array(own.grade), "fail" if meaning == "fail" else "pass"))
        for name, (_, meaning) in sealed.terms.questions.items()
        if (own := entry.questions.get(name)) and own.grade is not None
    ]
    return min(steps, default=-1)


def record_revocation(sealed: SealedList) -> list[Reason]:
    """Writes to the ledger that labelled escapes have revoked approval, if they have.

    No edit of the journal can then undo it. Returns the objection, or nothing.
    """
    if not (audits := read_audits(sealed)).needs_new_seal:
        return []
    for model in dict.fromkeys(entry.model for entry in audits._escapes):
        own = (entry for entry in audits._escapes if entry.model == model)
        sealed.record_revocation(model, {entry.state_hash: _step(entry, sealed) for entry in own})
    return [*audits.objections]


def record_revocation_in(folder: Path) -> None:
    """Does so for the suite in this folder, unless its list is damaged."""
    with editing(folder), suppress(SealError):
        if sealed := sealed_list(Suite(folder)):
            record_revocation(sealed)
