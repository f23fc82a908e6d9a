"""The commands that use the lines on real changes."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from jevcal.cli import options as o
from jevcal.cli.output import ESCALATE, GATE_FAILED, SERVICE_FAILED, complain, emit, in_one_line


def grade(
    suite: o.SuiteFolder = Path(),
    change: Annotated[Path, Argument(help="The change, or - for standard input.")] = Path("-"),
    from_git: Annotated[
        str | None,
        Option(metavar="RANGE", help="Grade BASE..HEAD, built as the suite's states were."),
    ] = None,
    repo: o.Repo = Path(),
    title: Annotated[
        str | None, Option(help="The pull request's. [default: its last commit's]")
    ] = None,
    change_id: Annotated[
        str | None, Option("--id", help="Its name in the journal. [default: from its hash]")
    ] = None,
    json_state: Annotated[
        bool, Option("--json-state", help="Send the change as JSON, not as text.")
    ] = False,
    shadow: Annotated[
        bool, Option("--shadow", help="Only record the verdict: always exit 0.")
    ] = False,
    old_verdict: Annotated[
        str | None, Option(metavar="pass|fail|escalate", help="What the old grader said.")
    ] = None,
    old_seconds: Annotated[
        str | None, Option(metavar="SECONDS", help="How long the old grader took.")
    ] = None,
    old_cost: Annotated[
        str | None, Option(metavar="DOLLARS", help="What the old grader cost, in dollars.")
    ] = None,
    thresholds: o.Thresholds = None,
    journal: o.Journal = None,
    model: o.AskedModel = None,
    base_url: o.BaseUrl = None,
    timeout: o.Timeout = None,
    retries: o.Retries = None,
    json: o.Json = False,
) -> None:
    """Grade one change: exits 0 (pass), 1 (fail) or 4 (escalate)."""
    from jevcal.base.text_files import read_bytes
    from jevcal.commands.grade import grade as grade_change
    from jevcal.commands.grade import read_change
    from jevcal.report.grade import grade_blocks

    try:
        given = {"old_verdict": old_verdict, "old_seconds": old_seconds, "old_cost": old_cost}
        # A CI variable that isn't set arrives empty.
        old: dict[str, Any] = {
            name: (text or "").strip().lower() or None for name, text in given.items()
        }
        piped = change == Path("-")
        state = None
        if from_git is None or not piped:
            raw = sys.stdin.buffer.read() if piped else read_bytes(change)
            state = read_change(raw, "standard input" if piped else str(change), is_json=json_state)
        result = grade_change(
            suite,
            state,
            from_git=from_git,
            repo=repo,
            title=title,
            id=change_id,
            shadow=shadow,
            **old,
            thresholds=thresholds,
            journal=journal,
            model=model,
            base_url=base_url,
            timeout=timeout,
            retries=retries,
        )
        emit(result, grade_blocks(result), json)
    # A panic in a Rust library is no `Exception`.
    except BaseException as error:
        if not shadow or isinstance(error, KeyboardInterrupt):
            raise
        complain(f"{in_one_line(error)} In shadow, that blocks nothing.")
        return
    if not shadow:
        codes = {"pass": 0, "fail": GATE_FAILED, "escalate": ESCALATE}
        raise typer.Exit(SERVICE_FAILED if result.service_failed else codes[result.verdict])


def shadow(
    suite: o.SuiteFolder = Path(),
    journal: o.Journal = None,
    model: o.Model = None,
    json: o.Json = False,
) -> None:
    """Set Jev's verdicts in the journal beside the old grader's."""
    from jevcal.commands.shadow import shadow as read_shadow
    from jevcal.report.shadow import shadow_blocks

    result = read_shadow(suite, journal=journal, model=model)
    emit(result, shadow_blocks(result), json)
