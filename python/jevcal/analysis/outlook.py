"""Forecasts what the gate would do to a month's changes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from jevcal.base.errors import InputError
from jevcal.base.result import optional
from jevcal.base.validation import positive, share
from jevcal.calibration.budget import BudgetVerdict
from jevcal.calibration.gate_rates import GateRates
from jevcal.model.dataset import Dataset
from jevcal.stats.arrays import Floats
from jevcal.stats.quantiles import normal_quantile
from jevcal.stats.rates import Estimate, Rate, Ratio, without_resampling

# An array of three: a value, and the low and high ends of its interval.
Ends = Floats


@dataclass(frozen=True, kw_only=True)
class Flow:
    """Estimates where changes end up, the hours of review, and the grader's cost in dollars."""

    bad_let_through: Estimate | None
    good_blocked: Estimate | None
    to_a_person: Estimate | None
    review_hours: Estimate | None
    cost: Estimate | None


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """Says what the gate would do to a team's changes.

    `per_month` needs the share of bad changes, which is `given` or comes from the `journal`.
    """

    changes_per_month: float
    bad_share: Estimate | None
    bad_share_from: str | None
    review_minutes: float | None
    cost_per_month: Estimate | None
    per_month: Flow | None
    # Under `budget`, which bounds shares of all changes, there are only figures per month.
    per_100_bad: Flow | None
    per_100_good: Flow | None


@dataclass(frozen=True, kw_only=True)
class Traffic:
    changes_per_month: float | None = None
    bad_share: float | None = None
    review_minutes: float | None = None

    def __post_init__(self) -> None:
        for name in ("changes_per_month", "review_minutes"):
            if (value := getattr(self, name)) is not None:
                positive(value, name)
        if self.bad_share is not None:
            share(self.bad_share, "bad_share")
        if self.changes_per_month is None and (self.bad_share, self.review_minutes) != (None, None):
            raise InputError("--bad-share and --review-minutes need --changes-per-month.")


def _ends(rate: Rate) -> Ends:
    """Returns a rate's value and interval, which is 0 to 1 if the rate could not be measured."""
    return np.array([np.nan, 0, 1] if rate.value is None else [rate.value, rate.low, rate.high])


def _estimate(ends: Ends | None) -> Estimate | None:
    if ends is None:
        return None
    return Estimate(value=optional(ends[0]), low=float(ends[1]), high=float(ends[2]))


def _cost(costs: Sequence[float], confidence: float) -> Ends | None:
    if not costs:
        return None
    reach = normal_quantile((1 + confidence) / 2) * np.std(costs) / np.sqrt(len(costs))
    return np.asarray(np.maximum(np.mean(costs) + np.array([0, -reach, reach]), 0))


def _flow(
    gate: GateRates, changes: float, bad_share: Ends, cost: Ends | None, minutes: float | None
) -> Flow:
    """Estimates what the gate does to this many changes.

    Each interval combines the worst ends of its inputs' intervals, so it errs on the wide side.
    """

    def mixed(of_bad: Ends, of_good: Ends) -> Ends:
        # A kind of change that never comes adds nothing, even if its rate is unknown.
        bad, good = (
            np.where(weight[:, None] > 0, weight[:, None] * rate, 0)
            for weight, rate in ((bad_share, of_bad), (1 - bad_share, of_good))
        )
        each = changes * (bad + good)
        return np.array([each[0, 0], each[:, 1].min(), each[:, 2].max()])

    never = np.zeros(3)
    escalated = mixed(_ends(gate.bad_escalated_rate), _ends(gate.good_escalated_rate))
    return Flow(
        bad_let_through=_estimate(mixed(_ends(gate.unguarded_rate), never)),
        good_blocked=_estimate(mixed(never, _ends(gate.good_blocked_rate))),
        to_a_person=_estimate(escalated),
        review_hours=_estimate(None if minutes is None else escalated * minutes / 60),
        cost=_estimate(None if cost is None else cost * changes),
    )


def _sampled_share(dataset: Dataset, queued: Mapping[str, str], confidence: float) -> Rate | None:
    """Estimates the share of bad changes from the journal's labelled random sample."""
    labels = dataset.labels
    bad, good = labels.whole_changes([n for n, q in dataset.questions.items() if q.yes_means])
    picked = [state for state, why in queued.items() if why == "sampled"]
    sample = labels.cases.with_columns(bad=bad).filter(
        bad | good,
        pl.col("state_hash").is_in(picked),
        pl.col("origin") != "band",
    )
    found = sample.unique("state_hash", maintain_order=True)["bad"]
    return without_resampling(Ratio.of_singles(found), confidence) if len(found) else None


def budget_outlook(
    found: BudgetVerdict, traffic: Traffic, dataset: Dataset, confidence: float
) -> Outlook | None:
    """Scales the list's shares to a month. Of the errors, only the budgets are known."""
    if (changes := traffic.changes_per_month) is None:
        return None

    def within(budget: float, is_granted: bool) -> Estimate | None:
        return _estimate(np.array([np.nan, 0, changes * budget]) if is_granted else np.zeros(3))

    is_sent = np.arange(found.rows) < round(found.to_a_person_share * found.rows)
    sent = changes * _ends(without_resampling(Ratio.of_singles(is_sent), confidence))
    each_cost, minutes = _cost(dataset.provenance.costs, confidence), traffic.review_minutes
    month = Flow(
        bad_let_through=within(found.max_escapes, found.may_approve),
        good_blocked=within(found.max_wrong_blocks, found.may_block),
        to_a_person=_estimate(sent),
        review_hours=_estimate(None if minutes is None else sent * minutes / 60),
        cost=_estimate(None if each_cost is None else each_cost * changes),
    )
    return Outlook(
        changes_per_month=changes,
        bad_share=None,
        bad_share_from=None,
        review_minutes=minutes,
        cost_per_month=month.cost,
        per_month=month,
        per_100_bad=None,
        per_100_good=None,
    )


def monthly_outlook(
    gate: GateRates,
    traffic: Traffic,
    dataset: Dataset,
    queued: Mapping[str, str],
    confidence: float,
) -> Outlook | None:
    if traffic.changes_per_month is None:
        return None
    bad_share = source = None
    if traffic.bad_share is not None:
        bad_share = np.full(3, traffic.bad_share)
        source = "given"
    elif queued and (sampled := _sampled_share(dataset, queued, confidence)):
        bad_share = _ends(sampled)
        source = "journal"
    cost = _cost(dataset.provenance.costs, confidence)
    flow = partial(_flow, gate, cost=cost, minutes=traffic.review_minutes)
    return Outlook(
        changes_per_month=traffic.changes_per_month,
        bad_share=_estimate(bad_share),
        bad_share_from=source,
        review_minutes=traffic.review_minutes,
        cost_per_month=_estimate(None if cost is None else cost * traffic.changes_per_month),
        per_month=None if bad_share is None else flow(traffic.changes_per_month, bad_share),
        per_100_bad=flow(100, np.ones(3)),
        per_100_good=flow(100, np.zeros(3)),
    )
