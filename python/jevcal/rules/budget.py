"""`rule = "budget"`: two lines for the whole gate, within budgets that are shares of all changes.

An open row counts against a line, so the counted errors are never fewer than the true ones,
whatever was labelled and in whatever order.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jevcal.gate.lines import ByVerdict, Lines, YesMeans
from jevcal.stats.arrays import GRID, Flags, Floats
from jevcal.stats.checkpoints import (
    TOP_STEP,
    WholeNumbers,
    checkpoints,
    least_miss_bound,
    least_share,
    lowest_lines,
)

Steps = NDArray[np.int16]
# The grader gave the row no grade, so no line decides it.
UNDECIDED = -1
# The row's grade is not known, as for a deleted case, so it may err at any line.
UNKNOWN = -2
# Each round also takes this many of the lowest-scored rows, from this far past its checkpoint.
LOWEST_PER_ROUND = 20
_LOWEST_WITHIN = 350
_LEAST_GAIN = 3


def steps_of(grades: Floats, yes_means: YesMeans) -> Steps:
    """Mirrors grades so that high is good, and rounds them down to steps of 0.01."""
    if yes_means == "pass":
        steps = GRID.searchsorted(grades, "right") - 1
    else:
        steps = TOP_STEP - GRID.searchsorted(grades, "left")
    return np.where(np.isnan(grades), UNDECIDED, steps).astype(np.int16)


def lines_at(approve: int | None, block: int | None, yes_means: YesMeans) -> Lines:
    """Gives one question's lines for the gate's two steps."""
    grid = GRID if yes_means == "pass" else GRID[::-1]
    return Lines(
        yes_means, *(None if step is None else float(grid[step]) for step in (approve, block))
    )


class Budgets(NamedTuple):
    max_escapes: float
    max_wrong_blocks: float
    confidence: float


@dataclass(frozen=True, kw_only=True)
class ScoredRows:
    """The sealed list, in its order. A row that is neither bad nor good is open."""

    steps: Steps
    bad: Flags
    good: Flags
    eligible: Flags
    budgets: Budgets

    def __len__(self) -> int:
        return len(self.steps)

    def take(self, rows: Flags | slice) -> Self:
        names = ("steps", "bad", "good", "eligible")
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @cached_property
    def checkpoints(self) -> ByVerdict[WholeNumbers]:
        """The checkpoints for escapes, and those for wrong blocks."""
        return ByVerdict(*checkpoints(self.budgets[:2], self.budgets.confidence, len(self)))

    @property
    def is_open(self) -> Flags:
        return ~(self.bad | self.good)

    @property
    def candidates(self) -> Flags:
        return self.eligible & (self.steps >= 0)

    def approved(self, line: int | None) -> Flags:
        return self.eligible & (self.steps >= (TOP_STEP + 1 if line is None else line))

    def blocked(self, line: int | None) -> Flags:
        return (self.steps >= 0) & (self.steps <= (-1 if line is None else line))

    def approve_limits(self, points: WholeNumbers) -> WholeNumbers:
        """Gives the loosest approve line that holds at each of these checkpoints."""
        steps = np.where(self.steps == UNKNOWN, TOP_STEP, self.steps)
        return lowest_lines(steps, self.eligible & ~self.good & (steps >= 0), points)

    @property
    def block_limit(self) -> int:
        """The loosest block line that holds, or -1."""
        steps = np.where(self.steps == UNKNOWN, 0, self.steps)
        lowest = lowest_lines(TOP_STEP - steps, ~self.bad & (steps >= 0), self.checkpoints.failed)
        return TOP_STEP - int(lowest.min(initial=TOP_STEP + 1))


class Approval(NamedTuple):
    """An approve line and its checkpoint: of the `bad` rows before it, `missed` are approved."""

    line: int
    rows: int
    bad: int
    missed: int
    miss_bound: float
    least_bad_share: float


def choose_block(rows: ScoredRows) -> int | None:
    graded = rows.steps >= 0
    gain = rows.bad[graded].astype(np.intp) - rows.good[graded]
    gains = np.bincount(rows.steps[graded], gain, TOP_STEP + 1).cumsum()[: rows.block_limit + 1]
    return int(gains.argmax()) if len(gains) and gains.max() >= _LEAST_GAIN else None


def choose_approval(rows: ScoredRows, above: int) -> Approval | None:
    """Gives the loosest line, `above` this step, that holds and that beats a coin."""
    candidates = rows.candidates
    if not candidates.any():
        return None
    at_most = np.bincount(rows.steps[candidates], minlength=TOP_STEP + 1).cumsum()
    floor = max(int(at_most.searchsorted(at_most[-1] // 10, "right")), above + 1)
    points = rows.checkpoints.passed
    lines = np.maximum(rows.approve_limits(points), floor)
    bad = (candidates & rows.bad).cumsum()[points - 1]
    usable = (lines <= TOP_STEP) & (bad > np.arange(len(points)))
    confidence = rows.budgets.confidence
    for line in np.unique(lines[usable]).tolist():
        own = np.flatnonzero(usable & (lines == line))
        k, bound = least_miss_bound(own, bad[own], confidence)
        if bound < 1 - (at_most[line - 1] if line else 0) / at_most[-1]:
            count, found = int(points[k]), int(bad[k])
            return Approval(
                line=line,
                rows=count,
                bad=found,
                missed=int((rows.approved(line) & rows.bad)[:count].sum()),
                miss_bound=bound,
                least_bad_share=least_share(k, found, count, confidence),
            )
    return None


def round_rows(rows: ScoredRows, k: int, waiting: Flags) -> WholeNumbers:
    """Gives the places of round k, among the open rows that are `waiting` for a label."""
    count = int(rows.checkpoints.passed[k])
    first = (waiting & rows.eligible)[:count]
    others = (waiting & (rows.steps >= 0))[: count + _LOWEST_WITHIN]
    others[:count] &= ~first
    places = np.flatnonzero(others)
    lowest = places[np.argsort(rows.steps[places], kind="stable")[:LOWEST_PER_ROUND]]
    return np.concatenate([np.flatnonzero(first), lowest])


def first_open_round(rows: ScoredRows, waiting: Flags, *, least: int = 0) -> int | None:
    """Gives the first round from `least` on that has an eligible row to label, if there is one."""
    if not (needed := waiting & rows.eligible).any():
        return None
    k = max(int(rows.checkpoints.passed.searchsorted(needed.argmax(), "right")), least)
    return k if k < len(rows.checkpoints.passed) else None
