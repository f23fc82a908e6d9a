"""Whether the saved lines are for the model, the settings and the time at hand."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from jevcal.base.errors import counted, listed
from jevcal.base.reasons import Reason
from jevcal.data.config import changed_git_settings
from jevcal.data.dataset import Dataset
from jevcal.gate.model_names import VIA, is_alias, is_moving
from jevcal.gate.thresholds import TOLERANCES, Thresholds
from jevcal.grader.endpoint import DEFAULT_MODEL, default_model
from jevcal.grader.routes import route_of

if TYPE_CHECKING:
    from jevcal.suites.suite import Suite


CLOCK_SKEW = timedelta(days=1)


def too_old(graded_at: datetime | None, most_days: float) -> Iterator[Reason]:
    renew = "Renew it with `jevcal run --new` and `jevcal calibrate --write`."
    if graded_at is None:
        yield Reason("too_old", f"The grades have no date, so their age is unknown. {renew}")
    elif (age := datetime.now(UTC) - graded_at) < -CLOCK_SKEW:
        message = f"The grades are dated in the future, so their age is unknown. {renew}"
        yield Reason("too_old", message)
    elif age / timedelta(days=1) > most_days:
        yield Reason(
            "too_old",
            f"The calibration is {counted(age.days, 'day')} old, "
            f"past the limit of {most_days:g}. {renew}",
        )


def _asked_for(suite: "Suite") -> str:
    service = suite.config.service
    return route_of(service).grader(suite.config.model or DEFAULT_MODEL)


def _is_another(pinned: str, calibrated: str | None, requested: str | None) -> bool:
    """An alias may stand for the calibrated model, but never for another route to it."""
    if pinned.partition(VIA)[2] != (calibrated or "").partition(VIA)[2]:
        return True
    may_stand_for_it = is_moving(pinned) if VIA in pinned else is_alias(pinned)
    return not may_stand_for_it and pinned not in (calibrated, requested)


def changed_grader(saved: Thresholds, dataset: Dataset, suite: "Suite | None") -> Iterator[Reason]:
    calibrated = saved.model or "an unrecorded model"
    pinned = _asked_for(suite) if suite else None
    if suite and dataset.model is None:
        message = f"Run {dataset.run} has no answers. Resume it with `jevcal run`."
        yield Reason("grades_missing", message)
    elif dataset.model != saved.model:
        yield Reason(
            "model_changed",
            f"The lines are for {calibrated}, but the grades are from "
            f"{dataset.model or 'an unrecorded model'}. Compare them, then calibrate again.",
        )
    elif pinned and _is_another(pinned, saved.model, dataset.provenance.requested_model):
        yield Reason(
            "model_changed",
            f"The lines are for {calibrated}, but jevcal.toml asks for {pinned}. "
            "Run it, then calibrate again.",
        )
    if dataset.provenance.known_bad_hash != saved.known_bad_hash:
        yield Reason(
            "known_bad_changed",
            "The known-bad set is not the one that was calibrated. Run it, then calibrate again.",
        )
    if suite:
        # Thresholds of the first schema don't record `[git]`, but the ledger may.
        recorded = suite.git_settings if saved.git_settings is None else saved.git_settings
        yield from changed_git_settings(recorded, suite.config.git.in_words)


def unsaved_settings(saved: Thresholds, suite: "Suite") -> Iterator[Reason]:
    if is_alias(pinned := suite.config.model or default_model()):
        yield Reason(
            "alias",
            f"jevcal.toml asks for the alias {pinned}. "
            + (
                "The replies don't say when it moves."
                if is_alias(saved.model or "")
                else "When it moves, every change will escalate."
            ),
        )
    for name in sorted(saved.questions.keys() & suite.config.questions.keys()):
        data = suite.config.questions[name].model_dump(include=set(TOLERANCES), exclude_none=True)
        if any(getattr(saved.questions[name], key) != value for key, value in data.items()):
            yield Reason(
                "tolerances_differ",
                f"jevcal.toml has other tolerances for {name}. "
                "The saved ones apply until you calibrate again.",
            )
    if suite.config.gate.max_false_fail not in (None, saved.max_gate_false_fail):
        yield Reason(
            "tolerances_differ",
            "jevcal.toml has another cap for the whole gate. "
            "The saved one applies until you calibrate again.",
        )


def unrecorded_wordings(saved: Thresholds, dataset: Dataset) -> Iterator[Reason]:
    worded = {name for name, question in saved.questions.items() if question.question_hash}
    if unknown := [n for n, q in dataset.questions.items() if q.hash is None and n in worded]:
        message = (
            f"The table doesn't record the wording of {listed(unknown)}. Give it with --config."
        )
        yield Reason("wording_changed", message)
