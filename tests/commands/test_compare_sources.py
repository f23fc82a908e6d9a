"""Which runs, tables and lines `compare` reads."""

import pytest

import jevcal
from support import both_sides, cli, codes, edit, frame_of, log_of, rows_of, words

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


def test_runs_of_an_earlier_wording_can_be_named_on_either_side(proven, server):
    first = log_of(proven).stem
    edit(proven / "jevcal.toml", "Is it safe?", "Is it fine?")
    cli("labels", proven, "--keep", "q")
    server.run(proven, "--new")
    second = log_of(proven).stem
    for old, new in ((first, second), (second, first)):
        result = jevcal.compare(proven, proven, old_run=old, new_run=new, resamples=20)
        assert (result.old.run, result.new.run, result.questions["q"].cases) == (old, new, 260)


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
    assert compared(rows, rows, pass_line=None, fail_line=None).lines_from is None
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
