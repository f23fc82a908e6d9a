"""How many labels a tolerance needs, and what a number of labels can prove."""

import math
from dataclasses import dataclass

import numpy as np

from jevcal.base.result import JSON_SCHEMA, optional
from jevcal.base.validation import share, whole_number
from jevcal.results.plan import LabelPlan, Need, Plan
from jevcal.rules.policy import Policy
from jevcal.rules.rule import Rule, rule_named
from jevcal.stats.arrays import Resampling
from jevcal.stats.rates import Ratio

_ERRORS_SHOWN = (0, 1, 2, 5)
_MOST_LABELS = 10**9


def _scaled(count: int | None, part: float | None) -> int | None:
    return None if count is None or not part else math.ceil(round(count / part, 9))


@dataclass(frozen=True, kw_only=True)
class _Planner:
    rule: Rule
    confidence: float
    # The share of the labels that the rule certifies on.
    part: float

    def for_label(
        self, tolerance: float, available: int | None, label_share: float | None
    ) -> LabelPlan:
        held = None if available is None else int(round(available * self.part, 9))

        def need(errors: int) -> Need:
            clean = self.rule.groups_needed(
                Ratio(np.ones(errors), np.ones(errors)), tolerance, self.confidence
            )
            cases = None if clean is None else clean + errors
            bound = None
            if held and held >= errors:
                bound = optional(self.rule.bound_of_singles(errors, held, self.confidence))
            in_all = _scaled(cases, self.part)
            return Need(
                errors=errors,
                in_validation=cases,
                in_all=in_all,
                changes=_scaled(in_all, label_share),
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
    rule: str | None = None,
    max_false_pass: float = 0.05,
    max_false_fail: float = 0.10,
    fails: int | None = None,
    passes: int | None = None,
    bad_share: float | None = None,
    validation_share: float = 0.5,
    confidence: float = 0.95,
) -> Plan:
    """How many labels a rule needs for these tolerances, and what those you have can prove.

    `fails` and `passes` count all independent labelled cases. With `bad_share`, the share of bad
    ones among the changes that you label, it also gives the changes to label in all.
    """
    Resampling(confidence=confidence)
    rule = rule or Policy().rule
    found = rule_named(rule)
    part = share(validation_share, "validation_share", ends=False)
    for name, count in (("fails", fails), ("passes", passes)):
        whole_number(count or 0, name, 0, _MOST_LABELS)
    good_share = None if bad_share is None else 1 - share(bad_share, "bad_share", ends=False)
    planner = _Planner(rule=found, confidence=confidence, part=part if found.holds_out else 1)
    labels = {
        "fail": planner.for_label(share(max_false_pass, "max_false_pass"), fails, bad_share),
        "pass": planner.for_label(share(max_false_fail, "max_false_fail"), passes, good_share),
    }
    for_bad, for_good = (label.needs[0].changes for label in labels.values())
    both = max(for_bad, for_good) if for_bad and for_good else None
    return Plan(
        schema=JSON_SCHEMA,
        confidence=confidence,
        validation_share=part,
        labels=labels,
        rule=rule,
        holds_out=found.holds_out,
        bad_share=bad_share,
        changes_to_block=both if found.holds_out else for_good,
        changes_to_label=both,
    )
