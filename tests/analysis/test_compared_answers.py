"""What `compare` makes of answers without probabilities, and of refusals."""

import pytest

import jevcal
from support import codes, frame_of, rows_of

LINES = {"pass_line": 0.9, "fail_line": 0.5}
PASS_RULE = {"passing": {"q": ["a"]}}
VERDICTS = {"a": "pass", "b": "fail"}
REFUSED = {"probability": None, "answer": None, "error": "too_long"}


def compared(old, new, **options):
    return jevcal.compare(frame_of(old), frame_of(new), resamples=50, **options).questions["q"]


def choices(*, graded, labels=None):
    """Forty right answers. `labels` gives the words for the two options."""
    rows = []
    for number, pick in enumerate("ab" * 20):
        answer = {"type": "choice", "choice": pick}
        if graded:
            answer["probabilities"] = {option: 0.95 if option == pick else 0.05 for option in "ab"}
        label = (labels or {}).get(pick, pick)
        rows.append({"case_id": number, "question": "q", "label": label, "answer": answer})
    return rows


def assert_compared_by_accuracy(found):
    assert (found.cases, found.missing_cases, found.passed) == (40, (), True)
    assert (list(found.measures), found.old_lines) == (["accuracy"], None)
    assert (found.measures["accuracy"].old, found.measures["accuracy"].new) == (1, 1)


def assert_all_missing(found):
    assert (found.cases, len(found.missing_cases)) == (0, 40)
    assert (found.verdict, found.passed) == ("cannot_tell", False)
    assert "missing_cases" in codes(found.reasons)


def test_bare_choices_do_for_accuracy_where_no_lines_are_in_use():
    assert_compared_by_accuracy(compared(choices(graded=True), choices(graded=False), **PASS_RULE))


def test_bare_choices_are_missing_grades_where_lines_are_given():
    assert_all_missing(compared(choices(graded=True), choices(graded=False), **PASS_RULE, **LINES))


def test_bare_choices_are_missing_grades_where_lines_are_saved(tmp_path):
    old = choices(graded=True)
    saved = tmp_path / "thresholds.toml"
    jevcal.calibrate(frame_of(old), resamples=20, **PASS_RULE).write_thresholds(saved)
    assert_all_missing(compared(old, choices(graded=False), thresholds=saved, **PASS_RULE))


def test_bare_choices_are_missing_grades_where_no_label_names_an_option():
    old, new = (choices(graded=graded, labels=VERDICTS) for graded in (True, False))
    assert_all_missing(compared(old, new, **PASS_RULE))


@pytest.mark.parametrize("option", "ab")
def test_some_labels_that_name_an_option_are_enough_for_accuracy(option):
    labels = VERDICTS | {option: option}
    old, new = (choices(graded=graded, labels=labels) for graded in (True, False))
    assert_compared_by_accuracy(compared(old, new, **PASS_RULE))


@pytest.mark.parametrize("graded", [False, True])
def test_lines_are_not_in_use_where_old_has_no_probabilities(graded):
    found = compared(choices(graded=False), choices(graded=graded), **PASS_RULE, **LINES)
    assert_compared_by_accuracy(found)


def test_lines_are_not_in_use_where_no_option_is_declared_as_passing():
    assert_compared_by_accuracy(compared(choices(graded=True), choices(graded=False), **LINES))


def test_choices_with_probabilities_on_both_sides_are_compared_at_the_lines():
    found = compared(choices(graded=True), choices(graded=True), **PASS_RULE, **LINES)
    assert (found.cases, found.missing_cases) == (40, ())
    assert {"accuracy", "false_pass_rate"} <= set(found.measures)


def test_a_question_that_new_was_not_asked_is_missing():
    new = [row | {"question": "other"} for row in choices(graded=True)]
    passing = {"passing": {"*": ["a"]}}
    assert_all_missing(compared(choices(graded=True), new, **passing, **LINES))


def refusing(rows, count):
    return [row | REFUSED if number < count else row for number, row in enumerate(rows)]


def at_lines(old, new):
    return compared(old, new, yes_means="pass", **LINES)


GRADED = rows_of([0.1] * 50, [0.95] * 50)


def test_new_refusals_are_escalations_and_call_for_no_other_lines():
    found = at_lines(GRADED, refusing(GRADED, 20))
    escalation = found.measures["escalation_rate"]
    assert (escalation.old, escalation.new, escalation.worse) == (0, 0.2, True)
    assert (found.cases, found.missing_cases, len(found.changed_cases)) == (100, (), 20)
    assert (found.verdict, codes(found.advice), found.suggested_lines) == (
        "worse",
        ["refused"],
        None,
    )


def test_grading_what_old_refused_is_a_gain():
    found = at_lines(refusing(GRADED, 20), GRADED)
    escalation = found.measures["escalation_rate"]
    assert (escalation.old, escalation.new, found.better, found.advice) == (0.2, 0, True, ())


def test_cases_that_both_refused_are_no_change():
    found = at_lines(refusing(GRADED, 20), refusing(GRADED, 20))
    escalation = found.measures["escalation_rate"]
    assert (escalation.old, escalation.new, found.changed_cases, found.advice) == (0.2, 0.2, (), ())


def test_an_error_on_a_case_that_old_refused_is_not_held_against_new():
    found = at_lines(refusing(GRADED, 20), rows_of([0.95] * 20 + [0.1] * 30, [0.95] * 50))
    assert (found.measures["false_pass_rate"].new, found.measures["agreement"].new) == (0, 1)


def test_a_refused_case_is_set_against_one_run_of_the_other_grader():
    old = rows_of([[0.1, 0.7]] + [[0.1, 0.1]] * 4, [[0.95, 0.95]] * 5)
    escalation = at_lines(old, refusing(old, 2)).measures["escalation_rate"]
    assert (escalation.old, escalation.new) == (0, 0.1)


@pytest.mark.parametrize("refuser", ["old", "new"])
def test_accuracy_leaves_out_the_cases_that_either_side_refused(refuser):
    right = choices(graded=False)
    wrong = [row | {"answer": {"type": "choice", "choice": "b"}} for row in right[:10]]
    sides = dict.fromkeys(("old", "new"), wrong + right[10:]) | {refuser: refusing(right, 10)}
    accuracy = compared(**sides).measures["accuracy"]
    assert (accuracy.old, accuracy.new) == (1, 1)


def test_refusals_do_not_hide_the_advice_for_another_loss():
    new = refusing(rows_of([0.1] * 25 + [0.95] * 25, [0.95] * 50), 5)
    assert codes(at_lines(GRADED, new).advice) == ["refused", "reword"]
