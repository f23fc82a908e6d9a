"""The command that helps to write questions."""

import sys
from pathlib import Path
from typing import Any

import jevcal
from jevcal.base.result import json_text
from jevcal.cli import options as o
from jevcal.cli.flags import Flag, command, path_argument
from jevcal.cli.output import SERVICE_FAILED, emit, write_files


@command(
    path_argument("suite", "A suite's folder. Leave it out for the gallery.", required=False),
    Flag("add", list[str], "Add this question of the gallery.", metavar="NAME"),
    Flag("from_rules", Path, "Draft questions from a file of house rules, such as AGENTS.md."),
    Flag(
        "trial", bool, "Plant each question's fault in your changes, and grade them.", name="--try"
    ),
    Flag("limit", int, "The most changes to plant for each question. [default: 60]"),
    Flag("seed", int, "Seeds which changes are used, and what is planted.", default=0),
    *o.COST_AND_PACE,
    *o.SERVICE,
    o.OUT,
    o.JSON,
)
def questions(suite: Path | None, out: Path | None, json: bool, **options: Any) -> None:
    """List ready questions, or lint, add to and try a suite's."""
    from jevcal.cli.running import watching
    from jevcal.report.questions import questions_blocks

    with watching("Asking", shows_plan=False):
        result = jevcal.questions(suite, **options)
    remarks = write_files({out / "questions.json": json_text(result)} if out else {})
    was_sent = result.run and not result.run.dry_run
    if suite and was_sent:
        result.write_report(page := (out or suite / "trials") / "report.html")
        remarks.append(f"See each planted change in {page}.")
    emit(result, questions_blocks(result), json, remarks)
    sys.exit(SERVICE_FAILED if was_sent and result.run and result.run.remaining else 0)
