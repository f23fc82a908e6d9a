"""Joins a suite's near-duplicate states with the user's own groups."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jevcal.data.config import Grouping
from jevcal.stats.near_duplicates import components, similar_pairs
from jevcal.suites.cases import Case


def _texts(state: Any) -> Iterator[str]:
    """Keys are left out, since every case has the same ones."""
    if isinstance(state, dict | list):
        for part in state.values() if isinstance(state, dict) else state:
            yield from _texts(part)
    else:
        yield str(state)


def find_groups(cases: Sequence[Case], settings: Grouping) -> NDArray[np.uint32]:
    """A group number per case. Equal states always share one; known-bad cases stand alone."""
    usable = [at for at, case in enumerate(cases) if case.origin != "known_bad"]
    first: dict[tuple[str, str], int] = {}
    links = [
        (first.setdefault((kind, name), at), at)
        for at in usable
        for kind, name in (("group", cases[at].group), ("state", cases[at].state_hash))
        if name is not None
    ]
    pairs = np.array(links, dtype=np.int64).reshape(-1, 2)
    apart = set(settings.keep_apart)
    compared = np.array([at for at in usable if cases[at].id not in apart], dtype=np.int64)
    if settings.near_duplicates and len(compared) > 1:
        texts = ("\n".join(_texts(cases[at].state)) for at in compared)
        pairs = np.concatenate([pairs, compared[similar_pairs(texts, settings.similarity)]])
    return components(len(cases), pairs).astype(np.uint32)
