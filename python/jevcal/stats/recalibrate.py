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


def _logits(grades: Floats) -> Floats:
    """Give the grades' log-odds, as the one column of features that scikit-learn expects."""
    clipped = grades.clip(_CLIP, 1 - _CLIP)
    return np.asarray(np.log(clipped / (1 - clipped))).reshape(-1, 1)


def _fit(method: str, tuning: Histogram) -> Callable[[Floats], Floats]:
    """Fit a map from grades to probabilities, with each distinct grade weighted by its cases."""
    # scikit-learn takes a second to import, which only `--recalibrate` should pay.
    from sklearn.isotonic import IsotonicRegression
    from sklearn.linear_model import LogisticRegression

    grades = np.tile(tuning.grades, 2)
    is_yes = np.repeat([0, 1], len(tuning.grades))
    cases = np.concatenate([tuning.no, tuning.yes])
    if method == "isotonic":
        steps = IsotonicRegression(out_of_bounds="clip").fit(grades, is_yes, sample_weight=cases)
        return lambda given: np.asarray(steps.predict(given))
    curve = LogisticRegression(tol=1e-10).fit(_logits(grades), is_yes, sample_weight=cases)
    return lambda given: np.asarray(curve.predict_proba(_logits(given))[:, 1])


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
