"""The core's quantiles, against SciPy and against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special

from jevcal.stats.quantiles import beta_quantile, beta_share, normal_quantile, student_reach


@pytest.mark.parametrize("count", [200, 20_000], ids=["one thread", "the pool"])
@pytest.mark.parametrize(("least", "most_a", "most_b"), [(0, 3, 3), (-3, 2, 2), (0, 7, 15)])
def test_the_beta_distribution_is_scipys(count, least, most_a, most_b):
    random = np.random.default_rng(0)
    a, b = (10 ** random.uniform(least, most, count) for most in (most_a, most_b))
    tail = 10 ** random.uniform(-9, -0.3, count)
    share = np.where(random.random(count) < 0.5, tail, 1 - tail)
    expected = special.betaincinv(a, b, share)
    assert_allclose(beta_quantile(a, b, share), expected, rtol=1e-10, atol=1e-280)
    assert_allclose(beta_share(a, b, expected), special.betainc(a, b, expected), atol=1e-11)


@pytest.mark.parametrize("cases", [1, 59, 10**6, 2**50])
def test_the_bound_with_no_errors_has_its_closed_form(cases):
    assert_allclose(beta_quantile(1, cases, 0.95), -np.expm1(np.log(0.05) / cases), rtol=1e-13)


@pytest.mark.parametrize("a", [0, -1, np.nan, np.inf])
def test_an_improper_distribution_proves_nothing(a):
    found = [
        function(*pair, 0.95)
        for function in (beta_share, beta_quantile)
        for pair in ((a, 2), (2, a))
    ]
    assert np.isnan(found).all()


@pytest.mark.parametrize("confidence", [0.5, 0.95, 0.9999, 1 - 1e-8])
def test_normal_and_student_quantiles_are_scipys(confidence):
    assert_allclose(normal_quantile(confidence), special.ndtri(confidence), rtol=1e-12, atol=1e-15)
    for degrees in (1, 1.5, 30, 10**6):
        expected = -special.stdtrit(degrees, (1 - confidence) / 2)
        assert_allclose(student_reach(degrees, confidence), expected, rtol=1e-9)
