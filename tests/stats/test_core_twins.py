"""Each Rust routine against a short, plain twin, and the measures against other libraries."""

import itertools
import os
import statistics
import subprocess
import sys
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import jevcal
from jevcal.stats import _core
from jevcal.stats.arrays import Resampling
from jevcal.stats.lines import Lines
from jevcal.stats.rates import resampled_totals
from jevcal.stats.sample import Sample

on_grid = st.integers(0, 100).map(lambda k: k / 100)
tied = st.sampled_from([0.0, 0.07, 0.57, 0.5700000000000001, 1.0])
any_grade = st.one_of(on_grid, tied, st.floats(0, 1))


class Data(NamedTuple):
    grades: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    yes_means: str

    def runs(self):
        """(grade, is labelled yes, group) for each run that has both a grade and a label."""
        return [
            (grade, label == 1, group)
            for row, label, group in zip(self.grades, self.labels, self.groups, strict=True)
            for grade in row
            if grade == grade and label == label
        ]

    def sample(self):
        codes = np.nan_to_num(self.labels, nan=2).astype(np.uint8)
        return Sample.of_grades(self.grades, codes, self.groups.astype(np.uint32))

    def errors(self, cutoff, label):
        """Per group with that label: its wrong runs, and all its runs."""
        labelled_yes, counts = label == self.yes_means, {}
        for grade, yes, group in self.runs():
            if yes == labelled_yes:
                wrong, size = counts.get(group, (0, 0))
                counts[group] = wrong + ((grade >= cutoff) != yes), size + 1
        return np.array(list(counts.values()), dtype=float).reshape(-1, 2).T


@st.composite
def data(draw):
    cases, runs = draw(st.integers(1, 25)), draw(st.integers(1, 4))
    grade = draw(st.sampled_from([on_grid, tied, any_grade]))
    grade = st.one_of(grade, grade, grade, st.just(np.nan)) if draw(st.booleans()) else grade

    def array(values, count):
        return np.array(draw(st.lists(values, min_size=count, max_size=count)))

    return Data(
        array(grade, cases * runs).reshape(cases, runs),
        array(st.sampled_from([0, 1, 0, 1, np.nan]), cases).astype(float),
        array(st.sampled_from([0, 0, 0, *range(12)]), cases),
        draw(st.sampled_from(["pass", "fail"])),
    )


def share(count, size):
    return count / size if size else np.nan


@given(data(), st.none() | st.lists(any_grade, min_size=1, max_size=5))
def test_sweep_counts_like_a_loop(d, cutoffs):
    assume(d.runs())
    swept = jevcal.sweep(d.grades, d.labels, yes_means=d.yes_means, cutoffs=cutoffs)
    if cutoffs is None:
        assert {grade for grade, _, _ in d.runs()} <= set(swept.cutoffs) <= set(d.grades.ravel())
        assert (np.diff(swept.cutoffs) > 0).all()
    for at, cutoff in enumerate(cutoffs or swept.cutoffs):
        (passed, bad), (failed, good) = (
            d.errors(cutoff, label).sum(axis=1) for label in ("fail", "pass")
        )
        expected = [
            1 - (passed + failed) / (bad + good),
            share(passed, bad),
            share(failed, good),
            share(bad - passed, bad - passed + failed),
        ]
        assert_allclose(
            [
                swept.agreement[at],
                swept.false_pass_rate[at],
                swept.false_fail_rate[at],
                swept.precision[at],
            ],
            expected,
            atol=1e-12,
        )


@given(data(), st.lists(any_grade, min_size=1, max_size=4, unique=True))
def test_escalation_at_each_pair_of_lines_counts_like_the_gate(d, cutoffs):
    labels = np.nan_to_num(d.labels)
    swept = jevcal.sweep(d.grades, labels, yes_means=d.yes_means, cutoffs=cutoffs)
    for (i, low), (j, high) in itertools.combinations_with_replacement(enumerate(swept.lines), 2):
        lines = Lines.from_answers(d.yes_means, yes=high, no=low)
        cases = [
            verdicts for row in d.grades if (verdicts := {lines.decide(g) for g in row if g == g})
        ]
        expected = share(
            sum(verdicts not in ({"pass"}, {"fail"}) for verdicts in cases), len(cases)
        )
        assert_allclose([swept.escalation_rate[i, j], swept.escalation_rate[j, i]], expected)


@given(data(), st.none() | any_grade, st.none() | any_grade)
def test_totals_at_lines_count_like_the_gate(d, first, second):
    no, yes = (first, second) if None in (first, second) else sorted((first, second))
    lines, sample = Lines.from_answers(d.yes_means, yes=yes, no=no), d.sample()
    totals = sample.totals(lines)
    for at, group in enumerate(np.unique(d.groups)):
        runs = [(grade, is_yes) for grade, is_yes, own in d.runs() if own == group]
        found = [
            ("good" if is_yes == (d.yes_means == "pass") else "bad", lines.decide(g))
            for g, is_yes in runs
        ]
        for label, (name, verdict) in itertools.product(
            ("bad", "good"), {"passed": "pass", "failed": "fail", "in_band": "escalate"}.items()
        ):
            assert getattr(totals, f"{label}_{name}")[at] == found.count((label, verdict))
        assert totals.squared_error[at] == pytest.approx(
            sum((grade - is_yes) ** 2 for grade, is_yes in runs)
        )


@given(data())
def test_spread_matches_exact_arithmetic(d):
    spread = jevcal.spread(d.grades)
    for at, row in enumerate(d.grades):
        runs = [float(grade) for grade in row if grade == grade]
        found = spread.mean[at], spread.minimum[at], spread.maximum[at], spread.variance[at]
        expected = [f(runs) if runs else np.nan for f in (statistics.mean, min, max)]
        assert_allclose(
            found, [*expected, statistics.variance(runs) if len(runs) > 1 else np.nan], atol=1e-15
        )
        if len(runs) > 1 and len(set(runs)) == 1:
            assert (spread.mean[at], spread.variance[at]) == (runs[0], 0)


def upper_end_with_one_more_group(x, m):
    added = (m**2).sum() / m.sum()
    x, m = np.append(x, added), np.append(m, added)
    if (x == m).all():
        return 1
    rate = x.sum() / m.sum()
    variance = ((x - rate * m) ** 2).sum() / (m.sum() ** 2 + (m**2).sum())
    strength = rate * (1 - rate) / variance - 1
    return stats.beta.ppf(0.975, rate * strength, (1 - rate) * strength)


@pytest.mark.parametrize(("errors", "cases"), [(0, 1), (0, 59), (3, 40), (40, 40), (2, 10**7)])
def test_the_interval_for_independent_cases_is_clopper_pearsons(errors, cases):
    sums = _core.Sums(groups=cases, m=cases, mm=cases, x=errors, xx=errors, xm=errors)
    assert_allclose(
        sums.interval(0.9), stats.binomtest(errors, cases).proportion_ci(0.9), rtol=1e-4
    )


@given(data(), any_grade)
def test_the_default_interval_is_percentile_widened_to_allow_for_one_more_group(d, cutoff):
    x, m = d.errors(cutoff, "fail")
    assume(len(x))
    rate, size = x.sum() / m.sum(), m.sum() ** 2 / (m**2).sum()
    if len(x) > 1 and (scatter := ((x - rate * m) ** 2).sum()) > 1e-20:
        size = min(size, rate * (1 - rate) / (len(x) / (len(x) - 1) * scatter / m.sum() ** 2))
    low, high = 1 - upper_end_with_one_more_group(m - x, m), upper_end_with_one_more_group(x, m)
    wide, narrow = (
        jevcal.bootstrap(
            d.grades,
            d.labels,
            yes_means=d.yes_means,
            groups=d.groups,
            cutoffs=[cutoff],
            resamples=50,
            method=method,
        ).false_pass_rate
        for method in ("conservative", "percentile")
    )
    expected = [rate, size, np.fmin(low, narrow.low[0]), np.fmax(high, narrow.high[0])]
    assert_allclose(
        [wide.value[0], wide.effective_size[0], wide.low[0], wide.high[0]], expected, atol=1e-9
    )


@pytest.mark.parametrize("digits", [2, 9])
@pytest.mark.parametrize(
    ("groups", "runs"), [(150, 4), (3000, 1)], ids=["distinct groups", "few patterns"]
)
def test_percentile_intervals_match_resampling_groups_in_numpy(digits, groups, runs):
    random = np.random.default_rng(1)
    members = np.repeat(np.arange(groups), random.geometric(0.4, groups) if runs > 1 else 1)
    labels = random.integers(0, 2, len(members))
    grades = (
        random.random((len(members), 1)) * 0.6
        + labels[:, None] * 0.3
        + random.random((len(members), runs)) * 0.1
    ).round(digits)
    found = jevcal.bootstrap(
        grades,
        labels,
        yes_means="pass",
        groups=members,
        cutoffs=[0.5],
        resamples=4000,
        method="percentile",
        escalation=True,
        brier=True,
    )
    draws, yes, ones = (
        random.multinomial(groups, np.full(groups, 1 / groups), 4000),
        (grades >= 0.5).mean(axis=1),
        np.ones(len(labels)),
    )
    twins = {
        "agreement": (np.where(labels, yes, 1 - yes), ones),
        "false_pass_rate": (yes * (1 - labels), 1 - labels),
        "false_fail_rate": ((1 - yes) * labels, labels),
        "escalation_rate": ((yes > 0) & (yes < 1), ones),
        "brier": (((grades - labels[:, None]) ** 2).mean(axis=1), ones),
    }
    for name, (x, m) in twins.items():
        low, high = np.quantile(
            (draws @ np.bincount(members, x)) / (draws @ np.bincount(members, m)), [0.025, 0.975]
        )
        ours = getattr(found, name)
        assert_allclose(np.ravel([ours.value]), x.sum() / m.sum())
        assert_allclose(np.ravel([ours.low, ours.high]), [low, high], atol=0.06 * (high - low))


@given(st.integers(1, 60), st.integers(0, 2**64 - 1))
def test_resampled_totals_are_sums_over_as_many_groups(groups, seed):
    table = np.column_stack([np.eye(groups), np.arange(groups) / 7])
    totals = resampled_totals(table.T, Resampling(40, seed=seed))
    assert_array_equal(totals[:-1].sum(axis=0), groups)
    assert_allclose(totals[-1], table[:, -1] @ totals[:-1])


def test_neighbouring_seeds_give_unrelated_resamples():
    table = np.random.default_rng(0).random((200, 1))
    first, second = (resampled_totals(table.T, Resampling(3000, seed=seed))[0] for seed in (0, 1))
    assert not set(first) & set(second)
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.06
    assert first.std() == pytest.approx(table.std() * 200**0.5, rel=0.05)


def test_a_seed_gives_the_same_result_at_any_thread_count():
    script = (
        "import numpy as np, jevcal; r = np.random.default_rng(0); g = r.random((3, 4000, "
        "3)).round(2);"
        "print(jevcal.bootstrap(g, r.integers(0, 2, 4000), yes_means='pass', "
        "groups=r.integers(0, 900, 4000),"
        " resamples=300, method='percentile', escalation=True, brier=True).to_dict())"
    )
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"RAYON_NUM_THREADS": n}
        )
        for n in "15"
    }
    assert len(outputs) == 1


@given(data(), any_grade)
def test_measures_match_scikit_learn(d, threshold):
    grades, answers = [run[0] for run in d.runs()], [run[1] for run in d.runs()]
    assume(len(set(answers)) == 2)
    found, flags = (
        jevcal.evaluate(d.grades, d.labels, threshold=threshold),
        np.array(grades) >= threshold,
    )
    assert found.brier == pytest.approx(metrics.brier_score_loss(answers, grades))
    assert found.recall == pytest.approx(metrics.recall_score(answers, flags))
    assert found.precision == (
        pytest.approx(metrics.precision_score(answers, flags)) if flags.any() else None
    )
    assert d.sample().histogram.auc() == pytest.approx(metrics.roc_auc_score(answers, grades))


def test_reliability_matches_scikit_learn():
    random = np.random.default_rng(0)
    grades = random.random(500)
    answers = random.random(500) < grades
    bins = (
        Data(grades[:, None], answers.astype(float), np.arange(500), "pass")
        .sample()
        .histogram.reliability()
    )
    assert_allclose(
        [[b.yes_rate for b in bins], [b.mean_grade for b in bins]],
        calibration_curve(answers, grades, n_bins=10),
    )


@pytest.mark.parametrize("digits", [2, 4, 12])
def test_a_large_sweep_matches_scikit_learn(digits):
    random = np.random.default_rng(0)
    grades, labels = random.random(300_000).round(digits), random.integers(0, 2, 300_000)
    # One tie that is longer than any thread's stretch.
    grades[::3] = grades[0]
    false_yes, true_yes, cutoffs = metrics.roc_curve(labels, grades, drop_intermediate=False)
    swept = jevcal.sweep(grades, labels, yes_means="pass")
    assert_array_equal(swept.cutoffs, cutoffs[:0:-1])
    assert_allclose(
        [swept.false_pass_rate, 1 - swept.false_fail_rate],
        [false_yes[:0:-1], true_yes[:0:-1]],
        atol=1e-12,
    )


@pytest.mark.parametrize(("cases", "skew"), [(70, 1), (200_000, 1), (200_000, 40)])
def test_single_grades_off_the_grid_are_swept_like_repeated_ones(cases, skew):
    random = np.random.default_rng(0)
    grades, labels = random.random(cases) ** skew, random.choice([0, 1, np.nan], cases)
    grades[::5], grades[1::7], grades[2:4] = np.nan, grades[1::7].round(3), [-0.0, 1]
    single = jevcal.sweep(grades, labels, yes_means="pass")
    padded = jevcal.sweep(np.column_stack([grades, grades * np.nan]), labels, yes_means="pass")
    for name, values in vars(padded).items():
        assert_array_equal(getattr(single, name), values)
