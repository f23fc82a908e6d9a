"""With no lines, `compare` judges by AUC and Brier score, and treats both graders alike."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.metrics import brier_score_loss, roc_auc_score

import jevcal
from support import cli, codes, frame_of, noisy_rows, rows_of, shared, write_csv


def compared(old, new, **options):
    options = {"yes_means": "pass", "resamples": 50} | options
    return jevcal.compare(frame_of(old), frame_of(new), **options)


def regraded(rows, function):
    return [row | {"probability": float(function(row["probability"]))} for row in rows]


def test_auc_and_brier_match_scikit_learn_and_mirror_when_the_sides_swap():
    weak, strong = (noisy_rows(500, runs=1, lean=lean) for lean in (0.3, 0.8))
    forth, back = (compared(*two).questions["q"] for two in ((weak, strong), (strong, weak)))
    assert (forth.verdict, forth.better, back.verdict) == ("no_worse", True, "worse")
    assert (forth.old_lines, codes(back.advice)) == (None, ["reword"])
    good = [row["label"] == "pass" for row in weak]
    for name, score in (("auc", roc_auc_score), ("brier", brier_score_loss)):
        one, other = forth.measures[name], back.measures[name]
        expected = [score(good, [row["probability"] for row in rows]) for rows in (weak, strong)]
        assert [one.old, one.new] == pytest.approx(expected)
        assert (one.low, one.high, one.statistic) == pytest.approx(
            (-other.high, -other.low, -other.statistic)
        )


def test_the_aucs_statistic_rests_on_delongs_variance_and_counts_a_group_once():
    old = noisy_rows(200, runs=1, lean=0.7)
    random = np.random.default_rng(1)
    new = regraded(old, lambda grade: np.clip(grade + random.normal(0, 0.2), 0, 1).round(2))

    def wins(rows):
        bad, good = ([r["probability"] for r in rows if r["label"] == x] for x in ("fail", "pass"))
        return (np.sign(np.subtract.outer(good, bad)) + 1) / 2

    gain = wins(new) - wins(old)
    variance = sum(gain.mean(axis).var() / len(gain.mean(axis)) for axis in (0, 1))
    expected = -gain.mean() / np.sqrt(variance + gain.mean() ** 2 / min(gain.shape))
    copies = [
        [r | {"case_id": f"{r['case_id']}-{n}", "group": r["case_id"]} for r in rows for n in "abc"]
        for rows in (old, new)
    ]
    for two in ((old, new), copies):
        assert compared(*two).questions["q"].measures["auc"].statistic == pytest.approx(expected)


def test_a_better_order_with_poorer_probabilities_is_mixed_both_ways(tmp_path):
    sure = rows_of([0.3] * 180 + [0.8] * 20, [0.8] * 180 + [0.3] * 20)
    timid = rows_of([0.49] * 200, [0.51] * 200)
    paths = write_csv(tmp_path / "a.csv", sure), write_csv(tmp_path / "b.csv", timid)
    for two in (paths, paths[::-1]):
        found = cli("compare", *two, "--yes-means", "pass", "--json").json
        assert (found["verdict"], found["better"]) == ("mixed", False)
        said = " ".join(cli("compare", *two, "--yes-means", "pass").out.split())
        assert "worse in another. Only a clear loss fails the comparison" in said
        assert "comparison passes" not in said
        junit = tmp_path / "junit.xml"
        cli("compare", *two, "--yes-means", "pass", "--strict", "--junit", junit, code=1)
        assert 'failures="1"' in junit.read_text()


def test_a_broken_tolerance_outranks_better_scores_and_is_a_gain_the_other_way_round():
    cautious = rows_of([0.45] * 150 + [0.7] * 50, [0.7] * 200)
    bold = rows_of([0.02] * 176 + [0.92] * 24, [0.99] * 200)
    found = compared(cautious, bold).questions["q"]
    assert (found.measures["auc"].better, found.measures["brier"].better) == (True, True)
    assert (found.verdict, found.over_tolerance) == ("worse", {"false_pass_rate": 0.05})
    assert compared(cautious, bold, max_false_pass=0.1).verdict == "no_worse"
    assert compared(bold, cautious).verdict == "mixed"


@pytest.mark.parametrize("lines", [{}, {"pass_line": 0.9, "fail_line": 0.5}])
@pytest.mark.parametrize("blind_grade", [0.95, 0.85])
def test_a_grader_gone_blind_fails_though_bad_cases_are_few_and_questions_many(lines, blind_grade):
    old, new = (
        [r for n in range(10) for r in rows_of([bad] * 4, [blind_grade] * 40, question=f"q{n}")]
        for bad in (0.1, blind_grade)
    )
    result = compared(old, new, **lines)
    assert (result.passed, codes(result.questions["q0"].reasons)[0]) == (False, "gone_blind")
    assert result.verdict == ("worse" if blind_grade >= 0.9 else "cannot_tell")


def test_a_constant_guess_does_not_pass_on_its_better_brier_score():
    overconfident = rows_of([0.0] * 60 + [1.0] * 40, [1.0] * 810 + [0.0] * 190)
    result = compared(overconfident, regraded(overconfident, lambda _: 0.89))
    assert (result.verdict, result.passed) == ("mixed", False)


def test_refusing_the_hard_cases_is_worse():
    old = rows_of([0.1] * 100, [0.95] * 100)
    new = [row | {"probability": None, "error": "too_long"} for row in old[:30]] + old[30:]
    found = compared(old, new).questions["q"]
    assert (found.verdict, found.measures["refusal_rate"].new) == ("worse", 0.15)
    assert codes(found.advice) == ["refused"]


@pytest.mark.parametrize("lines", [{}, {"pass_line": 0.9, "fail_line": 0.5}])
def test_the_labels_that_it_asks_for_settle_it_and_far_fewer_do_not(lines):
    def found(cases):
        rows = rows_of([0.1] * (cases // 5), [0.95] * (cases - cases // 5))
        return compared(rows, rows, **lines).questions["q"]

    few = found(100)
    total = 100 + few.labels_needed
    assert f"About {total:,} would do" in few.reasons[-1].message
    assert (found(total).verdict, found(total).labels_needed) == ("no_worse", None)
    assert found(int(0.8 * total)).verdict == "cannot_tell"


def test_with_no_bad_case_it_names_no_number_of_labels():
    rows = rows_of(passes=[0.95] * 50)
    found = compared(rows, rows).questions["q"]
    assert (found.labels_needed, "several bad ones" in found.reasons[-1].message) == (None, True)


@pytest.mark.parametrize(("yes_means", "toward"), [("pass", "pass"), ("fail", "fail")])
def test_it_says_how_far_the_grades_moved_and_toward_what(tmp_path, yes_means, toward):
    old, new = rows_of([0.2, 0.4], [0.6, 0.8]), rows_of([0.3, 0.7], [0.7, 0.5])
    moved = compared(old, new, yes_means=yes_means).questions["q"].movement
    assert (moved.distance, moved.bad_cases, moved.good_cases) == pytest.approx((0.2, 0.2, -0.1))
    paths = write_csv(tmp_path / "a.csv", old), write_csv(tmp_path / "b.csv", new)
    said = cli("compare", *paths, "--yes-means", yes_means).out
    assert f"bad cases rose by 0.2, toward {toward}" in said


def test_shifted_grades_get_the_lines_that_calibrate_would_write():
    old = noisy_rows(1500, runs=1)
    new = regraded(old, lambda grade: expit(logit(grade) + 2).round(4))
    found = compared(old, new).questions["q"]
    written = jevcal.calibrate(frame_of(new), yes_means="pass", resamples=20).questions["q"].lines
    assert (found.verdict, found.suggested_lines) == ("worse", written)


def test_under_budget_no_lines_are_advised_since_only_calibrate_can_choose_them():
    old = noisy_rows(400, runs=1)
    new = regraded(old, lambda grade: expit(logit(grade) + 2).round(4))
    found = compared(old, new, rule="budget").questions["q"]
    assert (codes(found.advice), found.suggested_lines) == (["move_lines"], None)
    assert ">=" not in found.advice[0].message


@pytest.mark.parametrize(
    "models", list(combinations(["gpt35_nsnr", "gpt35_nswr", "codebertscore_f3"], 2))
)
def test_no_two_recorded_graders_are_each_worse_than_the_other(models):
    table = shared("icescore-humaneval/grades.csv")
    verdicts = [
        jevcal.compare(table, table, old_model=old, new_model=new, yes_means="pass", resamples=20)
        for old, new in (models, models[::-1])
    ]
    assert [each.verdict for each in verdicts].count("worse") == 1
