"""Whether saved or given lines are still proven and current."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Unpack

from jevcal.base.errors import InputError
from jevcal.base.validation import one_of
from jevcal.calibration.given_lines import thresholds_at
from jevcal.calibration.saved_lines import with_saved
from jevcal.gate.check_result import Check, check_result
from jevcal.gate.checks.record import load_suite
from jevcal.gate.status import status, status_of_table
from jevcal.model.budget_options import refuse_under_budget
from jevcal.model.dataset import Dataset
from jevcal.model.read_options import PathLike, ReadOptions, TableOptions, describes_read_options
from jevcal.model.status import DEFAULT_MAX_AGE_DAYS, require_age_limit
from jevcal.model.thresholds import TOLERANCES, Thresholds
from jevcal.model.thresholds_reader import read_thresholds
from jevcal.source import open_source, suite_folder
from jevcal.stats.arrays import Resampling
from jevcal.stats.lines import ByVerdict

_FOR_GIVEN_LINES = (*TOLERANCES, "rule", "confidence")


def _thresholds_path(source: Any, given: PathLike | None) -> Path:
    if given is not None:
        return Path(given)
    if (folder := suite_folder(source)) is None:
        raise InputError(
            "say which lines to check, with --pass-line and --fail-line or with --thresholds FILE."
        )
    if not (path := folder / "thresholds.toml").exists():
        raise InputError(f"{path}: not there yet. Write it with `jevcal calibrate --write`.")
    return path


def _table(source: Any, saved: Thresholds, reading: ReadOptions) -> Dataset:
    scales = {name: each.scale for name, each in saved.questions.items() if each.scale}
    if scales and not (reading.scale or reading.config):
        reading = replace(reading, scale=scales)
    return open_source(source, with_saved(reading, saved)).dataset(needs_yes_means=False)


@describes_read_options
def check(
    source: Any,
    *,
    thresholds: PathLike | None = None,
    pass_line: float | None = None,
    fail_line: float | None = None,
    max_false_pass: float | None = None,
    max_false_fail: float | None = None,
    max_escalation: float | None = None,
    rule: str | None = None,
    confidence: float | None = None,
    require: str = "proven",
    max_age_days: float = DEFAULT_MAX_AGE_DAYS,
    **options: Unpack[TableOptions],
) -> Check:
    """Says whether saved or given lines are proven, current and uncontradicted.

    It needs no key, and writes nothing. `grade`, `Gate` and the Action go by the same status.

    Parameters
    ----------
    source : path or frame
        The suite or the grade table that the lines came from.
    thresholds : path
        The file to check. A suite's own is the default.
    pass_line, fail_line : float
        For a table, the lines to check in place of a file's. One alone is a plain cutoff.
    max_false_pass, max_false_fail : float
        At given lines, the share of bad cases that may pass (0.05), and of good ones that may
        fail (0.10).
    max_escalation : float
        At given lines, the share of cases that may go to a person. By default there is no limit.
    rule, confidence : str, float
        At given lines, how the errors are bounded (`anytime`), and how surely (0.95).
    require : "proven" or "observed"
        With `observed`, rates that are within the limits pass even where they are not proven.
    max_age_days : float
        How old the grades may be. A table with no dates has no age.
    {read_options}

    Returns
    -------
    Check

    Examples
    --------
    >>> check("grader").passed  # doctest: +SKIP
    True
    >>> check("grades.csv", yes_means="pass", pass_line=0.9, fail_line=0.1).passed  # doctest: +SKIP
    True
    """
    arguments = dict(locals())
    reading = ReadOptions.of("check", options, arguments)
    one_of(require, "require", ("proven", "observed"))
    terms: Any = {
        "max_age_days": require_age_limit(max_age_days),
        "accept_observed": require == "observed",
    }
    now = datetime.now(UTC)
    if (pass_line, fail_line) != (None, None):
        if thresholds is not None or suite_folder(source):
            raise InputError(
                "--pass-line and --fail-line are for a table, in place of --thresholds. A suite "
                "is checked at its saved lines."
            )
        sure = Resampling(confidence=0.95 if confidence is None else confidence).confidence
        table = open_source(source, reading).only_dataset()
        given = thresholds_at(table, ByVerdict(pass_line, fail_line), sure)
        found = status_of_table(table, given, now, **terms)
        return check_result(found, table.provenance.source, None, require, max_age_days)
    saved = read_thresholds(path := _thresholds_path(source, thresholds))
    if saved.budget:
        refuse_under_budget({"require": require})
    for name in (name for name in _FOR_GIVEN_LINES if arguments[name] is not None):
        raise InputError(
            f"--{name.replace('_', '-')} goes with --pass-line and --fail-line. Saved lines are "
            f"checked on the terms in {path}."
        )
    if folder := suite_folder(source):
        found = status(load_suite(folder, saved, reading), now, **terms)
    else:
        table = _table(source, saved, reading)
        found, source = status_of_table(table, saved, now, **terms), table.provenance.source
    return check_result(found, str(source), str(path), require, max_age_days)
