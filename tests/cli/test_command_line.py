"""What the command line does before and around a command."""

import os
import subprocess
import sys

import pytest

from support import noisy_rows, refusal, write_csv


def started(*arguments, **variables):
    command = [sys.executable, "-X", "importtime", "-m", "jevcal", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr[-500:]
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_imports_no_heavy_library():
    said, imported = started("--help")
    assert "--install-completion" in said
    assert imported & {"typer", "sklearn", "polars", "numpy"} == {"typer"}


def test_calibrating_a_table_imports_none_of_the_gates_rooms(tmp_path):
    table = write_csv(tmp_path / "grades.csv", noisy_rows(40))
    _, imported = started("calibrate", table, "--yes-means", "pass", "--out", tmp_path / "out")
    rooms = {name.split(".")[1] for name in imported if name.startswith("jevcal.")}
    toolkit = {"analysis", "calibration", "source", "tables", "model", "stats", "base"}
    assert rooms == {"cli", "commands", "report", *toolkit}


def test_only_a_command_that_fits_a_model_imports_scikit_learn(tmp_path):
    table = (write_csv(tmp_path / "grades.csv", noisy_rows(40)), "--yes-means", "pass")
    assert "sklearn" not in started("sweep", *table)[1]
    assert "sklearn" in started("calibrate", *table, "--recalibrate", "sigmoid")[1]


@pytest.mark.parametrize(
    ("typed", "completed"), [("jevcal cali", "calibrate"), ("jevcal sweep --yes", "--yes-means")]
)
def test_a_shell_completes_commands_and_flags(typed, completed):
    asked = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    assert started(_JEVCAL_COMPLETE="complete_bash", **asked)[0].split() == [completed]


def test_a_usage_error_is_one_line_that_points_to_the_help():
    said = refusal("calibrate", "grades.csv", "--sede", "3")
    assert "--seed" in said
    assert "`jevcal calibrate --help`" in said
