"""`diagnose` describes grades that have no labels."""

from support import cli, rows_of, write_csv


def test_diagnose_needs_no_labels_and_says_what_it_is(tmp_path):
    table = write_csv(
        tmp_path / "g.csv", rows_of([0.7, 0.1, [0.1, 0.3]], model="m", label="ignored")
    )
    found = cli("diagnose", table, "--json").json
    assert (found["model"], found["threshold"], found["questions"]["q"]["fire_rate"]) == (
        "m",
        0.7,
        0.25,
    )
    assert found["questions"]["q"]["furthest_from_median"][0]["case_id"] == "fail0"
    assert "only a distribution" in cli("diagnose", table, "--threshold", 0).out
