"""`plan` says how many labels a proof takes."""

import pytest

from support import cli


def test_plan_gives_the_closed_form():
    for tolerance, needed in ((0.1, 29), (0.05, 59), (0.01, 299)):
        needs = cli(
            "plan", "--rule", "observed", "--max-false-pass", tolerance, "--fails", 40, "--json"
        ).json["labels"]["fail"]["needs"][0]
        assert (needs["in_validation"], needs["in_all"]) == (needed, 2 * needed)
        assert needs["proven_by_available"] == pytest.approx(1 - 0.05 ** (1 / 20))
    assert "never" in cli("plan", "--max-false-pass", 0).out


def test_by_default_every_label_counts():
    needs = cli("plan", "--json").json["labels"]["fail"]["needs"]
    assert [need["in_all"] for need in needs[:3]] == [68, 145, 181]
