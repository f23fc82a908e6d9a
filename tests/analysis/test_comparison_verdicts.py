"""Which findings make a comparison worse, better or doubtful."""

import jevcal
from support import Server, answer, cli, codes, edit, frame_of, rows_of, words

LINES = {"yes_means": "pass", "pass_line": 0.9, "fail_line": 0.5, "resamples": 20}


def compared(old, new, **options):
    return jevcal.compare(frame_of(old), frame_of(new), **LINES | options)


def on_other_states(old, new):
    return [
        [row | {"state": words(at + shift)} for at, row in enumerate(rows)]
        for rows, shift in ((old, 0), (new, 1000))
    ]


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
