"""Checks a suite's questions, one by one, against every label that is known for them.

First the certificate is recomputed on what its look saw. Then today's cases, later labels and later
runs can each add an objection, and none of them can take one away.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jevcal.base.errors import counted, listed, percent
from jevcal.base.reasons import Reason
from jevcal.calibration import drift
from jevcal.calibration.rules.known_bad import KnownBad
from jevcal.gate.checks.freshness import FIND_NEW_LINES, RESUME_RUN
from jevcal.gate.checks.recheck import Rechecked, SavedClaim
from jevcal.model.dataset import Dataset, QuestionData
from jevcal.model.status import Objection
from jevcal.stats.arrays import Flags
from jevcal.stats.sample import Sample
from jevcal.suite.known_cases import KnownCases
from jevcal.suite.label_history import Role


class QuestionInRun:
    """One question's known cases with the grades of one run, which comes from `graded_by`."""

    def __init__(self, claim: SavedClaim, known: KnownCases, run: Dataset) -> None:
        self._claim = claim
        self._known = known
        self._name = claim.question
        self._run = run
        self._data = run.by_question[self._name].with_policy(claim.options.policy)

    def _with_role(self, *roles: Role) -> Flags:
        return self._known.with_role(self._name, *roles)[self._data.rows]

    def counted(self, *roles: Role) -> Flags:
        """Flags the cases in these roles that were not withdrawn, and that this run bears on."""
        rows = self._data.rows
        has_part = self._data.sample.answered | self._data.sample.refused
        is_known = (has_part | self._known.is_present[rows]) & ~self._known.is_withdrawn[rows]
        return self._with_role(*roles) & is_known

    def _sample(self, *roles: Role) -> Sample:
        return self._data.sample.take(self.counted(*roles))

    @property
    def as_certified(self) -> QuestionData:
        """Marks as evidence exactly what the look saw."""
        return replace(self._data, fresh=self._with_role("certified"))

    @property
    def as_standing(self) -> QuestionData:
        """Marks as evidence what still stands of that, in today's sides and joined groups."""
        known, rows = self._known, self._data.rows
        sample = replace(self._data.sample, groups=known.joined_groups[rows])
        fresh = known.standing[self._name][rows]
        return replace(self._data, sample=sample, parts=known.sides_today[rows], fresh=fresh)

    def _obstacles(self, data: QuestionData) -> list[Reason]:
        return self._claim.obstacles(data.take(data.fresh))

    def unproven_as_certified(self) -> Iterator[Objection]:
        """Objects if the file claims more than its own look proves."""
        for reason in self._obstacles(self.as_certified):
            if reason.code == "missing_grades":
                cure = "Restore the run's log, or make a new run and calibrate again."
                yield self._claim.objection("stale", "grades_missing", reason.message, cure)
            else:
                cure = "Undo any edit of its lines, limits or mode, or label more and calibrate."
                yield self._claim.objection("damaged", "not_proven", reason.message, cure)

    def unproven_today(self) -> Iterator[Objection]:
        """Objects if the proof needs cases that were since changed, removed or joined."""
        for reason in self._obstacles(self.as_standing):
            if reason.code != "missing_grades":
                cure = f"Restore any cases that were changed. {FIND_NEW_LINES}"
                yield self._claim.objection("contradicted", "not_proven", reason.message, cure)

    def holds_unamended(self) -> bool:
        """Whether the proof would hold with the amended and withdrawn errors put back."""
        if not (lifted := self._known.with_role(self._name, "lifted")).any():
            return True
        today, rows = self.as_standing, self._data.rows
        others = today.fresh & ~self._known.with_state_of(lifted)[rows]
        return not self._obstacles(replace(today, fresh=others | lifted[rows]))

    def notes_on_changes(self) -> Iterator[Reason]:
        then, now = self.as_certified, self.as_standing
        cases, groups = int(then.fresh.sum()), then.sample.take(then.fresh).group_count
        if gone := cases - int(now.fresh.sum()):
            what = (
                f"{gone:,} of the {cases:,} cases that it was proven on were since changed or "
                "removed, and it must hold without them too"
            )
        elif (joined := now.sample.take(now.fresh).group_count) < groups:
            what = f"its {groups:,} groups were since joined into {joined:,}, and are judged so"
        else:
            return
        yield Reason("evidence_changed", f"{self._name}: {what}.")

    def _all_with_disputed_misses(self) -> Sample:
        """A disputed case counts only where the grader may have got it wrong."""
        sample = self._data.sample
        outcomes = sample.outcomes(self._claim.lines)
        missed = self.counted("disputed") & (outcomes.false_pass | outcomes.false_fail)
        return sample.take(self.counted("certified", "later", "aside") | missed)

    def _drifts(self) -> tuple[str, list[drift.Drift]]:
        """Finds the first set of cases that contradicts the claim, and names it."""
        lines, options, mode = self._claim.lines, self._claim.options, self._claim.mode
        own = self._sample("certified")
        found = list(drift.over_tolerance(own, lines, options.policy, mode))
        if not own.incomplete.any():
            found += drift.no_longer_useful(own, lines, options, mode)
        if found:
            return "", found
        later = self._sample("later")
        if len(later) and (found := list(drift.contradicted(later, lines, options, mode))):
            return f" on the {counted(len(later), 'case')} labelled since,", found
        every = self._all_with_disputed_misses()
        # Cases that still lack their grades must not water the rate down.
        every = every.take(every.answered | every.refused)
        if len(every) > len(own) and not own.incomplete.any():
            found = list(drift.over_tolerance(every, lines, options.policy, mode))
        if found or own.incomplete.any() or not self.counted("band").any():
            return f" on all {len(every):,} labelled or disputed cases,", found
        # A test of their own, so that band cases which are graded right hide nothing either.
        every = self._sample("certified", "later", "aside", "band")
        every = every.take(every.answered | every.refused)
        over = drift.over_tolerance(every, lines, options.policy, mode)
        return " with the cases from the band,", [each for each in over if not each.ends_blocking]

    def contradictions(self) -> Iterator[Objection]:
        run = self._run.run_in_words
        where, found = self._drifts()
        cure = FIND_NEW_LINES
        if where:
            cure += " Settle disputes with `jevcal review`, and withdraw any unfair case."
        for what, ends_blocking in found:
            problem = f"In run {run},{where} {what}."
            yield self._claim.objection(
                "contradicted", "drifted", problem, cure, ends_blocking=ends_blocking
            )
        if slipped := KnownBad.of(self._sample("known_bad"), self._claim.lines).not_failed:
            problem = f"In run {run}, a known-bad case is not failed: {listed(slipped)}."
            yield self._claim.objection(
                "contradicted", "known_bad_not_failed", problem, FIND_NEW_LINES
            )

    def missing_grades(self) -> Iterator[Objection]:
        """Objects if the certificate's cases lack grades, or too many bad ones that came since."""
        needed = self._sample("certified", "known_bad")
        if missing := needed.names(needed.incomplete):
            cases = counted(len(missing), "labelled case")
            problem = f"Grades are missing for {cases}: {listed(missing)}."
            yield self._claim.objection("stale", "grades_missing", problem, RESUME_RUN)
            return
        every = self._sample("certified", "later", "aside")
        bad = every.take(every.is_bad(self._claim.lines.yes_means))
        ungraded = bad.incomplete & ~bad.answered
        passed = bad.outcomes(self._claim.lines).passed / np.maximum(bad.run_counts, 1)
        tolerance = self._claim.options.policy.max_false_pass
        may_be_over = passed.sum() + ungraded.sum() > tolerance * len(bad)
        if self._claim.mode == "block" and ungraded.any() and may_be_over:
            problem = (
                f"Grades are missing for {counted(int(ungraded.sum()), 'bad case')}, which could "
                f"break the limit of {percent(tolerance)}: {listed(bad.names(ungraded))}."
            )
            yield self._claim.objection("stale", "grades_missing", problem, RESUME_RUN)

    def notes_on_later_labels(self) -> Iterator[Reason]:
        if waiting := int(self._sample("later").incomplete.sum()):
            message = (
                f"{self._name}: {counted(waiting, 'case')} labelled since the calibration lack "
                "grades. `jevcal run` gets them."
            )
            yield Reason.note(message)


def lost_look(claim: SavedClaim) -> Rechecked:
    problem = "The look that the file names is not in the suite's looks folder."
    return claim.refused("damaged", "not_proven", problem, "Restore it, or calibrate again.")
