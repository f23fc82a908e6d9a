"""The one parser of diffs loses no line, and finds each file's names."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jevcal.model.diffs.parser import parse_diff

LINES = [
    "diff --git a/a b/a",
    "--- a/a",
    "+++ b/a",
    "@@ -1,2 +1,2 @@",
    "+x",
    "-y",
    " z",
    "",
    "text",
]


@given(st.lists(st.sampled_from(LINES), min_size=1))
def test_any_text_comes_back_whole(lines):
    text = "".join(f"{line}\n" for line in lines)
    assert parse_diff(text).text == text


@pytest.mark.parametrize(
    ("header", "paths"),
    [
        ("diff --git a/a b/c b/a b/c\nold mode 100644", {"a b/c"}),
        ("diff --git a/x b/y z\nrename from x\nrename to y z", {"x", "y z"}),
        ('diff --git "a/\\303\\251" "b/\\303\\251"', {"\u00e9"}),
        ("--- /dev/null\n+++ b/new\t2026-01-01", {"new"}),
    ],
)
def test_a_files_names_are_read_as_git_writes_them(header, paths):
    assert parse_diff(header).files[0].paths == paths


def test_a_removed_line_that_looks_like_a_header_stays_in_its_hunk():
    (file,) = parse_diff("--- a\n+++ b\n@@ -3 +3 @@\n--- c\n+++ d\n").files
    assert list(file.hunks[0].numbered()) == [("--- c", 3, None), ("+++ d", None, 3)]
