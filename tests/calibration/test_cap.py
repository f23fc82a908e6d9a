"""The cap on good changes that the whole gate blocks."""

import pytest
from scipy.stats import beta

import jevcal
from jevcal.calibration.whole_gate import Cap, mirrored
from jevcal.stats.arrays import GRID
from jevcal.stats.lines import Lines
from support import frame_of, rows_of


def test_a_cap_leaves_a_stricter_line_and_tightens_a_looser_one():
    cap = Cap(tolerance=0.1, questions=("q",), line=0.3, upper_bound=0.1, labels_needed=0)
    capped = [cap.applied_to(Lines("pass", 0.9, line)).fail_line for line in (0.2, 0.3, 0.4)]
    assert capped == [0.2, 0.3, 0.3]


def test_the_caps_bound_counts_the_errors_at_its_line():
    rows = rows_of([0.05] * 70, [0.95] * 197 + [0.2] * 3)
    found = jevcal.calibrate(
        frame_of(rows), yes_means="pass", rule="exact", max_gate_false_fail=0.1
    )
    assert found.gate.cap.upper_bound == pytest.approx(beta.ppf(0.95, 4, 197))


@pytest.mark.parametrize(
    ("needed", "ending"), [(7, "q. It needs 7 more good cases."), (None, "q.")]
)
def test_an_unproven_cap_says_what_it_needs(needed, ending):
    cap = Cap(tolerance=0.1, questions=("q",), line=None, upper_bound=None, labels_needed=needed)
    assert cap.unproven_reason().message.endswith(f"for {ending}")


def test_mirroring_keeps_grades_on_the_grid():
    assert mirrored(GRID, "fail").tolist() == GRID[::-1].tolist()
