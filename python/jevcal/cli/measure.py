"""The commands that measure recorded grades."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import jevcal
from jevcal.base.errors import InputError
from jevcal.base.result import json_text
from jevcal.base.validation import one_of
from jevcal.cli import options as o
from jevcal.cli.option_groups import ParsedBy, with_options
from jevcal.cli.output import OutputFiles, emit, json_and_report, print_text
from jevcal.cli.progress import working
from jevcal.cli.values import numbers

_TABLE_ENDINGS = {"csv": "csv", "markdown": "md", "latex": "tex"}


class _CalibrateOptions(o.Budgets, o.Tolerances, o.Resampling, o.Reading):
    rule: o.Rule = None
    max_escalation: Annotated[
        float | None, Option(help="The share of cases that may go to a person.")
    ] = None
    max_gate_false_fail: Annotated[
        float | None, Option(help="The share of good changes that the whole gate may block.")
    ] = None
    max_error: Annotated[
        float | None, Option(help="The share of a choice's accepted answers that may be wrong.")
    ] = None
    threshold: Annotated[
        float | None,
        Option(help="For agreement, precision and recall: yes from here on.", show_default="0.5"),
    ] = None
    by: o.By = None
    require_slices: Annotated[
        bool,
        Option("--require-slices", help="Withhold a claim if any slice is over your limit."),
    ] = False
    changes_per_month: Annotated[
        float | None, Option(help="Say what the gate would do to this many changes a month.")
    ] = None
    bad_share: o.BadShare = None
    review_minutes: Annotated[
        float | None, Option(help="How long a person takes to review one change.")
    ] = None
    start_pass_line: Annotated[
        float | None, Option(help="The pass line to start from.", show_default="0.9, or 0.1")
    ] = None
    start_fail_line: Annotated[
        float | None, Option(help="The fail line to start from.", show_default="0.5")
    ] = None
    recalibrate: Annotated[
        str | None,
        Option(help="Also score an `isotonic` or a `sigmoid` map to better probabilities."),
    ] = None
    tuning_only: o.TuningOnly = False
    model: o.Model = None
    run: o.Run = None
    validation_share: o.ValidationShare = 0.5


@with_options(_CalibrateOptions)
def calibrate(
    source: o.Source,
    write: Annotated[
        bool, Option("--write", help="Write the suite's thresholds.toml, and pin any --model.")
    ] = False,
    out: o.Out = None,
    no_states: o.NoStates = False,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Say how good a grader is, and at which lines it can be trusted."""
    from jevcal.report.calibration import calibration_blocks
    from jevcal.source import suite_folder

    if write and options["tuning_only"]:
        raise InputError("--tuning-only gives no verdicts to save. Leave out --write.")
    if write and out is None and source.exists() and not suite_folder(source):
        raise InputError("--write is for a suite. For a grade table, say where with --out DIR.")
    arguments = [source, *options.values()]
    files = OutputFiles(out, ["calibration.json", "report.html"], arguments)
    for_lines = [] if options["tuning_only"] else [out, suite_folder(source) if write else None]
    for folder in (folders := dict.fromkeys(filter(None, for_lines))):
        OutputFiles(folder, ["thresholds.toml"], arguments)
    with working():
        result = jevcal.calibrate(source, **options)
        remarks = files.write(json_and_report(result, "calibration.json", no_states=no_states))
    for folder in folders:
        notes = result.write_thresholds(folder / "thresholds.toml")
        remarks += [f"Wrote {folder / 'thresholds.toml'}.", *(note.message for note in notes)]
    emit(result, calibration_blocks(result, is_saved=bool(folders)), json, remarks)


class _SweepOptions(o.Resampling, o.Reading):
    cutoffs: Annotated[
        str | None,
        Option(help="The cutoffs to show, as in 0.5,0.9.", show_default="tenths"),
        ParsedBy(numbers),
    ] = None
    tuning_only: o.TuningOnly = False
    model: o.Model = None
    run: o.Run = None
    validation_share: o.ValidationShare = 0.5


@with_options(_SweepOptions)
def sweep(
    source: o.Source,
    csv: Annotated[bool, Option("--csv", help="Print the table per cutoff as CSV.")] = False,
    out: o.Out = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Show the errors at each cutoff, and the escalations at each pair of lines."""
    from jevcal.report.sweep import cutoffs_csv, escalation_csv, sweep_blocks

    if csv and json:
        raise InputError("give --csv or --json, not both.")
    writers = {"sweep.json": json_text, "sweep.csv": cutoffs_csv, "escalation.csv": escalation_csv}
    files = OutputFiles(out, writers, [source, *options.values()])
    with working():
        result = jevcal.sweep(source, **options)
    remarks = files.write({name: partial(text, result) for name, text in writers.items()})
    if csv:
        print_text(cutoffs_csv(result))
    else:
        emit(result, sweep_blocks(result, every_cutoff=bool(options["cutoffs"])), json, remarks)


class _DiagnoseOptions(o.Reading):
    threshold: Annotated[
        float | None, Option(help="Count the grades at or above this value.", show_default="0.7")
    ] = None
    model: o.Model = None
    run: o.Run = None


@with_options(_DiagnoseOptions)
def diagnose(
    source: o.Source,
    out: o.Out = None,
    no_states: o.NoStates = False,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Show how grades are distributed, where there are no labels."""
    from jevcal.report.diagnosis import diagnosis_blocks

    files = OutputFiles(out, ["diagnosis.json", "report.html"], [source, *options.values()])
    with working():
        result = jevcal.diagnose(source, **options)
        remarks = files.write(json_and_report(result, "diagnosis.json", no_states=no_states))
    emit(result, diagnosis_blocks(result), json, remarks)


class _PlanOptions(o.Budgets, o.Tolerances):
    fails: Annotated[int | None, Option(help="How many cases you have labelled fail.")] = None
    passes: Annotated[int | None, Option(help="How many cases you have labelled pass.")] = None
    rule: o.Rule = None
    bad_share: o.BadShare = None
    validation_share: o.ValidationShare = 0.5
    confidence: o.Confidence = 0.95


@with_options(_PlanOptions)
def plan(json: o.Json = False, **options: Any) -> None:
    """Say how many labels a limit needs, and what yours can prove."""
    from jevcal.report.plan import plan_blocks

    result = jevcal.plan(**{name: value for name, value in options.items() if value is not None})
    emit(result, plan_blocks(result), json)


class _RankOptions(o.Tolerances, o.Resampling, o.Reading):
    rule: Annotated[str, Option(help="Prove each grader's lines by `exact` or by `anytime`.")] = (
        "anytime"
    )
    by: o.By = None
    tuning_only: o.TuningOnly = False


@with_options(_RankOptions)
def rank(
    sources: Annotated[list[Path], Argument(help="Tables or suites. Each model is a grader.")],
    format: Annotated[
        str | None, Option(help="Print only the table: csv, markdown or latex.")
    ] = None,
    out: o.Out = None,
    json: o.Json = False,
    **options: Any,
) -> None:
    """Set graders side by side, and say which really differ."""
    from jevcal.report.ranking import ranking_blocks

    one_of(format or "csv", "--format", _TABLE_ENDINGS)
    if format and json:
        raise InputError("give --format or --json, not both.")
    tables = {f"ranking.{ending}": name for name, ending in _TABLE_ENDINGS.items()}
    files = OutputFiles(
        out, ["ranking.json", "report.html", *tables], [*sources, *options.values()]
    )
    with working():
        result = jevcal.rank(*sources, **options)
        contents = json_and_report(result, "ranking.json", no_states=False)
        contents |= {file: partial(result.table, name) for file, name in tables.items()}
        remarks = files.write(contents)
    if format:
        print_text(result.table(format))
    else:
        emit(result, ranking_blocks(result), json, remarks)
