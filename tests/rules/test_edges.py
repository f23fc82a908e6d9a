"""Ties, empty sides and the ends of a range, in choosing lines and in watching them."""

import numpy as np
import pytest

import jevcal
from jevcal.certify import drift
from jevcal.certify.evidence import select_evidence
from jevcal.certify.whole_gate import Cap
from jevcal.gate.lines import Lines
from jevcal.rules.line_errors import LineErrors
from jevcal.rules.line_search import Searches, midway
from jevcal.rules.policy import Policy
from jevcal.rules.rule import rule_named
from jevcal.rules.sequential import _with_provisional
from jevcal.stats.arrays import GRID, NO
from jevcal.stats.rates import Ratio
from support import both_sides, calibrated, codes, frame_of, rows_of


def evidence(fails, passes):
    result = jevcal.calibrate(frame_of(rows_of(fails, passes)), yes_means="pass", rule="exact")
    return select_evidence(result._dataset.by_question["q"])


def lines_of(found):
    return found.lines.pass_line, found.lines.fail_line


@pytest.mark.parametrize(("yes_means", "expected"), [("pass", 0.42), ("fail", 0.41)])
def test_of_two_cutoffs_equally_near_the_middle_the_one_that_passes_less(yes_means, expected):
    assert midway(GRID, 0.40, 0.43, yes_means) == expected


def test_a_cutoff_between_neighbours_is_one_of_them():
    candidates = np.array([0.1, 0.2, 0.3, 0.4])
    assert [midway(candidates, 0.2, 0.3, means) for means in ("pass", "fail")] == [0.3, 0.2]


@pytest.mark.parametrize(
    ("fails", "passes", "cutoff"), [([], [0.99] * 9, 0.9), ([0.01] * 9, [], 0.5)]
)
def test_where_lines_cross_a_side_with_no_labels_keeps_its_start(fails, passes, cutoff):
    assert lines_of(calibrated(both_sides(fails, passes), rule="observed")) == (cutoff, cutoff)


def test_provisional_lines_start_where_the_team_says():
    found = calibrated(
        rows_of([0.1], [0.99]), rule="exact", start_pass_line=0.8, start_fail_line=0.3
    )
    assert lines_of(found) == (0.8, 0.3)


def test_a_provisional_pass_line_stays_clear_of_a_certified_fail_line():
    rows = rows_of([0.6] * 5, [0.95] * 60)
    found = calibrated(rows, rule="exact", start_pass_line=0.55)
    assert found.may_block
    assert found.lines.fail_line == 0.6 < found.lines.pass_line


@pytest.mark.parametrize("rule", ["exact", "anytime"])
def test_a_tolerance_of_one_allows_anything_and_one_of_zero_is_never_proven(rule):
    rows = rows_of([0.1] * 80, [0.95] * 80)
    assert calibrated(rows, rule=rule, max_false_pass=1).may_approve
    never = calibrated(rows, rule=rule, max_false_pass=0)
    assert (never.may_approve, never.labels_needed["fail"]) == (False, None)


@pytest.mark.parametrize("rule", ["exact", "bounded"])
def test_groups_still_needed_are_of_the_median_size_of_those_with_runs(rule):
    def needed(sizes):
        wrong = [400] + [0] * (len(sizes) - 1)
        errors = Ratio(np.array(wrong, float), np.array(sizes, float))
        return rule_named(rule).groups_needed(errors, 0.05, 0.95)

    assert needed([400, 4, 4]) == needed([400, 4, 4, 0, 0, 0, 0])
    assert needed([400, 4, 4]) < needed([400, 2, 2]) < needed([400, 1, 1])


def test_a_grade_on_the_line_is_an_error_at_that_line():
    found = calibrated(rows_of([0.1] * 80 + [1.0], [0.95] * 80 + [0.0]), rule="exact")
    clean = calibrated(rows_of([0.1] * 81, [0.95] * 81), rule="exact")
    for name, tolerance in found.proven_tolerances.items():
        assert tolerance > clean.proven_tolerances[name]


def test_cases_are_counted_by_label_and_by_whether_they_have_a_grade():
    found = calibrated(rows_of([0.1, None], [0.9, 0.9, 0.9, None]), rule="exact").evidence
    assert (found.fail_cases, found.graded_fail_cases) == (2, 1)
    assert (found.pass_cases, found.graded_pass_cases) == (4, 3)


def test_a_cap_leaves_a_stricter_line_and_tightens_a_looser_one():
    cap = Cap(tolerance=0.1, questions=("q",), line=0.3, upper_bound=0.1, labels_needed=0)
    capped = [cap.applied_to(Lines("pass", 0.9, line)).fail_line for line in (0.2, 0.3, 0.4)]
    assert capped == [0.2, 0.3, 0.3]


def drift_in(fails, passes, mode):
    sample = evidence(fails, passes).certified_on
    return list(drift.over_tolerance(sample, Lines("pass", 0.9, 0.5), Policy(), mode))


def test_a_rate_drifts_only_past_its_tolerance_among_its_own_label():
    def fails(wrong):
        return [0.95] * wrong + [0.1] * (20 - wrong)

    def passes(wrong):
        return [0.1] * wrong + [0.95] * (100 - wrong)

    assert drift_in(fails(1), passes(10), "block") == []
    assert drift_in(fails(2), passes(11), "block") == [
        "false passes are 10%, over the tolerance of 5%",
        "false fails are 11%, over the tolerance of 10%",
    ]
    assert drift_in(fails(2), passes(10), "veto") == []


def test_a_known_bad_case_is_out_of_reach_only_if_no_line_could_fail_it():
    def verdict(grade, passes):
        rows = rows_of([0.05] * 80, passes, origin="")
        found = calibrated(rows + rows_of([grade], prefix="k", origin="known_bad"), rule="exact")
        return "known_bad_out_of_reach" in codes(found.reasons)

    assert verdict(0.99, [0.95] * 80)
    assert not verdict(0.7, [0.95] * 5)
    assert not verdict(0.99, [])


def provisional(fails, passes, policy, **certified):
    cases = evidence(fails, passes)
    searches = Searches(cases.certified_on, "pass", policy)
    return _with_provisional(
        searches, LineErrors(cases, NO), **{"yes": None, "no": None} | certified
    )


def test_a_provisional_line_gives_way_to_a_certified_one_that_it_would_cross():
    assert provisional([0.1], [0.95], Policy(), yes=0.3) == (0.3, 0.3)
    assert provisional([0.1], [0.99], Policy(), no=0.95) == (0.96, 0.95)


def test_the_loosest_candidate_is_tried_though_no_case_lies_below_it():
    searches = Searches(evidence([0.5], [0.9]).certified_on, "pass", Policy(max_false_pass=1))
    assert searches.yes.observed().line == 0


def test_a_gate_that_decides_nothing_is_unproven_whatever_the_budget():
    found = calibrated(rows_of([0.7], [0.7]), rule="exact", max_escalation=1)
    assert "too_few_decided" in codes(found.reasons)


@pytest.mark.parametrize(("validation", "pass_line"), [(20_000, 0.11), (400, 0.61)])
def test_a_larger_validation_side_lets_tuning_allow_more_errors(validation, pass_line):
    """Five errors in 200 don't prove 5% on tuning itself."""
    rows = rows_of([0.1] * 195 + [0.6] * 5, [0.05] * 30 + [0.95] * 170, split="tuning")
    rows += rows_of([0.1] * validation, [0.95] * 60, prefix="v", split="validation")
    assert calibrated(rows).lines.pass_line == pass_line
