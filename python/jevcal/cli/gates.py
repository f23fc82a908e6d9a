"""The two commands that can fail a CI job."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jevcal
from jevcal.base.result import json_text
from jevcal.cli import options as o
from jevcal.cli.flags import Flag, command, named_numbers, path_argument
from jevcal.cli.output import GATE_FAILED, emit, report_files, write_files
from jevcal.cli.progress import working

if TYPE_CHECKING:
    from jevcal.report.blocks import Block


class _Outputs(NamedTuple):
    out: Path | None
    junit: Path | None
    markdown: Path | None
    json: bool


def _finish(
    result: "jevcal.Check | jevcal.Comparison",
    blocks: Sequence["Block"],
    files: dict[Path | None, str],
    outputs: _Outputs,
) -> None:
    """Writes the files that were asked for, prints the result, and exits with its verdict."""
    from jevcal.report.junit import junit_of
    from jevcal.report.markdown import markdown

    out = outputs.out
    files[outputs.junit or (out and out / "junit.xml")] = junit_of(result)
    files[outputs.markdown or (out and out / "summary.md")] = markdown(blocks)
    emit(result, blocks, outputs.json, write_files(files))
    sys.exit(0 if result.passed else GATE_FAILED)


@command(
    path_argument("old", "The old grader's table, folder of tables or suite."),
    path_argument("new", "The new grader's. It may be the same suite."),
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
    *o.TOLERANCES,
    o.RULE,
    *o.RESAMPLING,
    *o.READING,
    o.OUT,
    o.NO_STATES,
    *o.FOR_CI,
    o.JSON,
)
def compare(old: Path, new: Path, no_states: bool, **options: Any) -> None:
    """Say whether a new run, version or wording is worse."""
    from jevcal.report.gates import comparison_blocks

    outputs = _Outputs(*map(options.pop, _Outputs._fields))
    with working():
        result = jevcal.compare(old, new, **options)
        files = report_files(result, outputs.out, "comparison.json", no_states=no_states)
    _finish(result, list(comparison_blocks(result)), files, outputs)


@command(
    o.SOURCE,
    Flag(
        "require", str, "With `observed`, accept unproven rates within tolerance.", default="proven"
    ),
    Flag("max_age_days", float, "How many days old the grades may be.", default=31),
    o.THRESHOLDS,
    o.MODEL,
    o.RUN,
    *o.READING,
    o.OUT,
    *o.FOR_CI,
    o.JSON,
)
def check(source: Path, **options: Any) -> None:
    """Fail unless the saved lines are still proven and current."""
    from jevcal.report.gates import check_blocks

    outputs = _Outputs(*map(options.pop, _Outputs._fields))
    with working():
        result = jevcal.check(source, **options)
    files = {outputs.out and outputs.out / "check.json": json_text(result)}
    _finish(result, list(check_blocks(result)), files, outputs)
