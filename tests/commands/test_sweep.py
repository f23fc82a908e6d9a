"""The tables that `sweep` writes."""

from support import cli, rows_of, write_csv


def test_sweep_writes_both_tables(tmp_path):
    table = write_csv(tmp_path / "g.csv", rows_of([0.2, 0.6], [0.9, 0.55]))
    done = cli(
        "sweep", table, "--yes-means", "pass", "--cutoffs", "0.5,0.9", "--csv", "--out", tmp_path
    )
    assert done.out.splitlines()[1].startswith("q,,0.5,0.75,")
    assert "q,,0.9,0.5,0.5" in (tmp_path / "escalation.csv").read_text().splitlines()


def test_a_sweep_with_no_labelled_tuning_case_says_so_in_place_of_empty_tables(tmp_path):
    rows = [row | {"split": "validation"} for row in rows_of([0.2], [0.9])]
    done = cli("sweep", write_csv(tmp_path / "g.csv", rows), "--yes-means", "pass", "--tuning-only")
    assert ("nothing to count" in done.out, "n/a" in done.out) == (True, False)
