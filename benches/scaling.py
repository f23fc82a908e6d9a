"""Time and memory at ten times each size. Memory counts the input arrays too."""

import tempfile
from functools import partial

import work
from measuring import Process, added_mb, medians
from targets import finish, report


def cost(call):
    if isinstance(call, Process):
        return medians(call)[0], call.peak_mb
    arrays = [*call.args, *call.keywords.values()]
    return medians(call)[0], added_mb(call)[1] + sum(getattr(a, "nbytes", 0) for a in arrays) / 1e6


def main(folder):
    jobs = {
        "calibrate a CSV": partial(work.calibrate_csv, folder),
        "calibrate a CSV, off the grid": partial(work.calibrate_csv, folder, grid=False),
        "sweep": work.sweep,
        "sweep, off the grid": partial(work.sweep, grid=False),
        "spread": work.spread,
        "one cutoff": work.one_cutoff,
        "101 cutoffs": work.grid_cutoffs,
        "every cutoff": work.every_cutoff,
        "every cutoff, off the grid": partial(work.every_cutoff, grid=False),
    }
    for name, make in jobs.items():
        (time, memory), (more_time, more_memory) = (cost(make(scale)) for scale in (1, 10))
        found = f"time {more_time / time:.1f}x (to {more_time:.3g} s), memory {more_memory / memory:.1f}x (to {more_memory:,.0f} MB)"
        report(f"{name}: at most 12x", found, max(more_time / time, more_memory / memory) <= 12)
    finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
