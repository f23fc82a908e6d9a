"""How well several people's labels agree."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """Of the `cases` with two or more labels, `agreed` have only one kind."""

    cases: int
    agreed: int
    # Krippendorff's: 1 for full agreement, and 0 for what chance gives.
    alpha: float | None


def agreement_of(units: Iterable[Sequence[object]]) -> Agreement:
    """`units` holds each case's labels, as nominal values."""
    counts = [Counter(labels) for labels in units if len(labels) > 1]
    overall = Counter(label for unit in counts for label in unit.elements())

    def differing_pairs(of: Counter[object]) -> float:
        return (of.total() ** 2 - sum(count**2 for count in of.values())) / (of.total() - 1)

    alpha = None
    if len(overall) > 1:
        alpha = 1 - sum(map(differing_pairs, counts)) / differing_pairs(overall)
    return Agreement(cases=len(counts), agreed=sum(len(unit) == 1 for unit in counts), alpha=alpha)
