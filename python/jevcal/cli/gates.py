"""The two commands that can fail a CI job."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

import jevcal
from jevcal.base.result import json_text
from jevcal.cli import options as o
from jevcal.cli.flags import Flag, named_numbers, passes_on
from jevcal.cli.output import GATE_FAILED, emit, report_files, write_files
from jevcal.cli.progress import working

if TYPE_CHECKING:
    from jevcal.report.blocks import Block


def _finish(
    result: "jevcal.Check | jevcal.Comparison",
    blocks: Sequence["Block"],
    files: dict[Path | None, str],
    shown: Mapping[str, Any],
) -> None:
    """Writes the files that `shown` asks for, prints the result, and exits with its verdict."""
    from jevcal.report.junit import junit_of
    from jevcal.report.markdown import markdown

    out = shown["out"]
    files[shown["junit"] or (out and out / "junit.xml")] = junit_of(result)
    files[shown["markdown"] or (out and out / "summary.md")] = markdown(blocks)
    emit(result, blocks, shown["json"], write_files(files))
    raise typer.Exit(0 if result.passed else GATE_FAILED)


@passes_on(
    o.THRESHOLDS,
    Flag("pass_line", float, "The pass line for every question, in place of saved lines."),
    Flag("fail_line", float, "The fail line for every question, in place of saved lines."),
    Flag("new_thresholds", Path, "NEW's own saved lines. [default: OLD's]"),
    Flag("new_pass_line", float, "NEW's own pass line. [default: OLD's]"),
    Flag("new_fail_line", float, "NEW's own fail line. [default: OLD's]"),
    Flag("old_run", str, "Which run is OLD. [default: in one suite, the calibrated run]"),
    Flag("new_run", str, "Which run is NEW. [default: the latest]"),
    Flag("old_model", str, "Which model is OLD, if its source has several."),
    Flag("new_model", str, "Which model is NEW, if its source has several."),
    Flag("margin", float, "The loss that no_worse must rule out.", default=0.02),
    Flag(
        "min_change",
        list[str],
        "The least change in a measure that counts as worse.",
        metavar="MEASURE=SIZE",
        parse=named_numbers,
    ),
    Flag("strict", bool, "Also exit 1 when the labels can't tell whether NEW is worse."),
    Flag("same_changes", bool, "Pair cases by id although their states differ."),
    o.TUNING_ONLY,
    o.MAX_FALSE_PASS,
    o.MAX_FALSE_FAIL,
    o.RULE,
    *o.RESAMPLING,
    *o.READING,
)
def compare(
    old: o.SourcePath,
    new: o.SourcePath,
    *,
    out: o.Out = None,
    no_states: o.NoStates = False,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Say whether a new run, version or wording is worse."""
    from jevcal.report.gates import comparison_blocks

    with working():
        result = jevcal.compare(old, new, **options)
        files = report_files(result, out, "comparison.json", no_states=no_states)
    _finish(result, list(comparison_blocks(result)), files, shown=locals())


@passes_on(
    Flag(
        "require", str, "With `observed`, accept unproven rates within tolerance.", default="proven"
    ),
    Flag("max_age_days", float, "How many days old the grades may be.", default=31),
    o.THRESHOLDS,
    o.MODEL,
    o.RUN,
    *o.READING,
)
def check(
    source: o.SourcePath,
    *,
    out: o.Out = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Fail unless the saved lines are still proven and current."""
    from jevcal.report.gates import check_blocks

    with working():
        result = jevcal.check(source, **options)
    files = {out and out / "check.json": json_text(result)}
    _finish(result, list(check_blocks(result)), files, shown=locals())
