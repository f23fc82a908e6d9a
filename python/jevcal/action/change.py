"""The gate on a pull request or in a merge queue. Nothing of the change is ever run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from jevcal.action.settings import ActionSettings
from jevcal.base.errors import InputError, JevcalError
from jevcal.base.reasons import Reason
from jevcal.commands.check import check
from jevcal.data.config import config_path, read_config
from jevcal.gate.thresholds import MODES, SavedQuestion, read_thresholds
from jevcal.grader.endpoint import chosen_url
from jevcal.grader.routes import route_of
from jevcal.grader.routes.route import variable
from jevcal.production.grading import GradeOptions, grade_change
from jevcal.readers.git.history import read_range
from jevcal.readers.git.repository import Repository
from jevcal.readers.git.snapshot import fetch_whole, folder_id, has_commit, write_folder
from jevcal.results.action import ActionResult, ActionVerdict
from jevcal.suites.suite import Suite

JOURNAL = "journal.jsonl"
_BASE = "refs/jevcal/base"


def saved_questions(suite: Path | None) -> dict[str, SavedQuestion]:
    if suite is None or not (path := suite / "thresholds.toml").exists():
        return {}
    return dict(read_thresholds(path).questions)


def strongest_mode(suite: Path | None) -> str:
    modes = (question.mode for question in saved_questions(suite).values())
    return max(modes, key=MODES.index, default="shadow")


def _suite_at(settings: ActionSettings, commit: str, name: str) -> Path | None:
    repository = Repository(settings.workspace)
    if (tree := folder_id(repository, commit, settings.suite)) is None:
        return None
    return write_folder(repository, tree, settings.scratch / name)


def _doubted(result: ActionResult, reason: Reason) -> ActionResult:
    """A fail stands, and nothing else does."""
    if result.verdict == "fail":
        return replace(result, notes=(*result.notes, reason))
    verdict: ActionVerdict = "shadow" if result.mode == "shadow" else "escalate"
    earlier = [result.reason] if result.reason else []
    return replace(result, verdict=verdict, reason=reason, notes=(*result.notes, *earlier))


def _grade(
    settings: ActionSettings, suite: Path, pull: Any, result: ActionResult, doubts: Sequence[Reason]
) -> ActionResult:
    config = read_config(config_path(suite)).config
    revisions = f"{_BASE}..{pull['head']['sha']}"
    title = pull["title"] if config.git.pull_requests else None
    if not read_range(Repository(settings.workspace), revisions, config.git, title).state:
        message = "It changes no file that the suite's path filters keep, so nothing was graded."
        return replace(result, reason=Reason("empty_change", message))
    route = route_of(config.service)
    is_fork = (pull["head"]["repo"] or {}).get("full_name") != settings.repository
    needs_key = is_fork or chosen_url(route, None) == route.default_url
    if needs_key and variable(route.key_variable) is None:
        message = f"{route.key_variable} is not set, as for a fork, so nothing was graded."
        return _doubted(result, Reason("no_key", message))
    options = GradeOptions(
        suite=suite,
        from_git=revisions,
        repo=settings.workspace,
        title=title,
        id=f"pr-{pull['number']}",
        shadow=result.mode == "shadow",
        journal=(journal := settings.scratch / JOURNAL),
    )
    graded = grade_change(options, [*doubts, *result.notes])
    result = replace(result, graded=graded, journal=journal if journal.exists() else None)
    if graded.error:
        return _doubted(result, graded.error)
    if result.mode == "shadow":
        return result
    return replace(result, verdict=cast(ActionVerdict, graded.verdict))


def _with_base_check(settings: ActionSettings, suite: Path, result: ActionResult) -> ActionResult:
    found = check(suite, max_age_days=settings.max_age_days)
    result = replace(result, base_check=found)
    if found.passed:
        return result
    message = "The base branch's lines no longer pass `jevcal check`, so they approve nothing."
    return replace(result, notes=(*result.notes, Reason("lines_unchecked", message)))


def _with_new_files(
    settings: ActionSettings, commit: str, result: ActionResult, base: Path | None
) -> ActionResult:
    """Checks the suite as this commit leaves it."""
    try:
        suite = _suite_at(settings, commit, "new")
        is_looser = _loosens(base, suite)
        if suite and strongest_mode(suite) != "shadow":
            result = replace(result, new_check=check(suite, max_age_days=settings.max_age_days))
        elif suite:
            Suite(suite)
    except InputError as error:
        return replace(result, verdict="fail", reason=Reason("check_failed", str(error)))
    if result.new_check and not result.new_check.passed:
        message = "The suite, as this change leaves it, does not pass `jevcal check`."
        return replace(result, verdict="fail", reason=Reason("check_failed", message))
    if is_looser:
        message = "It loosens the gate: a question's mode or tolerance, or what is graded."
        return _doubted(result, Reason("gate_loosened", message))
    return result


def _is_looser(new: SavedQuestion | None, old: SavedQuestion) -> bool:
    if new is None or new.mode == "shadow":
        return True
    return (new.max_false_pass or 0) > (old.max_false_pass or 0)


def _loosens(base: Path | None, suite: Path | None) -> bool:
    acting = {name: q for name, q in saved_questions(base).items() if q.mode != "shadow"}
    if base is None or not acting:
        return False
    kept = saved_questions(suite)
    if suite is None or any(_is_looser(kept.get(name), old) for name, old in acting.items()):
        return True
    return read_config(config_path(base)).config.git != read_config(config_path(suite)).config.git


def _start(settings: ActionSettings, base: str) -> tuple[Path | None, ActionResult]:
    suite = _suite_at(settings, base, "base")
    mode = strongest_mode(suite)
    verdict: ActionVerdict = "shadow" if mode == "shadow" else "pass"
    return suite, ActionResult(verdict=verdict, mode=mode, saved=saved_questions(suite))


def gate_pull_request(settings: ActionSettings, pull: Any) -> ActionResult:
    repository = Repository(settings.workspace)
    head = pull["head"]["sha"]
    # The branch's tip, since the event's base may be from before the gate was tightened.
    fetch_whole(repository, f"+refs/heads/{pull['base']['ref']}:{_BASE}", head)
    suite, result = _start(settings, _BASE)
    parted = repository.text("merge-base", _BASE, head)
    before, after = (folder_id(repository, commit, settings.suite) for commit in (parted, head))
    if suite is None and after is None:
        raise InputError(f"{settings.suite}: no such folder on either branch. Check `suite`.")
    edited = Reason("gate_edited", "A change to the gate is never approved by the gate.")
    doubts = [] if before == after else [edited]
    unchecked = None
    if suite is None:
        message = "The base branch has no suite yet, so nothing was graded."
        result = replace(result, reason=Reason("no_suite", message))
    else:
        try:
            if result.mode != "shadow":
                result = _with_base_check(settings, suite, result)
        except JevcalError as error:
            doubts.append(unchecked := Reason("not_graded", str(error)))
        try:
            result = _grade(settings, suite, pull, result, doubts)
            result = _doubted(result, unchecked) if unchecked else result
        except JevcalError as error:
            result = _doubted(result, Reason("not_graded", str(error)))
    if before == after:
        return result
    # Only this event's own commit is the change merged with its base.
    is_merged = settings.event_name == "pull_request" and has_commit(repository, settings.commit)
    return _with_new_files(settings, settings.commit if is_merged else head, result, suite)


def gate_merge_group(settings: ActionSettings, group: Any) -> ActionResult:
    """Its pull requests have been graded, and a person may have accepted a loosening."""
    fetch_whole(Repository(settings.workspace), group["base_sha"], group["head_sha"])
    suite, result = _start(settings, group["base_sha"])
    if suite is None and not folder_id(
        Repository(settings.workspace), group["head_sha"], settings.suite
    ):
        raise InputError(f"{settings.suite}: no such folder on either branch. Check `suite`.")
    reason = Reason("merge_queue", "In a merge queue the suite is checked, and nothing is graded.")
    return _with_new_files(settings, group["head_sha"], replace(result, reason=reason), base=None)
