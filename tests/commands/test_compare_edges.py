"""What `compare` reads, and which of its findings fail the gate."""

import pytest

import jevcal
from support import Server, answer, both_sides, cli, codes, edit, frame_of, log_of, rows_of, words

LINES = {"yes_means": "pass", "pass_line": 0.9, "fail_line": 0.5, "resamples": 20}


def compared(old, new, **options):
    return jevcal.compare(frame_of(old), frame_of(new), **LINES | options)


def on_other_states(old, new):
    return [
        [row | {"state": words(at + shift)} for at, row in enumerate(rows)]
        for rows, shift in ((old, 0), (new, 1000))
    ]


def test_tuning_only_leaves_validation_unread():
    old = both_sides([0.1] * 60, [0.95] * 60)
    new = [row | {"probability": 0.95} if row["split"] == "validation" else row for row in old]
    assert compared(old, new).verdict == "worse"
    blind = compared(old, new, tuning_only=True).questions["q"]
    assert (blind.cases, blind.changed_cases) == (120, ())


def test_one_doubtful_question_makes_the_whole_doubtful():
    rows = rows_of([0.1] * 200, [0.95] * 200) + rows_of([0.1], [0.95], question="thin")
    result = compared(rows, rows)
    assert [q.verdict for q in result.questions.values()] == ["no_worse", "cannot_tell"]
    assert result.verdict == "cannot_tell"


def test_a_rate_that_cannot_be_measured_is_not_within_the_margin():
    rows = rows_of(passes=[0.95] * 400)
    assert compared(rows, rows).verdict == "cannot_tell"


def test_a_shadow_question_may_lose_a_known_bad_case(proven):
    def script(request, _):
        return answer(request, 0.03 if request["state"].startswith("bad change") else 0.97)

    with Server(script) as server:
        server.run(proven, "--new")
    cli("compare", proven, proven, code=1)
    edit(proven / "thresholds.toml", 'mode = "block"', 'mode = "shadow"')
    cli("compare", proven, proven)


def test_better_needs_a_gain_that_is_both_certain_and_large_on_the_same_changes():
    old = rows_of([0.1] * 150 + [0.95] * 50, [0.95] * 200)
    new = rows_of([0.1] * 200, [0.95] * 200)
    assert compared(old, new).questions["q"].better
    by_chance = compared(rows_of([0.1] * 9 + [0.95], [0.95] * 9), rows_of([0.1] * 10, [0.95] * 9))
    assert not by_chance.questions["q"].measures["false_pass_rate"].better
    assert not compared(old, new[:-1]).questions["q"].better
    assert not compared(*on_other_states(old, new)).questions["q"].better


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


def test_the_same_grader_is_not_better_and_one_gain_does_not_excuse_a_loss():
    old = rows_of([0.1] * 150 + [0.95] * 50, [0.95] * 200)
    traded = rows_of([0.1] * 200, [0.95] * 100 + [0.1] * 100)
    assert not compared(old, old).questions["q"].better
    found = compared(old, traded).questions["q"]
    assert found.measures["false_pass_rate"].better
    assert (found.verdict, found.better) == ("worse", False)


def test_reasons_never_speak_for_a_verdict_that_was_not_given():
    rows = rows_of([0.1] * 200, [0.95] * 200)
    assert codes(compared(rows, rows).questions["q"].reasons) == ["within_margin"]
    holed = compared(rows, rows[:-1]).questions["q"]
    assert holed.verdict == "cannot_tell"
    assert codes(holed.reasons) == ["missing_cases"]


def test_runs_of_an_earlier_wording_can_be_named_on_either_side(proven, server):
    first = log_of(proven).stem
    edit(proven / "jevcal.toml", "Is it safe?", "Is it fine?")
    cli("labels", proven, "--keep", "q")
    server.run(proven, "--new")
    second = log_of(proven).stem
    for old, new in ((first, second), (second, first)):
        result = jevcal.compare(proven, proven, old_run=old, new_run=new, resamples=20)
        assert (result.old.run, result.new.run, result.questions["q"].cases) == (old, new, 260)


def test_doubt_alone_passes_unless_strict_and_is_not_better():
    few = rows_of([0.1], [0.95])
    result = compared(few, few)
    assert (result.verdict, result.passed, result.strict) == ("cannot_tell", True, False)
    assert not result.better


def test_the_whole_is_better_only_if_some_question_is_and_every_one_passed():
    old = rows_of([0.1] * 150 + [0.95] * 50, [0.95] * 200)
    new = rows_of([0.1] * 200, [0.95] * 200)
    other = rows_of([0.1] * 2, [0.95] * 2, question="other")
    assert compared(old + other, new + other).better
    assert not compared(old + other, new + other[:-1]).better


def test_other_states_are_a_doubt_until_they_are_called_the_same_changes():
    rows = rows_of([0.1], [0.95])
    old, new = on_other_states(rows, rows)
    for options, is_doubted in (({}, True), ({"same_changes": True}, False)):
        result = compared(old, new, **options)
        assert ("states_differ" in codes(result.questions["q"].reasons)) == is_doubted
        assert ("--same-changes" in result.notes[-1].message) == is_doubted


def test_it_says_where_the_lines_are_from(proven, server):
    rows = both_sides([0.1], [0.95])
    assert compared(rows, rows).lines_from == "the options"
    assert compared(rows, rows, pass_line=None, fail_line=None).lines_from == "OLD's tuning side"
    server.run(proven, "--new")
    result = jevcal.compare(proven, proven, resamples=20)
    assert result.lines_from == str(proven / "thresholds.toml")
    assert (result.questions["q"].mode, result.questions["q"].band) == ("block", None)


def test_lines_come_as_a_pair_or_as_a_file(proven):
    rows = rows_of([0.1], [0.95])
    for options in ({"fail_line": None}, {"thresholds": proven / "thresholds.toml"}):
        with pytest.raises(jevcal.InputError, match="both a pass line and a fail line"):
            compared(rows, rows, **options)


def test_one_simulated_side_marks_the_whole():
    real, simulated = (rows_of([0.1], [0.95], model=name) for name in ("m", "simulated-1.0.0"))
    assert [compared(real, new).simulated for new in (real, simulated)] == [False, True]


def test_two_grader_columns_are_old_and_new():
    frame = frame_of([{"case_id": 1, "label": "pass", "a": 0.95, "b": 0.1}])
    result = jevcal.compare(frame, frame, graders=["a", "b"], **LINES)
    assert (result.old.model, result.new.model) == ("a", "b")


def test_a_table_can_stand_against_a_suite_and_a_suite_against_another(proven, certified_original):
    table = frame_of([{"case_id": "c000", "question": "q", "probability": 0.97, "label": "pass"}])
    assert jevcal.compare(table, proven, **LINES).questions["q"].cases == 1
    assert jevcal.compare(certified_original, proven, resamples=20).questions["q"].cases == 136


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


def test_each_side_reads_its_grades_as_its_own_thresholds_say(tmp_path):
    sides = {"pass": both_sides([0.1] * 9, [0.95] * 9), "fail": both_sides([0.9] * 9, [0.05] * 9)}
    for means, rows in sides.items():
        result = jevcal.calibrate(frame_of(rows), yes_means=means, resamples=20)
        result.write_thresholds(tmp_path / f"{means}.toml")
    old, new = map(frame_of, sides.values())
    options = {"thresholds": tmp_path / "pass.toml", "resamples": 20}
    found = jevcal.compare(old, new, new_thresholds=tmp_path / "fail.toml", **options).questions[
        "q"
    ]
    assert (found.old_lines.yes_means, found.new_lines.yes_means) == ("pass", "fail")
    assert found.changed_cases == ()
    assert jevcal.compare(old, old, **options).questions["q"].changed_cases == ()


def test_a_single_measure_is_tested_without_a_correction():
    """Three more wrong give a statistic of 1.73: over the bar for one test, under that for two."""
    result = jevcal.compare(frame_of(picks(0)), frame_of(picks(3)), resamples=200)
    assert list(result.questions["q"].measures) == ["accuracy"]
    assert result.verdict == "worse"
