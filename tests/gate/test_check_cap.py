"""Which questions, cases and groups `check` holds to the whole gate's cap."""

import re

import pytest

import jevcal
from support import (
    Server,
    by_first_word,
    case,
    cli,
    codes,
    frame_of,
    grading,
    make_suite,
    noul,
    read_jsonl,
    rows_of,
    set_key,
    write_jsonl,
)

OVER = ["not_proven"]
POLICY = 'rule = "exact"\nmax_false_pass = 0.3\nmax_false_fail = 0.3\n'


def question(name, doubted, grade=0.3):
    """It gives a low grade to these of the 200 good changes."""
    passes = [grade if n in doubted else 0.95 for n in range(200)]
    return rows_of([0.05] * 70, passes, question=name, model="m-1.0")


# Either question alone is within a cap of 10% at any line. Together they are only below 0.3.
A = question("a", range(12))
B = question("b", range(12, 24))


def save(folder, rows):
    result = jevcal.calibrate(
        frame_of(rows), yes_means="pass", rule="exact", max_gate_false_fail=0.1, resamples=20
    )
    result.write_thresholds(folder / "thresholds.toml")
    return folder / "thresholds.toml"


@pytest.fixture
def saved(tmp_path):
    path = save(tmp_path, A + B)
    assert jevcal.check(frame_of(A + B), thresholds=path).passed
    return path


def set_for(path, name, key, value):
    pattern = rf"(?ms)(^\[questions\.{name}\].*?^{key} = )[^\n]*"
    text, count = re.subn(pattern, rf"\g<1>{value}", path.read_text(), count=1)
    assert count == 1
    path.write_text(text)


def gate_causes(rows, path, **options):
    return codes(jevcal.check(frame_of(rows), thresholds=path, **options).causes)


def test_a_question_that_was_put_in_shadow_still_counts_towards_the_cap(saved):
    set_for(saved, "b", "mode", '"shadow"')
    set_for(saved, "a", "fail_line", 0.3)
    assert gate_causes(A + B, saved) == OVER
    set_key(saved.parent, "gate_questions", '["a"]')
    assert gate_causes(A + B, saved) == []


def test_only_a_question_that_acts_must_keep_its_line_within_the_cap(saved):
    set_for(saved, "b", "fail_line", 0.3)
    assert gate_causes(A + B, saved) == OVER
    set_for(saved, "b", "mode", '"shadow"')
    assert gate_causes(A + B, saved) == []


@pytest.mark.parametrize("listed", ['["a"]', None])
def test_a_question_that_acts_counts_though_the_cap_does_not_list_it(saved, listed):
    set_key(saved.parent, "gate_questions", listed)
    assert gate_causes(A + B, saved) == []
    set_for(saved, "a", "fail_line", 0.3)
    assert gate_causes(A + B, saved) == OVER


def test_an_acting_question_without_grades_is_its_own_cause_and_not_the_caps(saved):
    set_key(saved.parent, "max_gate_false_fail", 0.001)
    found = jevcal.check(frame_of(A), thresholds=saved)
    assert (found.passed, codes(found.causes)) == (False, [])
    assert codes(found.questions["b"].causes) == ["grades_missing"]


def test_a_shadow_question_without_grades_does_not_lift_the_cap(saved):
    set_for(saved, "b", "mode", '"shadow"')
    assert gate_causes(A, saved) == []
    set_key(saved.parent, "max_gate_false_fail", 0.001)
    assert gate_causes(A, saved) == OVER


def test_with_every_question_in_shadow_there_is_no_cap_to_hold(saved):
    set_key(saved.parent, "mode", '"shadow"')
    set_key(saved.parent, "gate_questions", None)
    assert gate_causes(A + B, saved) == ["nothing_to_check"]


def test_observed_rates_are_not_held_to_the_cap(saved):
    set_for(saved, "a", "fail_line", 0.3)
    assert gate_causes(A + B, saved, require="observed") == []


def test_the_cap_is_proven_at_the_saved_confidence(saved):
    """200 clean changes prove 1.5% at a confidence of 95%, and 1.2% at one of 90%."""
    set_key(saved.parent, "max_gate_false_fail", 0.013)
    assert gate_causes(A + B, saved) == OVER
    set_key(saved.parent, "confidence", 0.9)
    assert gate_causes(A + B, saved) == []


def test_the_cap_counts_a_tables_groups_and_not_its_cases(saved):
    set_key(saved.parent, "max_gate_false_fail", 0.02)
    assert gate_causes(A + B, saved) == []
    in_pairs = [row | {"group": f"g{n // 2}"} for rows in (A, B) for n, row in enumerate(rows)]
    assert gate_causes(in_pairs, saved) == OVER


def capped_suite(folder, cases, grades=None):
    suite = make_suite(folder, cases, questions=noul("q") + POLICY, repeats=1)
    with grading(grades or {}) as server:
        server.run(suite)
    cli("calibrate", suite, "--max-gate-false-fail", 0.2, "--write", "--resamples", 20)
    return suite


def assert_least_cap(suite, *, over, at_most):
    set_key(suite, "max_gate_false_fail", at_most)
    assert jevcal.check(suite).passed
    set_key(suite, "max_gate_false_fail", over)
    assert codes(jevcal.check(suite).causes) == OVER


def test_groups_that_were_joined_since_count_as_one(tmp_path):
    suite = capped_suite(tmp_path, 80)
    # 40 clean groups prove 7.22%, and 39 only 7.39%.
    assert_least_cap(suite, over=0.072, at_most=0.073)
    write_jsonl(suite / "cases.jsonl", [case(n, group=f"g{max(n, 2)}") for n in range(80)])
    assert_least_cap(suite, over=0.073, at_most=0.074)


def test_groups_that_were_parted_since_count_as_the_certificate_had_them(tmp_path):
    suite = capped_suite(tmp_path, [case(n, group=f"g{n // 4}") for n in range(80)])
    write_jsonl(suite / "cases.jsonl", [case(n) for n in range(80)])
    # 20 clean groups prove 13.91%.
    assert_least_cap(suite, over=0.139, at_most=0.14)


def test_a_blocked_good_change_that_was_deleted_since_still_counts_towards_the_cap(tmp_path):
    suite = capped_suite(tmp_path, 80, {"good change 0": 0.03})
    write_jsonl(suite / "cases.jsonl", read_jsonl(suite / "cases.jsonl")[1:])
    # One error in 40 groups proves 11.32%.
    assert_least_cap(suite, over=0.113, at_most=0.114)


def test_a_change_that_is_restored_for_one_question_only_is_a_group_of_its_own(tmp_path):
    def b_blocks_one(request, number):
        reply = by_first_word(request, number)
        if request["state"] == "good change 0":
            reply.body["answers"]["b"]["noul"] = 0.03
        return reply

    cases = [case(n, labels=dict.fromkeys("ab", "fail" if n % 2 else "pass")) for n in range(80)]
    questions = noul("a") + POLICY + noul("b") + POLICY
    with Server(b_blocks_one) as server:
        server.run(make_suite(tmp_path, cases, questions=questions, repeats=1))
    cli("calibrate", tmp_path, "--max-gate-false-fail", 0.2, "--write", "--resamples", 20)
    write_jsonl(tmp_path / "cases.jsonl", cases[1:])
    assert_least_cap(tmp_path, over=0.113, at_most=0.114)
