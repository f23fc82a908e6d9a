"""Choosing lines at ties, on empty sides and at the ends of the range."""

import numpy as np
import pytest

import jevcal
from jevcal.calibration.evidence import select_evidence
from jevcal.calibration.rules.line_errors import LineErrors
from jevcal.calibration.rules.line_search import Searches, midway
from jevcal.calibration.rules.sequential import _with_provisional
from jevcal.model.policy import Policy
from jevcal.stats.arrays import GRID, NO
from support import both_sides, calibrated, frame_of, rows_of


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


def test_a_grade_on_the_line_is_an_error_at_that_line():
    found = calibrated(rows_of([0.1] * 80 + [1.0], [0.95] * 80 + [0.0]), rule="exact")
    clean = calibrated(rows_of([0.1] * 81, [0.95] * 81), rule="exact")
    for name, tolerance in found.proven_tolerances.items():
        assert tolerance > clean.proven_tolerances[name]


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
    assert searches.yes.observed() == 0
