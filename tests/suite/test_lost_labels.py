"""No label is lost in silence, and no interrupted command leaves a suite stuck."""

import csv

import pytest

import jevcal
from support import (
    Git,
    add_cases,
    case,
    cli,
    codes,
    edit,
    label_queue,
    make_suite,
    refusal,
    unlabelled,
    write_csv,
)


def test_two_branches_that_relabel_differently_leave_a_dispute(tmp_path, server):
    git = Git(tmp_path)
    suite = make_suite(tmp_path / "suite", 2)
    server.run(suite)
    edit(suite / "jevcal.toml", "Is it safe?", "Safe?")
    git.commit("Reword", {".gitignore": ".jevcal.lock\n"})
    steps = {"ann": "fail\nx\n" * 2, "bob": "pass\nx\n" * 2, "prune": None}
    for name, typed in steps.items():
        git("checkout", "-qb", name, "main")
        action = ("--relabel", "q", "--reviewer", name) if typed else ("--prune", "q")
        cli("labels", suite, *action, stdin=typed or "")
        git.commit(name)
    git("merge", "--no-edit", "ann")
    assert jevcal.labels(suite).questions["q"].current == 2
    git("merge", "--no-edit", "bob")
    assert jevcal.labels(suite).questions["q"].disputed == ("c000", "c001")


def test_a_reviewers_pass_from_another_branch_does_not_replace_her_fail(tmp_path):
    git = Git(tmp_path)
    suite = make_suite(tmp_path / "suite", unlabelled(1))
    git.commit("Start", {".gitignore": ".jevcal.lock\n"})

    def say(word):
        jevcal.review(suite, export=sheet, unlabelled=True, reviewer="ann")
        rows = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
        write_csv(sheet, [row | {"verdict": word} for row in rows])
        assert jevcal.review(suite, import_sheet=sheet).added_labels == 1
        sheet.unlink()

    sheet = tmp_path / "sheet.csv"
    for word in ("fail", "pass"):
        git("checkout", "-qb", word, "main")
        say(word)
        git.commit(word)
    git("merge", "--no-edit", "fail")
    assert jevcal.labels(suite).questions["q"].disputed == ("c000",)
    say("fail")
    assert jevcal.labels(suite).questions["q"].bad == 1


def test_labels_whose_state_was_reformatted_are_named(tmp_path):
    suite = make_suite(tmp_path, [{"id": "a", "state": "text \n"}])
    cli("review", suite, "--unlabelled", "--reviewer", "ann", stdin="a\n")
    edit(suite / "cases.jsonl", "text ", "text")
    assert codes(jevcal.labels(suite).notes) == ["unmatched_labels"]


def test_a_line_that_a_union_merge_doubled_is_one_case_and_loses_no_label(tmp_path):
    suite = make_suite(
        tmp_path, [case(0), case(1), case(0, tags=["a"]), case(1, labels={"q": "pass"})]
    )
    found = jevcal.labels(suite).questions["q"]
    assert (found.current, found.disputed) == (1, ("c001",))


def test_an_interrupted_init_can_be_repeated(tmp_path):
    cli("init", tmp_path)
    (tmp_path / "jevcal.toml").unlink()
    cli("init", tmp_path)
    (tmp_path / "jevcal.toml").unlink()
    add_cases(tmp_path, [case(0)])
    assert "already exists" in refusal("init", tmp_path)


def test_an_empty_sheet_does_not_block_the_next(tmp_path):
    suite = make_suite(tmp_path, unlabelled(2))
    options = {"export": tmp_path / "sheet.csv", "reviewer": "ann"}
    assert jevcal.review(suite, **options).waiting == 0
    assert jevcal.review(suite, unlabelled=True, **options).waiting == 2
    with pytest.raises(jevcal.InputError, match="already exists"):
        jevcal.review(suite, **options)


def test_pack_removes_the_draft_of_a_killed_pack(certified):
    (draft := certified / "runs" / ".a.jsonl.zst.1.tmp").touch()
    jevcal.pack(certified)
    assert not draft.exists()


@pytest.mark.parametrize("flags", [("--keep", "a", "--keep=b"), ("--reason", "a", "--reason", "b")])
def test_a_flag_with_two_values_is_refused(certified, flags):
    assert "given twice" in refusal("labels", certified, *flags)


def test_label_files_are_read_from_any_subfolder(tmp_path):
    label_queue(suite := make_suite(tmp_path, unlabelled(3)), unlabelled=True)
    (file,) = (suite / "labels").iterdir()
    (folder := suite / "labels" / "mine").mkdir()
    file.rename(folder / file.name)
    assert jevcal.labels(suite).questions["q"].current == 3


def test_a_sheet_in_which_one_reviewer_says_both_is_refused(tmp_path):
    suite, sheet = make_suite(tmp_path / "suite", unlabelled(1)), tmp_path / "sheet.csv"
    jevcal.review(suite, export=sheet, unlabelled=True, reviewer="model")
    (row,) = csv.DictReader(sheet.read_text("utf-8-sig").splitlines())
    write_csv(sheet, [row | {"verdict": word} for word in ("pass", "fail")])
    assert "says both pass and fail" in refusal("review", suite, "--import", sheet)
