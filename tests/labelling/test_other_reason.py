"""The label `other`: a reviewer would stop the change, for a reason that no question asks about."""

import csv
import shutil
from pathlib import Path

import polars as pl
import pytest

import jevcal
from jevcal.base.errors import InputError
from jevcal.labelling.queue import QueueOptions
from jevcal.labelling.session import Session, Verdicts
from jevcal.suite.suite import Suite
from support import budget_suite, causes, cli, edit, label_queue, noul, words, write_csv

FIXTURES = Path(__file__).parents[1] / "fixtures"
SECOND = noul("second") + 'criteria = { true = "Nothing leaks", false = "A token is logged" }\n'


def label_counts(suite):
    each = jevcal.labels(suite).questions.values()
    return [(q.bad, q.good) for q in each]


def test_the_key_o_answers_the_whole_change_and_counts_for_no_question(tmp_path, server):
    suite = budget_suite(tmp_path, server, settings=SECOND)
    before = jevcal.review(suite).waiting
    said = cli("review", suite, stdin="p\n\no\nNo signature check\no\n\nq\n").out
    assert "Would you let this change merge with no review?" in said
    assert "No: A token is logged" in said
    assert jevcal.review(suite).waiting == before - 2
    assert label_counts(suite) == [(0, 0), (0, 0)]
    found = jevcal.calibrate(suite, resamples=1)
    assert (found.budget.labelled, int(found.budget._rows.bad.sum())) == (2, 2)
    assert [q.labelled_cases for q in found.questions.values()] == [0, 0]


def test_one_other_in_a_sheet_answers_all_of_a_changes_rows(tmp_path, server):
    suite = budget_suite(tmp_path / "s", server, settings=SECOND)
    before = jevcal.review(suite).waiting
    cli("review", suite, "--export", sheet := tmp_path / "sheet.csv")
    rows = list(csv.DictReader(sheet.open(encoding="utf-8-sig", newline="")))
    assert "Yes: Nothing leaks\nNo: A token is logged" in rows[0]["asks"]
    write_csv(sheet, [rows[0], rows[1] | {"verdict": " Other"}])
    assert "had no verdict" not in cli("review", suite, "--import", sheet).out
    assert (jevcal.review(suite).waiting, label_counts(suite)) == (before - 1, [(0, 0), (0, 0)])


def test_changes_that_are_stopped_for_another_reason_are_escapes(tmp_path, server):
    suite = budget_suite(tmp_path, server)
    label_queue(suite, "other", most=15)
    label_queue(suite)
    assert not jevcal.calibrate(suite, resamples=1).budget.may_approve


def test_audits_take_the_same_answer(approving, server):
    for number in range(3):
        assert jevcal.grade(approving, f"good {words(number)}\n+a\n", base_url=server.url).approved
    assert len(label_queue(approving, "other")) == 3
    assert "approval_revoked" in causes(approving)


def test_other_on_a_certified_row_ends_approval(approving):
    session = Session(approving, QueueOptions(reviewer="model"))
    passed = (i for i in session.queue.items.values() if i.case.state[0] == "g" and i.case.labels)
    session.answer(*(Verdicts(item, {"q": "other"}) for item in passed))
    assert "drifted" in causes(approving)


@pytest.mark.parametrize(("second", "disputes", "bad"), [("fail", 0, 1), ("pass", 1, 0)])
def test_other_is_disputed_only_by_a_pass(second, disputes, bad, tmp_path, server):
    suite = budget_suite(tmp_path, server)
    (name,) = label_queue(suite, "other", most=1)
    session = Session(suite, QueueOptions(reviewer="second model"))
    item = next(each for each in session.queue.items.values() if each.case.id == name)
    session.answer(Verdicts(item, {"q": second}))
    assert (session.result().disputes, label_counts(suite)) == (disputes, [(bad, 0)])


def test_a_choice_keeps_its_own_option_named_other(tmp_path, server):
    suite = budget_suite(tmp_path, server, 1)
    with (suite / "jevcal.toml").open("a") as config:
        config.write('[questions.kind]\ntype = "choice"\npassing = ["other"]\n')
        config.write('criteria = { risky = "Moves money", other = "Anything else" }\n')
    kind = Suite(suite).questions["kind"]
    assert (kind.label("other").verdict, kind.label(kind.other_word).verdict) == ("pass", "fail")


def table(others):
    labels = ["fail" if at % 20 == 0 else "other" if at in others else "pass" for at in range(400)]
    grades = [0.05 if label == "fail" else 0.95 for label in labels]
    columns = {"probability": grades, "label": labels, "position": range(400)}
    return pl.DataFrame(columns).with_row_index("case_id").with_columns(model=pl.lit("jev-1.14.0"))


def test_a_table_takes_other_under_budget_alone(tmp_path):
    options = {"yes_means": "pass", "resamples": 1}
    clean = jevcal.calibrate(table(()), rule="budget", **options).budget
    assert (clean.may_approve, clean.covers_any_reason) == (True, False)
    found = jevcal.calibrate(table(range(1, 400, 20)), rule="budget", **options)
    assert (found.budget.may_approve, found.questions["grade"].labelled_cases) == (False, 380)
    with pytest.raises(InputError, match="under --rule budget"):
        jevcal.calibrate(table([399]), **options)
    table([399]).write_csv(path := tmp_path / "t.csv")
    said = cli("calibrate", path, "--yes-means", "pass", "--rule", "budget", "--out", tmp_path).out
    assert "for any reason" in said
    assert jevcal.check(path, thresholds=tmp_path / "thresholds.toml", yes_means="pass").passed


def test_a_list_that_was_sealed_without_other_covers_only_its_questions(tmp_path, approving):
    assert "for any reason" in cli("calibrate", approving).out
    stored = shutil.copytree(FIXTURES / "format-3", tmp_path / "stored")
    said = cli("calibrate", stored, "--write").out
    assert ("may approve" in said, "The budget covers only" in said) == (True, True)
    assert "The budget covers only that question" in cli("check", stored, code=None).out
    edit(stored / "thresholds.toml", "[budget]\n", "[budget]\ncovers_any_reason = true\n")
    assert "seal_changed" in causes(stored)
