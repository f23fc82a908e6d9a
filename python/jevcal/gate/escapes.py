"""Escapes that someone reports: changes that the gate approved, and that turned out bad."""

from pathlib import Path

import numpy as np

from jevcal.base.errors import InputError, did_you_mean, quoted
from jevcal.calibration.rules.budget import steps_of
from jevcal.suite.acts import require_reason
from jevcal.suite.journal import Entry, Journal
from jevcal.suite.sealing import SealedList, sealed_list
from jevcal.suite.suite import Suite, editing

# As short as git abbreviates a commit.
_SHORTEST_COMMIT = 7


def approved_step(entry: Entry, sealed: SealedList) -> int:
    """Gives the score at which a change was approved: its worst among the sealed questions."""
    steps = [
        int(steps_of(np.array(own.grade), "fail" if meaning == "fail" else "pass"))
        for name, (_, meaning) in sealed.terms.questions.items()
        if (own := entry.questions.get(name)) and own.grade is not None
    ]
    return min(steps, default=-1)


def _approvals(folder: Path, name: str) -> list[Entry]:
    """Finds a change's approved pushes, by its id or its commit. The last of them was merged."""
    entries = Journal(folder).entries([])
    named = [entry for entry in entries if entry.id == name]
    if not named and len(name) >= _SHORTEST_COMMIT:
        named = [entry for entry in entries if (entry.commit or "").startswith(name.lower())]
    if not named:
        guess = did_you_mean(name, {entry.id for entry in entries if entry.approved})
        raise InputError(
            f"{folder}: its journal has no change {quoted(name)}. {guess} ".rstrip()
            + f" `jevcal shadow {folder}` lists what was approved. A squashed or rebased commit is "
            "known by its pull request, as in pr-12. A change that CI graded arrives with the next "
            "upkeep, or with `jevcal review --journal FOLDER`."
        )
    if not (approved := [entry for entry in named if entry.approved]):
        raise InputError(f"{folder}: the gate never approved {quoted(name)}, so it is no escape.")
    return approved


def record_escape(folder: Path, name: str, reason: str | None, reviewer: str) -> SealedList:
    """Writes to the ledger that the approved change of this id or commit was bad."""
    reason = require_reason(reason, "--escaped")
    with editing(folder):
        suite = Suite(folder)
        if not (sealed := sealed_list(suite) if suite.config.gate.rule else None):
            raise InputError(
                f"{folder}: --escaped is for a gate that was proven under the rule budget. "
                "Under another rule, add the change to known-bad.jsonl."
            )
        entry = (pushes := _approvals(folder, name))[-1]
        if entry.state_hash in suite.withdrawn:
            raise InputError(f"{folder}: {quoted(name)} was withdrawn, so it no longer counts.")
        if entry.state_hash in suite.reported_escapes:
            raise InputError(f"{folder}: {quoted(name)} was already reported, and counts once.")
        suite.save()
        sealed.record_escape(
            entry.seal or sealed.id,
            change=entry.id,
            state_hash=entry.state_hash,
            graded_at=entry.at,
            model=entry.model,
            step=approved_step(entry, sealed),
            diff_hashes=sorted({each.diff_hash for each in pushes if each.diff_hash}),
            reason=reason,
            reviewer=reviewer or None,
        )
    return sealed
