"""The command that estimates the true share of bad cases."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import jevcal
from jevcal.cli import options as o
from jevcal.cli.option_groups import with_options
from jevcal.cli.output import OutputFiles, emit, json_and_report
from jevcal.cli.progress import working


class _EstimateOptions(o.Reading):
    by: o.By = None
    width: Annotated[
        float | None,
        Option(help="Count the labels for an interval this wide, such as 0.05 for 5 points."),
    ] = None
    export: Annotated[
        Path | None,
        Option(help="Write a random sheet to label, which --labels reads back.", metavar="FILE"),
    ] = None
    limit: Annotated[
        int | None, Option(help="How many cases the sheet asks labels for.", show_default="100")
    ] = None
    seed: Annotated[int, Option(help="Seeds the draw of the sheet.")] = 0
    confidence: o.Confidence = 0.95
    model: o.Model = None
    run: o.Run = None


@with_options(_EstimateOptions)
def estimate(source: o.Source, out: o.Out = None, json: o.Json = False, **options: Any) -> None:
    """Estimate the true share of bad cases, from all the grades and a few labels."""
    from jevcal.report.estimation import estimation_blocks

    files = OutputFiles(out, ["estimation.json", "report.html"], [source, *options.values()])
    with working():
        result = jevcal.estimate(source, **options)
        remarks = files.write(json_and_report(result, "estimation.json", no_states=False))
    emit(result, estimation_blocks(result), json, remarks)
