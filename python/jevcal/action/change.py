"""The gate on a pull request or in a merge queue. Nothing of the change is ever run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from jevcal.action.clearing import graded_with_override, with_earlier_block, with_review
from jevcal.action.reruns import as_it_is_now, earlier_jobs
from jevcal.action.settings import ActionSettings
from jevcal.base.errors import InputError, JevcalError, listed
from jevcal.base.reasons import Reason
from jevcal.commands.check import check
from jevcal.gate.action_result import ActionResult, ActionVerdict
from jevcal.gate.check_result import Check
from jevcal.gate.grading import GradeOptions, grade_change
from jevcal.gate.loosening import lifted, loosenings
from jevcal.git.history import read_range
from jevcal.git.repository import Repository
from jevcal.git.snapshot import (
    default_branch,
    fetch_whole,
    folder_id,
    has_commit,
    index_folder,
    merged_tree,
    write_files,
)
from jevcal.grader.endpoint import chosen_url
from jevcal.grader.routes import route_of
from jevcal.grader.routes.route import variable
from jevcal.model.config import Setup, config_path, read_config
from jevcal.model.diffs.identity import edit_hash
from jevcal.model.thresholds import MODES, SavedQuestion, Thresholds
from jevcal.model.thresholds_reader import read_thresholds
from jevcal.suite.journal import Override
from jevcal.suite.judged_runs import run_files_to_read
from jevcal.suite.suite import Suite

_BASE = "refs/jevcal/base"


def saved_questions(suite: Path | None) -> dict[str, SavedQuestion]:
    if suite is None or not (path := suite / "thresholds.toml").exists():
        return {}
    return dict(read_thresholds(path).questions)


def strongest_mode(suite: Path | None) -> str:
    modes = (question.mode for question in saved_questions(suite).values())
    return max(modes, key=MODES.index, default="shadow")


def _suite_at(settings: ActionSettings, commit: str, name: str) -> Path | None:
    """Copies the suite as a commit has it, without the old runs that its status never reads."""
    repository = Repository(settings.workspace)
    if (tree := folder_id(repository, commit, settings.suite)) is None:
        return None
    copy = settings.scratch / name
    names = index_folder(repository, tree, copy)
    runs = [name for name in names if name.startswith("runs/")]
    write_files(repository, copy, (name for name in names if not name.startswith("runs/")))
    # Whatever is wrong with the copy, checking it will say so.
    with suppress(InputError):
        runs = run_files_to_read(copy, runs)
    write_files(repository, copy, runs)
    return copy


def _check(settings: ActionSettings, copy: Path) -> Check:
    """Checks a copy of the suite, and names it as the repository does."""
    try:
        found = check(copy, max_age_days=settings.max_age_days)
    except InputError as error:
        raise InputError(str(error).replace(str(copy), settings.suite)) from None
    return replace(found, source=settings.suite, thresholds=f"{settings.suite}/thresholds.toml")


def _escalated(result: ActionResult, reason: Reason) -> ActionResult:
    """Turns a pass into an escalation, and leaves a fail as it is."""
    if result.verdict == "fail":
        return result.noting(reason)
    verdict: ActionVerdict = "shadow" if result.mode == "shadow" else "escalate"
    return replace(result.because(reason), verdict=verdict)


def _grade(
    settings: ActionSettings,
    suite: Path,
    pull: Any,
    result: ActionResult,
    override: Override | None,
) -> ActionResult:
    """Every note of the `result` so far is a doubt against approving."""
    config = read_config(config_path(suite)).config
    revisions = f"{pull['base']['sha']}..{pull['head']['sha']}"
    title = pull["title"] if config.git.pull_requests else None
    repository = Repository(settings.workspace)

    def change_at(commit: str) -> str:
        commits = f"{pull['base']['sha']}..{commit}"
        return read_range(repository, commits, config.git, title, [settings.suite]).state

    def is_same_change(commit: str) -> bool:
        return has_commit(repository, commit) and edit_hash(change_at(commit)) == edit_hash(state)

    if not (state := change_at(pull["head"]["sha"])):
        message = (
            "It changes only the suite, or files that its filters leave out, so nothing was graded."
        )
        return replace(result, reason=Reason("empty_change", message))
    route = route_of(config.service)
    is_fork = (pull["head"]["repo"] or {}).get("full_name") != settings.repository
    needs_key = is_fork or chosen_url(route, None) == route.default_url
    if needs_key and variable(route.key_variable) is None:
        message = f"{route.key_variable} is not set, as for a fork, so nothing was graded."
        return _escalated(result, Reason("no_key", message))
    options = GradeOptions(
        suite=suite,
        suite_in_repo=settings.suite,
        from_git=revisions,
        repo=settings.workspace,
        title=title,
        id=f"pr-{pull['number']}",
        shadow=result.mode == "shadow",
        override=override,
        journal=(journal := settings.journal),
        max_age_days=settings.max_age_days,
        status=result.base_check._status if result.base_check else None,
        earlier=earlier_jobs(settings, pull["number"], is_same_change),
    )
    if config.git.skips(author := (pull.get("user") or {}).get("login", "")):
        message = f"{author} is a skipped author, whose changes are never approved."
        doubt = Reason("ineligible", message)
        result = result.noting(doubt)
    if is_fork and config.gate.rule:
        doubt = Reason("ineligible", "A fork's change is never audited, and so never approved.")
        result = result.noting(doubt)
    if settings.upload_failed:
        message = "Its entry in the journal could not be uploaded, so it is not approved after all."
        result = result.noting(Reason("not_journalled", message))
    doubts = list(result.notes)
    if override:
        doubts.append(Reason("overridden", "A person let it through."))
    if result.is_blocked:
        doubts.append(Reason("blocked_before", "This commit was blocked before."))
    graded = grade_change(options, doubts)
    result = replace(result, graded=graded, journal=journal if journal.exists() else None)
    if graded.error:
        return _escalated(result, graded.error)
    if result.mode == "shadow":
        return result
    return replace(result, verdict=cast(ActionVerdict, graded.verdict))


def _with_base_check(settings: ActionSettings, suite: Path, result: ActionResult) -> ActionResult:
    if result.mode == "shadow":
        return result
    try:
        found = _check(settings, suite)
    except JevcalError as error:
        return result.noting(Reason("lines_unchecked", str(error)))
    message = "The base branch's lines no longer pass `jevcal check`, so they approve nothing."
    notes = [] if found.passed else [Reason("lines_unchecked", message)]
    return replace(result, base_check=found, notes=(*result.notes, *notes))


def _other_base(settings: ActionSettings, pull: Any) -> Iterator[Reason]:
    """An approval against a side branch would outlive a change of base."""
    repository = settings.event().get("repository") or pull["base"].get("repo") or {}
    default = repository.get("default_branch") or default_branch(Repository(settings.workspace))
    if (base := pull["base"]["ref"]) not in (default, *settings.base_branches):
        yield Reason(
            "other_base",
            f"Its base is {base}, and only changes to the default branch, or to one that "
            "`base-branches` names, are approved.",
        )


def _gate_of(suite: Path) -> tuple[Thresholds, Setup]:
    return read_thresholds(suite / "thresholds.toml"), read_config(config_path(suite))


def _loosened(base: Path | None, suite: Path | None, result: ActionResult) -> list[str]:
    if base is None or result.mode == "shadow":
        return []
    try:
        found = loosenings(_gate_of(base), _gate_of(suite)) if suite else ["the whole suite"]
    except InputError:
        return ["its files, which are missing or can't be compared with the base branch's"]
    old, new = (each._status if each else None for each in (result.base_check, result.new_check))
    return [*found, *lifted(old, new)]


def _with_new_files(
    settings: ActionSettings, commit: str, result: ActionResult, base: Path | None
) -> ActionResult:
    """Checks the suite as this commit leaves it."""
    try:
        suite = _suite_at(settings, commit, "new")
        if suite and strongest_mode(suite) != "shadow":
            result = replace(result, new_check=_check(settings, suite))
        elif suite:
            Suite(suite)
    except InputError as error:
        return replace(result, verdict="fail", reason=Reason("check_failed", str(error)))
    objections = result.new_check._status.objections if result.new_check else ()
    # Evidence against the gate acts only once it is merged, so it must not stop its own change.
    if any(each.kind in ("stale", "damaged") for each in objections):
        message = "The suite, as this change leaves it, does not pass `jevcal check`."
        return replace(result, verdict="fail", reason=Reason("check_failed", message))
    if objections:
        message = "The suite, as this change leaves it, approves nothing. Merge it all the same."
        result = result.noting(Reason("lines_unchecked", message))
    if changed := _loosened(base, suite, result):
        message = f"It may loosen the gate, so it needs a review. It changes {listed(changed, 8)}."
        return _escalated(result, Reason("gate_loosened", message))
    return result


def _start(settings: ActionSettings, base: str, commit: str) -> tuple[Path | None, ActionResult]:
    suite = _suite_at(settings, base, "base")
    try:
        mode, saved = strongest_mode(suite), saved_questions(suite)
    except InputError:
        # Unreadable lines may have been anything, so the gate is taken to be on.
        mode, saved = "block", {}
    verdict: ActionVerdict = "shadow" if mode == "shadow" else "pass"
    return suite, ActionResult(verdict=verdict, mode=mode, saved=saved, commit=commit)


def _edits_suite(settings: ActionSettings, suite: Path | None, base: str, head: str) -> bool:
    repository = Repository(settings.workspace)
    before, after = (folder_id(repository, commit, settings.suite) for commit in (base, head))
    # `pull_request_target` runs the default branch's workflow, and checks out that branch, even
    # for a base that is older than the suite.
    if suite is None and after is None and not folder_id(repository, "HEAD", settings.suite):
        raise InputError(
            f"Neither branch has the folder {settings.suite}. Check the input `suite`."
        )
    return before != after


def _grade_or_escalate(
    settings: ActionSettings,
    suite: Path,
    pull: Any,
    result: ActionResult,
    override: Override | None,
) -> ActionResult:
    try:
        return _grade(settings, suite, pull, result, override)
    except JevcalError as error:
        return _escalated(result, Reason("not_graded", str(error)))


def gate_pull_request(settings: ActionSettings, pull: Any) -> ActionResult:
    pull = as_it_is_now(settings, pull)
    if (state := "merged" if pull.get("merged_at") else pull.get("state", "open")) != "open":
        # A green check on a commit that was never merged would still be there if it is reopened.
        verdict: ActionVerdict = "pass" if state == "merged" else "escalate"
        reason = Reason("not_graded", f"The pull request is {state}, so nothing was graded.")
        return ActionResult(verdict=verdict, mode="", reason=reason, is_closed=True)
    repository = Repository(settings.workspace)
    # The branch's tip, since the event's base may be from before the gate was tightened.
    fetch_whole(repository, f"+refs/heads/{pull['base']['ref']}:{_BASE}", pull["head"]["sha"])
    return gate_change(settings, pull | {"base": pull["base"] | {"sha": _BASE}})


def gate_change(settings: ActionSettings, pull: Any, doubts: Sequence[Reason] = ()) -> ActionResult:
    """Judges a pull request whose base and head are both in the workspace's repository.

    `doubts` are what the caller knows against approving it.
    """
    repository = Repository(settings.workspace)
    base, head = pull["base"]["sha"], pull["head"]["sha"]
    suite, result = _start(settings, base, head)
    result = replace(result, authors_may_override=settings.self_override)
    edits_suite = _edits_suite(settings, suite, repository.text("merge-base", base, head), head)
    if suite is None:
        message = "The base branch has no suite yet, so nothing was graded."
        result = replace(result, reason=Reason("no_suite", message))
    else:
        result = replace(result, notes=(*doubts, *_other_base(settings, pull)))
        result = _with_base_check(settings, suite, result)
        result = with_earlier_block(settings, pull["number"], result)
        grade = partial(_grade_or_escalate, settings, suite, pull, result)
        result = graded_with_override(settings, pull["number"], result, grade)
    if edits_suite:
        merged = merged_tree(repository, base, head) or head
        result = _with_new_files(settings, merged, result, suite)
    return with_review(settings, pull["number"], result)


def gate_merge_group(settings: ActionSettings, group: Any) -> ActionResult:
    """Its pull requests have been graded, and a person may have accepted a loosening."""
    base, head = group["base_sha"], group["head_sha"]
    fetch_whole(Repository(settings.workspace), base, head)
    suite, result = _start(settings, base, head)
    reason = Reason("merge_queue", "In a merge queue the suite is checked, and nothing is graded.")
    result = replace(result, reason=reason)
    # As on a pull request, a red check that the changes did not cause stops none of them.
    if not _edits_suite(settings, suite, base, head) and suite:
        return _with_base_check(settings, suite, result)
    return _with_new_files(settings, head, result, base=None)
