"""The offline gate for a reviewed `thresholds.toml`. It judges saved lines and writes nothing."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jevcal.checks import one_of
from jevcal.commands.calibrate.looks import count_look
from jevcal.commands.calibrate.steps import cases_of
from jevcal.commands.saved_lines import TOLERANCES, means_the_same, saved_policy, with_saved
from jevcal.commands.source import load, suite_folder
from jevcal.data.dataset import Dataset, NoGradesError, is_simulated
from jevcal.data.reading import Reading
from jevcal.errors import InputError, counted, listed
from jevcal.gate import SavedQuestion, Thresholds, read_thresholds
from jevcal.grader.endpoint import choose_model, is_alias
from jevcal.reasons import Reason
from jevcal.result import JSON_SCHEMA
from jevcal.results.check import Check, QuestionCheck
from jevcal.rules.measures import Measures, Request, measure
from jevcal.rules.rule import Terms, rule_named
from jevcal.stats.arrays import Resampling
from jevcal.stats.split import VALIDATION

if TYPE_CHECKING:
    from jevcal.suites.suite import Suite

_OWN_CAUSES = {"missing_grades": "grades_missing", "known_bad_not_failed": "known_bad_not_failed"}


def _age(saved: Thresholds, most_days: float) -> Iterator[Reason]:
    renew = "Renew it with `jevcal run --new` and `jevcal calibrate --write`."
    if saved.graded_at is None:
        yield Reason("too_old", f"The file has no graded_at, so its age is unknown. {renew}")
    elif (age := datetime.now(UTC) - saved.graded_at) < -timedelta(days=1):
        yield Reason("too_old", f"graded_at lies in the future, so the age is unknown. {renew}")
    elif age / timedelta(days=1) > most_days:
        yield Reason(
            "too_old",
            f"The calibration is {counted(age.days, 'day')} old, past the limit of {most_days:g}. "
            f"{renew}",
        )


def _drift(saved: Thresholds, dataset: Dataset, suite: "Suite | None") -> Iterator[Reason]:
    calibrated = saved.model or "an unrecorded model"
    pinned = suite.config.model if suite else None
    if dataset.model != saved.model:
        yield Reason(
            "model_changed",
            f"The lines are for {calibrated}, but the grades are from "
            f"{dataset.model or 'an unrecorded model'}. Compare them, then calibrate again.",
        )
    elif pinned and not is_alias(pinned) and pinned not in (saved.model, dataset.requested_model):
        yield Reason(
            "model_changed",
            f"The lines are for {calibrated}, but jevcal.toml asks for {pinned}. Run it, then "
            "calibrate again.",
        )
    if dataset.known_bad_hash != saved.known_bad_hash:
        yield Reason(
            "known_bad_changed",
            "The known-bad set is not the one that was calibrated. Run it, then calibrate again.",
        )


def _unsaved_settings(saved: Thresholds, suite: "Suite") -> Iterator[Reason]:
    if is_alias(pinned := choose_model(suite.config.model)):
        yield Reason(
            "alias",
            f"jevcal.toml asks for the alias {pinned}. When it moves, every change will escalate.",
        )
    for name in sorted(saved.questions.keys() & suite.config.questions.keys()):
        asked = suite.config.questions[name].model_dump(include=set(TOLERANCES), exclude_none=True)
        if any(getattr(saved.questions[name], key) != value for key, value in asked.items()):
            yield Reason(
                "tolerances_differ",
                f"jevcal.toml has other tolerances for {name}. The saved ones apply until you "
                "calibrate again.",
            )


def _judged(
    dataset: Dataset,
    suite: "Suite | None",
    name: str,
    saved: SavedQuestion,
    plan: Resampling,
    require: str,
) -> tuple[list[Reason], Measures | None]:
    if (asked := dataset.asked.get(name)) is None:
        return [Reason("grades_missing", "The source has no grades for this question.")], None
    if asked.question.hash not in (None, saved.question_hash) or not means_the_same(
        saved, asked.question
    ):
        return [
            Reason(
                "wording_changed",
                "Its wording, or what counts as a pass, is not what was calibrated. Run it, then "
                "calibrate again.",
            )
        ], None
    asked = replace(asked, question=replace(asked.question, policy=saved_policy(saved)))
    tries = count_look(suite, dataset, asked, saved.lines, record=False)
    (validation,) = measure([Request(asked.part(VALIDATION), saved.lines, None, tries)], plan)
    policy = asked.question.policy
    terms = Terms(
        policy=policy,
        confidence=plan.confidence,
        tries=tries,
        accept_observed=require == "observed",
    )
    found = rule_named(policy.rule).certify(cases_of(asked), saved.lines, terms)
    causes = [Reason(_OWN_CAUSES.get(r.code, "not_proven"), r.message) for r in found.reasons]
    return [] if found.verdict == "proven" else causes, validation


def check(
    source: Any, thresholds: Path | None, reading: Reading, *, require: str, max_age_days: float
) -> Check:
    one_of(require, "require", ("proven", "observed"))
    if not max_age_days >= 0:
        raise InputError(f"--max-age-days is {max_age_days}. Give 0 or more.")
    if thresholds is None:
        if (folder := suite_folder(source)) is None:
            raise InputError("say which lines to check with --thresholds FILE.")
        if not (thresholds := folder / "thresholds.toml").exists():
            raise InputError(
                f"{thresholds}: not there yet. Write it with `jevcal calibrate --write`."
            )
    saved = read_thresholds(thresholds)
    plan = Resampling(confidence=saved.confidence)
    causes = list(_age(saved, max_age_days))
    questions = {}
    notes = []
    if not any(question.mode == "block" for question in saved.questions.values()):
        causes.append(
            Reason(
                "nothing_to_check", "No question is in block mode, so there is nothing to check."
            )
        )
    model = None
    run = None
    try:
        dataset, suite = load(source, replace(with_saved(reading, saved), needs_yes_means=False))
    except NoGradesError as error:
        causes.append(Reason("grades_missing", str(error)))
    else:
        model = dataset.model
        run = dataset.run
        notes = list(dataset.notes)
        causes += _drift(saved, dataset, suite)
        notes += _unsaved_settings(saved, suite) if suite else ()
        for name, question in saved.questions.items():
            found, validation = _judged(dataset, suite, name, question, plan, require)
            passed = not found or question.mode != "block"
            questions[name] = QuestionCheck(
                mode=question.mode,
                passed=passed,
                causes=tuple(found),
                lines=question.lines,
                validation=validation,
            )
        if unsaved := [name for name in dataset.questions if name not in saved.questions]:
            notes.append(
                Reason(
                    "not_calibrated", f"Not in the thresholds, so not checked: {listed(unsaved)}."
                )
            )
        if unknown := [
            n
            for n, q in dataset.questions.items()
            if n in saved.questions and q.hash is None and saved.questions[n].question_hash
        ]:
            causes.append(
                Reason(
                    "wording_changed",
                    f"The table doesn't record the wording of {listed(unknown)}. Give it with "
                    "--config.",
                )
            )
    passed = not causes and all(question.passed for question in questions.values())
    return Check(
        schema=JSON_SCHEMA,
        passed=passed,
        source=str(source),
        thresholds=str(thresholds),
        model=model,
        simulated=is_simulated(model),
        run=run,
        require=require,
        causes=tuple(causes),
        questions=questions,
        notes=tuple(notes),
    )
