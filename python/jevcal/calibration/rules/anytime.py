"""Implements `rule = "anytime"`, for a set that grows and is calibrated again and again."""

from jevcal.calibration.rules.sequential import Sequential
from jevcal.stats.walk import Mixture, Shares, boundary


def mixture(confidence: float) -> Mixture:
    """Returns the rule's test, which puts most weight on a grader far within its tolerance."""
    return Mixture(
        shares=(0, 0.25, 0.5, 0.75, 0.9),
        weights=(0.5, 0.25, 0.15, 0.07, 0.03),
        risk=1 - confidence,
    )


class Anytime(Sequential):
    allows_growth = True

    def test(self, groups: int, tolerance: float, confidence: float) -> Mixture:
        return mixture(confidence)

    def holds(self, errors: Shares, tolerance: float, confidence: float) -> bool:
        return mixture(confidence).shows_below(errors, tolerance)

    def least_tolerance(self, errors: Shares, confidence: float) -> float:
        return boundary(lambda t: self.holds(errors, t, confidence), holding=1, failing=0)


RULE = Anytime()
