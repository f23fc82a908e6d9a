"""The demo is slow to make, so one test reads all that it shows."""

import polars as pl
import pytest

import jevcal
from jevcal.suite.example import example_cases
from support import cli, refusal


@pytest.mark.long
def test_the_demo_shows_the_answer_on_a_table_and_then_a_gate(tmp_path):
    out = cli("demo", tmp_path).out
    answer = cli("calibrate", tmp_path / "grades.csv", "--yes-means", "pass").out
    assert "simulated" in answer
    assert out.index(answer.strip()) < out.index("You labelled 186 of 600 changes")
    assert len(out.splitlines()) < 80
    assert out.rstrip().endswith("report.html")
    assert jevcal.check(tmp_path / "budget").passed

    table = pl.read_csv(tmp_path / "grades.csv")
    assert table["case_id"].value_counts()["count"].to_list() == [5] * 433
    truth = {case["id"]: case["labels"]["keeps_checks"]["verdict"] for case in example_cases(400)}
    assert dict(table.select("case_id", "label").rows()) == truth

    assert "1 proven, 1 unproven, 1 failed" in cli("demo", tmp_path, "--rule", "anytime").out
    assert len(cli("demo", tmp_path, "--json").json["questions"]) == 3
    for name in ("report.html", "thresholds.toml", "calibration.json"):
        assert "simulated" in (tmp_path / name).read_text()
    assert cli("demo", tmp_path).out == out
    cli("check", tmp_path)


def test_the_demo_leaves_your_own_table_alone(tmp_path):
    (tmp_path / "grades.csv").write_text("case_id,probability\n")
    assert "left alone" in refusal("demo", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["grades.csv"]
