"""Which of a suite's run logs a command reads."""

from pathlib import Path

import numpy as np

from jevcal.base import limits
from jevcal.base.errors import InputError, listed, quoted
from jevcal.base.reasons import Reason
from jevcal.data.dataset import NoGradesError
from jevcal.data.read_options import ReadOptions
from jevcal.gate.thresholds import Thresholds
from jevcal.suites.runs.files import PACKED, log_paths
from jevcal.suites.suite import Suite


def pick_log(suite: Suite, reading: ReadOptions, notes: list[Reason]) -> Path:
    """Of the logs that this model answered, the latest complete one or else the latest."""
    run = reading.run
    model = reading.model
    if not (paths := log_paths(suite.folder)):
        raise NoGradesError(
            f"{suite.folder}: has no grades yet. Get them with `jevcal run {suite.folder}`."
        )
    if run is not None:
        named = {path.stem: path for path in paths} | dict(
            zip(("latest", "previous"), paths[::-1], strict=False)
        )
        if (path := named.get(Path(run).name.removesuffix(PACKED).removesuffix(".jsonl"))) is None:
            raise InputError(
                f"{suite.folder}: no run log {quoted(run)}. It has: {listed(reversed(named), 12)}."
            )
        return path
    if model is not None:
        paths = [path for path in paths if model in suite.logs[path]["model"].values] or paths
    for path in reversed(paths) if len(paths) > 1 and not reading.even_incomplete else ():
        if suite.coverage(path).complete:
            if path != paths[-1]:
                message = (
                    f"Run {paths[-1].stem} is incomplete, so this is the older run {path.stem}."
                )
                notes.append(Reason("older_run", message))
            return path
    return paths[-1]


def baseline_log(suite: Suite, before: str, saved: Thresholds | None) -> str:
    """The calibrated run, so that running once more never moves the baseline.

    Failing that, of the earlier logs: the calibrated model's, the fullest, then the latest.
    """
    calibrated = calibrated_log(suite, saved) if saved else None
    calibrated_model = saved.model if saved else None

    def rank(path: Path) -> tuple[bool, float, str]:
        log = suite.logs[path]
        rows = log.has_answers & ((places := log.places(suite.cases)) >= 0)
        answered = np.unique(places[rows] * limits.RUNS + log["run"].per_row(np.intp)[rows])
        repeats = log["repeats"].at(-1) if len(log) else 1
        return calibrated_model in log.models(rows), len(answered) / repeats, path.stem

    if not (earlier := [path for path in log_paths(suite.folder) if path.stem < before]):
        raise InputError(
            f"{suite.folder}: has no run before {before} to compare with. Make one with `jevcal "
            "run --new`."
        )
    if calibrated in [path.stem for path in earlier]:
        return str(calibrated)
    return max(earlier, key=rank).stem


def calibrated_log(suite: Suite, saved: Thresholds) -> str | None:
    """The run that the saved lines came from. The first schema gives only its model and date."""
    if saved.run is not None:
        return saved.run
    looked_at = {
        look.run
        for name, question in saved.questions.items()
        for look in suite.ledger.looks_behind(name, question, saved.model)
    }

    def rank(path: Path) -> tuple[bool, bool, str] | None:
        log = suite.logs[path]
        if not (own := log["model"].where(lambda model: model == saved.model)).any():
            return None
        first = log["at"].at(int(own.argmax()))
        is_early_enough = saved.graded_at is not None and first <= saved.graded_at
        return is_early_enough, path.stem in looked_at, path.stem

    ranks = [found for path in log_paths(suite.folder) if (found := rank(path)) and any(found[:2])]
    return max(ranks)[2] if ranks else None


def logged_models(suite: Suite) -> list[str]:
    """Those that answered, in any log."""
    logs = (suite.logs[path] for path in log_paths(suite.folder))
    return sorted({model for log in logs for model in log.models(log.has_answers) if model})
