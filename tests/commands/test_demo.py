"""The demo is slow to make, so one test reads all that it shows."""

import pytest

import jevcal
from support import cli


@pytest.mark.long
def test_the_demo_leads_with_a_gate_from_few_labels_and_reaches_each_verdict(tmp_path):
    out = cli("demo", tmp_path).out
    assert out.index("You labelled 186 of 600 changes") < out.index("3 questions:")
    assert jevcal.check(tmp_path / "budget").passed
    assert "1 proven, 1 unproven, 1 failed" in out
    assert out.rstrip().endswith("report.html")
    assert "simulated" in out
    for name in ("report.html", "thresholds.toml", "calibration.json"):
        assert "simulated" in (tmp_path / name).read_text()
    assert cli("demo", tmp_path).out == out
    cli("check", tmp_path)
