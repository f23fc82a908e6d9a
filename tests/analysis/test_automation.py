"""`--max-error`: the cutoff on the top probability."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import beta

import jevcal
from support import cli, frame_of, messages


def answers(tops, right, **columns):
    return pl.DataFrame(
        {
            "case_id": range(len(tops)),
            "question": "q",
            "a": tops,
            "b": np.round(1 - np.array(tops), 6),
            "label": np.where(right, "a", "b"),
            **columns,
        }
    )


def automation(frame, max_error=0.1, rule="exact", **options):
    result = jevcal.calibrate(
        frame, wide={"option": "a,b"}, max_error=max_error, resamples=20, rule=rule, **options
    )
    return result.questions["q"].automation


def plain_walk(tops, right):
    reached = None
    for cutoff in sorted(set(tops), reverse=True):
        wrong = ~right[tops >= cutoff]
        if len(wrong) >= 61:
            if beta.ppf(0.95, wrong.sum() + 1, len(wrong) - wrong.sum()) > 0.1:
                break
            reached = cutoff
    return reached


@pytest.mark.parametrize("seed", range(6))
def test_the_cutoff_is_that_of_a_plain_walk(seed):
    random = np.random.default_rng(seed)
    tops = random.beta(5, 1, 400).clip(0.51, 1).round(2)
    right = random.random(400) < tops
    found = automation(answers(tops, right))
    assert found.cutoff == plain_walk(tops, right)
    assert found.accepted_rate.count == (tops >= (found.cutoff or 2)).sum()
    assert found.cutoff is None or found.error_rate.value <= found.error_rate.upper_bound <= 0.1


def test_the_walk_starts_where_two_errors_are_allowed():
    tops = np.linspace(1, 0.6, 61).round(4)
    right = np.arange(61) >= 2
    assert automation(answers(tops, right)).cutoff == 0.6
    assert automation(answers(tops, np.arange(61) >= 3)).reason.code == "error_unproven"
    assert automation(answers(tops[:60], right[:60] | True)).reason.code == "too_few_groups"
    assert automation(answers(tops, right), rule="anytime").groups_to_start == 89


def test_the_walk_never_passes_a_cutoff_that_fails():
    tops = np.repeat([0.99, 0.9, 0.8], [61, 10, 900])
    found = automation(answers(tops, tops != 0.9))
    assert (found.cutoff, found.accepted_rate.count) == (0.99, 61)


def test_a_group_counts_once_and_its_size_still_counts_for_the_observed_rate():
    tops = np.full(200, 0.9)
    assert automation(answers(tops, tops > 0, group=np.arange(200) % 50)).cutoff is None
    groups = np.minimum(np.arange(200), 150)
    assert automation(answers(tops, groups < 150, group=groups)).cutoff is None


def test_tuning_cases_and_missing_answers_certify_nothing():
    frame = answers(np.full(80, 0.9), np.ones(80, bool))
    assert automation(frame).cutoff == 0.9
    assert automation(frame.with_columns(split=pl.lit("tuning"))).cutoff is None
    holed = frame.with_columns(pl.when(pl.col("case_id") > 0).then(pl.col("a", "b")))
    assert automation(holed).reason.code == "missing_grades"


def test_it_is_said_in_words_and_where_it_does_not_apply(tmp_path):
    answers(np.full(90, 0.9), np.ones(90, bool)).write_csv(path := tmp_path / "g.csv")
    said = cli("calibrate", path, "--wide", "option=a,b", "--max-error", 0.1).out
    assert "q: proven. Accept answers with a probability of 0.90 or more: that is 100%" in said
    frame = pl.DataFrame({"case_id": [1], "probability": 0.5, "label": "pass"})
    assert "--max-error is for choices" in messages(
        jevcal.calibrate(frame, yes_means="pass", max_error=0.1).notes
    )


@pytest.mark.parametrize(
    ("rule", "tested_by"), [("observed", "exact"), ("exact", "exact"), ("anytime", "anytime")]
)
def test_it_names_the_test_that_it_used(rule, tested_by):
    assert automation(answers(np.full(9, 0.9), np.ones(9, bool)), rule=rule).rule == tested_by


def test_the_walk_ends_at_the_lowest_answer_and_not_below_it():
    found = automation(answers(np.repeat([0.99, 0.7], [80, 5]), np.ones(85, bool)))
    assert (found.cutoff, found.accepted_rate.value) == (0.7, 1)


def test_without_evidence_it_says_so_and_accepts_nothing():
    found = automation(answers(np.full(80, 0.9), np.ones(80, bool), split="tuning"))
    assert (found.reason.code, found.accepted_rate.count) == ("no_labels", 0)


def test_too_few_groups_says_how_many_it_takes_if_any_number_would_do():
    found = automation(answers(np.full(80, 0.9), np.ones(80, bool)), max_error=1e-15)
    assert (found.cutoff, found.groups_to_start) == (None, None)
    assert found.reason.message.startswith("No number of labels")
    assert "It takes 61 groups" in automation(answers([0.9], [True])).reason.message


def test_answers_with_no_probabilities_give_no_cutoff():
    picked = {"type": "choice", "choice": "a"}
    rows = [{"case_id": n, "question": "q", "label": "a", "answer": picked} for n in range(80)]
    found = jevcal.calibrate(frame_of(rows), max_error=0.1).questions["q"].automation
    assert (found.cutoff, found.reason.code) == (None, "no_probabilities")
