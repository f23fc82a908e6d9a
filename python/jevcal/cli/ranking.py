"""The command that sets many graders side by side."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from jevcal.base.errors import InputError
from jevcal.base.validation import one_of
from jevcal.cli import options as o
from jevcal.cli.output import emit, printing, report_files, write_files
from jevcal.cli.table_options import reads_tables

_ENDINGS = {"csv": "csv", "markdown": "md", "latex": "tex"}


@reads_tables
def rank(
    sources: Annotated[
        list[Path], Argument(help="Tables or suites. Each of their models is a grader.")
    ],
    reading: dict[str, Any],
    by: Annotated[str | None, Option(metavar="tags|COLUMN", help="Rank each slice too.")] = None,
    rule: Annotated[
        str, Option(metavar="exact|anytime", help="Certifies the lines for the share decided.")
    ] = "exact",
    max_false_pass: o.MaxFalsePass = None,
    max_false_fail: o.MaxFalseFail = None,
    tuning_only: o.TuningOnly = False,
    seed: o.Seed = 0,
    confidence: o.Confidence = 0.95,
    resamples: o.Resamples = 2000,
    out: o.Out = None,
    format: Annotated[
        str | None, Option(metavar="csv|markdown|latex", help="Print only the table.")
    ] = None,
    json: o.Json = False,
) -> None:
    """Set graders side by side, and say which really differ."""
    from jevcal.cli.progress import working
    from jevcal.commands.rank import rank as rank_sources
    from jevcal.report.ranking import ranking_blocks

    one_of(format or "csv", "--format", _ENDINGS)
    if format and json:
        raise InputError("give --format or --json, not both.")
    with working():
        result = rank_sources(
            *sources,
            by=by,
            rule=rule,
            max_false_pass=max_false_pass,
            max_false_fail=max_false_fail,
            tuning_only=tuning_only,
            seed=seed,
            confidence=confidence,
            resamples=resamples,
            **reading,
        )
        files = report_files(result, out, "ranking.json", no_states=False)
    for name, ending in _ENDINGS.items() if out else ():
        files[out and out / f"ranking.{ending}"] = result.table(name)
    remarks = write_files(files)
    if format:
        with printing():
            typer.echo(result.table(format).encode(), nl=False)
    else:
        emit(result, ranking_blocks(result), json, remarks)
