"""Checks a suite's saved lines against its whole record, under any rule. Nothing is written."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Protocol

import numpy as np

from jevcal.base.errors import listed
from jevcal.gate.checks import freshness
from jevcal.gate.checks.cap_check import cap_broken_in, cap_unproven, picked_cap
from jevcal.gate.checks.recheck import Rechecked, SavedClaim, not_asked_as_saved
from jevcal.gate.checks.record import Record
from jevcal.gate.checks.sealed_check import BudgetJudge
from jevcal.gate.checks.suite_questions import QuestionInRun, lost_look
from jevcal.gate.checks.verification import Verification, faults_of_the_file
from jevcal.model.dataset import Dataset, NoGradesError
from jevcal.model.read_options import ModelChoiceError
from jevcal.model.status import Objection, objection

_NEW_RUN = "Restore it from git, or else `jevcal run --new` and then `jevcal calibrate --write`."


class Judge(Protocol):
    """The part of the check that differs between the rules."""

    questions: dict[str, Rechecked]
    # What stands against the certificate itself, for the gate as a whole.
    objections: list[Objection]
    # Whether every claim in the file could be set beside the evidence.
    is_whole: bool

    def contradictions_in(self, run: Dataset) -> Iterator[Objection]:
        """What one run, at each of its stages, shows against the lines on the known labels."""

    def missing_grades(self, newest: Dataset) -> Iterator[Objection]: ...


class QuestionsJudge:
    """Judges questions that were certified one by one, and the cap on all of them."""

    def __init__(
        self, record: Record, calibrated: Dataset, claims: Mapping[str, SavedClaim]
    ) -> None:
        self._record = record
        self._known = known = record.known
        self._graded: dict[str | None, Dataset] = {}
        self.questions = {n: lost_look(c) for n, c in claims.items() if not known.has_look_of(n)}
        self.objections: list[Objection] = []
        # The claims that their own look proves. Any other has its objection, and needs no more.
        self._proven: list[SavedClaim] = []
        if with_look := [claim for name, claim in claims.items() if known.has_look_of(name)]:
            self._check_certificates(self._graded_by(calibrated), with_look)
        self.is_whole = set(record.saved.acting) <= {claim.question for claim in self._proven}

    def _graded_by(self, run: Dataset) -> Dataset:
        if run.run not in self._graded:
            self._graded[run.run] = self._known.graded_by(run)
        return self._graded[run.run]

    def _check_certificates(self, calibrated: Dataset, claims: list[SavedClaim]) -> None:
        at_the_look = self._record.stages_of(calibrated)[0]
        if not self._record.certified_repeats:
            at_the_look = calibrated
        as_certified, as_standing = {}, {}
        for claim in claims:
            name = claim.question
            then = QuestionInRun(claim, self._known, at_the_look)
            today = QuestionInRun(claim, self._known, calibrated)
            as_certified[name], as_standing[name] = then.as_certified, today.as_standing
            if not (objections := list(then.unproven_as_certified())):
                self._proven.append(claim)
                objections += today.unproven_today()
            self.questions[name] = Rechecked(
                options=claim.options,
                objections=objections,
                notes=list(today.notes_on_changes()),
                data=as_standing[name].take(as_standing[name].fresh),
                holds_unamended=today.holds_unamended(),
            )
        if not claims[0].options.accept_observed:
            saved, labels = self._record.saved, calibrated.labels
            self.objections += cap_unproven(saved, labels, as_certified, "damaged")
            if not self.objections:
                self.objections += cap_unproven(saved, labels, as_standing, "contradicted")

    def contradictions_in(self, run: Dataset) -> Iterator[Objection]:
        for stage in self._record.stages_of(self._graded_by(run)) if self._proven else ():
            counted = np.zeros(len(stage.cases), np.bool_)
            for claim in self._proven:
                in_run = QuestionInRun(claim, self._known, stage)
                yield from in_run.contradictions()
                rows = stage.by_question[claim.question].rows
                counted[rows] |= in_run.counted("certified", "later", "aside")
            if not self.objections:
                yield from cap_broken_in(stage, self._record.saved, counted)

    def missing_grades(self, newest: Dataset) -> Iterator[Objection]:
        for claim in self._proven:
            in_run = QuestionInRun(claim, self._known, self._graded_by(newest))
            yield from in_run.missing_grades()
            found = self.questions[claim.question]
            notes = [*found.notes, *in_run.notes_on_later_labels()]
            self.questions[claim.question] = replace(found, notes=notes)


def _losses(record: Record, runs: list[str]) -> Iterator[Objection]:
    """Objects to whatever the ledger rests on, and the suite no longer has."""
    suite = record.suite
    yield from (gap.reason for gap in (suite.gap, suite.gap_in_runs(runs)) if gap)
    if lost := record.lost_runs:
        problem = f"The log of run {listed(lost)} is gone, and may contradict the lines."
        yield objection("damaged", "grades_missing", problem, _NEW_RUN)


def _questions_left_out(record: Record) -> Iterator[Objection]:
    """Objects where a question of the gate was calibrated, and the saved lines lack it."""
    suite = record.suite
    gated = {name for name, question in suite.questions.items() if question.in_gate}
    if lost := (gated & suite.questions_looked_at) - record.saved.questions.keys():
        problem = f"thresholds.toml lacks {listed(sorted(lost))}, which was calibrated."
        cure = "Save all the lines with `jevcal calibrate --write`."
        yield objection("stale", "not_calibrated", problem, cure)


def _judge(record: Record, calibrated: Dataset, claims: dict[str, SavedClaim]) -> Judge:
    if record.saved.budget:
        return BudgetJudge(record, calibrated, claims)
    one_by_one = {
        name: each for name, each in claims.items() if each.options.policy.rule != "budget"
    }
    return QuestionsJudge(record, calibrated, one_by_one)


def verify_suite(record: Record, *, accept_observed: bool = False) -> Verification:
    saved, suite = record.saved, record.suite
    found = list(faults_of_the_file(saved))
    try:
        newest = record.newest
    except NoGradesError:
        found.append(objection("damaged", "grades_missing", "The suite has no run.", _NEW_RUN))
        return Verification(objections=found)
    except ModelChoiceError as error:
        if record.reading.model is not None:
            raise
        cure = "Make a run with one model: `jevcal run --new`."
        found.append(objection("stale", "model_changed", str(error), cure))
        return Verification(objections=found)
    found += freshness.changed_grader(saved, newest, suite)
    found += (losses := list(_losses(record, record.runs_to_read)))
    found += freshness.questions_taken_out(saved, suite)
    found += _questions_left_out(record)
    questions, claims = {}, {}
    for name in saved.questions:
        claim = SavedClaim.of(saved, name, accept_observed=accept_observed)
        if refused := not_asked_as_saved(claim, saved, newest, freshness.RUN_AND_CALIBRATE):
            questions[name] = refused
        else:
            questions[name] = Rechecked(options=claim.options, objections=[])
            claims[name] = claim
    # The ledger has what the runs showed that are not read again.
    recorded = record.judged.objections.items()
    unread = (own for run, own in recorded if run not in record.runs_to_read)
    found += (each for own in unread for each in own)
    by_run = {}
    if (calibrated := record.calibrated) is None:
        problem = f"The calibrated run {record.calibrated_run} is gone."
        found.append(objection("damaged", "grades_missing", problem, _NEW_RUN))
    else:
        judge = _judge(record, calibrated, claims)
        found += (*freshness.thinner_run(calibrated, newest), *judge.objections)
        for name, run in record.runs():
            found += (own := list(judge.contradictions_in(run)) if run else [])
            if name != calibrated.run and judge.is_whole and not (losses or judge.objections):
                by_run[name] = own
        if newest.model == saved.model:
            found += judge.missing_grades(newest)
        questions |= judge.questions
    for name, each in questions.items():
        objections = [*each.objections, *(one for one in found if one.question == name)]
        holds = each.holds_unamended or bool(objections)
        questions[name] = replace(each, objections=objections, holds_unamended=holds)
    return Verification(
        objections=[each for each in found if each.question is None],
        newest=newest,
        calibrated_run=record.calibrated_run,
        notes=[
            *(note for note in newest.notes if note not in losses),
            *freshness.unsaved_settings(saved, suite),
            *(() if saved.budget else picked_cap(saved, newest)),
        ],
        questions=questions,
        by_run=by_run,
    )
