"""Mistakes in a table that can be recognised are refused, with a way on that works."""

import shlex

import pytest

import jevcal
from support import cli, frame_of, refusal, rows_of, write_csv

ROWS = rows_of([0.1] * 15, [0.9] * 15)
YES = "--yes-means", "pass"


@pytest.mark.parametrize("name", ["Total", " TOTALS: ", "Grand Total", "Sum", "average", "Mean"])
def test_a_last_row_of_totals_is_refused_but_a_case_of_that_name_may_stand_higher(name, tmp_path):
    total = ROWS[0] | {"case_id": name}
    path = write_csv(tmp_path / "t.csv", [*ROWS, total])
    assert "line 32" in refusal("calibrate", path, *YES)
    assert jevcal.diagnose(write_csv(path, [total, *ROWS])).questions["q"].grades == 31


def test_totals_are_found_in_any_file_of_a_folder_and_in_an_id_of_two_parts(tmp_path):
    write_csv(tmp_path / "a.csv", [{"task": "Total", "n": "", "probability": 7}])
    write_csv(tmp_path / "b.csv", [{"task": "total_price", "n": 1, "probability": 0.5}])
    said = refusal("diagnose", tmp_path, "--column", "case_id=task+n")
    assert "a.csv, line 2: 'Total/' looks like a row of totals" in said


@pytest.mark.parametrize("header", ["group_id", "Groups", "cluster", "Cluster ID", "gruop"])
def test_a_column_of_groups_must_be_used_or_disowned(header, tmp_path):
    path = write_csv(tmp_path / "t.csv", [row | {header: n // 5} for n, row in enumerate(ROWS)])
    ways = [shlex.split(way)[0] for way in refusal("rank", path, *YES).split("--column ")[1:]]
    found = [cli("rank", path, *YES, "--column", way.rstrip("."), "--json").json for way in ways]
    assert [each["questions"]["q"]["groups"] for each in found] == [6, 30]


def test_groups_are_looked_for_in_the_labels_too_unless_the_grades_have_them():
    labels = frame_of([row | {"group_id": 1} for row in ROWS])
    with pytest.raises(jevcal.InputError, match="--label-column 'group=group_id'"):
        jevcal.rank(frame_of(ROWS), labels=labels, yes_means="pass")
    grouped = frame_of([row | {"group": n // 3} for n, row in enumerate(ROWS)])
    assert jevcal.rank(grouped, labels=labels, yes_means="pass").questions["q"].groups == 10


@pytest.mark.parametrize("header", ["age_group", "ground", "group_size", "cluster_score"])
def test_other_columns_are_not_taken_for_groups(header):
    assert jevcal.diagnose(frame_of([row | {header: 1} for row in ROWS])).questions


def asking(common, rare):
    return [row | {"question": common if n else rare} for n, row in enumerate(ROWS)]


@pytest.mark.parametrize("typo", ["risky.", "Risky", "riksy", "risk", "ris ky"])
def test_a_question_misspelt_in_one_row_is_refused(typo):
    misspelt, sound = frame_of(asking("risky", typo)), frame_of(asking("risky", "risky"))
    for table, options in (
        (misspelt, {}),
        (misspelt, {"question": "risky"}),
        (sound.drop("label"), {"labels": misspelt}),
    ):
        with pytest.raises(jevcal.InputError, match="is in 1 row, and 'risky' in 29"):
            jevcal.calibrate(table, yes_means="pass", **options)


@pytest.mark.parametrize("names", [("rule_1", "rule_2"), ("safe", "unsafe"), ("tests", "docs")])
def test_a_rare_question_with_a_name_of_its_own_stands(names):
    assert set(jevcal.diagnose(frame_of(asking(*names))).questions) == set(names)
