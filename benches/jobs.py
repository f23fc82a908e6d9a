"""The whole commands that are timed, at `scale` times their usual size."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from measuring import JEVCAL, Process

TABLE_CASES = 20_000
SUITE_CASES = 5_000
FIRST_RUN = "20260101T000000Z"
SECOND_RUN = "20260102T000000Z"


@cache
def scratch():
    folder = tempfile.mkdtemp()
    atexit.register(shutil.rmtree, folder)
    return Path(folder)


def _written(name, cases, kind):
    """With BENCH_INPUTS set to a folder, inputs are kept there for the next run."""
    path = Path(os.environ.get("BENCH_INPUTS") or scratch()) / f"{cases}-{name}"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f"partial-{path.name}")
        writer = Path(__file__).with_name("inputs.py")
        subprocess.run([sys.executable, writer, partial, str(cases), kind], check=True)
        partial.rename(path)
    return path


def table(kind, scale=1):
    return _written(f"{kind}.{'jsonl' if kind == 'lines' else 'csv'}", TABLE_CASES * scale, kind)


def large_set(kind, cases):
    return _written(f"{kind}.csv", cases, kind)


def suite(scale=1):
    """It has two logs, and was calibrated on the first."""
    return _written("suite", int(SUITE_CASES * scale), "2")


def log_of(folder):
    return folder / "runs" / f"{FIRST_RUN}.jsonl"


def read(path):
    reader = "read_ndjson" if path.suffix == ".jsonl" else "read_csv"
    return Process(sys.executable, "-c", f"import polars; print(len(polars.{reader}('{path}')))")


def calibrate_table(kind, scale=1):
    return Process(JEVCAL, "calibrate", table(kind, scale), "--yes-means", "pass", "--json")


def rank(scale=1):
    return Process(JEVCAL, "rank", table("graders", scale), "--yes-means", "pass", "--json")


def calibrate_suite(scale=1):
    return Process(JEVCAL, "calibrate", suite(scale), "--run", FIRST_RUN, "--json")


def check(scale=1):
    """It reads both logs: the one that is checked, and the one that was calibrated on."""
    return Process(JEVCAL, "check", suite(scale), "--json", exits=(0, 1))


def compare(scale=1):
    runs = ("--old-run", FIRST_RUN, "--new-run", SECOND_RUN)
    return Process(JEVCAL, "compare", suite(scale), suite(scale), *runs, "--json")


def grade(url, scale=1):
    change = scratch() / "change.diff"
    change.write_text("+    total = sum(prices)\n")
    options = ("--base-url", url, "--journal", scratch() / f"journal-{scale}.jsonl")
    return Process(JEVCAL, "grade", suite(scale), change, *options, exits=(0, 1, 4))
