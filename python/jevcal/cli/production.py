"""The commands that use the lines on real changes."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jevcal
from jevcal.base.text_files import read_bytes
from jevcal.cli import options as o
from jevcal.cli.option_groups import OptionGroup, ParsedBy, with_options
from jevcal.cli.output import ESCALATE, GATE_FAILED, SERVICE_FAILED, emit, in_one_line, report_error
from jevcal.cli.values import switched_off, word_or_none

_EXIT_CODES = {"pass": 0, "fail": GATE_FAILED, "escalate": ESCALATE}


class _GradeOptions(o.Service):
    from_git: Annotated[
        str | None, Option(help="Grade the range BASE..HEAD, built as the suite's cases were.")
    ] = None
    uncommitted: Annotated[
        bool,
        Option("--uncommitted", help="Grade tracked and staged files, against --from-git or HEAD."),
    ] = False
    locate: Annotated[
        bool,
        Option(
            "--no-locate",
            help="Send no further requests to find where a failed change is at fault.",
        ),
        ParsedBy(switched_off),
    ] = False
    max_age_days: Annotated[
        float, Option(help="How many days old the suite's grades may be, as for check.")
    ] = 31
    title: Annotated[
        str | None,
        Option(help="The pull request's title.", show_default="its last commit's subject"),
    ] = None
    id: Annotated[
        str | None,
        Option(help="The change's name in the journal.", show_default="the start of its hash"),
    ] = None
    shadow: Annotated[
        bool, Option("--shadow", help="Only record the verdict, and always exit 0.")
    ] = False
    old_verdict: Annotated[
        str | None,
        Option(help="What the old grader said: pass, fail or escalate."),
        ParsedBy(word_or_none),
    ] = None
    old_seconds: Annotated[
        str | None, Option(help="How many seconds the old grader took."), ParsedBy(word_or_none)
    ] = None
    old_cost: Annotated[
        str | None, Option(help="What the old grader cost, in dollars."), ParsedBy(word_or_none)
    ] = None
    repo: o.Repo = Path()
    thresholds: o.Thresholds = None
    journal: o.Journal = None


@with_options(_GradeOptions)
def grade(
    suite: o.Suite = Path(),
    change: Annotated[Path, Argument(help="The change, or - for standard input.")] = Path("-"),
    json_state: Annotated[bool, Option("--json-state", help="Send the change as JSON.")] = False,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Grade one change, and exit with 0 (pass), 1 (fail) or 4 (escalate)."""
    from jevcal.gate.change import read_change
    from jevcal.report.grade import grade_blocks

    try:
        piped = change == Path("-")
        state = None
        if (options["from_git"] is None and not options["uncommitted"]) or not piped:
            raw = sys.stdin.buffer.read() if piped else read_bytes(change)
            state = read_change(raw, "standard input" if piped else str(change), is_json=json_state)
        result = jevcal.grade(suite, state, **options)
        emit(result, grade_blocks(result), json)
    # A panic in a Rust library is no `Exception`.
    except BaseException as error:
        if not options["shadow"] or isinstance(error, KeyboardInterrupt):
            raise
        report_error(error, f"{in_one_line(error)} In shadow, that blocks nothing.", as_json=json)
        return
    if not result.shadow:
        sys.exit(SERVICE_FAILED if result.service_failed else _EXIT_CODES[result.verdict])


class _ShadowOptions(OptionGroup):
    journal: o.Journal = None
    model: o.Model = None


@with_options(_ShadowOptions)
def shadow(suite: o.Suite = Path(), json: o.Json = False, **options: Any) -> None:
    """Set Jev's verdicts in the journal beside the old grader's."""
    from jevcal.report.shadow import shadow_blocks

    result = jevcal.shadow(suite, **options)
    emit(result, shadow_blocks(result), json)
