"""A reason names the right label, direction and figure."""

import pytest
from scipy.stats import beta

from jevcal.base.errors import at_most
from support import both_sides, calibrated, rows_of


def said(found):
    return {reason.code: reason.message for reason in found.reasons}


@pytest.mark.parametrize(
    ("rule", "fails", "passes", "code", "words"),
    [
        ("exact", [], [0.9], "no_fail_labels", "no graded bad case"),
        ("exact", [0.1], [], "no_pass_labels", "no graded good case"),
        ("observed", [1.0] * 9, [0.9] * 9, "no_pass_line", "within 5%"),
        ("observed", [0.1] * 9, [0.0] * 9, "no_fail_line", "within 10%"),
        ("observed", [0.1] * 9, [0.95] * 9, "false_pass_unproven", "up to 28.4%"),
    ],
)
def test_what_is_lacking_is_named(rule, fails, passes, code, words):
    assert words in said(calibrated(both_sides(fails, passes), rule=rule))[code]


def test_a_small_set_says_what_it_proves_at_this_line_and_at_best():
    clean = at_most(beta.ppf(0.95, 1, 40))
    found = calibrated(rows_of([0.1] * 40, [0.95] * 60), rule="exact")
    assert said(found)["false_pass_unproven"] == (
        f"Judging by 40 independent bad cases, up to {clean} of bad cases may pass, "
        "and you allow 5%."
    )
    slipping = calibrated(rows_of([0.1] * 39 + [0.95], [0.95] * 60), rule="exact")
    one_error = at_most(beta.ppf(0.95, 2, 39))
    message = said(slipping)["false_pass_unproven"]
    assert f"up to {one_error} of bad cases" in message
    assert message.endswith(f"At a stricter line it would be {clean}.")


def test_missing_grades_are_counted():
    found = calibrated(rows_of([0.1, None, None], [0.95]), rule="exact")
    assert "2 labelled cases" in said(found)["missing_grades"]
