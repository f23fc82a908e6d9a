"""The recalibrations, against scikit-learn."""

import numpy as np
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

from jevcal.stats.arrays import GRID
from jevcal.stats.recalibrate import recalibrate
from jevcal.stats.scores import Histogram


def logits(grades):
    clipped = grades.clip(0.005, 0.995)
    return np.log(clipped / (1 - clipped))[:, None]


@pytest.mark.parametrize("gap", [0.5, 2, 30])
def test_both_maps_are_scikit_learns(gap):
    random = np.random.default_rng(0)
    labels = (random.random(500) < 0.7).astype(np.uint8)
    grades = (1 / (1 + np.exp(-random.normal(np.where(labels, gap, -gap))))).round(2)
    histogram = Histogram.of(grades[:, None], labels)
    steps = IsotonicRegression(out_of_bounds="clip").fit(grades, labels)
    curve = LogisticRegression(tol=1e-10).fit(logits(grades), labels)
    expected = {"isotonic": steps.predict(GRID), "sigmoid": curve.predict_proba(logits(GRID))[:, 1]}
    for method, mapped in expected.items():
        assert recalibrate(method, histogram, histogram).mapped == pytest.approx(mapped, abs=1e-6)
