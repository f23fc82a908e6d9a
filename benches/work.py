"""The work that is timed, through the public API, at `scale` times its usual size."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import jevcal
import synthetic
from measuring import JEVCAL, Process

GRID = np.arange(101) / 100


def singles(cases, grid=True):
    grades, labels, _ = synthetic.suite(cases, grid=grid)
    return grades.ravel(), labels.ravel()


def sweep(scale=1, grid=True):
    return partial(jevcal.sweep, *singles(1_000_000 * scale, grid), yes_means="pass")


def spread(scale=1):
    return partial(jevcal.spread, synthetic.suite(100_000 * scale, runs=10)[0][0])


def one_cutoff(scale=1):
    return partial(
        jevcal.bootstrap, *singles(100_000 * scale), yes_means="pass", cutoffs=[0.5], resamples=1000
    )


def grid_cutoffs(scale=1):
    return partial(
        jevcal.bootstrap, *singles(100_000 * scale), yes_means="pass", cutoffs=GRID, resamples=200
    )


def every_cutoff(scale=1, grid=True):
    grades, labels, groups = synthetic.suite(20_000 * scale, 12, 10, grid)
    return partial(jevcal.bootstrap, grades, labels, yes_means="pass", groups=groups)


def calibrate_csv(folder, scale=1, grid=True):
    """Another process writes the file, so that its memory is not charged to the one measured."""
    path = Path(folder) / "grades.csv"
    subprocess.run([sys.executable, __file__, path, str(scale), str(int(grid))], check=True)
    return Process(JEVCAL, "calibrate", path, "--yes-means", "pass", "--json")


if __name__ == "__main__":
    rows = synthetic.table(*synthetic.suite(20_000 * int(sys.argv[2]), 12, 10, sys.argv[3] == "1"))
    names = {"case_id": "change-{}", "question": "check_{}", "group": "group-{}"}
    named = rows.with_columns(**{key: pl.format(name, key) for key, name in names.items()})
    named.with_columns(model=pl.lit("simulated-1.0.0")).write_csv(sys.argv[1])
