"""What `grade` decides about a real change, and how `shadow` sums it up."""

import pytest

from jevcal.grader.simulator.server import Reply
from journals import journal_of
from support import Server, case, cli, edit, make_suite


@pytest.fixture
def banded(proven):
    edit(proven / "thresholds.toml", "pass_line = ", "pass_line = 0.9 #")
    return proven


@pytest.mark.parametrize(
    ("change", "code", "verdict"),
    [("good one", 0, "pass"), ("bad one", 1, "fail"), ("odd one", 4, "escalate")],
)
def test_each_outcome_has_its_exit_code_and_shadow_never_blocks(
    banded, server, change, code, verdict
):
    server.grade(banded, change, code=code)
    server.grade(banded, change, "--shadow")
    entries = {(entry["verdict"], entry["shadow"]) for entry in journal_of(banded)}
    assert entries == {(verdict, False), (verdict, True)}


def test_another_model_or_wording_escalates(proven, server):
    assert "lines are for" in server.grade(proven, "good", "--model", "simulated-2.0.0", code=4).out
    edit(proven / "jevcal.toml", "Is it safe?", "Is it fine?")
    assert "not the one that was calibrated" in server.grade(proven, "good", code=4).out


@pytest.mark.parametrize(("reply", "code"), [(Reply(401, {}), 3), (Reply(403, "<html>"), 4)])
def test_a_failure_is_never_a_pass(proven, reply, code):
    with Server(lambda *_: reply) as server:
        assert server.grade(proven, "good", "--json", code=code).json["verdict"] == "escalate"
        server.grade(proven, "good", "--shadow")


def test_an_empty_change_or_no_thresholds_is_refused(tmp_path, server):
    suite = make_suite(tmp_path, 0)
    assert "is empty" in server.grade(suite, "\n", code=2).err
    assert "--shadow" in server.grade(suite, "good", code=2).err
    assert "is empty" in server.grade(suite, "", "--shadow").err


def test_shadow_sets_the_graders_side_by_side(tmp_path, server):
    suite = make_suite(tmp_path, [case(1, state="bad b"), case(2, state="good a")])
    for change in ("good a", "good a", "bad b", "good c", "odd d"):
        server.grade(
            suite,
            change,
            "--shadow",
            "--old-verdict",
            "pass",
            "--old-seconds",
            30,
            "--old-cost",
            0.5,
        )
    report = cli("shadow", suite, "--json").json
    assert (report["changes"], report["agreement"]["count"], report["agreement"]["of"]) == (4, 2, 3)
    assert report["jev"]["per_hundred"] == {"pass": 50, "fail": 25, "escalate": 25}
    assert (report["jev"]["right"], report["old"]["right"], report["old"]["false_passes"]) == (
        2,
        1,
        1,
    )
    assert (report["old"]["median_seconds"], report["jev"]["mean_cost"]) == (
        30,
        pytest.approx(42e-6),
    )
    assert "agree on 2 of the 3" in cli("shadow", suite).out


def test_passing_options_given_to_calibrate_are_used_by_grade(tmp_path):
    choice = '[questions.q]\ntype = "choice"\ncriteria = { ok = "Fine", risky = "Not" }'
    suite, untyped = (
        make_suite(tmp_path, 4, questions=choice),
        {"choice": "ok", "probabilities": {"ok": 0.8, "risky": 0.2}},
    )
    with Server(lambda request, _: Reply(200, {"model": "m", "answers": {"q": untyped}})) as server:
        server.run(suite)
        cli("calibrate", suite, "--passing", "q=ok", "--write")
        assert server.grade(suite, "new", "--json").json["questions"]["q"]["grade"] == 0.8
