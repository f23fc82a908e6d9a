"""Which of a suite's run logs a command reads."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from jevcal.base import limits
from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.reasons import Reason
from jevcal.model.dataset import NoGradesError
from jevcal.model.read_options import ReadOptions
from jevcal.model.thresholds import Thresholds
from jevcal.suite.runs.files import PACKED
from jevcal.suite.runs.logs import RunLogs


def pick_log(
    logs: RunLogs, reading: ReadOptions, notes: list[Reason], *, even_incomplete: bool
) -> Path:
    """Of the logs that this model answered, the latest complete one or else the latest."""
    run, model, folder = reading.run, reading.model, logs.folder
    if not (paths := logs.paths):
        raise NoGradesError(f"{folder}: has no grades yet. Get them with `jevcal run {folder}`.")
    if run is not None:
        named = dict(logs.by_name)
        named.update(zip(("latest", "previous"), paths[::-1], strict=False))
        if (path := named.get(Path(run).name.removesuffix(PACKED).removesuffix(".jsonl"))) is None:
            known = listed(reversed(named), 12)
            raise InputError(f"{folder}: no run log {quoted(run)}. It has: {known}.")
        return path
    if model is not None:
        paths = [path for path in paths if model in logs[path]["model"].values] or paths
    for path in reversed(paths) if len(paths) > 1 and not even_incomplete else ():
        if logs.coverage(path).complete:
            if path != paths[-1]:
                message = (
                    f"Run {paths[-1].stem} is incomplete, so this is the older run {path.stem}."
                )
                notes.append(Reason.note(message))
            return path
    return paths[-1]


def baseline_log(logs: RunLogs, before: str, calibrated: str | None, model: str | None) -> str:
    """The calibrated run, so that running once more never moves the baseline.

    Failing that, of the earlier logs: the calibrated model's, the fullest, then the latest.
    """

    def rank(path: Path) -> tuple[bool, float, str]:
        log = logs[path]
        rows = log.has_answers & ((places := logs.places.of_lines(log)) >= 0)
        answered = np.unique(places[rows] * limits.RUNS + log["run"].per_row(np.intp)[rows])
        repeats = log["repeats"].at(-1) if len(log) else 1
        return model in log.models(rows), len(answered) / repeats, path.stem

    if not (earlier := [path for path in logs.paths if path.stem < before]):
        raise InputError(
            f"{logs.folder}: has no run before {before} to compare with. "
            "Make one with `jevcal run --new`."
        )
    if calibrated in [path.stem for path in earlier]:
        return str(calibrated)
    return max(earlier, key=rank).stem


def calibrated_log(
    logs: RunLogs, looked_at: Collection[str | None], saved: Thresholds
) -> str | None:
    """Finds the run behind thresholds of the first schema, which give only its model and date."""

    def rank(path: Path) -> tuple[bool, bool, str] | None:
        log = logs[path]
        if not (own := log["model"].where(lambda model: model == saved.model)).any():
            return None
        first = log["at"].at(int(own.argmax()))
        is_early_enough = saved.graded_at is not None and first <= saved.graded_at
        return is_early_enough, path.stem in looked_at, path.stem

    ranks = [found for path in logs.paths if (found := rank(path)) and any(found[:2])]
    return max(ranks)[2] if ranks else None


def logged_models(logs: RunLogs) -> list[str]:
    """The models that answered in any log."""
    each = (logs[path] for path in logs.paths)
    return sorted({model for log in each for model in log.models(log.has_answers) if model})
