"""The questions together: errors add up, so the gate has rates of its own, and a cap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jevcal.base.errors import counted, listed, percent
from jevcal.base.reasons import Reason
from jevcal.base.result import optional
from jevcal.gate.lines import ByAnswer, Lines, YesMeans
from jevcal.gate.thresholds import Mode
from jevcal.rules import anytime, exact
from jevcal.rules.measures import MEASURES, Tallied
from jevcal.rules.rule import rule_named
from jevcal.stats.arrays import YES, Flags, Floats, GroupCodes
from jevcal.stats.sample import Sample
from jevcal.stats.walk import stops


@dataclass(frozen=True, kw_only=True)
class Member:
    """One question. `rows` place its cases among all of the source's."""

    sample: Sample
    rows: NDArray[np.intp]
    is_evidence: Flags
    lines: Lines
    mode: Mode
    rule: str


@dataclass(frozen=True, kw_only=True)
class Changes:
    """All of a source's cases. A `partial` one has kept only some of its labels."""

    groups: GroupCodes
    partial: Flags


def mirrored(grades: Any, yes_means: YesMeans) -> Any:
    """On the scale where high is good. In floats 1 - 0.9 is not 0.1, so it is rounded."""
    return grades if yes_means == "pass" else np.round(1 - grades, 15)


class Joint:
    """Some questions' labels and runs, change by change. Run r of each makes one call."""

    def __init__(self, changes: Changes, members: Sequence[Member]) -> None:
        self._groups = changes.groups
        self._members = members
        count = len(changes.groups)
        width = max((member.sample.grades.shape[1] for member in members), default=1)
        self.is_evidence = np.ones(count, np.bool_)
        self.bad = np.zeros(count, np.bool_)
        passes = np.zeros(count, np.intp)
        runs = np.full(count, width)
        for member in members:
            sample = member.sample
            is_bad = sample.is_bad(member.lines.yes_means)
            self.is_evidence[member.rows] &= member.is_evidence
            self.bad[member.rows] |= is_bad
            passes[member.rows] += sample.labelled & ~is_bad
            own = np.where(sample.run_counts > 0, sample.run_counts, width)
            runs[member.rows] = np.minimum(runs[member.rows], own)
        self.good = ~self.bad & np.where(changes.partial, passes > 0, passes == len(members))
        self.calls = np.arange(width) < runs[:, None]

    def _spread_out(self, member: Member) -> Floats:
        grades = np.full(self.calls.shape, np.nan)
        grades[member.rows, : member.sample.grades.shape[1]] = member.sample.grades
        return grades

    def worst_of_good(self) -> Sample:
        """Each good change's worst grade per call, as a question where yes means pass."""
        worst = np.full(self.calls.shape, np.nan)
        for member in self._members:
            worst = np.fmin(worst, mirrored(self._spread_out(member), member.lines.yes_means))
        kept = self.good & self.is_evidence
        labels = np.full(int(kept.sum()), YES, np.uint8)
        return Sample.of_grades(
            np.where(self.calls, worst, np.nan)[kept], labels, self._groups[kept]
        )

    def outcomes(self) -> "Outcomes":
        failed = np.zeros(self.calls.shape, np.bool_)
        doubted = np.zeros(self.calls.shape, np.bool_)
        graded = np.full(len(self.calls), not self._members)
        refused = np.zeros(len(self.calls), np.bool_)
        for member in self._members:
            graded[member.rows] |= member.sample.run_counts > 0
            if member.mode == "shadow":
                continue
            grades = self._spread_out(member)
            lines = member.lines
            is_yes = grades >= (np.inf if lines.yes is None else lines.yes)
            is_no = (grades <= (-np.inf if lines.no is None else lines.no)) & ~is_yes
            decided = ByAnswer(yes=is_yes, no=is_no).by_verdict(lines.yes_means)
            failed |= decided.failed
            if member.mode == "block":
                doubted |= ~np.isnan(grades) & ~decided.passed
            refused[member.rows] |= member.sample.refused
        calls = self.calls & (graded | refused)[:, None]
        escalated = (doubted | refused[:, None]) & ~failed
        return Outcomes(
            calls=calls.sum(axis=1),
            failed=(failed & calls).sum(axis=1),
            escalated=(escalated & calls).sum(axis=1),
            refused=refused,
        )


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """Per change, its calls and how many of them the gate fails and escalates."""

    calls: NDArray[np.intp]
    failed: NDArray[np.intp]
    escalated: NDArray[np.intp]
    refused: Flags


@dataclass(frozen=True, kw_only=True)
class Cap:
    """`line` is the loosest fail line, where high is good; None if none can be certified."""

    tolerance: float
    questions: tuple[str, ...]
    line: float | None
    upper_bound: float | None
    labels_needed: int | None

    def applied_to(self, lines: Lines) -> Lines:
        if self.line is None or lines.fail_line is None:
            return lines
        if mirrored(lines.fail_line, lines.yes_means) <= self.line:
            return lines
        return replace(lines, fail_line=float(mirrored(self.line, lines.yes_means)))

    def allows(self, lines: Lines) -> bool:
        return self.line is not None and self.applied_to(lines) == lines

    def unproven_reason(self) -> Reason:
        more = (
            f" It needs {counted(self.labels_needed, 'more good change')}."
            if self.labels_needed
            else ""
        )
        return Reason(
            "gate_cap_unproven",
            f"The whole gate is not proven to block at most {percent(self.tolerance)} of the "
            f"changes that are labelled pass for {listed(self.questions)}.{more}",
        )


def certify_cap(
    changes: Changes, members: Mapping[str, Member], tolerance: float, confidence: float
) -> Cap:
    """Walks the good changes' worst grades like one more fail line."""
    grows = any(rule_named(member.rule).allows_growth for member in members.values())
    rule = anytime.RULE if grows else exact.RULE
    worst = Joint(changes, list(members.values())).worst_of_good()
    (stop,) = stops([rule.walk(worst, YES, tolerance, confidence)])
    candidates = worst.histogram.with_grid.grades
    held = candidates[candidates < stop]
    line = float(held[-1]) if len(held) else None
    errors = MEASURES["false_fail_rate"].ratio(Tallied.at(worst, Lines("pass", None, line or 0.0)))
    return Cap(
        tolerance=tolerance,
        questions=tuple(members),
        line=line,
        upper_bound=optional(rule.upper_bound(errors, confidence)),
        labels_needed=rule.groups_needed(errors, tolerance, confidence),
    )
