"""The results of `diagnose` and `sweep`."""

from jevcal.result import result_type
from jevcal.results.origin import Sourced
from jevcal.results.presented import Presented
from jevcal.stats.curve import Curve
from jevcal.stats.distribution import Distribution


@result_type
class Diagnosis(Sourced, Presented):
    threshold: float
    questions: dict[str, Distribution]


@result_type
class SweepTables(Sourced):
    """`pooled` takes the questions together, where yes means the same for all."""

    tuning_only: bool
    confidence: float
    resamples: int
    questions: dict[str, Curve]
    pooled: Curve | None
