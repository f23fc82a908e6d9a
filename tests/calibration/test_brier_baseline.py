"""The baseline of the Brier score always answers tuning's share of yes labels."""

import pytest

from support import calibrated, rows_of

ROWS = (
    rows_of([0.1] * 2, [0.9] * 8, prefix="t", split="tuning")
    + rows_of([0.1] * 6, [0.9] * 4, prefix="v", split="validation")
    + rows_of([0.6], prefix="b", origin="band")
)


@pytest.mark.parametrize(("yes_means", "rate"), [("pass", 0.8), ("fail", 0.2)])
@pytest.mark.parametrize("rule", ["anytime", "exact", "observed"])
def test_every_part_is_scored_against_tunings_share(yes_means, rate, rule):
    found = calibrated(ROWS, yes_means, rule=rule)
    assert found.baseline_rate == pytest.approx(rate)
    assert found.tuning.baseline_brier == pytest.approx(0.2 * 0.8**2 + 0.8 * 0.2**2)
    assert found.validation.baseline_brier == pytest.approx(0.6 * 0.8**2 + 0.4 * 0.2**2)
    assert found.band.baseline_brier == pytest.approx(0.8**2)


def test_a_share_of_zero_is_a_baseline_too():
    rows = [row for row in ROWS if not row["case_id"].startswith("tpass")]
    found = calibrated(rows)
    assert (found.baseline_rate, found.validation.baseline_brier) == (0, pytest.approx(0.4))


def test_without_tuning_labels_there_is_no_baseline():
    found = calibrated([row for row in ROWS if row.get("split") == "validation"])
    assert (found.baseline_rate, found.validation.baseline_brier) == (None, None)
    assert found.validation.brier == pytest.approx(0.01)
