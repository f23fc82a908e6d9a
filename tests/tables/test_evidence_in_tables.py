"""A table is never credited with evidence that it doesn't hold."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

import jevcal
from support import case, cli, frame_of, make_suite, rows_of, words, write_csv, write_jsonl

ROWS = rows_of([0.1] * 60, [0.95] * 60)
GRADES = [{key: value for key, value in row.items() if key != "label"} for row in ROWS]


def result_of(source, **options):
    source = frame_of(source) if isinstance(source, list) else source
    return jevcal.calibrate(source, yes_means="pass", rule="exact", resamples=1, **options)


def evidence(source, **options):
    return result_of(source, **options).questions["q"].evidence


def labels_with(**columns):
    return frame_of(
        [
            {
                "case_id": row["case_id"],
                "label": row["label"],
                **{name: of(n) for name, of in columns.items()},
            }
            for n, row in enumerate(ROWS)
        ]
    )


@pytest.mark.parametrize(
    ("error", "graded", "missing"),
    [("timeout", 0, 60), ("too_long", 0, 0), ("False", 60, 0), ("NA", 60, 0)],
)
def test_a_number_beside_an_error_is_no_grade(error, graded, missing):
    found = evidence(rows_of([0.0] * 60, error=error) + rows_of(passes=[0.95] * 60))
    assert (found.graded_fail_cases, found.missing) == (graded, missing)


def test_a_refusal_as_an_answer_is_a_refused_case():
    answers = [{"type": "refusal"}, {"type": "noul", "noul": 0.9}]
    rows = [
        {"case_id": n, "question": "q", "answer": json.dumps(a), "label": "pass"}
        for n, a in enumerate(answers)
    ]
    assert evidence(rows).refused_cases == ("0",)


@pytest.mark.parametrize(
    ("state", "groups"),
    [
        (lambda n: words(n), 120),
        (lambda n: "n/a", 120),
        (lambda n: words(n % 10), 10),
        (lambda n: f"{words(n % 10)} copy {n}", 10),
        (lambda n: json.dumps({"diff": f"{words(n % 10)}\nline {n}"}), 10),
    ],
)
def test_equal_and_near_equal_states_count_once(state, groups):
    assert evidence([row | {"state": state(n)} for n, row in enumerate(ROWS)]).groups == groups


def test_a_copy_of_a_tuning_case_is_no_evidence():
    rows = [
        row | {"state": words(n % 60), "split": "tuning" if n < 10 else "validation"}
        for n, row in enumerate(ROWS)
    ]
    assert evidence(rows).cases == 100


def test_a_labels_file_may_give_groups_splits_and_origins():
    assert evidence(GRADES, labels=labels_with(group=lambda n: n // 12)).groups == 10
    assert (
        evidence(GRADES, labels=labels_with(split=lambda n: "tuning" if n < 20 else "")).cases
        == 100
    )
    assert (
        evidence(GRADES, labels=labels_with(origin=lambda n: "band" if n < 20 else "")).cases == 100
    )
    with pytest.raises(jevcal.InputError, match="is in the groups 'a' and 'b'"):
        evidence([row | {"group": "a"} for row in GRADES], labels=labels_with(group=lambda _: "b"))


def test_a_group_on_another_models_rows_is_kept():
    rows = [row | {"model": "old", "group": "all"} for row in ROWS] + [
        row | {"model": "new"} for row in ROWS
    ]
    assert evidence(rows, model="new").groups == 1


def test_a_merged_cell_stands_for_all_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "g.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, [*ROWS[0], "group"])
        for at, row in enumerate(ROWS, 1):
            sheet.write_row(at, 0, list(row.values()))
        for group in range(10):
            sheet.merge_range(1 + 12 * group, 5, 12 + 12 * group, 5, f"g{group}")
    assert evidence(tmp_path / "g.xlsx").groups == 10


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        (lambda n: {"fold": 1}, "the split column"),
        (lambda n: {"group": f"g{n // 12}" if n % 12 == 0 else ""}, "No group is named twice"),
        (lambda n: {"group": ["Auth", "auth"][n % 2]}, "'Auth', 'auth'"),
        (lambda n: {"question": ["q", "Q"][n % 2]}, "questions count apart"),
        (
            lambda n: {"case_id": "same", "run": n, "label": "pass", "state": words(n)},
            "several states",
        ),
        (lambda n: {"graded_at": "last week"}, "graded_at is ignored"),
    ],
)
@pytest.mark.parametrize("write", [write_csv, write_jsonl])
def test_what_is_nearly_read_is_named(tmp_path, write, extra, named):
    path = write(
        tmp_path / f"g.{write.__name__[6:]}", [row | extra(n) for n, row in enumerate(ROWS)]
    )
    assert named in " ".join(note.message for note in result_of(path).notes)


def test_a_misspelt_origin_or_key_is_named(tmp_path):
    with pytest.raises(jevcal.InputError, match="Did you mean known_bad"):
        result_of([row | {"origin": "known_bda"} for row in ROWS])
    assert (
        result_of([row | {"origin": "github"} for row in ROWS]).questions["q"].verdict == "proven"
    )
    suite = make_suite(
        tmp_path, [case(1, grup="a", labels={"q": {"verdict": "fail", "reviwer": "b"}})]
    )
    assert all(f"Did you mean {key}?" in cli("groups", suite).out for key in ("group", "reviewer"))


def test_named_reviewers_who_disagree_leave_a_case_out():
    first = labels_with(reviewer=lambda _: "a")
    second = labels_with(reviewer=lambda _: "b").with_columns(label=pl.lit("pass"))[58:]
    result = result_of(GRADES, labels=pl.concat([first, second]))
    found = result.questions["q"]
    assert (found.evidence.cases, found.disputed, found.unlabelled) == (118, 2, 0)
    assert "fail58 (q), fail59 (q)" in result.notes[0].message
    twice = pl.concat([first, second.with_columns(reviewer=pl.lit("a"))])
    assert result_of(GRADES, labels=twice).questions["q"].disputed == 2
    with pytest.raises(jevcal.InputError, match="labelled both"):
        result_of(GRADES, labels=pl.concat([first, second.with_columns(reviewer=pl.lit(""))]))


def test_a_column_is_renamed_only_in_the_file_that_has_it():
    labels = labels_with().rename({"case_id": "PR"})
    assert evidence(GRADES, labels=labels, columns={"case_id": "PR"}).cases == 120
    with pytest.raises(jevcal.InputError, match="no column 'RP'"):
        evidence(ROWS, columns={"case_id": "RP"})


def test_a_word_for_no_label_can_be_mapped():
    rows = [*ROWS, ROWS[0] | {"case_id": "x", "label": "-1"}]
    with pytest.raises(jevcal.InputError, match="-1=none"):
        evidence(rows)
    assert evidence(rows, label_words={"-1": "none"}).cases == 120


def test_one_json_object_may_hold_the_rows(tmp_path):
    (tmp_path / "g.json").write_text(json.dumps({"run": 1, "grades": ROWS}, indent=2))
    assert evidence(tmp_path / "g.json").cases == 120
    (tmp_path / "g.json").write_text(json.dumps({"a": ROWS, "b": ROWS}, indent=2))
    with pytest.raises(jevcal.InputError, match="no column 'case_id'"):
        evidence(tmp_path / "g.json")


def test_ids_are_not_paired_across_other_states():
    rows = rows_of([0.1] * 200, [0.95] * 200)
    old, reworked, shifted = (
        frame_of([row | {"state": state(n)} for n, row in enumerate(rows)])
        for state in (words, lambda n: words(-n - 1), lambda n: words((n + 1) % 400))
    )
    assert jevcal.compare(old, reworked, yes_means="pass").verdict == "cannot_tell"
    assert jevcal.compare(old, reworked, yes_means="pass", same_changes=True).verdict == "no_worse"
    with pytest.raises(jevcal.InputError, match="ids don't pair"):
        jevcal.compare(old, shifted, yes_means="pass")


def test_an_index_or_a_shape_that_means_something_else_is_named():
    grades = pd.Series([0.9, 0.8, 0.2, 0.1], list("abcd"))
    labels = pd.Series([1, 1, 0, 0], list("abcd"))
    with pytest.raises(jevcal.InputError, match="labels have the same index in another order"):
        jevcal.sweep(grades, labels[::-1], yes_means="pass")
    with pytest.raises(jevcal.InputError, match="groups have the same index"):
        jevcal.bootstrap(grades, labels, groups=labels[::-1], yes_means="pass")
    with pytest.warns(UserWarning, match="paired by position"):
        jevcal.evaluate(grades, labels.reset_index(drop=True), threshold=0.5)
    with pytest.warns(UserWarning, match="class probabilities"):
        jevcal.evaluate(np.column_stack([1 - grades, grades]), labels, threshold=0.5)
