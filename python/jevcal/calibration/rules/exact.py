"""Implements `rule = "exact"`, for a set whose size was fixed beforehand."""

from jevcal.calibration.rules.sequential import Sequential
from jevcal.stats.walk import Budget, Shares


class Exact(Sequential):
    allows_growth = False

    def test(self, groups: int, tolerance: float, confidence: float) -> Budget:
        return Budget.exact(groups, tolerance, confidence)

    def holds(self, errors: Shares, tolerance: float, confidence: float) -> bool:
        return errors.exact_upper(confidence) <= tolerance

    def least_tolerance(self, errors: Shares, confidence: float) -> float:
        return errors.exact_upper(confidence)


RULE = Exact()
