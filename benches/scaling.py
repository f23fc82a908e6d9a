"""Time and memory at ten times each size. Memory counts the input arrays too."""

import multiprocessing
import tempfile
from functools import partial

import work
from measuring import Process, added_mb, medians
from targets import finish, report


def cost(make, scale):
    if isinstance(call := make(scale), Process):
        return medians(call)[0], call.peak_mb
    inputs = sum(getattr(given, "nbytes", 0) for given in (*call.args, *call.keywords.values()))
    memory = added_mb(call)[1] + inputs / 1e6
    return medians(call)[0], memory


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
    # A fresh process each time, or memory that an earlier job freed would hide this one's.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, make in jobs.items():
            (time, memory), (more_time, more_memory) = (
                pool.apply(cost, (make, scale)) for scale in (1, 10)
            )
            found = (
                f"time {more_time / time:.1f}x (to {more_time:.3g} s), memory "
                f"{more_memory / memory:.1f}x (to {more_memory:,.0f} MB)"
            )
            report(f"{name}: at most 12x", found, max(more_time / time, more_memory / memory) <= 12)
    finish()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
