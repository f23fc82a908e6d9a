"""Simulated grades whose true rates are known."""

import numpy as np
import polars as pl
from scipy.special import expit, logit, ndtr, ndtri

# Of a run's logit, with a total variance of 1: its group's part, its case's, and its own.
SCATTER = np.sqrt([0.5, 0.49, 0.01])


def group_sizes(groups, uneven):
    """Fixed per setting. Uneven sizes fall off as 1 / rank, from a quarter of the group count."""
    return np.maximum(1, groups // (4 * np.arange(1, groups + 1))) if uneven else np.full(groups, 2)


def case_noise(random, members):
    return random.normal(0, SCATTER[0], members.max() + 1)[members] + random.normal(
        0, SCATTER[1], len(members)
    )


def repeated(random, logits, runs):
    return logits[:, None] + random.normal(0, SCATTER[2], (len(logits), runs))


def on_grid(logits):
    return expit(logits).round(2)


def edge(line):
    """The logit from which a grade rounds up to this line."""
    return logit(line - 0.005)


def mean_for(rate, line):
    """The mean logit at which this share of runs reaches the line."""
    return edge(line) + ndtri(rate)


def share_reaching(line, mean):
    return ndtr(mean - edge(line))


def table(grades, labels, groups=None):
    """A grade table, from grades of the shape (questions, cases, runs) and their labels."""
    question, case, run = (axis.ravel() for axis in np.indices(grades.shape, dtype=np.uint32))
    columns = {
        "case_id": case, "question": question, "run": run, "probability": grades.ravel(),
        "label": np.broadcast_to(labels, grades.shape[:2])[question, case].astype(np.int8),
    }  # fmt: skip
    return pl.DataFrame(columns if groups is None else columns | {"group": groups[case]})


def suite(cases, questions=1, runs=1, grid=True):
    """Logits of ±2 with SD 1; 30% of cases fail, and groups hold two cases on average."""
    random = np.random.default_rng(0)
    labels = (random.random((questions, cases)) > 0.3).astype(np.int64)
    grades = expit(
        random.normal(4 * labels - 2, 1)[:, :, None]
        + random.normal(0, 0.1, (questions, cases, runs))
    )
    return grades.round(2) if grid else grades, labels, np.cumsum(random.random(cases) < 0.5)
