"""The lines that a veto acts at."""

import pytest

from jevcal.stats.lines import Lines


@pytest.mark.parametrize("lines", [Lines("pass", 0.9, None), Lines("fail", 0.5, 0.5)])
def test_a_veto_with_no_band_acts_at_its_own_lines(lines):
    assert lines.as_veto() == lines
