"""What the simulations of claims share: their size, their allowance and their workers."""

import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from scipy.stats import binom

from targets import report

QUICK = "--quick" in sys.argv
SUITES = 100 if QUICK else 1000


def most_by_chance(suites):
    """The largest share of so many in which a chance of 5% comes true, but for once in 1,000."""
    return binom.ppf(0.999, suites, 0.05) / suites


ALLOWED = most_by_chance(SUITES)


def report_wrong(setting, wrong):
    report(f"{setting}: wrongly certified in 5% or less", f"{wrong:.1%}", wrong <= ALLOWED)


def pool_of_workers():
    print(f"Simulated grades: {SUITES:,} suites per setting, so 5% allows up to {ALLOWED:.1%}.")
    # Each worker has a core to itself.
    threads = ("POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    os.environ.update(dict.fromkeys(threads, "1"))
    return ProcessPoolExecutor(mp_context=get_context("spawn"))
