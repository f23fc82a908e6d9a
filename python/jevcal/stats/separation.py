"""How well one number alone tells two sets of cases apart."""

from collections.abc import Sequence

import numpy as np

from jevcal.stats.arrays import Floats


def auc_between(higher: Sequence[float] | Floats, lower: Sequence[float] | Floats) -> float | None:
    """Gives the chance that one of `higher` is above one of `lower`, with ties counting half."""
    if not (len(higher) and len(lower)):
        return None
    ordered = np.sort(lower)
    beaten = ordered.searchsorted(higher, "left") + ordered.searchsorted(higher, "right")
    return float(beaten.mean() / 2 / len(ordered))
