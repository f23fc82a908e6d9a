"""Measures how often a choice or score question picks the labelled option."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from jevcal.base.result import optional
from jevcal.stats.arrays import Flags, Resampling, ratio
from jevcal.stats.rates import Rate, Ratio, rate_of, without_resampling
from jevcal.stats.sample import Sample

_CONFIDENCE_FLOORS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)


@dataclass(frozen=True)
class Coverage:
    """The share and accuracy of the answers whose confidence is at least `min_confidence`.

    Confidence only ranks answers. It is not a probability.
    """

    min_confidence: float
    count: int
    coverage: float
    accuracy: float | None


@dataclass(frozen=True, kw_only=True)
class OptionErrors:
    """One option's errors, which an overall accuracy can hide.

    `missed` is the share of answers that picked another, where this was the label. `wrong` is the
    share of its own picks that had another label, and `wrong_if_accepted` that of its sure picks.
    """

    missed: Rate
    wrong: Rate
    wrong_if_accepted: Rate | None


@dataclass(frozen=True)
class OptionMeasures:
    accuracy: Rate
    confusion: dict[str, dict[str, int]]
    coverage: tuple[Coverage, ...]


def _answered_and_right(sample: Sample) -> tuple[Flags, Flags]:
    """Flag the runs that have both an answer and a label, and those where the two match."""
    labelled = sample.labelled_options[:, None]
    answered = (sample.choices >= 0) & (labelled >= 0)
    return answered, answered & (sample.choices == labelled)


def accuracy_ratio(sample: Sample) -> Ratio:
    answered, right = _answered_and_right(sample)
    return Ratio(
        sample.per_group(right.sum(axis=1)),
        sample.per_group(answered.sum(axis=1)),
        "no answered case is labelled with an option",
    )


def option_errors(
    sample: Sample, options: Sequence[str], cutoff: float | None, confidence: float
) -> dict[str, OptionErrors]:
    """Measures each option that was labelled or picked, accepting answers from `cutoff` on."""
    answered, right = _answered_and_right(sample)
    accepted = answered & (sample.tops >= (np.inf if cutoff is None else cutoff))

    def wrong_among(runs: Flags, why: str) -> Rate:
        wrong, total = (sample.per_group(each.sum(axis=1)) for each in (runs & ~right, runs))
        return without_resampling(Ratio(wrong, total, why), confidence)

    found = {}
    for at, option in enumerate(options):
        labelled = answered & (sample.labelled_options == at)[:, None]
        picked = answered & (sample.choices == at)
        if labelled.any() or picked.any():
            found[option] = OptionErrors(
                missed=wrong_among(labelled, "no answered case has this label"),
                wrong=wrong_among(picked, "it was never picked"),
                wrong_if_accepted=(
                    None if cutoff is None else wrong_among(picked & accepted, "none is accepted")
                ),
            )
    return found


def measure_options(sample: Sample, options: Sequence[str], plan: Resampling) -> OptionMeasures:
    """Measure accuracy, confusion and coverage over the options.

    The confusion table counts runs. It is keyed by label, then by answer.
    """
    answered, right = _answered_and_right(sample)
    cells = (sample.labelled_options[:, None] * len(options) + sample.choices)[answered]
    table = np.bincount(cells, minlength=len(options) ** 2).reshape(len(options), len(options))
    coverage = []
    for floor in _CONFIDENCE_FLOORS if np.isfinite(sample.confidences[answered]).any() else ():
        kept = answered & (sample.confidences >= floor)
        count = int(kept.sum())
        accuracy = optional(ratio(right[kept].sum(), kept.sum()))
        coverage.append(Coverage(floor, count, coverage=count / len(cells), accuracy=accuracy))
    rows = (dict(zip(options, row, strict=True)) for row in table.tolist())
    return OptionMeasures(
        rate_of(accuracy_ratio(sample), plan),
        dict(zip(options, rows, strict=True)),
        tuple(coverage),
    )
