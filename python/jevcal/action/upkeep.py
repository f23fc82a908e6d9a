"""The scheduled job: collects the journal, looks for drift, renews and packs the grades."""

import shutil
from dataclasses import replace
from pathlib import Path

from jevcal.action.change import saved_questions, strongest_mode
from jevcal.action.collection import collect_artifacts
from jevcal.action.settings import ActionSettings
from jevcal.action.upkeep_pull import UpkeepPull
from jevcal.base.errors import JevcalError, counted
from jevcal.base.reasons import Reason
from jevcal.commands.check import check
from jevcal.commands.compare import compare
from jevcal.commands.pack import pack
from jevcal.commands.run import run
from jevcal.gate.action_result import ActionResult
from jevcal.gate.overrides import count_overrides
from jevcal.model.config import config_path, read_config
from jevcal.suite.journal import Journal


def _renew(settings: ActionSettings, suite: Path, result: ActionResult) -> ActionResult:
    """Asks the suite again. The lines, the terms and the modes stay exactly as they were saved."""
    config = read_config(config_path(suite)).config
    max_cost = settings.max_cost
    has_price = config.service.names_a_price or config.service.route == "systemone"
    if max_cost is not None and not has_price:
        message = (
            "This route has no price, so `max-cost` could not limit the run. "
            "Set one under [service]."
        )
        max_cost = None
        result = result.noting(Reason.note(message))
    if not (ran := run(suite, new=True, model=settings.model, max_cost=max_cost)).complete:
        why = ran.stopped or next(iter(ran.notes), None)
        message = f"The new run is incomplete. {why.message if why else ''}".strip()
        return replace(result, verdict="fail", reason=Reason("grades_missing", message))
    drift = compare(suite, suite)
    result = replace(result, drift=drift, verdict=result.verdict if drift.passed else "fail")
    # Another model is only tried: moving to it is a person's decision.
    if not drift.passed or settings.model or result.mode == "shadow":
        return result
    found = check(suite, max_age_days=settings.max_age_days)
    return replace(result, new_check=found, verdict="pass" if found.passed else "fail")


def _collect_and_renew(settings: ActionSettings) -> ActionResult:
    suite = config_path(settings.workspace / settings.suite).parent
    notes, failure = [], None
    if settings.model:
        # Its run must not become the suite's newest.
        suite = shutil.copytree(suite, settings.scratch / "trial")
    else:
        added, collection = collect_artifacts(settings, suite)
        failure = collection.failure
        notes.append(Reason.note(f"Added {counted(added, 'entry', 'entries')} to the journal."))
    overrides = count_overrides(suite, Journal(suite).entries([]))
    notes += overrides.warnings
    mode = strongest_mode(suite)
    result = ActionResult(
        verdict="shadow" if mode == "shadow" else "pass",
        mode=mode,
        saved=saved_questions(suite),
        notes=notes,
        overrides=overrides if overrides.blocks else None,
        renewed=None if settings.model else suite,
    )
    if failure:
        message = f"The journal could not be collected whole, so nothing was renewed. {failure}"
        return replace(result, verdict="fail", reason=Reason("not_collected", message))
    if not result.saved:
        message = "There is no thresholds.toml yet, so nothing can have drifted."
        return replace(result, reason=Reason("starting_lines", message))
    try:
        return _renew(settings, suite, result)
    except JevcalError as error:
        return replace(result, verdict="fail", reason=Reason("not_graded", str(error)))


def keep_up(settings: ActionSettings) -> ActionResult:
    """Renews and packs the suite in the workspace. With an App's token, opens its pull request."""
    pull = UpkeepPull(settings) if settings.app_token and not settings.model else None
    if pull:
        pull.merge_unmerged_work()
    result = _collect_and_renew(settings)
    try:
        if result.renewed:
            pack(result.renewed)
        if pull:
            number = pull.publish(replace(result, renewed=None))
            return replace(result, upkeep_pull=number)
    except JevcalError as error:
        message = f"The suite could not be packed, or brought to a pull request. {error}"
        return replace(result.noting(Reason.note(message)), verdict="fail")
    return result
