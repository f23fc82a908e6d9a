"""Ordinary layouts give what the same grades give in the plain one."""

import pytest

import jevcal
from support import frame_of, rows_of, write_csv

PLAIN = rows_of([0.1, 0.2, 0.95] * 4, [0.9, 0.8, 0.15] * 4, model="new")


def standing(source, **options):
    found = jevcal.rank(source, resamples=20, **{"yes_means": "pass"} | options)
    (table,) = found.questions.values()
    (grader,) = table.graders.values()
    return table.cases, grader.auc.value, grader.answered


def without(rows, *names):
    return [{key: value for key, value in row.items() if key not in names} for row in rows]


@pytest.mark.parametrize("dropped", [(), ("run",), ("run", "model", "question")])
@pytest.mark.parametrize("by", [{}, {"model": "human"}, {"question": None}])
def test_labels_on_rows_of_their_own(dropped, by, tmp_path):
    labels = [row | by for row in without(PLAIN, "probability", "run", "model")]
    rows = without([*without(PLAIN, "label"), *labels], *dropped)
    assert standing(write_csv(tmp_path / "t.csv", rows)) == standing(frame_of(PLAIN))


def test_a_labelled_row_with_no_grade_among_labelled_grades_is_a_missing_grade():
    rows = without([*PLAIN, PLAIN[0] | {"probability": None}], "run")
    assert standing(frame_of(rows))[0] == len(PLAIN) - 1


def beside_old(old_rows, own_labels=0):
    new = [*PLAIN[:own_labels], *without(PLAIN[own_labels:], "label")]
    return frame_of([*new, *(row | {"model": "old", "probability": 0.5} for row in old_rows)])


@pytest.mark.parametrize("own_labels", [0, 5])
def test_labels_on_another_models_rows(own_labels):
    assert standing(beside_old(PLAIN, own_labels), model="new") == standing(frame_of(PLAIN))


def test_a_misspelt_label_on_another_models_row_is_refused():
    with pytest.raises(jevcal.InputError, match="'fial' is not a label"):
        standing(beside_old([PLAIN[0] | {"label": "fial"}, *PLAIN[1:]]), model="new")


def test_labels_that_differ_by_model_are_not_borrowed():
    table = beside_old([PLAIN[0] | {"label": "pass"}, *PLAIN[1:]], own_labels=5)
    result = jevcal.rank(table, model="new", yes_means="pass", resamples=20)
    assert result.questions["q"].cases == 5
    assert "differ from this model's" in result.notes[0].message


def test_a_yes_is_not_borrowed_from_a_model_for_which_it_means_the_opposite():
    table = beside_old([row | {"label": "yes"} for row in PLAIN[5:]], own_labels=5)
    assert standing(table, model="new", yes_means={"new": "pass", "old": "fail"})[0] == 5


@pytest.mark.parametrize("yes_means", ["pass", "fail"])
def test_a_judge_that_says_pass_or_fail_means_it_whatever_yes_means(yes_means):
    rows = rows_of(["FAIL"] * 7 + ["pass"] * 3, ["Pass"] * 9 + ["fail"])
    found = jevcal.rank(frame_of(rows), scale="0:1", yes_means=yes_means, resamples=20)
    (said,) = found.questions["q"].yes_or_no.values()
    assert (said.false_pass_rate.count, said.false_fail_rate.count) == (3, 1)
    with pytest.raises(jevcal.InputError, match="pass or fail, give --scale 0:1"):
        jevcal.rank(frame_of(rows), yes_means=yes_means)


@pytest.mark.parametrize("prompt", ["Who wrote book {}?", "nq-{}"])
def test_prompts_in_the_question_column_are_groups_of_one_question(prompt):
    table = frame_of([r | {"question": prompt.format(n // 2)} for n, r in enumerate(PLAIN)])
    result = jevcal.rank(table, yes_means="pass", resamples=20)
    assert (result.questions["grade"].cases, result.questions["grade"].groups) == (24, 12)
    assert "--column question=question" in result.notes[0].message
    assert len(jevcal.diagnose(table, columns={"question": "question"}).questions) == 12


def test_many_questions_about_the_same_cases_or_with_short_names_stay_apart():
    shared = [r for n in range(12) for r in rows_of([0.1], [0.9], question=f"Is rule {n} kept?")]
    own = [r for n in range(12) for r in rows_of([0.1] * 5, prefix=f"{n}-", question=f"rule_{n}")]
    assert [len(jevcal.diagnose(frame_of(rows)).questions) for rows in (shared, own)] == [12, 12]


def picks_in_both_orders(second, *, labelled=True):
    """The judge is right on 48 of 60 pairs, and `second` gives its other pick from its first."""
    rows = [
        {"case_id": n, "label": "AB"[n % 2], "first": "AB"[(n + (n < 12)) % 2]} for n in range(60)
    ]
    rows = [row | {"second": second(row["case_id"], row["first"])} for row in rows]
    table = frame_of(rows if labelled else without(rows, "label"))
    result = jevcal.calibrate(table, columns={"choice": "first"}, swapped="second", resamples=20)
    said = " ".join(note.message for note in result.notes)
    return result.questions["grade"].picks.order_changed.count, said


def test_swapped_picks_that_run_against_the_labels_are_read_by_position():
    def by_position(number, first):
        return "tie" if number > 54 else {"A": "b", "B": "a"}[first]

    changed, said = picks_in_both_orders(by_position)
    assert (changed, "read by position" in said) == (5, True)
    changed, said = picks_in_both_orders(by_position, labelled=False)
    assert (changed, "most picks differ" in said) == (60, True)


def test_a_judge_that_favours_a_position_is_not_excused():
    assert picks_in_both_orders(lambda *_: "A") == (30, "")
