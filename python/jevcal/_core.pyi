"""The Rust core. Arrays are in C order; label codes are 0 no, 1 yes and 2 unlabelled."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["curves", "label_codes", "resample_totals", "spread", "sweep", "totals_at_lines"]

def label_codes(labels: NDArray[np.float64] | NDArray[np.int64]) -> NDArray[np.uint8]: ...
def spread(grades: NDArray[np.float64]) -> NDArray[np.float64]:
    """From (cases, runs), four rows: each case's mean, variance, minimum and maximum."""

def sweep(
    grades: NDArray[np.float64], labels: NDArray[np.uint8], cutoffs: NDArray[np.float64] | None
) -> dict[str, Any]:
    """`cutoffs`, `lines`, and per question (runs, runs below, cases, escalated): see sweep.rs."""

def curves(
    grades: NDArray[np.float64],
    labels: NDArray[np.uint8],
    groups: NDArray[np.uint32] | None,
    cutoffs: NDArray[np.float64],
    *,
    escalation: bool,
    resamples: int,
    seed: int,
    confidence: float,
    progress: Callable[[float], None] | None,
) -> list[list[dict[str, Any]]]:
    """Per question: agreement, false yeses and false noes, or escalation alone: see curves.rs."""

def totals_at_lines(
    grades: NDArray[np.float64],
    labels: NDArray[np.uint8],
    groups: NDArray[np.uint32],
    refused: NDArray[np.bool_],
    no_line: float,
    yes_line: float,
) -> NDArray[np.float64]:
    """A row per group: see totals.rs."""

def resample_totals(
    tables: Sequence[NDArray[np.float64]],
    resamples: int,
    seed: int,
    progress: Callable[[float], None] | None,
) -> list[NDArray[np.float64]]:
    """For each (groups, columns) table, its (columns, resamples) totals."""
