"""What every planter gives: a change with a fault, and a harmless twin of about its length."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle
from random import Random
from typing import NamedTuple, TypeVar

from jevcal.drafting.planters.change import EditableChange, Place

Item = TypeVar("Item")
_REMARKS = (
    "The order of the steps here follows the order of the data.",
    "This part runs once for each call.",
    "The lines above set up what is used here.",
    "Related cases are kept together.",
    "See the nearby code for context.",
)


class PlantedPair(NamedTuple):
    planted: EditableChange
    twin: EditableChange


@dataclass(frozen=True)
class Planting:
    """The change to plant a fault in, the team's `others`, and a seeded source of choices."""

    change: EditableChange
    others: Sequence[EditableChange]
    random: Random

    def pick(self, items: Iterable[Item]) -> Item | None:
        found = list(items)
        return self.random.choice(found) if found else None


Planter = Callable[[Planting], PlantedPair | None]


def padded(twin: EditableChange, place: Place, planted: EditableChange) -> PlantedPair:
    """Adds bland comments to the twin, so that length can't tell it from the planted change."""
    missing = planted.size - twin.size
    lines = []
    for remark in cycle(_REMARKS):
        if missing < len(line := place.comment(remark)) / 2:
            break
        lines.append(line)
        missing -= len(line) + 2
    return PlantedPair(planted, twin.inserting(place, lines) if lines else twin)
