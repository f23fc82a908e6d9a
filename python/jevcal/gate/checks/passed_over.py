"""Keeps what the saved lines have met from being forgotten, when a new run or new lines follow."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from jevcal.base.errors import InputError
from jevcal.base.reasons import Reason
from jevcal.gate.checks.record import Record, load_suite
from jevcal.gate.checks.suite_check import verify_suite
from jevcal.model.dataset import Dataset
from jevcal.model.read_options import ReadOptions
from jevcal.model.thresholds_reader import read_thresholds
from jevcal.suite.judged_runs import parts_on_disk
from jevcal.suite.suite import Suite

# A damaged or missing thresholds.toml must not keep a team from running or calibrating. So each of
# these functions does nothing where the suite's status can't be computed.


def record_judged_runs(folder: Path) -> None:
    """Writes to the ledger what each run since the calibration shows against the saved lines."""
    with suppress(InputError):
        saved, parts = read_thresholds(folder / "thresholds.toml"), parts_on_disk(folder)
        if saved.run and any(run > saved.run or saved.overlooked(run) for run in parts):
            record = load_suite(folder)
            record.judged.record(verify_suite(record).by_run, parts)


def _record_up_to(suite: Suite, dataset: Dataset) -> Record:
    """Opens the suite again, as its status would if this run were its newest."""
    is_newest = dataset.run == suite.logs.names[-1]
    return load_suite(suite.folder, reading=ReadOptions(run=None if is_newest else dataset.run))


def runs_passed_over(suite: Suite, dataset: Dataset) -> Iterator[tuple[str | None, Reason]]:
    """Names the red runs that lines from this dataset would leave behind, with their questions.

    That way, asking until a run passes is seen.
    """
    with suppress(InputError):
        saved = read_thresholds(suite.folder / "thresholds.toml")
        calibrated, run_now = suite.calibrated_run(saved), dataset.run or ""
        has_overlooked = calibrated == run_now and any(map(saved.overlooked, suite.known_runs))
        if not (has_overlooked or (calibrated and calibrated < run_now)):
            return
        record = _record_up_to(suite, dataset)
        for lost in record.lost_runs:
            message = f"The log of run {lost} is gone, and may have contradicted the lines."
            yield None, Reason("run_passed_over", message)
        by_run = record.judged.objections | dict(verify_suite(record).by_run)
        for run, objections in by_run.items():
            for each in objections if run <= run_now else ():
                # What the run shows as it is now counts in the new certificate by itself.
                if run < run_now or f"{run}, when it had" in each.message:
                    problem = each.message.removesuffix(each.cure)
                    message = f"{problem}New lines would leave that run behind."
                    yield each.question, Reason("run_passed_over", message)


def record_shown_misses(suite: Suite, dataset: Dataset) -> bool:
    """Writes a look with the errors that `check` showed on cases that were since changed.

    They then count in new lines too. The caller is `editing` the suite, and must open it again if
    this returns True.
    """
    with suppress(InputError):
        saved = read_thresholds(suite.folder / "thresholds.toml")
        if saved.budget or not (
            suite.history_notes or suite.known_bad_hash != saved.known_bad_hash
        ):
            return False
        record = _record_up_to(suite, dataset)
        if any(map(record.known.has_look_of, saved.questions)):
            runs = (record.known.graded_by(run) for _, run in record.runs() if run)
            return record.known.record_misses(s for run in runs for s in record.stages_of(run))
    return False
