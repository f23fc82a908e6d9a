"""Works out how many labels a tolerance needs, and what a number of labels can prove."""

import math
from dataclasses import dataclass
from functools import partial

from jevcal.base.result import JSON_SCHEMA, Result, optional, result_type
from jevcal.base.validation import share, whole_number
from jevcal.calibration.rules.budget import LOWEST_PER_ROUND
from jevcal.calibration.rules.rule import Rule, rule_named
from jevcal.model.policy import GatePolicy, Policy
from jevcal.stats.arrays import Resampling
from jevcal.stats.checkpoints import checkpoints, first_checkpoint
from jevcal.stats.rates import Ratio


@dataclass(frozen=True, kw_only=True)
class Need:
    """Says how many independent cases prove the tolerance if this many `errors` are seen.

    A count is None if no number of cases would be enough.
    """

    errors: int
    in_validation: int | None
    in_all: int | None
    # The changes to label, good and bad, to find that many.
    changes: int | None
    proven_by_available: float | None


@dataclass(frozen=True, kw_only=True)
class LabelPlan:
    tolerance: float
    available: int | None
    available_in_validation: int | None
    needs: tuple[Need, ...]


@dataclass(frozen=True, kw_only=True)
class BudgetPlan:
    """For each budget, the rows in which a line may have 0, 1, 2 and 3 errors.

    `first_round` is the most labels that the first round takes, when every change is eligible.
    """

    max_escapes: float
    max_wrong_blocks: float
    escape_checkpoints: tuple[int, ...]
    block_checkpoints: tuple[int, ...]
    first_round: int


def plan_budget(policy: GatePolicy, confidence: float) -> BudgetPlan:
    def first_four(budget: float) -> tuple[int, ...]:
        rows = min(5 * first_checkpoint(budget, confidence) + 20, 10**8)
        return tuple(checkpoints((budget,), confidence, rows)[0][:4].tolist())

    return BudgetPlan(
        max_escapes=policy.max_escapes,
        max_wrong_blocks=policy.max_wrong_blocks,
        escape_checkpoints=first_four(policy.max_escapes),
        block_checkpoints=first_four(policy.max_wrong_blocks),
        first_round=first_checkpoint(policy.max_escapes, confidence) + LOWEST_PER_ROUND,
    )


@result_type
class Plan(Result):
    """Holds the result of `plan`: how many labels of each kind a rule needs, under `labels`.

    `changes_to_block` is the number of changes to label for a veto, and `changes_to_label` the
    number for a full proof. Both assume that the grader makes no error, and need `bad_share`.
    """

    schema: int = JSON_SCHEMA
    confidence: float
    validation_share: float
    labels: dict[str, LabelPlan]
    rule: str
    # The share of the labelled cases on which the rule proves its lines.
    evidence_share: float
    bad_share: float | None
    changes_to_block: int | None
    changes_to_label: int | None
    budget: BudgetPlan | None = None

    @property
    def uses_every_label(self) -> bool:
        return self.evidence_share == 1


_ERRORS_SHOWN = (0, 1, 2, 5)


_MOST_LABELS = 10**9


def _scaled(count: int | None, part: float | None) -> int | None:
    return None if count is None or not part else math.ceil(round(count / part, 9))


def _label_plan(
    rule: Rule,
    confidence: float,
    part: float,
    tolerance: float,
    available: int | None,
    label_share: float | None,
) -> LabelPlan:
    """Plans for one kind of label, of which the rule certifies on the share `part`."""
    held = None if available is None else int(round(available * part, 9))

    def need(errors: int) -> Need:
        clean = rule.groups_needed(Ratio.of_singles([1] * errors), tolerance, confidence)
        cases = None if clean is None else clean + errors
        bound = None
        if held and held >= errors:
            bound = optional(rule.bound_of_singles(errors, held, confidence))
        in_all = _scaled(cases, part)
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


def plan_labels(
    policy: Policy,
    gate: GatePolicy,
    *,
    fails: int | None,
    passes: int | None,
    bad_share: float | None,
    validation_share: float,
    confidence: float,
) -> Plan:
    Resampling(confidence=confidence)
    found = rule_named(policy.rule)
    part = share(validation_share, "validation_share", ends=False)
    for name, count in (("fails", fails), ("passes", passes)):
        whole_number(count or 0, name, 0, _MOST_LABELS)
    good_share = None if bad_share is None else 1 - share(bad_share, "bad_share", ends=False)
    plan_for = partial(_label_plan, found, confidence, found.evidence_share(part))
    labels = {
        "fail": plan_for(policy.max_false_pass, fails, bad_share),
        "pass": plan_for(policy.max_false_fail, passes, good_share),
    }
    for_bad, for_good = (label.needs[0].changes for label in labels.values())
    both = max(for_bad, for_good) if for_bad and for_good else None
    budget = plan_budget(gate, confidence) if policy.rule == "budget" else None
    return Plan(
        confidence=confidence,
        validation_share=part,
        labels=labels,
        rule=policy.rule,
        evidence_share=found.evidence_share(part),
        bad_share=bad_share,
        changes_to_block=budget.first_round if budget else for_good,
        changes_to_label=budget.first_round if budget else both,
        budget=budget,
    )
