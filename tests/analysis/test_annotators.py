"""Several people's labels: their consensus, and how far they agree."""

import krippendorff
import numpy as np
import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

import jevcal
from support import case, codes, make_suite

RULE = {"label_scale": "1:4", "pass_if": ">=3"}


def rated(noise, cases=150, seed=0):
    """Simulated ratings by four people, with gaps, and a simulated grader."""
    random = np.random.default_rng(seed)
    quality = random.choice([1.0, 4.0], cases)
    ratings = (quality + random.normal(0, noise, (4, cases))).round().clip(1, 4)
    ratings[1:][random.random((3, cases)) < 0.2] = np.nan
    grades = (quality / 5 + random.normal(0, 0.2, cases)).clip(0, 1)
    people = {f"r{at}": row for at, row in enumerate(ratings)}
    return pl.DataFrame({"case_id": range(cases), "probability": grades, **people}), ratings


def judged(frame, **options):
    options = {"wide": {"reviewer": "r*"}, "resamples": 300} | RULE | options
    return jevcal.calibrate(frame, yes_means="pass", rule="exact", **options).questions["grade"]


def test_alpha_and_kappa_are_those_of_other_libraries():
    frame, ratings = rated(1.2)
    found = judged(frame, consensus="majority").annotators
    votes = np.where(np.isnan(ratings), np.nan, ratings >= 3)
    assert found.alpha.value == pytest.approx(
        krippendorff.alpha(votes, level_of_measurement="nominal")
    )
    assert found.ordinal_alpha.value == pytest.approx(
        krippendorff.alpha(ratings, level_of_measurement="ordinal")
    )
    share = np.nanmean(votes, axis=0)
    kept = share != 0.5
    kappa = cohen_kappa_score(share[kept] > 0.5, frame["probability"].to_numpy()[kept] >= 0.5)
    assert found.kappa.value == pytest.approx(kappa)
    for each in (found.alpha, found.ordinal_alpha, found.kappa):
        assert each.low < each.value < each.high


def test_one_person_against_the_rest_by_hand():
    frame = pl.DataFrame(
        {"case_id": [1, 2], "probability": 0.5, "r1": [4, 1], "r2": [4, 1], "r3": [1, 1]}
    )
    found = judged(frame).annotators
    # On case 1 the rest are split for two of the three, and outvote the third.
    assert (found.disagreement_rate.count, found.disagreement_rate.of) == (1, 4)
    assert (found.false_fail_rate.count, found.false_fail_rate.of) == (1, 1)
    assert (found.false_pass_rate.count, found.false_pass_rate.of) == (0, 3)
    assert (found.reviewers, found.opinions, found.cases) == (3, 6, 2)


def test_intervals_are_by_group():
    frame, _ = rated(1.2, cases=30)
    copies = pl.concat([frame] * 10).with_columns(group="case_id", case_id=pl.int_range(300))
    once, grouped, apart = (
        judged(f).annotators.alpha for f in (frame, copies, copies.drop("group"))
    )
    assert grouped.high - grouped.low == pytest.approx(once.high - once.low, rel=0.25)
    assert apart.high - apart.low < 0.5 * (once.high - once.low)


def test_noisy_labels_are_named_and_clean_ones_are_not():
    assert "labels_too_noisy" in codes(judged(rated(2)[0]).warnings)
    assert "labels_too_noisy" not in codes(judged(rated(0.5)[0]).warnings)


def votes(*cases):
    rows = [
        {"case_id": n, "probability": 0.9, "reviewer": name, "label": label}
        for n, said in enumerate(cases)
        for name, label in said
    ]
    return pl.DataFrame(rows).with_columns(question=pl.lit("q"))


@pytest.mark.parametrize(("consensus", "counts"), [(None, (1, 0, 3)), ("majority", (1, 1, 2))])
def test_consensus_whatever_the_order_of_rows(consensus, counts):
    frame = votes(
        [("a", "pass"), ("b", "pass")],
        [("a", "fail"), ("b", "fail"), ("c", "pass")],
        [("a", "fail"), ("b", "pass")],
        [("a", "fail"), ("a", "pass")],
    )
    for rows in (frame, frame.reverse()):
        found = jevcal.calibrate(
            rows, yes_means="pass", rule="exact", consensus=consensus
        ).questions["q"]
        assert (found.evidence.pass_cases, found.evidence.fail_cases, found.disputed) == counts
        # A row for each reviewer is still one run.
        assert found.evidence.false_fail_rate.of == 1


def test_a_dispute_in_the_second_file_takes_away_the_tables_own_label():
    labels = votes([("a", "fail"), ("b", "pass")], [("a", "pass")])
    grades = pl.DataFrame({"case_id": [0, 1], "question": "q", "probability": 0.9, "label": "pass"})
    found = jevcal.calibrate(grades, yes_means="pass", rule="exact", labels=labels).questions["q"]
    assert (found.evidence.cases, found.disputed) == (1, 1)


def test_a_suites_reviewers_are_measured_too(tmp_path, server):
    def said(*verdicts):
        return {"q": [{"verdict": v, "reviewer": f"r{at}"} for at, v in enumerate(verdicts)]}

    pairs = [("pass", "pass"), ("fail", "fail"), ("pass", "fail"), ("fail", "fail")]
    suite = make_suite(tmp_path, [case(n, labels=said(*pair)) for n, pair in enumerate(pairs)])
    server.run(suite)
    found = jevcal.calibrate(suite).questions["q"].annotators
    assert found.alpha.value == pytest.approx(jevcal.labels(suite).questions["q"].agreement.alpha)
    assert (found.cases, found.kappa.value) == (4, 1)


def test_kappa_counts_a_half_as_yes_and_leaves_out_a_missing_grade():
    said = ["pass", "pass", "pass", "fail", "fail", "fail", "pass"]
    frame = votes(*([("a", label), ("b", label)] for label in said))
    grades = dict(enumerate([0.5, 0.9, 0.2, 0.1, 0.49, 0.7, None]))
    frame = frame.with_columns(probability=pl.col("case_id").replace_strict(grades))
    found = jevcal.calibrate(frame, yes_means="pass", rule="exact").questions["q"].annotators
    expected = cohen_kappa_score([1, 1, 1, 0, 0, 0], [1, 1, 0, 0, 0, 1])
    assert found.kappa.value == pytest.approx(expected)


def test_a_case_with_one_opinion_says_nothing_of_agreement():
    def annotators(*cases):
        result = jevcal.calibrate(votes(*cases), yes_means="pass", rule="exact")
        return result.questions["q"].annotators

    alone = [("a", "pass")], [("b", "fail")]
    assert annotators(*alone) is None
    assert annotators(*alone, [("a", "pass"), ("b", "pass")]).cases == 1


@pytest.mark.parametrize(("levels", "is_ordinal"), [(1, False), (2, True), (21, True), (22, False)])
def test_ordinal_alpha_needs_a_few_distinct_ratings(levels, is_ordinal):
    ratings = np.arange(44) % levels + 1
    frame = pl.DataFrame({"case_id": range(44), "probability": 0.5, "r1": ratings, "r2": ratings})
    found = judged(frame, label_scale="1:22", pass_if=">=2").annotators
    assert (found.ordinal_alpha is not None) == is_ordinal


def test_options_agree_by_name_and_have_no_order():
    said = np.random.default_rng(0).choice(3, (3, 60), p=[0.5, 0.3, 0.2])
    said[1] = said[0]
    chosen = np.where(np.arange(60) % 4, said[0], 2)
    frame = pl.DataFrame(
        {
            "case_id": range(60),
            **{f"r{at}": np.array(list("abc"))[row] for at, row in enumerate(said)},
            **{name: np.where(chosen == at, 0.8, 0.1) for at, name in enumerate("abc")},
        }
    )
    result = jevcal.calibrate(
        frame, wide={"option": "a,b,c", "reviewer": "r*"}, consensus="majority", resamples=50
    )
    found = result.questions["grade"].annotators
    assert found.alpha.value == pytest.approx(
        krippendorff.alpha(said, level_of_measurement="nominal")
    )
    assert found.kappa.value == pytest.approx(cohen_kappa_score(said[0], chosen))


def test_a_rate_that_cannot_be_measured_is_not_noise():
    frame = votes(*[[("a", "pass"), ("b", "pass")]] * 3)
    found = jevcal.calibrate(frame, yes_means="pass", rule="exact").questions["q"]
    assert found.annotators.false_pass_rate.value is None
    assert "labels_too_noisy" not in codes(found.warnings)
