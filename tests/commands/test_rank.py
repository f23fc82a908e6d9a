"""Many graders side by side."""

import csv
import io

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from scipy.stats import t as student
from sklearn.metrics import roc_auc_score

import jevcal
from jevcal.stats.arrays import Resampling
from jevcal.stats.paired import resampled_aucs
from jevcal.stats.sample import Sample
from support import cli, codes, frame_of, make_suite, noisy_rows


def simulated(gaps, cases=400, seed=0):
    random = np.random.default_rng(seed)
    good = random.random(cases) < 0.6
    shared = random.normal(0, 1, cases)
    grades = {
        name: expit(np.where(good, gap, -gap) + shared + random.normal(0, 0.3, cases)).round(2)
        for name, gap in gaps.items()
    }
    return pl.DataFrame(
        {"case_id": range(cases), "label": np.where(good, "pass", "fail"), **grades}
    )


def ranked(frame, graders, **options):
    return jevcal.rank(
        frame, graders=list(graders), **{"yes_means": "pass", "resamples": 400} | options
    )


GAPS = {"weak": 0.4, "good": 1.5, "twin": 1.5}


def test_measures_order_and_ties():
    frame = simulated(GAPS)
    table = ranked(frame, GAPS).questions["grade"]
    good = (frame["label"] == "pass").to_numpy()
    for name, standing in table.graders.items():
        assert standing.auc.value == pytest.approx(roc_auc_score(good, frame[name]))
        assert standing.brier.value == pytest.approx(np.mean((frame[name].to_numpy() - good) ** 2))
        assert standing.auc.low < standing.auc.value < standing.auc.high
        alone = jevcal.calibrate(frame, graders=[name], yes_means="pass").questions["grade"]
        assert standing.decided.value == pytest.approx(1 - alone.evidence.escalation_rate.value)
    weak, twin = table.graders["weak"], table.graders["twin"]
    assert (weak.rank, weak.best_rank, weak.tied_with) == (3, 3, ())
    assert (twin.best_rank, twin.worst_rank, twin.tied_with) == (1, 2, ("good",))
    assert [each.apart for each in table.differences] == [False, True, True]


def test_resampled_aucs_are_those_of_a_plain_bootstrap_of_groups():
    random = np.random.default_rng(0)
    groups = random.integers(0, 60, 200).astype(np.uint32)
    labels = (random.random(60) < 0.5)[groups].astype(np.uint8)
    grades = expit(
        (labels + random.normal(0, 1, 60)[groups])[:, None] + random.normal(0, 0.5, (200, 2))
    ).round(1)
    sample = Sample.of_grades(grades, labels, groups)
    ours, again = resampled_aucs([sample, sample], Resampling(resamples=3000))
    count = sample.group_count
    weights = random.multinomial(count, [1 / count] * count, 3000)[:, sample.dense_groups].repeat(
        2, 1
    )
    runs, yes = grades.ravel(), labels.repeat(2) == 1
    wins = (np.sign(runs[yes][:, None] - runs[~yes]) + 1) / 2
    plain = (
        ((weights[:, yes] @ wins) * weights[:, ~yes]).sum(1)
        / weights[:, yes].sum(1)
        / weights[:, ~yes].sum(1)
    )
    assert (ours == again).all()
    assert ours.mean() == pytest.approx(plain.mean(), abs=0.005)
    assert ours.std() == pytest.approx(plain.std(), rel=0.06)


def test_pairing_tells_apart_what_separate_intervals_would_not():
    table = ranked(simulated({"a": 0.6, "b": 0.7}, 800), "ab").questions["grade"]
    assert table.graders["a"].auc.high > table.graders["b"].auc.low
    assert table.differences[0].auc.apart


def test_differences_widen_with_their_number_and_not_with_copies():
    def width(frame, graders):
        differences = ranked(frame, graders).questions["grade"].differences
        gap = next(d.auc for d in differences if {d.first, d.second} == {"a", "b"})
        return gap.high - gap.low

    frame = simulated(dict.fromkeys("abcdef", 1), 200)
    assert width(frame, "abcdef") > 1.3 * width(frame, "ab")
    copies = pl.concat([frame] * 9).with_columns(group="case_id", case_id=pl.int_range(1800))
    assert width(copies, "ab") == pytest.approx(width(frame, "ab"), rel=0.15)


def test_lines_that_are_not_certified_decide_nothing():
    standing = ranked(simulated(GAPS, 20), GAPS).questions["grade"].graders["good"]
    assert (standing.pass_line, standing.fail_line, standing.decided.value) == (None, None, 0)


def test_an_auc_interval_reaches_as_far_as_delongs_on_the_logit_scale():
    frame = simulated({"a": 1.2, "b": 1}, 60)
    auc = ranked(frame, "ab", resamples=4000).questions["grade"].graders["a"].auc
    good, bad = (frame.filter(label=label)["a"].to_numpy() for label in ("pass", "fail"))
    wins = (np.sign(good[:, None] - bad) + 1) / 2
    error = np.sqrt(wins.mean(1).var(ddof=1) / len(good) + wins.mean(0).var(ddof=1) / len(bad))
    step = student.ppf(0.975, len(bad) - 1) * error / (auc.value * (1 - auc.value))
    assert auc.low == pytest.approx(expit(logit(auc.value) - step), abs=0.012)


def test_a_perfect_auc_on_few_cases_is_not_certain():
    auc = ranked(simulated({"a": 9, "b": 9}, 20), "ab").questions["grade"].graders["a"].auc
    assert (auc.value, auc.low < 0.8) == (1, True)


def test_scales_and_polarities_may_differ_by_grader():
    frame = simulated({"a": 1}).with_columns(b=pl.col("a") * 10, c=(1 - pl.col("a")).round(2))
    result = ranked(frame, "abc", scale={"b": "0:10"}, yes_means={"*": "pass", "c": "fail"})
    assert len({round(s.brier.value, 9) for s in result.questions["grade"].graders.values()}) == 1
    assert not any(each.apart for each in result.questions["grade"].differences)


def test_only_shared_cases_count_and_the_rest_are_named():
    first, second, third = (frame_of(noisy_rows(60, lean=n, model=f"m{n}")) for n in (1, 2, 3))
    third = third.filter(pl.col("case_id") != "fail0").drop("label")
    holed = pl.when((pl.col("case_id") != "pass0") | (pl.col("run") > 0)).then("probability")
    second = second.with_columns(holed, group=pl.col("case_id").str.slice(0, 5))
    result = jevcal.rank(first, second, third, yes_means="pass", resamples=50)
    table = result.questions["q"]
    assert (table.cases, table.groups) == (58, 18)
    answered = {name: each.answered for name, each in table.graders.items()}
    assert answered == {"m1": 1, "m2": 1, "m3": 59 / 60}
    assert "fail0, pass0" in result.notes[codes(result.notes).index("cases_not_shared")].message
    assert table.graders["m1"].variance.value > 0


def test_a_suites_versions_are_its_graders(tmp_path, server):
    suite = make_suite(tmp_path, 12)
    server.run(suite)
    alone = cli("rank", suite, "--out", tmp_path / "out").out
    assert ("1 grader on" in alone, "Best" in alone, "Difference" in alone) == (True, False, False)
    server.run(suite, "--model", "simulated-2.0.0")
    found = cli("rank", suite, "--json").json
    assert (list(found["graders"]), found["simulated"]) == (
        ["simulated-1.0.0", "simulated-2.0.0"],
        True,
    )


def test_every_output_keeps_names_as_text(tmp_path):
    name = "=a_b & <i>50%|"
    frame = simulated({name: 2, "b": 1}).with_columns(team=pl.col("case_id") % 2)
    frame.write_csv(path := tmp_path / "g.csv")
    arguments = (
        "rank",
        path,
        "--grader",
        name,
        "--grader",
        "b",
        "--yes-means",
        "pass",
        "--by",
        "team",
    )
    assert f"{name}, ahead of all others" in cli(*arguments, "--out", tmp_path).out
    rows = list(csv.DictReader(io.StringIO(cli(*arguments, "--format", "csv").out)))
    assert [(r["slice"], r["grader"]) for r in rows[::2]] == [
        (s, f"'{name}") for s in ("", "0", "1")
    ]
    assert (
        r"=a\_b \& \textless{}i\textgreater{}50\%\textbar{} & 1 &"
        in (tmp_path / "ranking.tex").read_text()
    )
    assert r"| \=a_b \& \<i\>50%\| | 1 |" in (tmp_path / "ranking.md").read_text()
    assert "<i>50" not in (tmp_path / "report.html").read_text("utf-8")


def opposed(bad, good):
    labels = [0] * bad + [1] * good
    grades = {"right": [0.1 + 0.8 * n for n in labels], "wrong": [0.9 - 0.8 * n for n in labels]}
    return pl.DataFrame({"case_id": range(len(labels)), "label": labels, **grades})


@pytest.mark.parametrize(("bad", "apart"), [(2, False), (6, False), (7, True)])
def test_a_few_cases_that_all_agree_name_no_winner(bad, apart):
    # Two tests share the 5%, and 2 / 2**7 is the first chance under 2.5%.
    (difference,) = ranked(opposed(bad, 40), ["right", "wrong"]).questions["grade"].differences
    assert (difference.auc.value, difference.auc.apart) == (1, apart)


def test_equal_graders_share_a_rank():
    frame = opposed(9, 9).with_columns(same=pl.col("right"))
    table = ranked(frame, ["right", "wrong", "same"]).questions["grade"]
    assert {n: s.rank for n, s in table.graders.items()} == {"right": 1, "same": 1, "wrong": 3}


def test_with_one_label_nobody_leads(tmp_path):
    opposed(0, 20).write_csv(path := tmp_path / "g.csv")
    said = cli("rank", path, "--grader", "right", "--grader", "wrong", "--yes-means", "pass").out
    assert "AUC takes both good and bad cases" in said


@pytest.mark.parametrize("kind", ["markdown", "latex"])
def test_a_table_says_whose_cases_were_left_out(kind, tmp_path):
    frame = opposed(9, 9).with_columns(wrong=pl.when(pl.col("case_id") > 0).then("wrong"))
    frame.write_csv(path := tmp_path / "g.csv")
    options = ("--grader", "right", "--grader", "wrong", "--yes-means", "pass", "--format", kind)
    assert "1 labelled case that wrong did not answer" in cli("rank", path, *options).out


def test_an_inverted_graders_auc_on_few_cases_is_not_certain_either():
    grades = {"right": [0.9, 0.1] * 5, "wrong": [0.1, 0.9] * 5}
    frame = pl.DataFrame({"case_id": range(10), "label": ["pass", "fail"] * 5, **grades})
    right, wrong = (each.auc for each in ranked(frame, grades).questions["grade"].graders.values())
    assert (wrong.value, wrong.low) == (0, 0)
    assert wrong.high == pytest.approx(1 - right.low)
    assert wrong.high > 0.3


def test_choices_without_a_pass_rule_are_ranked_by_accuracy():
    frame = pl.concat(
        pl.DataFrame({"case_id": range(40), "model": name, "label": "a", "a": top, "b": 1 - top})
        for name, right in (("poor", 10), ("fine", 38))
        for top in [np.where(np.arange(40) < right, 0.75, 0.25)]
    )
    table = jevcal.rank(frame, wide={"option": "a,b"}, resamples=200).questions["grade"]
    assert table.ranked_by == "accuracy"
    assert [(name, each.accuracy.value) for name, each in table.graders.items()] == [
        ("fine", 0.95),
        ("poor", 0.25),
    ]
    assert table.graders["poor"].best_rank == 2
