"""What stands in the way of blocking and approving, and the bounds behind each claim."""

from dataclasses import fields

import numpy as np
import pytest
from scipy.stats import beta

from jevcal.base.reasons import Reason
from jevcal.calibration.rules.certificate import Certificate, Obstacle
from jevcal.calibration.rules.rule import rule_named
from jevcal.stats.lines import ByVerdict
from jevcal.stats.walk import Shares
from support import calibrated, codes, rows_of


@pytest.mark.parametrize("rule", ["exact", "anytime"])
def test_a_tolerance_of_one_allows_anything_and_one_of_zero_is_never_proven(rule):
    rows = rows_of([0.1] * 80, [0.95] * 80)
    assert calibrated(rows, rule=rule, max_false_pass=1).may_approve
    never = calibrated(rows, rule=rule, max_false_pass=0)
    assert (never.may_approve, never.labels_needed["fail"]) == (False, None)


def test_a_known_bad_case_is_out_of_reach_only_if_no_line_could_fail_it():
    def verdict(grade, passes):
        rows = rows_of([0.05] * 80, passes, origin="")
        found = calibrated(rows + rows_of([grade], prefix="k", origin="known_bad"), rule="exact")
        return "known_bad_out_of_reach" in codes(found.reasons)

    assert verdict(0.99, [0.95] * 80)
    assert not verdict(0.7, [0.95] * 5)
    assert not verdict(0.99, [])


def test_a_gate_that_decides_nothing_is_unproven_whatever_the_budget():
    found = calibrated(rows_of([0.7], [0.7]), rule="exact", max_escalation=1)
    assert "too_few_decided" in codes(found.reasons)


def test_the_bound_that_plan_shows_is_the_one_that_its_rule_certifies():
    assert rule_named("exact").bound_of_singles(3, 80, 0.95) == pytest.approx(beta.ppf(0.95, 4, 77))
    rows = rows_of([0.1], [0.9], prefix="t", split="tuning")
    rows += rows_of([0.99] * 3 + [0.01] * 77, [0.99], split="validation")
    certified = calibrated(rows, rule="observed").evidence.false_pass_rate.upper_bound
    assert rule_named("observed").bound_of_singles(3, 80, 0.95) == pytest.approx(certified)


def test_a_slipped_known_bad_case_is_named():
    rows = rows_of([0.05] * 80, [0.95] * 80, origin="") + rows_of(
        [0.99], prefix="k", origin="known_bad"
    )
    assert "1 known-bad case: kfail0" in calibrated(rows).reasons[1].message


def test_withholding_takes_both_claims_and_only_ever_lowers_a_verdict():
    def withheld(*obstacles):
        details = dict.fromkeys((field.name for field in fields(Certificate)), (0, 0))
        given = Certificate(**details | {"obstacles": obstacles, "bounds": ByVerdict(0, 0)})
        found = given.withheld(Reason("ledger_incomplete", ""))
        return found.verdict, found.grants("block"), found.grants("approve")

    assert withheld() == ("unproven", False, False)
    final = Obstacle(Reason("escalation_over_budget", ""), (), is_final=True)
    assert withheld(final) == ("failed", False, False)


@pytest.mark.parametrize("name", ["exact", "anytime"])
@pytest.mark.parametrize("errors", [2, 40])
def test_the_reported_bound_is_a_tolerance_that_holds(name, errors):
    rule = rule_named(name)
    shares = Shares(np.ones(errors), np.ones(errors)).with_clean_groups(40 - errors)
    bound = rule.least_tolerance(shares, 0.95)
    assert bound == 1 if errors == 40 else rule.holds(shares, bound, 0.95)
