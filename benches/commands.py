"""Whole commands beside a process that only reads the same file with polars."""

import json
import os
import shutil
from statistics import median

import jobs
from jevcal.grader.simulator.server import Simulator
from measuring import JEVCAL, Process, ratio, take_turns
from targets import at_most, memory_at_most, report, run_parts


def _rows_counted(calibration):
    questions = json.loads(calibration.output)["questions"].values()
    return sum(q[side]["band_rate"]["of"] for q in questions for side in ("tuning", "validation"))


def _title(name, times, process):
    print(f"{name}: {median(times):.2f} s, {process.peak_mb:,.0f} MB")


def tables():
    for name, kind in (("plain CSV", "plain"), ("quoted CSV", "quoted"), ("JSON Lines", "lines")):
        ours, read = jobs.calibrate_table(kind), jobs.read(jobs.table(kind))
        own, theirs = take_turns(ours, read)
        assert _rows_counted(ours) == int(read.output)
        _title(f"calibrate, 2.4M rows of {name}", own, ours)
        at_most(f"  {name}, over the read ({median(theirs):.2f} s)", ratio(own, theirs), 3.5)
        what = f"  {name}, memory over the read's ({read.peak_mb:,.0f} MB)"
        memory_at_most(what, ours.peak_mb / read.peak_mb, 2)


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
    with Simulator() as server:
        few, many = take_turns(jobs.grade(server.url, 0.01), jobs.grade(server.url))
    print(f"grade: {median(few):.2f} s with 50 cases, and {median(many):.2f} s with 5,000")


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
    run_parts(tables, rank, suites, pack, grade, history)
