"""The changes, intervals and repeat noise that a comparison measures."""

import pytest

import jevcal
from support import frame_of, rows_of

LINES = {"yes_means": "pass", "pass_line": 0.9, "fail_line": 0.5, "resamples": 20}


def compared(old, new, **options):
    return jevcal.compare(frame_of(old), frame_of(new), **LINES | options)


def test_repeat_noise_counts_the_cases_that_differ_and_a_steady_grader_has_none():
    old = rows_of([[0.1, 0.1]] * 4, [[0.95, 0.7]])
    found = compared(old, rows_of([[0.1, 0.1]] * 4, [[0.95, 0.95]])).questions["q"]
    assert (found.changed_by_noise, found.variance_ratio) == (1, 0)


def test_repeat_noise_takes_equal_halves_and_needs_two_runs():
    odd = rows_of([[0.1] * 3], [[0.95, 0.95, 0.7], [0.95, 0.7, 0.7]])
    assert compared(odd, odd).questions["q"].changed_by_noise == 1
    four = rows_of([[0.1] * 4], [[0.95, 0.95, 0.95, 0.7], [0.95, 0.7, 0.95, 0.7]])
    assert compared(four, four).questions["q"].changed_by_noise == 1
    single = rows_of([0.1], [0.95])
    assert compared(single, single).questions["q"].changed_by_noise is None


def test_an_interval_lies_around_its_change():
    old = rows_of([0.1] * 80 + [0.95] * 20, [0.95] * 100)
    new = rows_of([0.1] * 78 + [0.95] * 22, [0.95] * 100)
    for first, second, change in ((old, new, 0.02), (new, old, -0.02)):
        found = compared(first, second, resamples=400).questions["q"].measures["false_pass_rate"]
        assert found.change == pytest.approx(change)
        assert change - 0.1 < found.low < change < found.high < change + 0.1


def picks(wrong, refused=0):
    """Forty choices with no pass rule. The first are refused, and the last are wrong."""
    return [
        {"case_id": number, "question": "q", "label": "a"}
        | (
            {"error": "too_long"}
            if number < refused
            else {"answer": {"type": "choice", "choice": "b" if number >= 40 - wrong else "a"}}
        )
        for number in range(40)
    ]


def test_choices_are_compared_by_accuracy_on_the_cases_that_neither_refused():
    result = jevcal.compare(frame_of(picks(0)), frame_of(picks(15, refused=10)), resamples=200)
    accuracy = result.questions["q"].measures["accuracy"]
    assert (accuracy.old, accuracy.new, result.verdict) == (1, 0.5, "worse")


def test_a_case_that_one_side_refused_is_in_neither_sides_error_rate():
    old = rows_of([0.95] + [0.1] * 9, [0.95])
    new = [old[0] | {"probability": None, "error": "too_long"}, *old[1:]]
    assert compared(old, new).questions["q"].measures["false_pass_rate"].old == 0


def test_a_single_measure_is_tested_without_a_correction():
    """Three more wrong give a statistic of 1.73: over the bar for one test, under that for two."""
    result = jevcal.compare(frame_of(picks(0)), frame_of(picks(3)), resamples=200)
    assert list(result.questions["q"].measures) == ["accuracy"]
    assert result.verdict == "worse"
