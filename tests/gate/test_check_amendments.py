"""Whether `check` finds that a verdict would hold with the amended and withdrawn cases put back."""

import pytest

import jevcal
from jevcal.model.amendments import Amendments
from support import (
    add_cases,
    bad_changes,
    case,
    cli,
    codes,
    grading,
    make_suite,
    noul,
    read_jsonl,
    write_jsonl,
)

ONE = (1,)
EIGHT = range(1, 17, 2)
both_rules = pytest.mark.parametrize("rule", ["exact", "observed"])


def ids(numbers):
    return tuple(f"c{number:03}" for number in numbers)


def run(suite, missed, *options):
    with grading(bad_changes(missed)) as server:
        server.run(suite, *options)


def looked_at(folder, missed, rule="exact"):
    """Of its 40 or so bad changes the grader may pass two, and it passes those in `missed`."""
    cases = [case(n, split="validation") for n in range(80)]
    cases += [case(n, split="tuning") for n in range(100, 102 if rule == "exact" else 160)]
    question = noul("q") + f'rule = "{rule}"\nmax_false_pass = 0.15\nmax_false_fail = 0.15\n'
    suite = make_suite(folder, cases, questions=question, repeats=1)
    run(suite, missed)
    jevcal.calibrate(suite, resamples=20)
    return suite


def write(suite):
    found = cli("calibrate", suite, "--write", "--resamples", 20, "--json").json["questions"]["q"]
    assert found["verdict"] == "proven"


def withdraw(suite, numbers):
    jevcal.labels(suite, withdraw=list(ids(numbers)), reason="The diffs were cut off.")


def delete(suite, numbers):
    cases = read_jsonl(suite / "cases.jsonl")
    write_jsonl(suite / "cases.jsonl", [c for c in cases if c["id"] not in ids(numbers)])


def certified_without(folder, missed, rule="exact"):
    suite = looked_at(folder, missed, rule)
    withdraw(suite, missed)
    write(suite)
    return suite


def passed_and_holds(suite):
    found = jevcal.check(suite)
    return found.passed, found.questions["q"].amendments.holds_without


def test_with_nothing_amended_the_verdict_holds_and_nothing_is_noted(certified):
    found = jevcal.check(certified)
    assert found.questions["q"].amendments == Amendments(holds_without=True)
    assert "errors_amended" not in codes(found.notes)


@both_rules
@pytest.mark.parametrize(("missed", "holds"), [(ONE, True), (EIGHT, False)])
def test_the_verdict_holds_only_if_the_withdrawn_errors_fit_the_tolerance(
    tmp_path, rule, missed, holds
):
    found = jevcal.check(certified_without(tmp_path, missed, rule))
    question = found.questions["q"]
    assert question.amendments == Amendments(withdrawn=ids(missed), holds_without=holds)
    assert (found.passed, question.validation.false_pass_cases) == (True, ())
    assert "errors_amended" in codes(found.notes)


@pytest.mark.parametrize(("missed", "holds"), [(ONE, True), (EIGHT, False)])
def test_an_amended_case_is_put_back_with_the_label_that_it_had(tmp_path, missed, holds):
    suite = looked_at(tmp_path, missed)
    second = {"labels": {"q": {"verdict": "pass", "reviewer": "second", "blind": True}}}
    cases = read_jsonl(suite / "cases.jsonl")
    write_jsonl(suite / "cases.jsonl", [c | second if c["id"] in ids(missed) else c for c in cases])
    write(suite)
    found = jevcal.check(suite).questions["q"]
    assert found.passed
    assert found.amendments == Amendments(amended=ids(missed), holds_without=holds)


def test_cases_labelled_since_the_certificate_do_not_make_up_for_withdrawn_errors(tmp_path):
    suite = certified_without(tmp_path, EIGHT)
    add_cases(suite, [case(n, split="validation") for n in range(201, 361, 2)])
    run(suite, EIGHT)
    assert passed_and_holds(suite) == (True, False)
    write(suite)
    assert passed_and_holds(suite) == (True, True)


def test_withdrawn_errors_are_put_back_into_the_calibrated_run_and_not_a_later_one(tmp_path):
    suite = certified_without(tmp_path, ONE)
    run(suite, (1, 3, 5, 7), "--new")
    assert passed_and_holds(suite) == (True, True)


def test_a_check_that_fails_anyway_does_not_owe_its_verdict_to_the_withdrawals(tmp_path):
    suite = certified_without(tmp_path, EIGHT)
    run(suite, range(1, 80, 2), "--new")
    assert passed_and_holds(suite) == (False, True)


@both_rules
def test_an_error_that_is_deleted_after_the_certificate_still_counts(tmp_path, rule):
    suite = looked_at(tmp_path, ONE, rule)
    write(suite)
    delete(suite, ONE)
    found = jevcal.check(suite).questions["q"]
    assert (found.passed, found.amendments) == (True, Amendments(held=ids(ONE)))
    rate = (found.evidence or found.validation).false_pass_rate
    assert (rate.count, rate.of) == (1, 41 if rule == "exact" else 40)


def test_held_and_withdrawn_errors_are_put_back_together(tmp_path):
    suite = looked_at(tmp_path, (1, 3, 5))
    delete(suite, ONE)
    withdraw(suite, (3, 5))
    write(suite)
    assert jevcal.check(suite).questions["q"].amendments == Amendments(
        held=ids(ONE), withdrawn=ids((3, 5)), holds_without=False
    )


def test_a_restored_case_that_the_certificate_never_saw_is_not_its_evidence(tmp_path):
    suite = looked_at(tmp_path, ())
    write(suite)
    add_cases(suite, [case(201, split="validation")])
    run(suite, [201])
    jevcal.calibrate(suite, resamples=20)
    delete(suite, [201])
    found = jevcal.check(suite).questions["q"]
    assert found.amendments.held == ("c201",)
    assert (found.evidence.false_pass_rate.count, found.evidence.fail_cases) == (0, 41)
