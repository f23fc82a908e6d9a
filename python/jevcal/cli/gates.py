"""The two commands that can fail a CI job."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import jevcal
from jevcal.base.result import json_text
from jevcal.cli import options as o
from jevcal.cli.option_groups import ParsedBy, with_options
from jevcal.cli.output import GATE_FAILED, OutputFiles, emit, json_and_report
from jevcal.cli.progress import working
from jevcal.cli.values import named_numbers

if TYPE_CHECKING:
    from jevcal.report.blocks import Block


def _output_files(
    names: Sequence[str], sources: Sequence[Path], options: dict[str, Any]
) -> OutputFiles:
    """Takes the options that name output files out of `options`, and checks those files."""
    out = options.pop("out")
    elsewhere = {"junit.xml": options.pop("junit"), "summary.md": options.pop("markdown")}
    return OutputFiles(out, [*names, *elsewhere], [*sources, *options.values()], elsewhere)


def _finish(
    result: "jevcal.Check | jevcal.Comparison",
    blocks: Sequence["Block"],
    files: OutputFiles,
    contents: Mapping[str, Callable[[], str]],
    *,
    as_json: bool,
) -> None:
    """Writes the files that were asked for, prints the result, and exits with its verdict."""
    from jevcal.report.junit import junit_of
    from jevcal.report.markdown import markdown

    for_ci = {"junit.xml": lambda: junit_of(result), "summary.md": lambda: markdown(blocks)}
    with working():
        remarks = files.write({**contents, **for_ci})
    emit(result, blocks, as_json, remarks)
    sys.exit(0 if result.passed else GATE_FAILED)


class _CompareOptions(o.Tolerances, o.Resampling, o.Reading, o.ForCi):
    thresholds: o.Thresholds = None
    pass_line: Annotated[
        float | None, Option(help="The pass line for every question, in place of saved lines.")
    ] = None
    fail_line: Annotated[
        float | None, Option(help="The fail line for every question, in place of saved lines.")
    ] = None
    new_thresholds: Annotated[
        Path | None, Option(help="NEW's own saved lines.", show_default="OLD's")
    ] = None
    new_pass_line: Annotated[
        float | None, Option(help="NEW's own pass line.", show_default="OLD's")
    ] = None
    new_fail_line: Annotated[
        float | None, Option(help="NEW's own fail line.", show_default="OLD's")
    ] = None
    old_run: Annotated[
        str | None,
        Option(help="Which run is OLD.", show_default="in one suite, the calibrated run"),
    ] = None
    new_run: Annotated[str | None, Option(help="Which run is NEW.", show_default="the latest")] = (
        None
    )
    old_model: Annotated[
        str | None, Option(help="Which model is OLD, if its source has several.")
    ] = None
    new_model: Annotated[
        str | None, Option(help="Which model is NEW, if its source has several.")
    ] = None
    margin: Annotated[float, Option(help="The loss that no_worse must rule out.")] = 0.02
    min_change: Annotated[
        list[str] | None,
        Option(help="The least change in a measure that counts as worse.", metavar="MEASURE=SIZE"),
        ParsedBy(named_numbers),
    ] = None
    strict: Annotated[
        bool,
        Option("--strict", help="Also exit 1 for the verdicts cannot_tell and mixed."),
    ] = False
    same_changes: Annotated[
        bool, Option("--same-changes", help="Pair cases by id although their states differ.")
    ] = False
    tuning_only: o.TuningOnly = False
    rule: o.Rule = None
    out: o.Out = None
    json: o.Json = False


@with_options(_CompareOptions)
def compare(
    old: Annotated[Path, Argument(help="The old grader's table, folder of tables or suite.")],
    new: Annotated[Path, Argument(help="The new grader's. It may be the same suite.")],
    no_states: o.NoStates = False,
    **options: Any,
) -> None:
    """Say whether a new run, version or wording is worse."""
    from jevcal.report.comparison import comparison_blocks

    as_json = options.pop("json")
    files = _output_files(["comparison.json", "report.html"], [old, new], options)
    with working():
        result = jevcal.compare(old, new, **options)
    contents = json_and_report(result, "comparison.json", no_states=no_states)
    _finish(result, list(comparison_blocks(result)), files, contents, as_json=as_json)


class _CheckOptions(o.Tolerances, o.Reading, o.ForCi):
    pass_line: Annotated[
        float | None, Option(help="A table's pass line, in place of saved lines.")
    ] = None
    fail_line: Annotated[
        float | None, Option(help="A table's fail line. One line alone is a plain cutoff.")
    ] = None
    max_escalation: Annotated[
        float | None,
        Option(help="The share of cases that may go to a person.", show_default="no limit"),
    ] = None
    rule: o.Rule = None
    confidence: Annotated[
        float | None, Option(help="How sure the bounds at given lines are.", show_default="0.95")
    ] = None
    require: Annotated[
        str, Option(help="With `observed`, accept unproven rates within your limits.")
    ] = "proven"
    max_age_days: Annotated[float, Option(help="How many days old the grades may be.")] = 31
    thresholds: o.Thresholds = None
    model: o.Model = None
    run: o.Run = None
    out: o.Out = None
    json: o.Json = False


@with_options(_CheckOptions)
def check(source: o.Source, **options: Any) -> None:
    """Fail unless the saved or given lines are proven and current."""
    from jevcal.report.gates import check_blocks

    as_json = options.pop("json")
    files = _output_files(["check.json"], [source], options)
    with working():
        result = jevcal.check(source, **options)
    contents = {"check.json": lambda: json_text(result)}
    _finish(result, list(check_blocks(result)), files, contents, as_json=as_json)
