"""Whole commands beside a process that only reads the same file with polars."""

import json
import os
import shutil
import sys
from statistics import median

import jobs
from jevcal.grader.simulator.server import Simulator
from measuring import JEVCAL, Process, ratio, take_turns
from targets import at_most, report, run_parts


def _rows_counted(calibration):
    questions = json.loads(calibration.output)["questions"].values()
    return sum(q[side]["band_rate"]["of"] for q in questions for side in ("tuning", "validation"))


def _title(name, times, process):
    print(f"{name}: {median(times):.2f} s, {process.peak_mb:,.0f} MB")


def tables():
    for name, kind, target in (
        ("plain CSV", "plain", 2.2),
        ("quoted CSV", "quoted", 3.5),
        ("JSON Lines", "lines", 3.5),
    ):
        ours, read = jobs.calibrate_table(kind), jobs.read(jobs.table(kind))
        own, theirs = take_turns(ours, read)
        assert _rows_counted(ours) == int(read.output)
        _title(f"calibrate, 2.4M rows of {name}", own, ours)
        at_most(f"  {name}, over the read ({median(theirs):.2f} s)", ratio(own, theirs), target)
        memory = ours.peak_mb / read.peak_mb
        what = f"  {name}, memory over the read's ({read.peak_mb:,.0f} MB): at most 1.5x"
        report(what, f"{memory:.2f}x", memory <= 1.5)


def budget():
    each = [jobs.calibrate_table("cases", rule=rule) for rule in ("anytime", "budget")]
    default, own = take_turns(*each)
    assert json.loads(each[1].output)["budget"]["rows"] == 1_000_000
    _title("calibrate, 1M cases of one row each", default, each[0])
    at_most("  budget over the default rule", ratio(own, default), 1.2)


def rank():
    ours, read = jobs.rank(), jobs.read(jobs.table("graders"))
    own, theirs = take_turns(ours, read, least=3)
    assert len(json.loads(ours.output)["questions"]["check"]["graders"]) == 12
    _title("rank, 12 graders in 2.4M rows", own, ours)
    at_most(f"  rank, over the read ({median(theirs):.2f} s)", ratio(own, theirs), 4)


def suites():
    commands = {"calibrate": (jobs.calibrate_suite(), 1), "check": (jobs.check(), 2)}
    commands["compare"] = (jobs.compare(), 2)
    read = jobs.read(jobs.log_of(jobs.suite()))
    theirs, *times = take_turns(read, *(ours for ours, _ in commands.values()))
    print(f"The read of one log, of 5,000 cases x 12 questions x 10 runs: {median(theirs):.2f} s")
    for (name, (ours, logs)), own in zip(commands.items(), times, strict=True):
        assert len(json.loads(ours.output)["questions"]) == 12
        _title(f"{name}, on that suite", own, ours)
        at_most(f"  {name}, over the read, per log", ratio([t / logs for t in own], theirs), 4)


def pack():
    folder = shutil.copytree(jobs.suite(), jobs.scratch() / "packed")
    (folder / "runs" / f"{jobs.SECOND_RUN}.jsonl").unlink()
    (own,) = take_turns(ours := Process(JEVCAL, "pack", folder, "--json"), least=1)
    (file,) = json.loads(ours.output)["files"]
    _title(f"pack, a log of {file['bytes_before'] / 1e6:.0f} MB", own, ours)
    smaller = file["bytes_before"] / file["bytes_after"]
    report("  packed, times smaller: at least 15x", f"{smaller:.1f}x", smaller >= 15)


def grade():
    imports = Process(sys.executable, "-c", "import httpx, typer")
    with Simulator() as server:
        sizes = {"50": jobs.grade(server.url, 0.01), "5,000": jobs.grade(server.url)}
        theirs, *times = take_turns(imports, *sizes.values())
    print(f"Importing httpx and typer: {median(theirs):.2f} s")
    for cases, own in zip(sizes, times, strict=True):
        at_most(f"  grade, {cases} cases ({median(own):.2f} s), over that", ratio(own, theirs), 2)


def start():
    imports = Process(sys.executable, "-c", "import typer, rich.console")
    own, theirs = take_turns(Process(JEVCAL, "--help"), imports)
    print(f"jevcal --help: {median(own):.2f} s")
    at_most("  --help, over importing typer and rich.console", ratio(own, theirs), 2)
    table = jobs.scratch() / "two.csv"
    table.write_text("case_id,probability,label\na,0.9,pass\nb,0.1,fail\n")
    small = Process(JEVCAL, "calibrate", table, "--yes-means", "pass", "--json")
    libraries = Process(sys.executable, "-c", "import polars, numpy, typer")
    own, theirs, floor = take_turns(
        small, Process(sys.executable, "-c", "import polars"), libraries
    )
    print(f"calibrate, a table of two rows: {median(own):.2f} s")
    at_most(f"  over importing polars ({median(theirs):.2f} s)", ratio(own, theirs), 1.5)
    print(f"      Only importing its libraries, over that: {ratio(floor, theirs)}")


def history():
    if not (clone := os.environ.get("BENCH_REPO")):
        print("Skipped init --from-git: BENCH_REPO names no clone with 500 pull requests.")
        return
    folder, revisions = jobs.scratch() / "history", "HEAD~500..HEAD"
    options = ("--repo", clone, "--from-git", revisions, "--pull-requests", "--json")
    init = Process(JEVCAL, "init", folder, *options)

    def ours():
        shutil.rmtree(folder, ignore_errors=True)
        init()

    log = Process("git", "-C", clone, "log", "-p", "--first-parent", revisions)
    own, theirs = take_turns(ours, log)
    _title(f"init --from-git, {json.loads(init.output)['cases']} pull requests", own, init)
    at_most(f"  over git log -p ({median(theirs):.2f} s)", ratio(own, theirs), 8)


if __name__ == "__main__":
    run_parts(tables, budget, rank, suites, pack, grade, start, history)
