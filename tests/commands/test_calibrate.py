"""Lines, bounds and verdicts, with the faults that other tools have shipped."""

import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.isotonic import IsotonicRegression

import jevcal
from support import both_sides, calibrated, codes, frame_of, messages, noisy_rows, rows_of

SAFE_PASSES = [0.99] * 40


def tuning(fails, passes, **options):
    return calibrated(rows_of(fails, passes, split="tuning"), **options)


def validating(fails, passes=SAFE_PASSES, **options):
    """At the starting lines, 0.9 and 0.5."""
    return calibrated(
        rows_of([0.1], [0.99], prefix="t", split="tuning")
        + rows_of(fails, passes, split="validation"),
        **options,
    )


def test_no_errors_is_not_no_uncertainty():
    rate = validating([0.1] * 20).validation.false_pass_rate
    assert (rate.count, rate.of, rate.upper_bound) == (0, 20, pytest.approx(0.1391, abs=1e-4))
    assert rate.high == pytest.approx(stats.binomtest(0, 20).proportion_ci().high)


@pytest.mark.parametrize(("fails", "verdict", "needed"), [(67, "unproven", 1), (68, "proven", 0)])
def test_five_percent_takes_68_clean_fails(fails, verdict, needed):
    found = validating([0.1] * fails)
    assert (found.verdict, found.labels_needed) == (verdict, {"fail": needed, "pass": 0})


def test_a_tolerance_of_zero_is_used_and_never_proven():
    found = validating([0.1] * 500, max_false_pass=0)
    assert (found.max_false_pass, found.verdict, found.labels_needed["fail"]) == (
        0,
        "unproven",
        None,
    )


def test_a_rate_certainly_above_its_tolerance_fails():
    found = validating([0.95] * 10 + [0.1] * 30, rule="observed")
    assert (found.verdict, found.reasons[0].code) == ("failed", "false_pass_above_tolerance")


def test_escalation_needs_a_budget_past_half_and_fails_over_one():
    fails, passes = [0.1] * 35 + [0.7] * 40, [0.99] * 35 + [0.7] * 40
    assert codes(validating(fails, passes).reasons) == ["too_few_decided"]
    assert validating(fails, passes, max_escalation=0.6).verdict == "proven"
    assert validating(fails, passes, max_escalation=0.4).verdict == "failed"


def test_a_case_is_decided_only_if_all_its_runs_are():
    measures = validating([[0.1, 0.1]], [[0.99, 0.89]]).validation
    assert (measures.escalated_cases, measures.band_rate.value, measures.agreement.of) == (
        ("pass0",),
        0.25,
        3,
    )


def test_one_error_does_not_tighten_a_bound():
    def bound(first):
        rows = rows_of([first] + [0.1] * 99, split="validation")
        rows += [
            row for g in "abc" for row in rows_of([0.1] * 50, prefix=g, group=g, split="validation")
        ]
        return calibrated(rows + rows_of([0.1], [0.99], prefix="t", split="tuning"))

    clean, one = bound(0.1), bound(0.95)
    assert (
        one.validation.false_pass_rate.upper_bound >= clean.validation.false_pass_rate.upper_bound
    )


@pytest.mark.parametrize("rule", ["anytime", "observed"])
@pytest.mark.parametrize("kind", ["constant", "noise", "inverted"])
def test_a_useless_grader_is_never_proven(kind, rule):
    draw = random.Random(0)
    change = {
        "constant": lambda _: 0.7,
        "noise": lambda _: round(draw.random(), 2),
        "inverted": lambda p: round(1 - p, 2),
    }[kind]
    found = calibrated(
        [row | {"probability": change(row["probability"])} for row in noisy_rows(2000, runs=1)],
        rule=rule,
    )
    assert found.verdict != "proven"
    assert ("inverted" in codes(found.warnings)) == (kind == "inverted")


def test_error_rows_are_named_and_never_turn_a_gate_green():
    found = validating([None] * 70)
    assert (found.verdict, found.validation.false_pass_rate.value, found.validation.missing) == (
        "unproven",
        None,
        70,
    )
    assert "fail0" in found.reasons[0].message
    assert validating([0.1] * 70 + [[0.1, None]]).verdict == "unproven"


def test_only_passing_labels_give_null_with_a_reason():
    measures = tuning([], [0.8] * 6).tuning
    assert (measures.brier, measures.false_pass_rate.value) == (pytest.approx(0.04), None)
    assert "labelled fail" in measures.false_pass_rate.reason


@pytest.mark.parametrize("seed", range(4))
def test_ties_do_not_break_the_tolerance(seed):
    rows = rows_of([0.8, 0.8, 0.8, 0.1], [0.8, 0.9], split="tuning")
    random.Random(seed).shuffle(rows)
    assert calibrated(rows, rule="observed", max_false_pass=0.25).pass_line == 0.81


def test_lines_that_cross_become_one_cutoff():
    found = tuning([0.1, 0.2], [0.8, 0.9], rule="observed", max_false_pass=0.5, max_false_fail=0.5)
    assert found.pass_line == found.fail_line == 0.5
    assert (found.tuning.agreement.value, found.tuning.escalation_rate.value) == (1, 0)


def test_no_possible_pass_line_fails_and_escalates():
    found = validating([1.0] * 20, [1.0] * 20)
    assert (found.pass_line, found.verdict, found.evidence.escalation_rate.value) == (
        None,
        "failed",
        1,
    )


def test_end_points_fall_inside_the_bins():
    measures = tuning([0.0, 1.0], [0.92]).tuning
    assert [b.count for b in measures.reliability if b.count] == [1, 2]
    assert measures.calibration_error == pytest.approx(0.3067, abs=1e-4)


def test_groups_stay_whole():
    found = calibrated(rows_of([0.1, 0.1], group="a") + rows_of([], [0.9, 0.9]))
    assert sorted([found.tuning.fail_cases, found.validation.fail_cases]) == [0, 2]


def test_validation_does_not_leak_into_tuning():
    fixed, held = (
        noisy_rows(400, seed=seed, prefix=side, split=side)
        for seed, side in enumerate(("tuning", "validation"))
    )
    flipped = [row | {"label": "pass" if row["label"] == "fail" else "fail"} for row in held]
    first, second = (calibrated(fixed + each, rule="observed") for each in (held, flipped))
    assert (first.lines, first.baseline_rate) == (second.lines, second.baseline_rate)
    assert second.verdict == "failed"


def test_the_split_ignores_row_order_and_grades_but_not_the_seed():
    rows = noisy_rows(60)
    undecided = [row | {"probability": 0.7} for row in rows]
    first, second, third = (
        calibrated(given, seed=seed).validation.escalated_cases
        for given, seed in ((undecided, 0), (undecided[::-1], 0), (undecided, 1))
    )
    assert first == second != third
    assert set(calibrated(rows).validation.escalated_cases) <= set(first)
    assert len(first) == 30


@given(st.integers(0, 1000), st.sampled_from([20, 300]), st.sampled_from(["anytime", "observed"]))
def test_the_two_polarities_mirror_each_other(seed, count, rule):
    rows = noisy_rows(count, seed=seed, lean=1)
    straight = calibrated(rows, rule=rule)
    mirrored = calibrated(
        [row | {"probability": round(1 - row["probability"], 2)} for row in rows], "fail", rule=rule
    )
    if straight.pass_line != straight.fail_line:
        assert [
            line and round(1 - line, 2) for line in (straight.pass_line, straight.fail_line)
        ] == pytest.approx([mirrored.pass_line, mirrored.fail_line])
        assert straight.validation.false_pass_cases == mirrored.validation.false_pass_cases
    assert straight.validation.brier == pytest.approx(mirrored.validation.brier)


def test_with_no_labels_there_is_only_a_distribution():
    found = calibrated(
        [{"case_id": n, "question": "q", "probability": p} for n, p in enumerate([0.9, 0.8])]
    )
    assert (found.verdict, found.pass_line, found.distribution.maximum) == ("unproven", None, 0.9)


def test_tuning_only_shows_nothing_of_validation():
    rows = rows_of([0.1], [0.9], split="tuning") + rows_of(
        [0.99], [0.2], prefix="secret", split="validation"
    )
    result = jevcal.calibrate(frame_of(rows), yes_means="pass", tuning_only=True)
    assert result.questions["q"].validation is None
    assert "secret" not in str(result.to_dict())


def test_recalibration_is_fitted_on_tuning_and_scored_on_validation():
    sides = [
        noisy_rows(300, seed=n, scale=0.3, prefix=side, split=side)
        for n, side in enumerate(("tuning", "validation"))
    ]
    (x, y), (held_x, held_y) = (
        np.array([[r["probability"], r["label"] == "pass"] for r in rows]).T for rows in sides
    )
    expected = np.mean(
        (IsotonicRegression(out_of_bounds="clip").fit(x, y).predict(held_x) - held_y) ** 2
    )
    raw, isotonic, sigmoid = (
        calibrated(sides[0] + sides[1], recalibrate=m) for m in (None, "isotonic", "sigmoid")
    )
    assert isotonic.recalibration.brier == pytest.approx(expected)
    assert sigmoid.recalibration.brier < sigmoid.recalibration.raw_brier / 2
    assert raw.lines == isotonic.lines == sigmoid.lines


def test_a_late_refusal_does_not_erase_a_false_pass():
    rows = both_sides([0.1] * 60, SAFE_PASSES) + rows_of(
        [[0.99, None]], split="validation", error="blocked"
    )
    measures = calibrated(rows).validation
    assert (measures.false_pass_cases, measures.refused_cases, measures.missing) == (
        ("fail0",),
        (),
        0,
    )


def test_labelled_cases_with_no_rows_at_all_prevent_proof():
    rows, lost = both_sides([0.1] * 70, SAFE_PASSES, model="b"), rows_of([0.1], model="a")
    assert calibrated(rows).verdict == "proven"
    for found in (
        calibrated(rows + lost, model="b"),
        calibrated(rows, labels=frame_of(rows + lost)),
    ):
        assert (found.verdict, codes(found.reasons)) == ("unproven", ["missing_grades"])


def test_a_tables_known_bad_case_must_be_labelled_fail_and_failed():
    rows = both_sides([0.1] * 60, SAFE_PASSES)
    assert calibrated(rows + rows_of([0.99], origin="Known bad")).verdict == "failed"
    for label in (None, "pass"):
        with pytest.raises(jevcal.InputError, match="needs a fail label"):
            calibrated(rows + rows_of([0.99], origin="known_bad", label=label))


def test_uneven_runs_are_pointed_out():
    assert "A case with more runs weighs more" in messages(tuning([0.1], [[0.9, 0.9]]).warnings)


def test_cases_are_counted_by_label_and_by_whether_they_have_a_grade():
    found = calibrated(rows_of([0.1, None], [0.9, 0.9, 0.9, None]), rule="exact").evidence
    assert (found.fail_cases, found.graded_fail_cases) == (2, 1)
    assert (found.pass_cases, found.graded_pass_cases) == (4, 3)
