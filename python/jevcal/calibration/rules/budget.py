"""`rule = "budget"`: two lines for the whole gate, within budgets that are shares of all changes.

An open row counts against a line, so the counted errors are never fewer than the true ones,
whatever was labelled and in whatever order. Every recurrence of a change is a row, which can be an
error and never advances the count: copies prove nothing, and hide nothing.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from jevcal.stats.arrays import GRID, Flags, Floats, GroupCodes
from jevcal.stats.checkpoints import (
    TOP_STEP,
    WholeNumbers,
    checkpoints,
    least_miss_bound,
    least_share,
    lowest_lines,
)
from jevcal.stats.lines import ByVerdict, Lines, YesMeans
from jevcal.stats.quantiles import beta_quantile
from jevcal.stats.rank_test import chance_of_ranks_as_low

Steps = NDArray[np.int16]
# The grader gave the row no grade, so no line decides it.
UNDECIDED = -1
# The row's grade is not known, as for a deleted case, so it may err at any line.
UNKNOWN = -2
# Each round also takes this many of the lowest-scored rows, from this far past its checkpoint.
LOWEST_PER_ROUND = 20
_LOWEST_WITHIN = 350
# The ineligible ones among them have at most this many lines in all. Long changes tend to score
# low, and would be most of the reading, though a person reviews them whatever the lines are.
_MOST_INELIGIBLE_LINES = 2000
_LEAST_GAIN = 3
# A grader that knows nothing passes the test of beating chance this often.
_RISK_OF_CHANCE = 0.01
# The labels in hand refute a line once chance would give so many escapes this seldom.
_REFUTING_RISK = 0.005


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


def checkpoints_among(repeats: Flags, budgets: Budgets) -> ByVerdict[WholeNumbers]:
    """Gives each checkpoint as a number of rows, of which only the independent ones advance it."""
    independent = np.flatnonzero(~repeats)
    points = checkpoints(budgets[:2], budgets.confidence, len(independent))
    return ByVerdict(*(independent[each - 1] + 1 for each in points))


def _at_or_above(steps: Steps) -> WholeNumbers:
    """Counts, for each line from 0 to the top, the steps that reach it."""
    return np.bincount(steps[steps >= 0], minlength=TOP_STEP + 1)[::-1].cumsum()[::-1]


class OffList(NamedTuple):
    """The labelled changes that no row holds, such as tuning's. They only count against a line."""

    changes: int = 0
    # The step of each one that is bad and eligible.
    bad_steps: tuple[int, ...] = ()

    @property
    def escapes(self) -> WholeNumbers:
        """Counts, for each approve line, the bad ones that it would approve."""
        return _at_or_above(np.array(self.bad_steps, np.int16))


@dataclass(frozen=True, kw_only=True)
class ScoredRows:
    """The sealed list, in its order. A row that is neither bad nor good is open."""

    steps: Steps
    bad: Flags
    good: Flags
    eligible: Flags
    groups: GroupCodes
    # The rows that count only against a line, as each of a group's after its first.
    repeats: Flags
    # Open rows may have a label on record all the same, as when it is disputed or was changed.
    once_bad: Flags
    once_good: Flags
    budgets: Budgets
    off_list: OffList = field(default_factory=OffList)

    @classmethod
    def unlabelled(cls, steps: Steps, eligible: Flags, budgets: Budgets) -> Self:
        """Makes a list of independent changes with these scores, and with no label yet."""
        none = np.zeros(len(steps), np.bool_)
        names = ("bad", "good", "repeats", "once_bad", "once_good")
        flags: dict[str, Any] = dict.fromkeys(names, none)
        groups = np.arange(len(steps), dtype=np.uint32)
        return cls(steps=steps, eligible=eligible, groups=groups, budgets=budgets, **flags)

    def __len__(self) -> int:
        return len(self.steps)

    def take(self, rows: Flags | slice) -> Self:
        names = (each.name for each in fields(self) if each.name not in ("budgets", "off_list"))
        return replace(self, **{name: getattr(self, name)[rows] for name in names})

    @cached_property
    def checkpoints(self) -> ByVerdict[WholeNumbers]:
        """The checkpoints for escapes, and those for wrong blocks."""
        return checkpoints_among(self.repeats, self.budgets)

    def independent_before(self, rows: int) -> int:
        return rows - int(self.repeats[:rows].sum())

    def _known_errors(self, steps: Steps, labelled: Flags, counted: Flags) -> Steps:
        """Gives the step of each row that is known to err at some line, and -1 for any other.

        A labelled error stands for each open change of its group too.
        """
        errors = np.where(labelled & counted, steps, np.int16(-1))
        if not self.repeats.any():
            return errors
        worst = np.full(int(self.groups.max()) + 1, -1, np.int16)
        np.maximum.at(worst, self.groups, errors)
        return np.where(self.is_open & counted, worst[self.groups], errors)

    @cached_property
    def _escape_steps(self) -> Steps:
        steps = np.where(self.steps == UNKNOWN, np.int16(TOP_STEP), self.steps)
        return self._known_errors(steps, self.bad | self.once_bad, self.eligible & (steps >= 0))

    @cached_property
    def known_escapes(self) -> WholeNumbers:
        """Counts, for each approve line, the escapes that labels show anywhere on the list."""
        return _at_or_above(self._escape_steps)

    @cached_property
    def known_wrong_blocks(self) -> WholeNumbers:
        """Counts, for each block line, the good changes that labels show it to block."""
        mirrored = (TOP_STEP - self.steps).astype(np.int16)
        errors = self._known_errors(mirrored, self.good | self.once_good, self.steps >= 0)
        return _at_or_above(errors)[::-1]

    @cached_property
    def loosest_unrefuted_approval(self) -> int:
        """The loosest approve line that the labels in hand don't refute, or a step past the top.

        Its known escapes must be within the budget. Unlabelled rows can't make up for them: they
        must also not exceed it beyond chance among as many changes as the labels speak for.
        """
        escapes, budget = self.known_escapes, self.budgets.max_escapes
        is_refuted = escapes > budget * len(self) + 1e-9
        # A test of its own, so that good changes off the list hide no escape on it.
        known = len(self) + self.off_list.changes
        is_refuted |= escapes + self.off_list.escapes > budget * known + 1e-9
        if escapes[0]:
            labelled = (self.eligible & (~self.is_open | (self._escape_steps >= 0))).sum()
            spoken_for = labelled / self.eligible.mean()
            some = np.maximum(escapes, 1)
            least = beta_quantile(some, spoken_for - some + 1, _REFUTING_RISK)
            is_refuted |= (escapes > 0) & (least > budget)
        return int(is_refuted.sum())

    def off_list_in_words(self, line: int) -> str:
        """Gives a clause on the escapes off the list at this line, or "" if there are none."""
        if not (count := int(self.off_list.escapes[line])):
            return ""
        return f", with {count:,} more among the tuning and band cases"

    @property
    def loosest_unrefuted_block(self) -> int:
        """The loosest block line whose known errors are within the budget, or -1."""
        allowed = self.budgets.max_wrong_blocks * len(self) + 1e-9
        return int((self.known_wrong_blocks <= allowed).sum()) - 1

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
    def block_limits(self) -> WholeNumbers:
        """The loosest block line that holds at each of the checkpoints for wrong blocks, or -1."""
        steps = np.where(self.steps == UNKNOWN, 0, self.steps)
        counted = ~self.bad & (steps >= 0)
        return TOP_STEP - lowest_lines(TOP_STEP - steps, counted, self.checkpoints.failed)

    @property
    def block_limit(self) -> int:
        """The loosest block line that holds, or -1."""
        return int(self.block_limits.max(initial=-1))


class Approval(NamedTuple):
    """An approve line and its checkpoint, which has `rows` before it, `bad` of them bad.

    `miss_bound` is None if they hold too few bad changes to bound the share that is missed.
    """

    line: int
    rows: int
    bad: int
    miss_bound: float | None
    least_bad_share: float


def choose_block(rows: ScoredRows) -> int | None:
    graded = rows.steps >= 0
    gain = (rows.bad & ~rows.repeats)[graded].astype(np.intp) - rows.good[graded]
    limit = min(rows.block_limit, rows.loosest_unrefuted_block)
    gains = np.bincount(rows.steps[graded], gain, TOP_STEP + 1).cumsum()[: limit + 1]
    return int(gains.argmax()) if len(gains) and gains.max() >= _LEAST_GAIN else None


def loosest_approve_line(rows: ScoredRows, above: int) -> int | None:
    """Gives the loosest line `above` this step that holds, if it approves any row."""
    if not len(steps := rows.steps[rows.candidates]):
        return None
    tenth_percentile = int(np.bincount(steps).cumsum().searchsorted(len(steps) // 10, "right"))
    holding = int(rows.approve_limits(rows.checkpoints.passed).min(initial=TOP_STEP + 1))
    line = max(holding, tenth_percentile, above + 1)
    return line if line <= steps.max() else None


def beats_chance(rows: ScoredRows) -> bool:
    """Whether the labelled bad rows score lower than the labelled good ones, beyond chance.

    Rounds choose rows by score and never by label, so the test is fair. It leaves out ineligible
    rows, with which a grader that only sees size would pass, and recurrences, which prove nothing.
    """
    tested = rows.candidates & ~rows.repeats & ~rows.is_open
    return chance_of_ranks_as_low(rows.steps[tested], rows.bad[tested]) <= _RISK_OF_CHANCE


def choose_approval(rows: ScoredRows, above: int) -> Approval | None:
    """Gives the loosest line, `above` this step, that holds, if the grader beats chance."""
    if (line := loosest_approve_line(rows, above)) is None or not beats_chance(rows):
        return None
    points, confidence = rows.checkpoints.passed, rows.budgets.confidence
    holds_at = np.flatnonzero(rows.approve_limits(points) <= line)
    bad = (rows.candidates & rows.bad & ~rows.repeats).cumsum()[points - 1]
    k, bound = int(holds_at[0]), None
    if len(telling := holds_at[bad[holds_at] > holds_at]):
        k, bound = least_miss_bound(telling, bad[telling], confidence)
    count, found = int(points[k]), int(bad[k])
    return Approval(
        line=line,
        rows=count,
        bad=found,
        miss_bound=bound,
        least_bad_share=least_share(k, found, rows.independent_before(count), confidence),
    )


def round_rows(
    rows: ScoredRows, k: int, waiting: Flags, lines_of: Callable[[int], int] | None = None
) -> WholeNumbers:
    """Gives the places of round k, among the open rows that are `waiting` for a label.

    `lines_of` gives the changed lines of the row at a place, where the changes are known.
    """
    count = int(rows.checkpoints.passed[k])
    first = (waiting & rows.eligible)[:count]
    others = (waiting & (rows.steps >= 0))[: count + _LOWEST_WITHIN]
    others[:count] &= ~first
    places = np.flatnonzero(others)
    lowest: list[int] = []
    lines_left = _MOST_INELIGIBLE_LINES
    for place in places[np.argsort(rows.steps[places], kind="stable")].tolist():
        lines = lines_of(place) if lines_of and not rows.eligible[place] else 0
        if lines <= lines_left:
            lines_left -= lines
            lowest.append(place)
        if len(lowest) == LOWEST_PER_ROUND:
            break
    return np.concatenate([np.flatnonzero(first), np.array(lowest, np.intp)])


def first_open_round(rows: ScoredRows, waiting: Flags, *, least: int = 0) -> int | None:
    """Gives the first round from `least` on that has an eligible row to label, if there is one."""
    if not (needed := waiting & rows.eligible).any():
        return None
    k = max(int(rows.checkpoints.passed.searchsorted(needed.argmax(), "right")), least)
    return k if k < len(rows.checkpoints.passed) else None


def rows_used_up(points: WholeNumbers, labelled_in_order: Flags) -> int:
    """Counts the rows at the start of a list that a new seal must leave out.

    They are the stretches between checkpoints that labelling has reached, whole. A label that a
    round picked for its low score is not `labelled_in_order`, so no score decides which rows leave.
    """
    used = 0
    for end in (*points.tolist(), len(labelled_in_order)):
        if not labelled_in_order[used:end].any():
            break
        used = end
    return used
