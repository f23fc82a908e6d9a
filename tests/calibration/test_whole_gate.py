"""The questions together, and what a month would bring."""

import pytest

import jevcal
from support import codes, edit, frame_of, rows_of

GOOD = 200


def two_questions(first_misses, second_misses):
    """Each question fails its own few good changes; yes means fail for the second."""
    rows = []
    for n in range(GOOD + 140):
        bad_at = None if n < GOOD else "a" if n < GOOD + 70 else "b"
        for name, missed in (("a", first_misses), ("b", second_misses)):
            grade = 0.05 if bad_at == name else 0.3 if n in missed else 0.95
            rows.append(
                {
                    "case_id": f"c{n}",
                    "question": name,
                    "model": "m-1.0",
                    "probability": grade if name == "a" else round(1 - grade, 2),
                    "label": "fail" if bad_at == name else "pass",
                }
            )
    return rows


def gate_of(rows, **options):
    return jevcal.calibrate(
        frame_of(rows),
        yes_means={"*": "pass", "b": "fail"},
        resamples=50,
        **{"rule": "exact"} | options,
    )


def test_errors_add_up_and_the_cap_tightens_every_fail_line():
    rows = two_questions(range(12), range(12, 24))
    free = gate_of(rows)
    assert (free.gate.false_fail_rate.count, free.gate.false_fail_rate.of, free.gate.cap) == (
        24,
        GOOD,
        None,
    )
    capped = gate_of(rows, max_gate_false_fail=0.1)
    assert [q.fail_line for q in capped.questions.values()] == [0.29, 0.71]
    assert (capped.gate.false_fail_rate.count, capped.gate.escalation_rate.count) == (0, 24)
    assert capped.gate.cap.upper_bound == pytest.approx(1 - 0.05 ** (1 / GOOD))
    assert [q.verdict for q in capped.questions.values()] == ["proven", "proven"]


def test_a_cap_that_holds_leaves_the_lines_alone():
    result = gate_of(two_questions(range(12), range(12)), max_gate_false_fail=0.1)
    assert [q.fail_line for q in result.questions.values()] == [0.4, 0.6]


@pytest.mark.parametrize("rule", ["exact", "anytime", "observed"])
def test_nothing_may_block_under_a_cap_that_is_not_proven(rule):
    result = gate_of(two_questions((), ()), max_gate_false_fail=0.01, max_false_pass=0.1, rule=rule)
    for question in result.questions.values():
        assert (question.verdict, question.may_block, question.mode) == (
            "unproven",
            False,
            "shadow",
        )
        assert codes(question.reasons) == ["gate_cap_unproven"]


def test_the_cap_is_an_anytime_test_if_any_question_is():
    rows = two_questions((), ())
    needed = [
        gate_of(rows, max_gate_false_fail=0.01, rule=rule).gate.cap.labels_needed
        for rule in ("exact", "anytime")
    ]
    assert needed == [299 - GOOD, 343 - GOOD]


def test_check_holds_the_lines_to_the_cap(tmp_path):
    rows = two_questions(range(12), range(12, 24))
    gate_of(rows, max_gate_false_fail=0.1).write_thresholds(saved := tmp_path / "t.toml")
    assert jevcal.check(frame_of(rows), thresholds=saved).passed
    edit(saved, "fail_line = 0.71", "fail_line = 0.7")
    found = jevcal.check(frame_of(rows), thresholds=saved)
    assert (codes(found.causes), found.questions["b"].passed) == (["not_proven"], True)


def test_bad_changes_that_only_a_shadow_question_knows_are_unguarded():
    rows = two_questions((), ())
    rows = [row | {"probability": 0.5} if row["question"] == "b" else row for row in rows]
    gate = gate_of(rows).gate
    assert (gate.questions, gate.false_pass_rate.value, gate.unguarded_rate.value) == (
        ("a",),
        0,
        0.5,
    )
    assert (gate.false_fail_rate.of, gate.good_blocked_rate.of) == (GOOD + 70, GOOD)


def test_a_veto_sends_no_one_to_a_person_unless_it_was_refused():
    rows = rows_of([0.1] * 20 + [0.7] * 5, [0.7] * 50) + rows_of(
        passes=[None], prefix="x", error="too_long"
    )
    gate = jevcal.calibrate(frame_of(rows), yes_means="pass", rule="exact").gate
    assert (gate.false_pass_rate.count, gate.false_pass_rate.of, gate.escalation_rate.count) == (
        5,
        25,
        1,
    )


def test_a_month_takes_productions_share_of_bad_changes_and_never_the_suites():
    rows = two_questions(range(10), ())
    unknown = gate_of(rows, changes_per_month=1000).outlook
    assert (unknown.per_month, unknown.per_100_good.good_blocked.value) == (None, 5)
    month = gate_of(
        rows, changes_per_month=1000, bad_share=0.1, review_minutes=30, max_gate_false_fail=0.05
    ).outlook.per_month
    assert (month.bad_let_through.value, month.good_blocked.value) == (0, 0)
    assert (month.to_a_person.value, month.review_hours.value) == pytest.approx((45, 22.5))
    assert month.bad_let_through.high == pytest.approx(100 * (1 - 0.025 ** (1 / 140)))
    assert month.to_a_person.low < 45 < month.to_a_person.high
    with pytest.raises(jevcal.InputError, match="need --changes-per-month"):
        gate_of(rows, bad_share=0.1)


def test_with_nothing_switched_on_the_gates_own_rates_say_why_they_are_empty():
    gate = jevcal.calibrate(
        frame_of(rows_of([0.1], [0.9] * 2)), yes_means="pass", rule="exact"
    ).gate
    own = gate.false_pass_rate, gate.false_fail_rate, gate.escalation_rate
    assert {rate.reason for rate in own} == {"no question may block or approve"}
    assert (gate.unguarded_rate.count, gate.unguarded_rate.of) == (1, 1)
    assert (gate.good_blocked_rate.count, gate.good_blocked_rate.of) == (0, 2)


def test_a_change_is_good_for_the_gate_though_a_shadow_question_has_no_label_for_it():
    rows = rows_of([0.05] * 80, [0.95] * 90) + rows_of([], [0.95] * 2, question="shadow")
    gate = jevcal.calibrate(frame_of(rows), yes_means="pass", rule="exact").gate
    assert gate.questions == ("q",)
    assert (gate.false_fail_rate.of, gate.good_blocked_rate.of) == (90, 90)


def test_with_nothing_switched_on_a_good_change_is_one_that_every_question_passes():
    rows = rows_of([], [0.9] * 3) + rows_of([], [0.9] * 2, question="other")
    gate = jevcal.calibrate(frame_of(rows), yes_means="pass", rule="exact").gate
    assert gate.good_blocked_rate.of == 2
    assert gate.unguarded_rate.reason == "no graded case is labelled fail"
