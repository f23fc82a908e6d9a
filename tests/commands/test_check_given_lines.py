"""`check` on a table, at lines that are given as options."""

import re

import pytest
from scipy.stats import beta

import jevcal
from support import cli, codes, frame_of, refusal, rows_of, write_csv

LINES = {"pass_line": 0.9, "fail_line": 0.1}
SOUND = rows_of([0.05] * 100, [0.95] * 100)


def checked(rows, **options):
    return jevcal.check(frame_of(rows), **{"yes_means": "pass"} | options)


def with_misses(count):
    return rows_of([0.95] * count + [0.05] * (200 - count), [0.95] * 100)


@pytest.mark.parametrize("misses", [4, 5])
def test_it_passes_only_while_the_bound_is_within_tolerance(misses):
    bound = beta.ppf(0.95, misses + 1, 200 - misses)
    result = checked(with_misses(misses), rule="exact", **LINES)
    assert result.questions["q"].evidence.false_pass_rate.upper_bound == pytest.approx(bound)
    assert result.passed == (bound <= 0.05) == (misses == 4)
    assert checked(with_misses(misses), rule="exact", max_false_pass=0.06, **LINES).passed
    assert checked(with_misses(misses), require="observed", **LINES).passed


def test_given_lines_are_judged_as_the_same_lines_are_once_saved(tmp_path):
    saved = jevcal.calibrate(frame_of(SOUND), yes_means="pass", resamples=10)
    saved.write_thresholds(path := tmp_path / "thresholds.toml")
    lines = {name: getattr(saved.questions["q"], name) for name in LINES}
    outcomes = []
    for misses in (0, 3, 6, 30):
        given, from_file = (
            checked(with_misses(misses), **o) for o in (lines, {"thresholds": path})
        )
        assert given.questions["q"].evidence == from_file.questions["q"].evidence
        assert given.questions["q"].causes == from_file.questions["q"].causes
        outcomes.append(given.passed)
    assert (outcomes[0], outcomes[-1]) == (True, False)


@pytest.mark.parametrize("yes_means", ["pass", "fail"])
@pytest.mark.parametrize(("line", "errors"), [("pass_line", (3, 0)), ("fail_line", (0, 2))])
def test_one_line_is_a_cutoff_that_keeps_the_grades_on_it(yes_means, line, errors):
    bad, good = (0.49, 0.51) if yes_means == "pass" else (0.51, 0.49)
    rows = rows_of([0.5] * 3 + [bad] * 9, [0.5] * 2 + [good] * 9)
    found = checked(rows, yes_means=yes_means, **{line: 0.5}).questions["q"].evidence
    assert (found.false_pass_rate.count, found.false_fail_rate.count) == errors
    assert found.escalation_rate.count == 0


def test_escalation_is_limited_only_if_asked_but_something_must_be_decided():
    unsure = rows_of([0.3] * 100, [0.95] * 20 + [0.7] * 80)
    assert checked(unsure, **LINES).passed
    assert not checked(unsure, max_escalation=0.8, **LINES).passed
    assert not checked(rows_of([0.5] * 100, [0.5] * 100), **LINES).passed


@pytest.mark.parametrize(
    ("more", "code"),
    [
        (rows_of([None], prefix="lost"), "grades_missing"),
        (rows_of([0.5], prefix="planted", origin="known_bad"), "known_bad_not_failed"),
        (rows_of([0.05] * 9, [0.95] * 9, question="thin"), "not_proven"),
        (rows_of([0.05], prefix="old", graded_at="2020-01-01"), "too_old"),
    ],
)
def test_what_fails_saved_lines_fails_given_ones(more, code):
    result = checked(SOUND + more, **LINES)
    causes = [*result.causes, *(c for q in result.questions.values() for c in q.causes)]
    assert (result.passed, code in codes(causes)) == (False, True)


def test_lines_are_given_on_the_scores_own_scale():
    assert checked(rows_of([1] * 99, [4] * 99), scale="1:5", pass_line=4, fail_line=2).passed


def test_the_command_speaks_of_cases_and_is_no_gate(tmp_path):
    options = "--yes-means", "pass", "--fail-line", 0.5
    passed = cli("check", write_csv(tmp_path / "a.csv", SOUND), *options).out
    assert "Fail at 0.50 or less, and pass the rest." in passed
    assert "no age limit applies" in passed
    failed = cli("check", write_csv(tmp_path / "b.csv", with_misses(30)), *options, code=1).out
    assert re.search(r"Bad cases that pass +30 of 200 \(15%\) .* 5% +over your limit", failed)
    assert not re.search(
        r"(?i)\b(merge|change|veto|shadow|block|gate|approve|anytime)", passed + failed
    )
    found = cli("check", tmp_path / "a.csv", *options, "--json").json
    assert (found["may_approve"], found["may_block"], found["thresholds"]) == (False, False, None)


def test_options_that_do_not_go_together_are_refused(proven, tmp_path):
    table = write_csv(tmp_path / "a.csv", SOUND), "--yes-means", "pass"
    saved = "--thresholds", proven / "thresholds.toml"
    assert "with --pass-line and --fail-line or" in refusal("check", *table)
    assert "in place of --thresholds" in refusal("check", *table, *saved, "--pass-line", 0.5)
    assert "A suite is checked at" in refusal("check", proven, "--pass-line", 0.5)
    assert "--max-false-pass goes with" in refusal("check", proven, "--max-false-pass", 0.5)
    assert "cross" in refusal("check", *table, "--pass-line", 0.1, "--fail-line", 0.9)
    assert "--pass-line is 90" in refusal("check", *table, "--pass-line", 90)
