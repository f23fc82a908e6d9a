"""Picks the cases that a trial may use, and keeps them off every sealed list."""

from collections.abc import Sequence
from pathlib import Path

from jevcal.base.errors import InputError
from jevcal.stats.checkpoints import first_checkpoint
from jevcal.stats.split import lottery
from jevcal.suite.audit.events import TriedEvent
from jevcal.suite.cases.case import Case
from jevcal.suite.sealing import one_of_each_free_group, sealed_list
from jevcal.suite.suite import Suite, editing

_FEWEST, _USUAL, _MOST = 10, 60, 200
_LIST_THAT_SERVES_BEST = 500


def _how_many(suite: Suite, groups: int, *, is_sealed: bool) -> int:
    """Leaves the list its first checkpoint where it can, and takes more where there is plenty."""
    spare = groups - first_checkpoint(suite.config.gate.max_escapes, 0.95)
    if is_sealed or spare < 0:
        return _USUAL
    return max(_FEWEST, min(_USUAL, spare), min(_MOST, groups - _LIST_THAT_SERVES_BEST))


def _off_the_list(suite: Suite, seed: int) -> tuple[list[Case], list[Case]]:
    """Gives the tuning cases that no list holds, and further cases that may become such."""
    sealed = sealed_list(suite)
    listed = set(sealed.states if sealed else ())
    tuning = [
        cases[0]
        for side, cases in suite.members()
        if side == "tuning" and not listed & {case.state_hash for case in cases}
    ]
    if not suite.config.gate.rule:
        return tuning, []
    # The draw is blind to content. To take only changes that a planter fits would skew the list.
    free = one_of_each_free_group(suite, listed | {case.state_hash for case in tuning}, seed - 1)
    wanted = _how_many(suite, len(free) + len(tuning), is_sealed=sealed is not None)
    unqueued = [case for case in free if case.state_hash not in suite.queued]
    return tuning, unqueued[: max(wanted - len(tuning), 0)]


def trial_originals(folder: Path, seed: int) -> tuple[Suite, list[Case]]:
    suite = Suite(folder)
    tuning, further = _off_the_list(suite, seed)
    if not (cases := [case for case in (*tuning, *further) if case.origin == "sampled"]):
        raise InputError(
            f"{folder}: has no changes to plant faults in, since a trial never uses those on a "
            "sealed list or in validation. Add some with `jevcal init --add --from-git RANGE`, "
            "and make the trial before the next review."
        )
    draws = lottery([case.state_hash for case in cases], seed)
    return suite, [cases[at] for at in draws.argsort()]


def keep_off_the_list(folder: Path, originals: Sequence[Case]) -> None:
    """Records a trial's originals as tuning cases, before any of them is graded."""
    with editing(folder):
        (suite := Suite(folder)).save()
        new = {c.id: c.state_hash for c in originals if c.state_hash not in suite.ledger.tried}
        sealed = sealed_list(suite)
        if sealed and not set(new.values()).isdisjoint(sealed.states):
            raise InputError(f"{folder}: a list was sealed meanwhile. Make the trial again.")
        if new and suite.config.gate.rule:
            suite.ledger.add([TriedEvent(side="tuning", cases=new)])
