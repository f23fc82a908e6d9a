"""Which changes the whole gate's rates count, and what a refusal does to them."""

import pytest

import jevcal
from support import both_sides, case, frame_of, make_suite, noul, rows_of

RATES = (
    "false_pass_rate",
    "false_fail_rate",
    "escalation_rate",
    "unguarded_rate",
    "good_blocked_rate",
    "bad_escalated_rate",
    "good_escalated_rate",
)


def gate_of(rows, rule="exact", **options):
    tolerances = {"max_false_pass": 0.2, "max_false_fail": 0.2}
    return jevcal.calibrate(
        frame_of(rows), yes_means="pass", rule=rule, resamples=20, **tolerances | options
    ).gate


def counts(gate):
    return {name: (getattr(gate, name).count, getattr(gate, name).of) for name in RATES}


def flawless(bad, good, **other):
    sizes = (bad, good, bad + good, bad, good, bad, good)
    return {name: (0, size) for name, size in zip(RATES, sizes, strict=True)} | other


def clean(name="q"):
    return rows_of([0.05] * 30, [0.95] * 40, question=name)


@pytest.mark.parametrize(("rule", "sides"), [("observed", 1), ("exact", 2)])
def test_tuning_cases_count_only_under_a_rule_that_holds_nothing_out(rule, sides):
    rows = rows_of([0.05] * 30, [0.95] * 40, split="validation")
    rows += rows_of([0.05] * 30, [0.95] * 40, prefix="t", split="tuning")
    if rule == "exact":
        rows = [row | {"split": None} for row in rows]
    assert counts(gate_of(rows, rule)) == flawless(30 * sides, 40 * sides)


def test_band_and_known_bad_cases_are_no_evidence():
    rows = clean() + rows_of([0.95], [0.05], prefix="band", origin="band")
    rows += rows_of([0.05], prefix="planted", origin="known_bad")
    gate = gate_of(rows, max_gate_false_fail=0.2)
    assert counts(gate) == flawless(30, 40)
    assert gate.cap.upper_bound == pytest.approx(1 - 0.05 ** (1 / 40))


def test_with_nothing_switched_on_only_evidence_counts_too():
    gate = gate_of(both_sides([0.05] * 2, [0.95] * 3), "observed")
    assert (gate.questions, gate.unguarded_rate.of, gate.good_blocked_rate.of) == ((), 2, 3)


@pytest.mark.parametrize("held_out", ["a", "b"])
@pytest.mark.parametrize(("tolerance", "gated", "each"), [(0.2, 2, 20), (0.01, 1, 40)])
def test_a_change_is_evidence_if_it_is_for_every_question_that_acts(
    tmp_path, server, held_out, tolerance, gated, each
):
    """The question that holds cases out is proven at the first tolerance, and not at the second."""
    policies = {"a": ("exact", 0.2), "b": ("exact", 0.2), held_out: ("observed", tolerance)}
    questions = "".join(
        noul(name) + f'rule = "{rule}"\nmax_false_pass = {most}\nmax_false_fail = {most}\n'
        for name, (rule, most) in policies.items()
    )
    cases = [case(n, labels=dict.fromkeys("ab", "fail" if n % 2 else "pass")) for n in range(80)]
    server.run(make_suite(tmp_path, cases, questions=questions, repeats=1))
    result = jevcal.calibrate(tmp_path, resamples=20)
    read = result.questions[held_out].validation
    assert (len(result.gate.questions), read.fail_cases, read.pass_cases) == (gated, 20, 20)
    assert counts(result.gate) == flawless(each, each)


def one_more(label, **grades):
    """A change that both questions label alike. A grade of None is a refusal."""
    return [
        {"case_id": "x", "question": name, "run": 0, "label": label}
        | ({"error": "too_long"} if grade is None else {"probability": grade})
        for name, grade in grades.items()
    ]


@pytest.mark.parametrize(("a", "b"), [(None, None), (None, 0.95), (0.95, None)])
def test_a_refused_change_goes_to_a_person_and_is_in_neither_error_rate(a, b):
    rows = clean("a") + clean("b")
    assert counts(gate_of(rows + one_more("fail", a=a, b=b))) == flawless(
        31, 40, false_pass_rate=(0, 30), escalation_rate=(1, 71), bad_escalated_rate=(1, 31)
    )
    assert counts(gate_of(rows + one_more("pass", a=a, b=b))) == flawless(
        30, 41, false_fail_rate=(0, 40), escalation_rate=(1, 71), good_escalated_rate=(1, 41)
    )


def test_a_change_that_one_question_fails_is_blocked_though_another_refused_it():
    found = counts(gate_of(clean("a") + clean("b") + one_more("pass", a=None, b=0.05)))
    assert (found["good_blocked_rate"], found["good_escalated_rate"]) == ((1, 41), (0, 41))
    assert found["escalation_rate"] == (0, 71)


def test_a_shadow_questions_refusal_sends_no_one_to_a_person():
    gate = gate_of(clean("a") + one_more("pass", a=0.95, shadow=None))
    assert gate.questions == ("a",)
    assert counts(gate) == flawless(30, 41)


def test_a_change_that_no_acting_question_was_asked_about_makes_no_call():
    gate = gate_of(clean("a") + one_more("fail", shadow=0.05))
    assert (gate.questions, counts(gate)) == (("a",), flawless(30, 40))
