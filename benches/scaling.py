"""Time and memory at ten times each size. The two sizes take turns."""

import multiprocessing
from functools import partial
from statistics import median

import jobs
import work
from measuring import added_mb, ratio, take_turns
from targets import at_most, memory_at_most, report, run_parts

CALLS = {
    "sweep": work.sweep,
    "sweep, floats": partial(work.sweep, grid=False),
    "spread": work.spread,
    "one cutoff": work.one_cutoff,
    "101 cutoffs": work.grid_cutoffs,
    "every cutoff": work.every_cutoff,
    "every cutoff, floats": partial(work.every_cutoff, grid=False),
}
COMMANDS = {
    "calibrate, plain CSV": partial(jobs.calibrate_table, "plain"),
    "calibrate, quoted CSV": partial(jobs.calibrate_table, "quoted"),
    "calibrate, JSON Lines": partial(jobs.calibrate_table, "lines"),
    "calibrate, floats": partial(jobs.calibrate_table, "floats"),
    "rank": jobs.rank,
    "calibrate, a suite": jobs.calibrate_suite,
    "check": jobs.check,
    "compare": jobs.compare,
}


def _report_growth(name, times, memories):
    few, many = times
    at_most(f"{name}, time (to {median(many):.3g} s)", ratio(many, few), 12)
    memory_at_most(f"{name}, memory (to {memories[1]:,.0f} MB)", memories[1] / memories[0], 12)


def _memory(name, scale):
    """It counts the input arrays too."""
    call = CALLS[name](scale)
    inputs = sum(getattr(given, "nbytes", 0) for given in (*call.args, *call.keywords.values()))
    return added_mb(call)[1] + inputs / 1e6


def commands():
    for name, make in COMMANDS.items():
        small, large = make(1), make(10)
        times = take_turns(small, large, least=2, patience=0)
        _report_growth(name, times, [small.peak_mb, large.peak_mb])
        if make is jobs.calibrate_suite:
            what = "calibrate, a suite of 50,000 cases: under 2,000 MB"
            report(what, f"{large.peak_mb:,.0f} MB", large.peak_mb < 2000)


def calls():
    # A fresh process each time, or memory that an earlier job freed would hide this one's.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, make in CALLS.items():
            memories = [pool.apply(_memory, (name, scale)) for scale in (1, 10)]
            _report_growth(name, take_turns(make(1), make(10), least=3, patience=5), memories)


if __name__ == "__main__":
    # Commands come first: a child's peak memory starts from what its parent holds.
    run_parts(commands, calls)
