"""Whether the saved lines are for the model, and the settings at hand."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.grader.endpoint import DEFAULT_MODEL, default_model
from jevcal.grader.routes import route_of
from jevcal.model.config import changed_git_settings
from jevcal.model.dataset import Dataset
from jevcal.model.model_names import VIA, is_alias, is_moving, is_stand_in
from jevcal.model.pinning import OtherModel
from jevcal.model.status import Objection, objection
from jevcal.model.thresholds import TOLERANCES, Thresholds

if TYPE_CHECKING:
    from jevcal.suite.suite import Suite


CALIBRATE_AGAIN = "Calibrate again, with `jevcal calibrate --write`."
FIND_NEW_LINES = "`jevcal calibrate --write` finds the lines that hold now, if any do."
RESUME_RUN = "Get the grades with `jevcal run`."
RUN_AND_CALIBRATE = "Undo the edit, or else `jevcal run` and then `jevcal calibrate --write`."


def _asked_for(suite: "Suite") -> str:
    service = suite.config.service
    return route_of(service).grader(suite.config.model or DEFAULT_MODEL)


def _is_another(pinned: str, calibrated: str | None, requested: str | None) -> bool:
    """An alias may stand for the calibrated model, but never for another route to it."""
    if pinned.partition(VIA)[2] != (calibrated or "").partition(VIA)[2]:
        return True
    may_stand_for_it = is_moving(pinned) if VIA in pinned else is_alias(pinned)
    return not may_stand_for_it and pinned not in (calibrated, requested)


def unpinned_model(suite: "Suite", dataset: Dataset, *, named: str | None) -> OtherModel | None:
    """Says so if the suite's gate would ask another model than the one that gave these grades."""
    pinned = route_of(suite.config.service).grader(suite.config.model or default_model())
    requested = dataset.provenance.requested_model
    if dataset.model is None or pinned in (dataset.model, requested):
        return None
    # Such lines approve nothing, and the first real run deletes them.
    if is_stand_in(dataset.model) and all(map(is_stand_in, suite.models)):
        return None
    return OtherModel(
        settings=suite.setup.path,
        pinned=pinned,
        requested=requested,
        answered=dataset.model,
        was_named=named == dataset.model,
    )


def changed_grader(
    saved: Thresholds, dataset: Dataset, suite: "Suite | None"
) -> Iterator[Objection]:
    calibrated = saved.model or "an unrecorded model"
    pinned = _asked_for(suite) if suite and not is_stand_in(saved.model) else None
    if suite and dataset.model is None:
        yield objection("stale", "grades_missing", f"Run {dataset.run} has no answers.", RESUME_RUN)
    elif dataset.model != saved.model:
        graded_by = dataset.model or "an unrecorded model"
        problem = f"The lines are for {calibrated}, but the grades are from {graded_by}."
        cure = "Compare them, then calibrate again."
        if suite:
            cure = (
                f'Compare them, then switch with `jevcal calibrate --model "{graded_by}" --write`. '
                "To keep the old model, make a new run with it."
            )
        yield objection("stale", "model_changed", problem, cure)
    elif pinned and _is_another(pinned, saved.model, dataset.provenance.requested_model):
        problem = f"The lines are for {calibrated}, but jevcal.toml asks for {pinned}."
        yield objection("stale", "model_changed", problem, RUN_AND_CALIBRATE)
    if dataset.provenance.known_bad_hash != saved.known_bad_hash:
        problem = "The known-bad set is not the one that was calibrated."
        cure = "`jevcal run`, and then `jevcal calibrate --write`." if suite else "Calibrate again."
        yield objection("stale", "known_bad_changed", problem, cure)
    if suite:
        # Thresholds that don't record `[git]` leave it to the ledger.
        recorded = suite.git_settings if saved.git_settings is None else saved.git_settings
        for reason in changed_git_settings(recorded, suite.config.git.in_words):
            yield Objection(reason.code, reason.message, "stale", "Restore [git] in jevcal.toml.")


def questions_taken_out(saved: Thresholds, suite: "Suite") -> Iterator[Objection]:
    """Objects to each question that still acts, though jevcal.toml has it out of the gate."""
    for name in saved.acting:
        if name in suite.questions and not suite.questions[name].in_gate:
            problem = f"jevcal.toml has in_gate = false for {name}, whose saved lines still act."
            cure = "Undo the edit, or else `jevcal calibrate --write` puts it in shadow."
            yield objection("stale", "not_in_gate", problem, cure, question=name)


def thinner_run(calibrated: Dataset, newest: Dataset) -> Iterator[Objection]:
    usual, repeats = calibrated.provenance.repeats, newest.provenance.repeats
    if usual and repeats and repeats < usual:
        problem = (
            f"Run {newest.run} has {counted(repeats, 'repeat')}, "
            f"and the calibrated one has {usual}."
        )
        cure = f"Extend it with `jevcal run --repeats {usual}`."
        yield objection("stale", "thinner_run", problem, cure)


def unsaved_settings(saved: Thresholds, suite: "Suite") -> Iterator[Reason]:
    if is_alias(pinned := suite.config.model or default_model()):
        yield Reason(
            "alias",
            f"jevcal.toml asks for the alias {pinned}. "
            + (
                "The replies don't say when it moves."
                if is_alias(saved.model or "")
                else "When it moves, every change goes to a person."
            ),
        )
    for name in sorted(saved.questions.keys() & suite.config.questions.keys()):
        data = suite.config.questions[name].model_dump(include=set(TOLERANCES), exclude_none=True)
        if any(getattr(saved.questions[name], key) != value for key, value in data.items()):
            yield Reason.note(
                f"jevcal.toml has other limits for {name}. "
                "The saved ones apply until you calibrate again.",
            )
    if suite.config.gate.max_false_fail not in (None, saved.max_gate_false_fail):
        yield Reason.note(
            "jevcal.toml has another cap for the whole gate. "
            "The saved one applies until you calibrate again.",
        )


def unrecorded_wordings(saved: Thresholds, dataset: Dataset) -> Iterator[Objection]:
    worded = {name for name, question in saved.questions.items() if question.question_hash}
    if unknown := [n for n, q in dataset.questions.items() if q.hash is None and n in worded]:
        problem = f"The table doesn't record the wording of {listed(unknown)}."
        yield objection("stale", "wording_changed", problem, "Give it with --config.")
