"""What is counted or bundled in a large set, against the same work done case by case."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import jevcal
from jevcal.stats import _core, alike
from jevcal.stats.arrays import Resampling
from jevcal.stats.lines import Lines
from jevcal.stats.paired import resampled_aucs
from jevcal.stats.rates import Ratio, resampled
from jevcal.stats.sample import Sample, condense

MANY = 3 * _core.MOST_GROUPS_DRAWN
PLAN = Resampling(resamples=4000)


def graded(cases=MANY, *, digits=2, runs=1, groups=None, noise=1.5, seed=0):
    """The labels are the same for every seed, and some cases have none, or lack grades."""
    labels = np.random.default_rng(0).choice(np.uint8([0, 1, 2]), cases, p=[0.2, 0.75, 0.05])
    logits = 2.0 * labels + np.random.default_rng(1).normal(-1, 1, cases)
    random = np.random.default_rng(seed + 2)
    grades = 1 / (1 + np.exp(-logits[:, None] - random.normal(0, noise, (cases, runs))))
    grades[random.random(cases) < 0.02, -1] = np.nan
    groups = np.arange(cases) if groups is None else groups
    return Sample.of_grades(grades.round(digits), labels, groups.astype(np.uint32))


def standard_error(x, m):
    return np.sqrt(((x - x.sum() / m.sum() * m) ** 2).sum()) / m.sum()


@pytest.mark.parametrize("kind", ["alike", "all different", "in order", "a few giants"])
def test_resamples_of_many_groups_have_the_spread_of_the_closed_form(kind):
    random = np.random.default_rng(0)
    m = random.integers(1, 4, MANY).astype(float)
    x = random.binomial(m.astype(int), 0.1) * (1.0 if kind == "alike" else random.random(MANY))
    if kind == "in order":
        x, m = x[order := np.argsort(x / m)], m[order]
    if kind == "a few giants":
        x[:30], m[:30] = 300 * x[:30], 300 * m[:30]
    (drawn,) = resampled([{"rate": Ratio(x, m)}], PLAN)
    error = standard_error(x, m)
    assert drawn["rate"].std() == pytest.approx(error, rel=0.05)
    assert drawn["rate"].mean() == pytest.approx(x.sum() / m.sum(), abs=0.1 * error)


@pytest.mark.parametrize("kinds", [5, 3000], ids=["as counts", "in bundles"])
def test_a_row_with_copies_is_so_many_groups_and_stays_paired(kinds):
    random = np.random.default_rng(0)
    x, m = random.random(kinds), np.ones(kinds)
    other = x + random.normal(0, 0.01, kinds)
    copies = random.integers(1, 2 * MANY // kinds, kinds)
    ratios = {"old": Ratio(x, m, copies=copies * 1.0), "new": Ratio(other, m, copies=copies * 1.0)}
    (drawn,) = resampled([ratios], PLAN)
    x, other, m = (each.repeat(copies) for each in (x, other, m))
    assert drawn["old"].std() == pytest.approx(standard_error(x, m), rel=0.05)
    gaps = drawn["new"] - drawn["old"]
    assert gaps.std() == pytest.approx(standard_error(other - x, m), rel=0.05)
    assert_allclose(ratios["old"].sums.interval(0.95), Ratio(x, m).sums.interval(0.95))


def test_three_errors_among_many_groups_are_drawn_as_a_poisson_count():
    m = 1 + np.random.default_rng(0).random(MANY)
    x = np.where(np.arange(MANY) < 3, 1.0, 0)
    (drawn,) = resampled([{"rate": Ratio(x, m)}], PLAN)
    assert (drawn["rate"] == 0).mean() == pytest.approx(np.exp(-3), abs=0.012)


def test_intervals_at_every_cutoff_in_bundles_match_the_closed_form():
    sample = graded(digits=9, runs=2, groups=np.arange(MANY) // 2)
    labels = np.where(sample.labelled, sample.labels, np.nan)
    cutoffs = np.linspace(0.2, 0.8, 40)
    found = jevcal.bootstrap(
        sample.grades, labels, yes_means="pass", groups=sample.groups, cutoffs=cutoffs,
        resamples=4000, method="percentile",
    ).false_pass_rate  # fmt: skip
    for at, cutoff in enumerate(cutoffs):
        totals = sample.totals(Lines("pass", cutoff, cutoff))
        reach = 1.96 * standard_error(totals.bad_passed, totals.bad)
        ends = np.array([found.low[at], found.high[at]]) - found.value[at]
        assert_allclose(ends, [-reach, reach], rtol=0.1)


@pytest.mark.parametrize(
    "shape",
    [{"digits": 1}, {"digits": 9}, {"runs": 2, "groups": np.arange(MANY) // 2}],
    ids=["counted", "floats", "groups"],
)
def test_the_auc_of_many_groups_is_resampled_as_drawing_each_group_would(shape):
    both = [graded(**shape, noise=0.3), graded(**shape, noise=0.5, seed=1)]
    quick = np.array(resampled_aucs(condense(both), PLAN))
    graders = [(each.grades, each.labels) for each in both]
    slow = np.array(_core.resample_auc(graders, both[0].dense_groups, 2000, 0, None))
    for ours, theirs in zip([*quick, np.diff(quick.T)], [*slow, np.diff(slow.T)], strict=True):
        assert ours.std() == pytest.approx(theirs.std(), rel=0.07)
        assert ours.mean() == pytest.approx(theirs.mean(), abs=0.12 * theirs.std())


@pytest.mark.parametrize("runs", [1, 2])
def test_a_condensed_sample_has_the_same_sums_and_histogram(runs):
    # More cases than the core takes at once, so that its parts must be joined.
    sample = graded(300_000, digits=1, runs=runs)
    sample = replace(sample, refused=(sample.run_counts == 0) & (sample.groups % 2 == 0))
    counted = sample.condensed
    assert len(counted) < 500
    for name, values in vars(sample.histogram).items():
        assert_array_equal(getattr(counted.histogram, name), values)
    lines = Lines("pass", 0.8, 0.3)
    for name, values in vars(sample.totals(lines)).items():
        assert getattr(counted.totals(lines), name) @ counted.copies == pytest.approx(values.sum())


@pytest.mark.parametrize("shape", [{"digits": 9}, {"groups": np.arange(MANY) // 2}, {"cases": 900}])
def test_what_is_not_alike_or_not_large_is_not_condensed(shape):
    sample = graded(**shape)
    assert sample.condensed is sample


def test_each_cases_outcome_is_that_of_the_totals():
    sample = graded(500, runs=3)
    sample = replace(sample, refused=sample.groups % 50 == 0)
    for lines in (Lines("pass", 0.8, 0.3), Lines("fail", 0.5, 0.5), Lines("fail", None, 0.7)):
        found, totals = sample.outcomes(lines), sample.totals(lines)
        assert_array_equal(found.passed, totals.bad_passed + totals.good_passed)
        assert_array_equal(found.failed, totals.failed)
        assert_array_equal(found.false_pass, totals.bad_passed > 0)
        assert_array_equal(found.false_fail, totals.good_failed > 0)
        assert_array_equal(found.escalated, totals.escalated > 0)


def table(sample):
    """With some refusals among the cases that have no grade."""
    refused = (sample.run_counts == 0) & (sample.groups % 2 == 0)
    return pl.DataFrame(
        {
            "case_id": sample.groups,
            "probability": sample.grades[:, 0],
            "label": np.array(["fail", "pass", ""])[sample.labels],
            "error": np.where(refused, "too_long", ""),
        }
    )


def leaves(value, path=""):
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {k: v for key, item in items for k, v in leaves(item, f"{path}.{key}").items()}


@pytest.mark.parametrize(
    ("command", "graders", "options"),
    [
        ("calibrate", 1, {}),
        ("calibrate", 1, {"rule": "exact", "max_false_pass": 0.001}),
        ("calibrate", 1, {"rule": "observed"}),
        ("compare", 2, {}),
        ("compare", 2, {"pass_line": 0.9, "fail_line": 0.2}),
        ("rank", 2, {}),
    ],
)
def test_a_command_gives_the_same_from_counts_as_from_cases(monkeypatch, command, graders, options):
    tables = [table(graded(3000, digits=1, noise=0.5 + at, seed=at)) for at in range(graders)]

    def result():
        return leaves(getattr(jevcal, command)(*tables, yes_means="pass", **options).to_dict())

    by_case = result()
    monkeypatch.setattr(alike, "MOST_CASES_UNCOUNTED", 100)
    counted = result()
    assert counted.keys() == by_case.keys()
    assert counted != by_case, "nothing was counted, or the resamples would differ"
    for path, value in by_case.items():
        if value is not None and path.endswith(("low", "high")):
            stem = path.removesuffix("low").removesuffix("high")
            width = by_case[f"{stem}high"] - by_case[f"{stem}low"]
            assert counted[path] == pytest.approx(value, abs=0.1 * width + 1e-12), path
        else:
            assert counted[path] == pytest.approx(value), path
