"""The questions together: errors add up, so the gate has rates of its own, and a cap."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jevcal.base.errors import counted, listed, percent
from jevcal.base.reasons import Reason
from jevcal.base.result import optional
from jevcal.calibration.evidence import evidence_flags
from jevcal.calibration.rules import anytime, exact
from jevcal.calibration.rules.measures import MEASURES, Tallied
from jevcal.calibration.rules.rule import rule_named
from jevcal.model.dataset import QuestionData
from jevcal.model.labels import LabelTable
from jevcal.model.thresholds import Mode
from jevcal.stats.arrays import YES, Flags, Floats, GroupCodes
from jevcal.stats.lines import ByAnswer, Lines, YesMeans
from jevcal.stats.sample import Sample
from jevcal.stats.walk import stops


class Member(NamedTuple):
    """One question of the gate, with the lines and the mode in which it acts."""

    data: QuestionData
    lines: Lines
    mode: Mode


def mirrored(grades: Any, yes_means: YesMeans) -> Any:
    """On the scale where high is good. In floats 1 - 0.9 is not 0.1, so it is rounded."""
    return grades if yes_means == "pass" else np.round(1 - grades, 15)


class Joint:
    """Several questions' labels and runs, change by change. Run r of each makes one call."""

    def __init__(self, labels: LabelTable, members: Sequence[Member]) -> None:
        self._members = members
        names = [member.data.question.id for member in members]
        self.bad, self.good = labels.whole_changes(names)
        self.is_evidence = labels.in_view(*labels.questions)
        width = max((member.data.sample.grades.shape[1] for member in members), default=1)
        runs = np.full(len(labels.cases), width, np.int16)
        for data, *_ in members:
            rows = self._rows_of(data)
            self.is_evidence[rows] &= evidence_flags(data)
            own = data.sample.run_counts.astype(np.int16)
            runs[rows] = np.minimum(runs[rows], np.where(own > 0, own, width))
        self.calls = np.arange(width, dtype=np.int16) < runs[:, None]

    def _rows_of(self, data: QuestionData) -> NDArray[np.intp] | slice:
        """A question mostly has every change, and a slice is far quicker than their positions."""
        return slice(None) if len(data.rows) == len(self.is_evidence) else data.rows

    def _spread_out(self, member: Member) -> Floats:
        if member.data.sample.grades.shape == self.calls.shape:
            return member.data.sample.grades
        grades = np.full(self.calls.shape, np.nan)
        grades[self._rows_of(member.data), : member.data.sample.grades.shape[1]] = (
            member.data.sample.grades
        )
        return grades

    def _scores(self, member: Member) -> Any:
        return mirrored(self._spread_out(member), member.lines.yes_means)

    def worst_of_good(self, groups: GroupCodes) -> Sample:
        """Each good change's worst grade per call, as a question where yes means pass."""
        worst = np.full(self.calls.shape, np.nan)
        for member in self._members:
            worst = np.fmin(worst, self._scores(member))
        kept = self.good & self.is_evidence
        labels = np.full(int(kept.sum()), YES, np.uint8)
        return Sample.of_grades(np.where(self.calls, worst, np.nan)[kept], labels, groups[kept])

    def most_wrong_at(self, line: float) -> str | None:
        """The question that fails the most good changes at this line, where high is good."""
        counted = self.calls & (self.good & self.is_evidence)[:, None]
        errors = {
            m.data.question.id: (self._scores(m)[counted] <= line).sum() for m in self._members
        }
        return max(errors, key=errors.__getitem__) if any(errors.values()) else None

    def outcomes(self) -> "GateOutcomes":
        failed = np.zeros(self.calls.shape, np.bool_)
        doubted = np.zeros(self.calls.shape, np.bool_)
        graded = np.full(len(self.calls), not self._members)
        refused = np.zeros(len(self.calls), np.bool_)
        for member in self._members:
            graded[self._rows_of(member.data)] |= member.data.sample.run_counts > 0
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
            refused[self._rows_of(member.data)] |= member.data.sample.refused
        calls = self.calls & (graded | refused)[:, None]
        escalated = (doubted | refused[:, None]) & ~failed
        return GateOutcomes(
            calls=calls.sum(axis=1, dtype=np.int16),
            failed=(failed & calls).sum(axis=1, dtype=np.int16),
            escalated=(escalated & calls).sum(axis=1, dtype=np.int16),
            refused=refused,
        )


@dataclass(frozen=True, kw_only=True)
class GateOutcomes:
    """Per change, its calls and how many of them the gate fails and escalates."""

    calls: NDArray[np.int16]
    failed: NDArray[np.int16]
    escalated: NDArray[np.int16]
    refused: Flags


@dataclass(frozen=True, kw_only=True)
class Cap:
    """The bound on good changes that the whole gate blocks.

    `line` is the loosest certified fail line, on the scale where high is good, if there is one.
    """

    tolerance: float
    questions: tuple[str, ...]
    line: float | None
    upper_bound: float | None
    labels_needed: int | None
    # The question whose grades on good changes keep the line from being looser.
    set_by: str | None = None

    def applied_to(self, lines: Lines) -> Lines:
        if self.line is None or lines.fail_line is None:
            return lines
        if mirrored(lines.fail_line, lines.yes_means) <= self.line:
            return lines
        return replace(lines, fail_line=float(mirrored(self.line, lines.yes_means)))

    def allows(self, lines: Lines) -> bool:
        return self.line is not None and self.applied_to(lines) == lines

    @property
    def in_words(self) -> str:
        if self.set_by is None or len(self.questions) < 2:
            return ""
        return f" {self.set_by} sets the cap: `in_gate = false` would take it out."

    def unproven_reason(self) -> Reason:
        needed = self.labels_needed
        more = f" It needs {counted(needed, 'more good case')}." if needed else ""
        return Reason(
            "gate_cap_unproven",
            f"The questions together are not proven to fail at most {percent(self.tolerance)} of "
            f"the cases that are labelled pass for {listed(self.questions)}.{more}{self.in_words}",
        )


def certify_cap(
    labels: LabelTable,
    members: Mapping[str, Member],
    tolerance: float,
    confidence: float,
    *,
    groups: GroupCodes | None = None,
    validation_share: float = 0.5,
) -> Cap:
    """Walks the good changes' worst grades like one more fail line."""
    rules = [rule_named(member.data.question.policy.rule) for member in members.values()]
    rule = anytime.RULE if any(each.allows_growth for each in rules) else exact.RULE
    share = min((each.evidence_share(validation_share) for each in rules), default=1)
    joint = Joint(labels, list(members.values()))
    worst = joint.worst_of_good(labels.groups if groups is None else groups)
    (stop,) = stops([rule.walk(worst, YES, tolerance, confidence)])
    candidates = worst.histogram.candidates
    held = candidates[candidates < stop]
    line = float(held[-1]) if len(held) else None
    errors = MEASURES["false_fail_rate"].ratio(Tallied.at(worst, Lines("pass", None, line or 0.0)))
    short = rule.groups_needed(errors, tolerance, confidence)
    return Cap(
        tolerance=tolerance,
        questions=tuple(members),
        line=line,
        upper_bound=optional(rule.upper_bound(errors, confidence)),
        labels_needed=short and math.ceil(round(short / share, 9)),
        set_by=joint.most_wrong_at(stop),
    )
