"""The sealed list of the rule `budget`, as the ledger records it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from jevcal.base.errors import InputError
from jevcal.suite.audit.events import (
    BudgetEvent,
    CertificateEvent,
    EscapedEvent,
    JoinedEvent,
    RevokedEvent,
    RoundEvent,
    RowsEvent,
    SealEvent,
)
from jevcal.suite.audit.ledger import Ledger

Kind = TypeVar("Kind", bound=BudgetEvent)
_RESEAL = "`jevcal labels SUITE --reseal --reason TEXT`"


def state_of(row: str) -> str:
    """Gives the state hash in a row's name."""
    return row.partition("#")[0]


class SealError(InputError):
    """The sealed list can't be used as it is. Nothing was changed."""


@dataclass(frozen=True)
class Seal:
    """One seal, with everything that the ledger has recorded under it since."""

    event: SealEvent
    ledger: Ledger

    @property
    def id(self) -> str:
        return self.event.id

    def _own(self, kind: type[Kind]) -> list[Kind]:
        events = self.ledger.budget_events
        return [each for each in events if isinstance(each, kind) and vars(each)["seal"] == self.id]

    @property
    def rows(self) -> dict[str, bool]:
        """Each row's name, in order, and whether it is eligible."""
        found: dict[str, bool] = {}
        appended = (row for event in self._own(RowsEvent) for row in event.rows)
        for name, eligible in (*self.event.rows, *appended):
            found.setdefault(name, eligible)
        return found

    @property
    def certificates(self) -> list[CertificateEvent]:
        return self._own(CertificateEvent)

    @property
    def shown(self) -> dict[str, str]:
        """The label that each row had when its score was first shown."""
        latest_first = reversed(self.certificates)
        return {state: label for each in latest_first for state, label in each.labels.items()}

    @property
    def has_shown_scores(self) -> bool:
        # A look under another rule shows them too.
        return bool(self.shown) or any(look.at >= self.event.at for look in self.ledger.looks)

    @property
    def rounds(self) -> list[RoundEvent]:
        return self._own(RoundEvent)

    @property
    def round(self) -> RoundEvent | None:
        return max(reversed(self.rounds), key=lambda each: each.number, default=None)

    @property
    def joined(self) -> list[JoinedEvent]:
        return self._own(JoinedEvent)

    @property
    def watched(self) -> set[str]:
        """The ids of the seals whose escapes count against this one.

        They are its own, and those that it replaced since the last revocation. Otherwise a new
        list would hide the escapes that were still to be found.
        """
        events = self.ledger.budget_events
        replaced = {each.id: each.replaces for each in events if isinstance(each, SealEvent)}
        revoked = {each.seal for each in events if isinstance(each, RevokedEvent)}
        found, new = set[str](), {self.id}
        while new:
            found |= new
            new = {earlier for each in new for earlier in replaced.get(each, ())} - revoked - found
        return found

    @property
    def reported(self) -> list[EscapedEvent]:
        """The reported escapes that count and were not withdrawn, in the order of their grades."""
        watched, start = self.watched, self.ledger.position_of(self.id)
        reports = (each for each in self.ledger.budget_events if isinstance(each, EscapedEvent))
        once = {
            each.state_hash: each
            for each in reports
            if each.seal in watched or self.ledger.position_of(each.id) > start
        }
        standing = (each for state, each in once.items() if state not in self.ledger.withdrawn)
        return sorted(standing, key=lambda each: each.graded_at)

    @property
    def is_revoked(self) -> bool:
        return bool(self._own(RevokedEvent))


def _live(ledger: Ledger) -> tuple[list[Seal], set[str]]:
    """Gives the seals that none has replaced, and the ids of those that are damaged or lost."""
    events = ledger.budget_events
    seals = {each.id: each for each in reversed(events) if isinstance(each, SealEvent)}
    replaced = {name for each in seals.values() for name in each.replaces}
    named = {vars(each).get("seal", each.id): each for each in events}
    damaged = {vars(each).get("seal", each.id) for each in events if each.id != each.digest}
    live = [Seal(each, ledger) for name, each in seals.items() if name not in replaced]
    damaged |= {seal.id for seal in live if seal.shown.keys() - set(map(state_of, seal.rows))}
    return live, (damaged | (named.keys() - seals.keys())) - replaced


def live_seal(ledger: Ledger, folder: Path) -> Seal | None:
    live, damaged = _live(ledger)
    if damaged:
        raise SealError(
            f"{folder}: its sealed list is damaged, since lines of the ledger were edited or lost. "
            f"Restore the ledger from git, or start a new list with {_RESEAL}."
        )
    if len(live) > 1:
        days = " and ".join(f"{seal.event.at:%Y-%m-%d %H:%M}" for seal in live)
        raise SealError(
            f"{folder}: two branches each sealed a list, on {days}. Replace both with {_RESEAL}. "
            "That costs no label unless a calibration has shown scores."
        )
    return next(iter(live), None)


def seals_to_replace(ledger: Ledger) -> tuple[list[Seal], list[str], bool]:
    """Gives the live seals, the ids that a new one must replace, and whether scores were shown."""
    live, damaged = _live(ledger)
    was_shown = any(seal.has_shown_scores for seal in live) or any(
        isinstance(each, CertificateEvent) and each.seal in damaged for each in ledger.budget_events
    )
    return live, sorted({*damaged, *(seal.id for seal in live)}), was_shown


def retired_rows(ledger: Ledger) -> set[str]:
    """The names of the rows that earlier lists used up, and that became tuning."""
    return {s for each in ledger.budget_events if isinstance(each, SealEvent) for s in each.tuning}
