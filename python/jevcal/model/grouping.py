"""Joins near-duplicate states with the user's own groups."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jevcal.model.config import Grouping
from jevcal.stats.near_duplicates import components, similar_pairs


def _texts(state: Any) -> Iterator[str]:
    """Yields the values in a state, but not its keys, which are the same for every case."""
    if isinstance(state, dict | list):
        for part in state.values() if isinstance(state, dict) else state:
            yield from _texts(part)
    else:
        yield str(state)


class Groupable(NamedTuple):
    """Holds what is needed to put a case in a group.

    `group` is the user's own name for the group. A case with no state is never a near-duplicate.
    """

    id: str
    group: object
    state: Any
    state_hash: str | None


def find_groups(cases: Sequence[Groupable], settings: Grouping) -> NDArray[np.uint32]:
    """Returns a group number for each case, which cases with equal states always share."""
    first: dict[tuple[str, object], int] = {}
    links = [
        (first.setdefault((kind, name), at), at)
        for at, case in enumerate(cases)
        for kind, name in (("group", case.group), ("state", case.state_hash))
        if name is not None
    ]
    pairs = np.array(links, dtype=np.int64).reshape(-1, 2)
    apart = set(settings.keep_apart)
    compared = np.array(
        [at for at, case in enumerate(cases) if case.state_hash and case.id not in apart],
        dtype=np.int64,
    )
    if settings.near_duplicates and len(compared) > 1:
        texts = ("\n".join(_texts(cases[at].state)) for at in compared)
        pairs = np.concatenate([pairs, compared[similar_pairs(texts, settings.similarity)]])
    return components(len(cases), pairs)
