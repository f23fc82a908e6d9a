"""How many labels a tolerance needs, and what a number of labels can prove."""

import math
from dataclasses import dataclass

from jevcal.stats.arrays import Resampling, share, whole_number
from jevcal.stats.bounds import Sums, groups_needed, upper_bound
from jevcal.stats.result import JSON_SCHEMA, Result, optional, result_type

_ERRORS_SHOWN = (0, 1, 2, 5)


@dataclass(frozen=True)
class Need:
    """Independent cases needed if validation shows this many errors; None if none would do."""

    errors: int
    in_validation: int | None
    in_all: int | None
    proven_by_available: float | None


@dataclass(frozen=True)
class LabelPlan:
    tolerance: float
    available: int | None
    available_in_validation: int | None
    needs: tuple[Need, ...]


@result_type
class Plan(Result):
    schema: int
    confidence: float
    validation_share: float
    labels: dict[str, LabelPlan]


def _singles(errors: int, cases: int) -> Sums:
    return Sums(cases, cases, cases, errors, errors, errors)


def _for_label(
    tolerance: float, available: int | None, part: float, confidence: float
) -> LabelPlan:
    held = None if available is None else int(round(available * part, 9))

    def need(errors: int) -> Need:
        clean = groups_needed(_singles(errors, errors), 1, tolerance, confidence)
        cases, bound = None if clean is None else clean + errors, None
        if held and held >= errors:
            sums = _singles(errors, held)
            bound = optional(upper_bound(sums.rate, sums.effective_size, confidence))
        return Need(errors, cases, cases and math.ceil(round(cases / part, 9)), bound)

    return LabelPlan(tolerance, available, held, tuple(map(need, _ERRORS_SHOWN)))


def plan(
    *,
    max_false_pass: float,
    max_false_fail: float,
    fails: int | None,
    passes: int | None,
    validation_share: float,
    confidence: float,
) -> Plan:
    """`fails` and `passes` count all independent labelled cases, before the split."""
    Resampling(confidence=confidence)
    part = share(validation_share, "validation_share", ends=False)
    for name, count in (("fails", fails), ("passes", passes)):
        whole_number(count or 0, name, 0, 10**9)
    labels = {
        "fail": _for_label(share(max_false_pass, "max_false_pass"), fails, part, confidence),
        "pass": _for_label(share(max_false_fail, "max_false_fail"), passes, part, confidence),
    }
    return Plan(JSON_SCHEMA, confidence, part, labels)
