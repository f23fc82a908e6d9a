"""The array functions take "pass" and "fail" as labels."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import jevcal

GRADES = [0.9, 0.8, 0.6, 0.1, 0.3]
WORDS = ["pass", "fail", " Pass", "FAIL", None]
ANSWERS = {"pass": [1, 0, 1, 0, None], "fail": [0, 1, 0, 1, None]}


@pytest.mark.parametrize("yes_means", ANSWERS)
@pytest.mark.parametrize(
    "words",
    [
        WORDS,
        [*WORDS[:4], np.nan],
        np.array([*WORDS[:4], ""]),
        np.ma.masked_array([*WORDS[:4], "pass"], [0, 0, 0, 0, 1]),
        pd.Series(WORDS, dtype="string"),
        pd.Series(WORDS, dtype="category"),
        pl.Series(WORDS),
    ],
)
def test_words_give_what_the_answers_give(words, yes_means):
    for function, options in (
        (jevcal.sweep, {}),
        (jevcal.bootstrap, {"resamples": 20}),
        (jevcal.evaluate, {"threshold": 0.7}),
    ):
        ours, theirs = (
            function(GRADES, labels, yes_means=yes_means, **options).to_dict()
            for labels in (words, ANSWERS[yes_means])
        )
        assert ours == theirs


def test_shared_words_follow_each_questions_own_meaning():
    grades = np.array([GRADES, GRADES])[:, :, None]
    found = jevcal.sweep(grades, WORDS, yes_means=["pass", "fail"], cutoffs=[0.85])
    assert found.agreement.tolist() == [[0.75], [0.25]]


def test_words_need_a_meaning_and_another_word_is_refused():
    with pytest.raises(jevcal.InputError, match="give yes_means"):
        jevcal.evaluate(GRADES, WORDS, threshold=0.5)
    for labels in (["pass", "fail", "maybe", "pass", "pass"], ["pass", "fail", 1, 0, 0]):
        with pytest.raises(jevcal.InputError, match="at position 2"):
            jevcal.sweep(GRADES, labels, yes_means="pass")


def test_the_positive_class_is_named_beside_precision():
    found = [
        jevcal.evaluate(GRADES, ANSWERS["pass"], threshold=0.5),
        jevcal.evaluate(GRADES, WORDS, threshold=0.5, yes_means="pass"),
        jevcal.sweep(GRADES, WORDS, yes_means="pass"),
    ]
    assert [each.to_frame()["positive_class"][0] for each in found] == ["yes", "pass", "fail"]
