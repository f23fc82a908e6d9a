"""No command replaces a file that it reads, or one that jevcal did not write."""

import re

import pytest

import jevcal
from support import ROOT, cli, make_suite, refusal, rows_of, write_csv

ROWS = rows_of([0.1] * 5, [0.9] * 5)
MINE = "My own notes, in one line"
WRITTEN = {
    "calibrate": ["calibration.json", "report.html", "thresholds.toml"],
    "sweep": ["sweep.json", "sweep.csv", "escalation.csv"],
    "diagnose": ["diagnosis.json", "report.html"],
    "rank": ["ranking.json", "report.html", "ranking.csv", "ranking.md", "ranking.tex"],
    "compare": ["comparison.json", "report.html", "junit.xml", "summary.md"],
    "check": ["check.json", "junit.xml", "summary.md"],
    "questions": ["questions.json"],
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def table(tmp_path):
    return write_csv(tmp_path / "grades.csv", ROWS)


def command_line(command, table):
    if command == "questions":
        return [command]
    if command == "check":
        saved = table.with_name("saved.toml")
        jevcal.calibrate(table, yes_means="pass", resamples=10).write_thresholds(saved)
        return [command, table, "--thresholds", saved]
    return [command, *[table] * (1 + (command == "compare")), "--yes-means", "pass"]


@pytest.mark.parametrize("command", WRITTEN)
def test_a_command_replaces_its_own_files_and_no_others(command, table, tmp_path):
    arguments = *command_line(command, table), "--out", (out := tmp_path / "out")
    for _ in range(2):
        assert cli(*arguments, code=None).code in (0, 1)
    assert sorted(path.name for path in out.iterdir()) == sorted(WRITTEN[command])
    for name in WRITTEN[command]:
        for path in out.iterdir():
            path.unlink()
        (out / name).write_text(MINE)
        assert f"{name}: already exists" in refusal(*arguments)
        assert contents(out) == {out / name: MINE.encode()}


def test_an_input_is_kept_under_any_name_even_if_jevcal_wrote_it(table, tmp_path):
    cli("sweep", table, "--yes-means", "pass", "--out", tmp_path)
    (link := tmp_path / "link.csv").symlink_to(tmp_path / "sweep.csv")
    before = contents(tmp_path)
    for arguments in ([link], [table, "--labels", link]):
        assert "is read by this command" in refusal("sweep", *arguments, "--out", tmp_path)
    assert contents(tmp_path) == before


def test_files_for_ci_may_be_empty_but_not_another_kind_of_output(table, tmp_path):
    arguments = command_line("compare", table)
    (summary := tmp_path / "step-summary").touch()
    cli(*arguments, "--markdown", summary)
    assert summary.read_text().startswith("### jevcal compare")
    assert "already exists" in refusal(*arguments, "--junit", summary)
    assert "not a plain file" in refusal(*arguments, "--junit", tmp_path)
    both = tmp_path / "both"
    assert "would hold both" in refusal(*arguments, "--junit", both, "--markdown", both)


def test_a_refusal_comes_before_a_suite_records_anything(tmp_path, server):
    server.run(suite := make_suite(tmp_path / "suite", 6))
    (tmp_path / "report.html").write_text(MINE)
    before = contents(tmp_path)
    refusal("calibrate", suite, "--write", "--out", tmp_path)
    assert contents(tmp_path) == before


def test_python_keeps_other_files_too(table, tmp_path):
    result = jevcal.calibrate(table, yes_means="pass", resamples=10)
    settings = tmp_path / "jevcal.toml"
    settings.write_text('[questions.q]\nyes_means = "pass"\nstart_pass_line = 0.8\n')
    before = contents(tmp_path)
    for write, path in ((result.write_report, table), (result.write_thresholds, settings)):
        with pytest.raises(jevcal.InputError, match="left alone"):
            write(path)
    assert contents(tmp_path) == before


def test_a_sheet_a_journal_and_the_demo_keep_other_files(proven, server, tmp_path):
    (mine := tmp_path / "mine.csv").write_text(MINE)
    assert "already exists" in refusal("review", proven, "--export", mine)
    grading = "grade", proven, "--base-url", server.url, "--journal", mine, "--json"
    assert "left alone" in cli(*grading, stdin="good change", code=None).out
    assert mine.read_text() == MINE
    (demo := tmp_path / "demo").mkdir()
    (demo / "report.html").write_text(MINE)
    assert "already exists" in cli("demo", demo, code=2).err
    assert contents(demo) == {demo / "report.html": MINE.encode()}


def test_only_the_code_of_suites_writes_files_without_the_guard():
    package = ROOT / "python" / "jevcal"
    writers = {
        path.relative_to(package).as_posix()
        for room in ("cli", "commands", "report", "results", "analysis", "labelling")
        for path in (package / room).rglob("*.py")
        if re.search(r"\b(replace_file|write_text|write_bytes)\(", path.read_text("utf-8"))
    }
    assert writers <= {"commands/init.py"}
