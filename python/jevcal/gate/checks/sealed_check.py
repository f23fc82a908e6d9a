"""Checks the saved lines of the rule `budget` against a suite's sealed list, and all its labels."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from jevcal.base.errors import counted, listed, percent
from jevcal.calibration.budget_list import BudgetList, known_bad_steps, scored_rows
from jevcal.calibration.drift import Drift
from jevcal.calibration.rules.budget import UNKNOWN, Budgets, ScoredRows
from jevcal.gate.checks.budget_check import looser_than, other_modes, saved_steps
from jevcal.gate.checks.freshness import CALIBRATE_AGAIN, FIND_NEW_LINES, RESUME_RUN
from jevcal.gate.checks.recheck import Rechecked, SavedClaim
from jevcal.gate.checks.record import Record
from jevcal.gate.further_questions import also_scored_by, certified_to_block
from jevcal.gate.revocation import steps_of_past_escapes
from jevcal.model.dataset import Dataset
from jevcal.model.status import Objection, objection
from jevcal.model.thresholds import Thresholds
from jevcal.stats.checkpoints import TOP_STEP
from jevcal.suite.sealing import SealError, terms_of


class BudgetJudge:
    """Judges a gate that was certified as a whole. Audits are judged apart."""

    def __init__(
        self, record: Record, calibrated: Dataset, claims: Mapping[str, SavedClaim]
    ) -> None:
        self._record = record
        self._approve, self._block = saved_steps(record.saved)
        self.questions = {
            name: Rechecked(
                options=claim.options, objections=[], data=record.newest.by_question[name]
            )
            for name, claim in claims.items()
        }
        self.is_whole = False
        self.objections: list[Objection] = []
        # A question that is not asked as it was saved has its own objection.
        if set(record.saved.acting) <= set(claims):
            try:
                self.objections += self._check_certificate(calibrated)
            except SealError as error:
                cure = "Restore the ledger from git, or reseal."
                self.objections.append(Objection("seal_changed", str(error), "damaged", cure))

    def _check_certificate(self, calibrated: Dataset) -> Iterator[Objection]:
        saved, suite, sealed = self._record.saved, self._record.suite, self._record.sealed
        assert saved.budget is not None
        certificates = sealed.certificates if sealed else []
        found = next((each for each in certificates if each.id == saved.budget.certificate), None)
        if sealed is None or found is None:
            problem = "The lines are not those of the suite's sealed list."
            yield objection("stale", "seal_changed", problem, CALIBRATE_AGAIN)
            return
        today = terms_of(suite, suite.setup.gate_policy, saved.confidence)
        if changed := sealed.changed_terms(today):
            yield changed
            return
        if joined := sorted(today.questions.keys() ^ set(saved.gate_questions or today.questions)):
            problem = f"The lines were saved before {listed(joined)} joined or left the gate."
            cure = "It costs no label: `jevcal run`, and then `jevcal calibrate --write`."
            yield objection("stale", "seal_changed", problem, cure)
            return
        budgets = Budgets(saved.budget.max_escapes, saved.budget.max_wrong_blocks, saved.confidence)
        if budgets != sealed.budgets or not saved.approve.is_within(sealed.eligibility):
            problem = "The file's budgets or its [approve] are not the sealed ones."
            yield objection("damaged", "seal_changed", problem, "Restore them.")
        if saved.budget.covers_any_reason and not sealed.covers_any_reason:
            problem = "The file says covers_any_reason, and its list covers only its questions."
            yield objection("damaged", "seal_changed", problem, "Remove that key.")
        if (found.run, found.model) != (calibrated.run, calibrated.model):
            problem = f"The file names another run than its certificate's, which is {found.run}."
            yield objection("damaged", "grades_missing", problem, CALIBRATE_AGAIN)
            return
        yield from other_modes(saved, today.questions)
        yield from (edited := list(looser_than(saved, found.approve, found.block, "damaged")))
        self._budgets, self._listing = sealed.budgets, sealed.rows()
        self._checkpoint, self._certified_rows = found.checkpoint, found.rows
        self._further = sealed.further_questions
        blocking = [n for n in self._further if n in saved.acting and _has_fail_line(saved, n)]
        self._blocking = also_scored_by(self._listing, blocking)
        rows = scored_rows(calibrated, self._listing, self._budgets)
        # The block line has checkpoints of its own.
        holds = rows.block_limits >= (self._block or 0)
        self._block_checkpoint = int(rows.checkpoints.failed[holds].max(initial=0))
        self.is_whole = True
        if not edited:
            later = certificates[certificates.index(found) :]
            seen = (each.known_bad for each in later if each.model == found.model)
            planted = [
                step
                for each in seen
                for state, step in each.items()
                if state not in suite.withdrawn
            ]
            planted += known_bad_steps(calibrated, self._further).values()
            # A merge may bring the revocation of an earlier list after these lines were saved.
            planted += steps_of_past_escapes(sealed, calibrated)
            yield from self._unproven_today(rows, planted)
        may_block = certified_to_block(sealed, calibrated, self._listing, self._block)
        if unproven := [name for name in blocking if name not in may_block]:
            problem = f"The changes added since {listed(unproven)} joined don't prove its blocks."
            yield objection(
                "contradicted", "not_proven", problem, CALIBRATE_AGAIN, ends_blocking=True
            )

    def _unproven_today(self, rows: ScoredRows, known_bad: list[int]) -> Iterator[Objection]:
        """Today's labels and cases can only add errors to those that the certificate counted."""
        lowest = int(rows.approve_limits(rows.checkpoints.passed).min(initial=TOP_STEP + 1))
        approve = max((lowest, *(step + 1 for step in known_bad)))
        yield from looser_than(self._record.saved, approve, rows.block_limit, "contradicted")

    def _known_rows(self, run: Dataset, listing: BudgetList, *, with_ungraded: bool) -> ScoredRows:
        """Gives the certificate's rows, and the labelled ones since, which no others can dilute."""
        rows = scored_rows(run, listing, self._budgets)
        is_labelled = ~rows.is_open | rows.once_bad | rows.once_good
        counts = (np.arange(len(rows)) < self._certified_rows) | is_labelled
        counts |= np.isin(rows.groups, rows.groups[rows.bad | rows.once_bad])
        if not with_ungraded:
            # A row that `run` could still grade shows nothing yet. One whose case is gone does.
            shows = (rows.steps != UNKNOWN) | (listing.cases < 0)
            rows = replace(rows, bad=rows.bad & shows, once_bad=rows.once_bad & shows)
        return rows.take(counts)

    def _over_budget(self, run: Dataset) -> Iterator[Drift]:
        """Judges by the labelled errors: up to the checkpoint, and then on the whole list."""
        max_escapes, max_wrong_blocks, _ = self._budgets
        rows = self._known_rows(run, self._listing, with_ungraded=False)
        first = rows.take(slice(self._checkpoint))
        if (line := self._approve) is not None:
            is_over = first.known_escapes[line] > max_escapes * len(first)
            if is_over or line < rows.loosest_unrefuted_approval:
                among = first if is_over else rows
                yield Drift(
                    f"{among.known_escapes[line]:,} of {counted(len(among), 'change')} are bad and "
                    f"approved{rows.off_list_in_words(line)}, which is too many for a "
                    f"budget of {percent(max_escapes)}"
                )
        if self._blocking.questions != self._listing.questions:
            rows = self._known_rows(run, self._blocking, with_ungraded=False)
        line = -1 if self._block is None else self._block
        first = rows.take(slice(self._block_checkpoint))
        if over := [each for each in (first, rows) if line > each.loosest_unrefuted_block]:
            yield Drift(
                f"{over[0].known_wrong_blocks[line]:,} of {counted(len(over[0]), 'change')} are "
                f"good and blocked, over the budget of {percent(max_wrong_blocks)}",
                ends_blocking=True,
            )

    def contradictions_in(self, run: Dataset) -> Iterator[Objection]:
        """Only a row's first grade counts, so further repeats matter only for known-bad cases."""
        if not self.is_whole:
            return
        found = list(self._over_budget(run))
        if self._approve is not None and run.run != self._record.calibrated_run:
            steps = known_bad_steps(run, self._further)
            above = (case for case, step in steps.items() if step >= self._approve)
            if slipped := [run.labels.ids[case] for case in above if _was_asked(run, case)]:
                found.append(Drift(f"the known-bad case {listed(slipped)} is approved"))
        for what, ends_blocking in found:
            problem = f"In run {run.run}, {what}."
            yield objection(
                "contradicted", "drifted", problem, FIND_NEW_LINES, ends_blocking=ends_blocking
            )

    def missing_grades(self, newest: Dataset) -> Iterator[Objection]:
        if not self.is_whole:
            return
        rows = scored_rows(newest, self._listing, self._budgets)
        unasked = (rows.steps == UNKNOWN) & (self._listing.cases >= 0)
        if count := int(unasked[: self._checkpoint].sum()):
            problem = f"Run {newest.run} lacks {counted(count, 'change')}."
            yield objection("stale", "grades_missing", problem, RESUME_RUN)
        elif self._approve is not None:
            count = int((unasked & rows.eligible & (rows.bad | rows.once_bad)).sum())
            graded, every = (
                self._known_rows(newest, self._listing, with_ungraded=each)
                for each in (False, True)
            )
            if (
                graded.loosest_unrefuted_approval
                <= self._approve
                < every.loosest_unrefuted_approval
            ):
                problem = (
                    f"Grades are missing for {counted(count, 'bad change')}, which could break "
                    f"the budget of {percent(self._budgets.max_escapes)}."
                )
                yield objection("stale", "grades_missing", problem, RESUME_RUN)


def _has_fail_line(saved: Thresholds, question: str) -> bool:
    return saved.questions[question].lines.fail_line is not None


def _was_asked(run: Dataset, case: int) -> bool:
    return bool(run.grades.filter(case=case)["probability"].count())
