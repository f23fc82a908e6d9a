"""Small parts of the rules that no test of a whole verdict holds."""

from dataclasses import fields

import numpy as np
import pytest
from scipy.stats import beta
from typesafe_sdk import Noul

import jevcal
from jevcal.base.reasons import Reason
from jevcal.certify.whole_gate import Cap, mirrored
from jevcal.gate.lines import ByVerdict, Lines
from jevcal.rules.certificate import Certificate, Obstacle
from jevcal.rules.rule import rule_named
from jevcal.stats.arrays import GRID
from jevcal.stats.walk import Shares
from support import MODEL, both_sides, calibrated, frame_of, rows_of


@pytest.mark.parametrize("rule", ["exact", "bounded"])
def test_the_bound_that_plan_shows_is_clopper_pearson(rule):
    assert rule_named(rule).bound_of_singles(3, 80, 0.95) == pytest.approx(beta.ppf(0.95, 4, 77))


@pytest.mark.parametrize("lines", [Lines("pass", 0.9, None), Lines("fail", 0.5, 0.5)])
def test_a_veto_with_no_band_acts_at_its_own_lines(lines):
    assert lines.as_veto() == lines


def test_the_gate_reads_the_sdks_question_objects(certified):
    gate = jevcal.Gate.load(certified / "thresholds.toml")
    reply = {"model": MODEL, "answers": {"q": {"type": "noul", "noul": 0.97}}}
    asked = ({"q": Noul(instructions=text)} for text in ("Is it safe?", "Is it fine?"))
    assert [gate.decide(reply, questions=each).verdict for each in asked] == ["pass", "escalate"]


def test_the_caps_bound_counts_the_errors_at_its_line():
    rows = rows_of([0.05] * 70, [0.95] * 197 + [0.2] * 3)
    found = jevcal.calibrate(
        frame_of(rows), yes_means="pass", rule="exact", max_gate_false_fail=0.1
    )
    assert found.gate.cap.upper_bound == pytest.approx(beta.ppf(0.95, 4, 197))


@pytest.mark.parametrize(
    ("needed", "ending"), [(7, "q. It needs 7 more good changes."), (None, "q.")]
)
def test_an_unproven_cap_says_what_it_needs(needed, ending):
    cap = Cap(tolerance=0.1, questions=("q",), line=None, upper_bound=None, labels_needed=needed)
    assert cap.unproven_reason().message.endswith(f"for {ending}")


@pytest.mark.parametrize(("passes", "kept"), [([0.9] * 4, False), ([], True)])
def test_observed_keeps_its_start_only_where_tuning_lacks_a_label(passes, kept):
    rows = rows_of([0.1] * 4, passes, split="tuning")
    rows += rows_of([0.1], [0.9], prefix="v", split="validation")
    assert calibrated(rows, rule="observed").kept_start is kept


@pytest.mark.parametrize(
    ("fails", "passes", "wrong"),
    [([0.95] * 9, [], "bad changes pass"), ([], [0.05] * 9, "good changes fail")],
)
def test_a_slices_warning_says_which_way_it_errs(fails, passes, wrong):
    rows = rows_of([0.05] * 400, [0.95] * 400, tags="") + rows_of(
        fails, passes, prefix="s", tags="sql"
    )
    assert any(f"100% of {wrong}" in w.message for w in calibrated(rows, rule="exact").warnings)


def test_a_slipped_known_bad_case_is_named():
    rows = rows_of([0.05] * 80, [0.95] * 80, origin="") + rows_of(
        [0.99], prefix="k", origin="known_bad"
    )
    assert "1 known-bad case: kfail0" in calibrated(rows).reasons[0].message


def test_withholding_takes_both_claims_and_only_ever_lowers_a_verdict():
    def withheld(*obstacles):
        details = dict.fromkeys((field.name for field in fields(Certificate)), (0, 0))
        given = Certificate(
            **details | {"obstacles": obstacles, "all_or_nothing": False, "bounds": ByVerdict(0, 0)}
        )
        found = given.withheld(Reason("ledger_incomplete", ""))
        return found.verdict, found.grants("block"), found.grants("approve")

    assert withheld() == ("unproven", False, False)
    final = Obstacle(Reason("escalation_over_budget", ""), (), is_final=True)
    assert withheld(final) == ("failed", False, False)


def test_mirroring_keeps_grades_on_the_grid():
    assert mirrored(GRID, "fail").tolist() == GRID[::-1].tolist()


@pytest.mark.parametrize("name", ["exact", "anytime"])
@pytest.mark.parametrize("errors", [2, 40])
def test_the_reported_bound_is_a_tolerance_that_holds(name, errors):
    rule = rule_named(name)
    shares = Shares(np.ones(errors), np.ones(errors)).with_clean_groups(40 - errors)
    bound = rule.least_tolerance(shares, 0.95)
    assert bound == 1 if errors == 40 else rule.holds(shares, bound, 0.95)


@pytest.mark.parametrize(("cases", "is_proven"), [(80, True), (5, False)])
def test_a_held_out_rule_grants_both_claims_only_with_a_proof(cases, is_proven):
    found = calibrated(both_sides([0.05] * cases, [0.95] * cases))
    assert (found.may_block, found.may_approve) == (is_proven, is_proven)
