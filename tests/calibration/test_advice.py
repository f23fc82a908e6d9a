"""Advice says whether the grader is too weak or the labels too few, and what would cure it."""

import math

import pytest

from support import calibrated, codes, noisy_rows, rows_of


def repeated(rows, needed):
    """Copies each label's cases until there are at least `needed` more of them."""
    grown = []
    for label, more in needed.items():
        own = [row for row in rows if row["label"] == label]
        for copy in range(1 + math.ceil(more / len(own))):
            grown += [row | {"case_id": f"{row['case_id']}-{copy}"} for row in own]
    return grown


@pytest.mark.parametrize(("cases", "lean", "seed"), [(60, 2, 0), (150, 1.2, 1), (250, 1, 2)])
def test_the_labels_asked_for_prove_a_grader_that_errs_as_before(cases, lean, seed):
    rows = noisy_rows(cases, lean=lean, seed=seed, runs=1)
    found = calibrated(rows)
    assert (found.verdict, "labels are too few" in found.explanation) == ("unproven", True)
    assert calibrated(repeated(rows, found.labels_needed)).verdict == "proven"


def test_errors_that_no_line_avoids_are_expected_among_the_new_labels_too():
    rows = rows_of([0.02] * 49 + [0.98], [0.98] * 150)
    asked = calibrated(rows).labels_needed["fail"]
    # With no new error, 145 cases would do. At one error in 50 they don't.
    assert asked > 145 - 50
    assert calibrated(repeated(rows, {"fail": 100, "pass": 0})).verdict == "unproven"
    assert calibrated(repeated(rows, {"fail": asked, "pass": 0})).verdict == "proven"


def test_a_flawless_grader_is_not_blamed_for_few_labels():
    found = calibrated(rows_of([0.02] * 40, [0.98] * 90))
    assert "made no error" in found.explanation
    assert found.explanation.endswith("too few to prove it: 40 bad cases.")
    assert found.next_step.startswith("Label 28 more bad cases.")


def test_groups_are_not_called_cases():
    rows = [row | {"group": row["case_id"][:5]} for row in rows_of([0.02] * 40, [0.98] * 90)]
    found = calibrated(rows)
    assert "40 bad cases in 10 groups and 90 good cases in 10 groups" in found.explanation
    assert "58 more bad cases and 23 more good cases, each from a new group" in found.next_step


@pytest.mark.parametrize(("lean", "words"), [(0.1, "little better than a coin"), (0.5, "too weak")])
def test_a_weak_grader_is_named_and_no_labels_are_asked_for(lean, words):
    found = calibrated(noisy_rows(2000, lean=lean, runs=1))
    assert (found.verdict, words in found.explanation) == ("failed", True)
    assert found.next_step.startswith("Reword")


def test_more_good_labels_are_asked_for_where_they_would_reach_a_known_bad_case():
    rows = rows_of([0.05] * 70, [0.97] * 68 + [0.1, 0.15])
    planted = rows_of([0.18], prefix="planted", origin="known_bad")
    found = calibrated(rows + planted)
    assert (found.may_block, found.labels_needed["pass"] > 0) == (False, True)
    assert calibrated(repeated(rows, found.labels_needed) + planted).verdict == "proven"


@pytest.mark.parametrize(("wrong", "mode"), [(19, "veto"), (20, "shadow")])
def test_a_veto_needs_most_of_its_fails_to_be_right(wrong, mode):
    found = calibrated(rows_of([0.05] * 20, [0.05] * wrong + [0.95] * 900))
    assert (found.verdict, found.mode) == ("unproven", mode)


def test_a_proven_question_whose_fails_are_mostly_wrong_says_so():
    found = calibrated(rows_of([0.05] * 70, [0.05] * 80 + [0.95] * 2000))
    assert (found.verdict, codes(found.warnings)) == ("proven", ["no_better_than_chance"])
