"""The figures of `calibrate` and `sweep`, and exporting one for a paper."""

import re

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score

import jevcal
from support import ROOT, frame_of, installed, noisy_rows

TABLE = frame_of(noisy_rows(300, lean=1, runs=1))
GRADES, LABELS = TABLE["probability"].to_numpy(), TABLE["label"].to_numpy()


@pytest.mark.parametrize("yes_means", ["pass", "fail"])
def test_the_area_under_each_roc_curve_is_the_auc(yes_means):
    for result in (
        jevcal.calibrate(TABLE, yes_means=yes_means, resamples=20),
        jevcal.sweep(TABLE, yes_means=yes_means, resamples=20),
        jevcal.sweep(GRADES, LABELS, yes_means=yes_means),
    ):
        figures = result.figures()
        (roc,) = figures["roc"].data
        area = np.trapezoid(roc.y, roc.x)
        assert area == pytest.approx(roc_auc_score(yes_means == LABELS, GRADES), abs=1e-4)
        assert "false passes" in [trace.name for trace in figures["rates"].data]


def test_the_reliability_plot_has_every_case_and_an_interval_for_each_bin():
    (dots,) = jevcal.calibrate(TABLE, yes_means="pass", resamples=20).figures()["reliability"].data
    assert sum(map(int, dots.text)) == 300
    labels = LABELS[GRADES >= 0.9]
    exact = binomtest(int((labels == "pass").sum()), len(labels)).proportion_ci()
    assert dots.y[-1] - dots.error_y.arrayminus[-1] == pytest.approx(exact.low)


@pytest.mark.long
def test_the_documented_way_to_export_a_figure_writes_a_pdf(tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER_PATH", installed("chromium", "chromium-browser"))
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs" / "reference" / "results.md").read_text("utf-8")
    (code,) = re.findall(r"(?ms)^```py\n(.*?)^```", page)
    exec(code, {"result": jevcal.calibrate(TABLE, yes_means="pass", resamples=20)})
    written = (tmp_path / "roc.pdf").read_bytes()
    assert (written[:5], len(written) > 3000) == (b"%PDF-", True)
