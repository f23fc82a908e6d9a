"""Describes grades without labels, which says nothing about whether they are right."""

from dataclasses import dataclass

import numpy as np

from jevcal.base import limits
from jevcal.base.result import optional
from jevcal.stats.evaluate import evaluate
from jevcal.stats.sample import Sample

DEFAULT_THRESHOLD = 0.7
_UNUSUAL_SHOWN = 5


@dataclass(frozen=True)
class CaseSpread:
    case_id: str
    mean: float
    minimum: float
    maximum: float


@dataclass(frozen=True)
class Distribution:
    cases: int
    grades: int
    missing: int
    fire_rate: float | None
    median: float | None
    maximum: float | None
    mean_variance: float | None
    widest_range: float | None
    furthest_from_median: tuple[CaseSpread, ...]
    least_repeatable: tuple[CaseSpread, ...]
    missing_cases: tuple[str, ...]


def unsteady_cases(sample: Sample) -> tuple[str, ...]:
    """Names the cases whose runs disagree, with the widest range first."""
    if sample.grades.shape[1] < 2:
        return ()
    ranges = (sample.spread.maximum - sample.spread.minimum).round(12)
    rows = np.flatnonzero(ranges >= limits.UNSTEADY_RANGE)
    widest_first = sample.take(rows[np.argsort(-ranges[rows], kind="stable")])
    return widest_first.names(np.ones(len(rows), np.bool_))


def describe(sample: Sample, threshold: float) -> Distribution:
    overall = evaluate(sample.grades if len(sample) else [np.nan], threshold=threshold)
    spread = sample.spread
    ranges = (spread.maximum - spread.minimum).round(12)

    def highest(scores: np.ndarray) -> tuple[CaseSpread, ...]:
        rows = np.argsort(-scores, kind="stable")[:_UNUSUAL_SHOWN]
        return tuple(
            CaseSpread(
                case_id=sample.ids[row],
                mean=float(spread.mean[row]),
                minimum=float(spread.minimum[row]),
                maximum=float(spread.maximum[row]),
            )
            for row in rows[scores[rows] > 0]
        )

    repeated = ranges[sample.run_counts > 1]
    return Distribution(
        cases=len(sample),
        grades=int(sample.run_counts.sum()),
        missing=int(sample.incomplete.sum()),
        fire_rate=overall.fire_rate,
        median=overall.median,
        maximum=overall.maximum,
        mean_variance=sample.mean_variance,
        widest_range=optional(repeated.max()) if len(repeated) else None,
        furthest_from_median=highest(np.abs(spread.mean - (overall.median or 0))),
        least_repeatable=highest(ranges),
        missing_cases=sample.names(sample.incomplete),
    )
