"""`labels_needed` counts further groups of the median size."""

import numpy as np
import pytest
from scipy.stats import beta

import jevcal
from jevcal.calibration.rules.rule import rule_named
from jevcal.stats.rates import Ratio
from support import calibrated, frame_of


def groups_of(label, sizes, grade, prefix="", **columns):
    return [
        {
            "case_id": f"{prefix}{label}{group}-{number}",
            "group": f"{prefix}{label}{group}",
            "question": "q",
            "probability": grade,
            "label": label,
            **columns,
        }
        for group, size in enumerate(sizes)
        for number in range(size)
    ]


@pytest.mark.parametrize(
    ("sizes", "median"), [([1] * 6 + [9] * 3, 1), ([1, 1, 3, 3, 3, 3, 20], 3), ([], 1)]
)
def test_held_out_groups_of_the_median_size_are_added_until_the_bound_is_met(sizes, median):
    def bound(more):
        grown = sizes + [median] * more
        return beta.ppf(0.95, 1, sum(grown) ** 2 / sum(size**2 for size in grown))

    rows = []
    for side, bad in (("tuning", [1] * 400), ("validation", sizes)):
        rows += groups_of("fail", bad, 0.05, side, split=side)
        # These have no bad case, and so no say in the median.
        rows += groups_of("pass", [1] * 200, 0.95, side, split=side)
    # With so many in tuning, every new group goes to validation.
    needed = calibrated(rows, rule="observed", max_false_pass=0.05).labels_needed["fail"]
    assert bound(needed) <= 0.05 < bound(needed - 1)


@pytest.mark.parametrize("rule", ["exact", "anytime"])
@pytest.mark.parametrize("median", [1, 3])
def test_a_large_group_of_errors_is_outweighed_by_groups_of_the_median_size(rule, median):
    """Counted by groups the errors are few enough, but counted by cases they are not."""
    sizes = [1] * 10 + [median] * 60 + [5] * 10
    rows = groups_of("fail", [1] * 80, 0.0) + groups_of("pass", sizes, 0.95)
    rows += groups_of("pass", [60], 0.0, prefix="blocked")
    cap = jevcal.calibrate(
        frame_of(rows),
        yes_means="pass",
        rule=rule,
        max_false_fail=0.5,
        max_gate_false_fail=0.125,
        resamples=20,
    ).gate.cap
    assert cap.labels_needed == (60 / 0.125 - 60 - sum(sizes)) / median


@pytest.mark.parametrize("rule", ["exact", "observed"])
def test_groups_still_needed_are_of_the_median_size_of_those_with_runs(rule):
    def needed(sizes):
        wrong = [400] + [0] * (len(sizes) - 1)
        errors = Ratio(np.array(wrong, float), np.array(sizes, float))
        return rule_named(rule).groups_needed(errors, 0.05, 0.95)

    assert needed([400, 4, 4]) == needed([400, 4, 4, 0, 0, 0, 0])
    assert needed([400, 4, 4]) < needed([400, 2, 2]) < needed([400, 1, 1])
