"""After an incident: a reported escape, a further question and a new model."""

import pytest

import jevcal
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from journals import remove_journal
from support import (
    MODEL,
    DirectServer,
    Git,
    add_cases,
    answer,
    budget_suite,
    by_first_word,
    causes,
    cli,
    edit,
    label_queue,
    messages,
    noul,
    rare_case,
    refusal,
    words,
)

NEW_MODEL = "simulated-2.0.0"


def grade(suite, server, number, text="good"):
    change = f"{text} {words(number)}\n+a\n"
    return jevcal.grade(suite, change, base_url=server.url, id=f"pr-{number}")


def report(suite, *numbers):
    for number in numbers:
        jevcal.labels(suite, escaped=f"pr-{number}", reason="It broke the login")


def test_a_reported_escape_has_its_own_level_and_joins_no_rate(approving, server):
    assert all(grade(approving, server, number).approved for number in range(4))
    before = jevcal.calibrate(approving).budget
    said = cli("labels", approving, "--escaped", "pr-1", "--reason", "It broke the login").out
    assert "3 more bad ones close together" in said
    audits = jevcal.check(approving).audits
    # The step is 0.5 / 0.05, and two changes were graded since.
    assert (audits.reported, audits.reported_level) == (("pr-1",), 8)
    assert (audits.escapes, audits.level, audits.revoked) == ((), 0, False)
    after = jevcal.calibrate(approving).budget
    assert (after.labelled, after.approve_line) == (before.labelled, before.approve_line)
    listed = [(each.id, each.escaped) for each in jevcal.shadow(approving).approved_changes]
    assert listed == [(f"pr-{number}", number == 1) for number in range(4)]
    assert "pr-3" in cli("shadow", approving).out


def test_no_push_of_a_reported_escape_is_approved_again_under_a_new_title(approving, server):
    def graded(title, added, name):
        diff = f"diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+{added}\n"
        return jevcal.grade(approving, f"good {title}\n\n{diff}", base_url=server.url, id=name)

    assert all(graded("idea", push, "pr-1").approved for push in "bc")
    report(approving, 1)
    assert [graded("again", push, "pr-2").approved for push in "bcd"] == [False, False, True]


def test_every_graded_change_lowers_the_level_of_reports(approving, server):
    for number in range(5):
        grade(approving, server, number, "bad" if number == 2 else "good")
    report(approving, 3, 0, 1)
    assert jevcal.check(approving).audits.reported_level == 10 + 10 - 1 + 10 - 1
    assert grade(approving, server, 5).approved
    report(approving, 4)
    assert causes(approving) == {"approval_revoked"}
    assert not grade(approving, server, 6).approved
    assert grade(approving, server, 7, "bad").verdict == "fail"
    jevcal.labels(approving, withdraw="pr-4", reason="Another change broke it")
    assert grade(approving, server, 8).approved


def test_reports_outlast_the_journal_and_bind_the_next_list(approving, server):
    for number in range(3):
        grade(approving, server, number)
    report(approving, 0, 1, 2)
    remove_journal(approving)
    assert "approval_revoked" in causes(approving)
    jevcal.labels(approving, restart_ledger=True, reason="The journal is lost")
    jevcal.labels(approving, reseal=True, reason="Three escapes")
    label_queue(approving)
    assert "still scores 0.97" in jevcal.calibrate(approving).budget.reasons[0].message


def reseal(suite):
    jevcal.labels(suite, reseal=True, reason="A fresh start")
    label_queue(suite)
    cli("calibrate", suite, "--write")


def test_escapes_that_are_reported_after_a_reseal_revoke_the_new_list(approving, server):
    for number in range(3):
        grade(approving, server, number)
    reseal(approving)
    assert jevcal.check(approving).may_approve
    report(approving, 0, 1, 2)
    assert causes(approving) == {"approval_revoked"}


@pytest.mark.parametrize("is_recorded", [False, True])
def test_audited_escapes_that_a_merge_brings_after_a_reseal_end_approval(
    approving, server, is_recorded
):
    git = Git(approving.parent)
    git.commit("The suite", {".gitignore": ".jevcal.lock\n"})
    git("checkout", "-qb", "upkeep")
    for number in range(3):
        grade(approving, server, number)
    if is_recorded:
        label_queue(approving, "fail")
    git.commit("Audits")
    git("checkout", "-q", "main")
    reseal(approving)
    git.commit("A new list")
    git("merge", "--no-edit", "upkeep")
    if not is_recorded:
        assert jevcal.check(approving).may_approve
        label_queue(approving, "fail")
    server.run(approving)
    assert causes(approving) == {"not_proven" if is_recorded else "approval_revoked"}


@pytest.mark.parametrize(
    ("audit_rate", "their_grade", "may_approve"),
    [(1, 0.97, False), (1, 0.03, True), (1e-9, 0, True)],
)
def test_a_question_that_is_added_after_a_reseal_can_stop_the_escapes(
    approving, server, audit_rate, their_grade, may_approve
):
    edit(approving / "jevcal.toml", "audit_rate = 1", f"audit_rate = {audit_rate}")
    for number in range(3):
        grade(approving, server, number, "good sly")
    report(approving, 0, 1, 2)
    reseal(approving)
    assert not jevcal.check(approving).may_approve
    edit(approving / "jevcal.toml", "[questions.q]", noul("more", "Is it plain?") + "[questions.q]")

    def script(request, number):
        reply = by_first_word(request, number)
        if "more" in request["questions"] and request["state"].startswith("good sly"):
            reply.body["answers"]["more"] = {"type": "noul", "noul": their_grade}
        return reply

    server.script = script
    server.run(approving)
    found = jevcal.calibrate(approving)
    assert found.budget.may_approve == may_approve
    assert ("could not be tried on 3 escapes" in messages(found.notes)) == (audit_rate < 1)


def test_only_an_approved_change_is_reported_once_and_with_a_reason(
    approving, proven_original, server
):
    grade(approving, server, 0)
    grade(approving, server, 1, "bad")
    assert "--reason" in refusal("labels", approving, "--escaped", "pr-0")
    report(approving, 0)
    for name, cause in {"pr-0": "already", "pr-1": "never approved", "pr-9": "no change"}.items():
        assert cause in refusal("labels", approving, "--escaped", name, "--reason", "Bad")
    assert "rule budget" in refusal(
        "labels", proven_original, "--escaped", "pr-0", "--reason", "Bad"
    )


def with_further_question(faults):
    """Grades `q` by the first word, and any other question low where the state has a fault."""

    def script(request, _):
        reply = answer(request, 0.97 if request["state"].startswith("good") else 0.03)
        is_faulty = any(fault in request["state"] for fault in faults)
        for name, question in request["questions"].items():
            if name != "q":
                is_yes = is_faulty == ("criteria" in question)
                reply[1]["answers"][name]["noul"] = 0.99 if is_yes else 0.01
        return reply

    return DirectServer(script)


def add_question(suite, server):
    with (suite / "jevcal.toml").open("a") as file:
        file.write(noul("signed", "Is the signature still checked?"))
    server.run(suite)
    return cli("calibrate", suite, "--write", "--json").json


def test_a_further_question_costs_no_label_and_only_holds_back(approving):
    before = jevcal.calibrate(approving).budget
    with with_further_question(["unsigned", "change 1\n", "change 2\n"]) as server:
        found = add_question(approving, server)
        budget, signed = found["budget"], found["questions"]["signed"]
        assert (budget["labelled"], budget["only_hold_back"]) == (before.labelled, ["signed"])
        assert (budget["approve_line"], budget["block_line"]) == (
            before.approve_line,
            before.block_line,
        )
        assert budget["approved_share"] == pytest.approx(before.approved_share - 2 / 200)
        assert budget["blocked_share"] == before.blocked_share
        assert (signed["mode"], signed["fail_line"]) == ("block", None)
        assert (jevcal.check(approving).passed, jevcal.review(approving).waiting) == (True, 0)
        assert grade(approving, server, 0).approved
        assert grade(approving, server, 1, "good unsigned").verdict == "escalate"
        assert grade(approving, server, 2, "bad").verdict == "fail"
    with (approving / "thresholds.toml").open("a") as file:
        file.write(f"fail_line = {before.block_line}\n")
    assert causes(approving) == {"not_proven"}


def test_a_question_of_the_gallery_joins_with_its_known_bad_cases(approving):
    assert "costs no label" in cli("questions", approving, "--add", "exposes_secret").out
    assert "seal_changed" in causes(approving)
    with with_further_question(["diff --git"]) as server:
        server.run(approving)
        cli("calibrate", approving, "--write")
        assert grade(approving, server, 0).approved


def test_a_further_question_never_loosens_the_line(tmp_path):
    def blind(request, _):
        return answer(request, 0.97)

    with DirectServer(blind) as server:
        label_queue(suite := budget_suite(tmp_path, server))
    assert not jevcal.calibrate(suite).budget.may_approve
    with with_further_question(["bad"]) as server:
        assert not add_question(suite, server)["budget"]["may_approve"]


def label_unsigned_as_bad(suite):
    session = Session(suite, QueueOptions(reviewer="model"))
    session.answer(
        *(
            Verdicts(
                item, {"q": "pass", "signed": "fail" if "unsigned" in item.case.state else "pass"}
            )
            for item in session.pending()
        )
    )
    session.result()


def test_a_further_question_blocks_once_later_rows_certify_that(approving):
    with with_further_question(["unsigned"]) as server:
        add_question(approving, server)
        add_cases(approving, [rare_case(n) for n in range(200, 260) if n % 10])
        server.run(approving)
        assert jevcal.calibrate(approving).budget.only_hold_back == ("signed",)
        add_cases(approving, [rare_case(n) for n in range(260, 280) if n % 10])
        server.run(approving)
        assert not cli("calibrate", approving, "--write", "--json").json["budget"]["only_hold_back"]
        assert jevcal.check(approving).passed
        assert grade(approving, server, 0, "good unsigned").verdict == "fail"


def test_an_audit_that_fails_a_further_question_stays_an_escape(approving):
    with with_further_question([]) as server:
        add_question(approving, server)
        assert grade(approving, server, 0, "good unsigned").approved
    label_unsigned_as_bad(approving)
    assert jevcal.check(approving).audits.escapes == ("pr-0",)
    edit(approving / "jevcal.toml", noul("signed", "Is the signature still checked?"), "")
    assert jevcal.check(approving).audits.escapes == ("pr-0",)


@pytest.mark.parametrize("fixture", ["approving", "proven"])
def test_lines_are_saved_only_for_the_pinned_model(fixture, request, server):
    suite = request.getfixturevalue(fixture)
    server.run(suite, "--model", NEW_MODEL)
    files = [suite / "jevcal.toml", suite / "thresholds.toml"]
    before = [file.read_text() for file in files]
    assert f"pins {MODEL}" in refusal("calibrate", suite, "--write")
    with pytest.raises(jevcal.InputError, match="pins"):
        jevcal.calibrate(suite).write_thresholds(files[1])
    assert [file.read_text() for file in files] == before
    assert "Pinned" in cli("calibrate", suite, "--model", NEW_MODEL, "--write").out
    assert files[0].read_text() == before[0].replace(MODEL, NEW_MODEL)
    assert jevcal.check(suite).passed
    assert grade(suite, server, 0).approved


@pytest.mark.parametrize(
    "arguments",
    [
        "review --sample-rate 0.05",
        "calibrate --max-false-pass 0.1",
        "calibrate --max-gate-false-fail 0.1",
        "calibrate --start-pass-line 0.8",
        "calibrate --validation-share 0.3",
        "check --require observed",
        "review --second-look",
        "sweep --tuning-only",
        "sweep --validation-share 0.3",
    ],
)
def test_a_flag_that_budget_would_ignore_is_refused(arguments, approving):
    command, flag, *value = arguments.split()
    assert f"{flag} does nothing" in refusal(command, approving, flag, *value)


def test_a_plan_under_budget_takes_no_tolerance():
    assert "does nothing" in refusal("plan", "--rule", "budget", "--max-false-pass", "0.1")
    assert jevcal.plan(rule="budget").budget.first_round == 186
