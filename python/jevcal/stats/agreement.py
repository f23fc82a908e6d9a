"""How well labels agree: among several people, and between them and a grader."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jevcal.base.result import optional
from jevcal.stats.arrays import Floats, GroupCodes, Resampling, ratio
from jevcal.stats.rates import Estimate, percentiles, resampled_totals


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """Agreement among reviewers. Of the `cases` with several labels, `agreed` are unanimous."""

    cases: int
    agreed: int
    # Krippendorff's alpha is 1 for full agreement, and 0 for agreement by chance.
    alpha: float | None


def _coincidences(counts: Floats) -> Floats:
    """Count each case's pairs of values, as (cases, values, values), from its value counts."""
    pairs = counts[:, :, None] * (counts[:, None, :] - np.eye(counts.shape[1]))
    return np.asarray(pairs / np.maximum(counts.sum(axis=1) - 1, 1)[:, None, None])


def _alpha(coincidences: Floats, *, ordinal: bool) -> Any:
    """Compute Krippendorff's alpha from the coincidence tables in the last two axes."""
    totals = coincidences.sum(axis=-1)
    distances: Any = 1 - np.eye(totals.shape[-1])
    if ordinal:
        ranks = totals.cumsum(axis=-1) - totals / 2
        distances = (ranks[..., :, None] - ranks[..., None, :]) ** 2
    observed = (coincidences * distances).sum(axis=(-1, -2))
    expected = (totals[..., :, None] * totals[..., None, :] * distances).sum(axis=(-1, -2))
    return 1 - ratio(observed * (totals.sum(axis=-1) - 1), expected)


def _kappa(margins: Floats) -> Any:
    """The last two axes hold, for each option, each side's count and then that of both."""
    first, second, both = np.moveaxis(margins, -2, 0)
    total, by_chance = first.sum(axis=-1), (first * second).sum(axis=-1)
    return ratio(both.sum(axis=-1) * total - by_chance, total**2 - by_chance)


def _estimate(
    measure: Callable[[Floats], Any], per_case: NDArray[Any], groups: GroupCodes, plan: Resampling
) -> Estimate:
    shape = per_case.shape[1:]
    per_group = np.zeros((int(groups.max(initial=0)) + 1, *shape))
    np.add.at(per_group, groups, per_case)
    drawn = resampled_totals(per_group.reshape(len(per_group), -1).T, plan)
    low, high = percentiles(measure(drawn.T.reshape(-1, *shape)), plan.confidence)
    value = measure(per_group.sum(axis=0))
    return Estimate(value=optional(value), low=optional(low), high=optional(high))


def alpha(counts: Floats, groups: GroupCodes, plan: Resampling, *, ordinal: bool) -> Estimate:
    """Estimate Krippendorff's alpha from how often each case was given each value.

    With `ordinal`, the columns of `counts` must be in the order of their values.
    """
    return _estimate(lambda c: _alpha(c, ordinal=ordinal), _coincidences(counts), groups, plan)


def kappa(
    labels: NDArray[Any], answers: NDArray[Any], groups: GroupCodes, plan: Resampling
) -> Estimate:
    """Estimate Cohen's kappa between each case's label and its runs' answers. -1 is neither."""
    options = int(max(answers.max(initial=1), labels.max(initial=1))) + 1
    is_counted = (answers >= 0) & (labels >= 0)[:, None]
    margins = np.zeros((len(labels), 3, options), np.uint16)
    for option in range(options):
        labelled, answered = (
            is_counted & (labels == option)[:, None],
            is_counted & (answers == option),
        )
        margins[..., option] = np.sum([labelled, answered, labelled & answered], axis=2).T
    return _estimate(_kappa, margins, groups, plan)


def agreement_of(units: Iterable[Sequence[object]]) -> Agreement:
    """Measure agreement from each case's labels, which are treated as unordered values."""
    several = [labels for labels in units if len(labels) > 1]
    values = list(dict.fromkeys(label for labels in several for label in labels))
    counts = np.array([[labels.count(value) for value in values] for labels in several], float)
    found = _alpha(_coincidences(counts).sum(axis=0), ordinal=False) if several else np.nan
    agreed = sum(len(set(labels)) == 1 for labels in several)
    return Agreement(cases=len(several), agreed=agreed, alpha=optional(found))
