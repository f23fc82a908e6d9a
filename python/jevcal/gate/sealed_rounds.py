"""Opens and describes the rounds in which a suite's sealed list is labelled."""

from dataclasses import replace

import numpy as np

from jevcal.calibration.budget_list import BudgetList
from jevcal.calibration.rounds import Round, RoundCost, other_limits, round_costs
from jevcal.calibration.rules.budget import (
    LOWEST_PER_ROUND,
    UNDECIDED,
    ScoredRows,
    choose_approval,
    first_open_round,
    round_rows,
)
from jevcal.model.eligibility import changed_lines
from jevcal.stats.checkpoints import WholeNumbers
from jevcal.suite.sealing import SealedList, is_eligible

# With no more than this share of a round left, and no approval to be had from it, the next begins.
_NEARLY_DONE = 0.1


def _would_approve(rows: ScoredRows, places: WholeNumbers, above: int) -> bool:
    """Whether the gate would approve if all of these rows turned out to be good."""
    good = rows.good.copy()
    good[places] = True
    return choose_approval(replace(rows, good=good), above) is not None


def open_next_round(sealed: SealedList, listing: BudgetList, rows: ScoredRows, above: int) -> None:
    """Opens the next round, unless the current one still has something to give."""
    if sealed.suite.logs.end_in_simulation:
        # Only the rows that every grader needs, so that no label is spent on a random score.
        if sealed.round is None:
            needed = (listing.waiting & rows.eligible)[: rows.checkpoints.passed[0]]
            sealed.open_round(0, np.flatnonzero(needed).tolist())
        return
    least = 0
    if current := sealed.round:
        left = places_left(sealed, listing)
        is_nearly_done = len(left) <= _NEARLY_DONE * len(current.states)
        if not is_nearly_done or (
            len(left) and _would_approve(rows, _waiting_in_round(sealed, listing), above)
        ):
            return
        least = current.number + 1
    k = first_open_round(rows, listing.waiting, least=least)
    if k and current is None and sealed.suite.ledger.has_ended_simulation:
        # The first round still lacks the rows that the real grader scores lowest.
        k = 0
    if k is not None:

        def lines_of(place: int) -> int:
            return changed_lines(sealed.suite.cases[listing.cases[place]].state)

        sealed.open_round(k, round_rows(rows, k, listing.waiting, lines_of).tolist())


def _waiting_in_round(sealed: SealedList, listing: BudgetList) -> WholeNumbers:
    states = set(sealed.round.states if sealed.round else ())
    in_round = np.flatnonzero([state in states for state in sealed.states])
    return in_round[listing.waiting[in_round]]


def places_left(sealed: SealedList, listing: BudgetList) -> WholeNumbers:
    """Gives a row for each change that the current round still waits for. Equal ones share one."""
    places = _waiting_in_round(sealed, listing)
    return np.sort(places[np.unique(listing.cases[places], return_index=True)[1]])


def suite_round(sealed: SealedList, listing: BudgetList, rows: ScoredRows | None) -> Round | None:
    """Describes the current round. With the scored `rows`, it also prices other limits."""
    if (current := sealed.round) is None:
        return None
    cases = [sealed.suite.cases[at] if at >= 0 else None for at in listing.cases.tolist()]
    left = places_left(sealed, listing)
    is_simulated = sealed.suite.logs.end_in_simulation
    alternatives: tuple[RoundCost, ...] = ()
    if rows is not None and not (listing.bad | listing.good).any():
        if is_simulated:
            # Simulated scores pick no row, at any limit.
            rows = replace(rows, steps=np.full_like(rows.steps, UNDECIDED))
        rules = replace(sealed.eligibility, max_lines=None)
        lines = np.array([changed_lines(case.state) if case else 0 for case in cases])
        allowed = np.array([bool(case and is_eligible(case, rules)) for case in cases])
        limits = other_limits(sealed.eligibility.max_lines)
        alternatives = tuple(round_costs(rows, lines, allowed, limits))
    return Round(
        number=current.number + 1,
        size=len(current.states),
        done=len(current.states) - len(left),
        lines=sum(changed_lines(case.state) for at in left if (case := cases[at])),
        eligible_share=float(listing.eligible.mean()),
        alternatives=alternatives,
        picked_later=LOWEST_PER_ROUND if is_simulated else 0,
    )
