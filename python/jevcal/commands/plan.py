"""How many labels a tolerance needs, and what a number of labels can prove."""

import math

from jevcal.checks import share, whole_number
from jevcal.result import JSON_SCHEMA, optional
from jevcal.results.plan import LabelPlan, Need, Plan
from jevcal.stats.arrays import Resampling
from jevcal.stats.bounds import Sums, groups_needed, upper_bound

_ERRORS_SHOWN = (0, 1, 2, 5)


def _singles(errors: int, cases: int) -> Sums:
    return Sums(groups=cases, m=cases, mm=cases, x=errors, xx=errors, xm=errors)


def _for_label(
    tolerance: float, available: int | None, part: float, confidence: float
) -> LabelPlan:
    held = None if available is None else int(round(available * part, 9))

    def need(errors: int) -> Need:
        clean = groups_needed(_singles(errors, errors), 1, tolerance, confidence)
        cases = None if clean is None else clean + errors
        bound = None
        if held and held >= errors:
            sums = _singles(errors, held)
            bound = optional(upper_bound(sums.rate, sums.effective_size, confidence))
        return Need(
            errors=errors,
            in_validation=cases,
            in_all=cases and math.ceil(round(cases / part, 9)),
            proven_by_available=bound,
        )

    return LabelPlan(
        tolerance=tolerance,
        available=available,
        available_in_validation=held,
        needs=tuple(map(need, _ERRORS_SHOWN)),
    )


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
    return Plan(schema=JSON_SCHEMA, confidence=confidence, validation_share=part, labels=labels)
