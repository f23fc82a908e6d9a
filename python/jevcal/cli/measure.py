"""The commands that measure recorded grades."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from jevcal.base.errors import InputError
from jevcal.base.result import json_text
from jevcal.cli import options as o
from jevcal.cli.output import emit, printing, report_files, write_files
from jevcal.cli.table_options import reads_tables


@reads_tables
def calibrate(
    source: o.Source,
    reading: dict[str, Any],
    max_false_pass: o.MaxFalsePass = None,
    max_false_fail: o.MaxFalseFail = None,
    max_escalation: Annotated[
        float | None, Option(help="The share of changes that may go to a person.")
    ] = None,
    max_gate_false_fail: Annotated[
        float | None,
        Option(help="The share of good changes that all questions together may block."),
    ] = None,
    max_error: Annotated[
        float | None,
        Option(
            metavar="R",
            help="For choices and scores: the share of accepted answers that may be wrong.",
        ),
    ] = None,
    by: Annotated[
        str | None, Option(metavar="tags|COLUMN", help="Show each slice's rates.")
    ] = None,
    require_slices: Annotated[
        bool, Option("--require-slices", help="A slice over a tolerance prevents that claim.")
    ] = False,
    changes_per_month: Annotated[
        float | None, Option(metavar="N", help="Say what the gate would do to so many changes.")
    ] = None,
    bad_share: Annotated[
        float | None, Option(metavar="R", help="The share of production's changes that are bad.")
    ] = None,
    review_minutes: Annotated[
        float | None, Option(metavar="M", help="How long a person takes over one change.")
    ] = None,
    rule: o.Rule = None,
    start_pass_line: Annotated[
        float | None, Option(help="Where the lines start. [default: 0.9, or 0.1]")
    ] = None,
    start_fail_line: Annotated[float | None, Option(help="[default: 0.5]")] = None,
    tuning_only: o.TuningOnly = False,
    recalibrate: Annotated[
        str | None, Option(metavar="isotonic|sigmoid", help="Also score a recalibration.")
    ] = None,
    model: o.Model = None,
    run: o.Run = None,
    seed: o.Seed = 0,
    validation_share: o.ValidationShare = 0.5,
    confidence: o.Confidence = 0.95,
    resamples: o.Resamples = 2000,
    out: o.Out = None,
    write: Annotated[bool, Option("--write", help="Write the suite's thresholds.toml.")] = False,
    no_states: o.NoStates = False,
    json: o.Json = False,
) -> None:
    """Choose lines, and say whether each question may block merges."""
    from jevcal.cli.progress import working
    from jevcal.commands.calibrate import calibrate as calibrate_source
    from jevcal.report.calibration import calibration_blocks

    if write and tuning_only:
        raise InputError("--tuning-only gives no verdicts to save. Leave out --write.")
    if write and out is None and source.is_file():
        raise InputError("--write is for a suite. For a grade table, say where with --out DIR.")
    with working():
        result = calibrate_source(
            source,
            max_false_pass=max_false_pass,
            max_false_fail=max_false_fail,
            max_escalation=max_escalation,
            max_gate_false_fail=max_gate_false_fail,
            max_error=max_error,
            by=by,
            require_slices=require_slices,
            changes_per_month=changes_per_month,
            bad_share=bad_share,
            review_minutes=review_minutes,
            rule=rule,
            start_pass_line=start_pass_line,
            start_fail_line=start_fail_line,
            tuning_only=tuning_only,
            recalibrate=recalibrate,
            model=model,
            run=run,
            seed=seed,
            validation_share=validation_share,
            confidence=confidence,
            resamples=resamples,
            **reading,
        )
        remarks = write_files(report_files(result, out, "calibration.json", no_states=no_states))
    folders: list[Path | None] = (
        [] if tuning_only else [out, source if write and source.is_dir() else None]
    )
    for folder in dict.fromkeys(filter(None, folders)):
        notes = result.write_thresholds(folder / "thresholds.toml")
        remarks += [f"Wrote {folder / 'thresholds.toml'}.", *(note.message for note in notes)]
    emit(result, calibration_blocks(result), json, remarks)


@reads_tables
def sweep(
    source: o.Source,
    reading: dict[str, Any],
    cutoffs: Annotated[
        str | None,
        Option(
            metavar="A,B,C",
            help="[default: tenths in the terminal; the 0.01 grid and every grade in files]",
        ),
    ] = None,
    tuning_only: o.TuningOnly = False,
    model: o.Model = None,
    run: o.Run = None,
    seed: o.Seed = 0,
    validation_share: o.ValidationShare = 0.5,
    confidence: o.Confidence = 0.95,
    resamples: o.Resamples = 2000,
    out: o.Out = None,
    csv: Annotated[
        bool,
        Option(
            "--csv", help="Print the table per cutoff as CSV; --out also writes the escalations."
        ),
    ] = False,
    json: o.Json = False,
) -> None:
    """Show errors per cutoff, and escalations per pair of lines."""
    from jevcal.cli.progress import working
    from jevcal.commands.sweep import sweep_source
    from jevcal.report.sweep import cutoffs_csv, escalation_csv, sweep_blocks

    if csv and json:
        raise InputError("give --csv or --json, not both.")
    chosen = None if cutoffs is None else o.numbers(cutoffs, "--cutoffs")
    with working():
        result = sweep_source(
            source,
            cutoffs=chosen,
            tuning_only=tuning_only,
            model=model,
            run=run,
            seed=seed,
            validation_share=validation_share,
            confidence=confidence,
            resamples=resamples,
            **reading,
        )
    writers = {"sweep.json": json_text, "sweep.csv": cutoffs_csv, "escalation.csv": escalation_csv}
    remarks = write_files(
        {out / name: text_of(result) for name, text_of in writers.items()} if out else {}
    )
    if csv:
        with printing():
            typer.echo(cutoffs_csv(result).encode(), nl=False)
    else:
        emit(result, sweep_blocks(result, every_cutoff=chosen is not None), json, remarks)


@reads_tables
def diagnose(
    source: o.Source,
    reading: dict[str, Any],
    threshold: Annotated[
        float | None, Option(help="A grade at or above this fires. [default: 0.7]")
    ] = None,
    model: o.Model = None,
    run: o.Run = None,
    out: o.Out = None,
    no_states: o.NoStates = False,
    json: o.Json = False,
) -> None:
    """Show how grades are distributed, where there are no labels."""
    from jevcal.cli.progress import working
    from jevcal.commands.diagnose import diagnose as diagnose_source
    from jevcal.report.calibration import diagnosis_blocks

    with working():
        result = diagnose_source(source, threshold=threshold, model=model, run=run, **reading)
        remarks = write_files(report_files(result, out, "diagnosis.json", no_states=no_states))
    emit(result, diagnosis_blocks(result), json, remarks)


def plan(
    rule: o.Rule = None,
    max_false_pass: Annotated[float, Option(help="The share of bad changes that may pass.")] = 0.05,
    max_false_fail: Annotated[
        float, Option(help="The share of good changes that may fail.")
    ] = 0.10,
    fails: Annotated[int | None, Option(help="How many cases you have labelled fail.")] = None,
    passes: Annotated[int | None, Option(help="How many cases you have labelled pass.")] = None,
    bad_share: Annotated[
        float | None,
        Option(metavar="R", help="The share of bad ones among the changes that you label."),
    ] = None,
    validation_share: o.ValidationShare = 0.5,
    confidence: o.Confidence = 0.95,
    json: o.Json = False,
) -> None:
    """Say how many labels a tolerance needs, and what yours can prove."""
    from jevcal.commands.plan import plan as make_plan
    from jevcal.report.plan import plan_blocks

    result = make_plan(
        rule=rule,
        bad_share=bad_share,
        max_false_pass=max_false_pass,
        max_false_fail=max_false_fail,
        fails=fails,
        passes=passes,
        validation_share=validation_share,
        confidence=confidence,
    )
    emit(result, plan_blocks(result), json)
