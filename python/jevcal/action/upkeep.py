"""The scheduled job: collects the journal, looks for drift, and renews the grades."""

import shutil
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import httpx

from jevcal.action.change import JOURNAL, saved_questions, strongest_mode
from jevcal.action.github import GitHub
from jevcal.action.settings import ActionSettings
from jevcal.base.errors import InputError, JevcalError, counted
from jevcal.base.hashing import content_hash
from jevcal.base.reasons import Reason
from jevcal.commands.check import check
from jevcal.commands.compare import compare
from jevcal.commands.run import run
from jevcal.data.config import config_path, read_config
from jevcal.production.collecting import collect_entries, pack_journal
from jevcal.production.overrides import count_overrides
from jevcal.results.action import ActionResult
from jevcal.suites.journal import Entry, Journal, entries_in
from jevcal.suites.journal_entry import JournalCollection
from jevcal.suites.suite import Suite


def suite_tag(settings: ActionSettings) -> str:
    """Tells apart the comments and artifacts of a repository's suites."""
    return f"jevcal-{content_hash(settings.suite)[:8]}"


def _collect(settings: ActionSettings, suite: Path) -> Iterator[Reason]:
    github = GitHub(settings)
    collected = {each for done in Journal(suite).collections() for each in done.artifacts}
    downloaded = settings.scratch / JOURNAL
    entries: list[Entry] = []
    read = []
    unread = 0
    # Each download is a request, and a workflow's token has 1,000 an hour.
    for artifact in set(github.artifacts(f"{suite_tag(settings)}-journal-")) - collected:
        try:
            downloaded.write_bytes(github.file_in(artifact, JOURNAL))
            entries += entries_in(downloaded, [])
            read.append(artifact)
        except (httpx.HTTPError, zipfile.BadZipFile, KeyError, InputError):
            unread += 1
    added = collect_entries(Suite(suite), entries, JournalCollection(artifacts=read))
    pack_journal(suite)
    yield Reason("collected", f"Added {counted(added, 'graded change')} to the journal.")
    if unread:
        yield Reason("not_collected", f"{counted(unread, 'artifact')} could not be read.")


def _cure(error: httpx.HTTPError) -> str:
    if not isinstance(error, httpx.HTTPStatusError):
        return "GitHub did not answer."
    response = error.response
    if response.status_code == 429 or response.headers.get("x-ratelimit-remaining") == "0":
        return "The token has reached its rate limit, so run the job again in an hour."
    return "Grant the job `actions: read`."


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
        result = result.noting(Reason("price_unknown", message))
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


def keep_up(settings: ActionSettings) -> ActionResult:
    suite = config_path(settings.workspace / settings.suite).parent
    if settings.model:
        # Its run must not become the suite's newest.
        suite = shutil.copytree(suite, settings.scratch / "trial")
    try:
        notes = list(_collect(settings, suite))
    except httpx.HTTPError as error:
        message = f"The journal's artifacts can't be listed. {_cure(error)}"
        notes = [Reason("not_collected", message)]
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
    if not result.saved:
        message = "There is no thresholds.toml yet, so nothing can have drifted."
        return replace(result, reason=Reason("starting_lines", message))
    try:
        return _renew(settings, suite, result)
    except JevcalError as error:
        return replace(result, verdict="fail", reason=Reason("not_graded", str(error)))
