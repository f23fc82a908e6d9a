"""The rules `exact` and `anytime`, against a slow twin, closed forms and SciPy."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jevcal
from support import both_sides, calibrated, cli, codes, noisy_rows, rows_of

BETS = {0: 0.5, 0.25: 0.25, 0.5: 0.15, 0.75: 0.07, 0.9: 0.03}
RULES = ["exact", "anytime"]


def holds(rule, groups, is_wrong, tolerance):
    """`groups` lists each group's runs."""
    shares = [sum(map(is_wrong, runs)) / len(runs) for runs in groups]
    runs = [grade for group in groups for grade in group]
    if sum(map(is_wrong, runs)) / len(runs) > tolerance:
        return False
    if rule == "exact":
        total = sum(shares)
        return (
            total < len(shares)
            and stats.beta.ppf(0.95, total + 1, len(shares) - total) <= tolerance
        )
    return (
        sum(
            weight
            * math.prod(x * c + (1 - x) * (1 - c * tolerance) / (1 - tolerance) for x in shares)
            for c, weight in BETS.items()
        )
        >= 20
    )


def slow_line(rule, groups, others, candidates, *, sign, tolerance, start):
    """The certified line, or None. `sign` is 1 for the line that is strictest when highest."""
    reached = None
    for line in sorted(candidates, key=lambda value: -sign * value):
        if not holds(rule, groups, lambda grade, line=line: sign * grade >= sign * line, tolerance):
            break
        reached = line
    if reached is None or sign * reached >= sign * start:
        return reached
    right = [grade for runs in others for grade in runs if sign * grade >= sign * reached]
    return min([*right, start], key=lambda value: sign * value)


@given(
    st.integers(0, 10**6),
    st.sampled_from(RULES),
    st.sampled_from([2, 9]),
    st.sampled_from([0.15, 0.3]),
)
def test_the_walk_finds_the_lines_of_a_slow_twin(seed, rule, digits, tolerance):
    random = np.random.default_rng(seed)
    bad, good = (
        [
            np.clip(random.normal(random.normal(mean, 0.2), 0.05, random.integers(1, 4)), 0, 1)
            .round(digits)
            .tolist()
            for _ in range(random.integers(8, 30))
        ]
        for mean in (0.35, 0.65)
    )
    rows = [
        {
            "case_id": f"{label}{n}-{k}",
            "question": "q",
            "group": f"{label}{n}",
            "probability": grade,
            "label": label,
        }
        for label, groups in (("fail", bad), ("pass", good))
        for n, runs in enumerate(groups)
        for k, grade in enumerate(runs)
    ]
    found = calibrated(
        rows, rule=rule, max_false_pass=tolerance, max_false_fail=tolerance, resamples=1
    )
    candidates = {k / 100 for k in range(101)} | {row["probability"] for row in rows}
    high = slow_line(rule, bad, good, candidates, sign=1, tolerance=tolerance, start=0.9)
    low = slow_line(rule, good, bad, candidates, sign=-1, tolerance=tolerance, start=0.5)
    if high is not None and low is not None and low > high:
        middle = (high + low) / 2
        high = low = min(sorted(candidates, reverse=True), key=lambda c: round(abs(c - middle), 14))
    for line, expected, rate in (
        (found.pass_line, high, found.evidence.false_pass_rate),
        (found.fail_line, low, found.evidence.false_fail_rate),
    ):
        assert (line is not None and rate.upper_bound <= tolerance) == (expected is not None)
        assert expected in (None, line)


@pytest.mark.parametrize("seed", range(5))
def test_exact_agrees_with_binomial_tests_in_scipy(seed):
    rows = noisy_rows(600, seed=seed, runs=1, lean=1.0)
    bad = np.array([row["probability"] for row in rows if row["label"] == "fail"])
    passed = ((line, int((bad >= line).sum())) for line in np.arange(100, -1, -1) / 100)
    held = itertools.takewhile(
        lambda pair: stats.binomtest(pair[1], len(bad), 0.05, alternative="less").pvalue <= 0.05,
        passed,
    )
    *_, (line, errors) = held
    # With the start at its loosest, no line is pulled back.
    found = calibrated(rows, rule="exact", start_pass_line=0, start_fail_line=0)
    bound = stats.binomtest(errors, len(bad), alternative="less").proportion_ci().high
    assert found.pass_line == line
    assert found.evidence.false_pass_rate.upper_bound == pytest.approx(bound)


def test_sixty_bad_and_a_hundred_good():
    rows = rows_of([0.1] * 60, [0.8] * 100)
    found = calibrated(rows, rule="exact")
    assert (found.verdict, found.pass_line, found.fail_line, found.mode) == (
        "proven",
        0.8,
        0.5,
        "block",
    )
    assert (found.evidence.cases, codes(found.reasons)) == (
        160,
        ["note"],
    )
    found = calibrated(rows, rule="anytime")
    assert (found.verdict, found.may_block, found.may_approve, found.mode) == (
        "unproven",
        True,
        False,
        "veto",
    )
    assert (found.pass_line, found.fail_line) == (0.9, 0.5)
    assert found.labels_needed == {"fail": 8, "pass": 0}
    assert "8 more bad cases" in found.next_step


@pytest.mark.parametrize(
    ("rule", "tolerance", "needed"),
    [
        ("exact", 0.1, [29, 46, 61]),
        ("exact", 0.05, [59, 93, 124]),
        ("exact", 0.01, [299, 473, 628]),
        ("anytime", 0.1, [33, 71, 89]),
        ("anytime", 0.05, [68, 145, 181]),
        ("anytime", 0.01, [343, 740, 919]),
    ],
)
def test_the_groups_needed_are_what_plan_says_and_what_calibrate_takes(rule, tolerance, needed):
    planned = jevcal.plan(rule=rule, max_false_pass=tolerance).labels["fail"].needs
    assert [need.in_all for need in planned[:3]] == needed
    for count, is_enough in ((needed[1] - 1, False), (needed[1], True)):
        rows = rows_of([0.99] + [0.1] * (count - 1), [0.95] * 50)
        assert calibrated(rows, rule=rule, max_false_pass=tolerance).may_approve == is_enough


def test_plan_gives_the_changes_to_label_and_what_a_small_set_proves():
    options = "plan", "--rule", "exact", "--bad-share", 0.2, "--fails", 20
    found = cli(*options, "--json").json
    assert (found["changes_to_label"], found["changes_to_block"]) == (295, 37)
    assert found["labels"]["fail"]["needs"][0]["proven_by_available"] == pytest.approx(
        1 - 0.05 ** (1 / 20)
    )
    assert "37 changes to block bad ones, and 295 changes" in cli(*options).out


@given(st.integers(0, 1000), st.sampled_from([40, 300]), st.sampled_from(RULES))
def test_the_two_polarities_mirror_each_other(seed, count, rule):
    rows = noisy_rows(count, seed=seed, runs=2, lean=1.2)
    flipped = [row | {"probability": round(1 - row["probability"], 2)} for row in rows]
    one = calibrated(rows, rule=rule, resamples=1)
    other = calibrated(flipped, "fail", rule=rule, resamples=1)
    # Where lines meet, yes wins a grade on them, which no mirror can keep.
    if one.pass_line != one.fail_line and other.pass_line != other.fail_line:
        assert [round(1 - line, 2) for line in (other.pass_line, other.fail_line)] == [
            one.pass_line,
            one.fail_line,
        ]
        assert (other.verdict, other.mode, other.labels_needed) == (
            one.verdict,
            one.mode,
            one.labels_needed,
        )


@pytest.mark.parametrize("rule", RULES)
def test_the_reported_bound_is_the_least_tolerance_that_holds(rule):
    rows = rows_of([0.1] * 30, [0.95] * 50)
    least = calibrated(rows, rule=rule).proven_tolerances["max_false_pass"]
    assert calibrated(rows, rule=rule, max_false_pass=least + 1e-9).verdict == "proven"
    assert calibrated(rows, rule=rule, max_false_pass=least - 1e-9).verdict == "unproven"


@pytest.mark.parametrize("rule", RULES)
def test_one_large_group_of_errors_counts_in_the_observed_rate(rule):
    rows = rows_of([0.1] * 200, [0.95] * 50) + rows_of([0.97] * 11, prefix="big", group="big")
    assert not calibrated(rows, rule=rule).may_approve
    assert calibrated(rows[:-1], rule=rule).may_approve


def test_only_rows_marked_as_tuning_and_unsampled_cases_are_no_evidence():
    rows = rows_of([0.1] * 58, [0.95] * 50)
    for extra in ({"split": "tuning"}, {"origin": "band"}, {"origin": "known_bad"}):
        assert not calibrated(rows + rows_of([0.1], prefix="x", **extra), rule="exact").may_approve
    assert calibrated(rows + rows_of([0.1], prefix="x"), rule="exact").may_approve


def test_a_missing_grade_withholds_both_claims_but_not_in_a_band_case():
    rows = rows_of([0.1] * 60, [0.95] * 50)
    for extra, claims in (
        ({}, False),
        ({"origin": "known_bad"}, False),
        ({"split": "tuning"}, False),
        ({"origin": "band"}, True),
    ):
        found = calibrated(rows + rows_of([None], prefix="x", **extra), rule="exact")
        assert (found.may_block, found.may_approve) == (claims, claims)


def test_blocking_must_beat_chance_on_real_changes():
    rows = rows_of([0.1], [0.95] * 50)
    planted = rows_of([0.1], prefix="k", origin="known_bad")
    assert "no_better_than_chance" in codes(calibrated(rows + planted, rule="exact").reasons)
    assert calibrated(rows + rows_of([0.1], prefix="k"), rule="exact").may_block


def test_a_line_is_not_pulled_back_past_a_known_bad_case():
    rows = rows_of([0.1] * 60, [0.95] * 50) + rows_of([0.6123], prefix="k", origin="known_bad")
    found = calibrated(rows, rule="exact")
    assert (found.verdict, found.fail_line) == ("proven", 0.6123)


@pytest.mark.parametrize(("planted", "verdict"), [(0.6, "unproven"), (0.96, "failed")])
def test_a_known_bad_case_fails_it_only_if_no_line_could_reach_it(planted, verdict):
    rows = rows_of([0.1] * 60, [0.55] + [0.95] * 39) + rows_of(
        [planted], prefix="k", origin="known_bad"
    )
    found = calibrated(rows, rule="exact")
    assert (found.verdict, found.may_block, found.may_approve) == (verdict, False, False)
    if verdict == "unproven":
        # At 1 error in 40, the exact bound is within 10% from 50 cases on.
        assert found.labels_needed == {"fail": 0, "pass": 10}


@pytest.mark.parametrize("yes_means", ["pass", "fail"])
def test_lines_that_cross_meet_where_a_known_bad_case_still_fails(yes_means):
    rows = rows_of([0.1] * 60, [0.55] + [0.95] * 99) + rows_of(
        [0.6], prefix="k", origin="known_bad"
    )
    if yes_means == "fail":
        rows = [row | {"probability": round(1 - row["probability"], 2)} for row in rows]
    assert calibrated(rows, yes_means, rule="exact").verdict == "proven"


def test_a_hopeless_band_fails_and_may_still_veto():
    found = calibrated(rows_of([0.1] * 30 + [0.7] * 70, [0.7] * 100), rule="exact")
    assert (found.verdict, found.mode) == ("failed", "veto")
    assert codes(found.reasons) == ["escalation_over_budget", "passes_nothing"]


@pytest.mark.parametrize(
    ("budget", "verdict"), [(0.25, "proven"), (0.24, "unproven"), (0.15, "failed")]
)
def test_escalation_is_held_to_its_budget(budget, verdict):
    rows = rows_of([0.1] * 75 + [0.7] * 25, [0.7] * 25 + [0.95] * 75)
    assert calibrated(rows, rule="exact", max_escalation=budget).verdict == verdict


def test_one_kind_of_label_is_unproven_and_never_failed():
    for rows, code in (
        (rows_of(passes=[0.7] * 99), "no_fail_labels"),
        (rows_of([0.7] * 99), "no_pass_labels"),
    ):
        found = calibrated(rows, rule="exact")
        assert (found.verdict, found.mode) == ("unproven", "shadow")
        assert code in codes(found.reasons)


def test_a_provisional_line_never_crosses_a_certified_one():
    found = calibrated(rows_of([0.93] * 5, [0.99] * 50), rule="exact", max_false_pass=0.01)
    assert (found.fail_line, found.pass_line, found.may_block) == (0.93, 0.94, True)
    found = calibrated(rows_of([0.01] * 60, [0.2] * 5), rule="exact")
    assert (found.fail_line, found.pass_line, found.may_approve) == (0.19, 0.2, True)


def test_tuning_only_proves_nothing_and_reads_no_validation():
    rows = both_sides([0.1] * 99, [0.95] * 99)
    found = calibrated(rows, rule="exact", tuning_only=True)
    assert (found.verdict, found.mode, found.evidence, found.validation) == (
        "unproven",
        "shadow",
        None,
        None,
    )
    spoilt = [row | {"probability": 0.5} if row["split"] == "validation" else row for row in rows]
    assert calibrated(spoilt, rule="exact", tuning_only=True).lines == found.lines
