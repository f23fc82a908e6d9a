"""A map from grades to better probabilities: fitted on tuning, scored on validation."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from jevcal.base.result import optional
from jevcal.stats.arrays import GRID, Floats, ratio
from jevcal.stats.scores import Histogram

RECALIBRATION_METHODS = ("isotonic", "sigmoid")
# Half a step of the grid, so that grades of 0 and 1 have a finite logit.
_CLIP = 0.005


@dataclass(frozen=True)
class Recalibration:
    """`mapped` is the new probability at each point of the 0.01 grid. Lines ignore it."""

    method: str
    raw_brier: float | None
    brier: float | None
    mapped: tuple[float, ...]
    reason: str | None = None


def _fit(method: str, tuning: Histogram) -> Callable[[Floats], Floats]:
    from scipy.optimize import isotonic_regression, minimize
    from scipy.special import expit, logit

    def logits_of(grades: Floats) -> Floats:
        return np.asarray(logit(grades.clip(_CLIP, 1 - _CLIP)))

    used = tuning.no + tuning.yes > 0
    grades, no, yes = tuning.grades[used], tuning.no[used], tuning.yes[used]
    if method == "isotonic":
        steps = isotonic_regression(yes / (no + yes), weights=no + yes).x
        return lambda given: np.interp(given, grades, steps)
    logits = logits_of(grades)

    def loss(line: Floats) -> tuple[float, Floats]:
        """The log loss and its gradient. A ridge on the slope keeps the fit finite."""
        slope, intercept = line
        scores = slope * logits + intercept
        errors = (no + yes) * expit(scores) - yes
        value = (no * np.logaddexp(0, scores) + yes * np.logaddexp(0, -scores)).sum()
        return value + slope**2 / 2, np.array([errors @ logits + slope, errors.sum()])

    slope, intercept = minimize(loss, np.zeros(2), jac=True, method="BFGS").x
    return lambda given: np.asarray(expit(slope * logits_of(given) + intercept))


def _brier(of: Histogram, probabilities: Floats) -> float | None:
    squared = of.no * probabilities**2 + of.yes * (1 - probabilities) ** 2
    return optional(ratio(squared.sum(), (of.no + of.yes).sum()))


def recalibrate(method: str, tuning: Histogram, validation: Histogram) -> Recalibration:
    raw = _brier(validation, validation.grades)
    if not 0 < tuning.yes_share < 1 or raw is None:
        why = "it needs both labels in tuning, and grades in validation"
        return Recalibration(method=method, raw_brier=raw, brier=None, mapped=(), reason=why)
    mapping = _fit(method, tuning)
    brier = _brier(validation, mapping(validation.grades))
    return Recalibration(
        method=method, raw_brier=raw, brier=brier, mapped=tuple(mapping(GRID).tolist())
    )
