"""The calls that are timed, through the public API, at `scale` times their usual size."""

from functools import partial

import numpy as np

import jevcal
import synthetic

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
