"""The Rust core. Arrays are in C order; label codes are 0 no, 1 yes and 2 unlabelled."""

from collections.abc import Callable, Sequence
from typing import Any, Self, final

import numpy as np
from numpy.typing import NDArray

__all__ = [
    "MOST_GROUPS_DRAWN",
    "Counts",
    "ErrorCurves",
    "RateCurve",
    "Sums",
    "Swept",
    "alike_cases",
    "beta_quantiles",
    "beta_shares",
    "checkpoints",
    "components",
    "error_curves",
    "escalation_curves",
    "grade_bins",
    "holds",
    "label_codes",
    "lottery",
    "lowest_lines",
    "normal_quantile",
    "number_texts",
    "resample_auc",
    "resample_totals",
    "similar_pairs",
    "split_records",
    "spread",
    "sweep",
    "totals_at_lines",
    "upper_bounds",
    "walk_stops",
]

# More groups than this are resampled as counts or in bundles. See bundles.rs.
MOST_GROUPS_DRAWN: int

@final
class Counts:
    """One question's runs by label, in total and below each cutoff.

    `escalated` counts the undecided cases for each pair of lines, as a flattened square table.
    """

    no_runs: int
    yes_runs: int
    no_below: NDArray[np.uint64]
    yes_below: NDArray[np.uint64]
    cases: int
    escalated: NDArray[np.uint64]

@final
class Swept:
    cutoffs: NDArray[np.float64]
    lines: NDArray[np.float64]
    questions: list[Counts]

@final
class RateCurve:
    """A rate at each cutoff, with the fields of an `Interval`."""

    value: NDArray[np.float64]
    count: NDArray[np.int64]
    of: int
    effective_size: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    undefined_resamples: int

@final
class Sums:
    """The sums over groups from which a rate and its bounds follow. What is undefined is NaN.

    A group has size m, of which x count. `mm`, `xx` and `xm` are sums of products.
    """

    groups: float
    m: float
    x: float
    rate: float
    effective_size: float
    # The effective sample size if the members of each group always agree.
    size_limit: float

    def __new__(
        cls, *, groups: float, m: float, mm: float, x: float, xx: float, xm: float
    ) -> Self: ...
    @staticmethod
    def of(
        x: NDArray[np.float64], m: NDArray[np.float64], copies: NDArray[np.float64] | None
    ) -> Sums:
        """Add up rows that each stand for so many `copies` of a group, or else for one."""
    def upper(self, confidence: float) -> float: ...
    def lower(self, confidence: float) -> float: ...
    def interval(self, confidence: float) -> tuple[float, float]:
        """The two-sided interval in closed form. Verdicts use `upper` and `lower` instead."""
    def widened(self, low: float, high: float, confidence: float) -> tuple[float, float]:
        """Stretches a percentile interval until it contains `interval`."""
    def with_clean_groups(self, count: float, size: float) -> Sums: ...

@final
class ErrorCurves:
    agreement: RateCurve
    false_yes: RateCurve
    false_no: RateCurve

def label_codes(labels: NDArray[np.float64] | NDArray[np.int64]) -> NDArray[np.uint8]: ...
def spread(grades: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return four rows for (cases, runs): each case's mean, variance, minimum and maximum."""

def sweep(
    grades: NDArray[np.float64], labels: NDArray[np.uint8], cutoffs: NDArray[np.float64] | None
) -> Swept: ...
def error_curves(
    grades: NDArray[np.float64],
    labels: NDArray[np.uint8],
    groups: NDArray[np.uint32] | None,
    cutoffs: NDArray[np.float64],
    *,
    resamples: int,
    seed: int,
    confidence: float,
    widen: bool,
    progress: Callable[[float], None] | None,
) -> list[ErrorCurves]: ...
def escalation_curves(
    grades: NDArray[np.float64],
    labels: NDArray[np.uint8],
    groups: NDArray[np.uint32] | None,
    cutoffs: NDArray[np.float64],
    *,
    resamples: int,
    seed: int,
    confidence: float,
    widen: bool,
    progress: Callable[[float], None] | None,
) -> list[RateCurve]: ...
def totals_at_lines(
    grades: NDArray[np.float64],
    labels: NDArray[np.uint8],
    groups: NDArray[np.uint32],
    refused: NDArray[np.bool_],
    no_line: float,
    yes_line: float,
) -> NDArray[np.float64]:
    """Return the totals as (columns, groups). totals.rs describes the columns."""

def grade_bins(grades: NDArray[np.float64], cutoffs: NDArray[np.float64]) -> NDArray[np.uint32]:
    """Count the ascending cutoffs at or below each grade. A missing grade gets 0."""

def alike_cases(
    graders: Sequence[tuple[NDArray[np.float64], NDArray[np.uint8]]], most: int
) -> tuple[NDArray[np.uintp], NDArray[np.float64]] | None:
    """Return the first case of each kind and how many there are, or None past `most` kinds.

    Cases are of one kind if every grader has the same grades and the same code for them.
    """

def resample_totals(
    tables: Sequence[tuple[Sequence[NDArray[np.float64]], NDArray[np.float64] | None]],
    resamples: int,
    seed: int,
    progress: Callable[[float], None] | None,
) -> list[NDArray[np.float64]]:
    """Return the (columns, resamples) totals of each table, given as its columns and copies."""

def walk_stops(walks: Sequence[Any]) -> list[float]:
    """Return the grade at which each `stats.walk.Walk` first fails its test. See walk.rs."""

def holds(
    test: Any, shares: NDArray[np.float64], counts: NDArray[np.float64], tolerance: float
) -> bool:
    """Whether a walk's test holds, where `counts[i]` groups have the error rate `shares[i]`."""

def resample_auc(
    graders: Sequence[tuple[NDArray[np.float64], NDArray[np.uint8]]],
    groups: NDArray[np.uint32],
    resamples: int,
    seed: int,
    progress: Callable[[float], None] | None,
) -> list[NDArray[np.float64]]:
    """Return each grader's AUC in every resample. All graders share the same draws."""

def number_texts(
    joined: NDArray[np.uint8], lengths: NDArray[np.uint32]
) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """Sort texts that lie end to end, by their bytes.

    Return a row for each distinct text, in order, and each row's position among those texts.
    """

def split_records(
    text: NDArray[np.uint8], *, opened: bytes, longest_line: int
) -> tuple[NDArray[np.uint32], list[tuple[bytes, bool, bytes, NDArray[np.uint32]]]] | None:
    """Return each row's line number, and an entry for each key.

    An entry holds the key, whether it lies inside `opened`, its values on a line each,
    and a code per row. Keys and values are as written in the file.
    """

def similar_pairs(
    texts: Sequence[tuple[str, str]], bands: Sequence[Sequence[Sequence[int]]], similarity: float
) -> NDArray[np.uint32]: ...
def components(count: int, pairs: NDArray[np.uint32]) -> NDArray[np.uint32]: ...
def checkpoints(budgets: list[float], risk: float, rows: int) -> list[list[int]]: ...
def lowest_lines(steps: NDArray[np.uint8], checkpoints: NDArray[np.uint64]) -> bytes: ...
def lottery(
    joined: NDArray[np.uint8], lengths: NDArray[np.uint32], prefix: str
) -> NDArray[np.uint64]:
    """Return the 8-byte BLAKE2b digest of each name after the prefix, as a big-endian number."""

def beta_shares(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each row (a, b, x), the chance that a beta(a, b) variable is at most x."""

def beta_quantiles(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each row (a, b, share), the value below which that share of a beta(a, b) lies."""

def upper_bounds(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each row (rate, effective size, confidence), the upper bound on the rate."""

def normal_quantile(share: float) -> float: ...
