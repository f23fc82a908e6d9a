"""What the gate decides from a reply and the saved thresholds."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest
import tomlkit
from hypothesis import given
from hypothesis import strategies as st
from typesafe_sdk import Noul

import jevcal
from support import MODEL, both_sides, edit, frame_of, rows_of

GOOD = both_sides([0.1] * 70, [0.95] * 70, model="m-1.0.0")


def write(path, rows=GOOD):
    return jevcal.calibrate(frame_of(rows), yes_means="pass", resamples=20).write_thresholds(path)


def reply(model="m-1.0.0", **grades):
    return {
        "model": model,
        "answers": {name: {"type": "noul", "noul": grade} for name, grade in grades.items()},
    }


@pytest.fixture
def path(tmp_path):
    write(
        tmp_path / "thresholds.toml",
        GOOD + rows_of([0.1], [0.95], question="weak", model="m-1.0.0"),
    )
    return tmp_path / "thresholds.toml"


@pytest.mark.parametrize(
    ("given_reply", "verdict"),
    [
        (reply(q=0.99, weak=0.0), "pass"),
        (reply(q=0.0, weak=0.99), "fail"),
        (reply(weak=0.99), "escalate"),
        (reply(q=1.7), "escalate"),
        (reply(q=True), "escalate"),
        (reply("other", q=0.99), "escalate"),
        ({}, "escalate"),
    ],
)
def test_only_block_questions_count_and_doubt_escalates(path, given_reply, verdict):
    assert jevcal.Gate.load(path).decide(given_reply).verdict == verdict


def test_a_bare_gate_and_help_import_nothing_heavy(path):
    heavy = "{'numpy', 'polars', 'scipy', 'sklearn', 'httpx', 'jevcal.stats._core'}"
    for start in (
        f"import jevcal; jevcal.Gate.load({str(path)!r}).decide({{}})",
        "import jevcal.cli.main",
    ):
        assert (
            subprocess.check_output(
                [sys.executable, "-c", f"{start}; import sys; print({heavy} & set(sys.modules))"]
            ).strip()
            == b"set()"
        )


cases = st.lists(
    st.lists(st.integers(0, 100).map(lambda k: k / 100) | st.floats(0, 1), min_size=1, max_size=3),
    min_size=1,
    max_size=10,
)


@given(
    cases,
    cases,
    st.sampled_from(["pass", "fail"]),
    st.sampled_from(["anytime", "observed"]),
    st.sampled_from([0, 0.05, 0.5]),
)
def test_the_gate_gives_exactly_the_verdicts_that_calibrate_counted(
    tmp_path, fails, passes, yes_means, rule, tolerance
):
    result = jevcal.calibrate(
        frame_of(both_sides(fails, passes)),
        yes_means=yes_means,
        rule=rule,
        max_false_pass=tolerance,
        max_false_fail=tolerance,
        resamples=5,
    )
    result.write_thresholds(tmp_path / "t.toml")
    gate, counted = jevcal.Gate.load(tmp_path / "t.toml"), result.questions["q"].validation
    bad, good = (
        [[gate.decide(reply(q=grade)).questions["q"].verdict for grade in runs] for runs in side]
        for side in (fails, passes)
    )
    assert sum(runs.count("pass") for runs in bad) == counted.false_pass_rate.count
    assert sum(runs.count("fail") for runs in good) == counted.false_fail_rate.count
    assert sum(runs.count("escalate") for runs in bad + good) == counted.band_rate.count
    assert (
        sum(set(runs) not in ({"pass"}, {"fail"}) for runs in bad + good)
        == counted.escalation_rate.count
    )


def test_a_reply_that_names_no_model_is_not_trusted(path):
    assert jevcal.Gate.load(path).decide(reply(None, q=0.99)).verdict == "escalate"


def test_a_noul_is_no_answer_to_a_choice(path):
    edit(path, 'yes_means = "pass"', 'passing = ["fix"]')
    decided = jevcal.Gate.load(path).decide(reply(q=0.99)).questions["q"]
    assert (decided.verdict, decided.grade) == ("escalate", None)


def test_lines_that_name_no_model_judge_any_reply_but_approve_none(path):
    assert jevcal.Gate.load(path).decide(reply(q=0.99)).approved
    edit(path, 'model = "m-1.0.0"\n', "")
    gate = jevcal.Gate.load(path)
    decisions = [gate.decide(reply("other", q=grade)) for grade in (0.99, 0.0)]
    assert [(each.verdict, each.approved) for each in decisions] == [
        ("pass", False),
        ("fail", False),
    ]


@pytest.mark.parametrize(
    ("mode", "certificate", "approved"),
    [
        ("block", {}, False),
        ("block", {"verdict": "proven"}, True),
        ("block", {"verdict": "proven", "may_approve": True}, True),
        ("block", {"verdict": "proven", "may_approve": False}, False),
        ("block", {"verdict": "unproven"}, False),
        ("block", {"verdict": "failed"}, False),
        ("veto", {"verdict": "proven", "may_approve": True}, False),
    ],
)
def test_approval_takes_block_mode_and_a_certificate_that_says_so(
    tmp_path, mode, certificate, approved
):
    question = {"mode": mode, "yes_means": "pass", "pass_line": 0.9, "fail_line": 0.5}
    saved = {"schema": 2, "model": "m-1.0.0", "questions": {"q": question | certificate}}
    saved = {"graded_at": datetime.now(UTC)} | saved
    (tmp_path / "t.toml").write_text(tomlkit.dumps(saved))
    decision = jevcal.Gate.load(tmp_path / "t.toml").decide(reply(q=0.99))
    assert (decision.verdict, decision.approved) == ("pass", approved)


def test_another_model_escalates_even_when_every_question_is_in_shadow(path):
    edit(path, 'mode = "block"', 'mode = "shadow"')
    gate = jevcal.Gate.load(path)
    assert gate.decide(reply(q=0.0)).verdict == "pass"
    for model, named in (("other", "other"), (None, "no model")):
        decision = gate.decide(reply(model, q=0.99))
        assert decision.verdict == "escalate"
        assert decision.questions["q"].reason == f"{named} answered, but the lines are for m-1.0.0"


def test_the_gate_reads_a_reply_that_is_an_object(path):
    class Reply:
        def model_dump(self):
            return reply(q=0.0)

    assert jevcal.Gate.load(path).decide(Reply()).verdict == "fail"


def test_a_choice_is_no_answer_to_a_noul(path):
    choice = {"type": "choice", "choice": "yes", "probabilities": {"yes": 0.99, "no": 0.01}}
    decision = jevcal.Gate.load(path).decide({"model": "m-1.0.0", "answers": {"q": choice}})
    assert decision.verdict == "escalate"
    assert "noul" in decision.questions["q"].reason


def test_the_gate_reads_the_sdks_question_objects(certified):
    gate = jevcal.Gate.load(certified / "thresholds.toml")
    reply = {"model": MODEL, "answers": {"q": {"type": "noul", "noul": 0.97}}}
    asked = ({"q": Noul(instructions=text)} for text in ("Is it safe?", "Is it fine?"))
    assert [gate.decide(reply, questions=each).verdict for each in asked] == ["pass", "escalate"]
