"""The command that helps to write questions."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jevcal
from jevcal.base.result import json_text
from jevcal.cli import options as o
from jevcal.cli.option_groups import with_options
from jevcal.cli.output import SERVICE_FAILED, OutputFiles, emit


class _QuestionsOptions(o.CostAndPace, o.Service):
    add: Annotated[
        list[str] | None, Option(help="Add this question of the gallery.", metavar="NAME")
    ] = None
    from_rules: Annotated[
        Path | None, Option(help="Draft questions from a file of house rules, such as AGENTS.md.")
    ] = None
    trial: Annotated[
        bool, Option("--try", help="Plant each question's fault in your changes, and grade them.")
    ] = False
    limit: Annotated[
        int | None, Option(help="The most changes to plant for each question.", show_default="60")
    ] = None
    seed: Annotated[int, Option(help="Seeds which changes are used, and what is planted.")] = 0


@with_options(_QuestionsOptions)
def questions(
    suite: Annotated[
        Path | None, Argument(help="A suite's folder. Leave it out for the gallery.")
    ] = None,
    out: o.Out = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """List ready questions, or lint, add to and try a suite's."""
    from jevcal.cli.running import watching
    from jevcal.report.questions import questions_blocks

    page = suite and (out or suite / "trials") / "report.html"
    elsewhere = {"report.html": page if options["trial"] else None}
    files = OutputFiles(out, ["questions.json"], options.values(), elsewhere)
    with watching("Asking", shows_plan=False):
        result = jevcal.questions(suite, **options)
    remarks = files.write({"questions.json": lambda: json_text(result)})
    was_sent = result.run and not result.run.dry_run
    if page and was_sent:
        result.write_report(page)
        remarks.append(f"See each planted change in {page}.")
    emit(result, questions_blocks(result), json, remarks)
    sys.exit(SERVICE_FAILED if was_sent and result.run and result.run.remaining else 0)
