"""Which rows to label next under `budget`, and what that costs."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from jevcal.data.budget_list import BudgetList
from jevcal.gate.eligibility import changed_lines
from jevcal.rules.budget import ScoredRows, choose_approval, first_open_round, round_rows
from jevcal.stats.arrays import Flags
from jevcal.stats.checkpoints import WholeNumbers

if TYPE_CHECKING:
    from jevcal.suites.sealing import SealedList

_LIMITS = (25, 50, 100, 200, 400, None)
_OTHERS_SHOWN = 3
# With no more than this share of a round left, and no approval to be had from it, the next begins.
_NEARLY_DONE = 0.1


@dataclass(frozen=True, kw_only=True)
class RoundCost:
    """What the first round takes with this `max_lines`, and the most that could be approved."""

    max_lines: int | None
    changes: int
    lines: int
    could_approve: float


@dataclass(frozen=True, kw_only=True)
class Round:
    """A round of labelling: `done` of its `size` changes are labelled. Rounds count from 1.

    `lines` are the changed lines left to read, where the states are known. Before the first
    label, `alternatives` gives the costs of other values of `max_lines`.
    """

    number: int
    size: int
    done: int
    lines: int | None
    eligible_share: float
    alternatives: tuple[RoundCost, ...] = ()


def round_costs(
    rows: ScoredRows, lines: WholeNumbers, allowed: Flags, limits: Iterable[int | None]
) -> Iterator[RoundCost]:
    """`allowed` are the rows that every rule but `max_lines` leaves eligible."""
    for limit in limits:
        other = replace(rows, eligible=allowed & (lines <= (limit or math.inf)))
        places = round_rows(other, 0, other.is_open)
        yield RoundCost(
            max_lines=limit,
            changes=len(places),
            lines=int(lines[places].sum()),
            # The lowest-scored tenth of the eligible rows is never approved.
            could_approve=0.9 * float(other.eligible.mean()),
        )


def other_limits(limit: int | None) -> list[int | None]:
    """Gives the usual values of `max_lines` that are nearest to this one, in order."""
    others = [each for each in _LIMITS if each != limit]
    nearest = sorted(others, key=lambda each: abs(math.log((each or 800) / (limit or 300))))
    return [each for each in others if each in nearest[:_OTHERS_SHOWN]]


def _would_approve(rows: ScoredRows, places: WholeNumbers, above: int) -> bool:
    """Whether the gate would approve if all of these rows turned out to be good."""
    good = rows.good.copy()
    good[places] = True
    return choose_approval(replace(rows, good=good), above) is not None


def advance(sealed: "SealedList", listing: BudgetList, rows: ScoredRows, above: int) -> None:
    """Opens the next round, unless the current one still has something to give."""
    least = 0
    if current := sealed.round:
        left = places_left(sealed, listing)
        is_nearly_done = len(left) <= _NEARLY_DONE * len(current.states)
        if not is_nearly_done or (len(left) and _would_approve(rows, left, above)):
            return
        least = current.number + 1
    if (k := first_open_round(rows, listing.waiting, least=least)) is not None:
        sealed.open_round(k, round_rows(rows, k, listing.waiting).tolist())


def places_left(sealed: "SealedList", listing: BudgetList) -> WholeNumbers:
    states = set(sealed.round.states if sealed.round else ())
    in_round = np.array([state in states for state in sealed.states], np.bool_)
    return np.flatnonzero(listing.waiting & in_round)


def suite_round(sealed: "SealedList", listing: BudgetList, rows: ScoredRows | None) -> Round | None:
    """Describes the current round. With the scored `rows`, it also prices other limits."""
    from jevcal.suites.sealing import is_eligible

    if (current := sealed.round) is None:
        return None
    cases = [sealed.suite.cases[at] if at >= 0 else None for at in listing.cases.tolist()]
    left = places_left(sealed, listing)
    alternatives: tuple[RoundCost, ...] = ()
    if rows is not None and not (listing.bad | listing.good).any():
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
    )
