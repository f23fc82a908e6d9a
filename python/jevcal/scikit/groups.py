"""Gives the groups of near-duplicate texts as an array."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from jevcal.base.errors import InputError, quoted
from jevcal.base.validation import share
from jevcal.model import grouping
from jevcal.model.config import Grouping
from jevcal.stats.arrays import is_missing

_LEAST_SIMILARITY = 0.3


def find_groups(texts: Iterable[str | None], *, similarity: float = 0.5) -> NDArray[np.intp]:
    """Number the texts so that equal and nearly equal ones share a number, as a suite's cases do.

    Give the result as `groups` to `GroupKFold` or `CertifiedClassifier.fit`, so that no text is
    tested on what its near-duplicate taught.

    Parameters
    ----------
    texts : iterable of str
        A list, an array or one column of a frame. A missing or blank text is a group of its own.
    similarity : float
        The share of their word triples that two texts must have in common, from 0.3 to 1.

    Returns
    -------
    ndarray
        Each text's group, counted from 0 in the order of first appearance.

    Examples
    --------
    >>> fix = "retry the upload three times before giving up on it"
    >>> find_groups([fix, "rename the settings page", f"{fix} again"]).tolist()
    [0, 1, 0]
    """
    if isinstance(texts, str | bytes | Mapping) or len(getattr(texts, "shape", "1")) != 1:
        raise InputError("texts must be a list or one column, with a text for each case.")
    if (similarity := share(similarity, "similarity")) < _LEAST_SIMILARITY:
        raise InputError(
            f"similarity is {similarity}. Give a number from {_LEAST_SIMILARITY} to 1."
        )
    cases = []
    for at, text in enumerate(texts):
        if not (isinstance(text, str) or is_missing(text)):
            raise InputError(f"texts has {quoted(text)} at position {at}. Give only strings.")
        own = text if isinstance(text, str) and text.strip() else None
        cases.append(grouping.Groupable(id="", group=None, state=own, state_hash=own))
    found = grouping.find_groups(cases, Grouping(similarity=similarity))
    _, first, groups = np.unique(found, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[groups]
