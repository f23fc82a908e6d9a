"""The commands that use the lines on real changes."""

import sys
from pathlib import Path
from typing import Any

import jevcal
from jevcal.base.text_files import read_bytes
from jevcal.cli import options as o
from jevcal.cli.flags import Flag, command, path_argument, word_or_none
from jevcal.cli.output import ESCALATE, GATE_FAILED, SERVICE_FAILED, complain, emit, in_one_line

_EXIT_CODES = {"pass": 0, "fail": GATE_FAILED, "escalate": ESCALATE}


@command(
    o.SUITE,
    path_argument("change", "The change, or - for standard input. [default: -]", default="-"),
    Flag("json_state", bool, "Send the change as JSON."),
    Flag("from_git", str, "Grade the range BASE..HEAD, built as the suite's cases were."),
    Flag("uncommitted", bool, "Grade the files as they are, against --from-git's base or HEAD."),
    Flag(
        "locate",
        bool,
        "Send no further requests to find where a failed change is at fault.",
        name="--no-locate",
        parse=lambda given, _: not given,
    ),
    Flag("title", str, "The pull request's title. [default: its last commit's subject]"),
    Flag("id", str, "The change's name in the journal. [default: the start of its hash]"),
    Flag("shadow", bool, "Only record the verdict, and always exit 0."),
    Flag(
        "old_verdict", str, "What the old grader said: pass, fail or escalate.", parse=word_or_none
    ),
    Flag("old_seconds", str, "How many seconds the old grader took.", parse=word_or_none),
    Flag("old_cost", str, "What the old grader cost, in dollars.", parse=word_or_none),
    o.REPO,
    o.THRESHOLDS,
    o.JOURNAL,
    *o.SERVICE,
    o.JSON,
)
def grade(suite: Path, change: Path, json_state: bool, json: bool, **options: Any) -> None:
    """Grade one change, and exit with 0 (pass), 1 (fail) or 4 (escalate)."""
    from jevcal.production.change import read_change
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
        complain(f"{in_one_line(error)} In shadow, that blocks nothing.")
        return
    if not result.shadow:
        sys.exit(SERVICE_FAILED if result.service_failed else _EXIT_CODES[result.verdict])


@command(o.SUITE, o.JOURNAL, o.MODEL, o.JSON)
def shadow(suite: Path, json: bool, **options: Any) -> None:
    """Set Jev's verdicts in the journal beside the old grader's."""
    from jevcal.report.shadow import shadow_blocks

    result = jevcal.shadow(suite, **options)
    emit(result, shadow_blocks(result), json)
