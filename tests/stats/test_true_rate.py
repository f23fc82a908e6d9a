"""The stratified estimate, against closed forms and SciPy."""

import numpy as np
import pytest
from scipy import stats

import simulate_estimate
from jevcal.stats import true_rate
from jevcal.stats.rates import Estimate, Ratio


def stratified(grades, labelled, bad, groups=None):
    strata = true_rate.strata_of(grades, labelled, groups)
    return true_rate.Stratified(strata, labelled, bad, groups)


@pytest.mark.parametrize("bad", [0, 1, 7, 40])
def test_with_equal_grades_the_interval_is_clopper_pearsons(bad):
    cases = np.arange(500)
    found = stratified(np.full(500, 0.9), cases < 40, cases < bad).estimate(0.9)
    exact = stats.binomtest(bad, 40).proportion_ci(0.9)
    assert (found.value, found.low, found.high) == pytest.approx((bad / 40, *exact))


def test_two_strata_follow_the_documented_formulas():
    cases = np.arange(1000)
    labelled = (cases < 20) | (cases >= 950)
    found = stratified(np.where(cases < 200, 0.1, 0.9), labelled, (cases < 15) | (cases == 999))
    value = 0.2 * 15 / 20 + 0.8 * 1 / 50
    of_weights = (0.2 * (0.75 - value) ** 2 + 0.8 * (0.02 - value) ** 2) / 1000

    def end(rates, labels, share):
        weights, rates = np.array([0.2, 0.8]), np.array(rates)
        rate = weights @ rates
        variance = (weights**2 * rates * (1 - rates) / (np.array(labels) + 1)).sum() + of_weights
        strength = rate * (1 - rate) / variance - 1
        return stats.beta.ppf(share, rate * strength, (1 - rate) * strength)

    low, high = end([15 / 21, 1 / 50], [21, 50], 0.025), end([0.75, 2 / 51], [20, 51], 0.975)
    assert tuple(vars(found.estimate(0.95)).values()) == pytest.approx((value, low, high))


def test_a_few_labelled_groups_get_the_interval_of_the_labels_alone():
    groups = np.repeat(np.arange(60, dtype=np.uint32), np.resize([10, 14, 20], 60))
    bad, labelled = (groups % 2 == 0) | (np.arange(len(groups)) % 9 == 0), groups < 6
    found = stratified(np.where(bad, 0.1, 0.9), labelled, bad, groups).estimate(0.95)
    alone = Ratio.of_cases(bad[labelled], np.ones(labelled.sum()), groups[labelled], "")
    assert (found.low, found.high) == pytest.approx(alone.sums.interval(0.95))


def test_the_test_of_labelling_bounds_scipys_and_sees_labels_from_the_middle():
    grades = np.random.default_rng(0).random(2000)
    labelled = np.abs(grades - 0.5) < 0.01
    exact = stats.ks_2samp(grades[labelled], grades[~labelled])
    chance = true_rate.chance_of_labelling(grades, labelled, None)
    size = 1 / (1 / labelled.sum() + 1 / (~labelled).sum())
    assert chance == pytest.approx(2 * np.exp(-2 * size * exact.statistic**2))
    assert exact.pvalue <= chance < true_rate.TOO_UNLIKELY


def test_a_difference_is_newcombes_published_example():
    first, second = (
        Estimate(value=bad / cases, low=low, high=high)
        for bad, cases in ((56, 70), (48, 80))
        for low, high in [stats.binomtest(bad, cases).proportion_ci(method="wilson")]
    )
    found = true_rate.difference(first, second)
    assert (found.value, found.low, found.high) == pytest.approx((0.2, 0.0524, 0.3339), abs=1e-4)


@pytest.mark.parametrize("design", list(simulate_estimate.DESIGNS)[:3])
def test_the_labels_counted_for_a_width_give_about_that_width(design):
    random, groups = np.random.default_rng(0), simulate_estimate.DESIGNS[design][0]
    widths = []
    for _ in range(15):
        first = stratified(*simulate_estimate.draw(random, 0.3, 400, 0.9, design), groups)
        needed = first.labels_for_width(0.08, 0.95)
        drawn = simulate_estimate.draw(random, 0.3, needed, 0.9, design)
        widths.append(true_rate.width_of(stratified(*drawn, groups).estimate(0.95)))
    assert np.median(widths) == pytest.approx(0.08, rel=0.15)
    assert first.labels_for_width(0.001, 0.95) is None
