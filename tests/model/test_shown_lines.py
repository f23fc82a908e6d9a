"""How a line is written for people."""

import pytest

from jevcal.model.shown_lines import shown_line


@pytest.mark.parametrize(
    ("value", "text"),
    [(0.5, "0.50"), (0.125, "0.125"), (1 / 3, "about 0.3333"), (0.9999991234, "about 0.999999")],
)
def test_a_line_is_short_and_says_if_it_is_rounded(value, text):
    assert shown_line(value) == text
