"""The rule `budget` on a suite: its seal, its rounds, its gate and its audits."""

import csv
import re
import shutil

import pytest

import jevcal
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from journals import backdate_audits, remove_journal
from support import (
    MODEL,
    Git,
    Server,
    add_cases,
    answer,
    budget_suite,
    causes,
    cli,
    codes,
    edit,
    grading,
    label_queue,
    messages,
    rare_case,
    refusal,
    set_key,
    words,
    write_csv,
    write_jsonl,
)

SHORT = "[gate.approve]\nmax_lines = 10\n"


def approved(suite, server, change="good new\n+a\n"):
    return jevcal.grade(suite, change, base_url=server.url).approved


def test_review_seals_and_prices_the_round_before_any_label(tmp_path, server):
    suite = budget_suite(tmp_path, server, settings=SHORT)
    found = jevcal.review(suite)
    assert [note.message[:13] for note in found.notes] == ["Sealed a list"]
    assert found.waiting == found.round.size < 66 + 20
    assert [each.max_lines for each in found.round.alternatives] == [25, 50, 100]
    assert found.round.alternatives[-1].changes == 86
    assert set(jevcal.calibrate(suite).budget.next_cases) == set(label_queue(suite))
    assert jevcal.review(suite).waiting == 0


def test_the_terminal_and_the_sheet_count_the_round(tmp_path, server):
    suite = budget_suite(tmp_path / "s", server)
    label_queue(suite, most=41)
    assert "(41 of 86 labelled)" in cli("review", suite, stdin="q\n").out
    cli("review", suite, "--export", sheet := tmp_path / "sheet.csv")
    rows = list(csv.DictReader(sheet.open(encoding="utf-8-sig", newline="")))
    assert (len(rows), rows[0]["progress"]) == (45, "42 of 86")
    write_csv(sheet, [rows[0] | {"verdict": "Does not apply"}])
    before = jevcal.labels(suite).questions["q"].good
    assert "42 of 86" in cli("review", suite, "--import", sheet).out
    assert jevcal.labels(suite).questions["q"].good == before + 1


@pytest.mark.parametrize("command", ["calibrate", "diagnose", "sweep"])
def test_no_output_ties_an_open_row_to_its_score(command, tmp_path):
    state = rare_case(3)["state"]
    with grading({state: 0.6123}) as server:
        suite = budget_suite(tmp_path / "s", server)
    done = cli(command, suite, "--out", tmp_path / "out", code=None)
    texts = [done.out, *(path.read_text("utf-8") for path in tmp_path.glob("out/*"))]
    assert not any(re.search(r"c003.{0,200}0\.61", text) for text in texts)


def test_the_gate_approves_only_eligible_changes_and_blocks_any(approving, server):
    long = "\n+a" * 11
    assert jevcal.check(approving).passed
    assert approved(approving, server)
    found = jevcal.grade(approving, f"good{long}", base_url=server.url)
    assert (found.approved, codes(found.notes)) == (False, ["ineligible"])
    server.grade(approving, f"bad{long}", code=1)


def test_an_edit_before_any_score_costs_nothing(tmp_path, server):
    suite = budget_suite(tmp_path, server, settings=SHORT)
    first = label_queue(suite)
    edit(suite / "jevcal.toml", "max_lines = 10", "max_lines = 100")
    assert not set(label_queue(suite)) & set(first)
    assert jevcal.calibrate(suite).budget.labelled >= len(first)


@pytest.mark.parametrize(
    ("old", "new"),
    [("max_lines = 10", "max_lines = 11"), ("escapes = 0.05", "escapes = 0.06")],
)
def test_an_edit_after_a_look_needs_a_new_seal_or_undoing(old, new, approving):
    edit(approving / "jevcal.toml", old, new)
    assert "turns 66 changes into tuning" in refusal("calibrate", approving)
    assert "seal_changed" in causes(approving)
    edit(approving / "jevcal.toml", new, old)
    assert jevcal.check(approving).passed


def test_stricter_eligibility_only_removes_approvals(approving, server):
    edit(approving / "jevcal.toml", "max_lines = 10", "max_lines = 2")
    assert jevcal.check(approving).passed
    assert (approved(approving, server), approved(approving, server, "good\n+a\n+b\n+c\n")) == (
        True,
        False,
    )


def test_resealing_spends_the_first_rows_and_ends_the_old_lines(approving, server):
    assert "turns" in refusal("labels", approving, "--reseal")
    cli("labels", approving, "--reseal", "--reason", "A new budget")
    assert "seal_changed" in causes(approving)
    assert not approved(approving, server)
    found = jevcal.calibrate(approving).budget
    assert (found.may_approve, found.rows) == (False, 200 - 66)


def test_a_label_that_changes_after_a_look_opens_its_row(tmp_path):
    missed = {rare_case(number)["state"]: 0.97 for number in range(0, 200, 20)}
    with grading(missed) as server:
        suite = budget_suite(tmp_path, server)
    label_queue(suite)
    assert not jevcal.calibrate(suite).budget.may_approve
    session = Session(suite, QueueOptions(reviewer="model"))
    seen = (i for i in session.queue.items.values() if i.case.state in missed and i.case.labels)
    session.answer(*(Verdicts(item, {"q": "pass"}) for item in seen))
    assert not jevcal.calibrate(suite).budget.may_approve


def test_new_changes_are_appended_and_a_new_model_keeps_the_labels(approving, server):
    before = jevcal.calibrate(approving).budget
    add_cases(approving, map(rare_case, range(200, 230)))
    server.run(approving, "--new", "--model", "simulated-2.0.0")
    found = jevcal.calibrate(approving, model="simulated-2.0.0")
    assert (found.budget.rows, found.budget.labelled, found.budget.may_approve) == (
        230,
        before.labelled,
        True,
    )
    assert "to the sealed list" in messages(found.notes)
    assert "models were tried" in messages(found.notes)


def test_compare_counts_decisions_and_advises_no_rewording_without_one(approving):
    def blunter(request, _):
        return answer(request, 0.97 if request["state"].startswith("good") else 0.0)

    with Server(blunter) as server:
        server.run(approving, "--new")
    assert not jevcal.compare(approving, approving).decisions.differ
    with Server(lambda request, _: answer(request, 0.97)) as server:
        server.run(approving, "--new")
    found = jevcal.compare(approving, approving)
    assert (found.decisions.newly_approved, found.decisions.no_longer_blocked) == (17, 20)
    assert not found.passed
    assert "drifted" in causes(approving)


@pytest.mark.parametrize(
    ("key", "value"),
    [("pass_line", 0.02), ("max_escapes", 0.01), ("max_lines", 99), ("seal", '"0"')],
)
def test_edited_thresholds_fail_the_check(key, value, approving):
    set_key(approving, key, value)
    assert cli("check", approving, code=None).code in (1, 2)


def test_a_damaged_seal_is_refused_and_loses_no_label(approving, server):
    path = next(p for p in approving.glob("ledger/*") if '"event": "seal"' in p.read_text())
    edit(path, "true]", "false]")
    assert "damaged" in refusal("calibrate", approving)
    assert not approved(approving, server)
    assert list(approving.glob("labels/*"))


def test_two_branches_that_sealed_different_lists_are_refused(tmp_path, server):
    suite = budget_suite(tmp_path / "a", server)
    other = shutil.copytree(suite, tmp_path / "b")
    edit(other / "jevcal.toml", "0.05", "0.06")
    for each in (suite, other):
        label_queue(each)
    for folder in ("ledger", "labels"):
        shutil.copytree(other / folder, suite / folder, dirs_exist_ok=True)
    assert "--reseal" in refusal("calibrate", suite)
    cli("labels", suite, "--reseal", "--reason", "Merged")
    assert jevcal.calibrate(suite).budget.may_approve


def test_labelled_escapes_revoke_approval_until_a_new_seal(approving, server):
    for number in range(3):
        assert approved(approving, server, f"good {words(number)}\n+a\n")
    assert len(label_queue(approving, "fail")) == 3
    assert "approval_revoked" in causes(approving)
    assert not approved(approving, server)
    server.grade(approving, "bad change", code=1)
    server.run(approving)
    assert not jevcal.calibrate(approving).budget.may_approve
    remove_journal(approving)
    assert not approved(approving, server)


def make_audits_overdue(approving, server):
    for number in range(3):
        assert approved(approving, server, f"good {words(number)}\n+a\n")
    backdate_audits(approving, days=15)


def test_overdue_audits_revoke_approval_until_they_are_labelled(approving, server):
    make_audits_overdue(approving, server)
    assert "approval_revoked" in causes(approving)
    assert "over two weeks late" in cli("shadow", approving).out
    label_queue(approving)
    assert approved(approving, server)


def test_the_queue_holds_only_audits_and_real_escalations(approving, server):
    edit(approving / "jevcal.toml", "audit_rate = 1", "audit_rate = 0.000001")
    changes = {"good a": False, "bad b": False, "unsure c": True, "unsure d": False}
    with grading({"unsure c": 0.5, "unsure d": 0.5}) as unsure:
        for change in changes:
            jevcal.grade(
                approving, change, base_url=unsure.url, id=change, shadow=change == "unsure d"
            )
    assert label_queue(approving) == ["unsure c"]


def test_a_team_without_history_labels_its_audits(tmp_path, server):
    suite = budget_suite(tmp_path, server, 3, "[review]\naudit_rate = 1\n")
    assert "needs 66" in cli("review", suite, "--json", code=2).json["error"]["message"]
    jevcal.grade(suite, "good new", base_url=server.url, shadow=True, id="new")
    assert label_queue(suite) == ["new"]


def test_a_skipped_author_is_left_out_and_never_approved(tmp_path):
    git = Git(tmp_path / "repo")
    for number in range(3):
        git.commit(f"Change {number}", {"a.txt": words(number)})
    git("commit", "--amend", "--no-edit", "--author", "renovate[bot] <bot@example.invalid>")
    flags = ("--repo", git.path, "--from-git", "main", "--rule", "budget", "--max-lines", 50)
    found = cli("init", tmp_path / "s", *flags, "--skip-author", "[bot]", "--json").json
    assert (found["cases"], "by skipped authors" in messages(found["notes"])) == (2, True)
    with Server() as server:
        graded = jevcal.grade(
            tmp_path / "s",
            from_git="main",
            repo=git.path,
            base_url=server.url,
            shadow=True,
            model=MODEL,
        )
    assert "ineligible" in codes(graded.notes)


def test_labels_that_were_picked_by_score_certify_nothing_under_another_rule(approving):
    found = jevcal.calibrate(approving, rule="exact", max_false_pass=0.3).questions["q"]
    assert (found.mode, codes(found.reasons)) == ("shadow", ["biased_labels"])


def test_lowering_the_audit_rate_lifts_no_revocation(approving, server):
    make_audits_overdue(approving, server)
    edit(approving / "jevcal.toml", "audit_rate = 1", "audit_rate = 0.0001")
    assert not approved(approving, server)
    assert len(label_queue(approving)) == 3


def test_an_added_question_ends_approvals_until_its_lines_are_saved(approving, server):
    jevcal.questions(approving, add="exposes_secret")
    assert not approved(approving, server)


def test_escapes_in_another_journal_revoke_approval_for_good(approving, server, tmp_path):
    for number in range(3):
        change, journal = f"good {words(number)}\n+a\n", tmp_path / "entries" / f"{number}.jsonl"
        assert jevcal.grade(approving, change, base_url=server.url, journal=journal).approved
    assert len(label_queue(approving, "fail", journal=tmp_path / "entries")) == 3
    assert jevcal.check(approving).audits.audits == 3
    remove_journal(approving)
    assert ("approval_revoked" in causes(approving), approved(approving, server)) == (True, False)


def test_another_rule_shows_no_open_rows_score(tmp_path, server):
    suite = budget_suite(tmp_path / "suite", server)
    waiting = jevcal.calibrate(suite).budget.next_cases
    found = jevcal.calibrate(suite, rule="exact").questions["q"].distribution
    shown = {each.case_id for each in found.furthest_from_median}
    assert (bool(shown), shown & set(waiting)) == (True, set())


def test_the_share_approved_is_that_of_todays_stricter_rules(approving):
    edit(approving / "jevcal.toml", "max_lines = 10", "max_lines = 1")
    found = jevcal.calibrate(approving).budget
    assert (found.may_approve, found.approved_share) == (True, 0)


def test_no_other_limit_is_called_free_once_there_are_labels(tmp_path, server):
    label_queue(suite := budget_suite(tmp_path, server, settings=SHORT), most=5)
    edit(suite / "jevcal.toml", "max_lines = 10", "max_lines = 50")
    assert jevcal.calibrate(suite).budget.round.alternatives == ()


def test_a_known_bad_case_that_a_look_saw_objects_until_it_is_withdrawn(approving, server):
    planted = {"id": "k", "state": "good planted", "labels": {"q": "fail"}}
    write_jsonl(approving / "known-bad.jsonl", [planted])
    server.run(approving)
    assert not jevcal.calibrate(approving).budget.may_approve
    write_jsonl(approving / "known-bad.jsonl", [])
    assert causes(approving) == {"not_proven"}
    jevcal.labels(approving, withdraw="k", reason="No fair test")
    assert (jevcal.check(approving).passed, jevcal.calibrate(approving).budget.may_approve) == (
        True,
        True,
    )


def test_a_known_bad_case_that_further_repeats_approve_objects(approving, server):
    planted = {"id": "k", "state": "bad planted", "labels": {"q": "fail"}}
    write_jsonl(approving / "known-bad.jsonl", [planted])
    server.run(approving)
    cli("calibrate", approving, "--write")
    with grading({"bad planted": 0.97}) as slipping:
        slipping.run(approving, "--repeats", 2)
    assert causes(approving) == {"not_proven"}


def test_copies_of_listed_cases_take_no_grade_away(approving, server):
    server.run(approving, "--new")
    add_cases(approving, [rare_case(n) | {"id": f"a-copy-{n}"} for n in range(30)])
    add_cases(approving, [rare_case(n) | {"id": f"z-copy-{n}"} for n in range(30)])
    server.run(approving)
    assert jevcal.check(approving).passed


def test_skipping_a_further_author_needs_no_new_calibration(approving):
    edit(approving / "jevcal.toml", "[review]", '[git]\nskip_authors = ["[bot]"]\n[review]')
    assert jevcal.check(approving).passed
