"""Whether saved lines are still proven and current."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Unpack

from jevcal.base.errors import InputError
from jevcal.base.validation import one_of
from jevcal.certify.record import load_suite
from jevcal.certify.saved_lines import with_saved
from jevcal.data.dataset import Dataset
from jevcal.data.read_options import PathLike, ReadOptions, TableOptions, describes_read_options
from jevcal.files.thresholds import read_thresholds
from jevcal.gate.status import DEFAULT_MAX_AGE_DAYS, require_age_limit
from jevcal.gate.thresholds import Thresholds
from jevcal.production.status import status, status_of_table
from jevcal.results.check import Check, check_result
from jevcal.sources import open_source, suite_folder


def _thresholds_path(source: Any, given: PathLike | None) -> Path:
    if given is not None:
        return Path(given)
    if (folder := suite_folder(source)) is None:
        raise InputError("say which lines to check with --thresholds FILE.")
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
    require: str = "proven",
    max_age_days: float = DEFAULT_MAX_AGE_DAYS,
    **options: Unpack[TableOptions],
) -> Check:
    """Says whether the lines in a `thresholds.toml` are proven, current and uncontradicted.

    It needs no key, and writes nothing. `grade`, `Gate` and the Action go by the same status.

    Parameters
    ----------
    source : path or frame
        The suite or the grade table that the lines came from.
    thresholds : path
        The file to check. A suite's own is the default.
    require : "proven" or "observed"
        With `observed`, rates that are within tolerance pass even where they are not proven.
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
    """
    reading = ReadOptions.of("check", options, {})
    one_of(require, "require", ("proven", "observed"))
    terms: Any = {
        "max_age_days": require_age_limit(max_age_days),
        "accept_observed": require == "observed",
    }
    saved = read_thresholds(path := _thresholds_path(source, thresholds))
    now = datetime.now(UTC)
    if folder := suite_folder(source):
        found = status(load_suite(folder, saved, reading), now, **terms)
    else:
        found = status_of_table(_table(source, saved, reading), saved, now, **terms)
    return check_result(found, str(source), str(path), require, max_age_days)
