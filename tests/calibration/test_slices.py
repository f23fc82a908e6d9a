"""Slices whose error rates are over the tolerance."""

import pytest

from support import (
    calibrated,
    cli,
    codes,
    refusal,
    rows_of,
    write_csv,
)


@pytest.mark.parametrize(
    ("fails", "passes", "wrong"),
    [([0.95] * 9, [], "bad cases pass"), ([], [0.05] * 9, "good cases fail")],
)
def test_a_slices_warning_says_which_way_it_errs(fails, passes, wrong):
    rows = rows_of([0.05] * 400, [0.95] * 400, tags="") + rows_of(
        fails, passes, prefix="s", tags="sql"
    )
    assert any(f"100% of {wrong}" in w.message for w in calibrated(rows, rule="exact").warnings)


def with_a_broken_slice(column):
    return rows_of([0.1] * 400, [0.95] * 99, **{column: "py"}) + rows_of(
        [0.95] * 4, prefix="s", **{column: "sql"}
    )


def test_a_broken_slice_is_named_beside_the_verdict_and_can_prevent_its_claim(tmp_path):
    found = calibrated(with_a_broken_slice("tags"), rule="exact")
    assert (found.verdict, codes(found.warnings)) == ("proven", ["slice_over_tolerance"])
    assert [(s.cases, s.over_tolerance) for s in found.slices.values()] == [
        (499, ()),
        (4, ("false_pass_rate",)),
    ]
    assert found.slices["py"].false_pass_rate.upper_bound == pytest.approx(1 - 0.05 ** (1 / 400))
    table = write_csv(tmp_path / "g.csv", with_a_broken_slice("Language"))
    options = "calibrate", table, "--yes-means", "pass", "--rule", "exact", "--by", "language"
    assert "'sql'" in cli(*options).out.partition("q: proven")[2].splitlines()[0]
    strict = cli(*options, "--require-slices", "--json").json["questions"]["q"]
    assert (strict["may_block"], strict["may_approve"], strict["mode"]) == (True, False, "veto")
    assert "no column 'area'" in refusal(*options[:-1], "area")


def test_many_slices_raise_the_bar_for_each():
    rows = rows_of([0.1] * 400, [0.95] * 99) + rows_of([0.95] * 2, prefix="s", tags="sql")
    assert calibrated(rows, rule="exact").slices["sql"].over_tolerance
    tagged = [row | {"tags": row.get("tags", f"t{n % 20}")} for n, row in enumerate(rows)]
    assert not calibrated(tagged, rule="exact").slices["sql"].over_tolerance
