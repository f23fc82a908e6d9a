"""The commands that measure recorded grades."""

from pathlib import Path
from typing import Any

import jevcal
from jevcal.base.errors import InputError
from jevcal.base.result import json_text
from jevcal.base.validation import one_of
from jevcal.cli import options as o
from jevcal.cli.flags import Flag, command, numbers, path_argument
from jevcal.cli.output import emit, print_text, report_files, write_files
from jevcal.cli.progress import working

_TABLE_ENDINGS = {"csv": "csv", "markdown": "md", "latex": "tex"}


@command(
    o.SOURCE,
    Flag("write", bool, "Write the suite's thresholds.toml."),
    o.RULE,
    *o.BUDGETS,
    *o.TOLERANCES,
    Flag("max_escalation", float, "The share of changes that may go to a person."),
    Flag("max_gate_false_fail", float, "The share of good changes that the whole gate may block."),
    Flag("max_error", float, "The share of a choice's accepted answers that may be wrong."),
    o.BY,
    Flag("require_slices", bool, "Withhold a claim if any slice is over its tolerance."),
    Flag("changes_per_month", float, "Say what the gate would do to this many changes a month."),
    o.BAD_SHARE,
    Flag("review_minutes", float, "How long a person takes to review one change."),
    Flag("start_pass_line", float, "The pass line to start from. [default: 0.9, or 0.1]"),
    Flag("start_fail_line", float, "The fail line to start from. [default: 0.5]"),
    Flag(
        "recalibrate", str, "Also score an `isotonic` or a `sigmoid` map to better probabilities."
    ),
    o.TUNING_ONLY,
    o.MODEL,
    o.RUN,
    o.VALIDATION_SHARE,
    *o.RESAMPLING,
    *o.READING,
    o.OUT,
    o.NO_STATES,
    o.JSON,
)
def calibrate(
    source: Path, write: bool, out: Path | None, no_states: bool, json: bool, **options: Any
) -> None:
    """Choose lines, and say whether each question may block merges."""
    from jevcal.report.calibration import calibration_blocks
    from jevcal.sources import suite_folder

    if write and options["tuning_only"]:
        raise InputError("--tuning-only gives no verdicts to save. Leave out --write.")
    if write and out is None and source.exists() and not suite_folder(source):
        raise InputError("--write is for a suite. For a grade table, say where with --out DIR.")
    with working():
        result = jevcal.calibrate(source, **options)
        remarks = write_files(report_files(result, out, "calibration.json", no_states=no_states))
    folders = [] if result.tuning_only else [out, suite_folder(source) if write else None]
    for folder in dict.fromkeys(filter(None, folders)):
        notes = result.write_thresholds(folder / "thresholds.toml")
        remarks += [f"Wrote {folder / 'thresholds.toml'}.", *(note.message for note in notes)]
    emit(result, calibration_blocks(result), json, remarks)


@command(
    o.SOURCE,
    Flag("cutoffs", str, "The cutoffs to show, as in 0.5,0.9. [default: tenths]", parse=numbers),
    o.TUNING_ONLY,
    o.MODEL,
    o.RUN,
    o.VALIDATION_SHARE,
    *o.RESAMPLING,
    *o.READING,
    Flag("csv", bool, "Print the table per cutoff as CSV."),
    o.OUT,
    o.JSON,
)
def sweep(source: Path, csv: bool, out: Path | None, json: bool, **options: Any) -> None:
    """Show the errors at each cutoff, and the escalations at each pair of lines."""
    from jevcal.report.sweep import cutoffs_csv, escalation_csv, sweep_blocks

    if csv and json:
        raise InputError("give --csv or --json, not both.")
    with working():
        result = jevcal.sweep(source, **options)
    writers = {"sweep.json": json_text, "sweep.csv": cutoffs_csv, "escalation.csv": escalation_csv}
    files: dict[Path | None, str] = {out / n: text(result) for n, text in writers.items() if out}
    remarks = write_files(files)
    if csv:
        print_text(cutoffs_csv(result))
    else:
        emit(result, sweep_blocks(result, every_cutoff=bool(options["cutoffs"])), json, remarks)


@command(
    o.SOURCE,
    Flag("threshold", float, "Count the grades at or above this value. [default: 0.7]"),
    o.MODEL,
    o.RUN,
    *o.READING,
    o.OUT,
    o.NO_STATES,
    o.JSON,
)
def diagnose(source: Path, out: Path | None, no_states: bool, json: bool, **options: Any) -> None:
    """Show how grades are distributed, where there are no labels."""
    from jevcal.report.calibration import diagnosis_blocks

    with working():
        result = jevcal.diagnose(source, **options)
        remarks = write_files(report_files(result, out, "diagnosis.json", no_states=no_states))
    emit(result, diagnosis_blocks(result), json, remarks)


@command(
    Flag("fails", int, "How many cases you have labelled fail."),
    Flag("passes", int, "How many cases you have labelled pass."),
    o.RULE,
    *o.BUDGETS,
    *o.TOLERANCES,
    o.BAD_SHARE,
    o.VALIDATION_SHARE,
    o.CONFIDENCE,
    o.JSON,
)
def plan(json: bool, **options: Any) -> None:
    """Say how many labels a tolerance needs, and what yours can prove."""
    from jevcal.report.plan import plan_blocks

    result = jevcal.plan(**{name: value for name, value in options.items() if value is not None})
    emit(result, plan_blocks(result), json)


@command(
    path_argument("sources", "Tables or suites. Each model is a grader.", nargs=-1, required=True),
    Flag("rule", str, "Certify each grader's lines by `exact` or by `anytime`.", default="exact"),
    o.BY,
    *o.TOLERANCES,
    o.TUNING_ONLY,
    *o.RESAMPLING,
    *o.READING,
    Flag("format", str, "Print only the table: csv, markdown or latex."),
    o.OUT,
    o.JSON,
)
def rank(
    sources: list[Path], format: str | None, out: Path | None, json: bool, **options: Any
) -> None:
    """Set graders side by side, and say which really differ."""
    from jevcal.report.ranking import ranking_blocks

    one_of(format or "csv", "--format", _TABLE_ENDINGS)
    if format and json:
        raise InputError("give --format or --json, not both.")
    with working():
        result = jevcal.rank(*sources, **options)
        files = report_files(result, out, "ranking.json", no_states=False)
    for name, ending in _TABLE_ENDINGS.items() if out else ():
        files[out and out / f"ranking.{ending}"] = result.table(name)
    remarks = write_files(files)
    if format:
        print_text(result.table(format))
    else:
        emit(result, ranking_blocks(result), json, remarks)
