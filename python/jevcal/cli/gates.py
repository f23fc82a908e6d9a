"""The two commands that can fail a CI job."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from jevcal.base.result import json_text
from jevcal.cli import options as o
from jevcal.cli.output import GATE_FAILED, emit, report_files, write_files
from jevcal.cli.table_options import reads_tables

Line = Annotated[float | None, Option(help="For every question, in place of a thresholds file.")]
NewLine = Annotated[float | None, Option(help="NEW's own line. [default: OLD's]")]


@reads_tables
def compare(
    old: o.Source,
    new: o.Source,
    reading: dict[str, Any],
    thresholds: o.Thresholds = None,
    pass_line: Line = None,
    fail_line: Line = None,
    new_thresholds: Annotated[
        Path | None, Option(metavar="FILE", help="NEW's own lines. [default: OLD's]")
    ] = None,
    new_pass_line: NewLine = None,
    new_fail_line: NewLine = None,
    old_run: Annotated[
        str | None, Option(help="[default: within one suite, the fullest run before NEW's]")
    ] = None,
    new_run: o.Run = None,
    old_model: o.Model = None,
    new_model: o.Model = None,
    margin: Annotated[float, Option(help="The loss that no_worse must rule out.")] = 0.02,
    min_change: Annotated[
        list[str] | None, Option(metavar="MEASURE=SIZE", help="The least change that can be worse.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Also exit 1 on cannot_tell.")] = False,
    same_changes: Annotated[
        bool, Option("--same-changes", help="Pair cases by id though their states differ.")
    ] = False,
    tuning_only: o.TuningOnly = False,
    max_false_pass: o.MaxFalsePass = None,
    max_false_fail: o.MaxFalseFail = None,
    rule: o.Rule = None,
    seed: o.Seed = 0,
    confidence: o.Confidence = 0.95,
    resamples: o.Resamples = 2000,
    out: o.Out = None,
    no_states: o.NoStates = False,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    json: o.Json = False,
) -> None:
    """Say whether a new run, version or wording is worse."""
    from jevcal.cli.progress import working
    from jevcal.commands.compare import compare as compare_sources
    from jevcal.report.gates import comparison_blocks
    from jevcal.report.junit import compare_junit
    from jevcal.report.markdown import markdown as as_markdown

    least = {
        name: o.numbers(size.replace(",", ";"), "--min-change")[0]
        for name, size in o.pairs(min_change, "--min-change").items()
    }
    with working():
        result = compare_sources(
            old,
            new,
            thresholds=thresholds,
            pass_line=pass_line,
            fail_line=fail_line,
            new_thresholds=new_thresholds,
            new_pass_line=new_pass_line,
            new_fail_line=new_fail_line,
            old_run=old_run,
            new_run=new_run,
            old_model=old_model,
            new_model=new_model,
            margin=margin,
            min_change=least,
            strict=strict,
            same_changes=same_changes,
            tuning_only=tuning_only,
            max_false_pass=max_false_pass,
            max_false_fail=max_false_fail,
            rule=rule,
            seed=seed,
            confidence=confidence,
            resamples=resamples,
            **reading,
        )
        files = report_files(result, out, "comparison.json", no_states=no_states)
    blocks = list(comparison_blocks(result))
    files[junit or (out and out / "junit.xml")] = compare_junit(result)
    files[markdown or (out and out / "summary.md")] = as_markdown(blocks)
    emit(result, blocks, json, write_files(files))
    raise typer.Exit(0 if result.passed else GATE_FAILED)


@reads_tables
def check(
    source: o.Source,
    reading: dict[str, Any],
    thresholds: o.Thresholds = None,
    require: Annotated[
        str,
        Option(
            metavar="proven|observed",
            help="observed accepts rates that are within tolerance but unproven.",
        ),
    ] = "proven",
    max_age_days: Annotated[float, Option(help="How old the calibration may be.")] = 31,
    model: o.Model = None,
    run: o.Run = None,
    out: o.Out = None,
    junit: o.Junit = None,
    markdown: o.Markdown = None,
    json: o.Json = False,
) -> None:
    """Fail unless the saved lines are still proven and current."""
    from jevcal.cli.progress import working
    from jevcal.commands.check import check as check_source
    from jevcal.report.gates import check_blocks
    from jevcal.report.junit import check_junit
    from jevcal.report.markdown import markdown as as_markdown

    with working():
        result = check_source(
            source,
            thresholds=thresholds,
            require=require,
            max_age_days=max_age_days,
            model=model,
            run=run,
            **reading,
        )
    blocks = list(check_blocks(result))
    files = {
        out and out / "check.json": json_text(result),
        junit or (out and out / "junit.xml"): check_junit(result),
        markdown or (out and out / "summary.md"): as_markdown(blocks),
    }
    emit(result, blocks, json, write_files(files))
    raise typer.Exit(0 if result.passed else GATE_FAILED)
